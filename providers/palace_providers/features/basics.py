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
from palace_providers.agent_logs.narration import is_narration
from palace_providers.features import lookups
from palace_providers.features.arguments import Date, Id, Kind
from palace_providers.work import hand_over, questions

_MOST = 50
_PAGE = 8000
_AROUND = 10
_TURN_TOKENS = 400
_EXCHANGE_TOKENS = 2400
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
) -> Hits | Context:
    """Search long-term memory in all projects: notes, files, conversations, commands, commits."""
    is_plain = kind in (None, "session") and not (since or until or as_of)
    if is_plain and (sessions := hand_over.asked_for(palace, query)):
        return _in_full(palace, hand_over.TITLE, sessions)
    k = min(k, _MOST)
    found = palace.recall(
        query, 2 * k if k > 0 else k, deep=deep, kind=kind, since=since, until=until, as_of=as_of
    )
    telling = (
        h for h in found if h.memory.speaker != "assistant" or not is_narration(h.memory.text)
    )
    hits = Hits([*telling][:k], found.notes)
    if is_plain and kind is None:
        hits = questions.with_records(palace, query, hits, k)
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
    project = lookups.relative(personal, conversation.palace.scope)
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
    palace: Palace,
    id: Id,
    start: Annotated[int, "First character, for a long text"] = 0,
    around: Annotated[int, "Turns of its conversation to show on each side"] = 0,
) -> Memory | Context:
    """Read one memory in full, or the exchange around it."""
    memory = palace.get(palace.resolve(id))
    if memory is None:
        raise NotFoundError(f"{id} has been forgotten or is held for review. Recall another.")
    palace.record_use([memory.id])
    if around > 0 and (exchange := _exchange(palace, memory, min(around, _AROUND))):
        return _in_full(palace, "In order", exchange)
    end = max(start, 0) + _PAGE
    more = f"… (call again with start={end})" if end < len(memory.text) else ""
    return replace(memory, text=memory.text[end - _PAGE : end] + more)


def _exchange(palace: Palace, memory: Memory, around: int) -> list[Memory]:
    """A record of the work has no place among the turns, so it goes by its time."""
    session = memory.session or memory.data.get("session")
    if not (session and isinstance(session, str)):
        return []
    said = palace.list(kind=("turn", "change"), session=session, order="oldest")
    said = [turn for turn in said if turn.scope == memory.scope]
    if memory not in said and not any(turn.id in memory.derived_from for turn in said):
        said.insert(sum(turn.at <= memory.at for turn in said), memory)
    place = max(n for n, turn in enumerate(said) if turn.id in (memory.id, *memory.derived_from))
    return said[max(place - around, 0) : place + around + 1]


def _in_full(palace: Palace, title: str, memories: list[Memory]) -> Context:
    each = min(_TURN_TOKENS, _EXCHANGE_TOKENS // len(memories))
    return palace.assemble([Section(title, memories, item_tokens=each)], 2 * _EXCHANGE_TOKENS)


def recent(
    palace: Palace, kind: Kind = None, since: Date = None, limit: int = 10
) -> list[Memory] | Context:
    """List the newest memories. The kind "session" lists sessions, with their tasks and results."""
    if kind == "session" and (sessions := hand_over.recent(palace, min(limit, _AROUND), since)):
        return _in_full(palace, hand_over.TITLE, sessions)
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
        found, more = lookups.deliberate(palace, _ON_WAKING, searchable=True, **filters)
        yield Section(title, found, priority, more=more, place=place)
