"""One user's erasure leaves no trace, and leaves the rest of the store and its indexes alone."""

import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tantivy

from palace_providers.indexes import bm25, shards, vectors
from palace_providers.stores.sqlite.store import SqliteStore

GUARDS = ["secrets", "injection", "validator", "statements"]
SEARCH = """import pathlib, sys
files = [path.read_bytes() for path in pathlib.Path(sys.argv[1]).rglob('*') if path.is_file()]
print(*(word for word in sys.argv[2:] if any(word.encode() in each for each in files)))"""


def on_disk(home, *words):
    """Read by another process: closing a database file here would drop this one's locks on it."""
    command = [sys.executable, "-c", SEARCH, home, *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def indexed(home, word):
    """By tantivy's own count, which includes what is only marked as deleted."""
    indexes = [tantivy.Index.open(str(meta.parent)) for meta in home.rglob("meta.json")]
    return sum(index.searcher().doc_freq("terms", word) for index in indexes)


@pytest.fixture
def rewrites(monkeypatch):
    done, rewrite = [], SqliteStore._rewrite
    monkeypatch.setattr(
        SqliteStore, "_rewrite", lambda s, *sql: done.extend(sql) or rewrite(s, *sql)
    )
    return done


@pytest.mark.parametrize(("is_followed", "recent"), [(False, 3), (True, 3), (True, 9)])
def test_the_indexes_lose_only_that_user(
    open_palace, fake_model, monkeypatch, rewrites, is_followed, recent
):
    monkeypatch.setattr(shards, "_SHARDS", 2)
    monkeypatch.setattr(bm25, "MOST_RECENT", recent)
    monkeypatch.setattr(vectors, "_SETTLED", 0)
    palace, reader = open_palace(**fake_model), open_palace(**fake_model)
    names = ["numbat", "otter", "heron", "badger", "stoat"]
    for name in names:
        palace.remember(f"{name} naps", scope=f"users/{name}")
        assert palace.catch_up()
    palace.remember("The owner naps")
    assert palace.catch_up()
    assert len(reader.recall("naps")) == 6
    if is_followed:  # the background may get to the erasure's events first
        purge = palace._engine.purge
        followers = palace._engine.upkeep.followers()
        follow = lambda: [f.catch_up(palace.view.backend.deadline(9), wait=True) for f in followers]  # noqa: E731
        monkeypatch.setattr(palace._engine, "purge", lambda *a: follow() and purge(*a))
    assert palace.erase_scope("users/numbat").unreached == ()
    assert (rewrites, on_disk(palace.home, "umbat"), indexed(palace.home, "numbat")) == ([], [], 0)
    left = {memory.serial for memory in palace.list()}
    for each in (palace, reader):
        held = {f.index.name: f.index.serials() for f in each._engine.upkeep.indexes}
        assert held["bm25"] == held["vectors"] == left
        assert len(each.recall("naps")) == 5
        assert [hit.memory.text for hit in each.recall("naps", scope="users/otter")] == [
            "otter naps"
        ]
    assert palace.catch_up()
    assert palace.repairs.symptoms() == []


def test_an_erased_heading_leaves_the_index_and_its_pieces_stay(palace, tmp_path):
    file = tmp_path / "note.md"
    file.write_text("# Numbat\n\nIt digs.\n\n## Food\n\nTermites, mostly.\n", encoding="utf-8")
    palace.ingest(file, scope="users/ada")
    palace.erase(palace.list(contains="It digs")[0].id)
    assert (indexed(palace.home, "numbat"), indexed(palace.home, "termit")) == (0, 1)


def test_the_copies_that_page_splits_leave_are_found_and_cleared(open_palace, rewrites):
    palace, chance = open_palace(disabled_plugins=GUARDS), random.Random(1)
    users = [f"{chance.getrandbits(48):012x}" for _ in range(40)]
    notes = (
        {"text": f"{n} t{user}t " * chance.randint(2, 20), "scope": f"users/{user}"}
        | {"session": f"{n // 400} s{user}s"}
        for n, user in enumerate(chance.choices(users, k=2500))
    )
    ids = [receipt.memory.id for receipt in palace.remember_many(notes)]
    with palace.transaction():  # a row that grows moves its neighbours
        for old in chance.sample(ids[:-1], 600):
            palace.supersede(old, ids[-1])
    palace.view.store._rewrite()
    costs = []
    for user in users[:12]:
        rewrites.clear()
        palace.erase_scope(f"users/{user}")
        costs.append(bool(rewrites))
        assert on_disk(palace.home, user, users[-1]) == [users[-1]]
    assert any(costs)


def test_the_old_copies_of_other_users_rows_cost_no_rewrite(open_palace, rewrites):
    palace, chance = open_palace(disabled_plugins=GUARDS), random.Random(1)
    turn = {"kind": "turn", "speaker": "assistant"}
    palace.remember_many(
        turn | {"text": f"Certainly, {n}", "scope": "users/bob", "session": f"session-{session}"}
        for n, session in enumerate(chance.choices(range(999), k=1500))
    )
    palace.remember("Certainly, numbat", scope="users/ada", session="session-ada", **turn)
    palace.erase_scope("users/ada")
    assert (rewrites, on_disk(palace.home, "numbat", "session-ada")) == ([], [])


def test_users_who_are_erased_at_once_cost_no_rewrite(palace, rewrites):
    purges, both = palace._engine.upkeep.purges, threading.Barrier(2, timeout=30)
    lock = purges._lock

    class Meeting:
        release = lock.release

        def acquire(self, timeout):
            both.wait()
            return lock.acquire()

    users = [palace.remember("Naps", scope=f"users/{name}").memory.scope for name in "ab"]
    purges._lock = Meeting()
    with ThreadPoolExecutor() as pool:
        assert [each.unreached for each in pool.map(palace.erase_scope, users)] == [(), ()]
    purges._lock = lock
    assert rewrites == []


def test_the_name_of_a_user_with_no_memories_goes_too(palace):
    palace.within("users/numbat").user_settings.timezone = "Asia/Tokyo"
    palace.erase_scope("users/numbat")
    assert on_disk(palace.home, "numbat") == []


def test_a_use_that_is_recorded_late_does_not_bring_back_the_name(palace, monkeypatch):
    id = palace.remember("Naps", scope="users/numbat").memory.id
    write = SqliteStore.write_within
    monkeypatch.setattr(
        SqliteStore, "write_within", lambda *a: palace.erase_scope("users/numbat") and write(*a)
    )
    palace.record_use([id])
    assert (palace.count(), on_disk(palace.home, "numbat")) == (0, [])


def test_a_user_with_dropped_revisions_costs_a_rewrite(palace, rewrites):
    for text in ("one", "two"):
        palace.remember(text, scope="users/ada", key="k", keep_revisions=1)
    palace.erase_scope("users/ada")
    assert rewrites == ["VACUUM"]
