"""Weighs words by how rare they are in what people type, which a small store cannot show."""

import json
import math
import re
from functools import cache, lru_cache
from pathlib import Path

from palace_core.plugin import STOP_WORDS, Embedder, language_of, query_terms, term_of

COMMON = Path(__file__).with_name("weights") / "common-terms.json"
"""By term, in how many of every 10,000 examples it is."""
COMMON_ELSEWHERE = COMMON.with_name("common-terms-foreign.json")
A_TELLING_WORD, A_NAME = 0.35, 0.65
"""The least weights of these."""

_UNSPACED = "[\u0e00-\u0e7f\u3040-\u9fff]"
_OTHER_SCRIPT = r"[^\W\d_\x00-\u024f\u1e00-\u1eff]"
_PARTS = (("[\u3040-\u309f]", 0.08), ("^[\u0e00-\ud7af]$", 0.2), ("^[\u0e00-\ud7af]", 0.35))
"""Japanese endings, a character, and a pair of them: none is a whole word."""


@lru_cache(maxsize=4096)
def weighted_terms(text: str) -> dict[str, float]:
    """From 1 for a name or a rare word, down to about 0 for "really" and "need"."""
    foreign = is_foreign(text)
    counts = _counts(COMMON_ELSEWHERE if foreign else COMMON)
    return {
        term: max(1 - math.log(1 + counts.get(term, 0)) / math.log(300), 0.02)
        * (_foreign_weight(term) if foreign else 1)
        for term in query_terms(text)
    }


def _foreign_weight(term: str) -> float:
    """Less, as few examples show what is common. A word in Latin letters has two terms."""
    if term[0].isdigit():
        return 1
    parts = (weight for pattern, weight in _PARTS if re.search(pattern, term))
    return next(parts, 0.4 if term.isascii() else 0.7)


@lru_cache(maxsize=4096)
def is_foreign(text: str) -> bool:
    """It is plainly in another language than English."""
    if not text.isascii():
        # One character of Chinese says as much as several letters.
        other = len(re.findall(_OTHER_SCRIPT, text)) + 2 * len(re.findall(_UNSPACED, text))
        if other > len(re.findall("[A-Za-z]", text)):
            return True
    if (language := language_of(text)) is None:
        return False
    return language.evidence >= 1 or _english_share(text) < 0.5


def may_be_foreign(text: str) -> bool:
    """Also if it has too few words to show a language, and they are not common English ones."""
    return is_foreign(text) or _english_share(text) < (0.7 if language_of(text) else 0.4)


def _english_share(text: str) -> float:
    words = re.findall(r"[^\W\d_]+", text.lower())
    known = sum(word in STOP_WORDS or term_of(word) in _counts(COMMON) for word in words)
    return known / len(words) if words else 1


def knows_other_languages(model: Embedder | None) -> bool:
    return model is not None and model.coverage("Это не по-английски.") == 1


def length(text: str) -> int:
    """In words, of which two characters of Chinese or Japanese make about one."""
    return len(text.split()) + len(re.findall(_UNSPACED, text)) // 2


def share(terms: dict[str, float], others: dict[str, float]) -> float:
    """How much of `terms` is among `others`."""
    return in_common(terms, others) / max(sum(terms.values()), 0.5)


def in_common(terms: dict[str, float], others: dict[str, float]) -> float:
    return sum(weight for term, weight in terms.items() if term in others)


@cache
def _counts(path: Path) -> dict[str, int]:
    return dict(json.loads(path.read_text(encoding="utf-8")))
