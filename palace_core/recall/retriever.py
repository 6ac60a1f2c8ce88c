"""What a recall works with, and how it may be varied."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo

from palace_core.backend import Backend
from palace_core.embedding.reranking import Reranking
from palace_core.embedding.vectors import Vectors
from palace_core.recall.cache import RecallCache
from palace_core.recall.question import Period, Question, read_question
from palace_core.store import Store
from palace_core.upkeep.runner import Upkeep


@dataclass(frozen=True)
class Options:
    """The arguments of `Palace.recall` that are no filters."""

    exact: bool = False
    strict: bool = False
    deep: bool = False
    tier_weights: Mapping[str, float] | None = None


class Retriever:
    """One store's indexes and models, and what earlier recalls have read from it."""

    def __init__(
        self,
        backend: Backend,
        store: Store,
        vectors: Vectors | None,
        reranking: Reranking,
        upkeep: Upkeep,
    ) -> None:
        self.backend = backend
        self.store = store
        self.vectors = vectors
        self.reranking = reranking
        self.upkeep = upkeep
        self.cache = RecallCache(store)

    def use(self, vectors: Vectors) -> None:
        self.vectors, self.cache = vectors, RecallCache(self.store)

    def read(self, query: str, zone: tzinfo | None = None) -> Question:
        """The query, with the period that a plugin finds in it."""
        backend = self.backend
        now: datetime = backend.now().astimezone(zone or backend.settings.zone)

        def find_period(text: str) -> Period | None:
            return next(iter(backend.gather("query_periods", "dates", query=text, now=now)), None)

        return read_question(query, find_period)
