"""Several homes on one database."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace

import pytest
import tantivy

from palace_core import hookimpl
from palace_core.model import START, new_id
from palace_core.plugin import System
from palace_core.testing import FakeEmbedder
from palace_core.upkeep.locks import LEASE
from palace_core.write import spool
from palace_providers.stores.postgres import locks, open_store

pytestmark = pytest.mark.postgres

PRIVATE = "The safe is behind the quokka painting."


def recalled(palace, query):
    return [hit.memory.text for hit in palace.recall(query)]


def indexed(home, word):
    """By tantivy's own count, which includes what is only marked as deleted."""
    indexes = [tantivy.Index.open(str(meta.parent)) for meta in home.rglob("meta.json")]
    return sum(index.searcher().doc_freq("terms", word) for index in indexes)


def files_holding(home, word):
    files = (path for path in home.rglob("*") if path.is_file())
    return [path for path in files if word.encode() in path.read_bytes()]


@pytest.mark.parametrize("is_locked", [True, False])
def test_a_slow_commit_is_not_skipped(node, database_url, monkeypatch, is_locked):
    """The first to be numbered is the last to want to commit. Without the lock, it is missed."""
    node("a").remember("one")
    if not is_locked:
        for lock in ("WRITERS", "ALL_SCOPES"):
            monkeypatch.setattr(locks, lock, "SELECT 1")
    with (
        closing(open_store(database_url)) as slow,
        closing(open_store(database_url)) as quick,
        closing(open_store(database_url)) as follower,
        ThreadPoolExecutor(1) as pool,
    ):
        (first,) = follower.events()
        early, late = (replace(first, id=new_id(), type="used", changes={}) for _ in range(2))
        with slow.transaction():
            slow.append(early)
            overtaking = pool.submit(quick.append, late)
            wait([overtaking], timeout=0.5 if is_locked else 30)
            seen = follower.events(START)
        overtaking.result()
        seen += follower.events(seen[-1].cursor)
    assert seen == ([first, early, late] if is_locked else [first, late])


def test_a_gap_in_the_numbers_holds_up_no_follower(node):
    a, b = node("a"), node("b")
    with pytest.raises(KeyboardInterrupt), a.transaction():
        a.remember("undone")
        raise KeyboardInterrupt
    a.remember("A walrus")
    assert b.catch_up()
    assert (b.status().backlogs["index:bm25"], indexed(b.home, "walrus")) == (0, 1)


def test_nodes_that_start_together_make_one_store(node):
    with ThreadPoolExecutor(4) as pool:
        receipts = pool.map(lambda name: node(name).remember("hello"), "abcd")
        assert sorted(each.outcome for each in receipts) == [*["duplicate"] * 3, "stored"]


def test_vectors_are_made_once_and_a_home_can_be_thrown_away(node):
    models = [FakeEmbedder() for _ in range(3)]
    a, b = (
        node(n, plugins=[m], embedding_model="fake") for n, m in zip("ab", models[:2], strict=True)
    )
    texts = [f"Walrus number {n} likes clams" for n in range(40)]
    for number, text in enumerate(texts):
        (a, b)[number % 2].remember(text)
    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(lambda palace: palace.catch_up(), (a, b)))
    assert sorted(text for m in models for call in m.calls for text in call) == sorted(texts)
    before = [(hit.memory, hit.score) for hit in a.recall("walrus 7")]
    a.close()
    shutil.rmtree(a.home)

    anew = node("a", plugins=[models[2]], embedding_model="fake")
    assert anew.catch_up()
    assert models[2].calls == []
    assert [(hit.memory, hit.score) for hit in anew.recall("walrus 7")] == before != []
    assert not (anew.home / "palace.db").exists()


class Echo(System):
    name = "echo"

    def __init__(self):
        self.entered, self.may_finish = threading.Event(), threading.Event()

    def run(self, palace, work):
        self.entered.set()
        assert self.may_finish.wait(30)
        with work.commit():
            for memory in work.memories:
                if memory.kind == "note":
                    palace.remember(f"Echo {new_id()}", kind="echo")

    @hookimpl
    def register_systems(self, register):
        register(self)


def test_a_lease_keeps_out_another_node_until_it_expires_and_then_fences(node, clock):
    stuck, ready = Echo(), Echo()
    ready.may_finish.set()
    a, b = node("a", plugins=[stuck], clock=clock), node("b", plugins=[ready], clock=clock)
    a.remember("one")
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(a.catch_up)
        assert stuck.entered.wait(30)
        assert not b.catch_up(timeout=0.3)
        assert not ready.entered.is_set()
        clock.now += LEASE
        assert b.catch_up()
        stuck.may_finish.set()
        working.result()
    assert b.count(kind="echo") == 1


class Copies:
    def __init__(self):
        self.purged = []
        self.is_reachable = True

    @hookimpl
    def purge(self, ids):
        if not self.is_reachable:
            raise OSError("unplugged")
        self.purged += ids


