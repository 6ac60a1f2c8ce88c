"""Fits w20, the shape of FSRS's curve, to the store's own history."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from palace_core import InvalidInputError, NotAllowedError, Palace
from palace_providers.systems.fading.curves import DEFAULT_W20, History, predictions

_KIND, _KEY = "tuning", "forgetting"
_LOWEST, _HIGHEST = 10, 80
"""In hundredths. The fsrs package accepts nothing outside them."""
_FEWEST_REVIEWS = 200
_FEWEST_OF_EACH = 20
_LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Tuning:
    """The result of a fit, beside the curve that was in use before."""

    w20: float
    previous_w20: float
    reviews: int
    wrong: int
    loss: float
    """Mean log loss, on the same reviews that were fitted."""
    previous_loss: float


def current_w20(palace: Palace) -> float:
    for record in palace.list(kind=_KIND, key=_KEY):
        w20 = record.data.get("w20")
        is_valid = isinstance(w20, float) and _LOWEST / 100 <= w20 <= _HIGHEST / 100
        if record.scope == "" and record.revision and is_valid:
            return float(record.data["w20"])
    return DEFAULT_W20


def tune(personal: Palace) -> Tuning:
    """Fit the forgetting curve to this store's uses and feedback, and keep the result."""
    if personal.scope:
        raise NotAllowedError("The curve serves the whole store, so only its owner may tune it.")
    memories = personal.list(history=True, searchable=True)
    histories = [each for m in memories if (each := History.of(personal, m)).reviews]
    tuning = fit(histories, current_w20(personal))
    receipt = personal.remember(
        f"The forgetting curve has w20 = {tuning.w20}.",
        kind=_KIND,
        key=_KEY,
        data={"w20": tuning.w20},
        searchable=False,
    )
    if current_w20(personal) != tuning.w20:
        reasons = " ".join(finding.message for finding in receipt.findings)
        raise NotAllowedError(f"The best w20 is {tuning.w20}, but it is not in use. {reasons}")
    return tuning


def fit(histories: Sequence[History], previous: float) -> Tuning:
    held = [held for each in histories for _, held in predictions(each, previous)]
    reviews, wrong = len(held), held.count(False)
    if reviews < _FEWEST_REVIEWS:
        raise InvalidInputError(
            f"Tuning needs {_FEWEST_REVIEWS} reviews that came a day or more after the last, and "
            f"there are {reviews}. Try again after more use."
        )
    needed = max(_FEWEST_OF_EACH, math.ceil(_LEAST_SHARE * reviews))
    if min(wrong, reviews - wrong) < needed:
        raise InvalidInputError(
            f'The history is one-sided: {wrong} of {reviews} reviews say "wrong", and tuning '
            f"needs {needed} of each outcome. Give feedback of both kinds, and try again."
        )

    def loss(w20: float) -> float:
        chances = (r if held else 1 - r for h in histories for r, held in predictions(h, w20))
        return -sum(math.log(max(chance, 1e-9)) for chance in chances) / reviews

    def best(hundredths: Iterable[int]) -> int:
        return min((n for n in hundredths if _LOWEST <= n <= _HIGHEST), key=lambda n: loss(n / 100))

    rough = best(range(_LOWEST, _HIGHEST + 1, 7))
    w20 = best(range(rough - 6, rough + 7)) / 100
    return Tuning(w20, previous, reviews, wrong, round(loss(w20), 4), round(loss(previous), 4))
