"""How a stored memory changes its state and standing. Call these in a transaction."""

import json
import math
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from palace_core.clock import hurried
from palace_core.errors import InvalidInputError, StoreError
from palace_core.model import (
    CURRENT,
    RECALLABLE,
    Actor,
    Memory,
    Standing,
    outranks,
    restates,
)
from palace_core.store import Query
from palace_core.view import View

_DUE = "due"
"""The mark that lists the current memories whose successors are dated in the future."""


def head_of(view: View, scope: str, kind: str, key: str) -> Memory | None:
    """The last revision of a key, even if forgotten: an older one must never take its place."""
    revisions = view.query(scope=scope, kinds=[kind], key=key, revised=True, order="revision")
    return view.store.first(revisions)


def revision_after(head: Memory | None) -> int:
    return (head.revision or 0) + 1 if head else 1


def replaceable(*memories: Memory | None) -> list[Memory]:
    found = (m for m in memories if m and (m.superseded_by is None or m.state in CURRENT))
    return list({memory.id: memory for memory in found}.values())


def senior_to(standing: Standing, memories: Iterable[Memory]) -> Memory | None:
    """One that a write of this standing may not replace."""
    seniors = (m for m in memories if m.state in CURRENT and outranks(m.standing, standing))
    return next(seniors, None)


def supersede(view: View, old: Memory, new: Memory, since: datetime | None = None) -> None:
    """If the new one is dated in the future, the old one stays current until then."""
    planned = _planned_after(view, old)
    while planned and planned.at <= new.at and planned.id != new.id:
        old, planned = planned, _planned_after(view, planned, is_ahead=True)
    now, since = view.now(), since or new.at
    until = min(old.valid_until or since, since)
    is_pending = (
        old.state in CURRENT and until > old.at and until == new.at and new.is_ahead_of(now)
    )
    if is_pending:
        schedule(view, old, until)
    view.change(
        "superseded",
        old,
        state="superseded" if old.state in CURRENT and not is_pending else old.state,
        superseded_by=new.id,
        valid_until=until,
        superseded_at=old.superseded_at or now,
    )
    if planned and planned.id != new.id:  # a planned change now follows the new one
        supersede(view, new, planned)
    for quotation in _quotations(view, old) if old.key is None else ():
        if quotation.searchable and quotation.superseded_by is None:
            supersede(view, quotation, new, since)


def _planned_after(view: View, memory: Memory, is_ahead: bool = False) -> Memory | None:
    """What is to take its place, even if that is forgotten, as it may be restored."""
    is_pending = memory.superseded_by and (is_ahead or memory.state in CURRENT)
    return view.find(memory.superseded_by) if is_pending else None


def schedule(view: View, memory: Memory, until: datetime) -> None:
    store = view.store
    due = json.loads(store.mark(_DUE) or "{}") | {memory.id: until.timestamp()}
    store.put_marks({_DUE: json.dumps(due)})


def call_off(view: View, successors: Collection[str]) -> None:
    """Those that were to give way to these, at a later date, stay."""
    store = view.store
    for old in store.memories(Query(ids=[*json.loads(store.mark(_DUE) or "{}")], states=CURRENT)):
        if old.superseded_by in successors:
            reinstate(view, old)


def retire_due(view: View) -> None:
    """Make history of those whose successor's date has come. It needs no transaction."""
    store, system = view.store, View(view.backend, actor="system")
    due, now = json.loads(store.mark(_DUE) or "{}"), view.now()
    if min(due.values(), default=math.inf) > now.timestamp():
        return
    with suppress(StoreError), hurried(1), store.transaction():
        due = json.loads(store.mark(_DUE) or "{}")
        come = [id for id, moment in due.items() if moment <= now.timestamp()]
        later = {id: moment for id, moment in due.items() if id not in come}
        store.put_marks({_DUE: json.dumps(later) if later else None})
        for old in store.memories(Query(ids=come, states=CURRENT)):
            new = successor(system, old.superseded_by, stop_at=old)
            if new and new.state in RECALLABLE and not new.is_ahead_of(now):
                system.change("superseded", old, state="superseded")
            elif old.superseded_at:  # the change was called off
                old = reinstate(system, old)
                if new and new.state in RECALLABLE:
                    supersede(system, old, new)


def neighbours_in_time(view: View, head: Memory, at: datetime) -> tuple[Memory | None, Memory]:
    """Of a key's values, the one that held at a moment before the head's, and the next."""
    values = [m for m in lineage(view, head) if m.revision or m.superseded_by]
    before = max((m for m in reversed(values) if m.at <= at), key=lambda m: m.at, default=None)
    return before, min(
        (m for m in values if m.at > at and m.state != "forgotten"), key=lambda m: m.at
    )


def in_force(
    view: View, head: Memory | None, at: datetime | None = None, besides: str = ""
) -> Memory | None:
    """The value of a key now, or at a later date. That is its head, unless a change is planned."""
    now = view.now()
    if head is None or (
        head.state in CURRENT and not (head.superseded_by or head.is_ahead_of(now))
    ):
        return head
    retire_due(view)
    current = view.query(scope=head.scope, kinds=[head.kind], key=head.key, states=CURRENT)
    values = [m for m in view.store.memories(current) if m.revision or not m.conflicts_with]
    begun = (m for m in values if m.id != besides and not m.is_ahead_of(max(now, at or now)))
    return max(begun, key=lambda m: (m.at, m.serial), default=None) or view.require(head.id)


