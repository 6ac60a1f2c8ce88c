"""The model runs on its own thread, and nobody waits for it who need not."""

import threading

import numpy as np
import pytest

from palace_core import UnavailableError
from palace_core.embedding.queue import EmbeddingQueue
from palace_core.testing import FakeEmbedder


class Gated(FakeEmbedder):
    """Blocks until its gate is opened."""

    def __init__(self):
        super().__init__()
        self.entered, self.gate, self.threads = threading.Event(), threading.Event(), set()

    def embed(self, texts, as_queries):
        self.threads.add(threading.current_thread())
        self.entered.set()
        assert self.gate.wait(60)
        return super().embed(texts, as_queries=as_queries)


@pytest.fixture
def model():
    yield (model := Gated())
    model.gate.set()


def test_requests_are_joined_and_queries_go_first(model):
    queue = EmbeddingQueue(model.embed)
    queue.submit(["first"], as_queries=False)
    assert model.entered.wait(60)
    futures = queue.submit(["otter", "heron"], as_queries=False)
    for query in ("vole", "newt", "vole"):
        futures += queue.submit([query], as_queries=True)
    model.gate.set()

    expected = FakeEmbedder().embed(["otter", "heron", "vole", "newt", "vole"], as_queries=False)
    assert np.array_equal([future.result(60) for future in futures], expected)
    assert model.calls == [["first"], ["vole", "newt"], ["otter", "heron"]]
    assert threading.current_thread() not in model.threads
    queue.close()


def test_a_recent_passage_is_not_embedded_again(model, monkeypatch):
    monkeypatch.setattr("palace_core.embedding.queue._KEPT", 2)
    queue = EmbeddingQueue(model.embed)
    model.gate.set()
    for text in ("otter", "heron", "otter", "vole", "heron", "otter"):
        (future,) = queue.submit([text], as_queries=False)
        assert np.array_equal(future.result(60), FakeEmbedder().embed([text], as_queries=False)[0])
    assert model.calls == [["otter"], ["heron"], ["vole"], ["otter"]]
    queue.close()


def test_closing_releases_those_who_wait(model):
    queue = EmbeddingQueue(model.embed)
    queue.submit(["first"], as_queries=False)
    assert model.entered.wait(60)
    (waiting,) = queue.submit(["second"], as_queries=True)
    queue.close()
    assert isinstance(waiting.exception(0), UnavailableError)


def test_nothing_waits_for_a_blocked_model(open_palace, model):
    options = {"plugins": [model], "embedding_model": "fake"}
    with open_palace(**options, background=True, model_wait=0.05) as palace:
        palace.remember("otters swim")
        assert model.entered.wait(60)
        palace.remember("herons wade")
        hits = palace.recall("herons")
        assert [hit.memory.text for hit in hits] == ["herons wade"]
        assert "keywords only" in hits.notes[0]
        assert not palace.catch_up(timeout=0.05)
    assert model.calls == []

    model.gate.set()
    palace = open_palace(**options)
    assert palace.catch_up()
    assert palace.recall("herons").notes == ()


def test_a_text_that_outlasts_one_turn_is_finished_in_the_next(open_palace):
    class Rationed(FakeEmbedder):
        ration = threading.Semaphore(0)

        def embed(self, texts, *, as_queries):
            assert self.ration.acquire(timeout=60)
            return super().embed(texts, as_queries=as_queries)

    palace = open_palace(plugins=[model := Rationed()], embedding_model="fake")
    palace.remember(" ".join(f"w{n}" for n in range(150 * 12)))
    for _ in range(40):
        model.ration.release()
        if palace.catch_up(timeout=0.05):
            break
    model.ration.release(100)
    assert sum(map(len, model.calls)) == 12
    assert palace.catch_up()


@pytest.mark.parametrize("answer", [np.zeros((0, 4)), np.full((1, 4), np.nan), None])
def test_nonsense_from_a_model_is_a_failure(open_palace, answer):
    model = FakeEmbedder()
    model.embed = lambda texts, as_queries: answer
    palace = open_palace(plugins=[model], embedding_model="fake")
    palace.remember("otters swim")
    assert not palace.catch_up()
    assert palace.recall("otters")
    assert [failure.name for failure in palace.status().failures] == ["model:fake"]


class Choosy(FakeEmbedder):
    batch_size = 8
    chokes_on = "bone"

    def embed(self, texts, *, as_queries):
        if any(self.chokes_on in text for text in texts):
            raise RuntimeError("choked")
        return super().embed(texts, as_queries=as_queries)


def test_a_text_that_crashes_the_model_holds_up_no_other(open_palace):
    palace = open_palace(plugins=[model := Choosy()], embedding_model="fake")
    texts = ["otters swim", "a fish bone", *(f"heron number {n}" for n in range(20))]
    bone = palace.remember_many({"text": text} for text in texts)[1].memory
    assert palace.catch_up()
    assert set(texts) - {text for call in model.calls for text in call} == {bone.text}
    assert palace.recall("fish")[0].memory == bone

    for _ in range(2):  # a repair tries again, and finds nothing else amiss
        (symptom,) = palace.repairs.symptoms()
        assert (symptom.ids, symptom.is_problem) == ((bone.id,), False)
        palace.repairs.apply()

    model.chokes_on = "nothing"
    palace.repairs.apply()
    assert [bone.text] in model.calls
    assert palace.repairs.symptoms() == []


def test_a_model_that_fails_on_everything_loses_no_text(open_palace):
    palace = open_palace(plugins=[model := Choosy()], embedding_model="fake")
    model.chokes_on = ""
    palace.remember("otters swim")
    assert not palace.catch_up()
    model.chokes_on = "nothing"
    assert palace.catch_up()
    assert ["otters swim"] in model.calls


def test_a_query_that_crashes_the_model_fails_alone(model):
    def embed(texts, as_queries):
        model.embed(texts, as_queries)
        return Choosy().embed(texts, as_queries=as_queries)

    queue = EmbeddingQueue(embed)
    queue.submit(["first"], as_queries=False)
    assert model.entered.wait(60)
    futures = queue.submit(["bone", "vole"], as_queries=True)
    futures += queue.submit(["otter"], as_queries=False)
    model.gate.set()
    assert [future.exception(60) is None for future in futures] == [False, True, True]
    queue.close()
