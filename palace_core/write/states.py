"""How a stored memory changes its state and standing. Call these in a transaction."""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from palace_core.errors import InvalidInputError
from palace_core.model import (
    CURRENT,
    RECALLABLE,
    SKILL,
    Memory,
    Standing,
    State,
    outranks,
    restates,
)
from palace_core.store import Query
from palace_core.view import View


def head_of(view: View, scope: str, kind: str, key: str) -> Memory | None:
    """The last revision of a key, even if forgotten: an older one must never take its place."""
    revisions = view.query(scope=scope, kinds=[kind], key=key, revised=True, order="revision")
    return view.engine.store.first(revisions)


def revision_after(head: Memory | None) -> int:
    return (head.revision or 0) + 1 if head else 1


def replaceable(*memories: Memory | None) -> list[Memory]:
    return list({m.id: m for m in memories if m and m.superseded_by is None}.values())


def senior_to(standing: Standing, memories: Iterable[Memory]) -> Memory | None:
    """One that a write of this standing may not replace."""
    seniors = (m for m in memories if m.state in CURRENT and outranks(m.standing, standing))
    return next(seniors, None)


def supersede(view: View, old: Memory, new: Memory, since: datetime | None = None) -> None:
    """One whose successor was erased gets a new one, and keeps the dates on which it ended."""
    view.change(
        "superseded",
        old,
        state="superseded" if old.state in CURRENT else old.state,
        superseded_by=new.id,
        valid_until=old.valid_until or since or new.at,
        superseded_at=old.superseded_at or view.engine.now(),
    )
    for quotation in _quotations(view, old) if old.key is None else ():
        if quotation.searchable and quotation.superseded_by is None:
            supersede(view, quotation, new, since)


def give_way(view: View, old: Memory, new: Memory) -> Memory:
    _require_standing(view, old, "supersede")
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
    older = view.engine.store.memories(replace(revisions, offset=keep))
    # Erasing the key finds what was derived from a revision only while that revision is there.
    surplus = [
        old
        for old in older
        if not outranks(old.standing, head.standing)
        and not view.engine.store.count(Query(derived_from=[old.id], limit=1))
    ]
    for old in surplus:
        view.engine.store.append(view.event("dropped", old))
    view.engine.store.delete([old.serial for old in surplus])


def forget(view: View, memory: Memory) -> Memory:
    _require_standing_to_hide(view, memory, "forget")
    if memory.state == "forgotten":
        return memory
    for quotation in _quotations(view, memory):
        if quotation.state != "forgotten":
            replace(view, actor="system").change("forgotten", quotation, state="forgotten")
    return view.change("forgotten", memory, state="forgotten")


def _quotations(view: View, source: Memory) -> list[Memory]:
    """What systems took from it word for word, unless someone has approved that or built on it."""
    store = view.engine.store

    def is_built_on(memory: Memory) -> bool:
        return any(m.actor != "system" for m in store.memories(Query(derived_from=[memory.id])))

    derived = store.memories(Query(derived_from=[source.id], standings=["advisory"]))
    return [each for each in derived if restates(each, source) and not is_built_on(each)]


def reject(view: View, memory: Memory) -> Memory:
    view.require_trust("reject a memory")
    memory, old = forget(view, memory), view.find(memory.supersedes) if memory.supersedes else None
    if old and old.superseded_by == memory.id and old.state == "superseded" and not old.key:
        restore(view, view.require_own(old.id))
    return memory


def archive(view: View, memory: Memory) -> Memory:
    _require_standing_to_hide(view, memory, "archive")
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
    pins = [e for e in view.engine.store.events_of(memory.serial) if "pinned" in e.changes]
    if pins[-1].actor == "person":
        view.require_trust("undo what a person did")
    return view.change("unpinned", memory, pinned=False)


def restore(view: View, memory: Memory) -> Memory:
    """Undo the last of forgetting, archiving and being superseded."""
    _require_standing(view, memory, "restore")
    if memory.state == "active":
        return memory
    if memory.state == "quarantined":
        raise InvalidInputError(f"{memory.id} is in quarantine. Approve it to release it.")
    changes = [e for e in view.engine.store.events_of(memory.serial) if "state" in e.changes]
    if changes[-1].actor == "person":
        view.require_trust("undo what a person did")
    if memory.state == "forgotten":
        return bring_back(view, memory)
    head = head_of(view, memory.scope, memory.kind, memory.key) if memory.key else None
    if memory.revision and memory != head:
        raise InvalidInputError(f"{memory.id} is an old revision. Roll back to it instead.")
    no_successor = dict.fromkeys(("superseded_by", "valid_until", "superseded_at"))
    for quotation in _quotations(view, memory):
        if quotation.state == "superseded" and quotation.superseded_by == memory.superseded_by:
            view.change("restored", quotation, state="active", **no_successor)
    memory = view.change("restored", memory, state="active", **no_successor)
    # One that was superseded while in quarantine has yet to become a revision of its key.
    is_unplaced = memory.key and not memory.revision and not memory.conflicts_with
    return _take_effect(view, memory) if is_unplaced else memory


