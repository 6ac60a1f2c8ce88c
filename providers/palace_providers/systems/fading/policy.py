"""Which memories are fading, and which of those may be archived."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from heapq import nsmallest
from pathlib import Path
from typing import Annotated, Any, Literal

from palace_core import APPLICATION_STATE, InvalidInputError, Memory, Palace
from palace_core.plugin import (
    HIDDEN_FOLDER,
    REMOTE_SOURCE,
    STATEMENT,
    SettingsTable,
    Tunable,
    setting,
    shorten,
)
from palace_providers.features.arguments import checked_limit
from palace_providers.systems.fading.curves import POLICIES, History
from palace_providers.systems.fading.tuning import current_w20

NAME = "forgetting"
MOST = 200

_DUE_BELOW = 0.9
_STALE_DAYS = 7
_GRACE_DAYS = 30
"""Nothing that was written or used this recently is archived, however steep the curve."""


class Options(SettingsTable):
    """The settings in `[forgetting]`."""

    policy: Tunable[Literal["fsrs", "temperature", "ebbinghaus"]] = setting(
        "fsrs", "The curve by which unused memories fade."
    )
    cold_below: Tunable[float | None] = setting(
        None, "What has faded below this is archived. Unset, it is the policy's own.", ge=0, le=1
    )


@dataclass(frozen=True)
class Fading:
    """How much is left of one memory, and for how long it has gone unused."""

    memory: Memory
    retrievability: float
    idle_days: float
    was_used: bool

    @property
    def is_due(self) -> bool:
        return self.retrievability < _DUE_BELOW

    @property
    def is_stale(self) -> bool:
        return self.is_due and self.idle_days >= _STALE_DAYS

    @property
    def reason(self) -> str:
        idle = f"{'not' if self.was_used else 'never'} used in {int(self.idle_days)} days"
        return f"importance {self.memory.importance:g}, {idle}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.memory.id,
            "text": shorten(self.memory.text, 60),
            "retrievability": round(self.retrievability, 3),
            "reason": self.reason,
        }


class FadingPolicy:
    """The store's curve and threshold, applied as of the moment when this is made."""

    def __init__(self, palace: Palace, cold_below: float | None = None) -> None:
        if cold_below is not None and not 0 <= cold_below <= 1:
            raise InvalidInputError(f"cold_below is {cold_below:g}. Give a share from 0 to 1.")
        options = palace.config.table(NAME, Options)
        self._palace = palace
        self._now = palace.now()
        self._w20 = current_w20(palace)
        self._curve, usual = POLICIES[options.policy]
        self._cold_below = next(v for v in (cold_below, options.cold_below, usual) if v is not None)

    def measure(self, memory: Memory) -> Fading:
        history = History.of(self._palace, memory)
        left = self._curve(history, self._now, self._w20)
        return Fading(memory, left, history.idle_days(self._now), history.last_use is not None)

    def candidates(self) -> Iterator[Memory]:
        """Those that are old enough to be cold, in the order written."""
        return self._palace.stream(
            state="active",
            standing=("advisory", "candidate"),
            searchable=True,
            known_at=self._now - timedelta(days=_GRACE_DAYS),
            order="written",
        )

    def cold(self, memories: Iterable[Memory]) -> Iterator[Fading]:
        """Those of them that are to be archived."""
        for memory in memories:
            if memory.state != "active" or _is_kept(memory):
                continue
            fading = self.measure(memory)
            is_cold = fading.retrievability < self._cold_below and fading.idle_days >= _GRACE_DAYS
            if is_cold and self._palace.seen_by("librarian", memory.id):
                yield fading


def _is_kept(memory: Memory) -> bool:
    # Wake-up shows these every time, which counts as no use.
    is_shown_on_waking = memory.importance > 0.5 or memory.kind in ("preference", "rule", STATEMENT)
    return (
        memory.pinned
        or is_shown_on_waking
        or memory.tier == "procedural"
        or memory.standing == "authoritative"
        or memory.key is not None
        or not memory.searchable
        or memory.kind == APPLICATION_STATE
        or (REMOTE_SOURCE not in memory.flags and _may_exist(memory.source))
    )


def _may_exist(source: str | None) -> bool:
    if source is None or "://" in source:
        return False
    if source.startswith(HIDDEN_FOLDER):  # a remote view cannot look
        return True
    try:
        Path(source).stat()
    except PermissionError:
        return True
    except (OSError, ValueError):
        return False
    return True


def due_reviews(
    palace: Palace,
    limit: int = 10,
    tier: str | None = None,
    include_fresh: Annotated[bool, "Also those that are not due"] = False,
) -> list[Fading]:
    """List the memories that have faded most, to confirm or correct. Not turns or documents."""
    memories = palace.list(
        state="active",
        searchable=True,
        tier=tier,
        without_kind=("turn", "document", APPLICATION_STATE),
    )
    due = (
        each for each in map(FadingPolicy(palace).measure, memories) if include_fresh or each.is_due
    )
    return nsmallest(min(checked_limit(limit), MOST), due, key=lambda each: each.retrievability)
