"""Deep recall: with a scripted reranker for what it is sent, and the real one for what it knows."""

import json
import threading
from statistics import fmean

import pytest
from click.testing import CliRunner

from palace_cli import main
from palace_core import InvalidInputError
from palace_core.plugin import Reranker, hookimpl
from palace_core.recall.deep import DEPTH
from palace_providers.evaluation.scoring import read_histories, stored


class Scripted(Reranker):
    name = "scripted"

    def __init__(self, judge=lambda text: 9 if "gold" in text else -9):
        self.judge, self.read = judge, []

    def score(self, query, texts):
        self.read += texts
        return [self.judge(text) for text in texts]

    @hookimpl
    def register_rerankers(self, register):
        register(self.name, lambda _: self)

    @property
    def options(self):
        return {"plugins": [self], "rerank_model": self.name}


def texts(hits):
    return [hit.memory.text for hit in hits]


def stock(palace):
    notes = ["The boiler pressure", "A gold valve keeps pressure in the old boiler downstairs"]
    palace.remember_many({"text": text, "at": "2025-01-01"} for text in notes)
    assert texts(palace.recall("boiler pressure")) == notes
    return notes


def test_it_reorders_and_says_why(open_palace):
    palace = open_palace(**Scripted().options)
    notes = stock(palace)
    hits = palace.recall("boiler pressure", deep=True)
    assert texts(hits) == notes[::-1]
    assert hits[0].why["reranker"] > hits[1].why["reranker"]
    assert [hit.score for hit in hits] == pytest.approx([sum(h.why.values()) for h in hits])
    assert texts(palace.recall("boiler pressure", k=1, deep=True)) == notes[1:]
    assert palace.recall("boiler pressure", k=0, deep=True) == []
    with pytest.raises(InvalidInputError):
        palace.recall("boiler pressure", k=-1, deep=True)
    shown = palace.call("palace_recall", query="boiler pressure", k=1, deep=True)
    assert "gold valve" in shown.text


def test_its_work_is_bounded_and_only_on_request(open_palace):
    model = Scripted()
    palace = open_palace(**model.options)
    palace.remember_many({"text": f"Boiler {n} was serviced. " + "Fine. " * 400} for n in range(20))
    palace.recall("boiler")
    assert (palace.recall("zebra", deep=True), model.read) == ([], [])
    scores = [hit.score for hit in palace.recall("boiler", k=20, deep=True)]
    assert (len(scores), len(model.read)) == (20, DEPTH)
    assert scores == sorted(scores, reverse=True)
    assert max(map(len, model.read)) < 600


def test_it_reads_only_the_neighbours_that_the_caller_may(open_palace):
    model = Scripted()
    palace = open_palace(**model.options)
    turns = [("Bo", "Any news?"), ("Ada", "The boiler broke"), ("Bo", "Oh dear")]
    for scope in ("users/eve", "users/ada"):
        receipts = palace.remember_many(
            {"text": f"{text} {scope[-3:]}", "speaker": who, "session": "s", "scope": scope}
            for who, text in turns
        )

    def read(**filters):
        model.read.clear()
        palace.within("users/ada").recall("boiler", deep=True, **filters)
        return model.read

    assert "Bo: Any news? ada\nAda: The boiler broke ada\nBo: Oh dear ada" in read()
    assert "eve" not in "".join(read())
    assert read(speaker="Ada") == ["Ada: The boiler broke ada"]
    palace.forget(receipts[0].memory.id)
    assert "news" not in "".join(read())


def test_the_current_fact_stays_first(open_palace):
    palace = open_palace(**Scripted().options)
    palace.remember("The office wifi network is gold", at="2025-01-01")
    palace.remember("The office wifi network is now heron", at="2025-06-01")
    first, second = palace.recall("office wifi network", deep=True)
    assert "heron" in first.memory.text
    assert sum(first.why.values()) == pytest.approx(first.score)
    assert first.score > second.score


