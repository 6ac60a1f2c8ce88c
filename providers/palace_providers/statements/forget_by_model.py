"""Requests to forget in other languages than English, which the model finds, with their targets."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from palace_core import Memory, Palace, UnavailableError
from palace_core.plugin import STATEMENT, owner_of
from palace_providers.statements.candidates import worth
from palace_providers.statements.classifiers import (
    classify,
    classify_requests,
    comparable,
    is_multilingual,
)
from palace_providers.statements.forget_requests import Request
from palace_providers.statements.forget_targets import SAID, Fact, is_theirs, nearby, session_of
from palace_providers.statements.handed_over import sentences_of
from palace_providers.statements.linear import Odds
from palace_providers.statements.sentences import sentences
from palace_providers.statements.topics import is_at_work, speaker_of
from palace_providers.statements.words import in_common, length, may_be_foreign, weighted_terms

_LIKELY = 0.55
_SURE = 0.8
"""Short of this, it counts only if it names something, or follows something worth keeping."""
_ENOUGH_FOR_HEALTH = 0.7
"""A model may take "don't forget" for "forget", and an allergy must not go by that."""
_WORTH_HIDING = 0.5
_LONGEST = 40
"""Words."""
_ABOUT_IT = 0.28
_SAME_SUBJECT = 0.6
_FORGETTING = (
    "Please forget what I told you about that.",
    "Delete that from your memory, and do not store it.",
)
"""What these mean is taken from a request's vector, which leaves its subject."""


@dataclass(frozen=True)
class Asked:
    """A part of a turn that may ask for something to be forgotten."""

    start: int
    end: int
    odds: float
    names_it: bool


def requests(palace: Palace, turns: Sequence[Memory]) -> dict[str, Asked]:
    """By the turn's id."""
    if not is_multilingual(palace):
        return {}
    turns = [
        turn
        for turn in turns
        if turn.kind == "turn" and speaker_of(turn) != "assistant" and turn.state != "quarantined"
    ]
    parts = [
        (turn, start, sentence.end, start == sentence.start)
        for turn, its in zip(turns, sentences_of(palace, [m.text for m in turns]), strict=True)
        for sentence in its
        if not sentence.is_pasted and sentence.own_words == sentence.text
        if may_be_foreign(sentence.text)
        for start in sentence.endings()
        if length(turn.text[start : sentence.end]) <= _LONGEST
    ]
    judged = classify_requests(palace, [turn.text[start:end] for turn, start, end, _ in parts])
    found: dict[str, Asked] = {}
    for (turn, start, end, is_whole), odds in zip(parts, judged or (), strict=False):
        asked = Asked(start, end, 1 - odds["forget:no"], odds["forget:named"] > odds["forget:that"])
        # At work, much is deleted and not saved that is no memory.
        if asked.odds >= (_LIKELY if is_whole and not is_at_work(turn) else _SURE):
            found.setdefault(turn.id, asked)
    return found


def targets(palace: Palace, turn: Memory, asked: Asked) -> tuple[Request, list[Fact]]:
    request = Request("", asked.start, asked.end, is_certain=asked.odds >= _SURE)
    with suppress(UnavailableError):
        facts = _meant(palace, turn, asked)
        if request.is_certain:
            return request, facts
        if asked.odds < _ENOUGH_FOR_HEALTH:
            facts = [each for each in facts if not _is_on_health(palace, each.words)]
        return request, [each for each in facts if asked.names_it or _tells(palace, each.words)]
    return request, []


def _meant(palace: Palace, turn: Memory, asked: Asked) -> list[Fact]:
    if asked.names_it:
        return _named(palace, turn, turn.text[asked.start : asked.end])
    if _tells(palace, before := turn.text[: asked.start].strip()):  # "I was fired, but forget it"
        return [Fact(turn, before), *_named(palace, turn, before, _SAME_SUBJECT)]
    session = session_of(palace, turn, state=("active", "archived", "forgotten"))
    just_said = [Fact(m, m.text) for m in session if is_theirs(m, turn)][-1:]
    return just_said or _named(palace, turn, turn.text[: asked.end])


def _tells(palace: Palace, text: str) -> bool:
    return any(worth(odds) >= _WORTH_HIDING for odds in _judged(palace, text))


def _is_on_health(palace: Palace, text: str) -> bool:
    return any(odds["topic:health"] >= 0.5 for odds in _judged(palace, text))


def _judged(palace: Palace, text: str) -> list[Odds]:
    return classify(palace, "sentences", [each.text for each in sentences(text)]).odds


def _named(palace: Palace, asking: Memory, words: str, enough: float = _ABOUT_IT) -> list[Fact]:
    """The likeliest sentences. Those that are hidden count, or the next best would go too."""
    statements = palace.list(kind=STATEMENT, scope=owner_of(asking.scope), history=True, limit=2000)
    statements = [m for m in statements if is_theirs(m, asking) and asking.id not in m.derived_from]
    said = [
        *nearby(palace, words, asking, kind=SAID),
        *palace.list(kind=SAID, state="forgotten", limit=50),
    ]
    remarks = [
        Fact(memory, sentence.text)
        for memory in said
        if is_theirs(memory, asking) and memory.id != asking.id
        for sentence in sentences(memory.text)[:5]
        if not sentence.is_question
    ]
    told: list[Memory | Fact] = [*statements, *remarks]
    texts = [*(each.text for each in statements), *(each.words for each in remarks)]
    vectors = palace.embed([words, *_FORGETTING, *statements, *texts[len(statements) :]])
    own, forgetting, others = np.split(vectors, [1, 1 + len(_FORGETTING)])
    basis = np.linalg.qr(forgetting.T).Q
    subject = own[0] - basis @ (basis.T @ own[0])
    cosines = others @ subject / max(float(np.linalg.norm(subject)), 0.5)
    terms = weighted_terms(words)
    matches = [
        comparable(palace, cosine) + 0.2 * min(in_common(terms, weighted_terms(text)), 1)
        for cosine, text in zip(cosines.tolist(), texts, strict=True)
    ]
    best = max(matches, default=0)
    enough = max(enough, min(best - 0.04, max(_SAME_SUBJECT, best - 0.12)))
    facts = []
    for each in (each for each, match in zip(told, matches, strict=True) if match >= enough):
        if isinstance(each, Fact):
            facts.append(each)
        else:
            facts += [Fact(m, each.text) for m in filter(None, map(palace.get, each.derived_from))]
    return facts
