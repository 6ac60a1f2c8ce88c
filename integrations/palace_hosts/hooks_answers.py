"""Answers one event: with context for the model, and one short line for the user."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from palace_core import Caller, InvalidInputError, Palace, PalaceError
from palace_core.plugin import Config, make_private_folder
from palace_hosts.hooks import Hook, open_store
from palace_hosts.hooks_adapters import ADAPTERS
from palace_hosts.hooks_events import HookEvent
from palace_hosts.plugin import HookSettings

_FAILED = "Palace: memory failed. Run `palace doctor` to see why."
_SEEN_BY_THE_USER = ("SessionStart", "UserPromptSubmit", "Stop")
"""A failure is told at these. At every tool call it would be too often."""


@dataclass(frozen=True)
class Answer:
    """What a hook has for the model, for the user, and for standard error."""

    context: str
    line: str
    failures: list[str]


def answer(home: str | None, host: str, event: HookEvent) -> Answer:
    context, line = "", ""
    try:
        with open_store(home) as palace:
            hooks = [Hook(palace, host, each) for each in _events(palace, host, event)]
            context = "\n\n".join(filter(None, [hook.answer() for hook in hooks]))
            failures = [failure for hook in hooks for failure in hook.failures]
            count = sum(each.startswith("- ") for each in context.split("\n"))
            if count and Config(palace.home, {}).table("hooks", HookSettings).announce:
                line = f"Palace: recalled {count} {'memory' if count == 1 else 'memories'}."
    except PalaceError as error:
        failures = [str(error)]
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
