"""The record of what hosts were given."""

import json
import sqlite3
from contextlib import closing

import pytest

from palace_core import Caller, Message, NotAllowedError, hookimpl
from palace_providers import activity
from palace_providers.activity import Activity

PROMPT = "Which database does billing use?"


@pytest.fixture
def note(palace):
    return palace.remember("Billing's database is SQLite", scope="projects/zebra").memory


@pytest.fixture
def chat(palace):
    return palace.conversation(Caller(host="demo", session="secret-session", project="zebra"))


def recent(palace):
    return palace.service(Activity).recent()


def test_it_holds_ids_and_numbers_for_each_context_and_each_silence(palace, note, chat):
    chat.start()
    text = chat.recall(PROMPT)
    chat.recall("thanks")
    silence, given, waking = recent(palace)
    assert (silence.tokens, silence.lines, waking.prompt_length) == (0, [], None)
    ((section, id, tokens),) = given.lines
    assert (section, id, given.host) == ("Recalled", note.id, "demo")
    assert 0 < tokens < given.tokens < len(text)
    kept = json.dumps(palace.view.store.marks_under("activity:")).lower()
    assert not [word for word in ("billing", "sqlite", "zebra", "secret") if word in kept]


def test_a_host_that_builds_each_request_afresh_has_one_entry(palace, note, chat):
    chat.context(PROMPT)
    (entry,) = recent(palace)
    assert [id for _, id, _ in entry.lines] == [note.id]


def test_its_prompt_is_the_captured_turn_for_as_long_as_that_is_kept(palace, note, chat):
    chat.recall(PROMPT)
    chat.capture([Message("user", "Hello"), Message("user", PROMPT)])
    record = palace.service(Activity)
    turn = record.prompt_of(recent(palace)[0], note.scope)
    assert turn.text == PROMPT
    palace.forget(turn.id)
    assert record.prompt_of(recent(palace)[0], note.scope) is None


def test_it_is_bounded(palace, chat, monkeypatch):
    monkeypatch.setattr(activity, "KEPT", 3)
    for _ in range(5):
        chat.recall("thanks")
    assert [entry.number for entry in recent(palace)] == [5, 4, 3]


def test_nothing_is_recorded_in_a_pause_or_for_a_read_only_caller(palace, note, chat):
    assert palace.remote(read_only=True).conversation(chat.caller).recall(PROMPT)
    palace.pause()
    assert chat.recall(PROMPT)
    assert recent(palace) == []


def test_erasure_reaches_it(palace, note, chat):
    chat.recall(PROMPT)
    palace.conversation(Caller(user="ada")).recall("thanks")
    palace.erase(note.id)
    assert [entry.lines for entry in recent(palace)] == [[], []]
    palace.erase_scope("users")
    assert [entry.host for entry in recent(palace)] == ["demo"]


def test_a_locked_store_goes_without(palace, note, chat, home):
    palace.catch_up()
    with closing(sqlite3.connect(home / "palace.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "SQLite" in chat.recall(PROMPT)
    assert (recent(palace), palace.status().failures) == ([], [])


def test_a_plugin_that_fails_on_it_costs_the_host_nothing(open_palace, note):
    class Broken:
        @hookimpl
        def after_context(self):
            raise RuntimeError("broken")

    palace = open_palace(plugins=[Broken()])
    assert "SQLite" in palace.conversation(Caller(project="zebra")).recall(PROMPT)
    assert [failure.name for failure in palace.status().failures] == ["context:Broken"]


def test_only_the_owner_reads_it(palace):
    with pytest.raises(NotAllowedError):
        recent(palace.within("users/ada"))
