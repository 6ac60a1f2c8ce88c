"""Finds what a request to forget means: the fact where it was said, and each echo of it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from palace_core import Memory, Palace, UnavailableError
from palace_core.plugin import STATEMENT, owner_of
from palace_providers.statements.requests import Request, read_request
from palace_providers.statements.sentences import sentences
from palace_providers.statements.topics import PERSONAL, age, speaker_of, topic_of
from palace_providers.statements.words import in_common, share, weighted_terms

SAID = ("turn", "note", "fact", "preference")
_SEARCHED = 50
_MOST_OF_IT = 0.6
_RARE_WORDS = 1.2
"""About two names or rare words in common, which make a turn an echo."""
_SAME_SUBJECT = 0.5
_LIKELIEST_SUBJECT = 0.3
_FIRST_PERSON = r"(?i)\b(?:i|im|ive|me|my|we|our|user)\b"
_OF_THE_USER = r"(?i)\b(?:you|your|user)\b"


@dataclass(frozen=True)
class Fact:
    source: Memory
    words: str
    """The part of it that is to be forgotten."""


def by_words(palace: Palace, asking: Memory, request: Request) -> list[Fact]:
    """It finds the same again after they are hidden."""
    session = session_of(palace, asking, state=("active", "archived", "forgotten"))
    just_said = [Fact(m, m.text) for m in session if _is_theirs(m, asking)][-1:]
    if _has_a_fact_before(asking, request):
        just_said = [Fact(asking, asking.text[: request.start])]
    if not request.subject:
        return just_said
    subject = weighted_terms(request.subject)
    hidden = palace.list(kind=SAID, state="forgotten", limit=_SEARCHED)
    named = [
        Fact(memory, sentence.text)
        for memory in {*_nearby(palace, request.subject, asking, kind=SAID), *hidden}
        if _is_theirs(memory, asking) and not request_in(memory)
        for sentence in sentences(memory.text)
        if share(subject, weighted_terms(sentence.text)) >= _MOST_OF_IT
        # "Forget my address" does not mean "please address the comments".
        and (
            memory.kind != "turn"
            or re.search(_FIRST_PERSON, memory.text)
            or any(sentence.text in each.text for each in statements_of(palace, memory))
        )
    ]
    points_back = request.subject.startswith(("that ", "this ")) and " i " not in request.subject
    return named or [f for f in just_said if points_back or is_about(f.words, request.subject)]


def by_meaning(palace: Palace, asking: Memory, request: Request, *, is_found: bool) -> list[Fact]:
    from palace_providers.statements.classifiers import comparable

    if not request.subject:
        return []
    said = palace.list(kind=STATEMENT, scope=owner_of(asking.scope), history=True, limit=2000)
    said = [
        each for each in said if _is_theirs(each, asking) and asking.id not in each.derived_from
    ]
    with suppress(UnavailableError):
        vectors = palace.embed([request.subject, *said])
        cosines = [comparable(palace, each) for each in (vectors[1:] @ vectors[0]).tolist()]
        best = max(cosines, default=0)
        enough = _SAME_SUBJECT if is_found else min(max(best, _LIKELIEST_SUBJECT), _SAME_SUBJECT)
        return [
            Fact(source, statement.text)
            for statement, cosine in zip(said, cosines, strict=True)
            if cosine >= enough
            for source in filter(None, map(palace.get, statement.derived_from))
        ]
    return []


def echoes(palace: Palace, facts: Sequence[Fact], subject: str) -> Iterator[Memory]:
    """The assistant's reply to each, and whatever it has said or noted of it since."""
    named = weighted_terms(subject)
    for fact in facts:
        source, said = fact.source, weighted_terms(fact.words)
        following = [
            m for m in session_of(palace, source) if (m.position or 0) > (source.position or 0)
        ]
        yield from takewhile(lambda turn: speaker_of(turn) == "assistant", following[:2])
        for other in _nearby(palace, f"{subject} {fact.words}", source, kind=SAID, since=source.at):
            if speaker_of(other) == "assistant" and any(
                _repeats(sentence.text, said, named) for sentence in sentences(other.text)
            ):
                yield other


def is_personal(palace: Palace, fact: Fact) -> bool:
    said = (each for each in statements_of(palace, fact.source) if fact.words in each.text)
    return any(topic_of(each) in (*PERSONAL, "plan", "routine") for each in said)


def is_about(text: str, fact: str) -> bool:
    return in_common(weighted_terms(text), weighted_terms(fact)) >= _RARE_WORDS / 2


def session_of(palace: Palace, turn: Memory, **filters: Any) -> list[Memory]:
    """The turns of its conversation, in order."""
    scope = turn.scope.removeprefix(palace.scope).lstrip("/")
    found = (
        palace.list(kind="turn", session=turn.session, scope=scope, exact_scope=True, **filters)
        if turn.session
        else []
    )
    return sorted(found, key=lambda each: each.position or 0)


def statements_of(palace: Palace, source: Memory) -> list[Memory]:
    return palace.list(kind=STATEMENT, derived_from=source.id, history=True)


def _has_a_fact_before(asking: Memory, request: Request) -> bool:
    """As in "I was fired in May, but don't store that"."""
    before = asking.text[: request.start]
    is_an_apology = re.search(r"(?i)\b(?:that|this|oops|sorry)\b", before)
    return len(before.split()) >= 4 and bool(re.search(_FIRST_PERSON, before)) and not is_an_apology


def _is_theirs(memory: Memory, asking: Memory) -> bool:
    """The same person said it earlier, or their agent noted it."""
    is_noted = memory.kind != "turn" and speaker_of(memory) == "assistant"
    return (
        owner_of(memory.scope) == owner_of(asking.scope)
        and (is_noted or speaker_of(memory) == speaker_of(asking))
        and age(memory) < age(asking)
    )


def _nearby(palace: Palace, text: str, near: Memory, **options: Any) -> dict[Memory, float | None]:
    """Lookalikes among what belongs to the same user or chat."""
    owner = owner_of(near.scope).removeprefix(palace.scope).lstrip("/")
    view = palace.within(owner) if owner else palace
    found = view.similar(text[:2000], _SEARCHED, history=True, **options)
    return {m: cosine for m, cosine in found.items() if owner_of(m.scope) == owner_of(near.scope)}


def _repeats(sentence: str, said: dict[str, float], named: dict[str, float]) -> bool:
    terms = weighted_terms(sentence)
    if re.search(_OF_THE_USER, sentence):
        return share(named, terms) >= _MOST_OF_IT or in_common(said, terms) >= _RARE_WORDS
    return share(said, terms) >= _MOST_OF_IT


def request_in(turn: Memory) -> Request | None:
    is_the_users = turn.kind == "turn" and speaker_of(turn) != "assistant"
    return read_request(turn.text) if is_the_users and turn.state != "quarantined" else None
