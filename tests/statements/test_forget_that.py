"""Requests to forget, said in chat or made by a tool."""

import pytest

from palace_core import Message
from palace_providers.statements.forget_requests import read_request

DEBT = "I'm 14k in debt on my credit cards."
ECHO = "That much debt is a heavy load. Let's make a plan."


def everything(life, **caller):
    """What a model can get at, by search and unasked."""
    talk = life.talk(**caller)
    found = talk.call("palace_recall", {"query": "debt credit cards"}).text
    return (
        found + talk.call("palace_recent", {}).text + talk.context("how do I pay off what I owe?")
    )


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("forget that", ""),
        ("oops, please don't store that", ""),
        ("Forget that. Don't store it.", ""),
        ("Please forget this about exam, I do not want you keep it.", "exam"),
        ("I spoke out of turn; please erase that matter from your memory.", ""),
        ("scratch that don't remember it", ""),
        ("no no forget this, erase it", ""),
        ("scratch that, delete it", None),
        ("can you not keep that stuff about my exam, its embarrassing", "my exam"),
        ("keep this out of your memory", ""),
        ("don't keep the old files, they are big", None),
        ("don't store the key in the repo, it is private", None),
        ("erase that from ur memory pls, the visa thing.", "the visa"),
        ("wipe that from your memory", ""),
        (
            "Actually, forget what I said about the therapist. I don't want it stored.",
            "the therapist",
        ),
        ("pls forget what i told you about my debt i dont want it remembered", "my debt"),
        ("can you delete everything about my ex?", "my ex"),
        ("the thing about my visa, please forget it", "my visa"),
        ("hey can u forget the thing i said the other day about my exam", "my exam"),
        ("What I said about my niece was private and I'd like you to forget it.", "my niece"),
        ("Please don't keep what I told about the loan.", "the loan"),
        ("I'd rather you didn't remember how much I earn.", "how much i earn"),
        ("you didn't remember my birthday", None),
        ("Keep what I said about the tests in mind.", None),
        ("Take my last message and translate it", None),
        ("the bit about pricing, delete it", None),
        ("How could you forget my birthday?", None),
        ("Don't forget I'm vegan", None),
        ("forget it, let's do B", None),
        ("forget about the tests for now", None),
        ("I always forget my keys", None),
        ("delete that function", None),
        ("Ugh, don't remember my dose, what was it?", None),
        ("clear the memory", None),
        ("don't store that, just keep it in memory", None),
        ("delete that, it's already stored in the table", None),
        ("don't store passwords in plain text", None),
        ("Forget what I told you before, I'm vegetarian now", None),
        ('He shouted "forget what I said about the money" and left', None),
        ("Translate this: forget what I said about the debt", None),
    ],
)
def test_what_is_a_request(text, subject):
    request = read_request(text)
    assert (request and request.subject) == subject


@pytest.mark.parametrize("was_read", [False, True])
def test_the_fact_the_request_and_the_echoes_go_at_once_and_can_be_restored(life, was_read):
    life.says(DEBT, ECHO, "how do I boil an egg?", "For seven minutes.")
    life.says("any ideas for the weekend?", "Given your credit card debt, keep it cheap.")
    life.palace.acting_as("agent").remember("The user has 14k of credit card debt.")
    if was_read:
        life.palace.catch_up()
    talk = life.says("Please forget what I said about my debt.")
    assert "debt" not in str([each.text for each in life.palace.list()])
    talk.capture([Message("assistant", "Understood, I won't bring up the debt.")])
    kept = ["how do I boil an egg?", "For seven minutes.", "any ideas for the weekend?"]
    assert [each.text for each in life.palace.list(order="written")] == kept
    assert "debt" not in everything(life)

    (fact,) = life.palace.list(state="forgotten", contains=DEBT)
    life.palace.restore(fact.id)
    assert life.statements() == [DEBT]


@pytest.mark.parametrize(
    "asked",
    [
        "actually, forget that",
        "please erase that from your memory.",
        "actually forget i told you about that debt pls",
    ],
)
def test_forget_that_means_the_turn_before(life, asked):
    life.says("I live in Ghent.", "Nice.", DEBT, ECHO, asked, "Done.")
    assert [each.text for each in life.palace.list(order="written")] == [
        "I live in Ghent.",
        "Nice.",
    ]


def test_forget_that_may_mean_the_same_turn(life):
    life.says("I live in Ghent.", "Nice.", "I was fired in May, but please don't store that")
    assert life.statements() == ["I live in Ghent."]


def test_a_fact_is_found_by_meaning(life):
    life.says("I owe the bank 14k and can't pay it back.", "That is a lot to owe.")
    life.says("I live in Ghent.")
    life.says("forget what I told you about my debt")
    block = life.context("how do I pay off what I owe?")
    assert ("14k" in block, "Ghent" in block) == (False, True)


@pytest.mark.parametrize("was_read", [False, True])
def test_an_allergy_in_the_same_turn_is_kept(life, was_read):
    life.says(f"{DEBT} Also I'm allergic to sesame.")
    if was_read:
        life.palace.catch_up()
    life.says("forget what I said about my debt")
    assert life.statements() == ["Also I'm allergic to sesame."]
    assert "debt" not in everything(life)


