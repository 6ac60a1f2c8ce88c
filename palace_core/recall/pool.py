"""The candidates for one question, measured against it from what the store holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import attrgetter, itemgetter

import numpy as np
from numpy.typing import NDArray

from palace_core.embedding.codec import Floats, Integers, best_of_each, decode, unit
from palace_core.interfaces import Nominations
from palace_core.model import Memory
from palace_core.recall import bm25
from palace_core.recall.candidates import Candidate
from palace_core.recall.occurrences import Occurrences
from palace_core.recall.question import Question
from palace_core.recall.speakers import only_addresses
from palace_core.recall.terms import coded
from palace_core.store.query import NEIGHBOURHOOD

Scores = NDArray[np.floating]
Flags = NDArray[np.bool_]

Likeness = dict[int, tuple[float, float]]
"""By serial, how near a memory's best passage is to the question: its cosine, and the same after
taking away what all the vectors in view share."""

_OFFSETS = np.arange(-NEIGHBOURHOOD, NEIGHBOURHOOD + 1)[:, None]


def compare(encoded: Mapping[int, bytes], vector: Floats, centre: Floats | None) -> Likeness:
    if not encoded:
        return {}
    centre = 0 * vector if centre is None else centre
    passages, counts = decode(list(encoded.values()))
    cosines = best_of_each(passages @ vector, counts).tolist()
    centred = best_of_each(unit(passages - centre) @ unit(vector - centre), counts).tolist()
    return dict(zip(encoded, zip(cosines, centred, strict=True), strict=True))


@dataclass(frozen=True)
class Pool:
    """Each array has one row for each memory, in order."""

    question: Question
    candidates: Sequence[Candidate]
    statistics: Nominations
    likeness: Likeness
    _measured: dict[Callable[[Pool], Scores], Scores] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.candidates)

    @cached_property
    def memories(self) -> list[Memory]:
        return [candidate.memory for candidate in self.candidates]

    def each(self, measure: Callable[[Memory], float | bool]) -> Scores:
        return np.fromiter(map(measure, self.memories), np.float64, len(self))

    def trait(self, measure: Callable[[Memory], float | bool]) -> Scores:
        """As `each`, for a named function of the memory alone. Later recalls reuse its results."""
        return np.fromiter(map(itemgetter(measure), self.candidates), np.float64, len(self))

    def once(self, measure: Callable[[Pool], Scores]) -> Scores:
        """`measure(pool)`, worked out once for all the signals that build on it."""
        if measure not in self._measured:
            self._measured[measure] = measure(self)
        return self._measured[measure]

    # Words

    @cached_property
    def _coded(self) -> tuple[NDArray[np.int64], Integers]:
        texts = list(map(itemgetter(_coded_text), self.candidates))
        lengths = np.fromiter(map(len, texts), np.intp, len(self)) // 8
        return np.frombuffer(b"".join(texts), np.int64), lengths

    @cached_property
    def _occurrences(self) -> Occurrences:
        return Occurrences(*self._coded, self.question.terms)

    @cached_property
    def counts(self) -> Scores:
        """How often it has each term of the question, a column for each term."""
        counts = self._occurrences.counts()
        for name in self.question.names:
            column, only_greets = counts[:, self.question.terms.index(name)], _greeting(name)
            rows = np.flatnonzero(column).tolist()
            column[[row for row in rows if self.candidates[row][only_greets]]] = 0
        return counts

    @cached_property
    def pairs(self) -> Scores:
        """How many of the question's terms it has followed by the next, as in the question."""
        held, followed = self.counts > 0, self._occurrences.before_the_next()[:, :-1] > 0
        pairs: Scores = (followed & held[:, :-1] & held[:, 1:]).sum(axis=1, dtype=np.float64)
        return pairs

    def uses_of(self, terms: Sequence[str]) -> Scores:
        """As `counts`, for terms that need not be the question's."""
        return Occurrences(*self._coded, terms).counts()

    @cached_property
    def opens_with(self) -> Scores:
        """Whether each term is among its first few."""
        return np.sign(self._occurrences.in_openings() * self.counts)

    @cached_property
    def lengths(self) -> Scores:
        """How many terms it has."""
        return self._coded[1].astype(np.float64)

    @cached_property
    def holders(self) -> list[int]:
        """How many memories in the store have each term."""
        in_pool = (self.counts > 0).sum(axis=0).tolist()
        in_store = (self.statistics.frequencies[term] for term in self.question.terms)
        return list(map(max, in_store, in_pool))

    @property
    def store_size(self) -> int:
        return max(self.statistics.searched, len(self))

    @cached_property
    def rarities(self) -> Scores:
        return np.array([bm25.rarity(holders, self.store_size) for holders in self.holders])

    @cached_property
    def term_scores(self) -> Scores:
        """Its BM25 score for each term."""
        relative_lengths = self.lengths / max(self.lengths.sum() / len(self), 1)
        scores: Scores = bm25.strength(self.counts, relative_lengths[:, None]) * self.rarities
        return scores

    # Vectors

    @cached_property
    def serials(self) -> list[int]:
        return list(map(attrgetter("serial"), self.memories))

    @cached_property
    def has_vector(self) -> Flags:
        return np.fromiter(map(self.likeness.__contains__, self.serials), bool, len(self))

    @cached_property
    def cosines(self) -> Scores:
        return np.array([self.likeness.get(serial, (0, 0))[0] for serial in self.serials], float)

    @cached_property
    def centred_cosines(self) -> Scores:
        return np.array([self.likeness.get(serial, (0, 0))[1] for serial in self.serials], float)

    # Conversations

    @cached_property
    def sessions(self) -> Integers:
        """A number for its session. A memory with no session is alone in one."""
        numbers: dict[object, int] = {}
        names = map(itemgetter(_session), self.candidates)
        return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)

    @cached_property
    def _neighbours(self) -> Integers:
        """By offset, the row of each memory's neighbour, or -1 if that is not in the pool."""
        places = (self.sessions << 32) + self.trait(_position).astype(np.intp)
        order, wanted = np.argsort(places), places + _OFFSETS
        rows = order[np.searchsorted(places[order], wanted) % len(self)]
        return np.where(places[rows] == wanted, rows, -1)

    def around(self, values: Scores) -> Scores:
        """Five sets of values: those of the turns from two before each memory to two after it.

        A turn that is not in the pool has 0.
        """
        shifted: Scores = np.concatenate([values, values[:1] * 0])[self._neighbours]
        return shifted


def _coded_text(memory: Memory) -> bytes:
    return coded(memory.keyword_text)


def _session(memory: Memory) -> object:
    return (memory.scope, memory.session) if memory.session else memory.serial


def _position(memory: Memory) -> int:
    return memory.position or 0


@lru_cache(maxsize=1024)
def _greeting(name: str) -> Callable[[Memory], bool]:
    """The same function for the same name, so that candidates know it again."""
    return lambda memory: bool(memory.speaker) and only_addresses(memory.text, name)
