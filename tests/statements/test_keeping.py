"""Which sentences become statements, and where they are kept."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_core import Message, Palace
from palace_core.model import new_id
from palace_core.testing import FakeEmbedder
from palace_core.write import commit
from palace_providers.statements.forget_requests import read_request
from palace_providers.statements.sentences import sentences


def test_facts_are_kept_word_for_word_with_their_source_and_subject(life):
    life.says(
        "morning! btw i moved to porto last month. whats the weather like there?",
        "I live in the cloud. It is sunny.",
        "My brother is allergic to shellfish.",
    )
    assert life.statements() == [
        "btw i moved to porto last month.",
        "My brother is allergic to shellfish.",
    ]
    moved, allergy = life.palace.list(kind="statement", order="written")
    assert (moved.data["topic"], moved.data["about"]) == ("home", "user")
    assert (allergy.data["topic"], allergy.data["about"]) == ("health", "other")
    turn = life.palace.get(moved.derived_from[0])
    assert (moved.text in turn.text, moved.at) == (True, turn.at)
    assert life.palace.count() == 3  # they are listed only on request


def test_what_is_not_about_the_user_is_not_kept(life):
    for text in (
        "I'm good too!",
        "i like option 3, 2.",
        "I am the king of Spain",
        "I love marking. I could set fire to it",
        "If I won the lottery I'd move to Tokyo",
        "Proofread this: I am a surgeon. I live in Dubai.",
        'She wrote "I hate cats." in her card',
        "look\n```\nI live in Oslo\n```\n> I am vegan\n+    self.name = 'I work at Acme'",
        "Do I like jazz?",
    ):
        life.says(text)
    assert life.statements() == []


def test_a_fragment_stays_with_the_sentence_that_explains_it(life):
    said = "Lunch had me reaching for the EpiPen. Peanuts, every time."
    life.says(f"{said} Anyway, what is 15% of 84?")
    assert life.statements() == [said]


def test_a_recovery_in_few_words_is_shown_with_the_injury(life):
    life.says("I've got a stress fracture in my left foot.")
    life.says("foot's all healed, got cleared to run again!")
    assert "healed" in life.talk().start()


def test_things_with_different_numbers_do_not_outdate_each_other(life):
    for number in ("A12", "A13"):
        life.says(f"The parcel {number} has arrived")
    life.palace.catch_up()
    assert "A12" in life.palace.recall("A12")[0].memory.text


def test_a_medicine_is_kept_with_the_question_that_names_it(life):
    said = "Is grapefruit safe with statins? I have taken them since my heart attack."
    life.says(said)
    assert life.statements() == [said]


@pytest.mark.parametrize("options", [{}, {"embedding_model": "none"}])
def test_they_are_there_for_the_very_next_conversation(live, options):
    life = live(**options)
    life.says("I'm vegetarian and I live in Ghent.")
    assert "vegetarian" in life.talk().start()


def test_history_from_before_the_plugin_is_read_even_if_it_has_gone_cold(live):
    earlier = live(disabled_plugins=["statements"])
    earlier.says("I'm allergic to penicillin.")
    earlier.palace.archive(earlier.palace.list()[0].id)
    earlier.palace.catch_up()
    assert "penicillin" in live().context("what can I take for a sore throat?")


def test_reading_a_turn_again_adds_nothing_and_brings_nothing_back(life):
    life.says("I live in Ghent. I'm allergic to wasps.")
    assert len(life.statements()) == 2
    (turn,) = life.palace.list()
    life.palace.forget(life.palace.list(kind="statement", contains="Ghent")[0].id)
    life.palace.forget(turn.id)
    assert life.statements() == []
    life.palace.restore(turn.id)
    assert life.statements() == ["I'm allergic to wasps."]


def test_a_projects_rules_stay_there_unless_they_hold_everywhere(life):
    local, twice = (
        "Always use the Falcon logger everywhere in the API.",
        "Always run the linter before a commit.",
    )
    everywhere = "In all my projects, always write commit messages in English."
    for text in (local, twice, everywhere, "By the way, I'm allergic to sesame."):
        life.says(text, project="ferry")
    assert all(text in life.talk(project="ferry").start() for text in (local, twice, everywhere))
    elsewhere = life.talk(project="orchard").start()
    assert [text in elsewhere for text in (local, twice, everywhere, "sesame")] == [0, 0, 1, 1]
    life.says(twice, project="orchard")
    assert twice in life.talk(project="mill").start()


def test_each_speaker_has_their_own(life):
    life.says("I live in Oslo.", user="ada")
    life.talk().capture([Message("user", "I live in Lima.", speaker="Bob")])
    life.says("I moved to Rome last week.")
    assert len(life.statements()) == 3
    assert [line.text for line in life.palace.profile()] == ["I moved to Rome last week."]
    assert [line.text for line in life.palace.within("users/ada").profile()] == ["I live in Oslo."]


def test_another_model_gets_classifiers_of_its_own_once(open_palace, clock, fake_model, home):
    palace = open_palace(clock=clock, **fake_model)
    palace.conversation().capture([Message("user", "Hello there")])
    reports = [palace.systems.run("classifiers").report for _ in range(2)]
    assert reports == [("Fitted them to fake.",), ()]
    assert len(list((home / "classifiers").iterdir())) == 5
    palace.conversation().capture([Message("user", "I live in Ghent.")])
    assert [line.text for line in palace.profile()] == ["I live in Ghent."]


def test_two_stores_may_give_different_models_one_name(tmp_path):
    for width in (32, 16):
        model = {"plugins": [FakeEmbedder(width=width)], "embedding_model": "fake"}
        with Palace.open(tmp_path / str(width), background=False, **model) as palace:
            palace.conversation().capture([Message("user", "I live in Ghent.")])
            assert palace.systems.run("classifiers").report == ("Fitted them to fake.",)
            assert palace.catch_up()


PIECES = [
    "I live",
    " ",
    "\n",
    ". ",
    '"',
    "```",
    "- ",
    "İ",
    "：",
    "？",
    "forget that",
    "<a>",
    "🙂",
    "x" * 300,
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_splits_into_its_own_pieces_in_order(text):
    end = 0
    for sentence in sentences(text):
        assert end <= sentence.start and text[sentence.start : sentence.end] == sentence.text
        end = sentence.end
    assert (request := read_request(text)) is None or request.start < request.end <= len(text)


@pytest.mark.parametrize(
    "text",
    [
        "```\n" + "x = 1\n" * 3000 + "```",
        "<a>" * 6600,
        "!" * 19_000 + "x",
        "\n" * 19_000,
        '"a. ' * 4000,
    ],
    ids=["code", "tags", "marks", "lines", "quotes"],
)
def test_a_long_paste_is_passed_over(text):
    assert sentences(f"Please save this note.\n{text}")[0].text == "Please save this note."


@pytest.mark.parametrize(
    "opening", ["Like I said before", "Note the following", "Got a text from my GP"]
)
def test_a_colon_does_not_make_it_pasted(life, opening):
    life.says(f"{opening}: I'm allergic to nuts.")
    assert "nuts" in life.palace.profile().text


@pytest.mark.parametrize("ending", ["pw", "pin"])
def test_an_id_that_ends_like_a_secrets_label_costs_no_statement(life, monkeypatch, ending):
    monkeypatch.setattr(commit, "new_id", lambda: new_id()[: -len(ending)] + ending)
    life.says("I live in Leeds.")
    assert life.statements() == ["I live in Leeds."]
