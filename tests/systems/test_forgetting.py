"""Memories fade, are reviewed, and are archived."""

import random
import sqlite3
from datetime import timedelta

import pytest
from fsrs import Card, Rating, Scheduler

from palace_core import (
    APPLICATION_STATE,
    Caller,
    InvalidInputError,
    NotAllowedError,
    Palace,
)
from palace_providers.systems import forgetting
from palace_providers.systems.fading.curves import History, Review
from palace_providers.systems.fading.policy import FadingPolicy
from palace_providers.systems.fading.tuning import current_w20, fit


@pytest.fixture
def palace(open_palace, clock):
    return open_palace(clock=clock)


def note(palace, text, **details):
    return palace.acting_as("agent").remember(text, **details).memory.id


def left(palace, id):
    return FadingPolicy(palace).measure(palace.get(id)).retrievability


def happened(palace, id):
    return [event.type for event in palace.events(id)][1:]


def archived(palace):
    return {memory.id for memory in palace.list(state="archived") if memory.actor != "system"}


def digest_and_forget(palace):
    runs = [palace.systems.run(name) for name in ("librarian", "forgetting")]
    assert [run.outcome for run in runs] == ["done", "done"], runs
    return runs[1]


def test_only_recall_for_an_agent_is_a_use_and_only_once_a_day(palace, clock):
    id = note(palace, "The walrus lives in tank nine")
    chat = palace.conversation(Caller())
    assert palace.recall("walrus") and palace.get(id) and chat.start()
    assert happened(palace, id) == []
    reads = (
        lambda: chat.recall("Which tank does the walrus live in?"),
        lambda: chat.call("palace_recall", {"query": "walrus"}).text,
        lambda: chat.call("palace_get", {"id": id}).text,
    )
    for days, read in enumerate(reads, 1):
        assert "nine" in read() and "nine" in read()
        assert happened(palace, id) == ["used"] * days
        clock.advance(days=1)
    assert [event.type for event in palace.log()] == ["stored"]


def test_a_use_leaves_the_index_alone(palace, home):
    id = note(palace, "The walrus lives in tank nine")
    palace.catch_up()
    segments = sorted(home.glob("indexes/**/*.idx"))
    assert segments and palace.record_use([id]) == [id]
    assert not any(palace.status().backlogs.values())
    assert palace.catch_up() and sorted(home.glob("indexes/**/*.idx")) == segments
    assert len(palace.recall("walrus")) == 1


def test_a_locked_store_is_still_read(palace, home):
    id = note(palace, "The walrus lives in tank nine")
    other = sqlite3.connect(home / "palace.db")
    other.execute("BEGIN IMMEDIATE")
    assert "nine" in palace.call("palace_get", id=id).text
    other.close()
    assert happened(palace, id) == []


def test_the_curve_is_the_packages_own_between_whole_days_too(palace, clock):
    id = note(palace, "A walrus", at="2001-01-01")
    scheduler = Scheduler(learning_steps=(), relearning_steps=(), enable_fuzzing=False)
    card, _ = scheduler.review_card(Card(1), Rating.Good, clock.now)
    clock.advance(hours=12)
    assert scheduler.get_card_retrievability(card, clock.now) == 1 > left(palace, id)
    clock.advance(days=9.5)
    palace.record_use([id])
    card, _ = scheduler.review_card(card, Rating.Good, clock.now)
    clock.advance(days=40)
    assert left(palace, id) == pytest.approx(scheduler.get_card_retrievability(card, clock.now))


@pytest.mark.parametrize("policy", ["fsrs", "temperature", "ebbinghaus"])
def test_feedback_outweighs_use_and_each_policy_archives(open_palace, clock, policy):
    palace = open_palace(clock=clock, forgetting={"policy": policy})
    ids = wrong, unused, used, useful = [note(palace, t) for t in ("Ant", "Bee", "Cod", "Doe")]
    clock.advance(days=10)
    palace.record_use([wrong, used, useful])
    for _ in range(3):
        palace.call("palace_feedback", id=useful[:8], verdict="useful")
        palace.call("palace_feedback", id=wrong, verdict="wrong")
    assert happened(palace, useful) == ["used", "useful"]
    clock.advance(days=70)
    scores = [left(palace, id) for id in ids]
    assert scores == sorted(set(scores))
    digest_and_forget(palace)
    assert archived(palace) == {wrong}
    clock.advance(days=40)
    digest_and_forget(palace)
    assert archived(palace) == {wrong, unused}


def test_what_is_never_archived(palace, clock, tmp_path):
    (file := tmp_path / "here.md").write_text("Here", encoding="utf-8")
    palace.remember("A person wrote this")
    palace.pin(note(palace, "Pinned"))
    kept = [{"tier": "procedural"}, {"key": "k"}, {"searchable": False}, {"source": str(file)}]
    kept += [{"kind": APPLICATION_STATE}, {"kind": "preference"}, {"importance": 0.8}]
    for number, details in enumerate(kept):
        note(palace, f"Kept {number}", **details)
    cold = {note(palace, "Plain"), note(palace, "Orphan", source=str(tmp_path / "gone.md"))}
    clock.advance(days=400)
    palace.systems.run("forgetting")
    assert archived(palace) == set(), "nothing has been digested"
    palace.systems.run("librarian")
    note(palace, "Undigested")
    clock.advance(days=400)
    assert {each["id"] for each in palace.call("palace_preview").data["result"]} == cold
    assert len(palace.systems.run("forgetting", dry_run=True).preview) == 2
    assert archived(palace) == set()
    assert palace.systems.run("forgetting").report == ("Archived 2 cold memories.",)
    assert archived(palace) == cold


