"""Writers in different scopes run at once, and no reader misses what they commit out of turn."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event

import pytest

from palace_core import Caller, Message
from palace_providers.stores.postgres import store as postgres
from palace_providers.stores.postgres.scoped import ScopedWrite
from palace_providers.stores.postgres.session import Session

pytestmark = pytest.mark.postgres


@pytest.fixture
def halted(monkeypatch):
    """Runs a write on a thread, and holds it with its rows numbered and not yet committed."""

    @contextmanager
    def halted(write):
        sent, go_on, send = Event(), Event(), ScopedWrite.send

        def send_and_halt(self):
            monkeypatch.setattr(ScopedWrite, "send", send)
            send(self)
            sent.set()
            go_on.wait(60)

        monkeypatch.setattr(ScopedWrite, "send", send_and_halt)
        with ThreadPoolExecutor(2) as pool:
            slow = pool.submit(write)
            assert sent.wait(60)
            try:
                yield pool
            finally:
                go_on.set()
        slow.result()

    return halted


def texts(palace, **filters):
    return [memory.text for memory in palace.list(order="written", **filters)]


@pytest.mark.parametrize("nodes", ["ab", "aa"])
def test_only_a_writer_in_the_same_scope_waits(node, halted, nodes):
    opened = {name: node(name) for name in set(nodes)}
    a, b = map(opened.get, nodes)
    with halted(lambda: a.remember("slow", scope="users/ada", session="s")) as pool:
        b.remember("quick", scope="users/bob")
        b.remember_many([{"text": "bulk", "scope": "users/cy"}])
        b.record_use([b.list(scope="users/bob")[0].id], "useful")
        b.state("mine")["n"] = 1
        assert texts(b) == ["quick", "bulk"]
        same = pool.submit(b.remember, "next", scope="users/ada", session="s")
        assert not wait([same], timeout=0.3).done
    assert [(m.text, m.position) for m in b.list(session="s", order="written")] == [
        ("slow", 0),
        ("next", 1),
    ]


def test_a_capture_does_not_wait_for_another_user(node, halted, monkeypatch):
    monkeypatch.setattr(postgres, "_SETTLING", 0.01)
    a, b = node("a"), node("b")
    with halted(lambda: a.remember("slow", scope="users/ada")):
        talk = b.conversation(Caller(user="bob", session="s"))
        assert (talk.capture([Message("user", "Is it raining?")]), talk.failed) == (1, {})


def test_a_transaction_waits_for_scoped_writers_before_it_reads(node, halted):
    a, b = node("a"), node("b")

    def count():
        with b.transaction():
            with pytest.raises(KeyboardInterrupt), b.transaction():
                raise KeyboardInterrupt
            return b.count()

    with halted(lambda: a.remember("slow", scope="users/ada")) as pool:
        counted = pool.submit(count)
        assert not wait([counted], timeout=0.3).done
    assert counted.result() == 1


def test_a_follower_does_not_pass_a_write_that_is_still_to_commit(node, halted, monkeypatch):
    monkeypatch.setattr(postgres, "_SETTLING", 0.05)
    a, b = node("a"), node("b")
    first, store = a.remember("A heron").memory, b.view.store
    with halted(lambda: a.remember("A walrus", scope="users/ada")):
        b.remember("A narwhal", scope="users/bob")
        assert [event.subject for event in store.events()] == [first.id]
        assert b.catch_up()
    assert b.catch_up()
    assert len(store.events()) == 3
    assert [len(b.recall(word)) for word in ("walrus", "narwhal")] == [1, 1]


def test_a_reader_waits_for_it_so_as_to_see_a_later_write(node, halted, monkeypatch):
    monkeypatch.setattr(postgres, "_SETTLING", 60)
    a, b = node("a"), node("b")
    assert b.recall("narwhal", scope="users/bob") == []
    with halted(lambda: a.remember("A walrus", scope="users/ada")) as pool:
        b.remember("A narwhal", scope="users/bob")
        found = pool.submit(b.recall, "narwhal", scope="users/bob")
        wait([found], timeout=0.3)
    assert len(found.result()) == 1


def test_a_write_that_reaches_another_scope_is_stored_once(node):
    a = node("a")
    old = a.remember("Tea at four").memory
    new = a.remember("Tea at five", scope="users/ada", supersedes=old.id).memory
    assert (a.list(), a.get(old.id).superseded_by, len(a.log())) == ([new], new.id, 3)


def test_a_bulk_write_takes_few_round_trips(node, monkeypatch):
    a, statements, execute = node("a"), [], Session.execute
    monkeypatch.setattr(Session, "execute", lambda *a: statements.append(a[1]) or execute(*a))
    notes = [{"text": f"n{n % 150}", "session": "s", "tags": ["t"]} for n in range(150)]
    a.remember_many(notes)
    assert len(statements) < 15
    assert {receipt.outcome for receipt in a.remember_many(notes)} == {"duplicate"}
    assert [m.position for m in a.list(tags="t", order="written")] == [*range(150)]


def test_another_node_drops_an_erased_user_and_keeps_its_index(node):
    a, b = node("a"), node("b")
    a.remember_many(
        {"text": f"{name} naps", "scope": f"users/{name}"} for name in ("numbat", "bob")
    )
    assert b.catch_up()
    manifest = b.home / "indexes" / "bm25" / "manifest.json"
    build = manifest.read_text(encoding="utf-8").partition("cursor")[0]
    a.erase_scope("users/numbat")
    assert b.catch_up()
    assert manifest.read_text(encoding="utf-8").startswith(build)
    files = (path for path in b.home.rglob("*") if path.is_file())
    assert not any(b"umbat" in path.read_bytes() for path in files)
    assert [hit.memory.text for hit in b.recall("naps")] == ["bob naps"]
