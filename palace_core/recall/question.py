"""A query, read once into what indexes and signals need of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from palace_core.recall.terms import (
    exact_terms,
    has_only_stop_words,
    is_character_pair,
    query_terms,
)
from palace_core.scopes import EVERYWHERE, Area

if TYPE_CHECKING:
    from palace_core.embedding.codec import Floats
    from palace_core.model import Memory

_READ_CHARACTERS = 8000
_MOST_TERMS = 128
TOLD_AFTERWARDS = timedelta(days=7)

_RECOUNTING = frozenset(
    query_terms(
        """add added agree anything change changes conversation decide decided decision discuss
        discussed done everything going happen happened learn learned learnt list memories mention
        new note notes plan recap record recorded remember remind said save saved say show store
        stored summarise summarize summary talk tell things told up work worked write wrote
        做 干 说 聊 发生 决定 記録 何 話"""
    )
)


@dataclass(frozen=True)
class Period:
    """A half-open stretch of time, and the phrase that named it."""

    start: datetime
    end: datetime
    span: tuple[int, int]
    """Where the phrase stands in the query, with its leading "in", "on" or "during"."""
    relative: bool = False
    """It depends on the present moment, as "yesterday" does."""

    def offset(self, moment: datetime) -> timedelta:
        """Zero only inside; positive time since the end; negative time before the start."""
        # Within one zone Python subtracts wall clocks, which is an hour out across a clock change.
        if (before_start := moment - self.start.astimezone(UTC)) < timedelta(0):
            return before_start
        since_end = moment - self.end.astimezone(UTC)
        return timedelta(0) if since_end < timedelta(0) else max(since_end, timedelta.resolution)

    def fit(self, memory: Memory) -> float:
        """From 0 to 1: whether it dates from this period, or may tell of it soon afterwards."""
        late = self.offset(memory.at)
        if timedelta(0) < late <= TOLD_AFTERWARDS:
            return self.fit_afterwards(memory)
        return late == timedelta(0)

    def fit_afterwards(self, memory: Memory) -> float:
        """Today's note is not under "yesterday"."""
        return not self.relative


@dataclass(frozen=True)
class Question:
    """A query, as indexes and signals are given it."""

    text: str
    """The query. Of a very long one, its beginning and its end."""
    topic: str
    """The query without a phrase such as "last week", whose words mean nothing in older text."""
    terms: tuple[str, ...]
    exact_terms: frozenset[str]
    """Those of its terms that are identifiers, paths or numbers."""
    is_bare: bool
    """It has only words such as "the" and "not"."""
    period: Period | None
    vector: Floats | None = None
    """None when there is no model, or none that knows its language."""
    speakers: tuple[str, ...] = ()
    """Those whom it names, of the people who have spoken."""
    areas: tuple[Area, ...] = EVERYWHERE
    """What is searched. No memory outside may bear on an index's counts or scores."""

    @property
    def names(self) -> list[str]:
        """The terms that name those speakers, unless it has no others."""
        names = {term for speaker in self.speakers for term in query_terms(speaker)}
        return [] if names.issuperset(self.terms) else sorted(names.intersection(self.terms))

    @property
    def only_asks_what_happened(self) -> bool:
        """As "what did we decide yesterday?" does: it has a period, and no subject."""
        if self.period is None:
            return False
        rest = _without(self.period, self.text)
        words = (term for term in query_terms(rest) if not is_character_pair(term))
        return has_only_stop_words(rest) or _RECOUNTING.issuperset(words)


def read_question(
    query: str, find_period: Callable[[str], Period | None] = lambda _: None
) -> Question:
    text = topic = _ends(query.strip(), _READ_CHARACTERS)
    period = find_period(text)
    if period and period.relative:
        topic = _without(period, text)
    terms = query_terms(topic)
    if len(terms) > _MOST_TERMS:
        terms = terms[: _MOST_TERMS // 2] + terms[-_MOST_TERMS // 2 :]
    exact = frozenset(exact_terms(topic).intersection(terms))
    return Question(text, topic, tuple(terms), exact, has_only_stop_words(topic), period)


def _without(period: Period, text: str) -> str:
    return f"{text[: period.span[0]]} {text[period.span[1] :]}"


def _ends(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} {text[-length // 2 :]}"
