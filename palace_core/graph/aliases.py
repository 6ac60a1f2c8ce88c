"""Lets recall count any name of an entity as the one that the query used."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from palace_core import scopes
from palace_core.graph.entities import Directory, names_of
from palace_core.graph.mentions import Wording, named_in
from palace_core.graph.records import speaks_for
from palace_core.recall.pool import Pool, Scores
from palace_core.recall.question import Question
from palace_core.recall.terms import query_terms, terms_of
from palace_core.view import View

_MOST = 32
"""Names that are looked up, and other names that are searched for, in one recall."""


@dataclass(frozen=True)
class Alias:
    name: Wording
    stands_for: frozenset[str]
    """The terms of the name that the query used."""
    only_in: tuple[str, ...]
    """Names given below or beside the asker's scope hold only for the memories there."""

    def reword(self, question: Question) -> Question:
        """The question with this name in place of the one that it used."""
        rest = (term for term in question.terms if term not in self.stands_for)
        return replace(question, terms=tuple(dict.fromkeys((*query_terms(self.name.text), *rest))))


def aliases_for(view: View, question: Question) -> list[Alias]:
    directory = Directory(view)
    found: dict[object, Alias] = {}
    for asked, record in islice(named_in(view, question.topic), _MOST):
        terms = frozenset(terms_of(asked.text)).union(asked.as_question().terms)
        for member in directory.family(directory.survivor(record)):
            only_in = tuple(
                m.scope for m in (record, member) if not scopes.contains(m.scope, view.scope)
            )
            for name in map(Wording, names_of(member)):
                if name.words != asked.words:
                    found[name.text, terms, only_in] = Alias(name, terms, only_in)
    return list(found.values())[:_MOST]


def with_aliases(pool: Pool, aliases: list[Alias]) -> Pool:
    if not aliases:
        return pool
    return _AliasedPool(pool.question, pool.cards, pool.statistics, pool.likeness, pool, aliases)


@dataclass(frozen=True)
class _AliasedPool(Pool):
    """The question keeps its terms and their weights, so no memory's share of them can fall."""

    literal: Pool
    aliases: list[Alias]

    @cached_property
    def counts(self) -> Scores:
        counts = self.literal.counts.copy()
        for row, memory in enumerate(self.memories):
            wording = Wording(memory.indexed_text)
            for alias in self.aliases:
                holds = all(speaks_for(scope, memory.scope) for scope in alias.only_in)
                if holds and alias.name in wording:
                    implied = [term in alias.stands_for for term in self.question.terms]
                    counts[row] = np.maximum(counts[row], implied)
        return counts

    @cached_property
    def holders(self) -> list[int]:
        return self.literal.holders
