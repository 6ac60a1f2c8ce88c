"""Deep recall: a reranker reads the best hits, alone and with the turns beside them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from palace_core.errors import UnavailableError
from palace_core.model import Memory, Tier
from palace_core.recall.hits import Hit
from palace_core.store import Query

if TYPE_CHECKING:
    from palace_core.recall.retriever import Retriever

DEPTH = 15
"""How many hits are read. Any others stay behind them."""

_WEIGHT = 0.25
"""Of both readings: a reply means little alone, and with its neighbours takes their credit."""
_SUREST = 12.0
"""Log-odds count from minus this up to this, so that being read never lowers a score."""
_QUERY_CHARACTERS = 1000
_TEXT_CHARACTERS = 1500
_NEIGHBOUR_CHARACTERS = 400


def reranked(
    retriever: Retriever,
    hits: list[Hit],
    query: str,
    allowed: Query,
    weights: Mapping[Tier, float],
    notes: list[str],
) -> list[Hit]:
    """Only turns that pass `allowed` are read beside them."""
    if not hits:
        return hits
    query, best = query[:_QUERY_CHARACTERS], hits[:DEPTH]
    around = replace(allowed, searchable=True, around=[hit.memory.serial for hit in best])
    turns = {
        _place(memory): memory for memory in retriever.store.memories(around) if memory.session
    }
    readings = [(_passage(hit, {}), _passage(hit, turns)) for hit in best]
    texts = list(dict.fromkeys(text for pair in readings for text in pair))
    try:
        odds = dict(zip(texts, retriever.reranking.score(query, texts), strict=True))
    except UnavailableError as error:
        notes.append(f"Not reranked: {str(error).rstrip('.')}.")
        return hits
    read = [
        _with(hit, sum(_worth(odds[text]) for text in pair), weights.get(hit.memory.tier, 1))
        for hit, pair in zip(best, readings, strict=True)
    ]
    return [*sorted(read, key=lambda hit: -hit.score), *hits[DEPTH:]]


def _place(memory: Memory, offset: int = 0) -> tuple[object, ...]:
    return memory.scope, memory.session, (memory.position or 0) + offset


def _passage(hit: Hit, turns: Mapping[tuple[object, ...], Memory]) -> str:
    memory = hit.memory
    text = memory.text if len(memory.text) <= _TEXT_CHARACTERS else hit.excerpt
    lines = [_said(memory, "\n".join((*memory.headings, text)))]
    if before := turns.get(_place(memory, -1)):
        lines.insert(0, _said(before, before.text[-_NEIGHBOUR_CHARACTERS:]))
    if after := turns.get(_place(memory, 1)):
        lines.append(_said(after, after.text[:_NEIGHBOUR_CHARACTERS]))
    return "\n".join(lines)


def _said(memory: Memory, text: str) -> str:
    return f"{memory.speaker}: {text}" if memory.speaker else text


def _worth(odds: float) -> float:
    return _WEIGHT * min(max(odds + _SUREST, 0), 2 * _SUREST)


def _with(hit: Hit, worth: float, tier_weight: float) -> Hit:
    why = {**hit.why, "reranker": worth}
    if tier_weight != 1:
        why["tier"] = why.get("tier", 0) + (tier_weight - 1) * worth
    return replace(hit, score=sum(why.values()), why=why)
