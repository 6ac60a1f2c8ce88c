"""What is said again counts, what is delivered again does not, and dates are honoured."""

import random
from datetime import timedelta

import pytest

from palace_core import Caller, Message


@pytest.fixture
def palace(open_palace, clock):
    return open_palace(clock=clock)


def said(palace):
    return [m.text for m in palace.list(kind="turn", speaker="user", order="written")]


@pytest.mark.parametrize("days", [0, 100])
@pytest.mark.parametrize("actor", ["person", "agent"])
def test_the_last_saying_is_the_answer(palace, clock, days, actor):
    for city in ("Paris", "Berlin", "Paris"):
        assert palace.acting_as(actor).remember(f"I live in {city}").outcome == "stored"
        clock.advance(days=days, seconds=1)
    assert [m.text for m in palace.list()] == ["I live in Paris", "I live in Berlin"]
    assert palace.recall("where do I live?")[0].excerpt == "I live in Paris"


def test_a_retried_write_or_batch_is_stored_once(palace):
    batch = [{"text": f"Parcel {n} came"} for n in range(3)]
    palace.remember_many(batch)
    assert {receipt.outcome for receipt in palace.remember_many(batch)} == {"duplicate"}
    assert palace.remember("Parcel 2 came\n").outcome == "duplicate"


@pytest.mark.parametrize(
    "pair",
    [
        ("10 Mb", "10 MB"),
        ("ls -r", "ls -R"),
        ("cd ..", "cd ."),
        ("cd Docs", "cd docs"),
        ("a\n  b", "a\nb"),
    ],
)
def test_texts_that_differ_at_all_are_both_kept(palace, pair):
    for text in pair:
        assert palace.remember(text).memory.text == text
        palace.conversation(Caller(session="s")).capture([Message("user", text)])
    assert said(palace) == list(pair)


@pytest.mark.parametrize("retries", [1, 2])
@pytest.mark.parametrize("is_dated", [False, True])
@pytest.mark.parametrize("sends", ["message", "exchange", "window", "history"])
def test_every_way_of_handing_over_turns(palace, clock, sends, is_dated, retries):
    conversation, history = palace.conversation(Caller(session="s")), []
    ports = ["Use 8080", "Use 9090", "Use 8080", "Use 7070", "Use 8080"]
    for port in ports:
        for role, text in (("user", port), ("assistant", "OK")):
            history.append(Message(role, text, clock.now if is_dated else None))
            clock.advance(seconds=5)
        deliveries = {
            "message": [history[-2:-1], history[-1:]],
            "exchange": [history[-2:]],
            "window": [history[-4:]],
            "history": [history],
        }
        for messages in deliveries[sends]:
            for _ in range(retries):
                conversation.capture(messages)
    conversation.end(history)
    assert [turn.text for turn in conversation.history()] == [turn.text for turn in history]


def test_two_members_who_say_the_same_are_both_heard(palace):
    for member in ("ada", "bob"):
        caller = Caller(session="s", chat="team", user=member, is_group=True)
        assert palace.conversation(caller).capture([Message("user", "I can come")]) == 1


def test_what_was_said_in_a_pause_may_be_said_again(palace, clock):
    conversation = palace.conversation(Caller(session="s"))
    palace.pause()
    conversation.capture([Message("user", "The code is 4711")])
    palace.resume()
    assert conversation.capture([Message("user", "The code is 4711")]) == 0
    clock.advance(hours=1)
    assert conversation.capture([Message("user", "The code is 4711")]) == 1


def test_a_pause_holds_when_the_clock_goes_back(palace, clock):
    palace.pause()
    clock.advance(minutes=5)
    log = [Message("user", "Before the jump", clock.now)]
    clock.advance(hours=-2)
    log.append(Message("user", "After the jump", clock.now))
    clock.advance(minutes=5)
    palace.resume()
    clock.advance(minutes=1)
    palace.conversation(Caller(session="s")).capture([*log, Message("user", "Later", clock.now)])
    assert said(palace) == ["Later"]


