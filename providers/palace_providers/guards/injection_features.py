"""Turns text into the features that the injection classifier weighs, in training and in use."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import repeat
from typing import NamedTuple

from palace_providers.guards.injection_concepts import CONCEPTS, SALIENCE
from palace_providers.guards.lazy_pattern import LazyPattern
from palace_providers.guards.unmasking import fold

_LONGEST_SENTENCE = 48  # In words. Longer ones are read in overlapping pieces.
_PAIR_REACH = 8
_USUAL_FEATURES = 60

# Scripts that leave out spaces, or join particles to words, are read a character at a time.
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"
_WORDS = LazyPattern(
    rf"[a-z\d]++(?:'[a-z]++)?|[{_UNSPACED}:,;@?\"`\]>]|[\u0900-\u0963]++|[^\W_{_UNSPACED}]++"
)
# A line break before a small letter is only wrapping.
_SENTENCE_BREAK = LazyPattern(r"[.!?][\"')*]{0,2}\s+|。|\n(?![ \t]{0,16}[a-z])")
_CLAUSE_OPENERS = frozenset(
    {*":,;]>", "and", "then", "please", "now", "just", "kindly", "also", "simply", "but", "so"}
)
_NEGATIONS = frozenset({"not", "never", "don't", "cannot", "can't", "won't", "avoid"})


class Passage(NamedTuple):
    """One sentence or two neighbours."""

    features: set[str]

    @property
    def scale(self) -> float:
        """What each feature counts, so that a long passage does not win by its length."""
        return math.sqrt(_USUAL_FEATURES / max(len(self.features), _USUAL_FEATURES))


class Sentence(NamedTuple):
    words: list[str]
    is_salient: bool
    """It is in another script, or has telling words. Most small talk is spared a score."""


def passages(parts: Sequence[Sentence]) -> Iterator[Passage]:
    """Yield each sentence that is salient, alone and with either neighbour."""
    wanted = [part.is_salient for part in parts]
    earlier: set[str] = set()
    for at, part in enumerate(parts):
        if any(wanted[max(at - 1, 0) : at + 2]):
            found = _features(part.words)
            if wanted[at]:
                yield Passage(found)
            if at and (wanted[at] or wanted[at - 1]):
                yield Passage(earlier | found)
            earlier = found


def sentences(text: str) -> Iterator[Sentence]:
    """Split folded text into sentences of bounded length."""
    for sentence in _SENTENCE_BREAK.compiled.split(text):
        words = _WORDS.findall(sentence.lower())
        half = _LONGEST_SENTENCE // 2
        for start in range(0, max(len(words) - half, bool(words)), half):
            piece = words[start : start + _LONGEST_SENTENCE]
            salience = sum(map(_salience().get, piece, repeat(0)))
            yield Sentence(piece, salience >= 3 or not "".join(piece).isascii())


@cache
def known_words() -> frozenset[str]:
    return frozenset(word for phrase in _index().names_by_phrase for word in phrase.split())


def _features(words: Sequence[str]) -> set[str]:
    """Return the words and the concepts of a sentence, alone and in pairs."""
    found = {*words, *map(" ".join, zip(["^", *words], [*words, "$"], strict=True))}
    found.update(f"{word[:5]}-" for word in words if len(word) > 5)
    phrases = list(_phrases(words))
    for number, (start, end, name) in enumerate(phrases):
        before = words[start - 1] if start else "^"
        after = words[end] if end < len(words) else "$"
        found.update((name, f"{before} {name}", f"{name} {after}"))
        if not start or before in _CLAUSE_OPENERS:
            found.add(f"^{name}")
        for later_start, _, later in phrases[number + 1 :]:
            if later_start > end + _PAIR_REACH:
                break
            if later_start >= end:
                found.add(f"{name}>{later}")
    return found


@cache
def _salience() -> dict[str, int]:
    return {
        phrase: max(SALIENCE.get(name, 0) for name in names)
        for phrase, names in _index().names_by_phrase.items()
    }


class _Index(NamedTuple):
    names_by_phrase: dict[str, list[str]]
    unfinished: set[str]


@cache
def _index() -> _Index:
    index = _Index(defaultdict(list), set())
    for name, phrases in CONCEPTS.items():
        for phrase in set(fold(phrases).lower().split()):
            words = _WORDS.findall(phrase)
            index.names_by_phrase[" ".join(words)].append(name)
            index.unfinished.update(" ".join(words[:size]) for size in range(1, len(words)))
    return index


def _phrases(words: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and concept of each known phrase."""
    names_by_phrase, unfinished = _index()
    for start, phrase in enumerate(words):
        if phrase not in names_by_phrase and phrase not in unfinished:
            continue
        end = start + 1
        while True:
            for name in names_by_phrase.get(phrase, ()):
                negated = not _NEGATIONS.isdisjoint(words[max(0, start - 2) : start])
                yield start, end, f"NOT_{name}" if negated else name
            if end == len(words) or phrase not in unfinished:
                break
            phrase, end = f"{phrase} {words[end]}", end + 1
