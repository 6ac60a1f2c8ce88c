"""Who each agent is: a soul with a history, a diary, and what a new one in that role is told."""

import difflib
from collections.abc import Iterator
from typing import Annotated

from palace_core import APPLICATION_STATE, Context, Hit, Memory, NotFoundError, Palace, Receipt
from palace_core.plugin import ContextRequest, Priority, Section
from palace_providers.features import components, lookups
from palace_providers.features.arguments import given
from palace_providers.systems.provenance import age

Reason = Annotated[str, "Why, for the history"]

_LABELS = ("display_name", "description")


def create_agent(
    personal: Palace,
    name: str,
    soul: Annotated[str, "Who it is, and how it works"],
    display_name: str | None = None,
    description: str | None = None,
) -> Receipt:
    """Give a new agent role an identity. The role of a host's own agent is "main"."""
    data = given(reason="created", display_name=display_name, description=description)
    return lookups.create(personal, soul, kind="soul", key=name, data=data, searchable=False)


def list_agents(personal: Palace) -> list[str]:
    """Name the agents that have a soul."""
    return sorted(soul.key or "" for soul in lookups.current(personal, "soul"))


def labels_of(personal: Palace, agent: str) -> dict[str, object]:
    """Its display name and description, from the last revision of its soul that gave them."""
    revisions = _revisions(personal, agent).values()
    return {k: v for m in revisions for k, v in m.data.items() if k in _LABELS}


def read_soul(personal: Palace, agent: str = "main") -> Memory:
    """Read who an agent is."""
    return lookups.require(personal, "soul", agent, called="agent")


def update_soul(
    personal: Palace,
    soul: str,
    reason: Reason,
    agent: str = "main",
    expected_revision: int | None = None,
) -> Receipt:
    """Replace an agent's soul. Earlier revisions are kept."""
    read_soul(personal, agent)
    return personal.remember(
        soul,
        kind="soul",
        key=agent,
        data={"reason": reason},
        expected_revision=expected_revision,
        searchable=False,
    )


def evolution(personal: Palace, agent: str = "main") -> list[dict[str, object]]:
    """List how an agent and its soul have changed, and why."""
    notes = personal.list(kind="evolution", speaker=agent, exact_scope=True)
    changes = [*_revisions(personal, agent).values(), *notes]
    return [
        {"revision": m.revision, "at": m.at, "by": m.actor}
        | ({"reason": m.data.get("reason")} if m.revision else {"reason": m.text, **m.data})
        for m in sorted(changes, key=age)
    ]


def log_evolution(
    personal: Palace, agent: str, change: str, source: str | None, origin: str | None = None
) -> Receipt:
    """`origin` is the id of a memory that it quotes, and is erased with."""
    read_soul(personal, agent)
    return personal.remember(
        change,
        kind="evolution",
        speaker=agent,
        at=personal.now(),
        data=given(source=source),
        derived_from=origin,
        standing="advisory",
        searchable=False,
    )


def note_evolution(
    personal: Palace,
    change: str,
    source: Annotated[str | None, "What brought it about"] = None,
    agent: str = "main",
) -> Receipt:
    """Add to an agent's history, without changing its soul."""
    return log_evolution(personal, agent, change, source)


def _revisions(personal: Palace, agent: str) -> dict[int, Memory]:
    history = personal.history(read_soul(personal, agent).id)
    return {memory.revision: memory for memory in history if memory.revision}


def _revision(revisions: dict[int, Memory], number: int) -> Memory:
    if number not in revisions:
        raise NotFoundError(f"There is no revision {number}. The last is {max(revisions)}.")
    return revisions[number]


def diff_soul(
    personal: Palace, agent: str = "main", old: int | None = None, new: int | None = None
) -> list[str]:
    """Compare two revisions of a soul, by default the last two."""
    revisions = _revisions(personal, agent)
    new = max(revisions) if new is None else new
    old = max((number for number in revisions if number < new), default=new) if old is None else old
    before, after = (_revision(revisions, number).text.splitlines() for number in (old, new))
    return list(
        difflib.unified_diff(before, after, f"revision {old}", f"revision {new}", lineterm="")
    )


def rollback_soul(personal: Palace, revision: int, agent: str = "main") -> Receipt:
    """Make an earlier revision of a soul the current one."""
    old = _revision(_revisions(personal, agent), revision)
    return update_soul(personal, old.text, f"rolled back to revision {revision}", agent)


def write_diary(
    personal: Palace, entry: str, agent: str = "main", tags: list[str] | None = None
) -> Receipt:
    """Note what you learned, for whoever takes this role next."""
    return personal.remember(entry, kind="diary", speaker=agent, tags=tags, standing="advisory")


def read_diary(personal: Palace, agent: str = "main", limit: int = 10) -> list[Memory]:
    """Read an agent's latest diary entries."""
    return personal.list(kind="diary", speaker=agent, exact_scope=True, limit=limit)


def spawn_context(
    personal: Palace,
    role: str,
    task: str,
    budget: int = 1200,
    summaries_of: Annotated[list[str] | None, "Components to include"] = None,
) -> Context:
    """Brief a sub-agent: its soul, what bears on its task, and what others in its role learned."""
    soul = read_soul(personal, role)
    summaries = [m for each in summaries_of or () for m in components.summaries_of(personal, each)]
    relevant: list[Hit] = []
    lessons: list[Hit] = []
    if task:
        relevant = personal.recall(
            task, 8, state="active", without_kind=[APPLICATION_STATE, "diary"]
        )
        lessons = personal.recall(task, 4, kind="diary", speaker=role, exact_scope=True)
    return personal.assemble(
        [
            Section("Identity", [soul], Priority.ESSENTIAL, item_tokens=budget // 2),
            Section("Summaries", summaries, Priority.HIGH, item_tokens=200),
            Section("Bearing on the task", relevant, item_tokens=160),
            Section("Learned in this role", [*lessons, *read_diary(personal, role, 6)]),
        ],
        budget,
    )


def wake_up_sections(personal: Palace, request: ContextRequest) -> Iterator[Section]:
    agent = request.agent or "main"
    if soul := personal.latest("soul", agent):
        yield Section("Identity", [soul], Priority.ESSENTIAL, request.budget // 4, place=10)
    yield Section("Diary", read_diary(personal, agent, limit=3), Priority.LOW, place=10)


READERS = (list_agents, read_soul, evolution, diff_soul, read_diary, spawn_context)
WRITERS = (create_agent, update_soul, rollback_soul, note_evolution, write_diary)
