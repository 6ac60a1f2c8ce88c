"""The one read path: filters, then the indexes nominate, then one ranker scores, then the cut."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from palace_core import checks, limits
from palace_core.embedding.codec import Floats
from palace_core.errors import InvalidInputError, UnavailableError
from palace_core.interfaces import Nominations
from palace_core.model import CURRENT, RECALLABLE, TIERS, Tier
from palace_core.recall import deep, speakers
from palace_core.recall.aliases import Alias, with_aliases
from palace_core.recall.cache import StoreVersion
from palace_core.recall.candidates import Candidate
from palace_core.recall.current import current_first
from palace_core.recall.hits import Hits, for_caller
from palace_core.recall.nomination import Nominator
from palace_core.recall.pool import Likeness, Pool, compare
from palace_core.recall.question import TOLD_AFTERWARDS, Question
from palace_core.recall.ranking import rank
from palace_core.recall.relevance import Relevance, relevance
from palace_core.recall.restatements import without_restatements
from palace_core.recall.retriever import Options, Retriever
from palace_core.scopes import EVERYWHERE
from palace_core.store import Query, Store
from palace_core.view import View

_NOMINEES = 36
"""From each of keywords, vectors and the period, at the least."""
_LEADS = 18
"""The best so many nominees, at the least, bring the turns around them."""
_SPARE = 10
"""Hits beyond those asked for, since the current fact may be among them."""
_SHORTLIST = 2
"""A vector index is approximate, so it is asked for this many times more."""
_ENOUGH_COVERAGE = 0.8
_FRESH_WRITES = 64
_FRESH_WAIT = 2.0
"""Seconds to wait for the vectors of so few writes, so that what was just told can be asked."""

_NOTHING = "Nothing relevant is stored."


def recall(
    retriever: Retriever,
    view: View,
    query: object,
    k: object,
    allowed: Query,
    options: Options,
) -> Hits:
    text = checks.repaired(checks.text("query", query, limits.QUERY_CHARACTERS))
    k = checks.count("k", k)
    depth = max(k, deep.DEPTH) if options.deep and k else k
    weights = view.settings.tier_weights | _checked(options.tier_weights or {})
    allowed, notes = _recallable(allowed), list[str]()

    question = replace(retriever.read(text, view.user.zone), areas=allowed.areas)
    # Punctuation alone can only be looked for as it stands.
    verbatim = options.exact or not (question.terms or question.period)
    if verbatim:
        allowed = allowed.but(contains=text)
        pool = by_substring(retriever.store, allowed, question, depth)
    else:
        search = Search(retriever, allowed, question, depth, notes)
        aliases = view.backend.gather("query_aliases", "aliases", view=view, question=question)
        pool = search.by_indexes(aliases, forgive_typos=not options.strict)
    if not pool:
        return Hits([], [*notes, _NOTHING])

    relevant = _relevant(retriever, pool, verbatim, options.strict)
    hits = rank(view, pool, relevant, depth + _SPARE, weights)
    if options.deep:
        hits = deep.reranked(retriever, hits, text, allowed, weights, notes)
    if options.strict:  # which chooses what to forget, so nothing may be added to the matches
        allowed = allowed.but(serials=[hit.memory.serial for hit in hits])
    hits = current_first(view, hits, pool.question, allowed)[:k]
    return Hits(map(for_caller, hits), notes if hits or k == 0 else [*notes, _NOTHING])


def _recallable(allowed: Query) -> Query:
    if not set(allowed.states or ()) <= set(RECALLABLE):
        raise InvalidInputError(
            "Recall never returns forgotten or quarantined memories. List them."
        )
    return allowed.but(searchable=True)


def _relevant(retriever: Retriever, pool: Pool, verbatim: bool, strict: bool) -> Relevance:
    everything, nothing = np.ones(len(pool), bool), np.zeros(len(pool), bool)
    floor = retriever.vectors.model.floor if retriever.vectors else 1
    wanted = Relevance(everything, nothing) if verbatim else relevance(pool, floor)
    return Relevance(nothing, possible=wanted.sure) if strict else wanted


def _checked(tier_weights: Mapping[str, float]) -> dict[Tier, float]:
    return {
        checks.choice("tier", tier, TIERS): checks.number("A tier's weight", weight, 0, 100)
        for tier, weight in checks.json_object("tier_weights", tier_weights).items()
    }


def _best(scores: Mapping[int, float], count: int) -> list[int]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:count]


def _blend(serials: set[int], *rankings: Mapping[int, float]) -> dict[int, float]:
    """The sum of their scores, each taken as a share of its ranking's best. Newest first."""
    sums = dict.fromkeys(sorted(serials, reverse=True), 0.0)
    for scores in filter(None, rankings):
        top = max(*scores.values(), 1e-9)
        for serial in serials & scores.keys():
            sums[serial] += scores[serial] / top
    return sums


