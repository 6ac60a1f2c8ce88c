"""Carries out "forget that": hides the fact, the request, and the assistant's echoes of both."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Annotated, Any

from palace_core import Conversation, Memory, NotAllowedError, Palace, UnavailableError
from palace_core.plugin import owner_of
from palace_providers.statements.requests import Request, read_request
from palace_providers.statements.sentences import sentences
from palace_providers.statements.topics import PERSONAL, STATEMENT, age, speaker_of, topic_of
from palace_providers.statements.words import in_common, share, weighted_terms

_SAID = ("turn", "note", "fact", "preference")
_SEARCHED = 50
_MOST_OF_IT = 0.6
_RARE_WORDS = 1.2
"""About two names or rare words in common, which make a turn an echo."""
_SAME_SUBJECT = 0.5
_LIKELIEST_SUBJECT = 0.3
_FIRST_PERSON = r"(?i)\b(?:i|im|ive|me|my|we|our|user)\b"
_OF_THE_USER = r"(?i)\b(?:you|your|user)\b"
_SURELY_APART = 0.6


@dataclass(frozen=True)
class _Fact:
    source: Memory
    words: str
    """The part of it that is to be forgotten."""


def forget(conversation: Conversation, id: Annotated[str, "A memory's id, as shown"]) -> str:
    """Hide a memory that is wrong or unwanted, and its echoes. The user can restore it."""
    palace = conversation.personal
    memory = palace.get(id := palace.resolve(id))
    with palace.transaction():
        palace.forget(id)
        if memory is None or memory.kind not in (*_SAID, STATEMENT):
            return f"Forgot {id}."
        sources = (
            list(filter(None, map(palace.get, memory.derived_from)))
            if memory.kind == STATEMENT
            else []
        )
        facts = [_Fact(source, memory.text) for source in sources or [memory]]
        others = [s for source in sources for s in _statements(palace, source)]
        more = _hide(palace, [*sources, *_echoes(palace, facts, ""), *_asking(conversation, facts)])
        for statement in others:
            if not _is_about(statement.text, memory.text):
                palace.restore(statement.id)
    return f"Forgot {id}" + (f", and {more} more that said the same." if more else ".")


def obey(palace: Palace, turns: Sequence[Memory]) -> None:
    """At once, and by words alone."""
    for turn in turns:
        if request := _request_in(turn):
            if request.is_certain:
                _hide_all(palace, turn, request, _by_words(palace, turn, request))
        elif _answers_a_request(palace, turn):
            _hide(palace, [turn])


def obey_in_full(palace: Palace, arrivals: Sequence[Memory]) -> None:
    """As a system: by meaning too. Whatever else the hidden turns said is kept."""
    for turn in arrivals:
        if (request := _request_in(turn)) and not _was_restored(palace, turn):
            facts = _by_words(palace, turn, request)
            facts += _by_meaning(palace, turn, request, is_found=bool(facts))
            if not request.is_certain:
                facts = [fact for fact in facts if _is_personal(palace, fact)]
            if facts or request.is_certain:
                _hide_all(palace, turn, request, facts)
                _keep_the_rest(palace, turn, request, facts)
        elif turn.state == "active" and _answers_a_request(palace, turn):
            _hide(palace, [turn])


def _request_in(turn: Memory) -> Request | None:
    is_the_users = turn.kind == "turn" and speaker_of(turn) != "assistant"
    return read_request(turn.text) if is_the_users and turn.state != "quarantined" else None


def _answers_a_request(palace: Palace, turn: Memory) -> bool:
    if turn.kind != "turn" or speaker_of(turn) != "assistant" or not turn.session:
        return False
    hidden = _session(palace, turn, state="forgotten")
    return any(_request_in(m) and (m.position or 0) + 1 == turn.position for m in hidden)


def _session(palace: Palace, turn: Memory, **filters: Any) -> list[Memory]:
    """The turns of its conversation, in order."""
    scope = turn.scope.removeprefix(palace.scope).lstrip("/")
    found = (
        palace.list(kind="turn", session=turn.session, scope=scope, exact_scope=True, **filters)
        if turn.session
        else []
    )
    return sorted(found, key=lambda each: each.position or 0)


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


def _by_words(palace: Palace, asking: Memory, request: Request) -> list[_Fact]:
    """It finds the same again after they are hidden."""
    session = _session(palace, asking, state=("active", "archived", "forgotten"))
    just_said = [_Fact(m, m.text) for m in session if _is_theirs(m, asking)][-1:]
    if _has_a_fact_before(asking, request):
        just_said = [_Fact(asking, asking.text[: request.start])]
    if not request.subject:
        return just_said
    subject = weighted_terms(request.subject)
    hidden = palace.list(kind=_SAID, state="forgotten", limit=_SEARCHED)
    named = [
        _Fact(memory, sentence.text)
        for memory in {*_nearby(palace, request.subject, asking, kind=_SAID), *hidden}
        if _is_theirs(memory, asking) and not _request_in(memory)
        for sentence in sentences(memory.text)
        if share(subject, weighted_terms(sentence.text)) >= _MOST_OF_IT
        # "Forget my address" does not mean "please address the comments".
        and (
            memory.kind != "turn"
            or re.search(_FIRST_PERSON, memory.text)
            or any(sentence.text in each.text for each in _statements(palace, memory))
        )
    ]
    return named or [fact for fact in just_said if _is_about(fact.words, request.subject)]


def _has_a_fact_before(asking: Memory, request: Request) -> bool:
    """As in "I was fired in May, but don't store that"."""
    before = asking.text[: request.start]
    is_an_apology = re.search(r"(?i)\b(?:that|this|oops|sorry)\b", before)
    return len(before.split()) >= 4 and bool(re.search(_FIRST_PERSON, before)) and not is_an_apology


def _by_meaning(palace: Palace, asking: Memory, request: Request, *, is_found: bool) -> list[_Fact]:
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
            _Fact(source, statement.text)
            for statement, cosine in zip(said, cosines, strict=True)
            if cosine >= enough
            for source in filter(None, map(palace.get, statement.derived_from))
        ]
    return []


def _echoes(palace: Palace, facts: Sequence[_Fact], subject: str) -> Iterator[Memory]:
    """The assistant's reply to each, and whatever it has said or noted of it since."""
    named = weighted_terms(subject)
    for fact in facts:
        source, said = fact.source, weighted_terms(fact.words)
        following = [
            m for m in _session(palace, source) if (m.position or 0) > (source.position or 0)
        ]
        yield from takewhile(lambda turn: speaker_of(turn) == "assistant", following[:2])
        for other in _nearby(
            palace, f"{subject} {fact.words}", source, kind=_SAID, since=source.at
        ):
            if speaker_of(other) == "assistant" and any(
                _repeats(sentence.text, said, named) for sentence in sentences(other.text)
            ):
                yield other


