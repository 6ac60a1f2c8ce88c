"""Hiding a memory with all that was made from it, and undoing that. Call these in a transaction."""

from collections.abc import Iterable
from dataclasses import replace

from palace_core.errors import InvalidInputError
from palace_core.model import CURRENT, RECORDS, Memory, MemoryState, outranks, restates
from palace_core.store import Query
from palace_core.text import sentences, without
from palace_core.view import View
from palace_core.write import commit, corrections, review, states

_REMAINDER = "remainder:"
"""Begins the external id of what is left of a turn, of which one sentence was forgotten."""


def forget(view: View, memory: Memory) -> Memory:
    states.require_standing_to_hide(view, memory, "forget")
    for source in _quoted_turns(view, memory) if view.is_trusted else ():
        _cut_from(view, source, memory)
    hidden = hide(view, memory)
    if memory.only_doubts:
        review.update_conflicts(view, memory.scope)
    return hidden


def hide(view: View, memory: Memory) -> Memory:
    """Forget it and what was derived from it, with no question of standing."""
    _hide_derived(view, _derived(view, memory))
    if memory.state == "forgotten":
        return memory
    return view.change("forgotten", memory, state="forgotten")


def _hide_derived(view: View, memories: Iterable[Memory]) -> None:
    """As a system's act, by which `bring_back` knows what went only with its source."""
    for memory in memories:
        if view.store.count(Query(ids=[memory.id], states=["forgotten"])) == 0:
            replace(view, actor="system").change("forgotten", memory, state="forgotten")
            _hide_derived(view, _derived(view, memory))


def _derived(view: View, source: Memory) -> list[Memory]:
    """What goes with it: all but a person's own conclusions, and names that others rely on."""
    store = view.store

    def goes(memory: Memory) -> bool:
        if memory.kind in RECORDS:
            built = store.memories(Query(derived_from=[memory.id]))
            is_free = memory.standing == "advisory" and all(m.actor == "system" for m in built)
            return source.kind not in RECORDS and is_free
        if memory.standing != "authoritative":
            return memory.supersedes != source.id
        is_own = memory.actor == "person" and not memory.is_rewording
        quotes = bool(sentences(memory.text) & sentences(source.text))
        may = not outranks(memory.standing, view.standing)
        return may and memory.supersedes != source.id and (quotes or not is_own)

    return list(filter(goes, store.memories(Query(derived_from=[source.id]))))


def _quoted_turns(view: View, quotation: Memory) -> list[Memory]:
    """The turns that it was taken from, or what is left of them."""
    if quotation.actor != "system" or not quotation.searchable or quotation.kind == "turn":
        return []
    found, origins = [], list(quotation.derived_from)
    while origins:
        turns = view.store.memories(view.query(ids=origins, kinds=["turn"]))
        turns = [turn for turn in turns if quotation.text in turn.text]
        found += [turn for turn in turns if turn.state in CURRENT and view.can_write(turn.scope)]
        later = view.query(derived_from=[turn.id for turn in turns], kinds=["turn"])
        origins = [turn.id for turn in view.store.memories(later)]
    return found


def _cut_from(view: View, turn: Memory, quotation: Memory) -> None:
    """Or a search would still find the sentence there. The rest of the turn takes its place."""
    system, unwanted = replace(view, actor="system"), sentences(quotation.text)
    system.change("forgotten", turn, state="forgotten")
    for other in _holding(view, turn, quotation):
        _reinstate_predecessor(system, other)
        _hide_derived(view, [other])
    rest = without(turn.text, unwanted).replace(quotation.text, "")
    if sentences(rest):
        details = {name: getattr(turn, name) for name in ("kind", "speaker", "at", "headings")}
        details |= {"derived_from": turn.id, "external_id": _REMAINDER + quotation.id}
        draft = corrections.in_place_of(system, turn, rest, details)
        if (receipt := commit.commit(system, draft)).outcome == "duplicate" and receipt.memory:
            system.change("restored", receipt.memory, state="active")


