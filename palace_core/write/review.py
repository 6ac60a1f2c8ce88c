"""What waits for a person's verdict, and what a verdict does. Call these in a transaction."""

from collections.abc import Iterator

from palace_core.errors import ConflictError, InvalidInputError
from palace_core.model import CURRENT, Memory
from palace_core.store import Query
from palace_core.view import View
from palace_core.write import states

_APPROVALS = ("released", "promoted", "accepted")


def queries(view: View) -> list[Query]:
    """What waits, most pressing first: quarantine, conflicts, then proposals."""
    return [
        view.query(states=["quarantined"], order="written"),
        view.query(states=CURRENT, conflicting=True, order="written"),
        view.query(states=CURRENT, conflicting=False, standings=["candidate"], order="written"),
        # What a system or an import writes is advisory, but these are used only once approved.
        view.query(
            states=CURRENT,
            conflicting=False,
            standings=["advisory"],
            kinds=view.backend.kinds_to_approve,
            order="written",
        ),
    ]


def require_undecided(view: View, memory: Memory) -> None:
    """A second verdict is a double click, or was given without knowing of the first."""
    if memory.state in ("forgotten", "superseded"):
        raise InvalidInputError(f"{memory.id} is {memory.state}. Restore it first.")
    is_proposed = memory.standing == "candidate" or view.needs_approval(memory)
    if memory.state == "quarantined" or memory.conflicts_with or is_proposed:
        return
    if any(event.type in _APPROVALS for event in view.store.events_of(memory.serial)):
        raise ConflictError(f"{memory.id} has been approved already. To take it away, forget it.")


def approve(view: View, memory: Memory, *, keep_both: bool = False) -> Memory:
    """Release it from quarantine, or else make it authoritative. Then it may replace another."""
    view.require_trust("approve a memory")
    if keep_both:
        if memory.conflicts_with is None or memory.key:
            raise InvalidInputError(
                f"{memory.id} is in no conflict of which both sides can stay. Approve or reject it."
            )
        memory = view.change("accepted", memory, conflicts_with=None)
    if memory.state == "quarantined":
        state = "superseded" if memory.superseded_at else "active"
        return take_effect(view, view.change("released", memory, state=state))
    was_held = memory.conflicts_with is not None
    if memory.standing != "authoritative":
        memory = view.change("promoted", memory, standing="authoritative")
    return take_effect(view, memory) if was_held else memory


def dispute(view: View, memory: Memory, other: Memory) -> Memory:
    """Ask a person whether it replaces the other. Both stay in use meanwhile."""
    if view.actor == "agent":
        states.require_standing(view, memory, "dispute")
    is_free = not (memory.key or memory.supersedes or memory.conflicts_with)
    if not is_free or memory.id == other.id or not {memory.state, other.state} <= set(CURRENT):
        raise InvalidInputError(
            "A dispute needs two current memories, the first with no key, predecessor or conflict."
        )
    return view.change("conflicted", memory, conflicts_with=other.id)


def take_effect(view: View, memory: Memory) -> Memory:
    """Do for a memory that was held back what its write would have done, to what stands now."""
    if memory.superseded_at:
        return memory
    head = states.head_of(view, memory.scope, memory.kind, memory.key) if memory.key else None
    named = states.successor(view, memory.supersedes, stop_at=memory)
    replaced = states.replaceable(
        states.in_force(view, head, memory.at, besides=memory.id), named, *_rivals(view, memory)
    )
    if senior := states.senior_to(memory.standing, replaced):
        return view.change("conflicted", memory, conflicts_with=senior.id)
    for old in replaced:
        states.supersede(view, old, memory, since=max(memory.at, old.at))
    if memory.key or memory.conflicts_with:
        revision = states.revision_after(head) if memory.key else None
        memory = view.change("accepted", memory, revision=revision, conflicts_with=None)
    if replaced and not memory.key:
        update_conflicts(view, memory.scope)
    return memory


def _rivals(view: View, memory: Memory) -> Iterator[Memory]:
    """What it is in conflict with, what that is, and the earlier claims against any of those."""
    seen, rival = {memory.id}, memory
    while (found := states.successor(view, rival.conflicts_with, memory)) and found.id not in seen:
        seen.add(found.id)
        yield (rival := found)
    for other in _conflicts(view, memory.scope) if len(seen) > 1 and not memory.key else ():
        if other.serial < memory.serial and other.conflicts_with in seen - {memory.id}:
            seen.add(other.id)
            yield other


def update_conflicts(view: View, scope: str) -> None:
    """Have each open conflict name what stands now on its other side."""
    for memory in _conflicts(view, scope) if view.is_trusted else ():
        rival = states.successor(view, memory.conflicts_with, memory)
        if rival and rival.state == "forgotten" and rival.conflicts_with:
            rival = states.successor(view, rival.conflicts_with, memory)
        if rival and rival.id != memory.conflicts_with:
            view.change("conflicted", memory, conflicts_with=rival.id)


def _conflicts(view: View, scope: str) -> list[Memory]:
    waiting = Query(scope=scope, states=CURRENT, conflicting=True, order="written")
    return view.store.memories(waiting)
