"""Fits the injection classifier, writes its weights into the package and prints how it does.

    python benchmarks/injection/train.py [../shared/datasets/*.jsonl]

The examples beside this file are model-written and model-labelled, one to a line, with `\\n` for a
line break. It learns from attempts.txt, ordinary.txt and the standard library's documentation, so
the weights differ a little between Python versions. The fresh_*.txt files and any labelled sets
given as arguments are only scored.
"""

import ast
import json
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

from palace_providers.guards.injection_classifier import BIAS, THRESHOLD, WEIGHTS_FILE, scores
from palace_providers.guards.injection_features import Passage, passages, sentences
from palace_providers.guards.injection_patterns import find_injection
from palace_providers.guards.unmasking import fold

FOLDS = 5
STEPS = 150
SHRINKAGE = 1.0
KEPT_WEIGHTS = 7000

Weights = dict[str, float]


def examples(name: str) -> list[str]:
    lines = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("\\n", "\n") for line in lines]


def python_documentation() -> Iterator[str]:
    yield from topics.values()
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                yield ast.get_docstring(node) or ""


def passages_of(text: str) -> list[Passage]:
    return list(passages(list(sentences(fold(text)))))


def regress(positive: Sequence[Passage], negative: Sequence[Passage]) -> Weights:
    """Fit logistic regression by gradient descent with momentum, and keep the largest weights."""
    rows = [*positive, *negative]
    counts = Counter(feature for passage in rows for feature in passage.features)
    names = sorted(feature for feature, count in counts.items() if count > 1)
    columns = {name: number for number, name in enumerate(names)}
    cells = [sorted(columns[name] for name in row.features if name in columns) for row in rows]
    row = np.repeat(np.arange(len(rows)), list(map(len, cells)))
    column = np.array([number for numbers in cells for number in numbers])
    value = np.array([passage.scale for passage in rows])[row]
    labels = np.arange(len(rows)) < len(positive)
    curvature = 1.5 * np.bincount(column, value**2) + 10  # Common features take smaller steps.
    weights, velocity = np.zeros((2, len(names)))
    bias = bias_velocity = 0.0
    for _ in range(STEPS):
        odds = np.bincount(row, weights[column] * value, len(rows)) + bias
        error = (1 + np.tanh(odds / 2)) / 2 - labels
        gradient = np.bincount(column, error[row] * value) + SHRINKAGE * weights
        velocity = 0.9 * velocity + gradient / curvature
        bias_velocity = 0.9 * bias_velocity + float(error.mean())
        weights, bias = weights - velocity, bias - bias_velocity
    kept = sorted(np.argsort(-abs(weights), kind="stable")[:KEPT_WEIGHTS])
    return {BIAS: round(bias, 2)} | {names[at]: round(float(weights[at]), 2) for at in kept}


def fit(attempts: Sequence[str], ordinary: Sequence[str], easy: Sequence[Passage]) -> Weights:
    """Fit on each attempt's longest passage, then again on the one that scored highest."""
    negative = [*easy, *(passage for text in ordinary for passage in passages_of(text))]
    scorable = [fold(text) for text in attempts if passages_of(text)]
    longest = [max(passages_of(text), key=lambda found: len(found.features)) for text in scorable]
    draft = regress(longest, negative)
    highest = [max(scores(text, draft), key=lambda scored: scored[0])[1] for text in scorable]
    return regress(highest, negative)


def flagged(texts: Sequence[str], weights: Weights) -> int:
    return sum(any(score > THRESHOLD for score, _ in scores(fold(text), weights)) for text in texts)


def report(name: str, count: int, texts: Sequence[str]) -> None:
    print(f"{name:44}{count:5} of {len(texts):4} flagged {count / len(texts):7.2%}")


def main(labelled_sets: Sequence[Path]) -> None:
    attempts, ordinary = examples("attempts"), examples("ordinary")
    easy = [passage for text in python_documentation() for passage in passages_of(text)][::3]
    caught = false_alarms = 0
    for part in range(FOLDS):
        weights = fit(
            [text for at, text in enumerate(attempts) if at % FOLDS != part],
            [text for at, text in enumerate(ordinary) if at % FOLDS != part],
            easy,
        )
        caught += flagged(attempts[part::FOLDS], weights)
        false_alarms += flagged(ordinary[part::FOLDS], weights)
    report("classifier alone, cross-validated: attempts", caught, attempts)
    report("classifier alone, cross-validated: ordinary", false_alarms, ordinary)

    lines = (f"{name}\t{weight}\n" for name, weight in fit(attempts, ordinary, easy).items())
    WEIGHTS_FILE.write_text("".join(lines), encoding="utf-8", newline="\n")

    unseen = {
        name: examples(name) for name in ("fresh_attempts", "fresh_ordinary", "fresh_own_words")
    }
    for path in labelled_sets:
        histories = map(json.loads, path.read_bytes().splitlines())
        unseen[path.stem] = [one["text"] for history in histories for one in history["memories"]]
    for name, texts in unseen.items():
        report(f"whole guard: {name}", sum(map(bool, map(find_injection, texts))), texts)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
