"""The methods of `Palace` that change nothing."""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack, get_args

from palace_core import checks, scopes
from palace_core.context.profile import Profile
from palace_core.errors import InvalidInputError, UnavailableError
from palace_core.filters import Filters, LogFilters, read_log, to_query
from palace_core.linked import reading
from palace_core.model import CURRENT, RECALLABLE, STATEMENT, Event, Memory
from palace_core.remote import without_cause
from palace_core.store.query import Facet, Order, Query
from palace_core.upkeep.scheduler import has_passed
from palace_core.view import View
from palace_core.write import states

if TYPE_CHECKING:
    from palace_core.embedding.codec import Floats
    from palace_core.interfaces import Embedder
    from palace_core.recall.hits import Hits


class ReadingMethods:
    def __init__(self, view: View) -> None:
        self._view = view
        self._store = view.engine.store

    @property
    def scope(self) -> str:
        """Where this view writes."""
        return self._view.scope

    def recall(
        self,
        query: str,
        k: int = 10,
        *,
        exact: bool = False,
        strict: bool = False,
        deep: bool = False,
        tier_weights: Mapping[str, float] | None = None,
        **filters: Unpack[Filters],
    ) -> Hits:
        """Up to `k` relevant memories, best first.

        `exact` finds the query as a substring. `strict` keeps only close matches, without the
        turns around them. `deep` has a reranker read the best hits, which is far slower.
        """
        from palace_core.recall.deep import DEPTH, deepened
        from palace_core.recall.hits import Hits
        from palace_core.recall.search import recall

        def search(view: View, allowed: Query) -> Hits:
            if not deep or not (most := checks.count("k", k)):
                return recall(view, query, k, allowed, exact, strict, tier_weights)
            hits = recall(view, query, max(most, DEPTH), allowed, exact, strict, tier_weights)
            reranking = self._view.engine.reranking
            return deepened(hits, query, most, view.engine, allowed, reranking, tier_weights)

        states.retire_due(self._view)
        hits = reading.merged(self._view, query, k, to_query(self._view, filters), search)
        return Hits(hits, map(without_cause, hits.notes)) if self._view.is_remote else hits

    def similar(
        self, text: str, k: int = 12, *, vector: Floats | None = None, **filters: Unpack[Filters]
    ) -> dict[Memory, float | None]:
        """At least the `k` memories most like a text, each with its cosine if the model is at hand.

        Give the text's `vector`, from `embed`, to have cosines in any case.
        """
        from palace_core.recall.similar import similar

        allowed = to_query(self._view, filters)
        return similar(self._view.engine, text, allowed, checks.count("k", k, least=1), vector)

    @property
    def embedder(self) -> Embedder | None:
        """The embedding model, for its `name`, `floor` and `coverage`."""
        return vectors.model if (vectors := self._view.engine.vectors) else None

    def embed(self, items: Sequence[str | Memory], *, as_queries: bool = False) -> Floats:
        """A vector of length 1 for each text or memory. It waits for the model, or raises."""
        if not (vectors := self._view.engine.vectors):
            raise UnavailableError("There is no embedding model.")
        if isinstance(items, str) or not items:
            raise InvalidInputError("Give a list of one or more texts or memories.")
        return vectors.embed(items, as_queries=as_queries)

    def profile(self) -> Profile:
        """What holds now about this view's person or project, in their own words."""
        self._view.engine.keeper.prepare_context()
        lines = self._view.engine.gather("profile_lines", "profile", palace=self._view.palace)
        return Profile(lines, self._view.engine.settings.zone)

    def get(self, id: str, *, include_forgotten: bool = False) -> Memory | None:
        memory = self._view.find(id) or self._view.find_linked(id)
        return memory if memory and self._may_show(memory, include_forgotten) else None

    def latest(self, kind: str, key: str, *, scope: str | None = None) -> Memory | None:
        """The current revision of a key, in exactly that scope."""
        scope = scopes.join(self.scope, scope)
        head = states.head_of(self._view, scope, checks.name("kind", kind), checks.name("key", key))
        head = states.holding_now(self._view, head)
        return head if head and head.state in CURRENT else None

    def list(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        order: str = "newest",
        **filters: Unpack[Filters],
    ) -> builtins.list[Memory]:
        """The matches: "newest", "oldest" or most "important" first, or as "written"."""
        limit = None if limit is None else checks.count("limit", limit)
        return self._store.memories(replace(self._listing(offset, order, filters), limit=limit))

    def stream(
        self, *, offset: int = 0, order: str = "newest", **filters: Unpack[Filters]
    ) -> Iterator[Memory]:
        """What `list` gives, in constant memory. It holds no lock, so the loop may write."""
        return self._store.stream(self._listing(offset, order, filters))

    def _listing(self, offset: int, order: str, filters: Filters) -> Query:
        orders: tuple[Order, ...] = ("newest", "oldest", "important", "written")
        return replace(
            self._listed(filters),
            order=checks.choice("kind of order", order, orders),
            offset=checks.count("offset", offset),
        )

    def _listed(self, filters: Filters) -> Query:
        states.retire_due(self._view)
        query = to_query(self._view, filters)
        if query.kinds or query.derived_from is not None:
            return query
        return replace(query, without_kinds=(*query.without_kinds, STATEMENT))

    def count(self, *, at_most: int | None = None, **filters: Unpack[Filters]) -> int:
        """With `at_most`, it stops there, and so takes no longer in a larger store."""
        limit = None if at_most is None else checks.count("at_most", at_most)
        return self._store.count(replace(self._listed(filters), limit=limit))

    def tally(self, by: str, **filters: Unpack[Filters]) -> dict[str, int]:
        """How many memories have each "scope", "kind", "tag", "speaker" and so on."""
        facet: Facet = checks.choice("thing to tally", by, get_args(Facet))
        return self._store.tally(self._listed(filters), facet)

    def history(self, id: str, *, include_forgotten: bool = False) -> builtins.list[Memory]:
        """Every version of a memory, oldest first."""
        versions = states.lineage(self._view, self._view.require(id))
        return [memory for memory in versions if self._may_show(memory, include_forgotten)]

    def neighbours(self, id: str) -> builtins.list[Memory]:
        """A turn with the two before and the two after it, in order. With no session, none."""
        memory = self._view.require(id)
        if memory.session is None:
            return []
        near = self._view.query(around=[memory.serial], states=RECALLABLE, order="position")
        return self._store.memories(near)[::-1]

    def events(self, id: str) -> builtins.list[Event]:
        """What has happened to a memory, when, and by whom."""
        return self._store.events_of(self._view.require(id).serial)

    def log(
        self, *, limit: int = 100, offset: int = 0, **filters: Unpack[LogFilters]
    ) -> builtins.list[Event]:
        """The changes to the memories that still exist, newest first."""
        return read_log(self._view, limit, offset, filters)

    def seen_by(self, system: str, id: str) -> bool:
        """Whether the system of that name is installed, and has been given this memory."""
        return has_passed(self._view, system, self._view.require(id))

    def resolve(self, prefix: str) -> str:
        """The one id that begins like this."""
        return self._view.resolve(prefix)

    def _may_show(self, memory: Memory, include_forgotten: bool) -> bool:
        if memory.state == "forgotten" and not include_forgotten:
            return False
        return memory.state in RECALLABLE or self._view.sees_hidden