def bring_back(view: View, memory: Memory) -> Memory:
    """Give a forgotten memory the state that it had, so that this is no way out of quarantine."""
    states = [event.changes.get("state") for event in view.engine.store.events_of(memory.serial)]
    before: State = next(state for state in reversed(states) if state not in (None, "forgotten"))
    state = "superseded" if memory.superseded_at and before in CURRENT else before
    memory = view.change("restored", memory, state=state)
    for quotation in _quotations(view, memory):
        changes = [e for e in view.engine.store.events_of(quotation.serial) if "state" in e.changes]
        if quotation.state == "forgotten" and changes[-1].actor == "system":
            bring_back(replace(view, actor="system"), quotation)
    return memory


def review_queries(view: View) -> list[Query]:
    """What waits for a person, most pressing first: quarantine, conflicts, then proposals."""
    return [
        view.query(states=["quarantined"], order="written"),
        view.query(states=CURRENT, conflicting=True, order="written"),
        view.query(states=CURRENT, conflicting=False, standings=["candidate"], order="written"),
        # What a system or an import writes is advisory, but a skill is used only once approved.
        view.query(
            states=CURRENT,
            conflicting=False,
            standings=["advisory"],
            kinds=[SKILL],
            order="written",
        ),
    ]


def approve(view: View, memory: Memory) -> Memory:
    """Release it from quarantine, or else make it authoritative. Then it may replace another."""
    view.require_trust("approve a memory")
    if memory.state not in (*CURRENT, "quarantined"):
        raise InvalidInputError(f"{memory.id} is {memory.state}. Restore it first.")
    if memory.state == "quarantined":
        state = "superseded" if memory.superseded_at else "active"
        return _take_effect(view, view.change("released", memory, state=state))
    was_held = memory.conflicts_with is not None
    if memory.standing != "authoritative":
        memory = view.change("promoted", memory, standing="authoritative")
    return _take_effect(view, memory) if was_held else memory


def keep_both(view: View, memory: Memory) -> Memory:
    """End its conflict, and replace nothing."""
    view.require_trust("settle a conflict")
    if memory.conflicts_with is None or memory.key:
        raise InvalidInputError(
            f"{memory.id} is in no conflict of which both sides can stay. Approve or reject it."
        )
    return view.change("accepted", memory, conflicts_with=None)


def dispute(view: View, memory: Memory, other: Memory) -> Memory:
    """Ask a person whether it replaces the other. Both stay in use meanwhile."""
    if view.actor == "agent":
        _require_standing(view, memory, "dispute")
    is_free = not (memory.key or memory.supersedes or memory.conflicts_with)
    if not is_free or memory.id == other.id or not {memory.state, other.state} <= set(CURRENT):
        raise InvalidInputError(
            "A dispute needs two current memories, the first with no key, predecessor or conflict."
        )
    return view.change("conflicted", memory, conflicts_with=other.id)


def _take_effect(view: View, memory: Memory) -> Memory:
    """Do for a memory that was held back what its write would have done."""
    if memory.superseded_at:
        return memory
    head = head_of(view, memory.scope, memory.kind, memory.key) if memory.key else None
    doubted = view.find(memory.conflicts_with) if memory.only_doubts else None
    replaced = replaceable(head, _successor(view, memory.supersedes, stop_at=memory), doubted)
    if senior := senior_to(memory.standing, replaced):
        return view.change("conflicted", memory, conflicts_with=senior.id)
    for old in replaced:
        supersede(view, old, memory, since=max(memory.at, old.at))
    if memory.key is None and memory.conflicts_with is None:
        return memory
    revision = revision_after(head) if memory.key else None
    return view.change("accepted", memory, revision=revision, conflicts_with=None)


def _successor(view: View, memory_id: str | None, stop_at: Memory) -> Memory | None:
    """What stands in that memory's place today."""
    passed = {stop_at.id}
    while memory_id and memory_id not in passed:
        passed.add(memory_id)
        memory = view.engine.store.first(Query(ids=[memory_id]))
        if memory is None or not view.can_write(memory.scope):
            return None
        if memory.superseded_by is None:
            return memory
        memory_id = memory.superseded_by
    return None


def _require_standing_to_hide(view: View, memory: Memory, action: str) -> None:
    """Hiding loses nothing, so a system may do it to what an agent wrote."""
    if (view.actor, memory.standing) != ("system", "candidate"):
        _require_standing(view, memory, action)


def _require_standing(view: View, memory: Memory, action: str) -> None:
    if memory.state == "quarantined" and view.actor == "agent":
        view.require_trust(f"{action} a memory that is in quarantine")
    if outranks(memory.standing, view.standing):
        view.require_trust(f"{action} a memory that is {memory.standing}")


def lineage(view: View, memory: Memory) -> list[Memory]:
    """Every version of a memory, oldest first: its key's revisions, or its chain of successors."""
    store = view.engine.store
    if memory.key:
        versions = view.query(scope=memory.scope, kinds=[memory.kind], key=memory.key)
        return sorted(store.memories(versions), key=lambda m: (m.revision or math.inf, m.serial))
    chain = {memory.id: memory}
    found = [memory]
    while found:
        linked = {each for m in found for each in (m.supersedes, m.superseded_by) if each}
        found = store.memories(view.query(ids=linked - chain.keys()))
        chain |= {each.id: each for each in found}
    return sorted(chain.values(), key=lambda each: each.serial)
