"""A correction is a new memory that stands where a wrong one stood."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

from palace_core.errors import InvalidInputError
from palace_core.model import CORRECTION, CURRENT, RECORDS, Memory, new_id
from palace_core.store import Query, Store
from palace_core.view import View
from palace_core.write import commit, review, states
from palace_core.write.draft import Draft
from palace_core.write.receipts import Finding, Receipt

_KEPT = (
    *("kind", "key", "tags", "tier", "importance", "data", "speaker", "at", "headings"),
    *("searchable", "derived_from"),
)
_LABEL = Finding(CORRECTION, "It rewords the memory that it supersedes.", "label")


def correct(view: View, memory_id: str, text: str, standing: str | None = None) -> Receipt:
    old = view.require_own(memory_id)
    if old.state not in CURRENT:
        raise InvalidInputError(f"{old.id} is {old.state}. Only current memories are corrected.")
    if old.kind in RECORDS:
        raise InvalidInputError(
            f"{old.id} is a record of the kind {old.kind}, which has no wording to correct. "
            "Forget it, or write it anew."
        )
    if text == old.text:
        raise InvalidInputError("That is what it says already. Change the text.")
    details = {name: getattr(old, name) for name in _KEPT}
    details |= {"supersedes": old.id, "standing": standing}
    if (old.source or old.session) and not old.key:  # so that it repeats none of another place
        details["external_id"] = f"correction:{new_id()}"
    draft = in_place_of(view, old, text, details).noting(_LABEL)
    with view.transaction():
        receipt = commit.commit(view, draft)
        new = receipt.memory
        if new and view.require(old.id).superseded_by == new.id:
            new = states.pin(view, new) if old.pinned else new
            if old.only_doubts:
                new = view.change("conflicted", new, conflicts_with=old.conflicts_with)
            review.update_conflicts(view, old.scope)
    return Receipt(receipt.outcome, new, tuple(f for f in receipt.findings if f != _LABEL))


def in_place_of(view: View, old: Memory, text: str, details: Mapping[str, Any]) -> Draft:
    """A draft with its scope, and its place in its file or conversation."""
    scope = old.scope.removeprefix(view.scope).lstrip("/")
    draft = commit.prepare(view, text, {**details, "scope": scope})
    # Set after the guards, which are to judge the new words as their writer's own.
    place = {name: getattr(old, name) for name in ("source", "lines", "session", "position")}
    return replace(draft, **place)


def wordings(store: Store, memory: Memory) -> list[Memory]:
    """It, what it corrects and what corrects it, oldest first. One that awaits review is none."""
    instant = {"since": memory.at, "until": memory.at + timedelta(microseconds=1)}
    same = store.memories(Query(scope=memory.scope, kinds=[memory.kind], **instant))  # type: ignore[arg-type]
    by_id = {each.id: each for each in same}
    pairs = [
        {new.id, old.id}
        for new in same
        if new.is_rewording and (old := by_id.get(new.supersedes or ""))
        if old.superseded_by or new.superseded_by
    ]
    found = {memory.id}
    while joined := [pair for pair in pairs if len(pair & found) == 1]:
        found = found.union(*joined)
    return sorted((by_id.get(id, memory) for id in found), key=lambda each: each.serial)
