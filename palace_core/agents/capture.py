"""Stores the turns of a conversation, once each, however often a host hands them over."""

import hashlib
import json
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import count

from palace_core import limits
from palace_core.checks import When
from palace_core.context.quoting import without_fences
from palace_core.errors import StoreError
from palace_core.view import View
from palace_core.write import commit, spool
from palace_core.write.draft import Draft
from palace_core.write.fingerprints import normalise
from palace_core.write.receipts import Receipt

SPOKEN = ("user", "assistant")

_UNHEARD = "unheard:"
"""Marks a turn that was said during a pause, so that a later copy of the history is no way in."""


@dataclass(frozen=True, kw_only=True)
class Action:
    """What an agent did with a tool: it ran a command, changed files or planned."""

    command: str = ""
    purpose: str = ""
    """What the agent said that the command was for."""
    output: str = ""
    """All that the command printed. Only its telling lines are kept."""
    failed: bool = False
    exit_code: int | None = None
    files: tuple[str, ...] = ()
    """Those that it changed."""
    todo: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What is left to do, by the id of the task or list. An empty text closes one."""
    branch: str = ""
    """The git branch, if the host tells it."""


@dataclass(frozen=True)
class Message:
    role: str
    """Only the words of "user" and "assistant" are captured. A host may pass the rest."""
    text: str
    at: When | None = None
    speaker: str | None = None
    """Who the user is, where there are several."""
    action: Action | None = field(default=None, kw_only=True)
    """A finished tool call, as in `Message("tool", "", at, action=Action(command="make"))`."""


def turns(
    view: View,
    session: str | None,
    messages: Iterable[Message],
    repeats: Counter[str] | None = None,
    more: Mapping[str, object] | None = None,
) -> Iterator[Draft | Receipt]:
    """Hosts give one turn different ids on different paths, or none, so its words identify it.

    `repeats` counts what was said before these messages, and is kept up to date.
    """
    repeats = Counter() if repeats is None else repeats
    for message in messages:
        text = without_fences(message.text).strip() if message.role in SPOKEN else ""
        speaker = (message.role == "user" and message.speaker) or message.role
        for start in range(0, len(text), limits.TEXT_CHARACTERS):
            details = {"kind": "turn", "standing": "advisory", "speaker": speaker, "at": message.at}
            part = text[start : start + limits.TEXT_CHARACTERS]
            item = {**(more or {}), **details, "text": part, "session": session}
            draft = commit.prepare_item(view, item)
            if isinstance(draft, Draft):
                words = json.dumps([draft.session, message.role, normalise(draft.text)])
                digest = hashlib.sha256(words.encode()).hexdigest()[:24]
                repeats[digest] += 1
                draft = replace(draft, external_id=f"turn:{digest}:{repeats[digest]}")
            yield draft


def repeat(turn: Draft, number: int) -> Draft:
    """The same words, as said for the `number`th time in their session."""
    return replace(turn, external_id=f"{str(turn.external_id).rpartition(':')[0]}:{number}")


def as_new(view: View, drafts: list[Draft]) -> list[Draft]:
    """Number each as one more repeat of its words than was stored or passed over."""
    taken = spool.turn_ids(view.engine)

    def is_free(draft: Draft) -> bool:
        return not (
            (draft.scope, draft.external_id) in taken
            or spool.marks(view.engine, [unheard_mark(draft)])
            or commit.find_twin(view, draft)
        )

    def renumbered(draft: Draft) -> Draft:
        def is_unused(number: int) -> bool:
            return is_free(repeat(draft, number))

        # By halves, as "OK" may have been said thousands of times.
        free = next(2**n for n in count() if is_unused(2**n))
        new = repeat(draft, bisect(range(free), False, free // 2 + 1, key=is_unused))
        taken.add((new.scope, str(new.external_id)))
        return new

    return [renumbered(draft) for draft in drafts]


def unstored(view: View, drafts: list[Draft]) -> list[Draft]:
    """Those that were neither stored nor passed over."""
    unheard = spool.marks(view.engine, [unheard_mark(draft) for draft in drafts])
    return [d for d in drafts if unheard_mark(d) not in unheard and not is_stored(view, d)]


def store(view: View, new: list[Draft]) -> int:
    """How many were stored. If the store cannot take them now, they wait in the spool."""
    if not new:
        return 0
    try:
        spool.drain(view.engine)  # earlier turns first
        with view.engine.transaction():
            receipts = [commit.commit(view, draft) for draft in new]
    except StoreError:
        spool.keep(view.engine, new)
        raise
    return sum(receipt.outcome in ("stored", "quarantined") for receipt in receipts)


def passed_over(view: View, drafts: list[Draft]) -> dict[str, str]:
    """The marks that keep these out for good."""
    return dict.fromkeys(map(unheard_mark, unstored(view, drafts)), "")


def unheard_mark(draft: Draft) -> str:
    return (
        _UNHEARD + hashlib.sha256(f"{draft.scope}\0{draft.external_id}".encode()).hexdigest()[:12]
    )


def is_stored(view: View, draft: Draft) -> bool:
    if commit.find_twin(view, draft):
        return True
    if draft.at is None:
        return False
    # A forked or resumed conversation repeats its parent's turns, times and all.
    moment = view.query(
        scope=draft.scope,
        kinds=["turn"],
        since=draft.at,
        until=draft.at + timedelta(microseconds=1),
    )
    return any(
        (twin.text, twin.speaker) == (draft.text, draft.speaker) and twin.session != draft.session
        for twin in view.engine.store.memories(moment)
    )
