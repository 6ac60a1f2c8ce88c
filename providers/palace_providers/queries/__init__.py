"""Reads dates and typos in a query."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from palace_core.plugin import Period, Question, Signal, hookimpl

if TYPE_CHECKING:
    from palace_core.plugin import Pool, Scores


def when(pool: Pool) -> Scores:
    """The question asks when, and it says when."""
    import numpy as np

    from palace_providers.queries.time_words import asks_when, says_when

    return pool.trait(says_when) if asks_when(pool.question.text) else np.zeros(len(pool))


@hookimpl
def ranking_signals() -> list[Signal]:
    return [Signal("when", 1.7, when)]


@hookimpl
def query_periods(query: str, now: datetime) -> Iterator[Period]:
    from palace_providers.queries.periods import find_period  # its patterns are slow to load

    if period := find_period(query, now):
        yield period


@hookimpl
def respellings(
    question: Question, unknown: set[str], count: Callable[[Iterable[str]], Mapping[str, int]]
) -> Iterator[tuple[str, str]]:
    from palace_providers.queries.spelling import reinflected, respelt

    yield from (stems := reinflected(question, unknown, count)).items()
    yield from respelt(question, unknown - stems.keys(), count)
