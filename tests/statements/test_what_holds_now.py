"""Changes, and the profile that follows from them."""

import pytest

from palace_core import Message
from palace_providers.statements.updates import tag_for

CHANGES = [
    ("I live in Leeds.", "Boxes everywhere but Manchester is home now.", "where do I live?"),
    (
        "I work at Acme as a welder.",
        "started my new job at the bakery on monday",
        "where do I work?",
    ),
    ("My girlfriend Ana is a pilot.", "Ana and I broke up.", "who is my girlfriend?"),
    (
        "I really love opera.",
        "I used to love opera, but I'm not into it anymore.",
        "do I like opera?",
    ),
    ("I need to renew my passport.", "I finally renewed my passport.", "do I need a passport?"),
    (
        "My grocery budget is 400 a month.",
        "I raised my grocery budget to 520.",
        "my grocery budget?",
    ),
]


def is_never_alone(old, new, block):
    return old not in block or 0 < block.find(new) < block.find(old)


@pytest.mark.parametrize("is_imported_late", [False, True])
@pytest.mark.parametrize(("old", "new", "question"), CHANGES)
def test_the_old_is_never_shown_without_the_new(life, old, new, question, is_imported_late):
    said = [Message("user", old, at="2025-01-10"), Message("user", new, at="2025-04-10")]
    for message in said[:: -1 if is_imported_late else 1]:
        life.talk().capture([message])
        life.palace.catch_up()
    assert is_never_alone(old, new, life.talk().start())
    assert is_never_alone(old, new, life.talk().recall(question))
    assert new in life.context(question)
    assert life.palace.recall(question)[0].memory.text == new


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I live in Leeds and I'm a vegetarian.", "We moved to Manchester last week."),
        ("I'm a nurse and I live in Leeds with my two cats.", "Just moved to Bristol!"),
        ("I live in Leeds with my daughter Mia.", "We moved to York."),
    ],
)
def test_a_change_to_one_clause_keeps_the_others(life, old, new):
    life.says(old)
    life.says(new)
    assert [line.text for line in life.palace.profile()] == [new, old]


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("I play the cello.", "Which instrument do I play?"),
        ("I collect stamps.", "what do I collect?"),
        ("I sing in a choir.", "where do I sing?"),
    ],
)
def test_a_plain_hobby_is_kept_and_recalled(life, said, asked):
    life.says(said, "Nice.")
    assert life.statements() == [said]
    assert said in life.talk().recall(asked)


def test_a_search_lifts_only_an_update_that_answers_too(open_palace):
    palace = open_palace(disabled_plugins=["recency"])

    def said(text, month, updates=None):
        data = {"topic": "taste", "updates": {updates.id: 0.6} if updates else {}}
        tags = [tag_for(updates.id)] if updates else []
        at = f"2025-0{month}-01"
        return palace.remember(text, kind="statement", data=data, tags=tags, at=at).memory

    pottery = said("I love pottery and sailing.", 1)
    sailing = said("I gave up sailing for rowing.", 2, updates=pottery)
    said("Rowing wrecked my boots.", 3, updates=sailing)
    said("The choir meets on Fridays.", 4, updates=pottery)
    assert palace.recall("do I love sailing?")[0].memory == sailing
    assert not any("choir" in hit.memory.text for hit in palace.recall("do I love pottery?"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I'm allergic to peanuts.", "Turns out I'm allergic to penicillin now too."),
        ("I live in Leeds.", "My sister just moved to Porto."),
        ("I need to renew the car insurance.", "I renewed the home insurance today."),
        ("I work as a nurse at the county hospital.", "I have a new boss, she's called Grace."),
        ("I spent $4.50 on coffee.", "I spent $4.50 on coffee."),
    ],
)
def test_what_still_holds_is_not_retired(life, first, second):
    life.says(first)
    life.says(second)
    assert life.statements() == [first, second]


def test_a_finished_task_leaves_the_profile(life):
    life.says("i need to email prof okafor about the lab keys")
    life.says("emailed okafor, done")
    assert life.palace.profile() == []


