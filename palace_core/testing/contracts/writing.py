"""Duplicates, positions, revisions, supersession and transactions."""

from datetime import UTC, datetime
from typing import Any

import pytest

from palace_core import ConflictError, InvalidInputError, NotFoundError, Palace
from palace_core.testing.contracts.base import (
    Fixtures,
    Opener,
    keep,
    listed,
    recalled,
    reread,
    texts,
)
from palace_core.testing.fakes import FakeClock


class Identity(Fixtures):
    def test_every_field_comes_back_as_it_was_given(
        self, palace: Palace, connect: Opener, clock: FakeClock
    ) -> None:
        details: dict[str, Any] = {
            "scope": "projects/计费",
            "kind": "decision",
            "key": "it's; --",
            "tags": ("b", "a", '"quoted"'),
            "tier": "procedural",
            "importance": 0.123456789,
            "data": {"z": [1, 2.5, None, True], "a": {"": "\0 \ud800"}, "big": 2**80},
            "speaker": "Zoë",
            "session": "007",
            "at": datetime(1815, 12, 10, 1, 2, 3, 456789, UTC),
            "source": "C:\\notes\\a.md",
            "lines": (3, 8),
            "headings": ("Top", "Top"),
            "external_id": "1e3",
            "derived_from": (keep(palace, "origin").id,),
            "standing": "candidate",
            "searchable": False,
        }
        written = keep(palace, "  Verbatim\r\n\ttext 🏰 %_\\ ", **details)
        read = reread(connect(), written)
        assert read == written
        assert {name: getattr(read, name) for name in details} == details
        assert (read.text, read.recorded_at) == ("  Verbatim\r\n\ttext 🏰 %_\\ ", clock.now)

    def test_a_retried_write_is_a_duplicate(self, palace: Palace, clock: FakeClock) -> None:
        first = keep(palace, "Café opens at nine")
        clock.advance(minutes=1)
        again = palace.remember(" Cafe\u0301 opens at nine\r\n")
        assert (again.outcome, again.memory) == ("duplicate", first)
        assert (palace.count(), len(palace.events(first.id))) == (1, 1)

    @pytest.mark.parametrize("name", ["scope", "kind", "speaker", "session", "at"])
    def test_the_same_words_elsewhere_are_not(self, palace: Palace, name: str) -> None:
        values = (None, "2024-01-01", "2024-01-02", "2024-01-02")
        items = [{"text": "Yes", name: value} for value in values]
        outcomes = [receipt.outcome for receipt in palace.remember_many(items)]
        assert outcomes == ["stored", "stored", "stored", "duplicate"]

    def test_an_external_id_alone_decides(self, palace: Palace) -> None:
        first = keep(palace, "Yes", external_id="m1")
        keep(palace, "Yes", external_id="m2")
        keep(palace, "Yes", external_id="m1", scope="other")
        again = palace.remember("No", external_id="m1", kind="turn")
        assert (again.outcome, again.memory) == ("duplicate", first)
        palace.forget(first.id)
        assert palace.remember("Yes", external_id="m1").outcome == "duplicate"
        assert palace.get(first.id) is None

    def test_turns_with_one_timestamp_keep_their_order(self, palace: Palace) -> None:
        places = [("a", "s"), ("a", "t"), ("a", "s"), ("b", "s"), ("a", "s"), ("a", None)]
        turns = [
            keep(palace, f"turn {n}", scope=scope, session=session, at="2024-01-01")
            for n, (scope, session) in enumerate(places)
        ]
        assert [turn.position for turn in turns] == [0, 0, 1, 0, 2, None]
        assert palace.list(order="oldest") == turns == palace.list()[::-1]
        palace.forget(turns[4].id)
        assert keep(palace, "last", scope="a", session="s").position == 3

    @pytest.mark.parametrize("how", ["forgotten", "superseded"])
    @pytest.mark.parametrize("actor", ["person", "agent", "system", "import"])
    def test_only_a_person_or_agent_says_a_thing_again(
        self, palace: Palace, actor: str, how: str
    ) -> None:
        writer = palace.acting_as(actor)
        old = keep(writer, "Tea")
        if how == "forgotten":
            palace.forget(old.id)
        else:
            keep(palace, "Coffee", supersedes=old.id)
        deliberate = actor in ("person", "agent")
        assert writer.remember("Tea").outcome == ("stored" if deliberate else "duplicate")
        assert ("Tea" in listed(palace)) == deliberate

    def test_an_id_is_resolved_from_its_beginning(self, palace: Palace) -> None:
        palace.remember_many({"text": f"note {n}"} for n in range(40))
        ids = [memory.id for memory in palace.list()]
        assert palace.resolve(ids[0][:10].upper()) == ids[0]
        initials = [each[0] for each in ids]
        with pytest.raises(InvalidInputError, match="Several"):
            palace.resolve(max(initials, key=initials.count))
        with pytest.raises(NotFoundError):
            palace.resolve("%")


