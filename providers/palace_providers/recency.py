"""Puts a newer hit on the same subject above the best one.

Similarity prefers the stale fact, which a question tends to echo. This only reorders: two facts
that both hold can be as alike as two that conflict, so likeness must never supersede.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from palace_core import Memory, Palace, UnavailableError
from palace_core.plugin import Question, hookimpl, query_terms, terms_of

_ONE_SUBJECT = 0.23
"""Of the way from the model's floor to a cosine of 1. For the default model, a cosine of 0.5."""
_CHANGED_SUBJECT = 0.08
"""Enough for a text that shares a word and tells of a change, as the two values differ."""
_ONE_SUBJECT_WORDS = 1 / 3
_LONGEST_FACT = 400

_TELLS_OF_CHANGE = (
    r"(?i)\b(?:now|nowadays|these days|currently|instead|anymore|any more|no longer|new|actually"
    r"|mov|switch|chang|updat|replac|migrat|renam|rais|lower|increas|decreas|reduc|upgrad|downgrad"
    r"|dropp|stopp|cancell?|postpon|reschedul|delay|push|extend|promot|relocat|correct)"
    r"(?:e|ed|es|ing|ion)?\b|\b(?:t(?:ook|aken|akes) over|sold|quit|left|gave up|cut)\b"
    r"|现在|改|换|搬|不再|変更|変わ|移"
)


@hookimpl
def later_versions(
    palace: Palace, memory: Memory, question: Question, rivals: Sequence[Memory]
) -> list[Memory]:
    return [
        rival
        for rival in sorted(rivals, key=_age, reverse=True)
        if _may_update(rival, memory, question) and _on_one_subject(palace, rival, memory, question)
    ]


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
    if not (_is_one_fact(newer) and _is_one_fact(older)) or newer.text.rstrip().endswith("?"):
        return False
    if newer.speaker != older.speaker and newer.speaker and older.speaker:
        return False
    # "Which port has staging?" chooses between two facts, and must get the one that it chose.
    found = set(question.terms).intersection(terms_of(older.text))
    lacks = found - set(terms_of(newer.text))
    if lacks & question.exact_terms or len(lacks) > len(found - lacks) + 1:
        return False
    if re.search(_TELLS_OF_CHANGE, newer.text):
        return True
    # A conversation stays on its subject, so there only another figure shows a change.
    figures = [set(re.findall(r"\d+", each.text)) for each in (older, newer)]
    is_another_figure = all(figures) and figures[0] != figures[1]
    return not lacks and (is_another_figure or not newer.session or newer.session != older.session)


def _is_one_fact(memory: Memory) -> bool:
    """Two long passages on one subject are not two values of one fact, nor are two chatty turns."""
    is_chatty = memory.session and len(re.findall(r"[.!?]\s+\S|[。！？]\S", memory.text)) > 1
    return len(memory.text) <= _LONGEST_FACT and not is_chatty


def _on_one_subject(palace: Palace, one: Memory, other: Memory, question: Question) -> bool:
    words, others = set(query_terms(one.text)), set(query_terms(other.text))
    changed_words = len(words & others) if re.search(_TELLS_OF_CHANGE, one.text) else 0
    if changed_words >= 2:
        return True
    if question.vector is not None and (model := palace.embedder):  # so it knows their language
        with suppress(UnavailableError):
            first, second = palace.embed([one, other])
            enough = _CHANGED_SUBJECT if changed_words else _ONE_SUBJECT
            return float(first @ second) >= model.floor + enough * (1 - model.floor)
    return len(words & others) >= _ONE_SUBJECT_WORDS * min(len(words), len(others)) > 0
