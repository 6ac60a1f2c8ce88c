"""How far each transcript has been captured. A hook is a new process, so it is kept in a file."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from palace_core import Message
from palace_core.plugin import explained, make_private_folder, write_atomically
from palace_providers.agent_logs.transcript import Turn

_REMEMBERED = 256
_TRIES = 3


@dataclass
class Bookmark:
    """A position in a transcript. It holds no words, as they have not yet passed the guards."""

    offset: int = 0
    ahead: list[str] = field(default_factory=list)
    """Digests of what was captured from an event, before the transcript had it."""
    forked_at: float = 0
    """Earlier turns are copies of the parent conversation's."""
    failures: int = 0
    told: list[str] = field(default_factory=list)
    """The errors whose fix the agent has been given."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Losing one costs only time: capture knows the turns that it has stored."""
        try:
            saved = cls(**json.loads(path.read_bytes()))
            return cls(
                int(saved.offset),
                list(saved.ahead),
                float(saved.forked_at),
                int(saved.failures),
                list(saved.told),
            )
        except (OSError, ValueError, TypeError, OverflowError, RecursionError):
            return cls()

    def save(self, path: Path) -> None:
        make_private_folder(path.parent)
        with explained("write", path):
            write_atomically(path, json.dumps(asdict(self)).encode())

    def note(self, message: Message) -> None:
        self.ahead = [*self.ahead, _digest(message.role, [message.text])][-_REMEMBERED:]

    def is_parents(self, turn: Turn) -> bool:
        return turn.at is not None and turn.at.timestamp() < self.forked_at

    def uncaptured(self, turn: Turn) -> str:
        """An event carries a whole turn or only its last parts, joined in its own way."""
        for count in range(len(turn.parts)):
            if _digest(turn.role, turn.parts[count:]) in self.ahead:
                return "\n\n".join(turn.parts[:count])
        return turn.text

    def advance(self, offset: int, succeeded: bool) -> None:
        """What failed is read again, but not for ever: a guard may always refuse it."""
        self.failures = 0 if succeeded else (self.failures + 1) % _TRIES
        if not self.failures:
            self.offset = offset


def bookmark_path(home: Path, subject: Path | str) -> Path:
    """By the transcript, or by the session's id if it has none."""
    whose = subject.resolve().as_posix() if isinstance(subject, Path) else subject
    name = hashlib.sha256(ascii(whose).encode()).hexdigest()[:24]
    return home / "bookmarks" / f"{name}.json"


def _digest(role: str, parts: Iterable[str]) -> str:
    unspaced = "".join("".join(parts).split())
    return hashlib.sha256(f"{role}:{unspaced}".encode()).hexdigest()[:12]
