"""The clock jumps either way. The order of things is the log's, and never the clock's."""

import time

from palace_core import Caller, Message
from palace_core.write import spool


def test_a_clock_that_jumps(open_palace, fake_model, url, clock, chance, scale):
    palace = open_palace(database_url=url, clock=clock, **fake_model)
    conversation, start = palace.conversation(Caller(session="s")), clock.now
    said, previous = [], None
    for n in range(5 * scale):
        clock.now = start
        clock.advance(days=chance.choice([-1, 1]) * chance.choice([0.001, 1, 400, 20_000]))
        palace.remember(f"The gate is number {n}", key="gate")
        assert palace.latest("note", "gate").revision == n + 1
        previous = palace.remember(
            f"The ferry is boat{n}", supersedes=previous and previous.id
        ).memory
        said.append(Message("user", f"Turn {n}"))
        assert conversation.capture(said) == 1
        assert palace.catch_up()
        assert palace.recall("gate")[0].memory.text == f"The gate is number {n}"
        assert palace.recall("ferry")[0].memory.id == previous.id
        assert f"number {n}" in palace.conversation().recall("Which is the gate?")
        assert {run.outcome for run in palace.systems.maintain()} <= {"done"}
        assert palace.status().failures == []
    assert [turn.text for turn in conversation.history()] == [turn.text for turn in said]
    assert [each for each in palace.repairs.symptoms() if each.is_problem] == []


def test_the_spool_keeps_its_order(palace, monkeypatch):
    engine = palace.view.backend
    for value, now in (("older", 2 * 10**18), ("newer", 10**18)):
        monkeypatch.setattr(time, "time_ns", lambda now=now: now)
        spool._write(engine, {"mark": value})
    spool.drain(engine)
    assert engine.store.mark("mark") == "newer"