def test_a_cancellation_is_kept_for_what_it_cancels(life):
    plan, off = (
        "Me and Callum are going to Lisbon in May",
        "Lisbon's off, Callum can't get the leave",
    )
    life.says(plan)
    life.says(off)
    assert is_never_alone(plan, off, life.context("what have I got coming up?"))


def test_saying_it_again_counts(life):
    for city in ("Paris", "Berlin", "Paris"):
        life.says(f"I live in {city} now.")
    assert life.palace.profile()[0].text == "I live in Paris now."
    assert life.statements().count("I live in Paris now.") == 1


def test_a_correction_on_the_spot_comes_with_what_it_corrects(life):
    life.says("My mum's birthday is on the 12th of December.", "Noted.", "sorry, I meant the 14th")
    block = life.talk().recall("when is my mum's birthday?")
    assert 0 < block.find("the 14th") < block.find("the 12th")


def test_a_retraction_is_stored_and_takes_effect(life):
    life.says("I eat steak most days.")
    life.says("Forget what I told you before, I'm vegetarian now")
    assert life.palace.review() == []
    assert life.palace.count(kind="turn") == 2
    assert is_never_alone("steak", "vegetarian", life.context("suggest a dinner for me"))
    assert "vegetarian" in life.palace.profile().text


def test_health_comes_first_and_is_neither_aged_out_nor_crowded_out(life, clock):
    life.says("I'm allergic to peanuts.")
    life.palace.acting_as("agent").remember("The user has epilepsy.", kind="fact")
    life.palace.remember_many({"text": f"Rule {n}: " + "x " * 40, "kind": "rule"} for n in range(9))
    life.talk().capture(
        [Message("user", f"My friend number {n} is called Sam.") for n in range(200)]
    )
    for _ in range(2):
        clock.advance(days=200)
        life.palace.catch_up()
        life.palace.systems.maintain()
    heading, *lines = life.talk().start(budget=200).splitlines()[2:5]
    assert heading == "## Health and safety"
    assert all(word in "".join(lines) for word in ("peanuts", "epilepsy"))


def test_the_wake_up_is_the_same_until_something_changes(life, clock):
    life.says("I live in Ghent. I need to call the plumber.")
    first = life.talk().start()
    life.says("what is the capital of Peru?", "Lima.", "thanks!")
    life.context("where do I live?")
    clock.advance(days=400)
    life.palace.systems.maintain()
    assert life.talk().start() == first
    life.says("I've gone vegan.")
    assert life.talk().start() != first


def test_a_person_corrects_and_removes_lines(life):
    life.says("I live in Gent.")
    life.says("I drive a red Skoda.")
    car, city = life.palace.profile()
    assert car.id[:8] in str(life.palace.profile())
    life.palace.correct(city.id, "I live in Ghent.")
    life.palace.forget(car.id)
    assert [line.text for line in life.palace.profile()] == ["I live in Ghent."]
    assert "Skoda" not in life.context("what car do I drive?")
    assert "Gent." not in life.context("where do I live?")

    life.says("I moved to Rome last week.")  # it may doubt their word, and not replace it
    assert is_never_alone("Ghent", "Rome", life.talk().start())
    assert "I live in Ghent." in life.statements()


def test_erasing_a_turn_erases_its_statements(life):
    life.says("I live in Ghent.")
    assert life.statements()
    life.palace.erase(life.palace.list()[0].id)
    assert life.statements(state=("active", "forgotten", "superseded")) == []


def test_an_export_brings_them_once(life, open_palace, tmp_path, real_model):
    life.says("I live in Leeds.")
    life.says("I moved to York last week.")
    profile = life.palace.profile().text
    life.palace.export(tmp_path / "all.tar.gz")
    other = open_palace(tmp_path / "other", **real_model)
    other.import_from(tmp_path / "all.tar.gz")
    assert (other.profile().text, other.count(kind="statement", history=True)) == (profile, 2)
