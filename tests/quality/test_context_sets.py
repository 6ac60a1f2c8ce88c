"""What the model is given for ordinary requests, with default settings and no chat model."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.quality

PEOPLE = Path(__file__).parents[2] / "benchmarks" / "context"


@pytest.fixture
def score(shared, real_model):
    scorer = runpy.run_path(str(shared / "tools" / "score_context.py"))["score"]

    def score(name, folder=shared / "datasets" / "context"):
        figures = scorer(folder / f"{name}.jsonl")
        for kind, measures in figures.items():
            print(f"\n{name}, {kind}:", {each: round(v, 3) for each, v in measures.items()}, end="")
        assert figures["all"]["tokens"] <= 1200
        return figures

    return score


def test_preferences(score):
    figures = score("prefeval")
    assert figures["all"]["delivered"] >= 0.87
    assert figures["quiet"]["silent"] >= 0.88


@pytest.mark.long
def test_lists_drafts_tastes_and_totals(score):
    figures = score("memora")["all"]
    assert figures["delivered"] >= 0.78
    assert figures["misleading"] <= 0.06


def test_everyday_words(score, multilingual_model):
    figures = score("everyday")
    for kind, delivered, misleading in (("English", 0.80, 0.07), ("other languages", 0.75, 0.10)):
        assert figures[kind]["delivered"] >= delivered
        assert figures[kind]["misleading"] <= misleading
        assert figures[kind]["unforgotten"] == 0


@pytest.mark.long
@pytest.mark.parametrize("name", ["languages-1", "languages-2", "languages-3"])
def test_people_in_other_languages(score, multilingual_model, name):
    figures = score(name, PEOPLE)
    assert figures["all"]["delivered"] >= 0.78
    assert figures["all"]["misleading"] <= 0.10
    assert figures["all"]["unforgotten"] <= 0.15
    assert figures["quiet"]["silent"] >= 0.85


@pytest.mark.long
def test_decisions_in_chats_and_commits(score):
    figures = score("sde")
    in_chats = (9 * figures["in chat"]["delivered"] + 4 * figures["amended"]["delivered"]) / 13
    assert in_chats >= 0.80
    assert figures["in commit"]["delivered"] >= 0.85
    assert figures["quiet"]["silent"] >= 0.65


@pytest.mark.parametrize(
    ("name", "delivered", "misleading", "unforgotten"),
    [("people-1", 0.80, 0.17, 0), ("people-2", 0.73, 0.25, 0), ("people-3", 0.84, 0.2, 0)],
)
def test_other_people(score, name, delivered, misleading, unforgotten):
    figures = score(name, PEOPLE)
    assert figures["all"]["delivered"] >= delivered
    assert figures["all"]["misleading"] <= misleading
    assert figures["all"]["unforgotten"] <= unforgotten
    assert figures["quiet"]["silent"] >= 0.9
