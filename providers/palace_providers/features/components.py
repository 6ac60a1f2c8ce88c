"""Three levels: an index of what exists (L0), a summary of each thing (L1), and recall (L2).

A component is a scope, such as projects/billing, with a record of its status in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from palace_core import Context, InvalidInputError, Memory, Palace, Receipt, scope_of
from palace_core.plugin import (
    ContextRequest,
    Priority,
    Section,
    quote,
    quote_name,
    shorten,
    unknown_name,
)
from palace_providers.features import lookups
from palace_providers.features.arguments import given
from palace_providers.systems.citations import digest_of

Type = Literal["project", "knowledge", "skill", "relationship"]
Status = Literal["active", "paused", "blocked", "done"]
Name = Annotated[str, "An address such as projects/billing, or just the name"]

FOLDERS: dict[Type, str] = {
    "project": "projects",
    "knowledge": "knowledge",
    "skill": "skills",
    "relationship": "relationships",
}
INDEX_TOKENS = 499

_URGENCY = ("blocked", "active", "paused", "done")
_IN_INDEX = 30
_ON_WAKING = 8
_SUMMARY_TOKENS = 200


@dataclass(frozen=True)
class Summary:
    """A component's summary, its verification and its digest."""

    memory: Memory | None
    """What a person or an agent wrote."""
    verified: datetime | None
    """When this revision was last confirmed to be right."""
    digest: Memory | None = None
    """The Librarian's part."""

    def to_dict(self) -> dict[str, object]:
        fields = ("id", "text", "revision", "standing", "at")
        written = {name: getattr(self.memory, name) for name in fields} if self.memory else {}
        digest = {"digest": self.digest.text} if self.digest else {}
        return {**written, "verified": self.verified, **digest}


def lookup(personal: Palace, name: str) -> Memory | None:
    """The record of a component, by its address or its bare name."""
    addresses = [name, *(scope_of(folder, name) for folder in FOLDERS.values() if name)]
    found = [m for key in addresses for m in personal.list(kind="component", key=key) if m.revision]
    found = [memory for memory in found if _is_own(personal, memory)]
    if len(found) > 1:
        raise InvalidInputError(f"Say which: {', '.join(m.key or '' for m in found)}.")
    return found[0] if found else None


def find(personal: Palace, name: str) -> Memory:
    if memory := lookup(personal, name):
        return memory
    raise unknown_name("component", name, [each.key or "" for each in list_components(personal)])


def inside(personal: Palace, name: str) -> Palace:
    return personal.within(find(personal, name).key or "")


def place(personal: Palace, scope: str | None) -> Palace:
    """A view of a component, by its address or its bare name, or else of any other scope."""
    if not scope:
        return personal
    component = lookup(personal, scope)
    return personal.within(component.key or "" if component else scope)


def _is_own(personal: Palace, record: Memory) -> bool:
    """A view of the whole store also sees the components of its gateway users."""
    return lookups.relative(personal, record.scope) == record.key and "status" in record.data


def create_component(
    personal: Palace, type: Type, name: str, summary: str | None = None
) -> Receipt:
    """Add a project, a body of knowledge, a skill or a relationship to the index."""
    if type not in FOLDERS:
        raise InvalidInputError(f"{type!r} is not a type. Use one of: {', '.join(FOLDERS)}.")
    if not isinstance(name, str) or not name.strip():
        raise InvalidInputError("Give the component a name.")
    address = scope_of(FOLDERS[type], name.removeprefix(f"{FOLDERS[type]}/"))
    data = {"status": "active", "focus": "", "blockers": []}
    with personal.transaction():
        receipt = lookups.create(personal, **status_record(address, data))
        if summary:
            personal.remember(summary, scope=address, kind="summary", key="summary")
        return receipt


def update_component(
    personal: Palace,
    component: Name,
    status: Status | None = None,
    focus: str | None = None,
    blockers: list[str] | None = None,
) -> Receipt:
    """Change a component's line in the index. What is left out keeps its value."""
    if status not in (None, *_URGENCY):
        raise InvalidInputError(f"{status!r} is not a status. Use one of: {', '.join(_URGENCY)}.")
    with personal.transaction():
        record = find(personal, component)
        data = {**record.data, **given(status=status, focus=focus, blockers=blockers)}
        return personal.remember(**status_record(record.key or "", data))


def status_record(address: str, data: dict[str, Any]) -> dict[str, Any]:
    """Advisory whoever writes it: a status is for agents to keep current, and decides nothing."""
    text = "\n".join(
        filter(None, [f"{address}: {data['status']}", data["focus"], *data["blockers"]])
    )
    return {
        "text": text,
        "scope": address,
        "kind": "component",
        "key": address,
        "data": data,
        "tags": [f"status:{data['status']}"],
        "standing": "advisory",
    }


def list_components(
    personal: Palace, type: Type | None = None, status: Status | None = None
) -> list[Memory]:
    """List the components, the most recently changed first."""
    scope, tags = type and FOLDERS.get(type, type), status and f"status:{status}"
    return [
        m for m in personal.list(kind="component", scope=scope, tags=tags) if _is_own(personal, m)
    ]


