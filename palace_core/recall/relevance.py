"""Which candidates bear on the question at all. Some memory is always the nearest."""

from typing import NamedTuple

import numpy as np

from palace_core.recall import bm25, signals
from palace_core.recall.pool import Flags, Pool, Scores
from palace_core.recall.terms import is_character_pair, query_terms

_ENOUGH_BESIDE_VECTORS = 0.33
_ENOUGH_ALONE = 0.24
"""The share of a question's words that makes a memory relevant, with and without a model's view."""
_LOOSELY_RELATED = 0.215
"""How far below the model's floor that is, as a share of the floor's distance from 1."""
_ASSUMED_STORE = 1000
"""In a store of three notes every word looks common, so rarity is judged as in one this large."""
_LIGHT = frozenset(query_terms("use get go make take put give come need want know say thing"))
"""These are common in any English, though a small store may have them only once."""


class Relevance(NamedTuple):
    """For each candidate, whether it bears on the question."""

    sure: Flags
    """It bears on the question by itself."""
    possible: Flags
    """It may, if it also scores well: it has a word in common, or is a turn near one that does."""


def relevance(pool: Pool, floor: float) -> Relevance:
    question, nothing = pool.question, np.zeros(len(pool), bool)
    verbatim = pool.once(signals.phrase) > 0
    if (period := question.period) and question.only_asks_what_happened:
        during = pool.each(lambda memory: not period.offset(memory.at)) > 0
        names_it = nothing if period.relative else _has_every_term_of_the_date(pool)
        return Relevance(during | names_it, nothing)
    near = pool.cosines >= floor
    if question.is_bare:
        return Relevance(verbatim | near, nothing)

    telling = [term not in _LIGHT for term in question.terms]
    has_a_word = np.asarray((pool.counts[:, telling] if any(telling) else pool.counts).any(axis=1))
    enough = np.where(pool.has_vector, _ENOUGH_BESIDE_VECTORS, _ENOUGH_ALONE)
    sure = verbatim | near | _has_rare_identifier(pool) | (word_share(pool) >= enough) & has_a_word
    loosely = pool.cosines >= floor - _LOOSELY_RELATED * (1 - floor)
    hinted = has_a_word | (pool.once(signals.speaker) > 0)
    if period and not period.relative:  # "today" is said of anything, and "in May" of the past
        hinted |= loosely
    timely = (pool.once(signals.period) > 0) & hinted
    if not (sure | timely).any():
        return Relevance(nothing, nothing)
    related = sure | timely | has_a_word | loosely
    return Relevance(sure, np.asarray(pool.around(related.astype(float)).any(axis=0)))


def _has_every_term_of_the_date(pool: Pool) -> Flags:
    start, end = pool.question.period.span if pool.question.period else (0, 0)
    date = set(query_terms(pool.question.text[start:end]))
    columns = [column for column, term in enumerate(pool.question.terms) if term in date]
    return np.asarray(pool.counts[:, columns].all(axis=1) & bool(columns))


def word_share(pool: Pool) -> Scores:
    """How much of the question it and its neighbours hold, counting rare words for more."""
    size = max(pool.store_size, _ASSUMED_STORE)

    def weight(term: str, holders: int) -> float:
        if is_character_pair(term) and not holders:
            return 0  # most pairs of characters straddle two words, and so are in no text
        return bm25.rarity(max(holders, _ASSUMED_STORE // 20 if term in _LIGHT else 1), size)

    weights = np.array([*map(weight, pool.question.terms, pool.holders)])
    shares: Scores = (pool.once(signals.terms_at_hand) > 0) @ weights / max(weights.sum(), 1e-9)
    return shares


def _has_rare_identifier(pool: Pool) -> Flags:
    columns = [
        column
        for column, term in enumerate(pool.question.terms)
        if term in pool.question.exact_terms
        and len(term) > 3
        and pool.holders[column] <= max(10, pool.store_size // 100)
    ]
    return np.asarray(pool.counts[:, columns].any(axis=1))
