"""Entities: finding one by any of its names, naming it, and merging two.

A merge is one write: the duplicate gets a revision that is derived from the survivor. No link is
rewritten, so the past is merged too, and erasing the survivor erases both.
"""

from collections.abc import Iterable
from typing import Any

from palace_core import ConflictError, Entity, InvalidInputError, Memory, NotAllowedError
from palace_core.model import CURRENT, Standing
from palace_core.plugin import View, checks, owner_of, scopes
from palace_core.write import states
from palace_providers.graph.records import distance, holding, key_of, write

NO_KIND = "thing"

Node = tuple[str, str]
"""An owner and a name. One owner's projects mean one thing by a name, but two users may not."""


def node_of(record: Memory) -> Node:
    return owner_of(record.scope), record.key or ""


def names_of(record: Memory) -> tuple[str, ...]:
    return record.text, *record.data["aliases"]


class Directory:
    """The entities that a view can read. It remembers what it read, so make one for each call."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._by_revision: dict[str, Memory | None] = {}

    def records(self, **fields: Any) -> list[Memory]:
        """Current revisions, merged or not, nearest first."""
        view = self._view
        query = view.query(kinds=["entity"], states=CURRENT, revised=True, **fields)
        found = holding(view.store.memories(query), "kind", "aliases")
        return sorted(found, key=lambda m: (distance(view, m.scope), m.serial))

    def find(self, name: object, *, to_build_on: bool = False) -> Memory | None:
        """What is built on must last as long as the view's scope, and so lie in it or above."""
        view, key = self._view, key_of(name)
        found = self.records(tags=[key])
        if to_build_on:
            found = [m for m in found if scopes.contains(m.scope, view.scope)]
        best = min(found, key=lambda m: (distance(view, m.scope), m.key != key), default=None)
        return self.survivor(best) if best else None

    def require(self, name: str) -> Memory:
        if record := self.find(name):
            return record
        raise checks.unknown_name("entity", name, (n for m in self.records() for n in names_of(m)))

    def survivor(self, record: Memory) -> Memory:
        """What it was merged into, in the end."""
        path = [record]
        while "merged_into" in record.data and record.derived_from:
            target = self.current(record.derived_from[0])
            if target is None:
                break
            if target in path:  # an old proposal was approved after the opposite merge
                return min(path[path.index(target) :], key=lambda m: m.serial)
            path.append(record := target)
        return record

    def current(self, revision_id: str) -> Memory | None:
        if revision_id not in self._by_revision:
            old = self._view.find(revision_id)
            found = self.records(scope=old.scope, key=old.key) if old and old.key else []
            self._by_revision[revision_id] = found[0] if found else None
        return self._by_revision[revision_id]

    def namesakes(self, survivor: Memory) -> list[Memory]:
        """Itself, and the same entity in its owner's other scopes."""
        found = self.records(key=survivor.key)
        return [m for m in found if node_of(m) == node_of(survivor) and self.survivor(m) == m]

    def family(self, survivor: Memory) -> list[Memory]:
        """Its namesakes, and all that were merged into them."""
        members = {m.id: m for m in self.namesakes(survivor)}
        fresh = list(members.values())
        while fresh:
            merged = holding(self.records(derived_from=self.revisions(fresh)), "merged_into")
            fresh = [m for m in merged if m.id not in members]
            members |= {m.id: m for m in fresh}
        return list(members.values())

    def revisions(self, records: Iterable[Memory]) -> list[str]:
        return [old.id for record in records for old in states.lineage(self._view, record)]

    def describe(self, survivor: Memory) -> Entity:
        """With every name that it has here. What another user calls it is theirs."""
        names = {key_of(survivor.text): survivor.text}
        for member in self.family(survivor):
            if member == survivor or distance(self._view, member.scope) < (2, 0):
                for name in names_of(member):
                    names.setdefault(key_of(name), name)
        return Entity(survivor.text, survivor.data["kind"], tuple(names.values())[1:], survivor)


def ensure(view: View, name: str) -> Memory:
    """The entity that a new link may use, added if there is none."""
    known = Directory(view).find(name, to_build_on=True)
    return known or put(view, view.scope, name, NO_KIND, ())


def add(view: View, name: str, kind: str, aliases: tuple[str, ...], source: str | None) -> Entity:
    directory = Directory(view)
    known = directory.find(name, to_build_on=True)
    fresh = []
    for alias in aliases:
        holder = directory.find(alias, to_build_on=True)
        if holder is None:
            fresh.append(alias)
        elif known is None or node_of(holder) != node_of(known):
            raise ConflictError(
                f"{alias!r:.80} is already a name of {holder.text!r:.80}. If that is the same "
                f"thing as {name!r:.80}, merge the two. Otherwise choose another alias."
            )
    if known is None:
        return _outcome(view, put(view, view.scope, name, kind, fresh, source=source))
    is_own = known.scope == view.scope
    if is_own and (fresh or known.data["kind"] == NO_KIND != kind):
        kind = kind if known.data["kind"] == NO_KIND else known.data["kind"]
        record = put(view, view.scope, known.text, kind, (*known.data["aliases"], *fresh))
    elif fresh:  # names for an entity above, which hold only here
        local = directory.records(scope=view.scope, key=known.key)
        names = (*(alias for each in local for alias in each.data["aliases"]), *fresh)
        record = put(view, view.scope, known.text, known.data["kind"], names, into=known)
    else:
        record = known
    return _outcome(view, record)


def merge(view: View, name: str, into: str) -> Entity:
    directory = Directory(view)
    duplicate, survivor = directory.require(name), directory.require(into)
    if node_of(duplicate) == node_of(survivor):
        return directory.describe(survivor)
    own = [each for each in directory.namesakes(duplicate) if view.can_write(each.scope)]
    if not own:
        raise NotAllowedError(
            f"This view can read {name!r:.80}, but not change it. Merge it in its own scope."
        )
    written = []
    for record in own:
        above = [m for m in directory.namesakes(survivor) if scopes.contains(m.scope, record.scope)]
        if not above:
            raise InvalidInputError(
                f"{into!r:.80} is not in the scope of {name!r:.80} or above it, so erasing its "
                "scope would erase both. Merge them the other way, or add it to a scope above."
            )
        kind, aliases = record.data["kind"], record.data["aliases"]
        written.append(put(view, record.scope, record.text, kind, aliases, into=above[0]))
    return _outcome(view, max(written, key=lambda m: m.conflicts_with is not None))


def _outcome(view: View, record: Memory) -> Entity:
    directory = Directory(view)
    if record.conflicts_with:
        return Entity.of(record)
    return directory.describe(directory.survivor(record))


def put(
    view: View,
    scope: str,
    name: str,
    kind: str,
    aliases: Iterable[str],
    into: Memory | None = None,
    source: str | None = None,
    standing: Standing | None = None,
) -> Memory:
    """Write the entity's next revision."""
    names = {key_of(name): name}
    for alias in aliases:
        names.setdefault(key_of(alias), alias)
    data = {"kind": kind, "aliases": list(names.values())[1:]}
    return write(
        view,
        name,
        scope,
        kind="entity",
        key=key_of(name),
        tags=list(names),
        data=data | ({"merged_into": into.text} if into else {}),
        derived_from=into.id if into else source,
        standing=standing,
    )
