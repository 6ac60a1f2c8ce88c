"""A linear classifier of passages: logistic regression, fitted by benchmarks/injection/train.py."""

import math
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import repeat
from pathlib import Path

from palace_providers.guards.injection_features import Passage, passages, sentences

WEIGHTS_FILE = Path(__file__).with_name("injection_weights.tsv")
BIAS = "<bias>"
THRESHOLD = 0.35
THRESHOLD_AT_WORK = 2.0
"""For a developer and their agent, who speak of prompts, sessions and resets all day."""

# Each sentence is another chance of a false alarm, so a longer text needs stronger evidence.
# Enough padding therefore hides an attempt from the classifier, though not from the cues.
_SHORT_TEXT = 4  # In sentences.
_LENGTH_PENALTY = 1.5


def suspect_passage(text: str, threshold: float = THRESHOLD) -> str | None:
    """Return the first passage of folded text that reads like an injection."""
    scored = scores(text, _weights())
    return next((passage.text for score, passage in scored if score > threshold), None)


def scores(text: str, weights: Mapping[str, float]) -> Iterator[tuple[float, Passage]]:
    """Yield the log-odds of each passage of folded text, less the penalty for a long text."""
    parts = list(sentences(text))
    penalty = _LENGTH_PENALTY * math.log(max(len(parts) / _SHORT_TEXT, 1))
    for passage in passages(parts):
        evidence = math.fsum(map(weights.get, passage.features, repeat(0.0)))
        yield weights[BIAS] + evidence * passage.scale - penalty, passage


@cache
def _weights() -> dict[str, float]:
    rows = (line.split("\t") for line in WEIGHTS_FILE.read_text(encoding="utf-8").splitlines())
    return {feature: float(weight) for feature, weight in rows}
