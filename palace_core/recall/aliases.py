"""Lets recall count another name of a thing as the one that the query used."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from palace_core.recall.pool import Pool, Scores
from palace_core.recall.question import Question
from palace_core.recall.terms import LETTER, STOP_WORDS, UNSPACED, fold, query_terms, terms_of
from palace_core.scopes import speaks_for

_WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+(?:\+\+|#(?!\w))?")


class Wording:
    """A text as whole words without accents. In Chinese or Japanese, each character is one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._cased = f" {' '.join(_WORD.findall(fold(text)))} "
        self._folded = self._cased.casefold()
        self.words = self._folded.split()

    def __contains__(self, name: "Wording") -> bool:
        if STOP_WORDS.issuperset(name.words):  # "US" is not "us"
            return bool(name.words) and name._cased in self._cased
        return name._folded in self._folded

    def as_question(self) -> Question:
        terms = tuple(dict.fromkeys(terms_of(self._folded)))
        return Question(self.text, self.text, terms, frozenset(), is_bare=False, period=None)


@dataclass(frozen=True)
class Alias:
    """Another name for something that the query names."""

    name: Wording
    stands_for: frozenset[str]
    """The terms of the name that the query used."""
    only_in: tuple[str, ...]
    """Names given below or beside the asker's scope hold only for the memories there."""

    def reword(self, question: Question) -> Question:
        """The question with this name in place of the one that it used."""
        rest = (term for term in question.terms if term not in self.stands_for)
        return replace(question, terms=tuple(dict.fromkeys((*query_terms(self.name.text), *rest))))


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
