"""What has been said since, so that no statement is shown without what may have outdated it."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT
from palace_providers.statements.topics import NOTES, statements_of, topic_of
from palace_providers.statements.words import in_common, weighted_terms
from palace_providers.systems.provenance import age

FIX = "fix"
"""The tag of a correction on the spot."""
_LONGEST_CHAIN = 50
_LIKELY = 0.5


def tag_for(id: str) -> str:
    """What may outdate that statement has this tag, by which the store finds it at once."""
    return f"updates:{id}"


class Updates:
    """Follows the links between statements, for one context. Odds under `least` do not count."""

    def __init__(self, palace: Palace, least: float = 0) -> None:
        self._palace = palace
        self._least = least
        self._next: dict[str, list[Memory]] = {}

    def of(self, statement: Memory) -> list[Memory]:
        """It, what may have changed it since, and what it corrects. The newest first."""
        return sorted(self.walk(statement), key=age, reverse=True)

    def walk(self, statement: Memory) -> Iterator[Memory]:
        """The same in no order, for a caller that may stop once they no longer fit."""
        found, waiting = {statement.id}, [statement]
        while waiting:
            yield (own := waiting.pop())
            if own.id not in self._next:
                self._next[own.id] = list({m.id: m for m in self._following(own)}.values())
            waiting += [each for each in self._next[own.id] if each.id not in found]
            found.update(each.id for each in self._next[own.id])

    def _following(self, statement: Memory) -> Iterator[Memory]:
        palace, data = self._palace, statement.data
        tagged = []
        if topic_of(statement) != "log" or self._has_corrected_figures:
            tagged = palace.list(kind=STATEMENT, tags=tag_for(statement.id), history=True)
        later = [m for m in tagged if m.data.get("updates", {}).get(statement.id, 0) >= self._least]
        named = [id for id, odds in data.get("updated_by", {}).items() if odds >= self._least]
        for other in (*later, *map(palace.get, filter(None, [*named, data.get("fixes")]))):
            # What replaced it in turn may not mention this one, so both are needed.
            if other and (current := as_it_stands(palace, other)):
                yield from {other.text: other, current.text: current}.values()

    @cached_property
    def _has_corrected_figures(self) -> bool:
        """A total has dozens of lines, and only a correction on the spot updates one."""
        return bool(self._palace.count(kind=STATEMENT, tags=FIX, tier="episodic", at_most=1))


def has_outdated(statement: Memory) -> bool:
    return bool(statement.data.get("updates") or statement.data.get("replaces"))


def as_it_stands(palace: Palace, memory: Memory | None) -> Memory | None:
    """It, or the last of its successors. None if that has been taken away."""
    for _ in range(_LONGEST_CHAIN):
        if memory is None or not memory.superseded_by:
            break
        memory = palace.get(memory.superseded_by)
    return memory if memory and memory.state == "active" else None


def said_since(palace: Palace, memory: Memory, query: str) -> list[Memory]:
    """For a hit: what has outdated the statement in it that the query is about."""
    if memory.kind == STATEMENT:
        quoted = [memory]
    elif memory.kind in ("turn", *NOTES):
        quoted = statements_of(palace, memory)
    else:
        return []
    if not quoted:
        return []
    asked = weighted_terms(query)
    statement = max(quoted, key=lambda each: in_common(asked, weighted_terms(each.text)))
    rest = memory.text.replace(statement.text, "")
    if in_common(asked, weighted_terms(rest)) > in_common(asked, weighted_terms(statement.text)):
        return []
    current = as_it_stands(palace, statement)
    linked = Updates(palace, _LIKELY).of(current) if current else []
    return [m for m in linked if age(m) > age(statement) and m.state == "active"][:2]


def fitting(
    memories: Iterable[Memory], cost: Callable[[Memory], int], room: float
) -> list[Memory] | None:
    """All of them, the newest first, or None as soon as they take more than `room`."""
    taken = []
    for memory in memories:
        if (room := room - cost(memory)) < 0:
            return None
        taken.append(memory)
    return sorted(taken, key=age, reverse=True)