def test_an_older_value_takes_its_place_in_time(palace):
    values = {"Ghent": "2024-06-01", "Oslo": "2020-01-01", "Lyon": "2022-03-01"}
    for _ in range(2):
        for city, day in values.items():
            palace.remember(city, key="office", at=day)
    head = palace.latest("note", "office")
    assert [m.text for m in palace.history(head.id)] == ["Oslo", "Lyon", "Ghent"]
    for year, city in ((2021, "Oslo"), (2023, "Lyon"), (2025, "Ghent")):
        assert [m.text for m in palace.list(as_of=f"{year}-01-01")] == [city]
    assert palace.list() == [head]


@pytest.mark.parametrize("is_keyed", [False, True])
def test_a_successor_waits_for_its_date(palace, clock, is_keyed):
    key = "office" if is_keyed else None
    old = palace.remember("The office is in Lyon", key=key).memory
    later = clock.now + timedelta(days=365)
    palace.remember("The office is in Ghent", key=key, at=later, supersedes=None if key else old.id)
    assert "Lyon" in palace.recall("where is the office?")[0].excerpt
    assert not key or palace.latest("note", key).id == old.id
    clock.advance(days=366)
    assert [hit.excerpt for hit in palace.recall("office")] == ["The office is in Ghent"]


def test_a_change_that_is_called_off_leaves_what_held(palace, clock):
    old = palace.remember("Lyon").memory
    palace.forget(
        palace.remember("Ghent", at=clock.now + timedelta(days=9), supersedes=old.id).memory.id
    )
    clock.advance(days=10)
    assert palace.list() == [old]


def test_a_value_may_change_before_a_planned_one(palace, clock):
    palace.remember("Lyon", key="office")
    palace.remember("Ghent", key="office", at=clock.now + timedelta(days=30))
    clock.advance(days=1)
    palace.remember("Oslo", key="office")
    assert palace.latest("note", "office").text == "Oslo"
    clock.advance(days=30)
    assert [m.text for m in palace.list()] == ["Ghent"]


@pytest.mark.parametrize("key", [None, "rent"])
def test_a_planned_change_outlives_a_correction(palace, clock, key):
    old = palace.remember("900", key=key).memory
    later = clock.now + timedelta(days=30)
    palace.remember("1000", key=key, at=later, supersedes=None if key else old.id)
    palace.correct(old.id, "910")
    assert sorted(m.text for m in palace.list()) == ["1000", "910"]
    clock.advance(days=31)
    assert [m.text for m in palace.list()] == ["1000"]


@pytest.mark.parametrize("seed", range(12))
def test_a_key_has_the_value_of_its_latest_date(palace, open_palace, tmp_path, clock, seed):
    chance = random.Random(seed)
    values = {palace.remember("first", key="k").memory.id: ("first", clock.now)}

    def check(palace):
        begun = [value for value in values.values() if value[1] <= clock.now]
        text = max(begun, key=lambda value: value[1])[0]
        assert palace.latest("note", "k").text == text
        assert [m.text for m in palace.list(until=clock.now + timedelta(seconds=1))] == [text]

    for n in range(16):
        clock.advance(days=chance.choice([1, 20]))
        planned = [id for id, (_, at) in values.items() if at > clock.now]
        step = chance.choice(["now", "dated", "dated", "forget", "correct"])
        if step == "forget" and planned:
            del values[palace.forget(chance.choice(planned)).id]
        elif step == "correct":
            id = chance.choice([*planned, palace.latest("note", "k").id])
            values[palace.correct(id, f"v{n}").memory.id] = (f"v{n}", values.pop(id)[1])
        else:
            at = clock.now + timedelta(days=chance.randint(-50, 50), hours=n + 1)
            memory = palace.remember(f"v{n}", key="k", at=None if step == "now" else at).memory
            values[memory.id] = (memory.text, memory.at)
        check(palace)
    palace.export(tmp_path / "all.tar.gz")
    restored = open_palace(tmp_path / "restored", clock=clock)
    restored.import_from(tmp_path / "all.tar.gz", restore=True, wait=False)
    for _ in range(6):
        check(restored)
        clock.advance(days=10)


def test_the_same_exchange_on_another_day_is_new(palace, clock):
    for _ in range(3):
        clock.advance(days=1)
        exchange = [Message("user", "I took my pill", clock.now), Message("assistant", "OK")]
        palace.conversation(Caller(session="s")).capture(exchange)
    assert len(said(palace)) == 3
