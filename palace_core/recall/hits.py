"""What recall returns."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from palace_core.model import Memory, assemble


@dataclass(frozen=True)
class Hit:
    """A memory that recall found, with its score and the reasons for that."""

    memory: Memory
    score: float
    """Comparable only with the other hits of the same recall."""
    why: Mapping[str, float]
    """What each signal added. They sum to the score."""
    _excerpt_of: Callable[[str], str] = field(repr=False, compare=False)

    @cached_property
    def excerpt(self) -> str:
        """The text, or of a long one the part that matches best."""
        return self._excerpt_of(self.memory.text)

    def to_dict(self) -> dict[str, Any]:
        ranking = {"score": self.score, "why": dict(self.why), "excerpt": self.excerpt}
        return self.memory.to_dict() | ranking


def own_copy(memory: Memory) -> Memory:
    """Of one that is in the cache, as whoever gets it may change its `data`."""
    return assemble(Memory, vars(memory) | {"data": deepcopy(memory.data) if memory.data else {}})


def for_caller(hit: Hit) -> Hit:
    return assemble(Hit, vars(hit) | {"memory": own_copy(hit.memory)})


class Hits(list[Hit]):
    """A list, best first."""

    def __init__(self, hits: Iterable[Hit] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(hits)
        self.notes = tuple(notes)
        """What the reader should know: that only keywords were used, or that nothing was found."""
