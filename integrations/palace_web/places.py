"""Scopes as the page names them, reads them back and groups them into wings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from palace_core import InvalidInputError, Palace, scope_of, segments_of
from palace_providers.features.wings import HALL, HOME, place_of


def name_of(scope: str) -> str:
    """A scope that is really called "home" is quoted, to tell it from the root."""
    return f"“{HOME}”" if scope == HOME else " / ".join(segments_of(scope)) or HOME


def scope_named(typed: str, known: Iterable[str]) -> str:
    """What someone means by "projects / claude", "Projects/Claude" or "home"."""

    def parts(name: str) -> list[str]:
        return [part.strip() for part in name.strip().strip("/").split("/")]

    wanted = parts(typed)
    if typed.strip().casefold() in ("", HOME):
        return ""
    if not all(wanted):
        raise InvalidInputError("A part of that place has no name. Write it like projects / shop.")
    known = list(known)
    for spelling in (str, str.casefold):
        for scope in known:
            if typed == scope or parts(spelling(name_of(scope))) == list(map(spelling, wanted)):
                return scope
    return scope_of(*wanted)


def wings(palace: Palace, counts: Mapping[str, int]) -> list[dict[str, Any]]:
    """In order of name, home first, each with its rooms and the filters that list it."""
    rooms: dict[str, Counter[str]] = defaultdict(Counter)
    for scope, count in counts.items():
        depth, segments = place_of(palace, scope)[0].count("/") + 1, scope.split("/")
        rooms["/".join(segments[:depth])]["/".join(segments[: depth + 1])] += count

    def room(wing: str, scope: str) -> dict[str, Any]:
        name = HALL if scope == wing else segments_of(scope)[-1]
        return {"name": name, "scope": scope, "exact": scope == wing, "count": rooms[wing][scope]}

    # What lies under the root, or under "projects" itself, is in other wings.
    parents = {"", *(wing.rpartition("/")[0] for wing in rooms)}
    return [
        {
            "name": name_of(wing),
            "scope": wing,
            "exact": wing in parents,
            "count": own.total(),
            "rooms": [room(wing, scope) for scope in sorted(own)] if own.keys() != {wing} else [],
        }
        for wing, own in sorted(rooms.items())
    ]
