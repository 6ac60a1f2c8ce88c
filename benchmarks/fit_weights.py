"""Fits the weights of the ranking signals to labelled sets, and checks them on unseen histories.

    python benchmarks/fit_weights.py ../shared/datasets/*.jsonl

It prints the weights for `palace_core/recall/signals.py` and the plugin `queries`, and recall@10
both with them and with weights fitted without the history, or the whole set, that is being scored.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from palace_core import Palace, hookimpl
from palace_core.plugin import Signal
from palace_core.recall.pool import Pool, Scores
from palace_core.recall.signals import SIGNALS
from palace_providers import queries
from palace_providers.evaluation.scoring import DEPTH, History, read_histories, stored

# The sets hardly vary these, so their weights are set by judgement.
FITTED = [signal for signal in SIGNALS if signal.name not in ("asks_only", "phrase", "importance")]
FITTED += queries.ranking_signals()
FOLDS = 5
SHRINKAGE = 0.001
WITHOUT_MODEL = 0.3
"""How much a question counts when it is asked with no model."""


@dataclass(frozen=True)
class Example:
    dataset: str
    fold: int
    has_model: bool
    measures: Scores
    """A row for each candidate, a column for each signal."""
    evidence: Scores
    """The share of the question's evidence that each candidate is."""


class Recorder:
    """A plugin whose signal adds nothing, and keeps the pool that it was shown."""

    pool: Pool | None = None

    @hookimpl
    def ranking_signals(self) -> list[Signal]:
        return [Signal("recorder", 0, self._record)]

    def _record(self, pool: Pool) -> Scores:
        self.pool = pool
        return np.zeros(len(pool))


def examples_of(dataset: str, fold: int, history: History) -> Iterator[Example]:
    recorder = Recorder()
    with (
        stored(history, plugins=[recorder]) as (hybrid, labels),
        Palace.open(hybrid.home, plugins=[recorder], embedding_model="none") as keywords,
    ):
        for question in history.questions:
            for palace in (hybrid, keywords) if question.evidence else ():
                recorder.pool = None
                palace.recall(question.text)
                measures, shares = np.zeros((0, len(FITTED))), np.zeros(0)
                if pool := recorder.pool:
                    wanted = set(question.evidence)
                    measures = np.column_stack([signal.measure(pool) for signal in FITTED])
                    found = [len(labels[memory.id] & wanted) for memory in pool.memories]
                    shares = np.array(found) / len(wanted)
                yield Example(dataset, fold, palace is hybrid, measures, shares)


def fit(examples: list[Example]) -> Scores:
    """Newton's method on a softmax over each pool. A set counts by the root of its size."""
    sizes = {name: sum(e.dataset == name for e in examples) for name in _datasets(examples)}
    shares = np.array(
        [(1 if e.has_model else WITHOUT_MODEL) / sizes[e.dataset] ** 0.5 for e in examples]
    )
    weights = np.ones(len(FITTED))
    for _ in range(12):
        gradient, curvature = SHRINKAGE * weights, SHRINKAGE * np.eye(len(FITTED))
        for example, share in zip(examples, shares / shares.sum(), strict=True):
            if total := example.evidence.sum():
                measures = example.measures
                chances = np.exp(measures @ weights)
                chances /= chances.sum()
                spread = measures - chances @ measures
                gradient -= share * example.evidence @ spread
                curvature += share * total * (spread.T * chances) @ spread
        weights -= 0.7 * np.linalg.solve(curvature, gradient)
    return weights


def recall(example: Example, weights: Scores) -> float:
    return float(example.evidence[np.argsort(-example.measures @ weights)[:DEPTH]].sum())


def _datasets(examples: list[Example]) -> list[str]:
    return sorted({example.dataset for example in examples})


def main(paths: list[Path]) -> None:
    examples = [
        example
        for path in paths
        for number, history in enumerate(read_histories(path))
        for example in examples_of(path.stem, number % FOLDS, history)
    ]
    weights = fit(examples)
    for signal, weight in zip(FITTED, weights, strict=True):
        print(f"({signal.name}, {weight:.1f}),")
    by_fold = [fit([e for e in examples if e.fold != fold] or examples) for fold in range(FOLDS)]
    print("set         fitted  unseen history  unseen set")
    for name in _datasets(examples):
        own = [e for e in examples if e.dataset == name and e.has_model]
        from_others = fit([e for e in examples if e.dataset != name] or examples)
        scores = [[recall(e, w) for w in (weights, by_fold[e.fold], from_others)] for e in own]
        print("{:<11} {:.3f}   {:.3f}           {:.3f}".format(name, *np.mean(scores, axis=0)))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
