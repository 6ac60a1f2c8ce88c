"""A process remembers its candidates, and must never answer from what is no longer so."""

import random
import sqlite3
import threading
from contextlib import closing

import pytest

from palace_core.plugin import Signal, hookimpl
from palace_core.recall import cache
from palace_core.testing import FakeEmbedder


def found(palace, query, **filters):
    return [(hit.memory, hit.score, hit.why) for hit in palace.recall(query, **filters)]


def test_a_change_by_another_process_is_seen_at_once(open_palace):
    reader, writer = open_palace(), open_palace()
    note = writer.remember("The boiler is serviced in March").memory
    assert not reader.recall("boiler")[0].memory.pinned

    writer.pin(note.id)
    assert reader.recall("boiler")[0].memory.pinned
    writer.forget(note.id)
    assert reader.recall("boiler") == []
    writer.restore(note.id)
    assert reader.recall("boiler")[0].memory.state == "active"
    writer.erase(note.id)
    assert reader.recall("boiler") == []


def test_what_one_scope_recalled_is_not_shown_to_another(palace):
    palace.within("ada").remember("The boiler code is 4711")
    palace.within("bo").remember("The boiler is new")
    assert len(palace.recall("boiler")) == 2
    assert [hit.memory.text for hit in palace.within("bo").recall("boiler")] == [
        "The boiler is new"
    ]


def test_a_remote_caller_is_not_shown_the_folder_that_a_local_one_was(palace):
    palace.remember("The boiler is new", source="/home/ada/boiler.md")
    for _ in range(2):
        assert palace.recall("boiler")[0].memory.source == "/home/ada/boiler.md"
        assert palace.remote().recall("boiler")[0].memory.source == "…/boiler.md"


def test_a_repair_by_another_process_is_seen(open_palace, home):
    reader, mender = open_palace(), open_palace()
    note = mender.remember("The boiler is serviced in March").memory
    with closing(sqlite3.connect(home / "palace.db")) as database, database:
        database.execute("UPDATE memories SET state = 'forgotten'")
    assert reader.recall("boiler") == []
    mender.repairs.apply()
    assert [hit.memory for hit in reader.recall("boiler")] == [note]


def test_a_scope_that_outgrows_its_listing_is_still_searched(palace, monkeypatch):
    monkeypatch.setattr(cache, "LISTABLE", 2)
    ada = palace.within("ada")
    for number in range(1, 5):
        palace.remember(f"The boiler of Bo, part {number}", scope="bo")
        ada.remember(f"The boiler, part {number}")
        assert [hit.memory.scope for hit in ada.recall("boiler")] == ["ada"] * number


@pytest.mark.parametrize("removal", ["erase", "forget"])
def test_what_goes_while_the_model_works_is_not_returned(open_palace, removal):
    class Meddling(FakeEmbedder):
        def embed(self, texts, *, as_queries):
            if as_queries:
                assert read.wait(30)
                getattr(other, removal)(note.id)
            return super().embed(texts, as_queries=as_queries)

    other, read = open_palace(), threading.Event()
    palace = open_palace(plugins=[Meddling()], embedding_model="fake", model_wait=60)
    note = palace.remember("The boiler code is 4711").memory
    palace.catch_up()
    vectors = palace._engine.vectors
    answer = vectors.answer
    vectors.answer = lambda asked: read.set() or answer(asked)
    assert palace.recall("boiler code") == []
    assert other.count() == 0


def test_a_guess_at_a_name_is_wrong_only_once_in_a_scope(open_palace):
    asked = []

    class Listening(FakeEmbedder):
        def embed(self, texts, *, as_queries):
            asked.extend(texts if as_queries else ())
            return super().embed(texts, as_queries=as_queries)

    palace = open_palace(plugins=[Listening()], embedding_model="fake")
    palace.remember("My bike is in the shed", speaker="Ada", scope="one")
    palace.remember("Ada has a red bike", scope="two")
    for _ in range(3):
        asked.clear()
        for scope in ("one", "two"):
            palace.within(scope).recall("Where is Ada's bike?")
    assert asked == ["Where is my bike?", "Where is Ada's bike?"]


def test_a_serial_that_was_rolled_back_is_read_again(palace):
    palace.remember("The gate is green")
    with pytest.raises(KeyError), palace.transaction():
        palace.remember("The boiler was never there")
        assert palace.recall("boiler")[0].memory.text == "The boiler was never there"
        raise KeyError
    palace.remember("The boiler is in the attic")
    assert [hit.memory.text for hit in palace.recall("boiler")] == ["The boiler is in the attic"]


@pytest.mark.parametrize("data", [{}, {"parts": ["valve"]}])
def test_changing_a_hits_data_changes_no_later_hit(palace, data):
    palace.remember("The boiler needs parts", data=data)
    palace.recall("boiler")[0].memory.data.setdefault("parts", []).append("pump")
    assert palace.recall("boiler")[0].memory.data == data


def test_a_plugins_signal_sees_the_present(open_palace):
    class Pins:
        @hookimpl
        def ranking_signals(self):
            return [Signal("pinned", 9, lambda pool: pool.each(lambda memory: memory.pinned))]

    palace = open_palace(plugins=[Pins()])
    older, newer = (palace.remember(f"The boiler {does}").memory for does in ("hums", "leaks"))
    assert palace.recall("boiler")[0].memory.id == newer.id
    palace.pin(older.id)
    assert "pinned" in next(h for h in palace.recall("boiler") if h.memory.id == older.id).why


@pytest.mark.parametrize("room", [cache._CANDIDATE_BYTES, 5000])
def test_a_warm_process_answers_as_a_new_one(open_palace, monkeypatch, fake_model, room):
    monkeypatch.setattr(cache, "_CANDIDATE_BYTES", room)
    chance = random.Random(7)
    words = ["boiler", "gate", "Ada", "Bo", "attic", "green", "my", "you", "leaks", "when?"]
    warm, ids = open_palace(**fake_model), []
    for number in range(25):
        text = " ".join(chance.choices(words, k=5))
        speaker = chance.choice(["Ada", "Bo"])
        ids.append(warm.remember(f"{text} {number}", speaker=speaker, session="one").memory.id)
        if number % 3 == 2:
            chance.choice([warm.pin, warm.forget])(ids.pop(chance.randrange(len(ids))))
        warm.catch_up()
        query = " ".join(chance.sample(words, 3))
        with open_palace(**fake_model) as new:
            assert found(warm, query) == found(new, query)
