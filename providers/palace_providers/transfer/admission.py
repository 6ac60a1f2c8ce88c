"""Admits an export's memory that is new here: guards, duplicates and references."""

from collections.abc import Collection
from dataclasses import replace

from palace_core import InvalidInputError, Memory
from palace_core.model import CURRENT
from palace_core.plugin import EVERYWHERE, Draft, Query, View
from palace_core.text import is_same
from palace_core.write import commit, duplicates, states
from palace_providers.transfer.staging import Staged

DUPLICATE = "twin:"
"""This prefix and an imported id name a mark: the id of the memory here that says the same."""


def guarded(view: View, memory: Memory) -> Draft | str:
    """The memory as the guards leave it, or else why it cannot be stored."""
    try:
        return commit.prepare_copy(view, memory)
    except InvalidInputError as error:
        return str(error)


def duplicate_of(view: View, staged: Staged, memory: Memory, draft: Draft) -> Memory | None:
    """The same thing, written here independently. What the export holds apart stays apart."""
    query = Query(identity=duplicates.identity_of(draft))
    if draft.external_id:
        found = view.store.memories(query)
    elif memory.state not in CURRENT or memory.conflicts_with:
        found = []
    elif draft.key:
        head = states.head_of(view, draft.scope, draft.kind, draft.key)
        found = (
            [head] if head and head.state in CURRENT and duplicates.same_value(draft, head) else []
        )
    else:
        alike = view.store.memories(replace(query, states=CURRENT))
        found = [each for each in alike if is_same(each.text, draft.text)]
    return next((each for each in found if not staged.has("memories", each.id)), None)


def local_ids(view: View, ids: Collection[str | None]) -> dict[str | None, str | None]:
    """What each of an export's ids is here: a duplicate's, or None if that is outside the view."""
    store, given = view.store, [each for each in ids if each]
    duplicates = store.marks([DUPLICATE + each for each in given]) if given else {}
    local = {each: duplicates.get(DUPLICATE + each, each) for each in given}
    hidden: set[str] = set()
    if local and view.areas != EVERYWHERE:
        found = store.memories(Query(ids=list(local.values())))
        hidden = {memory.id for memory in found if not view.can_read(memory.scope)}
    return {id: None if id is None or local[id] in hidden else local[id] for id in ids}


def as_stored(view: View, memory: Memory, draft: Draft, restore: bool) -> Memory:
    """The memory as it is written here, before any of its events."""
    local = local_ids(view, [memory.supersedes, *memory.derived_from])
    counted = ("redact",) if restore else ("redact", "label", "quarantine")
    found = (each.kind for each in draft.findings if each.action in counted)
    position = memory.position
    if memory.session is not None and not memory.is_rewording:
        position = max(position or 0, commit.next_position(view, draft) or 0)
    return Memory(
        **{name: getattr(draft, name) for name in commit.COPIED_DETAILS if name != "lines"},
        text=draft.text,
        id=memory.id,
        at=memory.at,
        recorded_at=memory.recorded_at,
        actor=memory.actor,
        position=position,
        supersedes=local[memory.supersedes],
        derived_from=tuple(dict.fromkeys(filter(None, map(local.get, memory.derived_from)))),
        flags=tuple(dict.fromkeys((*memory.flags, *found))),
    )
