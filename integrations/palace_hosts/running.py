"""Starts a coding agent with the wake-up context, and finds the transcripts that it wrote."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from palace_core import NotAllowedError
from palace_hosts import codex_profile
from palace_hosts.hooks_events import HookEvent
from palace_providers.agent_logs import claude_code, codex
from palace_providers.agent_logs.transcript import Transcript

CONTEXT_FILE = "PALACE_CONTEXT_FILE"

_FROM_KEYBOARD = ("SIGINT", "SIGQUIT", "SIGBREAK")
_PASSED_ON = (*_FROM_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")

Sizes = dict[Path, int]


@dataclass(frozen=True)
class Agent:
    """A coding agent that `palace run` can give context to, and capture from."""

    host: str
    folder_variable: str
    default_folder: str
    transcripts: str
    """A pattern, under its folder."""
    read: Callable[[Path], Transcript]
    resuming: frozenset[str]
    """The arguments with which it adds to an old transcript."""
    with_context: Callable[[Path, Path, Sequence[str]], AbstractContextManager[list[str]]]
    """Its arguments, from its folder, the context's file and the user's. They hold no memory."""

    @property
    def folder(self) -> Path:
        return Path(os.environ.get(self.folder_variable) or self.default_folder).expanduser()

    def sizes(self) -> Sizes:
        sizes: Sizes = {}
        for path in self.folder.glob(self.transcripts):
            with suppress(OSError):
                sizes[path] = path.stat().st_size
        return sizes

    def endings(self, before: Sizes, arguments: Sequence[str]) -> Iterator[HookEvent]:
        """An event for each conversation that was begun, or resumed, in this folder."""
        resumed = any(each.partition("=")[0] in self.resuming for each in arguments)
        for path, size in self.sizes().items():
            if path not in before or (resumed and size != before[path]):
                log = self.read(path)
                if log.turns and log.folder and Path(log.folder).resolve() == Path.cwd().resolve():
                    session = log.turns[-1].session or path.stem
                    yield HookEvent("SessionEnd", session, log.folder, str(path))


def _for_claude(
    _: Path, context: Path, arguments: Sequence[str]
) -> AbstractContextManager[list[str]]:
    if any("--append-system-prompt" in each for each in arguments):
        raise NotAllowedError("you gave --append-system-prompt.")
    return nullcontext(["--append-system-prompt-file", str(context), *arguments])


AGENTS = {
    "claude": Agent(
        host="claude-code",
        folder_variable="CLAUDE_CONFIG_DIR",
        default_folder="~/.claude",
        transcripts="projects/*/*.jsonl",
        read=claude_code.read,
        resuming=frozenset({"-c", "--continue", "-r", "--resume", "--from-pr"}),
        with_context=_for_claude,
    ),
    "codex": Agent(
        host="codex",
        folder_variable="CODEX_HOME",
        default_folder="~/.codex",
        transcripts="sessions/**/rollout-*.jsonl",
        read=codex.read,
        resuming=frozenset({"resume"}),
        with_context=codex_profile.with_context,
    ),
}
"""By the name of the program."""


def run(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """Its exit code, or 128 and the number of the signal that ended it, as a shell has it."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if child is None:
            early.append(number)
        elif not (signal.Signals(number).name in _FROM_KEYBOARD and _is_in_foreground()):
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    # What is ignored, as under nohup, must stay so for the child.
    handled = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, pass_on) for number in handled}
    try:
        child = subprocess.Popen(command, env={**os.environ, **variables})
        for number in early:
            child.send_signal(number)
        code = child.wait()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return code if code >= 0 else 128 - code


def _is_in_foreground() -> bool:
    """Then the child has had the signal too, and would take a second one as "quit now"."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