def _holding(view: View, turn: Memory, quotation: Memory) -> list[Memory]:
    """What else was made from the turn, and may have the quotation's words."""
    made = (
        m for origin in quotation.derived_from for m in _derived(view, view.find(origin) or turn)
    )
    return [
        memory
        for memory in made
        if memory.id != quotation.id and memory.kind not in (*RECORDS, "turn")
        if memory.text not in turn.text
        or memory.text in quotation.text
        or quotation.text in memory.text
    ]


def reject(view: View, memory: Memory) -> Memory:
    """Forget it, and bring back what it superseded."""
    view.require_trust("reject a memory")
    review.require_undecided(view, memory)
    memory = forget(view, memory)
    if not memory.only_doubts:  # or it would be an earlier wording of the same claim
        _reinstate_predecessor(view, memory)
    return memory


def _reinstate_predecessor(view: View, memory: Memory) -> None:
    past = view.query(scope=memory.scope, kinds=[memory.kind], states=["superseded"])
    for old in view.store.memories(replace(past, superseded_by=[memory.id])):
        if not old.key and (old.id == memory.supersedes or old.actor == "system"):
            states.reinstate(view, old)


def restore(view: View, memory: Memory) -> Memory:
    """Undo the last of forgetting, archiving and being superseded."""
    states.require_standing(view, memory, "restore")
    if memory.state == "active" and not memory.superseded_by:
        return memory
    if memory.state == "quarantined":
        raise InvalidInputError(f"{memory.id} is in quarantine. Approve it to release it.")
    if states.last_changed_by(view, memory) == "person":
        view.require_trust("undo what a person did")
    if memory.state == "forgotten":
        return bring_back(view, memory)
    head = states.head_of(view, memory.scope, memory.kind, memory.key) if memory.key else None
    current = states.successor(view, memory.superseded_by, stop_at=memory)
    if current and current in corrections.wordings(view.store, memory):
        memory = states.reinstate(view, memory)
        states.supersede(view, current, memory, since=current.at)
        if memory.key:
            return view.change("renumbered", memory, revision=states.revision_after(head))
        review.update_conflicts(view, memory.scope)
        return memory
    if memory.revision and memory != head:
        raise InvalidInputError(f"{memory.id} is an old revision. Roll back to it instead.")
    memory = states.reinstate(view, memory)
    # One that was superseded while in quarantine has yet to become a revision of its key.
    is_unplaced = memory.key and not memory.revision and not memory.conflicts_with
    return review.take_effect(view, memory) if is_unplaced else memory


def bring_back(view: View, memory: Memory) -> Memory:
    """Give a forgotten memory the state that it had, so that this is no way out of quarantine."""
    store, system = view.store, replace(view, actor="system")
    past = [event.changes.get("state") for event in store.events_of(memory.serial)]
    before: MemoryState = next(
        state for state in reversed(past) if state not in (None, "forgotten")
    )
    state = "superseded" if memory.superseded_at and before in CURRENT else before
    memory = view.change("restored", memory, state=state)
    for derived in store.memories(Query(derived_from=[memory.id])):
        if (derived.external_id or "").startswith(_REMAINDER):
            hide(system, derived)
        elif _went_with_its_source(view, derived):
            bring_back(system, derived)
    if view.is_trusted and memory.actor == "system":
        _uncut(view, memory)
    return memory


def _went_with_its_source(view: View, memory: Memory) -> bool:
    if memory.state != "forgotten" or states.last_changed_by(view, memory) != "system":
        return False
    return not view.store.count(Query(ids=memory.derived_from, states=["forgotten"]))


def _uncut(view: View, quotation: Memory) -> None:
    """Bring back the turn that it was cut from, unless another sentence is still forgotten."""
    store = view.store
    for turn in store.memories(Query(ids=quotation.derived_from, states=["forgotten"])):
        others = store.memories(Query(derived_from=[turn.id], states=["forgotten"]))
        was_cut = any(
            e.type == "forgotten" and e.actor != "system" for e in store.events_of(quotation.serial)
        )
        is_free = all(states.last_changed_by(view, each) == "system" for each in others)
        if (
            was_cut
            and is_free
            and restates(quotation, turn)
            and states.last_changed_by(view, turn) == "system"
        ):
            bring_back(replace(view, actor="system"), turn)
