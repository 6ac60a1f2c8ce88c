"""The graph's tools. In Python, the same is `palace.graph`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time
from itertools import accumulate
from typing import Annotated, Literal

from palace_core import Entity, Link, Memory, NotAllowedError, Palace, Reply
from palace_core.plugin import ToolRegistrar, hookimpl
from palace_providers.features.arguments import Date

Name = Annotated[str, "An entity's name or alias"]
Relation = Annotated[
    str, "Such as works at. Causal: caused by, depends on, decided by, learned from, supports"
]
AsOf = Annotated[str | None, "ISO date: what was true then"]
KnownAt = Annotated[str | None, "ISO date: what had been recorded by then"]
History = Annotated[bool, "Include links that have ended"]

_MOST = 200
_CRITICAL_SHARE = 0.9


def add_entity(
    palace: Palace,
    name: str,
    kind: Annotated[str, "Such as person or service"] = "thing",
    aliases: Annotated[list[str] | None, "Its other names"] = None,
) -> Reply:
    """Add an entity, or give one more aliases. Recall then treats all its names alike."""
    with palace.transaction():
        before = palace.graph.entity(name)
        entity = palace.graph.add_entity(name, kind, aliases or ())
    done = "It already exists, and is unchanged." if entity == before else "Stored."
    if kind not in ("thing", entity.kind):
        done += " It keeps the kind that it had."
    return _report(done, [entity])


def entities(
    palace: Palace,
    containing: Annotated[str | None, "Part of a name or alias"] = None,
    kind: str | None = None,
    limit: int = 50,
) -> list[Memory]:
    """List or find entities."""
    found = palace.graph.entities(containing or None, kind=kind or None, limit=min(limit, _MOST))
    return [replace(entity.memory, text=_introduce(entity)) for entity in found]


def merge_entities(
    palace: Palace, personal: Palace, name: Name, into: Annotated[str, "The one that stays"]
) -> Reply:
    """Make two entities one, with the names and links of both."""
    try:
        survivor = palace.graph.merge(name, into)
    except NotAllowedError:  # it is the user's, not the project's
        survivor = personal.graph.merge(name, into)
    return _report("They are one entity.", [survivor])


def link(
    palace: Palace,
    subject: Name,
    relation: Relation,
    object: Name,
    since: Annotated[str | None, "ISO date when it began, if not now"] = None,
    until: Date = None,
) -> Reply:
    """Record a relation between two entities, which are added if they are new."""
    made = palace.graph.link(subject, relation, object, since=since, until=until)
    return _report(f"The link holds {_interval(palace, made)}.", [made])


def invalidate(
    palace: Palace,
    personal: Palace,
    subject: Name,
    relation: str,
    object: Name,
    at: Annotated[str | None, "ISO date when it ended, if not now"] = None,
) -> Reply:
    """End a link that is no longer true. Queries about the past still find it."""
    try:
        ended = palace.graph.invalidate(subject, relation, object, at=at)
    except NotAllowedError:  # it is the user's, not the project's
        ended = personal.graph.invalidate(subject, relation, object, at=at)
    return _report(f"The link held {_interval(palace, ended[0])}.", ended)


def links(
    palace: Palace,
    name: Name,
    direction: Literal["outgoing", "incoming", "both"] = "both",
    relation: str | None = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    history: History = False,
    limit: Annotated[int, "The newest this many"] = 50,
) -> list[Memory]:
    """List an entity's links, now or in the past."""
    found = palace.graph.links(
        name,
        direction=direction,
        relation=relation or None,
        as_of=as_of,
        known_at=known_at,
        history=history,
    )
    return [
        replace(each.memory, text=f"{_sentence(each)}, {_interval(palace, each)}")
        for each in found[::-1][: _capped(limit)]
    ]


def timeline(
    palace: Palace, name: str | None = None, known_at: KnownAt = None, limit: int = 50
) -> list[Memory]:
    """When the links of one entity, or of all, began and ended."""
    found = palace.graph.timeline(name or None, known_at=known_at, limit=min(limit, _MOST))
    return [
        replace(each.link.memory, at=each.at, text=f"{each.change}: {_sentence(each.link)}")
        for each in found
    ]


def mentions(palace: Palace, name: Name, limit: int = 10) -> list[Memory]:
    """The newest memories that name an entity, by any of its names."""
    return palace.graph.mentions(name, limit=min(limit, _MOST))


def precursors(
    palace: Palace, name: Name, max_depth: int = 3, as_of: AsOf = None, history: History = False
) -> dict[str, object]:
    """Trace what led to an entity. Influence halves with each step back."""
    found = palace.graph.precursors(name, max_depth, as_of=as_of, history=history)
    if not found:
        return {"precursors": []}
    totals = list(accumulate(each.influence for each in found))
    enough = next(n for n, total in enumerate(totals) if total >= _CRITICAL_SHARE * totals[-1])
    explained = [each.has_cause for each in found if each.depth == 1]
    return {
        "precursors": [
            {
                "name": each.name,
                "depth": each.depth,
                "influence": each.influence,
                "link": _sentence(each.link),
                "standing": each.link.memory.standing,
            }
            for each in found[:_MOST]
        ],
        "critical_depth": found[enough].depth,
        "coverage": round(sum(explained) / len(explained), 2),
    }


def blind_spots(palace: Palace, history: History = False, limit: int = 20) -> dict[str, object]:
    """Find entities that led to others, and have no recorded cause of their own."""
    found = palace.graph.blind_spots(history=history)[: _capped(limit)]
    spots = [{"name": s.name, "severity": s.severity, "effects": s.effects} for s in found]
    return {"blind_spots": spots}


def graph_counts(palace: Palace) -> dict[str, object]:
    """Count the entities, the links that hold and have ended, and the links of each relation."""
    every = {each.link.memory.id: each.link for each in palace.graph.timeline()}.values()
    now = palace.now()
    return {
        "entities": len(palace.graph.entities()),
        "links": len(every),
        "current": sum(
            each.since <= now and not (each.until and each.until <= now) for each in every
        ),
        "ended": sum(bool(each.until and each.until <= now) for each in every),
        "relations": dict(Counter(each.relation for each in every).most_common(_MOST)),
    }


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for writer in (add_entity, merge_entities, link, invalidate):
        register(writer, toolset="graph")
    for reader in (entities, links, timeline, mentions, precursors, blind_spots, graph_counts):
        register(reader, toolset="graph", effect="reads")


def _report(done: str, results: Sequence[Entity | Link]) -> Reply:
    waiting = [each.memory.id for each in results if each.awaits_review]
    data = {"ids": [each.memory.id for each in results], "awaits_review": bool(waiting)}
    if not waiting:
        return Reply(done, data)
    opening = "Not changed yet" if len(waiting) == len(results) else "Only partly changed"
    reason = f"it would replace a record of higher standing, so {', '.join(waiting)} awaits review"
    return Reply(f"{opening}: {reason}.", data)


def _capped(limit: int) -> int:
    return max(0, min(limit, _MOST))


def _introduce(entity: Entity) -> str:
    also = f", also called {', '.join(entity.aliases)}" if entity.aliases else ""
    return f"{entity.name} ({entity.kind}){also}"


def _sentence(link: Link) -> str:
    return f"{link.subject} {link.relation} {link.object}"


def _interval(palace: Palace, link: Link) -> str:
    def show(moment: datetime) -> str:
        local = moment.astimezone(palace.settings.zone)
        return f"{local:%Y-%m-%d}" if local.time() == time() else f"{local:%Y-%m-%d %H:%M}"

    return f"from {show(link.since)}" + (f" until {show(link.until)}" if link.until else "")
