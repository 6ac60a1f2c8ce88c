"""The `Store` interface itself: the log, queries, vectors, marks, leases and threads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from palace_core import ConflictError, Palace, StoreError
from palace_core.model import START, new_id
from palace_core.store import Query, StaleCursorError, Store
from palace_core.testing.contracts.base import Backend, Fixtures, Opener, keep, texts
from palace_core.testing.fakes import FakeClock
from palace_core.upkeep.locks import LEASE, Lease, LeaseLostError, store_lease


class Log(Fixtures):
    def test_an_empty_log(self, store: Store) -> None:
        assert (store.head(), store.events(), store.backlog(START)) == (START, [], 0)
        assert store.changed_since(START) == set()

    def test_cursors_walk_the_log_in_commit_order(self, palace: Palace, store: Store) -> None:
        first, second = keep(palace, "one", scope="a"), keep(palace, "two")
        palace.forget(first.id)
        log = store.events()
        assert [(e.type, e.subject, e.serial, e.scope) for e in log] == [
            ("stored", first.id, first.serial, "a"),
            ("stored", second.id, second.serial, ""),
            ("forgotten", first.id, first.serial, "a"),
        ]
        assert store.head() == log[2].cursor
        assert store.events(log[0].cursor) == log[1:]
        assert store.events(limit=2) == store.events(through=log[1].cursor) == log[:2]
        assert store.events(through=START) == store.events(store.head()) == []
        assert store.backlog(log[1].cursor) > store.backlog(store.head()) == 0
        assert store.changed_since(log[1].cursor) == {first.serial}
        assert store.events_of(first.serial) == [log[0], log[2]]

    def test_a_cursor_of_another_history_is_stale(self, palace: Palace, store: Store) -> None:
        keep(palace, "one")
        with pytest.raises(KeyboardInterrupt), store.transaction():
            store.append(replace(store.events()[0], id=new_id()))
            undone = store.head()
            raise KeyboardInterrupt
        keep(palace, "two")
        for read in (store.events, store.backlog, store.changed_since):
            with pytest.raises(StaleCursorError):
                read(undone)

    def test_an_event_cannot_change_what_was_written(self, palace: Palace, store: Store) -> None:
        memory = keep(palace, "one")
        (event,) = store.events()
        with pytest.raises(StoreError):
            store.append(replace(event, id=new_id(), changes={"text": "two"}))
        assert (store.events(), store.memories(Query())) == ([event], [memory])

    def test_replay_gives_the_same_state(self, palace: Palace, store: Store) -> None:
        keep(palace, "one", key="k", tags="t", lines=(1, 2))
        palace.archive(keep(palace, "two", key="k", tags="t").id)
        palace.erase(keep(palace, "three").id)
        before = store.memories(Query(order="written"))
        store.replay()
        assert store.memories(Query(order="written", tags=["t"])) == before

    def test_a_serial_is_never_used_twice(self, palace: Palace) -> None:
        erased = keep(palace, "one")
        palace.erase(erased.id)
        assert keep(palace, "two").serial > erased.serial

    def test_an_empty_collection_matches_nothing(self, palace: Palace, store: Store) -> None:
        keep(palace, "one")
        for name in ("areas", "ids", "serials", "around", "kinds", "states", "derived_from"):
            empty: dict[str, Any] = {name: ()}
            assert store.count(Query(**empty)) == 0, name

    def test_queries_that_only_plugins_make(self, palace: Palace, store: Store) -> None:
        turns = []
        for n in range(7):
            turns.append(keep(palace, f"{n}", session="s", source=f"a_/{n}").serial)
            keep(palace, f"elsewhere {n}", session="s", scope="other", source=f"ab/{n}")
        alone = keep(palace, "alone", searchable=False, external_id="a_:1").serial

        def serials(**fields: Any) -> list[int]:
            return store.serials(Query(order="written", **fields))

        assert serials(around=[turns[3], alone]) == [*turns[1:6], alone]
        assert serials(source_prefix="a_/") == turns
        assert (serials(external_id_prefix="a_"), serials(external_id_prefix="%")) == ([alone], [])
        assert serials(searchable=False) == [alone]
        assert len(serials(serials=range(100_000))) == 15
        assert texts(store.stream(Query(scope=""), page=3)) == [*"0123456", "alone"]

    def test_a_stream_keeps_any_order_across_pages(self, palace: Palace, store: Store) -> None:
        for n in range(11):
            keep(palace, f"{n}", at=f"2024-01-0{1 + n % 3}", importance=(0.1, 0.7)[n % 2])
        for order in ("newest", "oldest", "important", "written"):
            listed = palace.list(order=order, offset=1)
            assert len(listed) == 10
            assert [*store.stream(Query(order=order, offset=1), page=2)] == listed
            assert [*palace.stream(order=order, offset=1)] == listed

    def test_the_quick_look_ups_agree_with_queries(self, palace: Palace, store: Store) -> None:
        for text, scope in (("one", "a"), ("two", "a"), ("three", "a/b")):
            first = keep(palace, text, scope=scope, session="s")
        store.add(replace(first, id=new_id()), replace(store.events()[-1], id=new_id()), b"\0x")
        for kind in (type(store), Store):
            assert [kind.has_identity(store, each) for each in (b"\0x", b"\0")] == [True, False]
            places = (("a", "s"), ("a/b", "s"), ("a", "t"), ("c", "s"))
            assert [kind.last_position(store, *place) for place in places] == [1, 0, None, None]

    def test_the_quick_ways_agree_with_the_plain_ones(self, palace: Palace, store: Store) -> None:
        one, two, three = (keep(palace, t, tags=["x", t], speaker="ada") for t in ("a", "b", "c"))
        middle = store.head()
        palace.record_use([one.id])
        palace.forget(two.id)
        store.put_vectors("m", {three.serial: b"3", one.serial: b"1"})
        store.put_marks({"a": "1", "ab": "2"})
        active, moment = Query(states=["active"], order="written"), palace.now()
        calls: list[tuple[Any, ...]] = [
            ("serials", [one.serial, three.serial], active),
            ("count", 2, active),
            ("tally", {"x": 2, "a": 1, "c": 1}, active, "tag"),
            ("tally", {"ada": 2}, active, "speaker"),
            ("events_of", palace.events(two.id), two.serial),
            ("latest_events", palace.events(one.id)[:1], active, moment, None, 5, 1),
            ("latest_events", [], active, None, moment, 5, 0),
            ("backlog", 1, middle),
            ("changed_since", {two.serial}, middle),
            ("first_vectors", [b"3"], "m", 5, 1),
            ("marks", {"a": "1"}, ["a", "b"]),
        ]
        for name, expected, *arguments in calls:
            assert getattr(store, name)(*arguments) == expected, name
            assert getattr(Store, name)(store, *arguments) == expected, name

    def test_what_is_written_and_read_has_every_field(self, palace: Palace, store: Store) -> None:
        records: list[Any] = [keep(palace, "one"), *store.memories(Query()), *store.events()]
        for record in records:
            assert vars(record) == vars(replace(record))

    def test_vectors_are_kept_by_model(self, palace: Palace, store: Store) -> None:
        one, two, gone = (keep(palace, text).serial for text in ("one", "two", "gone"))
        store.put_vectors("m", {two: b"\0\xff", gone: b"3"})
        store.delete([gone])
        for _ in range(2):
            store.put_vectors("m", {one: b"1", gone: b"3"})
        store.put_vectors("other", {one: b"x"})
        assert store.vectors("m", [one, two, gone]) == {one: b"1", two: b"\0\xff"}
        assert (store.first_vectors("m", 1), store.vectors("m", [])) == ([b"1"], {})
        assert store.first_vectors("m", 5, offset=1) == [b"\0\xff"]

    def test_marks(self, store: Store) -> None:
        store.put_marks({"t_:a": "1", "t_:🏰": "", "tx:a": "2", "T_:a": "3", "t_:gone": "4"})
        store.put_marks({"t_:a": "007", "t_:gone": None, "never": None})
        assert store.marks_under("t_:") == {"t_:a": "007", "t_:🏰": ""}
        assert store.marks(["tx:a", "never"]) == {"tx:a": "2"}
        with pytest.raises(KeyboardInterrupt), store.transaction():
            store.put_marks({"t_:a": None})
            raise KeyboardInterrupt
        assert store.mark("t_:a") == "007"

    def test_a_closed_store_says_so(self, backend: Backend, palace: Palace) -> None:
        store = backend.open_store()
        store.close()
        store.close()
        with pytest.raises(StoreError, match="closed"):
            store.head()


class Leases(Fixtures):
    def test_a_lease_expires_unless_it_is_renewed(self, store: Store, clock: FakeClock) -> None:
        mine, theirs = (Lease(store, clock, "job", who, who) for who in ("me", "them"))
        assert mine.take(alone_on_node=True)
        for _ in range(3):
            clock.now += LEASE * 0.9
            assert not theirs.take(alone_on_node=True)
            mine.renew()
        clock.now += LEASE
        assert theirs.take(alone_on_node=True)

    def test_a_replaced_worker_is_fenced_out(self, store: Store, clock: FakeClock) -> None:
        mine, theirs = (Lease(store, clock, "job", who, who) for who in ("me", "them"))
        assert mine.take(alone_on_node=True)
        clock.now += LEASE
        assert theirs.take(alone_on_node=True)
        with pytest.raises(LeaseLostError), store.transaction():
            store.put_marks({"output": "late"})
            mine.renew()
        mine.release()
        assert store.mark("output") is None
        assert not mine.take(alone_on_node=True)

    def test_a_lease_has_one_holder_until_it_is_released(
        self, store: Store, clock: FakeClock, tmp_path: Path
    ) -> None:
        with store_lease(store, clock, tmp_path / "here", "job") as held:
            assert held
            for node in ("here", "there"):
                with store_lease(store, clock, tmp_path / node, "job") as other:
                    assert other is None
        with store_lease(store, clock, tmp_path / "there", "job") as other:
            assert other

    def test_of_many_who_race_one_takes_it(self, store: Store, clock: FakeClock) -> None:
        leases = [Lease(store, clock, "job", f"{n}", f"{n}") for n in range(8)]
        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(lambda lease: lease.take(alone_on_node=True), leases)) == 1


class Threads(Fixtures):
    def test_racing_writers_agree_on_duplicates_and_positions(self, connect: Opener) -> None:
        def write(palace: Palace) -> int:
            receipts = [palace.remember(f"turn {n}", session="s") for n in range(20)]
            return sum(receipt.outcome == "stored" for receipt in receipts)

        palaces = [connect(), connect()]
        with ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(write, palaces * 2)) == 20
        assert [turn.position for turn in palaces[0].list(order="written")] == list(range(20))

    def test_expected_revision_loses_no_update(self, connect: Opener) -> None:
        def add_one(palace: Palace) -> None:
            while seen := palace.latest("note", "n"):
                with suppress(ConflictError):
                    keep(palace, f"{int(seen.text) + 1}", key="n", expected_revision=seen.revision)
                    return

        palaces = [connect(), connect()]
        first = keep(palaces[0], "0", key="n")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(add_one, palaces * 15))
        assert texts(palaces[0].history(first.id)) == [f"{n}" for n in range(31)]

    def test_a_reader_that_follows_misses_no_event(self, connect: Opener, store: Store) -> None:
        palaces = [connect(), connect()]
        cursor, seen = START, []
        with ThreadPoolExecutor(4) as pool:
            writes = [pool.submit(keep, palaces[n % 2], f"note {n}") for n in range(60)]
            for write in writes:
                write.result()
                for event in store.events(cursor):
                    cursor = event.cursor
                    seen.append(event)
        assert len(seen) == 60
        assert seen == store.events()

    def test_a_transaction_belongs_to_its_thread(self, palace: Palace) -> None:
        with ThreadPoolExecutor(1) as pool:
            with pytest.raises(KeyboardInterrupt), palace.transaction():
                keep(palace, "undone")
                assert pool.submit(palace.count).result() == 0
                waiting = pool.submit(keep, palace, "kept")
                raise KeyboardInterrupt
            assert [waiting.result()] == palace.list()
