"""Scores a pool, and cuts it to the hits."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from palace_core.model import Tier
from palace_core.plugins import boundary
from palace_core.recall.candidates import copy_for_caller
from palace_core.recall.excerpts import excerpt
from palace_core.recall.hits import Hit
from palace_core.recall.pool import Pool, Scores
from palace_core.recall.recency import current_first
from palace_core.recall.relevance import Relevance
from palace_core.recall.signals import SIGNALS

if TYPE_CHECKING:
    from palace_core.recall.retriever import Retriever

NUDGE = 0.001
_GOOD_SHARE = 0.45
"""Of the best score, for a memory that is only possibly relevant."""
PREFERENCES = ("speaker", "when", "importance")
"""Signals of what the caller wants, rather than of likeness. Being newer does not outweigh them."""


def rank(
    retriever: Retriever,
    pool: Pool,
    relevance: Relevance,
    k: int,
    tier_weights: Mapping[Tier, float],
) -> list[Hit]:
    parts = {signal.name: signal.weight * pool.once(signal.measure) for signal in SIGNALS}
    added = _from_plugins(retriever, pool)
    parts |= added
    factors = np.array([tier_weights.get(memory.tier, 1) for memory in pool.memories], float)
    table = np.array(list(parts.values()))
    table = np.vstack([table, (factors - 1) * table.sum(axis=0)])
    names, scores = [*parts, "tier"], table.sum(axis=0)

    best = scores.max(where=relevance.sure | relevance.possible, initial=0)
    wanted = relevance.sure | (relevance.possible & (scores >= _GOOD_SHARE * best))
    # Newest first among equals. A few beyond k, since the current fact may be among them.
    order = np.lexsort((np.negative(pool.serials), -scores))
    rows = {pool.memories[row].id: row for row in order[wanted[order]][: k + 10].tolist()}
    preference = sum((parts[name] for name in (*PREFERENCES, *added)), factors)
    ranked = current_first(
        [pool.memories[row] for row in rows.values()],
        {memory_id: float(preference[row]) for memory_id, row in rows.items()},
        pool.question,
        retriever.vectors,
    )

    weights = dict(zip(pool.question.terms, pool.rarities.tolist(), strict=True))
    excerpt_of = partial(excerpt, weights=weights, phrase=pool.question.text)
    hits: list[Hit] = []
    below = -np.inf
    for place, memory in reversed(list(enumerate(ranked))):
        row = rows[memory.id]
        score = float(scores[row])
        lift = below + NUDGE - score if score < below else 0
        below = score + lift
        if place < k:
            why = zip((*names, "current"), (*table[:, row].tolist(), lift), strict=True)
            given = {name: part for name, part in why if part}
            hits.append(Hit(copy_for_caller(memory), below, given, excerpt_of))
    return hits[::-1]


def _from_plugins(retriever: Retriever, pool: Pool) -> dict[str, Scores]:
    parts: dict[str, Scores] = {}
    for plugin, signals in retriever.backend.plugins.implementations("ranking_signals").items():
        with boundary() as fault:
            own = {s.name: s.weight * np.asarray(s.measure(pool), float) for s in signals() or ()}
            for name, values in own.items():
                if values.shape != (len(pool),) or not np.isfinite(values).all():
                    raise ValueError(f"{name} did not give one number for each memory")
                if name in (*parts, "tier", "current", *(signal.name for signal in SIGNALS)):
                    raise ValueError(f"there is already a signal called {name}")
            parts |= own
        retriever.backend.failures.note(f"signal:{plugin}", fault)
    return parts
