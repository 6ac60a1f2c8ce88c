"""Deep recall: a reranker reads the best hits, alone and with the turns beside them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from palace_core.errors import UnavailableError
from palace_core.model import Memory, Tier
from palace_core.recall.hits import Hit, Hits
from palace_core.recall.ranking import NUDGE, PREFERENCES
from palace_core.recall.recency import current_first
from palace_core.recall.signals import SIGNALS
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
_LIKENESS = {signal.name for signal in SIGNALS} - set(PREFERENCES)


def reranked(
    retriever: Retriever,
    hits: Hits,
    query: str,
    k: int,
    allowed: Query,
    weights: Mapping[Tier, float],
) -> Hits:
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
        return Hits(hits[:k], [*hits.notes, f"Not reranked: {str(error).rstrip('.')}."])

    factors = {hit.memory.id: weights.get(hit.memory.tier, 1) for hit in best}
    read = [
        _with(hit, factors[hit.memory.id] * sum(_worth(odds[text]) for text in pair))
        for hit, pair in zip(best, readings, strict=True)
    ]
    read.sort(key=lambda hit: -hit.score)
    ordered = _descending([*_current_first(read, query, retriever, factors), *hits[DEPTH:]])
    return Hits(ordered[:k], hits.notes)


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


def _with(hit: Hit, reranker: float) -> Hit:
    why = {name: part for name, part in hit.why.items() if name != "current"}
    why["reranker"] = reranker
    return replace(hit, score=sum(why.values()), why=why)


def _current_first(
    hits: Sequence[Hit], query: str, retriever: Retriever, factors: Mapping[str, float]
) -> list[Hit]:
    """A reranker prefers the stale fact just as similarity does."""
    question = retriever.read(query)
    # With any vector at all, the hits are compared with each other by theirs.
    question = replace(question, vector=retriever.vectors.centre() if retriever.vectors else None)
    ignored = {*_LIKENESS, "reranker", "tier"}
    preference = {
        hit.memory.id: factors[hit.memory.id]
        + sum(part for name, part in hit.why.items() if name not in ignored)
        for hit in hits
    }
    by_id = {hit.memory.id: hit for hit in hits}
    ranked = current_first([hit.memory for hit in hits], preference, question, retriever.vectors)
    return [by_id[memory.id] for memory in ranked]


def _descending(hits: list[Hit]) -> list[Hit]:
    """Lifts each hit that was put above a better one."""
    for place in reversed(range(len(hits) - 1)):
        hit, below = hits[place], hits[place + 1].score
        if hit.score < below:
            lift = hit.why.get("current", 0) + below + NUDGE - hit.score
            hits[place] = replace(hit, score=below + NUDGE, why={**hit.why, "current": lift})
    return hits
