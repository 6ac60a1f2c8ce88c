"""Stores the turns of a conversation, once each, however often a host hands them over."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import TypeVar

from palace_core import limits
from palace_core.agents import pausing
from palace_core.agents.callers import Caller
from palace_core.agents.repeats import unheard_marks
from palace_core.blobs import without_blobs
from palace_core.checks import When
from palace_core.context.quoting import without_fences
from palace_core.errors import StoreError
from palace_core.plugin_loader import boundary
from palace_core.text import normalise
from palace_core.view import View
from palace_core.write import commit, duplicates, spool
from palace_core.write.draft import Draft
from palace_core.write.guards import redact_together
from palace_core.write.receipts import Receipt

SPOKEN = ("user", "assistant")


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
    """One message of a conversation, as a host hands it over."""

    role: str
    """Only the words of "user" and "assistant" are captured. A host may pass the rest."""
    text: str
    at: When | None = None
    speaker: str | None = None
    """Who the user is, where there are several."""
    action: Action | None = field(default=None, kw_only=True)
    """A finished tool call, as in `Message("tool", "", at, action=Action(command="make"))`."""
    id: str | None = field(default=None, kw_only=True)
    """With one, it is stored once, however often and however late it is handed over again."""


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
        pausing.pauses(view, caller.folder),
        replace(view, actor="system", serves_a_model=False).palace,
    )
    for exchange in exchanges(messages):
        timed = ((each, view.moment("at", each.at)) for each in exchange if each.action)
        actions = [replace(each, at=at) for each, at in timed if not was_paused(at)]
        for plugin, hook in view.backend.plugins.implementations("record_actions").items():
            with boundary() as fault:
                hook(palace=palace, caller=caller, messages=actions)
            if isinstance(fault.error, StoreError):  # so that the host hands them over again
                raise fault.error
            view.backend.failures.note(f"actions:{plugin}", fault)


def turns(
    view: View,
    session: str | None,
    messages: Iterable[Message],
    repeats: Counter[str] | None = None,
    more: Mapping[str, object] | None = None,
) -> Iterator[Draft | Receipt]:
    """Numbered as if they were the whole history. For less than that, see `repeats.numbered`.

    `repeats` counts what was said before these messages, and is kept up to date.
    """
    repeats = Counter() if repeats is None else repeats
    for message in messages:
        text = without_fences(message.text).strip() if message.role in SPOKEN else ""
        speaker = (message.role == "user" and message.speaker) or message.role
        text = _storable(view, text)
        for start in range(0, len(text), limits.TEXT_CHARACTERS):
            details = {"kind": "turn", "standing": "advisory", "speaker": speaker, "at": message.at}
            part = text[start : start + limits.TEXT_CHARACTERS]
            item = {**(more or {}), **details, "text": part, "session": session}
            item |= {"data": {"message": message.id}} if message.id else {}
            draft = commit.prepare_item(view, item)
            if isinstance(draft, Draft):
                words = json.dumps([draft.session, message.role, normalise(draft.text)])
                digest = hashlib.sha256(words.encode()).hexdigest()[:24]
                repeats[digest] += 1
                draft = replace(draft, external_id=f"turn:{digest}:{repeats[digest]}")
            yield draft


def _storable(view: View, text: str) -> str:
    """Without blobs. Secrets go first, as no guard knows what a cut or a blob leaves of a key."""
    is_long = len(text) > limits.TEXT_CHARACTERS
    if not is_long and without_blobs(text) == text:
        return text
    [redacted], _ = redact_together(view, [text])
    kept = without_blobs(redacted, keep_lines=False)
    return kept if is_long or kept != redacted else text  # the write then flags its secret


def unstored(view: View, drafts: list[Draft]) -> list[Draft]:
    """Those that were neither stored nor passed over."""
    unheard = spool.marks(view.backend, [m for d in drafts for m in unheard_marks(d)]).keys()
    return [d for d in drafts if unheard.isdisjoint(unheard_marks(d)) and not is_stored(view, d)]


def store(view: View, new: list[Draft]) -> int:
    """How many were stored. If the store cannot take them now, they wait in the spool."""
    if not new:
        return 0
    try:
        spool.drain(view.backend)  # earlier turns first
        receipts = commit.commit_all(view, new, commit.commit)
    except StoreError:
        spool.keep(view.backend, new)
        raise
    return sum(receipt.outcome in ("stored", "quarantined") for receipt in receipts)


def passed_over(view: View, drafts: list[Draft]) -> dict[str, str]:
    """The marks that keep these out for good, each with the time at which it was said."""
    now, new = view.now(), unstored(view, drafts)
    return {mark: str((d.at or now).timestamp()) for d in new for mark in unheard_marks(d)}


def is_stored(view: View, draft: Draft) -> bool:
    if duplicates.find(view, draft):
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
        (duplicate.text, duplicate.speaker) == (draft.text, draft.speaker)
        and duplicate.session != draft.session
        for duplicate in view.store.memories(moment)
    )
