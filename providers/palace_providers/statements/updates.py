"""What has been said since, so that no statement is shown without what may have outdated it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from palace_core import Memory, Palace
from palace_providers.statements.topics import STATEMENT, age
from palace_providers.statements.words import in_common, weighted_terms

_LONGEST_CHAIN = 50


class Updates:
    """The links between a view's statements, read once."""

    def __init__(self, palace: Palace, statements: Iterable[Memory]) -> None:
        self._palace = palace
        self._known = {each.id: each for each in statements}
        self._later: dict[str, list[Memory]] = defaultdict(list)
        if since := min((each.at for each in self._known.values()), default=None):
            for later in palace.list(kind=STATEMENT, tags=UPDATE, since=since, history=True):
                for id in later.data.get("updates", ()):
                    self._later[id].append(later)

    def with_updates(self, statement: Memory) -> list[Memory]:
        """It, what may have changed it since, and what it corrects. The newest first."""
        found = {statement.id: statement}
        waiting = [statement]
        while waiting:
            for other in self._linked(waiting.pop()):
                if other.id not in found:
                    found[other.id] = other
                    waiting.append(other)
        return sorted(found.values(), key=age, reverse=True)

    def _linked(self, statement: Memory) -> Iterator[Memory]:
        ids = [*statement.data.get("updated_by", ()), *filter(None, [statement.data.get("fixes")])]
        named = (self._known.get(id) or self._palace.get(id) for id in ids)
        for other in (*self._later.get(statement.id, ()), *named):
            if current := as_it_stands(self._palace, other):
                yield current


UPDATE = "update"
"""The tag of a statement that may outdate others, by which the store finds them quickly."""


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
    elif memory.kind in ("turn", "note", "fact", "preference"):
        quoted = palace.list(kind=STATEMENT, derived_from=memory.id, history=True)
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
    linked = Updates(palace, [current]).with_updates(current) if current else []
    return [each for each in linked if age(each) > age(statement)][:2]
