"""The figures that the page shows: wings and rooms, growth over time, and retention."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import Any, Literal

from palace_core import Palace, segments_of
from palace_core.plugin import unknown_name
from palace_providers.features import lookups
from palace_providers.features.wings import DRAWERS, HALL, HOME, place_of
from palace_providers.systems.fading.policy import FadingPolicy

_BANDS = 10
_RUNS = 20
_RUN = 20


@dataclass(frozen=True)
class Place:
    """A wing or a room, with the filters by which `Palace.list` pages through it."""

    name: str
    scope: str
    exact_scope: bool
    """With `scope`, the filter that keeps its drawers."""
    drawers: int
    rooms: tuple["Place", ...] = ()


def wing_tree(personal: Palace) -> list[Place]:
    """In order of name, home first, each with its rooms, the hall first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for scope, count in personal.tally("scope", **DRAWERS).items():
        depth = place_of(personal, scope)[0].count("/") + 1
        segments = lookups.relative(personal, scope).split("/")
        counts["/".join(segments[:depth])]["/".join(segments[: depth + 1])] += count

    def room(wing: str, scope: str) -> Place:
        name = HALL if scope == wing else segments_of(scope)[-1]
        return Place(name, scope, scope == wing, counts[wing][scope])

    return [
        Place(
            name="/".join(segments_of(wing)) or HOME,
            scope=wing,
            # What lies under the root, or under "projects" itself, is in other wings.
            exact_scope=counts[wing].keys() == {wing},
            drawers=counts[wing].total(),
            rooms=tuple(room(wing, scope) for scope in sorted(counts[wing])),
        )
        for wing in sorted(counts)
    ]


@dataclass(frozen=True)
class Period:
    """A day, week or month, and the memories that happened in it."""

    start: date
    added: int
    total: int
    """By its end."""


def growth(palace: Palace, span: Literal["days", "weeks", "months"] = "weeks") -> list[Period]:
    """Current memories, by when they happened, in the last 30 days, 26 weeks or 24 months."""
    starts = _starts(palace.now().date(), span)
    total, periods = palace.count(until=starts[0]), []
    for start, end in pairwise(starts):
        added = palace.count(since=start, until=end)
        total += added
        periods.append(Period(start, added, total))
    return periods


def _starts(today: date, span: str) -> list[date]:
    """The last is that of the period to come."""
    if span == "days":
        return [today + timedelta(days=n) for n in range(-29, 2)]
    if span == "weeks":
        return [today + timedelta(weeks=n, days=-today.weekday()) for n in range(-25, 2)]
    if span == "months":
        months = (12 * today.year + today.month - 1 + n for n in range(-23, 2))
        return [date(month // 12, month % 12 + 1, 1) for month in months]
    raise unknown_name("span", span, ("days", "weeks", "months"))


@dataclass(frozen=True)
class Retention:
    """A histogram of how far a sample of the memories has faded."""

    bands: list[int]
    """How many of those measured have each tenth of retrievability, the faintest first."""
    measured: int
    active: int


def retention(palace: Palace) -> Retention:
    """Of more than 400 active memories it measures 400, in runs spread evenly through the store."""
    filters: dict[str, Any] = {**lookups.FINDABLE, "state": "active"}
    active, policy, bands = palace.count(**filters), FadingPolicy(palace), [0] * _BANDS
    stride = max(active / _RUNS, _RUN)
    for run in range(_RUNS):
        for memory in palace.list(order="written", limit=_RUN, offset=int(run * stride), **filters):
            bands[min(int(policy.measure(memory).retrievability * _BANDS), _BANDS - 1)] += 1
    return Retention(bands, sum(bands), active)
