"""The store seen as a palace. A wing is a scope, a room is one inside it, a drawer is a memory."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from typing import Annotated, Any

from palace_core import (
    APPLICATION_STATE,
    Area,
    Context,
    Hits,
    InvalidInputError,
    Memory,
    Palace,
    Receipt,
    scope_of,
    segments_of,
)
from palace_core.plugin import Priority, Section, quote_name, shorten, terms_of, unknown_name
from palace_providers.features import components, lookups
from palace_providers.features.arguments import Date

Taxonomy = dict[str, dict[str, int]]
Wing = Annotated[str, "A project, a person or a subject"]

HOME = "home"
HALL = "hall"
"""The wing of what has no scope, and the room of what is in a wing and in none of its rooms."""
NOT_DRAWERS = (APPLICATION_STATE, "component")
DRAWERS: dict[str, Any] = {"searchable": True, "without_kind": NOT_DRAWERS}

_FAMILIES = {*components.FOLDERS.values(), "users", "chats"}
_DATED = 10_000
_STORY = 15
_COMPARED = 2000


def place_of(personal: Palace, scope: str) -> tuple[str, str]:
    """The wing and the room. "projects/billing/tax/2025" is in projects/billing, room tax."""
    names = segments_of(scope)[len(segments_of(personal.scope)) :]
    depth = 2 if names and names[0] in _FAMILIES else 1
    return scope_of(*names[:depth]) or HOME, (*names[depth:], HALL)[0]


def _wing_scope(personal: Palace, wing: str) -> str:
    if component := components.lookup(personal, wing):
        return component.key or wing
    # As the taxonomy spells it, or else any name.
    is_family = wing.partition("/")[0] in _FAMILIES and wing.count("/") == 1
    return scope_of(*segments_of(wing)) if is_family or "/" not in wing else scope_of(wing)


def add_drawer(
    personal: Palace,
    wing: Wing,
    room: Annotated[str, "A topic"],
    text: str,
    source: Annotated[str | None, "Where it came from"] = None,
) -> Receipt:
    """File a text, word for word, in a room of a wing. Both are made if they are new."""
    if not (wing and room):
        raise InvalidInputError("Name a wing and a room.")
    scope = f"{_wing_scope(personal, wing)}/{scope_of(room)}"
    return personal.remember(text, scope=scope, kind="drawer", source=source)


def drawers(
    personal: Palace,
    wing: str | None = None,
    room: str | None = None,
    day: Date = None,
    limit: int = 10,
) -> list[Memory]:
    """Open the newest drawers: of a wing, a room or a day."""
    try:
        since = date.fromisoformat(day) if day else None
        until = since + timedelta(days=1) if since else None
    except (ValueError, OverflowError):
        raise InvalidInputError(f"{day!r} is not a day. Write it like 2025-03-14.") from None
    return _only(personal, wing, room).list(since=since, until=until, limit=limit, **DRAWERS)


def search_drawers(
    personal: Palace,
    query: str,
    wing: str | None = None,
    room: str | None = None,
    limit: int = 5,
    since: Date = None,
    until: Date = None,
    source: str | None = None,
) -> Hits:
    """Search inside a wing, or a room of one wing or of all."""
    hits = _only(personal, wing, room).recall(
        query, limit, without_kind=NOT_DRAWERS, since=since, until=until, source=source
    )
    personal.record_use(hit.memory.id for hit in hits)
    return hits


def _only(personal: Palace, wing: str | None, room: str | None) -> Palace:
    """A view of one place, which may be several scopes, to rank all its drawers together."""
    if wing is None and room is None:
        return personal
    chosen = {lookups.relative(personal, scope) for scope in _scopes_of(personal, wing, room)}
    if room is None and (scope := _wing_scope(personal, wing or HOME)) not in (HOME, *_FAMILIES):
        return personal.within(scope)
    below = defaultdict(set)
    for other in {lookups.relative(personal, each) for each in _everywhere(personal)} - chosen:
        names = segments_of(other)
        for depth in range(len(names)):
            below[scope_of(*names[:depth])].add(scope_of(*names[: depth + 1]))
    areas = [Area(scope, tuple(below[scope])) for scope in chosen]
    # A view reads all that is under its own scope, so that must be one with no other room in it.
    return personal.within(f"{max(chosen) or HOME}/{HALL}", also_read=areas)


def _everywhere(personal: Palace) -> dict[str, int]:
    return personal.tally("scope", **DRAWERS)


def _scopes_of(personal: Palace, wing: str | None, room: str | None = None) -> list[str]:
    places = {scope: place_of(personal, scope) for scope in _everywhere(personal)}
    if wing is not None:
        wanted, wings = _wing_scope(personal, wing), {place[0] for place in places.values()}
        if wanted not in wings:
            raise unknown_name("wing", wing, wings)
        places = {scope: place for scope, place in places.items() if place[0] == wanted}
    rooms = {place[1] for place in places.values()}
    if room is not None and room not in rooms:
        raise unknown_name("room", room, rooms)
    return [scope for scope, place in places.items() if room in (None, place[1])]


def rooms(personal: Palace, wing: str | None = None) -> dict[str, int]:
    """Count the drawers in each room of one wing, or of all."""
    counts, found = _everywhere(personal), Counter[str]()
    for scope in _scopes_of(personal, wing):
        found[place_of(personal, scope)[1]] += counts.get(scope, 0)
    return dict(sorted(found.items()))


def taxonomy(personal: Palace) -> Taxonomy:
    """Count the drawers in each room of each wing."""
    wings: dict[str, Counter[str]] = defaultdict(Counter)
    for scope, count in _everywhere(personal).items():
        wing, room = place_of(personal, scope)
        wings[wing][room] += count
    return {wing: dict(sorted(wings[wing].items())) for wing in sorted(wings)}


def days(personal: Palace, wing: Wing) -> dict[str, int]:
    """Count a wing's drawers by day, for its newest 10,000."""
    zone = personal.settings.zone
    memories = _only(personal, wing, None).list(limit=_DATED, **DRAWERS)
    return dict(Counter(memory.at.astimezone(zone).date().isoformat() for memory in memories))


