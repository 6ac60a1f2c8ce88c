"""The routes that show memories: found, listed, waiting for review, or one in full."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Annotated, Any, Literal

from pydantic import Field

from palace_core import Memory, NotFoundError, Palace
from palace_providers.features.lookups import was_reworded
from palace_providers.features.wings import NOT_DRAWERS
from palace_providers.systems.fading.policy import FadingPolicy

Json = dict[str, Any]
Page = Annotated[int, Field(ge=1, le=10**9)]
State = Literal["current", "archived", "superseded", "forgotten"]
Queue = Literal["conflicts", "quarantine", "candidates", "skills"]

PAGE = 50
QUEUES: dict[Queue, Json] = {
    "conflicts": {"conflicting": True},
    "quarantine": {"state": "quarantined"},
    "candidates": {"conflicting": False, "standing": "candidate", "without_kind": "skill"},
    "skills": {"conflicting": False, "standing": ("advisory", "candidate"), "kind": "skill"},
}

_GLIMPSE = 600
_REVIEW_PAGE = 20
_RELATED = 30
"""Of a memory's versions, events and origins, the last this many are sent."""


def card(memory: Memory, text: str | None = None) -> Json:
    """A memory for a list: without its data, and with `text` or else the start of its own."""
    if text is None:
        text = memory.text[:_GLIMPSE] + "…" * (len(memory.text) > _GLIMPSE)
    text = re.sub(r"\n\s*\n", "\n", text)  # a card has three lines
    return memory.to_dict() | {"text": text, "data": {}, "linked": memory.linked}


def end_of(palace: Palace, day: date | None) -> datetime | None:
    """A day that the user picks includes all that happened on it."""
    return datetime.combine(day, time.max, palace.settings.zone) if day else None


def paging(total: int, page: int, size: int) -> tuple[Json, int]:
    """What the pager shows, and the offset. A page past the end, after a removal, is the last."""
    pages = max(-(-total // size), 1)
    page = min(page, pages)
    return {"total": total, "page": page, "pages": pages}, (page - 1) * size


def _page(
    palace: Palace, page: int, size: int, order: str, filters: Json
) -> tuple[Json, list[Memory]]:
    pager, offset = paging(palace.count(**filters), page, size)
    return pager, palace.list(limit=size, offset=offset, order=order, **filters)


def search(
    palace: Palace,
    query: str,
    k: Annotated[int, Field(ge=1, le=200)] = 20,
    scope: str | None = None,
    kind: str | None = None,
    as_of: date | None = None,
    exact: bool = False,
    history: bool = False,
) -> Json:
    hits = palace.recall(
        query, k, exact=exact, scope=scope, kind=kind, as_of=end_of(palace, as_of), history=history
    )
    found = [card(h.memory, h.excerpt) | {"score": h.score, "why": dict(h.why)} for h in hits]
    return {"memories": found, "notes": hits.notes}


def browse(
    palace: Palace,
    page: Page = 1,
    scope: str | None = None,
    exact: bool = False,
    kind: str | None = None,
    tag: str | None = None,
    session: str | None = None,
    state: State = "current",
    order: Literal["newest", "oldest", "important", "written"] = "newest",
) -> Json:
    filters: Json = {"scope": scope, "exact_scope": exact, "kind": kind, "tags": tag}
    filters |= {"session": session, "state": None if state == "current" else state}
    if state == "current" and kind is None:  # what the wings count
        filters |= {"searchable": True, "without_kind": NOT_DRAWERS}
    pager, found = _page(palace, page, PAGE, order, filters)
    return pager | {"memories": list(map(card, found))}


def decisions(palace: Palace, page: Page = 1, scope: str | None = None) -> Json:
    filters = {"kind": "decision", "scope": scope, "history": True}
    pager, found = _page(palace, page, PAGE, "newest", filters)
    shown = [memory for memory in found if not was_reworded(palace, memory)]
    pager["total"] -= len(found) - len(shown)
    return pager | {"memories": list(map(card, shown))}


def review(palace: Palace, queue: Queue, page: Page = 1) -> Json:
    """Whole texts, as nobody should approve what they have seen only the start of."""

    def waiting(memory: Memory) -> Json:
        rival = palace.get(memory.conflicts_with) if memory.conflicts_with else None
        return memory.to_dict() | {"rival": rival and rival.to_dict()}

    pager, found = _page(palace, page, _REVIEW_PAGE, "written", QUEUES[queue])
    return pager | {"memories": list(map(waiting, found))}


def require(palace: Palace, id: str) -> Memory:
    if found := palace.get(id, include_forgotten=True):
        return found
    raise NotFoundError("There is no such memory. It may have been erased.")


def memory(palace: Palace, id: str) -> Json:
    found = require(palace, id)
    whole: Json = {"memory": found.to_dict() | {"linked": found.linked}}
    if found.linked:  # its past and its neighbours are in another palace
        return whole

    def cards(memories: Iterable[Memory | None]) -> list[Json]:
        return [card(each) for each in memories if each]

    versions = palace.history(id, include_forgotten=True)
    return whole | {
        "conversation": cards(palace.neighbours(id)),
        "versions": cards(versions[-_RELATED:]),
        "version_count": len(versions),
        "events": [event.to_dict() for event in palace.events(id)[-_RELATED:]],
        "origins": cards(map(palace.get, found.derived_from[-_RELATED:])),
        "derived": cards(palace.list(derived_from=id, limit=_RELATED)),
        "retention": FadingPolicy(palace).measure(found).retrievability,
    }
