"""The two things that Palace stores: memories, and the events that change them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, Literal, NewType, TypeVar, get_args

Standing = Literal["advisory", "candidate", "authoritative"]
MemoryState = Literal["active", "superseded", "archived", "forgotten", "quarantined"]
Tier = Literal["working", "episodic", "semantic", "procedural"]
Actor = Literal["person", "agent", "system", "import"]

STANDINGS: tuple[Standing, ...] = get_args(Standing)  # lowest first
STATES: tuple[MemoryState, ...] = get_args(MemoryState)
TIERS: tuple[Tier, ...] = get_args(Tier)
ACTORS: tuple[Actor, ...] = get_args(Actor)

CURRENT: tuple[MemoryState, ...] = ("active", "archived")
RECALLABLE: tuple[MemoryState, ...] = (*CURRENT, "superseded")

CLOCK_SKEW = timedelta(minutes=5)
"""A time that is no further ahead than this is taken for now, by another clock."""

USES = ("used", "useful", "wrong")
"""The types of event that change nothing. `Palace.events` shows them, and `Palace.log` does not."""

APPLICATION_STATE = "application-state"
"""The kind for a program's own values: never altered, and left alone by systems and contexts."""

RECORDS = ("entity", "link", APPLICATION_STATE)
"""The kinds that say what they say in their `data`, and not in a wording."""

CORRECTION, REPEAT = "correction", "repeat"
"""The flags of a memory that says nothing new, though it supersedes another."""

STATEMENT = "statement"
"""The kind for a sentence that was kept from a turn. It is listed only when it is asked for."""

REMOTE_SOURCE = "remote_source"
"""The flag of a memory whose source is a remote caller's word, and no file of this machine."""

LINKED = "linked:"
"""Begins the flag of a memory that was read from a linked palace."""

Cursor = NewType("Cursor", str)
"""A place in the log. Only the store that made it can read it."""

START = Cursor("")
"""The place before the first event."""

_BASE32 = b"abcdefghijklmnopqrstuvwxyz234567" * 8
"""A character for each value of a byte."""


def new_id() -> str:
    """Eighty random bits, so that stores can merge, and a short prefix tells ids apart."""
    return os.urandom(16).translate(_BASE32).decode("ascii")


Record = TypeVar("Record")


def assemble(kind: type[Record], values: dict[str, Any]) -> Record:
    """A frozen dataclass that takes over `values`, which must hold each of its fields.

    Its own constructor sets them one slow call at a time, which shows in bulk.
    """
    record = object.__new__(kind)
    object.__setattr__(record, "__dict__", values)
    return record


def outranks(standing: Standing, other: Standing) -> bool:
    return STANDINGS.index(standing) > STANDINGS.index(other)


@dataclass(frozen=True, kw_only=True)
class Memory:
    """Verbatim text, where it came from, and how it stands now."""

    # What was written. This never changes, except that an erased heading is cut out.
    id: str
    text: str
    kind: str = "note"
    scope: str = ""
    key: str | None = None
    tier: Tier = "semantic"
    tags: tuple[str, ...] = ()
    importance: float = 0.5
    data: Mapping[str, Any] = field(default_factory=dict, hash=False)
    speaker: str | None = None
    session: str | None = None
    position: int | None = None
    """Its place in its session, since many turns share one timestamp."""
    source: str | None = None
    headings: tuple[str, ...] = ()
    external_id: str | None = None
    derived_from: tuple[str, ...] = ()
    supersedes: str | None = None
    at: datetime
    """When it happened."""
    recorded_at: datetime
    """When Palace learned of it."""
    actor: Actor = "person"
    flags: tuple[str, ...] = ()
    """What the guards found, such as "secret:jwt"."""
    searchable: bool = True

    # How it stands. Only an event changes these.
    state: MemoryState = "active"
    standing: Standing = "authoritative"
    revision: int | None = None
    lines: tuple[int, int] | None = None
    """Its first and last line in `source`, which move as the file is edited."""
    superseded_by: str | None = None
    valid_until: datetime | None = None
    """When it stopped being true."""
    superseded_at: datetime | None = None
    """When Palace learned that it had."""
    conflicts_with: str | None = None
    """The memory that this one would replace, if a person approves."""
    pinned: bool = False
    """It is never archived for being cold."""

    serial: int = field(default=0, compare=False, repr=False)
    """The number by which indexes know it. Local to one store, and never used twice."""

    @property
    def indexed_text(self) -> str:
        """What indexes read: a passage is also found by the headings above it."""
        return "\n".join((*self.headings, self.text)) if self.headings else self.text

    @property
    def keyword_text(self) -> str:
        """By keyword, it is also found by its tags, and by its file's name and folder."""
        file = "/".join(self.source.replace("\\", "/").split("/")[-2:]) if self.source else ""
        return " ".join((self.indexed_text, *self.tags, file)).rstrip()

    @property
    def linked(self) -> str | None:
        """The other palace that it was read from, if any: "project" or "shared"."""
        return next((f.removeprefix(LINKED) for f in self.flags if f.startswith(LINKED)), None)

    @property
    def only_doubts(self) -> bool:
        """It may contradict `conflicts_with`, but was not written to replace it."""
        is_aimed = self.key or (self.supersedes and not self.is_rewording)
        return self.conflicts_with not in (None, self.supersedes) and not is_aimed

    @property
    def is_rewording(self) -> bool:
        """It corrects or repeats what it supersedes, which was therefore not reversed."""
        return CORRECTION in self.flags or REPEAT in self.flags

    @property
    def is_suspicious(self) -> bool:
        """A guard found that it tries to instruct a model, by a kind that begins "injection"."""
        return any(flag.startswith("injection") for flag in self.flags)

    @property
    def belongs_in_indexes(self) -> bool:
        return self.searchable and self.state in RECALLABLE

    def is_ahead_of(self, now: datetime) -> bool:
        """Whether it was given a date that has yet to come, be the clock right or not."""
        return self.at - max(now, self.recorded_at) > CLOCK_SKEW

    def to_dict(self) -> dict[str, Any]:
        """The memory as JSON values."""
        names = (each.name for each in fields(self) if each.name != "serial")
        return {name: _as_json(getattr(self, name)) for name in names}


def restates(memory: Memory, source: Memory) -> bool:
    """Whether a system took it, word for word, from `source`."""
    is_derived = memory.actor == "system" and source.id in memory.derived_from
    return is_derived and memory.text in source.text


CHANGEABLE = (
    "state",
    "standing",
    "revision",
    "lines",
    "superseded_by",
    "valid_until",
    "superseded_at",
    "conflicts_with",
    "pinned",
)
"""The fields of a memory that events set. None of them can hold a user's words."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """One change to one memory. Applying each event's `changes` in order gives today's state."""

    id: str
    type: str
    """What happened: "stored", "superseded", "forgotten", "restored", "erased" and so on."""
    subject: str
    """The id of the memory."""
    scope: str | None
    """None once everything in the scope has been erased, and its name with it."""
    actor: Actor
    at: datetime
    changes: Mapping[str, Any] = field(default_factory=dict, hash=False)
    serial: int = field(default=0, compare=False, repr=False)
    """The subject's serial."""
    cursor: Cursor = field(default=START, compare=False, repr=False)
    """The place just after this event."""

    def to_dict(self) -> dict[str, Any]:
        """The event as JSON values."""
        names = ("id", "type", "subject", "scope", "actor", "at")
        changes = {name: _as_json(value) for name, value in self.changes.items()}
        return {name: _as_json(getattr(self, name)) for name in names} | {"changes": changes}


def _as_json(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value
