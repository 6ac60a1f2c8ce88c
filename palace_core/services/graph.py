"""`Palace.graph`: entities and their links."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from palace_core.checks import When
from palace_core.model import Memory

Direction = Literal["outgoing", "incoming", "both"]


@dataclass(frozen=True)
class Entity:
    """A person or a thing, with its names."""

    name: str
    kind: str
    aliases: tuple[str, ...]
    memory: Memory
    """Its current revision. Forget or erase that to do so to the entity."""

    @classmethod
    def of(cls, memory: Memory) -> "Entity":
        return cls(memory.text, memory.data["kind"], tuple(memory.data["aliases"]), memory)

    @property
    def awaits_review(self) -> bool:
        """This is only a proposal: nothing changes until a person approves `memory`."""
        return self.memory.conflicts_with is not None


@dataclass(frozen=True)
class Link:
    """A relation between two entities, which holds for a time."""

    subject: str
    relation: str
    object: str
    since: datetime
    until: datetime | None
    """It held from `since` until just before this. `memory.recorded_at` is when that was known."""
    memory: Memory

    @classmethod
    def of(cls, memory: Memory) -> "Link":
        data = memory.data
        until = data["until"] and datetime.fromisoformat(data["until"])
        return cls(data["subject"], data["relation"], data["object"], memory.at, until, memory)

    @property
    def awaits_review(self) -> bool:
        """This is only a proposal: nothing changes until a person approves `memory`."""
        return self.memory.conflicts_with is not None

    def holds_at(self, moment: datetime) -> bool:
        return self.since <= moment and (self.until is None or moment < self.until)


@dataclass(frozen=True)
class LinkChange:
    """The beginning or the end of a link, on a timeline."""

    at: datetime
    change: Literal["began", "ended"]
    link: Link


@dataclass(frozen=True)
class Precursor:
    """Something that led to an entity, directly or not."""

    name: str
    depth: int
    """1 for a direct cause."""
    link: Link
    """The first step from it along a shortest way to the effect."""
    has_cause: bool
    """Something is known to have led to it in turn."""

    @property
    def influence(self) -> float:
        return 0.5 ** (self.depth - 1)


@dataclass(frozen=True)
class BlindSpot:
    """An entity that led to others, and has no known cause of its own."""

    name: str
    effects: tuple[str, ...]

    @property
    def severity(self) -> Literal["low", "medium", "high"]:
        return "high" if len(self.effects) > 2 else "medium" if len(self.effects) == 2 else "low"


class Graph(ABC):
    """The entities and links of one view."""

    @abstractmethod
    def entity(self, name: str) -> Entity | None:
        """By its name or an alias, in any case. The view's own scope comes first."""

    @abstractmethod
    def entities(
        self, containing: str | None = None, *, kind: str | None = None, limit: int | None = None
    ) -> list[Entity]:
        """In order of name: all, or those of a kind, or with `containing` in one of their names."""

    @abstractmethod
    def add_entity(
        self,
        name: str,
        kind: str = "thing",
        aliases: Iterable[str] = (),
        *,
        derived_from: str | None = None,
    ) -> Entity:
        """An entity that exists loses nothing. It gains the aliases, and a kind if it had none."""

    @abstractmethod
    def merge(self, name: str, into: str) -> Entity:
        """Make two entities one. The names and links of both, past ones too, are then `into`'s."""

    @abstractmethod
    def mentions(self, name: str, *, limit: int = 100) -> list[Memory]:
        """The memories that use one of an entity's names, newest first."""

    @abstractmethod
    def mentioned_in(self, id: str) -> list[Entity]:
        """The entities that a memory names."""

    @abstractmethod
    def link(
        self,
        subject: str,
        relation: str,
        object: str,
        *,
        since: When | None = None,
        until: When | None = None,
    ) -> Link:
        """Record that a link holds, adding its entities. One that is already open is returned."""

    @abstractmethod
    def invalidate(
        self, subject: str, relation: str, object: str, *, at: When | None = None
    ) -> list[Link]:
        """End a link, by default now. A merge may have made it several, and each is returned."""

    @abstractmethod
    def links(
        self,
        name: str,
        *,
        direction: Direction = "both",
        relation: str | None = None,
        as_of: When | None = None,
        known_at: When | None = None,
        history: bool = False,
    ) -> list[Link]:
        """An entity's links that hold `as_of`, by default now. `history` adds those of any time."""

    @abstractmethod
    def timeline(
        self, name: str | None = None, *, known_at: When | None = None, limit: int | None = None
    ) -> list[LinkChange]:
        """When the links of an entity, or all, began and ended: the last `limit`, oldest first."""

    @abstractmethod
    def precursors(
        self,
        name: str,
        max_depth: int = 3,
        *,
        as_of: When | None = None,
        known_at: When | None = None,
        history: bool = False,
    ) -> list[Precursor]:
        """What led to an entity, nearest first."""

    @abstractmethod
    def blind_spots(
        self, *, as_of: When | None = None, known_at: When | None = None, history: bool = False
    ) -> list[BlindSpot]:
        """Causes that nothing explains, those with the most effects first."""
