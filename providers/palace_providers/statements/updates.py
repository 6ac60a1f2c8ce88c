"""What has been said since, so that no statement is shown without what may have outdated it."""

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT
from palace_providers.statements.topics import age
from palace_providers.statements.words import in_common, weighted_terms

_LONGEST_CHAIN = 50
_LIKELY = 0.5


def tag_for(id: str) -> str:
    """What may outdate that statement has this tag, by which the store finds it at once."""
    return f"updates:{id}"


def with_updates(palace: Palace, statement: Memory, least: float = 0) -> list[Memory]:
    """It, what may have changed it since, and what it corrects. The newest first.

    A link whose odds are under `least` is not followed.
    """
    found, waiting = {statement.id: statement}, [statement]
    while waiting:
        for other in _linked(palace, waiting.pop(), least):
            current = as_it_stands(palace, other)
            # What replaced it in turn may not mention this one, so both are needed.
            for each in {m.text: m for m in (other, current) if m and current}.values():
                if each.id not in found:
                    found[each.id] = each
                    waiting.append(each)
    return sorted(found.values(), key=age, reverse=True)


def _linked(palace: Palace, statement: Memory, least: float) -> list[Memory | None]:
    data = statement.data
    tagged = palace.list(kind=STATEMENT, tags=tag_for(statement.id), history=True)
    named = [id for id, odds in data.get("updated_by", {}).items() if odds >= least]
    return [
        *(m for m in tagged if m.data.get("updates", {}).get(statement.id, 0) >= least),
        *map(palace.get, filter(None, [*named, data.get("fixes")])),
    ]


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
    linked = with_updates(palace, current, _LIKELY) if current else []
    return [m for m in linked if age(m) > age(statement) and m.state == "active"][:2]