def by_substring(store: Store, allowed: Query, question: Question, k: int) -> Pool:
    holders = allowed.but(order="newest", limit=20 * max(_NOMINEES, k))
    candidates = without_restatements(store, allowed, [*map(Candidate, store.memories(holders))])
    return Pool(question, candidates, Nominations(), {})


class Search:
    """Gathers the pool for one question."""

    def __init__(
        self, retriever: Retriever, allowed: Query, question: Question, k: int, notes: list[str]
    ) -> None:
        self._retriever = retriever
        self._allowed = allowed
        self._question = question
        self._notes = notes
        self._depth = max(_NOMINEES, k)
        self._leads = max(_LEADS, k)
        # The model is the slowest step, so it starts first, on a guess at whom the question names.
        self._guess = speakers.named_in(question.text, retriever.cache.named(allowed.areas))
        self._asked = self._ask_model(self._guess)
        self._nominator = Nominator(retriever, allowed, notes)
        self._candidates = retriever.cache.candidates(self._nominator.version)

    def by_indexes(self, aliases: list[Alias], forgive_typos: bool) -> Pool:
        store, allowed = self._retriever.store, self._allowed
        question, words = self._second_try(*self._first_try(), forgive_typos)
        others = set(self._from_period())
        for alias in aliases:
            others.update(self._nominator.by_words(alias.reword(question), self._depth).scores)

        if self._asked:
            self._read_ahead(question, {*words.scores, *others}, self._asked)
            question = replace(question, vector=self._await_model(self._asked))
        likeness = self._compare(question, self._shortlist(question) | words.scores.keys())
        nearness = {serial: centred for serial, (_, centred) in likeness.items()}
        seeds = {*words.scores, *_best(nearness, self._depth)}
        leads = _best(_blend(seeds, words.scores, nearness), self._leads)
        seeds.update(others, store.serials(allowed.but(around=leads)))
        candidates = self._as_they_are_now(seeds)
        candidates = without_restatements(store, allowed, candidates, self._candidates)
        likeness |= self._compare(question, {c.memory.serial for c in candidates} - likeness.keys())
        return with_aliases(Pool(question, candidates, words, likeness), aliases)

    def _read_ahead(self, question: Question, serials: set[int], asked: Future[Floats]) -> None:
        """While the model works, fill the cache with what the later steps will ask of it."""
        cache, vectors = self._candidates, self._retriever.vectors
        candidates = cache.candidates(serials, self._allowed)
        if vectors and not asked.done():
            cache.vectors(vectors.model.name, serials)
        if candidates and not asked.done():
            _ = Pool(question, candidates, Nominations(), {}).counts

    def _as_they_are_now(self, serials: Collection[int]) -> list[Candidate]:
        """A model can take seconds, and what was erased meanwhile must not be returned."""
        store = self._retriever.store
        if (now := StoreVersion.of(store)) != self._nominator.version:
            self._candidates = self._retriever.cache.candidates(now)
            serials = store.serials(self._allowed.but(serials=serials))
        return self._candidates.candidates(serials, self._allowed)

    def _first_try(self) -> tuple[Question, Nominations]:
        """Search by keyword, which shows whom the question does name."""
        retriever, question, areas = self._retriever, self._question, self._allowed.areas
        words = self._nominator.by_words(question, self._depth)
        spoke = retriever.store.tally(Query(serials=words.scores), "speaker")
        named = speakers.named_in(question.text, spoke)
        if self._asked and named != self._guess:
            self._asked = self._ask_model(named)
            others = (
                each for each in retriever.cache.named(areas) if each not in named + self._guess
            )
            retriever.cache.note_named(areas, [*named, *others])
        return replace(question, speakers=tuple(named)), words

    def _second_try(
        self, question: Question, words: Nominations, forgive_typos: bool
    ) -> tuple[Question, Nominations]:
        """Search again with typos fixed, and without names, which mostly find greetings."""
        holders = words.frequencies
        if forgive_typos:
            question, holders = self._respelt(question, holders)
        names = question.names
        terms = tuple(term for term in question.terms if term not in names)
        if terms == self._question.terms:
            return question, words
        again = self._nominator.by_words(replace(question, terms=terms), self._depth).scores
        best = _best(words.scores, self._depth // 3)
        scores = {serial: words.scores[serial] for serial in best} | dict(again)
        return question, Nominations(scores, words.searched, holders)

    def _respelt(self, question: Question, holders: Counter[str]) -> tuple[Question, Counter[str]]:
        """The model still reads what was typed."""
        unknown = {term for term in question.terms if not holders[term]} - question.exact_terms
        if not unknown:
            return question, holders
        holders = holders.copy()

        def count(terms: Iterable[str]) -> Counter[str]:
            nonlocal holders
            holders |= self._nominator.by_words(
                replace(question, terms=tuple(terms)), 1
            ).frequencies
            return holders

        gather = partial(self._retriever.backend.gather, "respellings", "spelling")
        meant = dict(gather(question=question, unknown=unknown, count=count))
        terms = dict.fromkeys(meant.get(term, term) for term in question.terms)
        return replace(question, terms=tuple(terms)), holders

    def _from_period(self) -> list[int]:
        period, allowed = self._question.period, self._allowed
        if period is None:
            return []
        serials: list[int] = []
        during, afterwards = (period.start, period.end), (period.end, period.end + TOLD_AFTERWARDS)
        for since, until in (during, afterwards):
            since, until = max(since, allowed.since or since), min(until, allowed.until or until)
            within = allowed.but(since=since, until=until, order="newest", limit=self._depth)
            serials += self._retriever.store.serials(within)
        return serials

    def _ask_model(self, named: list[str]) -> Future[Floats] | None:
        vectors, topic = (
            self._retriever.vectors,
            speakers.in_first_person(self._question.topic, named),
        )
        if vectors is None:
            self._keywords_only("there is no embedding model")
        elif vectors.model.coverage(topic) < _ENOUGH_COVERAGE:
            self._keywords_only("the embedding model does not know this language")
        elif topic.strip():
            try:
                return vectors.ask(topic)
            except UnavailableError as error:
                self._keywords_only(f"the embedding model cannot be used: {error}")
        return None

    def _await_model(self, asked: Future[Floats]) -> Floats | None:
        retriever, embedding = self._retriever, self._retriever.upkeep.embedding
        assert retriever.vectors and embedding
        backlog = embedding.backlog()
        try:
            vector = retriever.vectors.answer(asked)
        except UnavailableError as error:
            self._keywords_only(f"the embedding model cannot be used: {error}")
            return None
        if backlog:
            retriever.upkeep.wake()
            if backlog <= _FRESH_WRITES or not retriever.backend.settings.background:
                seconds = min(_FRESH_WAIT, retriever.backend.settings.model_wait)
                retriever.upkeep.catch_up_briefly(
                    [embedding], seconds, wait=backlog <= _FRESH_WRITES
                )
            if embedding.backlog():
                self._notes.append("Some memories have no vectors yet, and match by keyword only.")
        return vector

    def _keywords_only(self, reason: str) -> None:
        self._notes.append(f"Recalled by keywords only: {reason.rstrip('.')}.")

    def _shortlist(self, question: Question) -> set[int]:
        if question.vector is None:
            return set()
        # While a store is small, a vector index's approximation shifts with what anyone writes.
        if (few := self._nominator.few_in_scope()) is not None:
            return few
        return self._nominator.by_vector(question, _SHORTLIST * self._depth)

    def _compare(self, question: Question, serials: set[int]) -> Likeness:
        vectors = self._retriever.vectors
        if vectors is None or question.vector is None or not serials:
            return {}
        encoded = self._candidates.vectors(vectors.model.name, serials)
        return compare(encoded, question.vector, self._centre)

    @cached_property
    def _centre(self) -> Floats | None:
        vectors, areas = self._retriever.vectors, self._allowed.areas
        assert vectors
        if areas == EVERYWHERE:
            return vectors.centre()
        own = Query(areas=areas, states=CURRENT, searchable=True)
        return vectors.centre_of(
            own, lambda: self._retriever.cache.listing(self._nominator.version, own)
        )
