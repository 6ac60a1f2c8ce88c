"""What a conversation must keep to while the store is locked, or capture is paused."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from palace_core import Caller, Message
from palace_core.clock import time_left
from palace_providers.stores.sqlite import connections


@pytest.fixture
def locked(palace, home):
    @contextmanager
    def locked():
        with closing(sqlite3.connect(home / "palace.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            yield

    return locked


@pytest.fixture
def chat(palace):
    return palace.conversation(Caller(session="s", keeps_context=True))


def said(*texts):
    return [Message("user", text) for text in texts]


@pytest.mark.parametrize("is_drained", [False, True])
def test_a_pause_holds_though_the_store_was_locked(palace, chat, locked, home, is_drained):
    palace.pause()
    with locked():
        chat.capture(said("I am interviewing at Zorg"))
    assert [b"Zorg" in path.read_bytes() for path in home.glob("spool/*")] == [False]
    palace.resume()
    if is_drained:
        palace.catch_up()
    chat.capture(said("I am interviewing at Zorg", "Anyway"))
    assert [memory.text for memory in palace.list()] == ["Anyway"]
    assert palace.status().failures == []


def test_a_compaction_counts_though_the_store_was_locked(palace, chat, locked):
    chat.capture(said("The zebra cluster runs in Frankfurt."))
    with locked():
        chat.before_compaction(said("The zebra cluster has nine nodes."))
        assert "Frankfurt" in chat.recall("zebra cluster")
    palace.catch_up()
    block = chat.recall("zebra cluster")
    assert ("nine nodes" in block, "Frankfurt" in block) == (True, False)


def test_repeats_are_kept_under_a_lock_which_is_waited_for_once(palace, chat, locked, monkeypatch):
    with locked():
        chat.capture(said("Yes."), just_said=True)
        waits = []
        monkeypatch.setattr(
            connections, "time_left", lambda most: waits.append(time_left(most)) or waits[-1]
        )
        for _ in range(6):
            chat.capture(said("Yes."), just_said=True)
        chat.before_compaction()
        assert max(waits) < 0.1
    palace.catch_up()
    assert palace.count() == 7


def test_a_paused_model_can_read_and_forget_but_not_save(palace, tmp_path):
    old = palace.acting_as("agent").remember("The client is Acme.").memory
    palace.pause(tmp_path / "shop")
    chat = palace.conversation(Caller(folder=tmp_path / "shop"))
    refusal = chat.call("palace_remember", {"text": "The client is Zorg."})
    assert refusal.is_error
    assert "paused capture" in refusal.text
    assert "Acme" in chat.call("palace_recall", {"query": "client"}).text
    assert not chat.call("palace_forget", {"id": old.id}).is_error
    assert palace.count() == 0
    elsewhere = palace.conversation(Caller(folder=tmp_path / "blog"))
    assert not elsewhere.call("palace_remember", {"text": "The theme is dark."}).is_error
