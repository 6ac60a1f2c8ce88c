"""The everyday tools, and what every agent is told on waking."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from palace_core import (
    APPLICATION_STATE,
    Context,
    Conversation,
    Hits,
    Memory,
    NotFoundError,
    Palace,
    Receipt,
)
from palace_core.plugin import Priority, Section, ToolRegistrar, hookimpl
from palace_providers.features import records

Id = Annotated[str, "A memory's id, as shown"]
Kind = Annotated[str | None, "Such as decision or turn"]
Date = Annotated[str | None, "ISO date"]

_MOST = 50
_PAGE = 8000
_ON_WAKING = 8


def recall(
    palace: Palace,
    query: Annotated[str, "A question or keywords"],
    k: int = 5,
    kind: Kind = None,
    since: Date = None,
    until: Date = None,
    as_of: Annotated[str | None, "ISO date: what was true then"] = None,
    deep: Annotated[bool, "Slower, better order"] = False,
) -> Hits:
    """Search long-term memory: notes, decisions, files and past conversations, in all projects."""
    hits = palace.recall(
        query, min(k, _MOST), deep=deep, kind=kind, since=since, until=until, as_of=as_of
    )
    palace.record_use(hit.memory.id for hit in hits)
    return hits


def remember(
    conversation: Conversation,
    text: Annotated[str, "One fact that makes sense on its own"],
    kind: Annotated[str, "note, fact, failure, or preference (kept for every project)"] = "note",
    tags: list[str] | None = None,
    supersedes: Annotated[str | None, "Id of the memory that this corrects"] = None,
    at: Annotated[str | None, "ISO date of the event, if not now"] = None,
    importance: Annotated[float, "Above 0.5 shows at every wake-up. At most 1"] = 0.5,
) -> Receipt:
    """Save something worth knowing in later conversations."""
    personal = conversation.personal
    project = records.relative(personal, conversation.palace.scope)
    return personal.remember(
        text,
        scope=None if kind == "preference" else project,
        kind=kind,
        tags=tags,
        supersedes=personal.resolve(supersedes) if supersedes else None,
        at=at,
        importance=importance,
    )


def get(
    palace: Palace, id: Id, start: Annotated[int, "First character, for a long text"] = 0
) -> Memory:
    """Read one memory in full."""
    memory = palace.get(palace.resolve(id))
    if memory is None:
        raise NotFoundError(f"{id} has been forgotten or is held for review. Recall another.")
    palace.record_use([memory.id])
    end = max(start, 0) + _PAGE
    more = f"… (call again with start={end})" if end < len(memory.text) else ""
    return replace(memory, text=memory.text[end - _PAGE : end] + more)


def recent(palace: Palace, kind: Kind = None, since: Date = None, limit: int = 10) -> list[Memory]:
    """List the newest memories."""
    unasked = None if kind else APPLICATION_STATE
    return palace.list(
        kind=kind, without_kind=unasked, since=since, limit=min(limit, _MOST), searchable=True
    )


def wake_up(conversation: Conversation, budget: Annotated[int | None, "Tokens"] = None) -> Context:
    """Load preferences, decisions and recent work. Use at the start, and after losing context."""
    return conversation.wake_up(budget)


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for reader in (recall, get, recent, wake_up):
        register(reader, toolset="default", effect="reads")
    register(remember, toolset="default")


@hookimpl
def context_sections(palace: Palace) -> Iterator[Section]:
    for title, priority, place, filters in (
        ("Preferences", Priority.HIGH, 20, {"kind": "preference"}),
        ("Rules", Priority.HIGH, 20, {"kind": "rule"}),
        ("Essential story", Priority.HIGH, 40, {"important": True, "order": "important"}),
        ("Facts", Priority.NORMAL, 50, {"kind": "fact"}),
        ("Recent notes", Priority.NORMAL, 50, {"kind": "note"}),
    ):
        found, more = records.deliberate(palace, _ON_WAKING, searchable=True, **filters)
        yield Section(title, found, priority, more=more, place=place)
