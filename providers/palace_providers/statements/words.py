"""Weighs words by how rare they are in what people type, which a small store cannot show."""

import json
import math
from functools import cache, lru_cache
from pathlib import Path

from palace_core.plugin import query_terms

COMMON = Path(__file__).with_name("weights") / "common-terms.json"
"""By term, in how many of every 10,000 examples it is."""


@lru_cache(maxsize=4096)
def weighted_terms(text: str) -> dict[str, float]:
    """From 1 for a name or a rare word, down to about 0 for "really" and "need"."""
    counts = _counts()
    return {
        term: max(1 - math.log(1 + counts.get(term, 0)) / math.log(300), 0.02)
        for term in query_terms(text)
    }


def share(terms: dict[str, float], others: dict[str, float]) -> float:
    """How much of `terms` is among `others`."""
    return in_common(terms, others) / max(sum(terms.values()), 0.5)


def in_common(terms: dict[str, float], others: dict[str, float]) -> float:
    return sum(weight for term, weight in terms.items() if term in others)


@cache
def _counts() -> dict[str, int]:
    return dict(json.loads(COMMON.read_text(encoding="utf-8")))