def give_way(view: View, old: Memory, new: Memory) -> Memory:
    require_standing(view, old, "supersede")
    if old.key or old.id == new.id or old.state not in CURRENT or new.state not in RECALLABLE:
        raise InvalidInputError(
            "Only a current memory with no key is superseded, by another that can be recalled."
        )
    supersede(view, old, new, since=max(new.at, old.at))
    return view.require(old.id)


def drop_revisions(view: View, head: Memory, keep: int) -> None:
    """Housekeeping, not erasure: it leaves no fingerprint, and does not scrub the disk."""
    revisions = view.query(
        scope=head.scope, kinds=[head.kind], key=head.key, revised=True, order="revision"
    )
    older = view.store.memories(replace(revisions, offset=keep))
    # Erasing the key finds what was derived from a revision only while that revision is there.
    surplus = [
        old
        for old in older
        if not outranks(old.standing, head.standing)
        and not view.store.count(Query(derived_from=[old.id], limit=1))
    ]
    for old in surplus:
        view.store.append(view.event("dropped", old))
    view.store.delete([old.serial for old in surplus])


def _quotations(view: View, source: Memory) -> list[Memory]:
    """What systems took from it word for word, unless someone has approved that or built on it."""
    store = view.store

    def is_built_on(memory: Memory) -> bool:
        return any(m.actor != "system" for m in store.memories(Query(derived_from=[memory.id])))

    derived = store.memories(Query(derived_from=[source.id], standings=["advisory"]))
    return [each for each in derived if restates(each, source) and not is_built_on(each)]


def reinstate(view: View, memory: Memory) -> Memory:
    """Make it active again, with no successor."""
    no_successor = dict.fromkeys(("superseded_by", "valid_until", "superseded_at"))
    for quotation in _quotations(view, memory):
        if quotation.state == "superseded" and quotation.superseded_by == memory.superseded_by:
            view.change("restored", quotation, state="active", **no_successor)
    return view.change("restored", memory, state="active", **no_successor)


def last_changed_by(view: View, memory: Memory) -> Actor:
    """Who gave it its state."""
    return [e for e in view.store.events_of(memory.serial) if "state" in e.changes][-1].actor


def archive(view: View, memory: Memory) -> Memory:
    require_standing_to_hide(view, memory, "archive")
    if memory.state not in CURRENT:
        raise InvalidInputError(
            f"{memory.id} is {memory.state}. Only active memories are archived."
        )
    return (
        memory if memory.state == "archived" else view.change("archived", memory, state="archived")
    )


def pin(view: View, memory: Memory) -> Memory:
    if memory.state not in CURRENT:
        raise InvalidInputError(f"{memory.id} is {memory.state}. Only current memories are pinned.")
    return memory if memory.pinned else view.change("pinned", memory, pinned=True)


def unpin(view: View, memory: Memory) -> Memory:
    if memory.state not in RECALLABLE and not view.sees_hidden:
        view.require_trust(f"unpin a memory that is {memory.state}")
    if not memory.pinned:
        return memory
    pins = [e for e in view.store.events_of(memory.serial) if "pinned" in e.changes]
    if pins[-1].actor == "person":
        view.require_trust("undo what a person did")
    return view.change("unpinned", memory, pinned=False)


def successor(view: View, memory_id: str | None, stop_at: Memory) -> Memory | None:
    """What stands in that memory's place today."""
    passed = {stop_at.id}
    while memory_id and memory_id not in passed:
        passed.add(memory_id)
        memory = view.store.first(Query(ids=[memory_id]))
        if memory is None or not view.can_write(memory.scope):
            return None
        if memory.superseded_by is None or memory.state in CURRENT:
            return memory
        memory_id = memory.superseded_by
    return None


def require_standing_to_hide(view: View, memory: Memory, action: str) -> None:
    """Hiding loses nothing, so a system may do it to what an agent wrote."""
    if (view.actor, memory.standing) != ("system", "candidate"):
        require_standing(view, memory, action)


def require_standing(view: View, memory: Memory, action: str) -> None:
    if memory.state == "quarantined" and view.actor == "agent":
        view.require_trust(f"{action} a memory that is in quarantine")
    if outranks(memory.standing, view.standing):
        view.require_trust(f"{action} a memory that is {memory.standing}")


def lineage(view: View, memory: Memory) -> list[Memory]:
    """Every version of a memory, oldest first: its key's revisions, or its chain of successors."""
    store = view.store
    if memory.key:
        versions = view.query(scope=memory.scope, kinds=[memory.kind], key=memory.key)
        found = store.memories(versions)

        def place(version: Memory) -> tuple[float, datetime, int]:
            """A value that was filled in later has no number, and stands by its date."""
            later = (m.revision - 0.5 for m in found if m.revision and m.at > version.at)
            number = version.revision or min(
                later if version.superseded_by else (), default=math.inf
            )
            return (
                number,
                version.at if version.superseded_by else version.recorded_at,
                version.serial,
            )

        return sorted(found, key=place)
    chain = {memory.id: memory}
    found = [memory]
    while found:
        linked = {each for m in found for each in (m.supersedes, m.superseded_by) if each}
        found = store.memories(view.query(ids=linked - chain.keys()))
        chain |= {each.id: each for each in found}
    return sorted(chain.values(), key=lambda each: each.serial)
