"""Puts what holds now above what it has replaced, which a question tends to echo."""

from dataclasses import replace

from palace_core.model import Memory
from palace_core.recall.candidates import Candidate
from palace_core.recall.hits import Hit, own_copy
from palace_core.recall.question import Question
from palace_core.recall.restatements import without_restatements
from palace_core.recall.signals import LIKENESS
from palace_core.store import Query
from palace_core.view import View

_CONTENDERS = 3
_ROUNDS = 2
"""What has changed the best hit may have been changed in turn."""
_NUDGE = 0.001


def current_first(view: View, hits: list[Hit], question: Question, allowed: Query) -> list[Hit]:
    """A hit that is put above a better one has its score lifted by the part "current"."""
    hits = _successors_first(hits)
    # A question that names a period may well ask for what held then.
    for _ in range(_ROUNDS if hits and question.period is None else 0):
        best = hits[0].memory
        later = view.backend.gather(
            "later_versions",
            "versions",
            Memory,
            palace=view.palace,
            memory=own_copy(best),
            query=question.text,
            question=question,
            rivals=[*map(own_copy, _rivals(hits))],
        )
        hits = _above(hits, _passing(view, later, hits, allowed))
        if hits[0].memory.at <= best.at:
            break
    return _descending(hits)


def _successors_first(hits: list[Hit]) -> list[Hit]:
    """Where history was asked for, each memory comes after the one that superseded it."""
    by_id = {hit.memory.id: hit for hit in hits}
    ended = [hit.memory for hit in hits if hit.memory.superseded_by]
    # One whose successor's date has yet to come is the one that holds.
    ahead = {m.id: m.superseded_by for m in ended if m.state == "superseded"}
    ahead |= {m.superseded_by: m.id for m in ended if m.superseded_by and m.state != "superseded"}
    placed: dict[str, Hit] = {}
    for first in by_id:
        chain: dict[str, Hit] = {}
        id: str | None = first
        while id and id in by_id and id not in placed and id not in chain:
            chain[id], id = by_id[id], ahead.get(id)
        placed |= reversed(chain.items())
    return list(placed.values())


def _rivals(hits: list[Hit]) -> list[Memory]:
    """Being newer does not outweigh what the caller wants, such as one speaker or one tier."""

    def preference(hit: Hit) -> float:
        signals = {name: part for name, part in hit.why.items() if name != "tier"}
        wanted = sum(part for name, part in signals.items() if name not in (*LIKENESS, "reranker"))
        return round(wanted + hit.why.get("tier", 0) / (sum(signals.values()) or 1), 6)

    return [hit.memory for hit in hits[1:_CONTENDERS] if preference(hit) >= preference(hits[0])]


def _passing(view: View, later: list[Memory], hits: list[Hit], allowed: Query) -> list[Memory]:
    """Those that pass the filters, each as its source if it only quotes that."""
    if {memory.id for memory in later} <= {hit.memory.id for hit in hits}:
        return later
    found = view.store.memories(allowed.but(ids=[memory.id for memory in later]))
    return [c.memory for c in without_restatements(view.store, allowed, [*map(Candidate, found)])]


def _above(hits: list[Hit], later: list[Memory]) -> list[Hit]:
    best, rest = hits[0], {hit.memory.id: hit for hit in hits}
    others = {memory.id: memory for memory in later if memory.id != best.memory.id}
    newest = sorted(others.values(), key=lambda m: (m.at, m.position or 0, m.serial), reverse=True)
    lifted = [rest.pop(m.id, replace(best, memory=m, score=0, why={})) for m in newest]
    return [*lifted, *rest.values()]


def _descending(hits: list[Hit]) -> list[Hit]:
    for place in reversed(range(len(hits) - 1)):
        hit, score = hits[place], hits[place + 1].score + _NUDGE
        if hit.score < hits[place + 1].score:
            hits[place] = replace(hit, score=score, why={**hit.why, "current": score - hit.score})
    return hits