def index(
    personal: Palace, query: Annotated[str | None, "Words that a line must have"] = None
) -> Context:
    """Show the master index: each component's status, focus and blockers, in under 500 tokens."""
    if not query:
        return personal.assemble([_index(personal, _IN_INDEX)], INDEX_TOKENS)
    words = query.casefold().split()
    found = [m for m in list_components(personal) if all(w in m.text.casefold() for w in words)]
    return personal.assemble([Section("Index", [_line(personal, m) for m in found])], INDEX_TOKENS)


def _index(personal: Palace, size: int) -> Section:
    latest, more = lookups.newest(personal, _IN_INDEX, kind="component")
    # What is blocked matters however long it has been so.
    blocked = personal.list(kind="component", tags="status:blocked", limit=size) if more else []
    found = [m for m in dict.fromkeys([*latest, *blocked]) if _is_own(personal, m)]
    found.sort(key=lambda record: _URGENCY.index(record.data["status"]))
    lines = [_line(personal, record) for record in found[:size]]
    return Section("Index", lines, Priority.HIGH, more=len(latest) + more - len(lines), place=10)


def _line(personal: Palace, record: Memory) -> str:
    day = record.at.astimezone(personal.settings.zone).date()
    parts = [
        f"{quote_name(record.key or '')} ({record.standing}): {record.data['status']} at {day}"
    ]
    if record.data["focus"]:
        parts.append(f"focus {quote(shorten(record.data['focus'], 20))}")
    if record.data["blockers"]:
        parts.append(f"blocked by {quote(shorten('; '.join(record.data['blockers']), 20))}")
    return ", ".join(parts)


def read_summary(personal: Palace, component: Name) -> Summary | None:
    """Read a component's summary, its revision, when it was last verified, and its digest."""
    view = inside(personal, component)
    summary, digest = view.latest("summary", "summary"), digest_of(view)
    verified = verified_at(view, summary) if summary else None
    return Summary(summary, verified, digest) if summary or digest else None


def verified_at(palace: Palace, summary: Memory) -> datetime | None:
    check = palace.latest("verification", "summary", scope=lookups.relative(palace, summary.scope))
    return check.at if check and summary.id in check.derived_from else None


def write_summary(
    personal: Palace,
    component: Name,
    text: str,
    expected_revision: Annotated[int | None, "The revision that you read"] = None,
) -> Receipt:
    """Replace a component's summary. Earlier revisions are kept."""
    view = inside(personal, component)
    return view.remember(text, kind="summary", key="summary", expected_revision=expected_revision)


def verify_summary(personal: Palace, component: Name) -> Receipt:
    """Record that a component's summary is still right today."""
    view = inside(personal, component)
    summary = view.latest("summary", "summary")
    if summary is None:
        raise InvalidInputError(f"{component!r} has no summary to verify. Write one first.")
    return view.remember(**verification_record(summary, personal.now()))


def verification_record(summary: Memory, at: datetime) -> dict[str, Any]:
    return {
        "text": f"Revision {summary.revision} of the summary was verified.",
        "kind": "verification",
        "key": "summary",
        "at": at,
        "derived_from": summary.id,
        "standing": "advisory",
        "searchable": False,
    }


def load_component(
    personal: Palace, component: Name, agent: str = "main", budget: int = 1200
) -> Context:
    """Read a component's summary and latest entries, and keep the summary in every wake-up."""
    record, view = find(personal, component), inside(personal, component)
    view.remember(record.key or "", kind="loaded", key=agent, standing="advisory", searchable=False)
    summaries = _summaries(view, None, budget // 3)
    entries, more = lookups.newest(view, 10, kind=["decision", "operation", "note", "fact"])
    return personal.assemble(
        [
            Section("Status", [_line(personal, record)], Priority.ESSENTIAL),
            Section("Summary", summaries, Priority.HIGH, item_tokens=budget),
            Section("Latest entries", entries, more=more),
        ],
        budget,
    )


def summaries_of(personal: Palace, component: str) -> list[Memory]:
    return _summaries(inside(personal, component), None, _SUMMARY_TOKENS)


def _summaries(palace: Palace, scope: str | None, digest_tokens: int) -> list[Memory]:
    written = palace.latest("summary", "summary", scope=scope)
    return list(filter(None, [written, digest_of(palace, scope, digest_tokens)]))


def unload_component(personal: Palace, component: Name, agent: str = "main") -> str:
    """Take a component's summary out of the wake-up again."""
    view = inside(personal, component)
    if loaded := view.latest("loaded", agent):
        view.forget(loaded.id)
    return "It is not loaded now."


def wake_up_sections(
    palace: Palace, personal: Palace, request: ContextRequest
) -> Iterator[Section]:
    yield _index(personal, _ON_WAKING)
    loaded = personal.list(kind="loaded", key=request.agent or "main", limit=_ON_WAKING)
    addresses = [
        each.text for each in loaded if lookups.relative(personal, each.scope) == each.text
    ]
    summaries = list(filter(None, [palace.latest("summary", "summary")]))
    summaries += [m for each in addresses for m in _summaries(personal, each, _SUMMARY_TOKENS)]
    summaries.sort(key=lambda memory: memory.kind != "summary")  # digests are the first to be cut
    yield Section("Summaries", summaries, Priority.HIGH, _SUMMARY_TOKENS, place=15)


READERS = (index, list_components, read_summary)
WRITERS = (
    create_component,
    update_component,
    write_summary,
    verify_summary,
    load_component,
    unload_component,
)
