"""The routes that change the store, each as the person who owns it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from palace_core import ConflictError, InvalidInputError, Memory, Palace, Receipt
from palace_core.plugin import START, Cursor, owner_of
from palace_providers.systems import forgetting
from palace_providers.systems.skills import approve_skill, reject_skill
from palace_web import places
from palace_web.cards import Json, card, require, stamp
from palace_web.catalogue import Catalogue, queue_of
from palace_web.memories import MOST_SELECTED
from palace_web.messages import for_people
from palace_web.moving import Move

Action = Literal[
    "pin",
    "unpin",
    "forget",
    "restore",
    "move",
    "unhelpful",
    "wrong",
    "approve",
    "keep_both",
    "reject",
]
Selection = Annotated[dict[str, str], Field(min_length=1, max_length=MOST_SELECTED)]
"""Ids, each with the stamp that the page showed."""
Ids = Annotated[list[str], Field(min_length=1, max_length=MOST_SELECTED)]

_CHANGED = "It has changed since it was shown. Look again."
_LISTED = 160
"""Characters of each memory that an erasure lists."""


@contextmanager
def _undoable(catalogue: Catalogue) -> Iterator[Json]:
    """One transaction. The reply that it yields gets the two places in the log to undo between."""
    reply: Json = {}
    with catalogue.palace.transaction():
        start = catalogue.journal.store.head()
        yield reply
        reply["undo"] = {"start": start, "end": catalogue.journal.store.head()}


def undo(catalogue: Catalogue, end: Cursor, start: Cursor = START) -> None:
    catalogue.journal.undo(start, end)


def _scope(catalogue: Catalogue, place: str) -> str:
    return places.scope_named(place, catalogue.read().tally("scope"))


def remember(catalogue: Catalogue, text: str, place: str = "", kind: str = "") -> Json:
    scope, palace = _scope(catalogue, place), catalogue.palace
    return _stored(
        catalogue, partial(palace.remember, text, scope=scope, kind=kind.strip() or None)
    )


def correct(catalogue: Catalogue, id: str, text: str) -> Json:
    require(catalogue.palace, id)
    return _stored(catalogue, partial(catalogue.palace.correct, id, text))


def _stored(catalogue: Catalogue, write: Callable[[], Receipt]) -> Json:
    with _undoable(catalogue) as reply:
        receipt = write()
    notes = [for_people(catalogue.palace, finding.message) for finding in receipt.findings]
    if receipt.memory is None:
        raise InvalidInputError(" ".join(notes))
    return reply | {"outcome": receipt.outcome, "memory": card(receipt.memory), "notes": notes}


def change(
    catalogue: Catalogue, action: Action, seen: Selection, place: str = "", overwrite: bool = False
) -> Json:
    """Those that it does not suit, or that have changed since they were shown, are left alone."""
    palace, done, refusals = (
        catalogue.palace,
        list[str](),
        list[ConflictError | InvalidInputError](),
    )
    move = Move(palace, catalogue.journal, _scope(catalogue, place)) if action == "move" else None
    with _undoable(catalogue) as reply:
        found = (palace.get(id, include_forgotten=True) for id in seen)
        chosen = [m for m in found if m and not m.linked and stamp(m) == seen[m.id]]
        refusals += [ConflictError(_CHANGED)] * (len(seen) - len(chosen))
        for memory in _in_order(chosen):
            try:
                with palace.transaction():
                    if move:
                        move.take(memory)
                    else:
                        _act(palace, require(palace, memory.id), action, overwrite)
                done.append(memory.id)
            except (ConflictError, InvalidInputError) as refusal:
                refusals.append(refusal)
        if not done:
            raise refusals[0]
    return reply | {
        "done": len(done),
        "skipped": len(refusals),
        "reason": for_people(palace, str(refusals[0])) if refusals else None,
        "memory": card(require(palace, done[0])),
        "place": move and places.name_of(require(palace, move.copies[done[0]]).scope),
    }


def _in_order(memories: list[Memory]) -> list[Memory]:
    """Conversations first, as they were held, since what was derived from a turn follows it."""
    began = {m.session: m.at for m in sorted(memories, key=lambda m: m.at, reverse=True)}
    return sorted(
        memories, key=lambda m: (m.session is None, began[m.session], m.position or 0, m.serial)
    )


def _act(palace: Palace, memory: Memory, action: Action, overwrite: bool) -> None:
    if action in ("approve", "keep_both", "reject"):
        _decide(palace, memory, action, overwrite)
    elif action == "pin":
        forgetting.pin(palace, memory.id)
    elif action == "unhelpful":
        palace.archive(memory.id)
    elif action == "wrong":
        palace.record_use([memory.id], "wrong")
        palace.forget(memory.id)
    else:
        getattr(palace, action)(memory.id)


def _decide(palace: Palace, memory: Memory, verdict: Action, overwrite: bool) -> None:
    if (queue := queue_of(memory)) is None:
        raise ConflictError("It is not waiting for a verdict.")
    if queue == "skills":
        owners = palace.within(owner) if (owner := owner_of(memory.scope)) else palace
        if verdict == "reject":
            reject_skill(owners, memory.id)
        else:
            approve_skill(owners, memory.id, overwrite)
    elif verdict == "reject":
        palace.reject(memory.id)
    else:
        palace.approve(memory.id, keep_both=verdict == "keep_both")


def erasable(catalogue: Catalogue, ids: Ids) -> list[Json]:
    """Everything that erasing these would destroy."""
    return [_listed(memory) for memory in _doomed(catalogue.palace, ids)]


def erase(catalogue: Catalogue, ids: Ids, listed: list[str]) -> Json:
    """It takes no more than was `listed`, but for what systems have since made of that."""
    palace, agreed = catalogue.palace, set(listed)
    if any(m.id not in agreed and m.actor != "system" for m in _doomed(palace, ids)):
        raise ConflictError("More would go than was listed, so nothing was erased. Look again.")
    erasure = palace.erase(ids)

    def kept(ids: tuple[str, ...]) -> list[Json]:
        return [_listed(m) for id in ids if (m := palace.get(id, include_forgotten=True))]

    others = {"also_in": kept(erasure.also_in), "predecessors": kept(erasure.predecessors)}
    return erasure.to_dict() | others


def _doomed(palace: Palace, ids: list[str]) -> list[Memory]:
    for id in ids:
        require(palace, id)
    return [require(palace, id) for id in palace.erase(ids, dry_run=True).ids]


def _listed(memory: Memory) -> Json:
    shown = card(memory, length=_LISTED)
    return {name: shown[name] for name in ("id", "text", "kind", "scope", "state")}
