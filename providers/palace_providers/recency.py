"""Puts the current fact above the one that it replaced.

Similarity prefers the stale fact, which a question tends to echo. This only reorders: two facts
that both hold can be as alike as two that conflict, so likeness must never supersede.
"""

import re
from collections.abc import Mapping, Sequence

from palace_core.embedding.vectors import Vectors
from palace_core.model import Memory
from palace_core.recall.question import Question
from palace_core.recall.terms import query_terms, terms_of

_CONTENDERS = 3
_ONE_SUBJECT = 0.23
"""Of the way from the model's floor to a cosine of 1. For the default model, a cosine of 0.5."""
_CHANGED_SUBJECT = 0.08
"""Enough for a text that shares a word and tells of a change, as the two values differ."""
_ONE_SUBJECT_WORDS = 1 / 3
_LONGEST_FACT = 400
"""Two long passages on one subject are not two values of one fact."""

_TELLS_OF_CHANGE = re.compile(
    r"\b(?:now|nowadays|these days|currently|instead|anymore|any more|no longer|new|actually"
    r"|mov|switch|chang|updat|replac|migrat|renam|rais|lower|increas|decreas|reduc|upgrad|downgrad"
    r"|dropp|stopp|cancell?|postpon|reschedul|delay|push|extend|promot|relocat|correct)"
    r"(?:e|ed|es|ing|ion)?\b|\b(?:t(?:ook|aken|akes) over|sold|quit|left|gave up|cut)\b"
    r"|现在|改|换|搬|不再|変更|変わ|移",
    re.IGNORECASE,
)


def current_first(
    ranked: Sequence[Memory],
    preference: Mapping[str, float],
    question: Question,
    vectors: Vectors | None,
) -> list[Memory]:
    order = list(ranked)
    for rival in sorted(ranked[1:_CONTENDERS], key=_age) if question.period is None else ():
        if (
            preference[rival.id] >= preference[ranked[0].id]
            and _may_update(rival, ranked[0], question)
            and _on_one_subject(rival, ranked[0], vectors if question.vector is not None else None)
        ):
            order.insert(0, order.pop(order.index(rival)))
    return _successors_first(order)


def _age(memory: Memory) -> tuple[object, ...]:
    return memory.at, memory.position or 0


def _may_update(newer: Memory, older: Memory, question: Question) -> bool:
    is_held = newer.conflicts_with and not newer.only_doubts
    if (
        _age(newer) <= _age(older)
        or is_held
        or newer.superseded_by
        or older.superseded_by == newer.id
    ):
        return False
    if max(len(newer.text), len(older.text)) > _LONGEST_FACT or newer.text.rstrip().endswith("?"):
        return False
    if newer.speaker != older.speaker and newer.speaker and older.speaker:
        return False
    # "Which port has staging?" chooses between two facts, and must get the one that it chose.
    lacks = set(question.terms).intersection(terms_of(older.text)) - set(terms_of(newer.text))
    if lacks & question.exact_terms:
        return False
    return not lacks or bool(_TELLS_OF_CHANGE.search(newer.text))


def _on_one_subject(one: Memory, other: Memory, vectors: Vectors | None) -> bool:
    found = vectors.of([one.serial, other.serial]) if vectors else None
    words, others = set(query_terms(one.text)), set(query_terms(other.text))
    changed_words = len(words & others) if _TELLS_OF_CHANGE.search(one.text) else 0
    if changed_words >= 2:
        return True
    if vectors and found and len(found[0]) == 2:
        passages, floor = found[1], vectors.model.floor
        enough = _CHANGED_SUBJECT if changed_words else _ONE_SUBJECT
        return float(passages[0] @ passages[-1]) >= floor + enough * (1 - floor)
    return len(words & others) >= _ONE_SUBJECT_WORDS * min(len(words), len(others)) > 0


def _successors_first(order: list[Memory]) -> list[Memory]:
    """Where history was asked for, each memory comes after the one that superseded it."""
    by_id = {memory.id: memory for memory in order}
    # One whose successor's date has yet to come is the one that holds.
    ahead = {m.id: m.superseded_by for m in order if m.state == "superseded"}
    ahead |= {m.superseded_by: m.id for m in order if m.superseded_by and m.state != "superseded"}
    placed: dict[str, Memory] = {}
    for memory in order:
        chain: dict[str, Memory] = {}
        link: Memory | None = memory
        while link and link.id not in placed and link.id not in chain:
            chain[link.id] = link
            link = by_id.get(ahead.get(link.id) or "")
        placed |= reversed(chain.items())
    return list(placed.values())
