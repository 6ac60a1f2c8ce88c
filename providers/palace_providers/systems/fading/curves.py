"""How much of a memory is left, from 0 to 1, worked out from its events alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from palace_core import Memory, Palace

if TYPE_CHECKING:
    from fsrs import Card, Scheduler

DEFAULT_W20 = 0.1542

_DAY = timedelta(days=1)
_RATINGS = {"used": 3, "useful": 4, "wrong": 1}
"""FSRS's Good, Easy and Again."""
_WORTH = {"used": 1, "useful": 2, "wrong": -2}
_WARMTH_BY_AGE = ((7, 100), (30, 80), (60, 50), (90, 20), (math.inf, 5))
_EBBINGHAUS_DAYS = 30
_MOST_DOUBLINGS = 10


class Review(NamedTuple):
    """A use of a memory, or feedback on it."""

    at: datetime
    verdict: str


@dataclass(frozen=True)
class History:
    """A memory's creation, and then at most one review a day."""

    created: datetime
    reviews: Sequence[Review]

    @classmethod
    def of(cls, palace: Palace, memory: Memory) -> History:
        zone, days = palace.settings.zone, dict[date, Review]()
        for event in palace.events(memory.id):
            verdict = "used" if event.type == "restored" else event.type
            if verdict not in _RATINGS:
                continue
            day = event.at.astimezone(zone).date()
            if verdict != "used" or day not in days:  # feedback outweighs that day's use
                days[day] = Review(event.at, verdict)
        return cls(memory.recorded_at, sorted(days.values()))

    @property
    def last_use(self) -> datetime | None:
        """Being found wrong is no reason to last longer, so it does not count."""
        return max((each.at for each in self.reviews if each.verdict != "wrong"), default=None)

    @property
    def worth(self) -> int:
        return sum(_WORTH[each.verdict] for each in self.reviews)

    def idle_days(self, now: datetime) -> float:
        return max(0.0, (now - (self.last_use or self.created)) / _DAY)


def fsrs(history: History, now: datetime, w20: float) -> float:
    *_, card = _cards(history, w20)
    return _retrievability(card, now, w20)


def temperature(history: History, now: datetime, w20: float) -> float:
    idle = history.idle_days(now)
    warmth = next(points for days, points in _WARMTH_BY_AGE if idle < days)
    return min(max(warmth + min(10 * history.worth, 50), 0), 100) / 100


def ebbinghaus(history: History, now: datetime, w20: float) -> float:
    doublings = min(max(history.worth, -_MOST_DOUBLINGS), _MOST_DOUBLINGS)
    return math.exp(-history.idle_days(now) / (_EBBINGHAUS_DAYS * 2.0**doublings))


class Curve(NamedTuple):
    """A forgetting curve, and the value below which a memory is cold."""

    function: Callable[[History, datetime, float], float]
    cold_below: float


# Each finds a memory that was never used cold after three or four months. FSRS has so long a tail
# that 0.3 would take more than ten years.
POLICIES = {
    "fsrs": Curve(fsrs, 0.55),
    "temperature": Curve(temperature, 0.15),
    "ebbinghaus": Curve(ebbinghaus, 0.05),
}


def predictions(history: History, w20: float) -> Iterator[tuple[float, bool]]:
    """For each review after a day or more: the retrievability then, and whether it held."""
    for card, review in zip(_cards(history, w20), history.reviews, strict=False):
        if card.last_review and review.at - card.last_review >= _DAY:
            yield _retrievability(card, review.at, w20), review.verdict != "wrong"


def _cards(history: History, w20: float) -> Iterator[Card]:
    """FSRS's state after the memory's creation, and after each review."""
    from fsrs import Card, Rating

    review_card = _scheduler(w20).review_card
    card, _ = review_card(Card(card_id=0), Rating.Good, history.created.astimezone(UTC))
    yield card
    for at, verdict in history.reviews:
        refreshed = card.last_review
        card, _ = review_card(card, Rating(_RATINGS[verdict]), at.astimezone(UTC))
        if verdict == "wrong":
            card.last_review = refreshed
        yield card


def _retrievability(card: Card, now: datetime, w20: float) -> float:
    """The package's own formula, which there counts only whole days."""
    assert card.last_review and card.stability
    days = max(0.0, (now - card.last_review) / _DAY)
    return math.pow(1 + (math.pow(0.9, -1 / w20) - 1) * days / card.stability, -w20)


@lru_cache(maxsize=4)
def _scheduler(w20: float) -> Scheduler:
    from fsrs import Scheduler

    parameters = (*Scheduler().parameters[:20], w20)
    return Scheduler(parameters, learning_steps=(), relearning_steps=(), enable_fuzzing=False)