def tunnels(
    personal: Palace, wings: Annotated[list[str] | None, "Only those that join all of these"] = None
) -> dict[str, list[str]]:
    """Find the rooms that several wings share, and those wings."""
    layout = taxonomy(personal)
    wanted = {_wing_scope(personal, wing) for wing in wings or ()}
    if missing := wanted - layout.keys():
        raise unknown_name("wing", min(missing), layout)
    rooms = _wings_by_room(layout).items()
    return {room: joined for room, joined in rooms if len(joined) > 1 and wanted <= set(joined)}


def _wings_by_room(layout: Taxonomy) -> dict[str, list[str]]:
    rooms = defaultdict(list)
    for wing in layout:
        for room in layout[wing].keys() - {HALL}:
            rooms[room].append(wing)
    return dict(sorted(rooms.items()))


def walk(personal: Palace, room: str, hops: int = 2) -> list[dict[str, object]]:
    """List the rooms that can be reached from one, through the wings that they share."""
    rooms = _wings_by_room(taxonomy(personal))
    if room not in rooms:
        raise unknown_name("room", room, rooms)
    reached = {room: 0}
    for hop in range(1, min(hops, len(rooms)) + 1):
        entered = {wing for each in reached for wing in rooms[each]}
        reached |= {r: hop for r in rooms if r not in reached and entered.intersection(rooms[r])}
    return [{"room": each, "hops": hop, "wings": rooms[each]} for each, hop in reached.items()]


def story(
    personal: Palace, wing: str | None = None, agent: str = "main", budget: int = 900
) -> Context:
    """Read an agent's soul, and the most important drawers of one wing or of all, by room."""
    view = _only(personal, wing, None)
    found, more = lookups.newest(
        view, _STORY, order="important", searchable=True, without_kind=(*NOT_DRAWERS, "turn")
    )
    places = defaultdict(list)
    for memory in found:
        places[place_of(personal, memory.scope)].append(memory)
    soul = personal.latest("soul", agent)
    sections = [Section("Identity", [soul] if soul else [], Priority.ESSENTIAL, budget // 4)]
    sections += [Section("|".join(map(quote_name, place)), each) for place, each in places.items()]
    return personal.assemble([*sections, Section("Other drawers", [], more=more)], budget)


def lookalikes(
    personal: Palace, text: str, threshold: Annotated[float, "From 0 to 1"] = 0.9
) -> list[dict[str, object]]:
    """Find the drawers that say nearly the same as a text, before you file it."""
    if not 0 <= threshold <= 1:
        raise InvalidInputError(f"The threshold is {threshold}. Give a number from 0 to 1.")
    words = set(terms_of(text))

    def likeness(memory: Memory, cosine: float | None) -> float:
        if memory.text.split() == text.split():
            return 1.0
        theirs = set(terms_of(memory.text))
        return len(words & theirs) / (len(words | theirs) or 1) if cosine is None else cosine

    found = personal.similar(text[:_COMPARED], 50, without_kind=NOT_DRAWERS)
    scored = sorted(((likeness(*each), each[0]) for each in found.items()), key=lambda x: -x[0])
    return [
        {"id": memory.id, "similarity": round(score, 3), "text": shorten(memory.text, 60)}
        | dict(zip(("wing", "room"), place_of(personal, memory.scope), strict=True))
        for score, memory in scored
        if score >= threshold
    ]


READERS = (drawers, search_drawers, rooms, taxonomy, days, tunnels, walk, story, lookalikes)
WRITERS = (add_drawer,)
