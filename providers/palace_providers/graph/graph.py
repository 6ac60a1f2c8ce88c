"""What `Palace.graph` does. Its interface has the descriptions."""

from collections.abc import Iterable
from typing import get_args

from palace_core import BlindSpot, Entity, Link, LinkChange, Memory, NotFoundError, Precursor
from palace_core.checks import When
from palace_core.plugin import View, checks
from palace_core.recall.retriever import Retriever
from palace_core.services.graph import Direction, Graph
from palace_providers.graph import entities, links
from palace_providers.graph.causes import Causes
from palace_providers.graph.entities import NO_KIND, Directory, Node, node_of
from palace_providers.graph.links import Edge, changes, relation_key
from palace_providers.graph.records import key_of


class StoredGraph(Graph):
    """A graph whose entities and links are keyed memories."""

    def __init__(self, view: View, retriever: Retriever) -> None:
        self._retriever = retriever
        self._view = view

    # Entities

    def entity(self, name: str) -> Entity | None:
        directory = Directory(self._view)
        record = directory.find(name)
        return directory.describe(record) if record else None

    def entities(
        self, containing: str | None = None, *, kind: str | None = None, limit: int | None = None
    ) -> list[Entity]:
        directory = Directory(self._view)
        part = "" if containing is None else key_of(containing)
        matches = (m for m in directory.records() if any(part in name for name in m.tags))
        found: dict[Node, Memory] = {}
        for record in map(directory.survivor, matches):
            if kind is None or key_of(record.data["kind"]) == key_of(kind):
                found.setdefault(node_of(record), record)
        in_order = sorted(found.values(), key=lambda record: record.key or "")
        return [directory.describe(record) for record in in_order[: _limit(limit)]]

    def add_entity(
        self,
        name: str,
        kind: str = NO_KIND,
        aliases: Iterable[str] = (),
        *,
        derived_from: str | None = None,
    ) -> Entity:
        kind, aliases = checks.name("kind", kind), checks.names("alias", aliases)
        with self._view.transaction():
            return entities.add(self._view, name, kind, aliases, derived_from)

    def merge(self, name: str, into: str) -> Entity:
        with self._view.transaction():
            return entities.merge(self._view, name, into)

    def mentions(self, name: str, *, limit: int = 100) -> list[Memory]:
        from palace_providers.graph.mentions import memories_naming

        entity = Directory(self._view).require(name)
        return memories_naming(self._retriever, self._view, entity, checks.count("limit", limit))

    def mentioned_in(self, id: str) -> list[Entity]:
        from palace_providers.graph.mentions import entities_in

        memory = self._view.palace.get(id)
        if memory is None:
            raise NotFoundError(f"There is no memory {id!r:.80}. Recall or list to find its id.")
        return list(map(Directory(self._view).describe, entities_in(self._view, memory)))

    # Links

    def link(
        self,
        subject: str,
        relation: str,
        object: str,
        *,
        since: When | None = None,
        until: When | None = None,
    ) -> Link:
        view = self._view
        start, end = view.moment("since", since), view.moment("until", until)
        with view.transaction():
            return links.add(view, (subject, checks.name("relation", relation), object), start, end)

    def invalidate(
        self, subject: str, relation: str, object: str, *, at: When | None = None
    ) -> list[Link]:
        view = self._view
        with view.transaction():
            moment = view.moment("at", at) or view.now()
            return links.end(view, (subject, relation, object), moment)

    def links(
        self,
        name: str,
        *,
        direction: Direction = "both",
        relation: str | None = None,
        as_of: When | None = None,
        known_at: When | None = None,
        history: bool = False,
    ) -> list[Link]:
        direction = checks.choice("direction", direction, get_args(Direction))
        wanted = None if relation is None else relation_key(relation)
        entity = Directory(self._view).require(name)
        return [
            edge.link
            for edge in self._edges(entity, as_of, known_at, history)
            if (direction != "outgoing" or edge.subject == node_of(entity))
            and (direction != "incoming" or edge.object == node_of(entity))
            and wanted in (None, relation_key(edge.link.relation))
        ]

    def timeline(
        self, name: str | None = None, *, known_at: When | None = None, limit: int | None = None
    ) -> list[LinkChange]:
        entity = None if name is None else Directory(self._view).require(name)
        found = changes([edge.link for edge in self._edges(entity, None, known_at, history=True)])
        return found[::-1][: _limit(limit)][::-1]

    # Causes

    def precursors(
        self,
        name: str,
        max_depth: int = 3,
        *,
        as_of: When | None = None,
        known_at: When | None = None,
        history: bool = False,
    ) -> list[Precursor]:
        effect = node_of(Directory(self._view).require(name))
        causes = Causes(self._edges(None, as_of, known_at, history))
        return causes.precursors(effect, checks.count("max_depth", max_depth, least=1))

    def blind_spots(
        self, *, as_of: When | None = None, known_at: When | None = None, history: bool = False
    ) -> list[BlindSpot]:
        return Causes(self._edges(None, as_of, known_at, history)).blind_spots()

    def _edges(
        self, entity: Memory | None, as_of: When | None, known_at: When | None, history: bool
    ) -> list[Edge]:
        view, history = self._view, checks.flag("history", history)
        known = view.moment("known_at", known_at)
        moment = view.moment("as_of", as_of) or known or view.now()
        edges = links.read(view, *([entity] if entity else []), known_at=known)
        return [edge for edge in edges if history or edge.link.holds_at(moment)]


def _limit(limit: int | None) -> int | None:
    return None if limit is None else checks.count("limit", limit)