def test_without_a_librarian_nothing_is_archived(palace, open_palace, clock):
    note(palace, "Plain")
    clock.advance(days=400)
    palace.systems.run("librarian")
    assert forgetting.preview(palace)
    assert not forgetting.preview(open_palace(clock=clock, disabled_plugins=["librarian"]))


def test_a_search_finds_what_is_archived_and_restoring_is_a_use(palace, clock):
    id = note(palace, "The walrus lives in tank nine")
    clock.advance(days=200)
    digest_and_forget(palace)
    assert palace.conversation(Caller()).recall("Which tank does the walrus live in?") == ""
    assert [hit.memory.state for hit in palace.recall("walrus")] == ["archived"]
    palace.restore(id)
    clock.advance(days=200)
    digest_and_forget(palace)
    assert palace.get(id).state == "active"


def test_pins(palace):
    id = note(palace, "A walrus")
    palace.archive(id)
    palace.call("palace_pin", id=id)
    assert (palace.get(id).pinned, palace.get(id).state) == (True, "active")
    with pytest.raises(NotAllowedError):
        palace.acting_as("agent").unpin(id)
    palace.call("palace_unpin", id=id)
    assert palace.get(id).pinned is False


def test_reviews_and_nudges(palace, clock):
    plain = note(palace, "The kettle is blue")
    passport = note(palace, "The passport expires in June", importance=0.9)
    boiler = note(palace, "The boiler needs a service", importance=0.7)
    assert forgetting.due_reviews(palace) == [] and "Due for" not in palace.wake_up().text
    clock.advance(days=20)
    assert [each.memory.id for each in forgetting.nudges(palace)] == [passport, boiler]
    assert [each.memory.id for each in forgetting.nudges(palace, about="boiler")] == [boiler]
    forgetting.feedback(palace, boiler, "useful")
    assert {each.memory.id for each in forgetting.due_reviews(palace)} == {plain, passport}
    (nudge,) = palace.call("palace_nudges").data["result"]
    assert nudge["reason"] == "importance 0.9, never used in 20 days"
    assert f"Going stale ({nudge['reason']}, id {passport[:8]})" in palace.wake_up().text


def test_waking_weighs_only_a_few(palace, clock, monkeypatch):
    palace.remember_many({"text": f"Walrus {n}", "importance": 0.9} for n in range(60))
    clock.advance(days=20)
    read, events = [], Palace.events
    monkeypatch.setattr(Palace, "events", lambda self, id: read.append(id) or events(self, id))
    assert palace.wake_up(5000).text.count("Going stale") == 3
    assert len(read) == 20


def simulated(w20, start, memories, seed=0):
    """Reviews that hold or fail as the fsrs package predicts, until one fails."""
    chance = random.Random(seed)
    scheduler = Scheduler((*Scheduler().parameters[:20], w20), learning_steps=())
    scheduler.enable_fuzzing = False
    for _ in range(memories):
        card, reviews = scheduler.review_card(Card(1), Rating.Good, start)[0], []
        while len(reviews) < 3 and (not reviews or reviews[-1].verdict == "used"):
            at = card.last_review + timedelta(days=chance.randint(1, 200))
            held = chance.random() < scheduler.get_card_retrievability(card, at)
            reviews.append(Review(at, "used" if held else "wrong"))
            card, _ = scheduler.review_card(card, Rating.Good, at)
        yield History(start, reviews)


def test_tuning_recovers_a_known_w20_and_keeps_it(palace, open_palace, clock):
    start, agent = clock.now, palace.acting_as("agent")
    with palace.transaction():
        for number, history in enumerate(simulated(0.35, start, 600)):
            clock.now = start
            id = agent.remember(f"Walrus {number}").memory.id
            for clock.now, verdict in history.reviews:
                palace.record_use([id], None if verdict == "used" else verdict)
    clock.now = start + timedelta(days=700)
    before, tuning = left(palace, id), palace.call("palace_tune").data
    assert tuning["w20"] == pytest.approx(0.35, abs=0.05)
    assert tuning["loss"] < tuning["previous_loss"]
    reopened = open_palace(clock=clock)
    assert current_w20(reopened) == tuning["w20"] and left(reopened, id) < before


@pytest.mark.quality
@pytest.mark.parametrize("w20", [0.12, 0.2, 0.35, 0.5, 0.7])
def test_tuning_across_the_range(clock, w20):
    found = fit(list(simulated(w20, clock.now, 3000)), 0.1542).w20
    print(f"w20 {w20}: found {found}")
    assert found == pytest.approx(w20, abs=0.05)


def test_tuning_refuses_too_little_and_one_sided_data(palace, clock):
    with pytest.raises(InvalidInputError, match="needs 200 reviews"):
        forgetting.tune(palace)
    assert palace.count() == 0
    for verdict in ("used", "wrong"):
        history = History(clock.now, [Review(clock.now + timedelta(days=5), verdict)])
        with pytest.raises(InvalidInputError, match="one-sided"):
            fit([history] * 300, 0.1542)
    with pytest.raises(NotAllowedError):
        forgetting.tune(palace.within("users/ada"))


def test_a_mistaken_policy_shows_in_status_at_once(open_palace):
    failures = open_palace(forgetting={"policy": "fsrs6"}).status().failures
    assert any("policy" in failure.message for failure in failures)
