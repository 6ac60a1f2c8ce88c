"""Reads dates and typos in a query."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime

from palace_core.plugin import Period, Question, hookimpl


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
