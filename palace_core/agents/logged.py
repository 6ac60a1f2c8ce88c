"""What a `ChatSource` finds in a file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from palace_core.agents.callers import Caller
from palace_core.agents.capture import Message


@dataclass(frozen=True)
class LoggedMessage(Message):
    """A message as a chat log has it."""

    id: str | None = None
    """The format's own. Leave it out for a host that captures, whose turns go by their words."""
    parts: tuple[str, ...] = ()
    """The pieces of its text, if some of them may have been stored without the rest."""


@dataclass(frozen=True)
class Chat:
    """A conversation, or in a log that grows, a stretch of one."""

    caller: Caller
    """As the host gives it when it captures. It has a session, and decides the scope."""
    messages: Sequence[LoggedMessage]
    title: str | None = None
    forked_from: str | None = None
    """The session whose turns it begins by repeating."""
    resume_at: int | None = None
    """Once this is stored, nothing before that byte need be read again."""


@dataclass
class Visit:
    """One reading of one file."""

    start: int = 0
    """The last `Chat.resume_at`, if the file has only grown since."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many records were not dialogue, by reason."""
    damaged: int = 0
    """How many lines or records could not be read."""