class Revisions(Fixtures):
    def test_the_newest_revision_wins_and_history_stays(self, palace: Palace) -> None:
        versions = [keep(palace, f"Plan {name}", key="plan") for name in "ABA"]
        assert [memory.revision for memory in versions] == [1, 2, 3]
        assert palace.list() == [palace.latest("note", "plan")] == [versions[2]]
        history = palace.history(versions[1].id)
        assert [memory.id for memory in history] == [memory.id for memory in versions]
        assert [m.superseded_by for m in history] == [versions[1].id, versions[2].id, None]

    def test_a_key_is_unique_by_scope_and_kind(self, palace: Palace) -> None:
        places: list[dict[str, Any]] = [{}, {"scope": "a"}, {"scope": "a/b"}, {"kind": "todo"}]
        memories = [keep(palace, "Same", key="k", **place) for place in places]
        assert palace.list(order="written") == memories
        assert palace.latest("note", "k", scope="a") == memories[1]
        assert palace.latest("todo", "k", scope="a") is None
        assert palace.latest("note", "K") is None

    def test_a_keyed_value_is_compared_exactly(self, palace: Palace) -> None:
        keep(palace, "x", key="k", data={"on": 1})
        assert palace.remember("x", key="k", data={"on": 1}).outcome == "duplicate"
        keep(palace, "x", key="k", data={"on": True})
        keep(palace, "X", key="k", data={"on": True})
        assert keep(palace, "X", key="k", data={"on": True}, tags="t").revision == 4

    def test_a_stale_expected_revision_changes_nothing(self, palace: Palace) -> None:
        keep(palace, "one", key="k", expected_revision=0)
        second = keep(palace, "two", key="k", expected_revision=1)
        for stale in (0, 1, 3):
            with pytest.raises(ConflictError, match="revision 2"):
                palace.remember("three", key="k", expected_revision=stale)
        assert listed(palace, history=True) == ["one", "two"]
        palace.forget(second.id)
        assert keep(palace, "three", key="k", expected_revision=0).revision == 3

    def test_a_retry_is_a_duplicate_and_no_conflict(self, palace: Palace) -> None:
        old = keep(palace, "old")
        writes: list[dict[str, Any]] = [
            {"text": "one", "key": "k", "expected_revision": 0, "external_id": "r1"},
            {"text": "new", "supersedes": old.id},
        ]
        assert [r.outcome for r in palace.remember_many(writes)] == ["stored"] * 2
        assert [r.outcome for r in palace.remember_many(writes)] == ["duplicate"] * 2

    def test_rollback_writes_an_old_revision_as_the_newest(self, palace: Palace) -> None:
        keep(palace, "below", key="k", scope="a/b")
        keep(palace, "one", key="k", scope="a", tags="t", data={"n": 1})
        keep(palace, "two", key="k", scope="a")
        back = palace.rollback("note", "k", 1, scope="a").memory
        assert back is not None
        assert (back.revision, back.tags, back.data) == (3, ("t",), {"n": 1})
        assert texts(palace.history(back.id)) == ["one", "two", "one"]
        with pytest.raises(NotFoundError):
            palace.rollback("note", "k", 4, scope="a")

    def test_a_superseded_memory_shows_only_in_history(self, palace: Palace) -> None:
        chain = [keep(palace, "Billing uses MySQL")]
        for name in ("Oracle", "SQLite"):
            chain.append(keep(palace, f"Billing uses {name}", supersedes=chain[-1].id))
        assert listed(palace) == recalled(palace, "billing") == ["Billing uses SQLite"]
        assert recalled(palace, "billing", history=True) == texts(chain)
        assert [texts(palace.history(memory.id)) for memory in chain] == [texts(chain)] * 3

    def test_a_memory_is_superseded_once(self, palace: Palace) -> None:
        old = keep(palace, "old")
        new = keep(palace, "new", supersedes=old.id)
        with pytest.raises(ConflictError, match=new.id):
            palace.remember("rival", supersedes=old.id)
        assert listed(palace, history=True) == ["old", "new"]

    def test_a_duplicate_still_supersedes(self, palace: Palace) -> None:
        old, new = keep(palace, "old"), keep(palace, "new")
        assert palace.remember("new", supersedes=old.id).outcome == "duplicate"
        assert palace.remember("new", supersedes=new.id).outcome == "duplicate"
        assert listed(palace) == ["new"]
        assert reread(palace, old).superseded_by == new.id


class Transactions(Fixtures):
    def test_others_see_a_transaction_only_once_it_ends(
        self, palace: Palace, connect: Opener
    ) -> None:
        other = connect()
        with palace.transaction():
            keep(palace, "one")
            keep(palace.within("a"), "two")
            assert (palace.count(), other.count()) == (2, 0)
        assert listed(other) == ["one", "two"]

    def test_a_failed_transaction_leaves_nothing(self, palace: Palace) -> None:
        first = keep(palace, "one", key="k")
        with pytest.raises(KeyboardInterrupt), palace.transaction():
            keep(palace, "two", key="k")
            keep(palace, "A walrus", scope="new", tags="t")
            assert recalled(palace, "walrus") == ["A walrus"]
            raise KeyboardInterrupt
        assert palace.list(history=True) == [first]
        assert len(palace.events(first.id)) == 1
        keep(palace, "A heron")
        keep(palace, "An otter")
        assert recalled(palace, "walrus") == listed(palace, tags="t") == []

    def test_an_inner_transaction_fails_alone(self, palace: Palace) -> None:
        with palace.transaction():
            keep(palace, "before")
            with pytest.raises(ConflictError), palace.transaction():
                keep(palace, "inner")
                palace.remember("stale", key="k", expected_revision=7)
            keep(palace, "after")
        assert listed(palace) == ["before", "after"]

    def test_what_cannot_be_undone_is_refused_in_a_transaction(self, palace: Palace) -> None:
        memory = keep(palace, "one", scope="a")
        for erase, target in ((palace.erase, memory.id), (palace.erase_scope, "a")):
            with pytest.raises(InvalidInputError, match="transaction"), palace.transaction():
                erase(target)
        assert palace.list() == [memory]
