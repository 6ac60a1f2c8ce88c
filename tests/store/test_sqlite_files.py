"""The SQLite file: its format, its permissions, what it holds and how it is searched."""

import os
import re
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from palace_core import StoreError
from palace_core.store import Query
from palace_providers.stores.sqlite import connections, migrations
from palace_providers.stores.sqlite.store import SqliteStore

FORMAT = len(migrations.MIGRATIONS)


def sql(home, statement):
    with closing(sqlite3.connect(home / "palace.db", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def closed(open_palace, home):
    """A store with one memory, which nobody has open."""
    with open_palace() as palace:
        palace.remember("A walrus")
    return home


def assert_refused_untouched(open_palace, home, message):
    before = files(home)
    with pytest.raises(StoreError, match=message):
        open_palace().list()
    assert files(home).items() >= before.items()
    return files(home).keys() - before.keys()


def test_a_newer_format_is_refused_untouched(open_palace, closed):
    sql(closed, f"PRAGMA user_version = {FORMAT + 1}")
    assert not assert_refused_untouched(open_palace, closed, "Upgrade Palace")


def test_a_store_that_is_upgraded_while_open_takes_no_more_writes(palace, home):
    palace.remember("before")
    sql(home, f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(StoreError, match="Upgrade Palace"):
        palace.remember("after")
    assert sql(home, "SELECT text FROM memories") == [("before",)]


@pytest.mark.parametrize("version", [0, FORMAT])
def test_another_programs_database_is_refused_untouched(open_palace, home, version):
    home.mkdir()
    sql(home, "CREATE TABLE recipes (name)")
    sql(home, f"PRAGMA user_version = {version}")
    assert not assert_refused_untouched(open_palace, home, "another program")


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"not a database " * 500,
        lambda content: content[: len(content) // 2],
        lambda content: content[:4096] + b"\xff" * (len(content) - 4096),
    ],
    ids=["overwritten", "truncated", "garbled"],
)
def test_a_damaged_file_is_reported_and_left(open_palace, closed, damage):
    path = closed / "palace.db"
    path.write_bytes(damage(path.read_bytes()))
    assert_refused_untouched(open_palace, closed, "damaged.*backup")


def test_a_file_where_the_folder_should_be_is_reported(open_palace, home):
    home.write_bytes(b"mine")
    with pytest.raises(StoreError, match="PALACE_HOME"):
        open_palace()
    assert home.read_bytes() == b"mine"


def test_a_migration_runs_once_and_keeps_the_data(open_palace, closed, monkeypatch):
    step = ("ALTER TABLE memories ADD COLUMN mood TEXT", "UPDATE memories SET mood = 'calm'")
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, step])
    for _ in range(2):
        with open_palace() as palace:
            assert palace.status().format_version == FORMAT + 1
            palace.remember("A heron")
    assert sql(closed, "SELECT text, mood FROM memories") == [
        ("A walrus", "calm"),
        ("A heron", None),
    ]


def test_a_failed_migration_is_rolled_back(open_palace, closed, monkeypatch):
    steps = [("DROP TABLE tags", "DELETE FROM memories"), ("SELECT * FROM nowhere",)]
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, *steps])
        assert not assert_refused_untouched(open_palace, closed, "nowhere")
    assert open_palace().count() == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits.")
@pytest.mark.parametrize("folder_exists", [False, True])
def test_everything_is_private_to_its_owner(open_palace, home, fake_model, folder_exists):
    umask = os.umask(0)
    try:
        if folder_exists:
            home.mkdir()
        palace = open_palace(**fake_model)
        palace.remember("A walrus")
        assert palace.catch_up()
    finally:
        os.umask(umask)
    assert {"palace.db", "palace.db-wal", "indexes"} <= {path.name for path in home.iterdir()}
    made = [home, home / "palace.db", home / "indexes"]
    assert [path.name for path in made if path.stat().st_mode & 0o077] == []


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits.")
def test_a_folder_that_is_for_everyone_stays_so(open_palace, home):
    home.mkdir()
    home.chmod(0o1777)
    open_palace().remember("A walrus")
    assert (home.stat().st_mode & 0o7777, (home / "palace.db").stat().st_mode & 0o77) == (0o1777, 0)


def test_a_copy_of_the_folder_works_elsewhere(open_palace, home, tmp_path, fake_model):
    with open_palace(**fake_model) as palace:
        walrus = palace.remember("A walrus").memory
        palace.catch_up()
    elsewhere = shutil.copytree(home, tmp_path / "else where #1 100% 宮")
    shutil.rmtree(home)
    copy = open_palace(elsewhere, **fake_model)
    copy.remember("A heron")
    assert copy.catch_up()
    assert [hit.memory for hit in copy.recall("walrus")] == [walrus]
    assert not home.exists()


