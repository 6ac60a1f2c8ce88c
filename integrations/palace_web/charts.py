"""The route that shows growth over time, and retention."""

from datetime import date, timedelta
from itertools import pairwise
from typing import Literal

import numpy as np

from palace_core import Palace
from palace_providers.systems.fading.policy import FadingPolicy
from palace_web.cards import Json
from palace_web.catalogue import Catalogue, Rows
from palace_web.filters import NONE, start_of

Span = Literal["days", "weeks", "months"]

_BANDS = 10
_SAMPLE = 400


def charts(catalogue: Catalogue, span: Span = "weeks") -> Json:
    """It counts what Browse lists."""
    palace, rows = catalogue.palace, catalogue.read()
    current = NONE.apply(palace, rows)
    states = ("current", "archived", "superseded", "forgotten")
    return {
        "growth": _growth(palace, current, _starts(palace.now().date(), span)),
        "retention": _retention(palace, current.where(state="active")),
        "kinds": current.tally("kind"),
        "states": {state: len(NONE.but(state=state).apply(palace, rows)) for state in states},
    }


def _growth(palace: Palace, rows: Rows, starts: list[date]) -> list[Json]:
    times = rows.values("at")
    moments = filter(None, (start_of(palace, day) for day in starts))
    totals = [int(np.count_nonzero(times < moment.timestamp())) for moment in moments]
    return [
        {"start": start.isoformat(), "added": total - before, "total": total}
        for start, (before, total) in zip(starts, pairwise(totals), strict=False)
    ]


def _starts(today: date, span: Span) -> list[date]:
    """Of the last 30 days, 26 weeks or 24 months, and of the period to come."""
    if span == "days":
        return [today + timedelta(days=n) for n in range(-29, 2)]
    if span == "weeks":
        return [today + timedelta(weeks=n, days=-today.weekday()) for n in range(-25, 2)]
    months = (12 * today.year + today.month - 1 + n for n in range(-23, 2))
    return [date(month // 12, month % 12 + 1, 1) for month in months]


def _retention(palace: Palace, rows: Rows) -> Json:
    """How many of a sample, spread evenly through the store, have each tenth of retrievability."""
    serials, policy, bands = rows.values("serial"), FadingPolicy(palace), [0] * _BANDS
    places = np.linspace(0, len(serials), min(len(serials), _SAMPLE), endpoint=False, dtype=int)
    for memory in rows.journal.read(np.sort(serials)[places].tolist()):
        bands[min(int(policy.measure(memory).retrievability * _BANDS), _BANDS - 1)] += 1
    return {"bands": bands, "measured": sum(bands), "active": len(serials)}
