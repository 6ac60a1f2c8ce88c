"""Opening a database, and what happens when its server fails."""

import logging
import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from palace_core import Caller, InvalidInputError, Message, StoreError
from palace_core.plugin import hurried
from palace_providers.stores.postgres import migrations, open_store, pool
from palace_providers.stores.postgres.session import Session

pytestmark = pytest.mark.postgres


def test_a_newer_format_is_refused_untouched(node, postgres_server):
    running = node("a")
    running.remember("one")
    postgres_server.sql("UPDATE palace.format SET version = version + 1", "palace")
    rows = "SELECT xmin::text FROM palace.format UNION ALL SELECT xmin::text FROM palace.memories"
    before = postgres_server.sql(rows, "palace")
    for act in (lambda: node("b"), lambda: running.remember("two")):
        with pytest.raises(StoreError, match="Upgrade Palace"):
            act()
    assert postgres_server.sql(rows, "palace") == before


def test_a_migration_is_applied_whole_or_not_at_all(node, monkeypatch):
    old = node("a")
    memory = old.remember("one").memory
    step = "ALTER TABLE memories ADD colour text"
    released = migrations.MIGRATIONS
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, (step,), ("SELECT 1 / 0",)])
    with pytest.raises(StoreError, match="division by zero"):
        node("a")
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, (step,)])
    new = node("a")
    assert (new.status().format_version, new.list()) == (len(released) + 1, [memory])


def test_it_leaves_other_programs_tables_alone(node, postgres_server):
    url = postgres_server.new_database()
    name = url.rpartition("/")[2]
    postgres_server.sql("CREATE TABLE memories (); CREATE TABLE events ()", name)
    assert node("a", database_url=url).remember("one").outcome == "stored"
    postgres_server.sql("CREATE SCHEMA palace; CREATE TABLE palace.rooms ()", "palace")
    with pytest.raises(StoreError, match="another program's"):
        node("b")


def test_a_database_that_cannot_hold_every_character_is_refused(node, postgres_server):
    url = postgres_server.new_database("TEMPLATE template0 ENCODING 'LATIN1'")
    with pytest.raises(StoreError, match="UTF8"):
        node("a", database_url=url)


def test_a_missing_extra_is_named(node, monkeypatch):
    monkeypatch.setitem(sys.modules, "palace_providers.stores.postgres.store", None)
    with pytest.raises(StoreError, match=r"pip install .*\[postgres\]"):
        node("a")


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("ada:{secret}@{server}/palace", "password authentication failed"),
        ("{server}/palace?user=ada&password={secret}", "password authentication failed"),
        ("ada:{right}@{server}/absent", "does not exist"),
        ("ada:{secret}@{server}/palace?sslmode=maybe", "sslmode"),
        ("ada:{secret}%zz@{server}/palace", "not valid"),
        ("ada:{secret}%ff@{server}/palace", "not valid"),
        ("ada:{secret}\udc80@{server}/palace", "not valid"),
        ("ada:a@{secret}@{server}/palace", "not valid"),
        ("ada:1/{secret}@{server}/palace", "not valid"),
        ("ada:{secret}/palace", "not valid"),
        ("ada:{secret}@[{server}/palace", "not valid"),
        ("{server}/palace?password=a&{secret}", "not valid"),
    ],
)
def test_no_error_or_log_holds_the_password(node, postgres_server, caplog, form, message):
    caplog.set_level(logging.DEBUG)
    secret, right, server = "hunter2", postgres_server.password, f"127.0.0.1:{postgres_server.port}"
    url = "postgresql://" + form.format(secret=secret, right=right, server=server)
    with pytest.raises((StoreError, InvalidInputError), match=message) as raised:
        node("a", database_url=url)
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert secret not in shown
    assert right not in shown


def test_status_names_the_database_without_the_password(node, postgres_server, caplog):
    caplog.set_level(logging.DEBUG)
    palace = node("a")
    palace.remember("one")
    assert palace.status().store == f"postgresql://ada@127.0.0.1:{postgres_server.port}/palace"
    shown = repr((palace, palace.settings, palace.status().to_dict())) + caplog.text
    assert postgres_server.password not in shown


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_in_mid_write(node, postgres_server, mode):
    palace, idle = node("a"), node("b")
    palace.remember("before")
    with pytest.raises(StoreError, match=r"connection was lost.*Try again"), palace.transaction():
        palace.remember("during")
        postgres_server.stop(mode)
    with pytest.raises(StoreError, match="Check that the server is running") as raised:
        palace.remember("during")
    assert postgres_server.password not in "".join(traceback.format_exception(raised.value))
    postgres_server.start()
    assert palace.remember("during").outcome == "stored"
    assert [memory.text for memory in idle.list(order="written")] == ["before", "during"]
    assert idle.catch_up()


