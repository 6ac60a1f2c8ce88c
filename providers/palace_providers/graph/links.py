"""Links, in the time when they held and the time when that was known."""

import json
import re
from datetime import datetime
from typing import NamedTuple

from palace_core import InvalidInputError, Link, LinkChange, Memory, NotAllowedError
from palace_core.plugin import RECALLABLE, View, checks, owner_of, scopes
from palace_providers.graph import entities
from palace_providers.graph.entities import Directory, Node, node_of
from palace_providers.graph.records import distance, holding, key_of, write


class Edge(NamedTuple):
    """A link, and the entities at its ends after every merge."""

    link: Link
    subject: Node
    object: Node


def relation_key(relation: object) -> str:
    """One spelling for "depends_on" and "Depends on"."""
    return " ".join(re.split(r"[\s_-]+", checks.name("relation", relation).strip().casefold()))


def read(view: View, *ends: Memory, known_at: datetime | None = None) -> list[Edge]:
    """The links that touch each of these entities, whenever they held, oldest first."""
    directory, store = Directory(view), view.store
    touching = [
        set(store.serials(view.query(derived_from=directory.revisions(directory.family(entity)))))
        for entity in ends
    ]
    query = view.query(
        kinds=["link"],
        serials=set.intersection(*touching) if ends else None,
        states=RECALLABLE,
        revised=True,
        known_at=known_at,
        in_force=True,
        order="oldest",
    )
    found = holding(store.memories(query), "subject", "relation", "object", "until")
    # A proposal is recorded before it is approved. Until then, what it replaces stood.
    successors = {memory.superseded_by for memory in found}
    by_age = sorted(found, key=lambda memory: memory.revision or 0, reverse=True)
    standing = {(memory.scope, memory.key): memory.id for memory in by_age}.values()
    wanted = set(standing) - successors
    return [_edge(directory, m) for m in found if m.id in wanted and m.derived_from]


def _edge(directory: Directory, memory: Memory) -> Edge:
    def end(revision_id: str, written: str) -> tuple[str, Node]:
        if record := directory.current(revision_id):
            survivor = directory.survivor(record)
            return survivor.text, node_of(survivor)
        return written, (owner_of(memory.scope), key_of(written))

    link = Link.of(memory)
    subject, start = end(memory.derived_from[0], link.subject)
    object, finish = end(memory.derived_from[-1], link.object)
    return Edge(Link(subject, link.relation, object, link.since, link.until, memory), start, finish)


def changes(links: list[Link]) -> list[LinkChange]:
    """In order of time. At one moment, an older link ends before a newer one begins."""
    found = []
    for link in links:
        found.append(LinkChange(link.since, "began", link))
        if link.until:
            found.append(LinkChange(link.until, "ended", link))
    return sorted(found, key=lambda each: each.at)


def add(
    view: View, triple: tuple[str, str, str], since: datetime | None, until: datetime | None
) -> Link:
    subject, relation, object = triple
    first, second = entities.ensure(view, subject), entities.ensure(view, object)
    found = _between(view, first, relation, second)
    same = [link for link in found if scopes.contains(link.memory.scope, view.scope)]
    now = view.now()
    if since and until:
        known = [link for link in same if link.since == since]
    elif since:
        known = [link for link in same if link.until is None or link.since == since]
    else:
        known = [link for link in same if link.until is None or link.holds_at(now)]
    old = min(known, key=lambda link: (link.until is not None, link.since), default=None)
    if old and (since is None or since >= old.since):
        ending = until if since or until else old.until
        if ending == old.until and not view.can_write(old.memory.scope):
            return old
        return _revise(view, old, ending)

    start = since or now
    _check_interval(start, until)
    names = {"subject": first.text, "relation": relation, "object": second.text}
    memory = write(
        view,
        " ".join(names.values()),
        view.scope,
        kind="link",
        key=json.dumps([*names.values(), start.isoformat()], ensure_ascii=False),
        at=start,
        data=names | {"until": until and until.isoformat()},
        derived_from=[first.id, second.id],
        # It began earlier than was thought.
        supersedes=old.memory.id if old and view.can_write(old.memory.scope) else None,
    )
    return Link.of(memory)


def end(view: View, triple: tuple[str, str, str], at: datetime) -> list[Link]:
    subject, relation, object = triple
    directory = Directory(view)
    first, second = directory.require(subject), directory.require(object)
    same = _between(view, first, relation, second)
    if not same:
        links = (edge.link for edge in read(view, first))
        known = (f"{link.subject} {link.relation} {link.object}" for link in links)
        raise checks.unknown_name("link", f"{first.text} {relation} {second.text}", known)
    nearest = min(distance(view, link.memory.scope) for link in same)
    same = [link for link in same if distance(view, link.memory.scope) == nearest]
    if held := [link for link in same if link.holds_at(at)]:
        return [_revise(view, link, at) for link in held]
    ended = [link for link in same if link.since <= at]
    for link in same:
        if link.until is None or not ended:
            _check_interval(link.since, at)
    return ended[-1:]


def _between(view: View, first: Memory, relation: str, second: Memory) -> list[Link]:
    wanted = node_of(first), relation_key(relation), node_of(second)
    return [
        edge.link
        for edge in read(view, first, second)
        if (edge.subject, relation_key(edge.link.relation), edge.object) == wanted
    ]


def _revise(view: View, link: Link, until: datetime | None) -> Link:
    old = link.memory
    _check_interval(link.since, until)
    if not view.can_write(old.scope):
        raise NotAllowedError(
            f"This view can read the link {old.id}, but not change it. Do so in its own scope."
        )
    memory = write(
        view,
        old.text,
        old.scope,
        kind="link",
        key=old.key,
        at=old.at,
        data={**old.data, "until": until and until.isoformat()},
        derived_from=old.derived_from,
    )
    return Link(link.subject, link.relation, link.object, link.since, until, memory)


def _check_interval(since: datetime, until: datetime | None) -> None:
    if until and until < since:
        raise InvalidInputError(
            f"The link would end before it starts, at {since.isoformat(timespec='seconds')}. "
            "Check its dates."
        )