@pytest.mark.parametrize("record", [None, b"", b"[1]", b'["erasure:9:other", "", []]'])
def test_an_erasure_reaches_a_node_that_was_offline(node, open_palace, tmp_path, record):
    (linked := tmp_path / "linked").mkdir()
    a, b = (node(name, shared_palace=str(linked)) for name in "ab")
    memory = a.remember(PRIVATE, kind="decision").memory
    a.remember("A walrus")
    open_palace(shared_palace=str(linked)).remember(PRIVATE)  # which b reads into its replica
    assert b.catch_up()
    assert b.systems.run("mirror").outcome == "done"
    assert PRIVATE in recalled(b, "quokka")
    assert indexed(b.home / "indexes", "quokka") == 1
    assert {"mirror", "linked"} <= {
        path.relative_to(b.home).parts[0] for path in files_holding(b.home, "quokka")
    }
    b.close()

    assert a.erase(memory.id).unreached == ()
    assert a.catch_up()
    if record is not None:
        (b.home / "erasures.json").write_bytes(record)
    b = node("b", shared_palace=str(linked))
    assert "owed erasure" in [symptom.name for symptom in b.repairs.symptoms()]
    assert b.catch_up()
    assert (recalled(b, "quokka"), recalled(b, "walrus")) == ([], ["A walrus"])
    assert (indexed(b.home, "quokka"), indexed(b.home / "indexes", "walrus")) == (0, 1)
    assert files_holding(b.home, "quokka") == []
    assert not (b.home / "mirror").exists()
    assert b.repairs.symptoms() == []


def test_a_running_node_hides_it_at_once_and_clears_it_unasked(node):
    a, b = node("a"), node("b", background=True)
    memory = a.remember(PRIVATE).memory
    assert b.catch_up()
    a.erase(memory.id)
    assert recalled(b, "quokka") == []
    deadline = time.monotonic() + 30
    while not (b.home / "erasures.json").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    b.close()
    assert indexed(b.home, "quokka") == 0


def test_each_node_purges_each_erasure_once_and_retries_alone(node):
    here, there = Copies(), Copies()
    a, b = node("a", plugins=[here]), node("b", plugins=[there])
    ids = [a.remember(text).memory.id for text in ("one", "two", "three")]
    a.erase(ids[0])
    b.catch_up()
    there.is_reachable = False
    for each in ids[1:]:
        assert a.erase(each).unreached == ()
        b.catch_up()
    assert ["unplugged" in failure.message for failure in b.status().failures] == [True]
    there.is_reachable = True
    for palace in (a, b, a, b):
        palace.catch_up()
    assert here.purged == there.purged == ids
    assert b.status().failures == []


def test_an_erasure_reads_only_the_latest_entries_and_names_the_backups(node, monkeypatch):
    there = Copies()
    a, b = node("a"), node("b", plugins=[there])
    ids = [a.remember(f"Note {n}", scope=f"users/{n}").memory.id for n in range(12)]
    for n in range(11):
        a.erase_scope(f"users/{n}")
        if n == 7:
            b.catch_up()
    b.catch_up()
    read, store = set(), a.view.store
    under = store.marks_under
    monkeypatch.setattr(store, "marks_under", lambda p: read.update(found := under(p)) or found)
    (place,) = a.erase_scope("users/11").beyond_reach
    assert "backups" in place
    assert sum(name.startswith("erasure:") for name in read) == 3
    b.catch_up()
    assert there.purged == ids


def test_vacuum_full_takes_erased_bytes_out_of_the_servers_tables(node, postgres_server):
    def holders():
        postgres_server.sql("CHECKPOINT")
        return files_holding(postgres_server.data / "base" / str(oid), "numbat")

    url = postgres_server.new_database()
    name = url.rpartition("/")[2]
    ((oid,),) = postgres_server.sql(f"SELECT oid FROM pg_database WHERE datname = '{name}'")
    palace = node("a", database_url=url)
    named = dict.fromkeys(("scope", "kind", "key", "tags", "speaker", "session"), "numbat")
    memory = palace.remember("A numbat", data={"numbat": 1}, **named).memory
    palace.remember("A walrus", tags="t", key="k", session="s", speaker="Ada")
    postgres_server.sql("ANALYZE", name)
    assert holders()
    palace.erase(memory.id)
    postgres_server.sql("VACUUM FULL", name)
    assert holders() == []


def test_turns_in_another_node_s_spool_do_not_bring_an_erased_user_back(node):
    a, b = node("a"), node("b")

    def spooled(scope, text):
        turn = {"text": text, "scope": scope, "kind": "turn", "session": "s", "external_id": text}
        spool._write(b.view.backend, [turn])

    spooled("users/ada/projects/x", PRIVATE)
    spooled("users/adam", "Adam stays.")
    a.erase_scope("users/ada")
    spooled("users/ada", "Ada is back.")
    spool.drain(b.view.backend)
    assert {turn.text for turn in a.list(kind="turn")} == {"Adam stays.", "Ada is back."}