@pytest.mark.parametrize("details", [{}, {"key": "k"}, {"external_id": "m1", "session": "s"}])
def test_a_commit_whose_answer_is_lost_is_stored_once(node, monkeypatch, details):
    palace, script = node("a"), Session.script

    def hang_up_after_commit(session, *statements):
        rows = script(session, *statements)
        if statements == ("COMMIT",):
            script(session, "SELECT pg_terminate_backend(pg_backend_pid())")
        return rows

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="connection was lost"):
        patch.setattr(Session, "script", hang_up_after_commit)
        palace.remember("once", **details)
    assert palace.remember("once", **details).outcome == "duplicate"
    assert palace.count(history=True) == 1


def test_a_fault_that_was_swallowed_is_not_reported_as_a_commit(node, database_url):
    node("a").remember("one")
    with closing(open_store(database_url)) as store:
        with pytest.raises(StoreError, match="rolled back"), store.transaction():
            store.put_marks({"a": "1"})
            with suppress(StoreError):
                store.append(store.events()[0])
        assert store.mark("a") is None


def test_a_hurried_write_does_not_wait_for_another_node_and_a_read_never_does(node):
    a, b = node("a"), node("b")
    with a.transaction():
        a.remember("one")
        with pytest.raises(StoreError, match="kept it locked"), hurried(0.1):
            b.remember("two")
        assert b.count() == 0
    assert b.remember("two").outcome == "stored"


def test_a_node_that_freezes_in_mid_write_loses_its_turn(node, monkeypatch):
    other = node("b")
    assert any("'90s'" in each for each in pool._SETTINGS)
    monkeypatch.setattr(pool, "_SETTINGS", [s.replace("'90s'", "'1s'") for s in pool._SETTINGS])
    frozen = node("a")
    with pytest.raises(StoreError, match="connection was lost"), frozen.transaction():
        frozen.remember("late")
        other.remember("prompt")
    assert [memory.text for memory in frozen.list()] == ["prompt"]


def test_a_conversation_outlasts_the_server(node, postgres_server):
    palace = node("a")
    conversation = palace.conversation(Caller(session="s"))
    turns = [Message("user", "We keep the invoices in the cellar.")]
    postgres_server.stop()
    conversation.capture(turns)
    postgres_server.start()
    conversation.capture(turns)
    assert palace.catch_up()
    assert palace.count(kind="turn") == 1


def test_turns_wait_if_it_is_down_from_the_start(node, postgres_server):
    postgres_server.stop()
    with node("a") as palace:
        palace.conversation(Caller(session="s")).capture([Message("user", "Hello")])
    palace = node("a")
    with pytest.raises(StoreError, match="server is running"):
        palace.remember("Refused")
    postgres_server.start()
    assert palace.remember("Later").outcome == "stored"  # which also makes the tables
    assert palace.catch_up()
    assert sorted(memory.text for memory in palace.list()) == ["Hello", "Later"]
    assert palace.status().failures == []


def test_a_newer_format_is_refused_when_the_server_comes_up(node, postgres_server):
    node("a").close()
    postgres_server.sql("UPDATE palace.format SET version = 99", "palace")
    postgres_server.stop()
    palace = node("a")
    postgres_server.start()
    with pytest.raises(StoreError, match="Upgrade Palace"):
        palace.list()


def test_more_threads_than_connections(node):
    palace = node("a")
    with ThreadPoolExecutor(24) as pool:
        found = pool.map(lambda n: palace.get(palace.remember(f"{n}").memory.id).text, range(48))
        assert list(found) == [f"{n}" for n in range(48)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_connections_of_its_own(node):
    palace = node("a")
    palace.remember("before")
    if (child := os.fork()) == 0:
        try:
            palace.remember_many({"text": f"child {n}"} for n in range(20))
            palace.close()
        finally:
            os._exit(0)
    palace.remember_many({"text": f"parent {n}"} for n in range(20))
    os.waitpid(child, 0)
    assert palace.count() == 41
