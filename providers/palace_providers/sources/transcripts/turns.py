"""What every reader returns."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from palace_core import Action


@dataclass(frozen=True)
class Turn:
    session: str | None
    role: str
    """"user" or "assistant", or "tool" for an action, which has no parts."""
    parts: tuple[str, ...]
    """The pieces in which the host wrote it."""
    at: datetime | None
    id: str
    """The host's own, or else its place in the file."""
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

    def in_order(self) -> list[Turn]:
        """Turns and actions together."""
        return sorted([*self.turns, *self.actions], key=lambda turn: turn.offset)
