"""What has been said since, so that no statement is shown without what may have outdated it."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT
from palace_providers.statements.topics import NOTES, ONE_AT_A_TIME, statements_of, topic_of
from palace_providers.statements.words import (
    A_NAME,
    A_TELLING_WORD,
    in_common,
    is_foreign,
    weighted_terms,
)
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
        """All that `walk` finds, the newest first."""
        return sorted(self.walk(statement), key=age, reverse=True)

    def walk(self, statement: Memory) -> Iterator[Memory]:
        """It, what may have changed it since, and what it corrects, and so on from those."""
        found, waiting = {statement.id}, [statement]
        while waiting:
            yield (own := waiting.pop())
            waiting += [each for each in self.following(own) if each.id not in found]
            found.update(each.id for each in self.following(own))

    def following(self, statement: Memory) -> list[Memory]:
        if statement.id not in self._next:
            self._next[statement.id] = list({m.id: m for m in self._linked(statement)}.values())
        return self._next[statement.id]

    def _linked(self, statement: Memory) -> Iterator[Memory]:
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
    if memory.linked:  # only deliberate memories are copied
        return []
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
    if (current := as_it_stands(palace, statement)) is None:
        return []
    # One step only: what may outdate a doubtful update is seldom on the same subject.
    later = [current, *Updates(palace, _LIKELY).following(current)]
    later = [m for m in later if age(m) > age(statement) and m.state == "active"]
    found = {term: asked[term] for term in asked.keys() & weighted_terms(memory.text)}
    answers = (m for m in later if _answers_too(m, statement, found, is_sure=m is current))
    return sorted(answers, key=age, reverse=True)[:2]


def _answers_too(update: Memory, old: Memory, found: dict[str, float], is_sure: bool) -> bool:
    """`found` is the words of the query by which the old one was found."""
    if topic_of(update) == topic_of(old) in ONE_AT_A_TIME or update.data.get("fixes") == old.id:
        return True
    if is_foreign(update.text):  # words say little across languages and inflections
        return True
    terms = weighted_terms(update.text)
    shared = in_common(found, terms)
    if sum(found.values()) - shared > shared + 1:  # it asks for a detail that only the old one has
        return False
    if is_sure or old.id in update.data.get("replaces", ()):
        return True
    # It may outdate only a part of the old one, and not the part that was asked about.
    names = {term: weight for term, weight in weighted_terms(old.text).items() if weight >= A_NAME}
    return in_common(found | names, terms) >= A_TELLING_WORD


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
