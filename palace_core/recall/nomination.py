"""Asks the indexes for candidates that pass the filters, and covers for any that lag or fail."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from heapq import nlargest
from typing import TYPE_CHECKING

from palace_core.embedding.vectors import CENTRE_SAMPLE
from palace_core.interfaces import Index, Nominations, Scoped
from palace_core.model import START
from palace_core.plugin_loader import boundary
from palace_core.recall.cache import StoreVersion, chooses_by_scope
from palace_core.recall.question import Question
from palace_core.scopes import EVERYWHERE, ROOT
from palace_core.settings import Settings
from palace_core.store import Query, StaleCursorError
from palace_core.upkeep.followers import IndexFollower

if TYPE_CHECKING:
    from palace_core.recall.retriever import Retriever

_TAIL = 256
"""Events that an index may lag by before a recall stops to catch it up."""
_SHARE = 2.0
"""Seconds that a recall gives to that."""
_DEFAULTS = Settings()


class Nominator:
    """Asks the indexes on behalf of one recall."""

    def __init__(self, retriever: Retriever, query: Query, notes: list[str]) -> None:
        self._retriever = retriever
        self._query = query
        self._notes = notes
        self._answered: dict[str, set[int]] = {}
        """By index that has answered once, the serials that it had not seen."""
        self.version = StoreVersion.of(retriever.store)
        self._listing = retriever.cache.listing(self.version, query)
        self._allowed: list[int] | None = None
        """What passes the filters, if they are narrow enough for an index to be told."""
        if self._listing is not None:
            scopes = [area.scope for area in query.areas]
            if not chooses_by_scope(query):
                self._allowed = list(self._listing)
            elif ROOT not in scopes:
                self._allowed = Scoped(self._listing, scopes)

    def by_words(self, question: Question, limit: int) -> Nominations:
        answers: list[Nominations] = []
        unseen: set[int] | None = None  # None: no index has answered for anything
        standby = [f for f in self._followers("words") if f.index.standby]
        for nominations, behind in self._answers("words", question, limit):
            answers.append(nominations)
            unseen = behind if unseen is None else unseen & behind
        if unseen is None or unseen:
            for follower in standby:
                if answer := self._ask(follower, question, limit, unseen):
                    answers.append(answer[0])
        if not answers:
            self._notes.append("No keyword index answered, so recall may have missed memories.")
        return Nominations(
            {serial: score for answer in answers for serial, score in answer.scores.items()},
            sum(answer.searched for answer in answers),
            sum((answer.frequencies for answer in answers), Counter()),
        )

    def by_vector(self, question: Question, limit: int) -> set[int]:
        """The ranker compares the vectors itself, so it can be handed a short tail unsorted."""
        nominees: set[int] = set()
        for nominations, unseen in self._answers("vectors", question, limit):
            nominees.update(nominations.scores, self._passing(nlargest(4 * _TAIL, unseen)))
        return nominees

    def few_in_scope(self) -> set[int] | None:
        """All that pass the filters in a part of the store, if each can be compared in full."""
        if self._query.areas == EVERYWHERE or self._listing is None:
            return None
        return set(self._listing) if len(self._listing) <= CENTRE_SAMPLE else None

    def _answers(
        self, reads: str, question: Question, limit: int
    ) -> list[tuple[Nominations, set[int]]]:
        """An index that a setting chose answers alone, unless it fails or is far behind."""
        setting = "keyword_index" if reads == "words" else "vector_index"
        choice: str = getattr(self._retriever.backend.settings, setting)
        name = choice.partition(":")[0]
        others = [each for each in self._followers(reads) if not each.index.standby]
        chosen = next((each for each in others if each.index.name == name), None)
        first = None
        # Beside the default one, any index that a plugin adds is asked as well.
        if chosen and name != getattr(_DEFAULTS, setting):
            others.remove(chosen)
            first = self._ask(chosen, question, limit)
            if first and len(first[1]) <= _TAIL:
                return [first]
        answers = [answer for each in others if (answer := self._ask(each, question, limit))]
        return [first] if first and not answers else answers

    def _followers(self, reads: str) -> list[IndexFollower]:
        return [each for each in self._retriever.upkeep.indexes if each.index.reads == reads]

    def _ask(
        self, follower: IndexFollower, question: Question, limit: int, among: set[int] | None = None
    ) -> tuple[Nominations, set[int]] | None:
        """An index's answer, and the serials that it has not seen. None if it failed."""
        retriever, name = self._retriever, f"search:{follower.index.name}"
        with boundary() as fault:
            if (unseen := self._answered.get(name)) is None:
                unseen = set() if follower.index.standby else self._unseen(follower)
            answer = self._search(follower.index, question, limit, among)
        if fault:
            retriever.backend.failures.record(name, fault)
            note = f"The index {follower.index.name} failed and was left out: {fault}"
            if note not in self._notes:
                self._notes.append(note)
            return None
        if name not in self._answered:
            retriever.backend.failures.clear(name)
        self._answered[name] = unseen
        return answer, unseen

    def _unseen(self, follower: IndexFollower) -> set[int]:
        if follower.cursor() == self.version.head or not (backlog := follower.backlog()):
            return set()
        upkeep = self._retriever.upkeep
        upkeep.wake()
        if backlog > _TAIL:
            upkeep.catch_up_briefly([follower], _SHARE, wait=False)
        try:
            return self._retriever.store.changed_since(follower.cursor())
        except StaleCursorError:
            return self._retriever.store.changed_since(START)

    def _search(
        self, index: Index, question: Question, limit: int, among: Collection[int] | None
    ) -> Nominations:
        question = replace(question, areas=self._query.areas)
        among = self._allowed if among is None else self._passing(among)
        depth = limit + limit // 4 if among is None or isinstance(among, Scoped) else limit
        first = answer = index.search(question, depth, among)
        while True:
            passing = self._passing(answer.scores)
            if len(passing) >= limit or len(answer.scores) < depth:
                ranked = sorted(((answer.scores[each], each) for each in passing), reverse=True)
                return replace(first, scores={serial: score for score, serial in ranked[:limit]})
            # Too few passed. Naming all that do is slow, so if most did, first look a bit deeper.
            if among is None and answer is first and 2 * len(passing) >= limit:
                depth *= 2
            else:
                among = self._listing if among is None else among
                among = None if among is None else list(among)
                depth *= 8 if among is None else 2
            answer = index.search(question, depth, among)

    def _passing(self, serials: Collection[int]) -> list[int]:
        if self._listing is not None:
            return list(self._listing.intersection(serials))
        return self._retriever.store.serials(self._query.but(serials=serials)) if serials else []
