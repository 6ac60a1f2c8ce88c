"""Looks memories up by key or by recency, as several features and systems do."""

from itertools import islice
from typing import Any

from palace_core import APPLICATION_STATE, ConflictError, Memory, Palace, Receipt
from palace_core.plugin import unknown_name

COUNTED = 30
"""Wake-up stops counting here, so that it takes no longer in a larger store."""
_SIFTED = 1000
FINDABLE: dict[str, Any] = {"searchable": True, "without_kind": APPLICATION_STATE}
"""The filters for what a search can find."""


def require(palace: Palace, kind: str, key: str, called: str | None = None) -> Memory:
    if memory := palace.latest(kind, key):
        return memory
    raise unknown_name(called or kind, key, [each.key or "" for each in current(palace, kind)])


def current(palace: Palace, kind: str) -> list[Memory]:
    """The current revision of each key in the view's own scope, newest first."""
    found = palace.list(kind=kind, exact_scope=True)
    return [memory for memory in found if memory.revision]


def create(palace: Palace, text: str, *, kind: str, key: str, **details: Any) -> Receipt:
    try:
        return palace.remember(text, kind=kind, key=key, expected_revision=0, **details)
    except ConflictError:
        raise ConflictError(f"{key!r} already exists, and was not changed. Update it.") from None


def newest(palace: Palace, limit: int, **filters: Any) -> tuple[list[Memory], int]:
    """The first few active matches, and about how many more there are."""
    found = palace.list(limit=limit, state="active", **filters)
    filters.pop("order", None)
    if len(found) < limit:
        return found, 0
    return found, palace.count(at_most=limit + COUNTED, state="active", **filters) - limit


def deliberate(palace: Palace, limit: int, **filters: Any) -> tuple[list[Memory], int]:
    """As `newest`, without what systems took from conversations: nothing keeps that current."""
    found = islice(palace.stream(state="active", **filters), _SIFTED)
    chosen = (m for m in found if m.actor != "system" or m.standing == "authoritative")
    saved = list(islice(chosen, limit + COUNTED))
    return saved[:limit], len(saved[limit:])


def relative(palace: Palace, scope: str) -> str:
    """A memory's scope, as this view names it."""
    return scope.removeprefix(palace.scope).lstrip("/")


def was_reworded(palace: Palace, memory: Memory) -> bool:
    """Whether what took its place only corrects or repeats it, and so has not reversed it."""
    new = palace.get(memory.superseded_by, include_forgotten=True) if memory.superseded_by else None
    return new is not None and (
        new.is_rewording or (memory.is_rewording and memory.supersedes == new.id)
    )