def test_a_tiers_weight_covers_the_reranker_too(open_palace):
    palace = open_palace(**Scripted().options)
    palace.remember("The boiler is gold", tier="working")
    palace.remember("The boiler is old", tier="semantic")
    assert palace.recall("boiler", deep=True, tier_weights={"working": 0.1})[0].memory.tier == (
        "semantic"
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (Scripted(lambda _: 1 / 0).options, "ZeroDivisionError"),
        (Scripted(lambda _: float("nan")).options, "one score for each"),
        ({"rerank_model": "nonesuch"}, "nonesuch"),
        ({"rerank_model": "nvidia:m"}, "rerank_api.url"),
        ({"rerank_model": "nobody/nothing", "download_models": False}, "not downloaded"),
    ],
)
def test_it_falls_back_with_a_note(open_palace, options, cause):
    palace = open_palace(**options)
    notes = stock(palace)
    hits = palace.recall("boiler pressure", k=1, deep=True)
    assert texts(hits) == notes[:1]
    assert hits.notes[-1].startswith("Not reranked")
    assert cause in hits.notes[-1]
    assert cause in palace.status().failures[0].message
    assert open_palace(rerank_model="none").status().failures == []


def test_a_reranker_that_hangs_is_not_waited_for(open_palace):
    over = threading.Event()
    palace = open_palace(**Scripted(lambda _: over.wait()).options, model_wait=0.05)
    stock(palace)
    notes = [palace.recall("boiler", deep=True).notes[-1] for _ in range(2)]
    over.set()
    assert notes == ["Not reranked: the reranker is not ready yet."] * 2


def test_the_english_reranker_is_not_asked_in_chinese(open_palace):
    palace = open_palace(download_models=False)
    palace.remember("锅炉坏了")
    assert "does not know this language" in palace.recall("锅炉", deep=True).notes[-1]
    assert palace.status().failures == []


@pytest.mark.parametrize(
    ("vendor", "path", "rows", "value", "scores"),
    [
        ("cohere", "/v1/rerank", "results", "relevance_score", (0, 1)),
        ("cohere", "/v1/rerank", "results", "relevance_score", (-8.5, 7.5)),
        ("nvidia", "/v1/ranking", "rankings", "logit", (-8.5, 7.5)),
    ],
)
def test_a_reranker_at_an_endpoint(open_palace, api, vendor, path, rows, value, scores):
    def answer(body):
        sent = body["documents"] if vendor == "cohere" else [p["text"] for p in body["passages"]]
        found = [{"index": n, value: scores["gold" in text]} for n, text in enumerate(sent)]
        return 200, {rows: sorted(found, key=lambda row: -row[value])}

    api.answer = answer
    palace = open_palace(rerank_model=f"{vendor}:m", rerank_api=api.settings)
    notes = stock(palace)
    assert texts(palace.recall("boiler pressure", deep=True)) == notes[::-1]
    assert [seen[:2] for seen in api.seen] == [(path, "Bearer sesame-42")]


def test_the_real_reranker_agrees_with_pytorch(real_reranker):
    """The expected scores are those of the same checkpoint in float32."""
    answers = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
        "kilometers.",
        "Berlin is well known for its museums.",
    ]
    scores = real_reranker.score("How many people live in Berlin?", answers)
    assert scores == pytest.approx([8.61, -4.32], abs=0.4)


def test_the_command(palace, real_reranker, monkeypatch):
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    palace.remember("The boiler was serviced in May")
    result = CliRunner().invoke(main, ["recall", "--deep", "--json", "boiler service"])
    assert json.loads(result.stdout)[0]["why"]["reranker"] > 0


@pytest.mark.quality
def test_the_reranker_favours_the_evidence(shared, real_model, real_reranker):
    """Too few questions to show a gain in recall, but their hits make hundreds of pairs."""
    history = read_histories(shared / "datasets" / "locomo.jsonl")[0]
    questions = [question for question in history.questions if question.evidence][:100:4]
    shares, wins = [], []
    with stored(history, **real_model) as (palace, labels):
        for question in questions:
            hits, evidence = palace.recall(question.text, k=DEPTH, deep=True), {*question.evidence}
            found = [labels[hit.memory.id] & evidence for hit in hits]
            shares.append(len(set().union(*found[:5])) / len(evidence))
            pairs = zip(hits, found, strict=True)  # an update that was put on top was not read
            read = [(hit.why["reranker"], held) for hit, held in pairs if "reranker" in hit.why]
            wins += [a > b for a, held in read if held for b, other in read if not other]
    print(f"\ndeep recall@5 {fmean(shares):.3f}; evidence wins {fmean(wins):.3f} of {len(wins)}")
    assert fmean(shares) >= 0.7
    assert fmean(wins) >= 0.75
