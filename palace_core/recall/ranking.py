"""Scores a pool, and cuts it to the hits."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import compress

import numpy as np

from palace_core.model import Tier
from palace_core.plugin_loader import boundary
from palace_core.recall.excerpts import excerpt
from palace_core.recall.hits import Hit
from palace_core.recall.pool import Pool, Scores
from palace_core.recall.relevance import Relevance
from palace_core.recall.signals import SIGNALS
from palace_core.view import View

_GOOD_SHARE = 0.45
"""Of the best score, for a memory that is only possibly relevant."""


def rank(
    view: View,
    pool: Pool,
    relevance: Relevance,
    k: int,
    tier_weights: Mapping[Tier, float],
) -> list[Hit]:
    parts = {signal.name: signal.weight * pool.once(signal.measure) for signal in SIGNALS}
    parts |= _from_plugins(view, pool)
    factors = np.array([tier_weights.get(memory.tier, 1) for memory in pool.memories], float)
    table = np.array(list(parts.values()))
    table = np.vstack([table, (factors - 1) * table.sum(axis=0)])
    names, scores = [*parts, "tier"], table.sum(axis=0)

    best = scores.max(where=relevance.sure | relevance.possible, initial=0)
    wanted = relevance.sure | (relevance.possible & (scores >= _GOOD_SHARE * best))
    order = np.lexsort((np.negative(pool.serials), -scores))  # the newest first among equals
    rows = order[wanted[order]][:k]
    weights = dict(zip(pool.question.terms, pool.rarities.tolist(), strict=True))
    excerpt_of = partial(excerpt, weights=weights, phrase=pool.question.text)
    whys = (dict(compress(zip(names, why, strict=True), why)) for why in table[:, rows].T.tolist())
    return [
        Hit(pool.memories[row], score, why, excerpt_of)
        for row, score, why in zip(rows.tolist(), scores[rows].tolist(), whys, strict=True)
    ]


def _from_plugins(view: View, pool: Pool) -> dict[str, Scores]:
    parts: dict[str, Scores] = {}
    for plugin, signals in view.backend.plugins.implementations("ranking_signals").items():
        with boundary() as fault:
            given = signals(palace=view.palace) or ()
            own = {s.name: s.weight * np.asarray(s.measure(pool), float) for s in given}
            for name, values in own.items():
                if values.shape != (len(pool),) or not np.isfinite(values).all():
                    raise ValueError(f"{name} did not give one number for each memory")
                if name in (*parts, "tier", "current", *(signal.name for signal in SIGNALS)):
                    raise ValueError(f"there is already a signal called {name}")
            parts |= own
        view.backend.failures.note(f"signal:{plugin}", fault)
    return parts