def _repeats(sentence: str, said: dict[str, float], named: dict[str, float]) -> bool:
    terms = weighted_terms(sentence)
    if re.search(_OF_THE_USER, sentence):
        return share(named, terms) >= _MOST_OF_IT or in_common(said, terms) >= _RARE_WORDS
    return share(said, terms) >= _MOST_OF_IT


def _asking(conversation: Conversation, facts: Sequence[_Fact]) -> list[Memory]:
    """The turn that had the agent call the tool, if it names the fact."""
    session = conversation.caller.session
    last = (
        conversation.palace.list(kind="turn", session=session, speaker="user", limit=1)
        if session
        else []
    )
    return [turn for turn in last if any(_is_about(turn.text, fact.words) for fact in facts)]


def _hide_all(palace: Palace, asking: Memory, request: Request, facts: Sequence[_Fact]) -> None:
    reply = [m for m in _session(palace, asking) if m.position == (asking.position or 0) + 1]
    reply = [turn for turn in reply if speaker_of(turn) == "assistant"]
    echoes = list(_echoes(palace, facts, request.subject))
    _hide(palace, [asking, *reply, *(fact.source for fact in facts), *echoes])


def _hide(palace: Palace, memories: Iterable[Memory]) -> int:
    """What a person saved or restored themselves is theirs alone to take away."""
    hidden = 0
    with palace.transaction():
        for memory in filter(None, map(palace.get, dict.fromkeys(m.id for m in memories))):
            if _was_restored(palace, memory):
                continue
            for each in (memory, *_statements(palace, memory)):
                with suppress(NotAllowedError):
                    palace.forget(each.id)
            hidden += palace.get(memory.id) is None
    return hidden


def _was_restored(palace: Palace, memory: Memory) -> bool:
    last = [event for event in palace.events(memory.id) if "state" in event.changes][-1]
    return last.type == "restored" and last.actor == "person"


def _statements(palace: Palace, source: Memory) -> list[Memory]:
    return palace.list(kind=STATEMENT, derived_from=source.id, history=True)


def _is_personal(palace: Palace, fact: _Fact) -> bool:
    said = (each for each in _statements(palace, fact.source) if fact.words in each.text)
    return any(topic_of(each) in (*PERSONAL, "plan", "routine") for each in said)


def _is_about(text: str, fact: str) -> bool:
    return in_common(weighted_terms(text), weighted_terms(fact)) >= _RARE_WORDS / 2


def _keep_the_rest(
    palace: Palace, asking: Memory, request: Request, facts: Sequence[_Fact]
) -> None:
    """An allergy is not lost for having been said in the same turn as a debt."""
    from palace_providers.statements.extraction import candidates
    from palace_providers.statements.recording import Recorder

    gone = " ".join([request.subject, *(fact.words for fact in facts)])
    sources = {fact.source.id: fact.source for fact in facts}
    sources[asking.id] = replace(asking, text=asking.text[request.end :].lstrip(",;.!? "))
    now = {id: palace.get(id, include_forgotten=True) for id in sources}
    hidden = [
        replace(source, state="forgotten")
        for id, source in sources.items()
        if (m := now[id])
        and m.state == "forgotten"
        and m.kind == "turn"
        and palace.events(id)[-1].actor == "system"
    ]
    kept = []
    for source, found in zip(hidden, candidates(palace, hidden), strict=True):
        private = {each.topic for each in found if _is_about(each.text, gone) or each.text in gone}
        kept += [
            (source, each)
            for each in found
            if each.topic not in private and each.confidence >= _SURELY_APART
        ]
    recorder = Recorder(palace, kept)
    with palace.transaction():
        recorder.record()
        for source, each in kept:
            for old in palace.list(kind=STATEMENT, derived_from=source.id, state="forgotten"):
                if old.text == each.text and palace.events(old.id)[-1].actor == "system":
                    palace.restore(old.id)
