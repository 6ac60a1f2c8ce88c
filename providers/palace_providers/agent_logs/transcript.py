"""What every reader returns, and the JSON lines that it is read from."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from palace_providers.json_fields import PADDING, Record, parsed, redecoded

if TYPE_CHECKING:
    from palace_core import Action

_MAX_LINE_BYTES = 2**26


@dataclass(frozen=True)
class Turn:
    """One message, or one finished tool call."""

    session: str | None
    role: str
    """"user" or "assistant", or "tool" for an action, which has no parts."""
    parts: tuple[str, ...]
    """The pieces in which the host wrote it."""
    at: datetime | None
    offset: int
    """Reading from this byte yields this turn first."""
    action: Action | None = None
    is_scheduled: bool = False
    """It follows a prompt that no person typed."""

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts)


@dataclass
class Transcript:
    """What was said and done in a stretch of one log."""

    turns: list[Turn] = field(default_factory=list)
    actions: list[Turn] = field(default_factory=list)
    """The finished tool calls, each at the offset of its call."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many records gave no turn, by reason."""
    end: int = 0
    """The byte from which to read on when the file has grown."""
    folder: str | None = None
    """Where the agent was working."""
    forked_from: str | None = None
    """The session whose turns it begins by repeating."""
    is_scheduled: bool = False
    """The last prompt was not a person's."""
    running: int | None = None
    """The offset of the first tool call whose result is still to be logged."""

    def note_running(self, calls: Iterable[tuple[int, Record]]) -> None:
        """A finished call has no record. One that a turn has followed was abandoned."""
        last = max((turn.offset for turn in self.turns), default=-1)
        self.running = min((at for at, call in calls if call and at > last), default=None)

    def in_order(self) -> list[Turn]:
        """Turns and actions together."""
        return sorted([*self.turns, *self.actions], key=lambda turn: turn.offset)

    def records(self, path: Path, start: int = 0) -> Iterator[tuple[int, Record]]:
        """Each record with its offset. It counts bad lines, and moves `end` past whole ones."""
        self.end, found = start, False
        for line, size in _unpacked_lines(path) if is_compressed(path) else _lines(path, start):
            offset, record = self.end, parsed(redecoded(line))
            is_whole = line.endswith(("\n", "\r"))
            self.end += size if is_whole else 0
            if record is not None:
                found = True
                yield offset, record
            elif line.strip(PADDING):
                self.skipped["bad line" if is_whole else "unfinished line"] += 1
            if not is_whole:  # the file may have grown meanwhile, by the rest of this line
                break
        if self.skipped["bad line"] > 1 and not (start or found):
            from palace_core import InvalidInputError

            raise InvalidInputError(
                f"{path} is not a transcript: one JSON object a line. "
                "Use the file as its agent wrote it."
            )


def first_records(path: Path, count: int) -> Iterator[Record]:
    return (record for _, record in islice(Transcript().records(path), count))


def is_compressed(path: Path) -> bool:
    """Such a log no longer grows, and is always read from its start."""
    return path.name.lower().endswith(".jsonl.zst")


def load_zstd() -> ModuleType:
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def _lines(path: Path, start: int) -> Iterator[tuple[str, int]]:
    from palace_core.plugin import open_text  # a hook that reads nothing need not import this

    with open_text(path, start) as file:
        for line in file:
            yield line, len(line.encode(file.encoding, file.errors or "strict"))


def _unpacked_lines(path: Path) -> Iterator[tuple[str, int]]:
    zstd = load_zstd()
    try:
        with zstd.open(path) as file:
            while line := file.readline(_MAX_LINE_BYTES):
                yield line.decode("utf-8", "surrogateescape").rstrip("\n") + "\n", len(line)
    except (EOFError, zstd.ZstdError):
        yield "the damaged rest\n", 0  # counted as a bad line
