"""Stores the turns of a conversation, once each, however often a host hands them over."""

import hashlib
import json
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import count
from typing import TypeVar

from palace_core import limits
from palace_core.agents import pausing
from palace_core.agents.callers import Caller
from palace_core.checks import When
from palace_core.context.quoting import without_fences
from palace_core.errors import StoreError
from palace_core.loading import boundary
from palace_core.view import View
from palace_core.write import commit, spool
from palace_core.write.draft import Draft
from palace_core.write.fingerprints import normalise
from palace_core.write.guards import redact_together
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


_Message = TypeVar("_Message", bound=Message)


def exchanges(messages: Iterable[_Message]) -> Iterator[list[_Message]]:
    """Cut before each prompt that follows an action, so that actions are stored by their turns."""
    exchange: list[_Message] = []
    has_acted = False
    for message in messages:
        if has_acted and message.role == "user":
            yield exchange
            exchange, has_acted = [], False
        exchange.append(message)
        has_acted |= message.action is not None
    yield exchange


def record(view: View, caller: Caller, messages: Sequence[Message]) -> None:
    """Hand the actions among these to the plugins that keep a record of the work."""
    if not any(message.action for message in messages):
        return
    was_paused, palace = (
        pausing.pauses(view.engine.store, caller.folder),
        replace(view, actor="system", serves_a_model=False).palace,
    )
    for exchange in exchanges(messages):
        timed = ((each, view.moment("at", each.at)) for each in exchange if each.action)
        actions = [replace(each, at=at) for each, at in timed if not was_paused(at)]
        for plugin, hook in view.engine.plugins.implementations("record_actions").items():
            with boundary() as fault:
                hook(palace=palace, caller=caller, messages=actions)
            if isinstance(fault.error, StoreError):  # so that the host hands them over again
                raise fault.error
            if fault:
                view.engine.failures.record(f"actions:{plugin}", fault)
            else:
                view.engine.failures.clear(f"actions:{plugin}")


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
        if len(text) > limits.TEXT_CHARACTERS:
            [text], _ = redact_together(view, [text])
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
