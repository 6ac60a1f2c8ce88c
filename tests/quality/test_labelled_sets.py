"""Recall on the labelled sets, with default settings and through the public API."""

import csv
from contextlib import contextmanager
from datetime import UTC, datetime
from statistics import fmean

import pytest

from palace_core.testing import FakeClock
from palace_providers.evaluation import scoring as evaluation
from palace_providers.evaluation.scoring import evaluate, read_histories, stored

pytestmark = pytest.mark.quality

NO_MODEL = {"embedding_model": "none"}


@pytest.fixture
def histories(shared):
    return lambda name: read_histories(shared / "datasets" / f"{name}.jsonl")


def shares_found(palace, labels, history):
    for question in history.questions:
        if evidence := set(question.evidence):
            found = set().union(*(labels[hit.memory.id] for hit in palace.recall(question.text)))
            yield len(found & evidence) / len(evidence)


def run_every_system(palace, clock, days):
    clock.advance(days=days)
    runs = palace.systems.maintain()
    assert [run for run in runs if run.outcome != "done"] == []
    assert {run.system for run in runs} >= {s.name for s in palace.systems.all() if s.every}
    palace.catch_up()


@pytest.fixture
def after_systems(monkeypatch):
    """Each question's recall@10 again, in the stores that `evaluate` built, a month later."""
    shares = []

    @contextmanager
    def stored_then_maintained(history, **options):
        clock = FakeClock(datetime.now(UTC))
        with stored(history, clock=clock, **options) as (palace, labels):
            yield palace, labels
            run_every_system(palace, clock, days=31)
            shares.extend(shares_found(palace, labels, history))

    monkeypatch.setattr(evaluation, "stored", stored_then_maintained)
    return shares


@pytest.mark.parametrize(
    ("name", "least"),
    [("locomo", 0.80), pytest.param("beam", 0.56, marks=pytest.mark.long), ("docs", 0.86)],
)
def test_evidence_in_the_top_ten(name, least, histories, real_model, after_systems):
    result = evaluate(histories(name), **real_model)
    print(f"\n{name}: {result.overall}; after the systems {fmean(after_systems):.4f}")
    assert result.notes == []
    assert fmean(after_systems) >= result.overall.recall_at_10 >= least


@pytest.mark.parametrize(
    ("name", "least"),
    [
        pytest.param("locomo", 0.77, marks=pytest.mark.long),
        pytest.param("beam", 0.48, marks=pytest.mark.long),
        ("docs", 0.80),
    ],
)
def test_evidence_in_the_top_ten_with_no_model(name, least, histories, after_systems):
    result = evaluate(histories(name), **NO_MODEL)
    print(f"\n{name}, no model: {result.overall}; after the systems {fmean(after_systems):.4f}")
    assert fmean(after_systems) >= result.overall.recall_at_10 >= least


@pytest.mark.parametrize(
    ("has_model", "least"), [pytest.param(True, 0.90, marks=pytest.mark.long), (False, 0.85)]
)
def test_questions_on_another_subject_get_nothing(has_model, least, histories, real_model):
    questions = [question.text for question in histories("docs")[0].questions]
    empty = []
    for history in histories("locomo"):
        with stored(history, **(real_model if has_model else NO_MODEL)) as (palace, _):
            empty.append(sum(not palace.recall(text) for text in questions) / len(questions))
    print(f"\nempty answers for each history, model {has_model}: {empty}")
    assert min(empty) >= least


def test_changed_facts_rank_current_first_and_others_both_survive(shared, open_palace, real_model):
    with (shared / "datasets" / "updates.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    palace = open_palace(**real_model)
    for column, month in (("earlier", 3), ("later", 6)):
        at = datetime(2025, month, 1, tzinfo=UTC)
        palace.remember_many({"text": row[column], "at": at} for row in rows)
    palace.catch_up()

    passed = {"changed": 0, "both": 0}
    for row in rows:
        texts = [hit.memory.text for hit in palace.recall(row["question"])]
        both = {row["earlier"], row["later"]} <= set(texts)
        passed[row["relation"]] += (
            both if row["relation"] == "both" else texts[:1] == [row["later"]]
        )
    print(f"\nupdates: {passed}")
    assert passed["changed"] >= 11
    assert passed["both"] == 6
    assert palace.count(state="superseded") == 0
