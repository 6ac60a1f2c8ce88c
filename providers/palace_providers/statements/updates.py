"""What has been said since, so that no statement is shown without what may have outdated it."""

from collections import defaultdict
from collections.abc import Iterable

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT
from palace_providers.statements.topics import age
from palace_providers.statements.words import in_common, weighted_terms

UPDATE = "update"
"""The tag of a statement that may outdate others, by which the store finds them quickly."""
_LONGEST_CHAIN = 50
_LIKELY = 0.5


class Updates:
    """The links from some statements to later ones, read once. Those under `least` are ignored."""

    def __init__(self, palace: Palace, statements: Iterable[Memory], least: float = 0) -> None:
        self._palace = palace
        self._least = least
        self._later: dict[str, list[Memory]] = defaultdict(list)
        if since := min((each.at for each in statements), default=None):
            for later in palace.list(kind=STATEMENT, tags=UPDATE, since=since, history=True):
                for id in self._linked(later, "updates"):
                    self._later[id].append(later)

    def with_updates(self, statement: Memory) -> list[Memory]:
        """It, what may have changed it since, and what it corrects. The newest first."""
        found, waiting = {statement.id: statement}, [statement]
        while waiting:
            own = waiting.pop()
            ids = [*self._linked(own, "updated_by"), *filter(None, [own.data.get("fixes")])]
            for other in (*self._later[own.id], *map(self._palace.get, ids)):
                if (current := as_it_stands(self._palace, other)) and current.id not in found:
                    found[current.id] = current
                    waiting.append(current)
        return sorted(found.values(), key=age, reverse=True)

    def _linked(self, statement: Memory, link: str) -> list[str]:
        return [id for id, odds in statement.data.get(link, {}).items() if odds >= self._least]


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
    linked = Updates(palace, [current], _LIKELY).with_updates(current) if current else []
    return [each for each in linked if age(each) > age(statement)][:2]
