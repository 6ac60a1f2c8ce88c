"""How much of another store's event holds here, where the memory may have changed meanwhile."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from palace_core import Event, Memory
from palace_core.model import CURRENT, outranks
from palace_core.plugin import View
from palace_core.write import states

SUPERSESSION = ("superseded_by", "valid_until", "superseded_at")
_LATEST_WINS = ("state", "lines", "pinned", "conflicts_with")


def is_held(log: Sequence[Event]) -> bool:
    """Whether it is in quarantine, or would be if it were not forgotten."""
    seen = (event.changes.get("state") for event in reversed(log))
    return next((s for s in seen if s not in (None, "forgotten")), None) == "quarantined"


def may_supersede(view: View, old: Memory, successor_id: str) -> bool:
    """What was held back here replaces nothing, and no two memories replace each other."""
    new = view.find(successor_id)
    if new is None:
        return True
    if new.state == "quarantined" or old.id in (new.id, new.superseded_by):
        return False
    is_stale = old.revision and old.state in CURRENT and new.key == old.key and new.superseded_at
    # A planned change keeps its place in line, even once it is corrected or forgotten.
    if (is_stale or new.state == "forgotten") and not new.is_ahead_of(new.recorded_at):
        return False
    return not (new.conflicts_with == old.id and states.senior_to(new.standing, [old]))


def settled(
    view: View, memory: Memory, event: Event, unseen: Sequence[Event], held: bool
) -> dict[str, Any]:
    """The changes to make. `unseen` are the memory's events that the other store did not have."""
    changes = dict(event.changes)
    if "standing" in changes:
        changes["standing"] = capped(view, changes["standing"])
        if not outranks(changes["standing"], memory.standing):
            del changes["standing"]
    if memory.revision:  # each store numbers a key's revisions for itself
        changes.pop("revision", None)
    for name in _LATEST_WINS:
        is_outdated = any(name in each.changes and each.at > event.at for each in unseen)
        if is_outdated and changes.get(name) != "forgotten":
            changes.pop(name, None)
    if _keeps_its_successor(view, memory, changes, unseen):
        changes = {name: value for name, value in changes.items() if name not in SUPERSESSION}

    state = changes.get("state", memory.state)
    if memory.state == "forgotten" and any(e.changes.get("state") == "forgotten" for e in unseen):
        state = "forgotten"
    elif held and state != "forgotten":
        state = "quarantined"
    elif state in (*CURRENT, "superseded"):
        after = replace(memory, **changes)
        new = view.find(after.superseded_by) if after.superseded_by else None
        is_planned = state in CURRENT and new is not None and new.is_ahead_of(event.at)
        has_ended = after.superseded_at is not None and not is_planned
        state = "superseded" if has_ended else "active" if state == "superseded" else state
    if "state" in changes or state != memory.state:
        changes["state"] = state
    return changes


def capped(view: View, standing: Any) -> Any:
    return view.standing if outranks(standing, view.standing) else standing


def _keeps_its_successor(
    view: View, memory: Memory, changes: Mapping[str, Any], unseen: Sequence[Event]
) -> bool:
    if memory.superseded_by and any("superseded_by" in each.changes for each in unseen):
        return True
    if memory.key and memory.revision and changes.get("superseded_at", True) is None:
        head = states.head_of(view, memory.scope, memory.kind, memory.key)
        return head is not None and head.id != memory.id
    return False
