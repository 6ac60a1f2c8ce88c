"""How the graph's memories are written and read, and which scopes they speak for."""

from collections.abc import Iterable

from palace_core import InvalidInputError, Memory
from palace_core.plugin import View, checks, scopes
from palace_core.text import normalise
from palace_core.write import commit


def key_of(name: object) -> str:
    return normalise(checks.name("name", name))


def write(view: View, text: str, scope: str, **details: object) -> Memory:
    relative = scope.removeprefix(view.scope).lstrip("/")
    receipt = commit.remember(view, text, {**details, "scope": relative, "searchable": False})
    if receipt.memory is None or receipt.memory.state == "quarantined":
        raise InvalidInputError(" ".join(finding.message for finding in receipt.findings))
    return receipt.memory


def holding(memories: Iterable[Memory], *names: str) -> list[Memory]:
    """Anyone may use the kinds "entity" and "link", for a bookmark say, with other data."""
    return [memory for memory in memories if memory.data.keys() >= set(names)]


def distance(view: View, scope: str) -> tuple[int, int]:
    """Its own scope is nearest, then those above, then its owner's others, then the rest."""
    if scopes.contains(scope, view.scope):
        return 0, -len(scope)
    return 1 if scopes.owner_of(scope) == scopes.owner_of(view.scope) else 2, 0
