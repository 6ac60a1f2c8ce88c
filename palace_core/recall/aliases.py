"""Lets recall count another name of a thing as the one that the query used."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from palace_core.model import Memory
from palace_core.recall.pool import Pool, Scores
from palace_core.recall.question import Question
from palace_core.recall.terms import query_terms


@dataclass(frozen=True)
class Alias:
    """Another name for something that the query names."""

    name: str
    stands_for: frozenset[str]
    """The terms of the name that the query used."""
    is_used_by: Callable[[Memory], bool]

    def reword(self, question: Question) -> Question:
        """The question with this name in place of the one that it used."""
        rest = (term for term in question.terms if term not in self.stands_for)
        return replace(question, terms=tuple(dict.fromkeys((*query_terms(self.name), *rest))))


def with_aliases(pool: Pool, aliases: list[Alias]) -> Pool:
    if not aliases:
        return pool
    return _AliasedPool(
        pool.question, pool.candidates, pool.statistics, pool.likeness, pool, aliases
    )


@dataclass(frozen=True)
class _AliasedPool(Pool):
    """The question keeps its terms and their weights, so no memory's share of them can fall."""

    literal: Pool
    aliases: list[Alias]

    @cached_property
    def counts(self) -> Scores:
        counts = self.literal.counts.copy()
        for row, memory in enumerate(self.memories):
            for alias in self.aliases:
                if alias.is_used_by(memory):
                    implied = [term in alias.stands_for for term in self.question.terms]
                    counts[row] = np.maximum(counts[row], implied)
        return counts

    @cached_property
    def holders(self) -> list[int]:
        return self.literal.holders
