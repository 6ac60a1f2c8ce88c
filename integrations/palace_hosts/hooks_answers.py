"""Answers one event: with context for the model, and one short line for the user."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from palace_core import Caller, InvalidInputError, Palace, PalaceError
from palace_core.plugin import make_private_folder
from palace_hosts.hooks import Delivery, Hook, open_store
from palace_hosts.hooks_adapters import ADAPTERS
from palace_hosts.hooks_events import HookEvent
from palace_hosts.plugin import HookSettings

LEAVING_WORK = ("SessionStart", "Stop", "PreCompact")
"""After these, indexes and systems catch up."""

_FAILED = "Palace: memory failed. Run `palace doctor` to see why."
_SEEN_BY_THE_USER = ("SessionStart", "UserPromptSubmit", "Stop")
"""A failure is told at these. At every tool call it would be too often."""


@dataclass(frozen=True)
class Answer:
    """What a hook has for the model, for the user, and for standard error."""

    context: str
    line: str
    failures: list[str]


def answer(home: str | None, host: str, event: HookEvent, delivery: Delivery | None) -> Answer:
    try:
        with open_store(home) as palace:
            return answer_with(palace, host, event, delivery)
    except PalaceError as error:
        return _answer(event, "", "", [str(error)])


def answer_with(palace: Palace, host: str, event: HookEvent, delivery: Delivery | None) -> Answer:
    hooks = [Hook(palace, host, each, delivery) for each in _events(palace, host, event)]
    contexts = [hook.answer() for hook in hooks]
    # What a warm process found counts as shown, so it would not be found again.
    told = delivery.told if delivery else ()
    context = "\n\n".join(filter(None, told if any(told) else contexts))
    count, line = sum(each.startswith("- ") for each in context.split("\n")), ""
    failures = [failure for hook in hooks for failure in hook.failures]
    try:
        if count and palace.config.table("hooks", HookSettings).announce:
            line = f"Palace: recalled {count} {'memory' if count == 1 else 'memories'}."
    except PalaceError as error:
        failures.append(str(error))
    return _answer(event, context, line, failures)


def _answer(event: HookEvent, context: str, line: str, failures: list[str]) -> Answer:
    has_failed = failures and event.hook_event_name in _SEEN_BY_THE_USER
    return Answer(context, _FAILED if has_failed else line, failures)


def record_refusal(home: str | None, host: str, reason: str) -> None:
    """So that it shows in `palace status`, until the host's next good event."""
    with (
        suppress(PalaceError),
        open_store(home) as palace,
        palace.conversation(Caller(host=host)).attempt("hook"),
    ):
        raise InvalidInputError(reason)


def _events(palace: Palace, host: str, event: HookEvent) -> list[HookEvent]:
    """A host that takes no context after a compaction gets the wake-up with the next prompt."""
    if not ADAPTERS[host].restarts:
        flag = _compaction_flag(palace.home, host, event)
        with suppress(OSError, PalaceError):
            if event.hook_event_name == "PreCompact":
                make_private_folder(flag.parent)
                flag.touch()
            elif event.hook_event_name == "UserPromptSubmit":
                flag.unlink()
                return [replace(event, hook_event_name="SessionStart", source="compact"), event]
    return [event]


def _compaction_flag(home: Path, host: str, event: HookEvent) -> Path:
    name = hashlib.sha256(f"{host}:{event.session_id}".encode()).hexdigest()[:24]
    return home / "bookmarks" / f"{name}.compacted"
