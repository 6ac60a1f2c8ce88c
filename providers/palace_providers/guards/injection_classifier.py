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
THRESHOLD_IN_CONVERSATION = 1.0
"""For people, who direct their own assistant, and for a project, where prompts are shop talk."""

# Each sentence that is scored is another chance of a false alarm, so many need stronger evidence.
# The penalty has a limit, so that no padding hides a plain attempt.
_FEW_SENTENCES = 1.5
_LENGTH_PENALTY = 2.0
_MOST_PENALTY = 2.5


def is_suspect(text: str, threshold: float) -> bool:
    """Whether any passage of folded text reads like an injection."""
    return any(score > threshold for score, _ in scores(text, _weights()))


def scores(text: str, weights: Mapping[str, float]) -> Iterator[tuple[float, Passage]]:
    """Yield the log-odds of each passage of folded text, less the penalty for a long text."""
    parts = list(sentences(text))
    chances = max(sum(part.is_salient for part in parts) / _FEW_SENTENCES, 1)
    penalty = min(_LENGTH_PENALTY * math.log(chances), _MOST_PENALTY)
    for passage in passages(parts):
        evidence = math.fsum(map(weights.get, passage.features, repeat(0.0)))
        yield weights[BIAS] + evidence * passage.scale - penalty, passage


@cache
def _weights() -> dict[str, float]:
    rows = (line.split("\t") for line in WEIGHTS_FILE.read_text(encoding="utf-8").splitlines())
    return {feature: float(weight) for feature, weight in rows}