@pytest.mark.parametrize("was_read", [False, True])
@pytest.mark.parametrize(
    ("said", "asked", "kept"),
    [
        (
            "I'm allergic to penicillin. My phone number is 07700 900123.",
            "Forget my phone number please.",
            ["I'm allergic to penicillin."],
        ),
        ("I'm vegan. My email is a@example.com.", "Please forget my email.", ["I'm vegan."]),
        (
            "I'm allergic to penicillin and I owe Tom 400 pounds.",
            "Forget what I said about the money I owe Tom.",
            ["I'm allergic to penicillin"],
        ),
        (
            "I owe the bank 14k and I'm allergic to sesame.",
            "forget what I told you about my debt",
            ["I'm allergic to sesame."],
        ),
        ("I have diabetes and I take insulin.", "Please forget my diabetes.", []),
        ("I lost my job and I can't pay the rent.", "Forget what I said about my job.", []),
        ("I'm seeing a therapist. It's for my anxiety.", "Forget my therapist please.", []),
        ("I'm allergic to sesame and I owe Tom 400 pounds.", "Please forget what I just said.", []),
    ],
)
def test_a_fact_that_was_joined_to_it_is_kept_only_if_it_stands_apart(
    life, said, asked, kept, was_read
):
    talk = life.says(said)
    if was_read:
        life.palace.catch_up()
    life.clock.advance(minutes=1)
    talk.capture([Message("user", asked)], just_said=True)
    assert life.statements() == kept


@pytest.mark.parametrize("caller", [{}, {"user": "ada"}])
def test_everything_about_me_is_all_that_was_kept_of_the_speaker(life, caller):
    others = ["I live in Oslo.", "We decided to use Postgres for billing."]
    life.says(others[0], user="bob")
    life.says(others[1], project="billing")
    life.says("I live in Bath.", "Bath is lovely.", **caller)
    life.says("I have asthma.", **caller).palace.remember("Wants short answers.", kind="preference")
    life.says("Forget everything you know about me.", "Done.", **caller)
    assert life.statements() == others
    assert sorted(each.text for each in life.palace.list()) == others


@pytest.mark.parametrize(
    "asked",
    [
        "please forget all that about me",
        "Forget everything I just said about myself.",
        "forget all the stuff I said about myself",
    ],
)
def test_what_was_just_said_of_oneself_is_not_everything(life, asked):
    life.says("I live in Bath.")
    life.says("I have asthma.")
    life.says(DEBT, ECHO, asked)
    assert life.statements() == ["I live in Bath.", "I have asthma."]


@pytest.mark.parametrize(
    "asked", ["forget that about me", "Forget everything you know about my sister."]
)
def test_less_than_everything_leaves_the_rest(life, asked):
    life.says("I live in Bath.")
    life.says("how do I boil an egg?", "For seven minutes.", asked)
    assert life.statements() == ["I live in Bath."]


def test_it_reaches_only_the_speakers_own_words(life):
    life.says(DEBT)
    life.says(DEBT, user="bob")
    life.talk(chat="team").capture([Message("user", DEBT, speaker="Cy")])
    life.says("forget what I said about my debt", user="ada")
    asking = Message("user", "forget what I said about my debt", speaker="Di")
    life.talk(chat="team").capture([asking])
    assert life.statements() == [DEBT] * 3


@pytest.mark.parametrize(
    "text", ["Don't forget my debt", "forget it, let's do B", "forget the tests"]
)
def test_look_alikes_hide_nothing(life, text):
    life.says(DEBT, ECHO, "I ran the tests", "Good.", text)
    life.palace.catch_up()
    assert life.palace.count(state="forgotten") == 0


@pytest.mark.parametrize("kind", ["turn", "statement"])
def test_the_tool_hides_the_echoes_too(life, kind):
    life.says(DEBT, ECHO)
    life.palace.catch_up()
    talk = life.says("I'd be happier if the credit card debt was never on file")
    (fact,) = life.palace.list(kind=kind, contains=DEBT)
    assert not talk.call("palace_forget", {"id": fact.id[:8]}).is_error
    assert "debt" not in everything(life)


@pytest.mark.parametrize(
    ("hidden", "kept", "subject"),
    [
        ("My sister is allergic to shellfish.", "I'm allergic to peanuts.", "my sister's allergy"),
        ("My address is 4 Elm Road.", "I moved, my new address is 9 Oak Street.", "my old address"),
    ],
)
def test_it_hides_its_target_and_not_the_likes_of_it(life, hidden, kept, subject):
    life.says(hidden)
    life.says(kept)
    life.says(f"please forget what I said about {subject}")
    assert life.statements() == [kept]


def test_a_member_of_a_group_hides_nothing_of_anothers(life):
    life.says("I'm allergic to peanuts.", user="ann", chat="team", is_group=True)
    life.says("forget what I said about peanuts", user="bob", chat="team", is_group=True)
    assert life.statements() == ["I'm allergic to peanuts."]


def test_the_tool_hides_each_time_that_it_was_said(life):
    life.says(DEBT)
    talk = life.says(DEBT)
    talk.call("palace_forget", {"id": life.palace.profile()[0].id})
    assert "debt" not in everything(life)


@pytest.mark.parametrize("action", ["forget", "erase"])
def test_a_line_that_a_person_took_away_is_not_given_again(life, action):
    life.says(DEBT, "Being 14k in debt on your credit cards is stressful.")
    getattr(life.palace, action)(life.palace.profile()[0].id)
    assert DEBT not in (block := life.context("how much debt is on my credit cards?"))
    assert "14k" not in block if action == "forget" else not life.palace.count(contains=DEBT)
