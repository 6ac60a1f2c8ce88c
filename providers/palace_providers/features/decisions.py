"""What was decided and why, beside the log of what was done."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import count, islice
from typing import Annotated, Literal

from palace_core import APPLICATION_STATE, InvalidInputError, Memory, Palace, Receipt
from palace_core.plugin import Priority, Section, shorten
from palace_providers.features import components, lookups
from palace_providers.features.arguments import Date, given

_PAGE = 200
_UNLOGGED = ("decision", "operation", "turn", "loaded", APPLICATION_STATE)
"""The first two are entries themselves. The rest would bury everything else."""


@dataclass(frozen=True)
class Rejected:
    """An alternative that was turned down."""

    option: str
    because: str


@dataclass(frozen=True)
class Entry:
    """One line of the changelog."""

    at: datetime
    type: Literal["decision", "operation"]
    by: str
    """An agent's role where one was given, else "person", "agent", "system" or "import"."""
    scope: str
    id: str
    text: str


def record_decision(
    palace: Palace,
    decision: str,
    rationale: str | None = None,
    rejected: list[Rejected] | None = None,
    supersedes: Annotated[str | None, "Id of the decision that this reverses"] = None,
    agent: str | None = None,
) -> Receipt:
    """Record a choice, why it was made, and the alternatives that were turned down."""
    options = list(rejected or ())
    if not all(isinstance(each, Rejected) for each in options) or not str(decision).strip():
        raise InvalidInputError(
            "Give the decision, and each alternative as Rejected(option, because)."
        )
    return palace.remember(
        "\n".join([decision, *reason_lines(options, rationale)]),
        kind="decision",
        data=given(
            decision=decision, rationale=rationale, rejected=list(map(asdict, options)), agent=agent
        ),
        supersedes=palace.resolve(supersedes) if supersedes else None,
    )


def reason_lines(rejected: list[Rejected], rationale: str | None) -> list[str]:
    """The alternatives are in the text, for "why not X?" to find, and early, to survive a cut."""
    lines = [f"Rejected {each.option}: {each.because}" for each in rejected]
    return [*lines, f"Rationale: {rationale}"] if rationale else lines


def log_operation(palace: Palace, summary: str, agent: str | None = None) -> Receipt:
    """Log something done outside Palace, such as a deployment. Palace logs its own changes."""
    data = given(agent=agent)
    return palace.remember(
        summary, kind="operation", at=palace.now(), data=data, standing="advisory"
    )


def changelog(
    personal: Palace,
    scope: Annotated[str | None, "Such as projects/billing, or a component's name"] = None,
    type: Literal["decision", "operation"] | None = None,
    by: Annotated[str | None, "An agent's role, or person"] = None,
    since: Date = None,
    until: Date = None,
    limit: int = 20,
) -> list[Entry]:
    """List decisions and operations, newest first."""
    if type not in (None, "decision", "operation") or limit < 0:
        raise InvalidInputError('The type is "decision" or "operation", and the limit 0 or more.')
    if scope and not personal.count(scope=scope, history=True, at_most=1):
        component = components.lookup(personal, scope)
        scope = component.key if component else scope

    def written(kind: Literal["decision", "operation"]) -> Iterator[Entry]:
        for m in personal.stream(scope=scope, kind=kind, since=since, until=until, history=True):
            if not lookups.was_reworded(personal, m):
                successor = m.superseded_by or "an erased memory"
                text = m.text + (f"\n(Superseded by {successor})" if m.superseded_at else "")
                yield Entry(m.at, kind, _author(m), m.scope, m.id, text)

    def automatic() -> Iterator[Entry]:
        for offset in count(0, _PAGE):
            page = personal.log(
                scope=scope,
                since=since,
                until=until,
                without_kind=_UNLOGGED,
                limit=_PAGE,
                offset=offset,
            )
            for event in page:
                memory = personal.get(event.subject)
                what = f" {memory.kind}: {shorten(memory.text, 30)}" if memory else ""
                who = _author(memory) if memory and event.type == "stored" else event.actor
                yield Entry(
                    event.at, "operation", who, event.scope or "", event.subject, event.type + what
                )
            if len(page) < _PAGE:
                return

    streams = [written("decision")] if type != "operation" else []
    streams += [written("operation"), automatic()] if type != "decision" else []
    entries = [
        e for stream in streams for e in islice((e for e in stream if by in (None, e.by)), limit)
    ]
    return sorted(entries, key=lambda entry: entry.at, reverse=True)[:limit]


def _author(memory: Memory) -> str:
    role = memory.data.get("agent") or {"diary": memory.speaker, "snapshot": memory.key}.get(
        memory.kind
    )
    return role if isinstance(role, str) else memory.actor


def wake_up_sections(palace: Palace) -> Iterator[Section]:
    decisions, more = lookups.deliberate(palace, 5, kind="decision")
    yield Section("Decisions", decisions, Priority.HIGH, item_tokens=140, more=more, place=30)


READERS = (changelog,)
WRITERS = (record_decision, log_operation)
