"""The "forgetting" tool set, and its lines on waking."""

from collections.abc import Iterator
from heapq import nsmallest
from itertools import count, islice
from typing import Annotated, Literal

from palace_core import APPLICATION_STATE, InvalidInputError, Memory, Palace
from palace_core.plugin import Priority, Section, quote, shorten
from palace_providers.features.basics import Id
from palace_providers.systems.forgetting.judging import PAGE, Fading, Judge

ColdBelow = Annotated[float | None, "From 0 to 1, in place of the setting"]

_MOST = 200
_WEIGHED_ON_WAKING = 20
_SHOWN_ON_WAKING = 3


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
    due = (each for each in map(Judge(palace).measure, memories) if include_fresh or each.is_due)
    return nsmallest(_bounded(limit), due, key=lambda each: each.retrievability)


def nudges(
    palace: Palace,
    about: Annotated[str | None, "Only those relevant to this"] = None,
    limit: int = 5,
) -> list[Fading]:
    """List important memories that are going stale, each with the reason."""
    if about:
        hits = palace.recall(about, 50, strict=True, important=True, state="active")
        memories = [hit.memory for hit in hits if not hit.memory.linked]
    else:
        memories = _important(palace, limit=None)
    stale = (each for each in map(Judge(palace).measure, memories) if each.is_stale)
    return list(islice(stale, _bounded(limit)))


def feedback(palace: Palace, id: Id, verdict: Literal["useful", "wrong"]) -> str:
    """Say that a memory was useful, so that it lasts, or wrong, so that it fades sooner."""
    id = palace.resolve(id)
    palace.record_use([id], verdict)
    remedy = " To stop it being recalled, forget it or supersede it." if verdict == "wrong" else ""
    return f"Noted that {id} was {verdict}.{remedy}"


def preview(palace: Palace, limit: int = 20, cold_below: ColdBelow = None) -> list[Fading]:
    """List the first memories that would be archived now. Nothing is changed."""
    return list(islice(_cold(Judge(palace, cold_below)), _bounded(limit)))


def archive_cold(personal: Palace, cold_below: ColdBelow = None) -> list[Fading]:
    """Archive now the first 200 memories that have gone cold. A search still finds them."""
    with personal.transaction():
        cold = preview(personal, _MOST, cold_below)
        for each in cold:
            personal.archive(each.memory.id)
    return cold


def _cold(judge: Judge) -> Iterator[Fading]:
    for offset in count(0, PAGE):
        if not (page := judge.candidates(offset)):
            return
        yield from judge.cold(page)


def pin(personal: Palace, id: Id) -> str:
    """Keep a memory from ever being archived. If it has been, bring it back."""
    with personal.transaction():
        memory = personal.pin(personal.resolve(id))
        if memory.state == "archived":
            personal.restore(memory.id)
    return f"Pinned {memory.id}."


def unpin(personal: Palace, id: Id) -> str:
    """Let a pinned memory be archived once it is cold."""
    return f"Unpinned {personal.unpin(personal.resolve(id)).id}."


def on_waking(palace: Palace) -> Iterator[Section]:
    """It weighs only the most important few, to take no longer in a larger store."""
    memories = [m for m in _important(palace, _WEIGHED_ON_WAKING) if not m.is_unapproved_skill]
    if not memories:
        return
    due = [each for each in map(Judge(palace).measure, memories) if each.is_due]
    due.sort(key=lambda each: not each.is_stale)
    lines = [
        f"{'Going stale' if each.is_stale else 'Due'} ({each.reason}, id {each.memory.id[:8]}): "
        + quote(shorten(each.memory.text, 16))
        for each in due[:_SHOWN_ON_WAKING]
    ]
    yield Section("Due for review", lines, Priority.LOW, place=90)


def _important(palace: Palace, limit: int | None) -> list[Memory]:
    return palace.list(
        important=True,
        order="important",
        state="active",
        searchable=True,
        without_kind=APPLICATION_STATE,
        limit=limit,
    )


def _bounded(limit: int) -> int:
    if limit < 0:
        raise InvalidInputError(f"The limit is {limit}. Give 0 or more.")
    return min(limit, _MOST)