def test_indexes_that_are_ahead_of_a_restored_backup_are_rebuilt(open_palace, closed):
    backup = (closed / "palace.db").read_bytes()
    with open_palace() as palace:
        palace.remember("A heron")
        palace.catch_up()
    (closed / "palace.db").write_bytes(backup)
    palace = open_palace()
    palace.remember("An otter")
    for _ in range(2):
        assert [len(palace.recall(word)) for word in ("walrus", "heron", "otter")] == [1, 0, 1]
        assert palace.catch_up()


def everything_says(word):
    names = ("scope", "kind", "key", "tags", "speaker", "session", "source", "headings")
    return {"text": f"A {word} sat here.", "data": {word: word}, **dict.fromkeys(names, word)}


def test_events_hold_none_of_a_users_strings(palace, home):
    item = everything_says("quokka")
    (first,) = palace.remember_many([item | {"external_id": "quokka"}])
    (proposal,) = palace.acting_as("agent").remember_many([item | {"text": "quokka two"}])
    for change in (palace.approve, palace.archive, palace.forget, palace.restore):
        change(proposal.memory.id)
    palace.forget(first.memory.id)
    palace.graph.link("quokka", "quokka", "quokka")
    log = sql(home, "SELECT * FROM events")
    assert len(log) > 10
    assert "quokka" not in repr(log)


@pytest.mark.parametrize("by_scope", [False, True])
def test_erased_bytes_leave_every_file(open_palace, home, fake_model, by_scope):
    palace, other = open_palace(**fake_model), open_palace()
    for n in range(300):  # among others, so that pages split and rows move
        if n == 150:
            (receipt,) = palace.remember_many([everything_says("quokka")])
        palace.remember(f"filler {n} " * 20, key=f"quok{n}", tags=f"quok{n}")
    palace.catch_up()
    assert other.recall("quokka")
    assert any(b"quokka" in content for content in files(home).values())
    erasure = palace.erase_scope("quokka") if by_scope else palace.erase(receipt.memory.id)
    assert erasure.unreached == ()
    assert [path for path, content in files(home).items() if b"quokka" in content] == []


@pytest.fixture
def plans(monkeypatch, home):
    """Collects the plan of each statement that Palace runs in the block."""
    statements = []
    prepare = connections.register_functions

    def trace(connection):
        prepare(connection)
        connection.set_trace_callback(statements.append)

    monkeypatch.setattr(connections, "register_functions", trace)

    @contextmanager
    def plans():
        statements.clear()
        steps = []
        yield steps
        for statement in [s for s in statements if re.match("SELECT|UPDATE|DELETE|INSERT", s)]:
            steps += [(row[3], statement) for row in sql(home, f"EXPLAIN QUERY PLAN {statement}")]

    return plans


def assert_no_scans(steps):
    """Walking all of one scope, kind or time is a scan too, whichever index it goes through."""
    table = r"(m|memories|seed|near|events|tags|derivations|marks|vectors)\b"
    walk = rf"SCAN {table}|SEARCH {table}.* (by_(scope|kind|time)|AUTOMATIC)"
    assert any(step.startswith("SEARCH m ") for step, _ in steps)
    assert [(step, statement) for step, statement in steps if re.match(walk, step)] == []


@pytest.mark.parametrize("scope", [None, "users/ada"])
def test_writes_and_lookups_use_indexes(plans, open_palace, scope):
    palace = open_palace().within(scope) if scope else open_palace()
    palace.erase(palace.remember("Leaves a fingerprint").memory.id)
    with plans() as steps:
        turn = palace.remember("one", session="s", tags="t").memory
        palace.remember("two", external_id="m1", supersedes=turn.id, derived_from=turn.id)
        palace.remember("three", key="k", expected_revision=0)
        proposal = palace.acting_as("agent").remember("four", key="k").memory
        for method in ("get", "resolve", "approve", "forget", "restore", "history", "events"):
            getattr(palace, method)(proposal.id)
        palace.history(turn.id)
        palace.latest("note", "k")
        palace.rollback("note", "k", 1)
        palace.graph.link("Ada", "knows", "Bob")
    assert_no_scans(steps)


def test_recalls_lookups_use_indexes(plans, closed):
    with closing(SqliteStore(closed / "palace.db")) as store, plans() as steps:
        for query in (Query(around=[1, 2]), Query(serials=[1, 2]), Query(source="a.md")):
            store.memories(query)
        store.vectors("model", [1, 2])
        store.changed_since(store.events()[0].cursor)
    assert_no_scans(steps)


def test_the_check_for_scans_sees_one(plans, open_palace):
    palace = open_palace()
    with plans() as steps:
        palace.get("id")
        palace.list(contains="walrus")
    with pytest.raises(AssertionError, match="instr"):
        assert_no_scans(steps)
