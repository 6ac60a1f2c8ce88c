"""Carries out "forget that": hides the fact, the request, and the assistant's echoes of both."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from palace_core import Conversation, Memory, NotAllowedError, Palace
from palace_core.plugin import STATEMENT, STATES
from palace_providers.features.arguments import Id
from palace_providers.statements.forget_requests import Request
from palace_providers.statements.forget_targets import (
    SAID,
    Fact,
    all_about,
    by_meaning,
    by_words,
    echoes,
    is_about,
    is_personal,
    named_parts,
    parts,
    request_in,
    session_of,
    with_repeats,
)
from palace_providers.statements.sentences import sentences
from palace_providers.statements.topics import speaker_of, statements_of
from palace_providers.statements.words import may_be_foreign
from palace_providers.systems.provenance import last_change_of_state

if TYPE_CHECKING:
    from palace_providers.statements.candidates import Candidate

_SURELY_APART = 0.6
_VITAL = ("health", "diet")


def forget(conversation: Conversation, id: Id) -> str:
    """Hide a memory that is wrong or unwanted, and its echoes. The user can restore it."""
    palace = conversation.personal
    memory = palace.get(id := palace.resolve(id))
    with palace.transaction():
        palace.forget(id)
        if memory is None or memory.kind not in (*SAID, STATEMENT):
            return f"Forgot {id}."
        quoted = memory.derived_from if memory.kind == STATEMENT else ()
        sources = list(filter(None, map(palace.get, quoted)))
        facts = with_repeats(palace, [Fact(source, memory.text) for source in sources or [memory]])
        sources = [fact.source for fact in facts if fact.source.id != id]
        others = [s for source in sources for s in statements_of(palace, source)]
        more = _hide(palace, [*sources, *echoes(palace, facts, ""), *_asking(conversation, facts)])
        for statement in others:
            if not is_about(statement.text, memory.text):
                palace.restore(statement.id)
    return f"Forgot {id}" + (f", and {more} more that said the same." if more else ".")


def obey(palace: Palace, turns: Sequence[Memory]) -> None:
    """At once, and by words alone."""
    for turn in _said_to_an_assistant(palace, turns):
        if request := request_in(turn):
            if request.is_certain:
                facts = with_repeats(palace, by_words(palace, turn, request))
                _hide_all(palace, turn, request, facts)
        elif _answers_a_request(palace, turn):
            _hide(palace, [turn])


def obey_in_full(palace: Palace, arrivals: Sequence[Memory]) -> None:
    """As a system: by meaning too. Whatever else the hidden turns said is kept."""
    from palace_providers.statements import forget_by_model

    arrivals = _said_to_an_assistant(palace, arrivals)
    foreign = forget_by_model.requests(palace, arrivals)
    for turn in arrivals:
        if turn.id in foreign and not _was_restored(palace, turn):
            own, facts = forget_by_model.targets(palace, turn, foreign[turn.id])
            if facts or own.is_certain:
                _hide_all(palace, turn, own, facts := with_repeats(palace, facts))
                _keep_the_rest(palace, turn, own, facts)
        elif (request := request_in(turn)) and not _was_restored(palace, turn):
            if request.is_of_everything:
                _hide_all(palace, turn, request, all_about(palace, turn))
                continue
            facts = with_repeats(palace, by_words(palace, turn, request))
            facts += by_meaning(palace, turn, request, facts)
            if not request.is_certain:
                facts = [fact for fact in facts if is_personal(palace, fact)]
            if facts or request.is_certain:
                _hide_all(palace, turn, request, facts)
                _keep_the_rest(palace, turn, request, facts)
        elif turn.state == "active" and _answers_a_request(palace, turn):
            _hide(palace, [turn])


def _said_to_an_assistant(palace: Palace, turns: Sequence[Memory]) -> list[Memory]:
    """In a logged chat among people, "forget what I said" asks nothing of Palace."""
    logged = {
        (turn.scope, turn.session): turn
        for turn in turns
        if turn.source and turn.session and speaker_of(turn) not in ("user", "assistant")
    }
    among_people = {
        place
        for place, turn in logged.items()
        if all(speaker_of(each) != "assistant" for each in session_of(palace, turn, state=STATES))
    }
    return [turn for turn in turns if (turn.scope, turn.session) not in among_people]


def _answers_a_request(palace: Palace, turn: Memory) -> bool:
    if turn.kind != "turn" or speaker_of(turn) != "assistant" or not turn.session:
        return False
    hidden = session_of(palace, turn, state="forgotten")
    return any(
        request_in(m)
        or (may_be_foreign(m.text) and last_change_of_state(palace, m).actor == "system")
        for m in hidden
        if (m.position or 0) + 1 == turn.position
    )


def _asking(conversation: Conversation, facts: Sequence[Fact]) -> list[Memory]:
    """The turn that had the agent call the tool, if it names the fact."""
    session = conversation.caller.session
    last = (
        conversation.palace.list(kind="turn", session=session, speaker="user", limit=1)
        if session
        else []
    )
    return [turn for turn in last if any(is_about(turn.text, fact.words) for fact in facts)]


def _hide_all(palace: Palace, asking: Memory, request: Request, facts: Sequence[Fact]) -> None:
    reply = [m for m in session_of(palace, asking) if m.position == (asking.position or 0) + 1]
    reply = [turn for turn in reply if speaker_of(turn) == "assistant"]
    repeated = list(echoes(palace, facts, request.subject))
    _hide(palace, [asking, *reply, *(fact.source for fact in facts), *repeated])


def _hide(palace: Palace, memories: Iterable[Memory]) -> int:
    """What a person saved or restored themselves is theirs alone to take away."""
    hidden = 0
    with palace.transaction():
        for memory in filter(None, map(palace.get, dict.fromkeys(m.id for m in memories))):
            if _was_restored(palace, memory):
                continue
            for each in (memory, *statements_of(palace, memory)):
                with suppress(NotAllowedError):
                    palace.forget(each.id)
            hidden += palace.get(memory.id) is None
    return hidden


def _was_restored(palace: Palace, memory: Memory) -> bool:
    last = last_change_of_state(palace, memory)
    return last.type == "restored" and last.actor == "person"


def _keep_the_rest(palace: Palace, asking: Memory, request: Request, facts: Sequence[Fact]) -> None:
    """An allergy is not lost for having been said in the same turn as a debt."""
    from palace_providers.statements.extraction import extract
    from palace_providers.statements.storing import Recorder

    named = [part for fact in facts for part in named_parts(palace, fact.words, request.subject)]
    gone = " ".join([request.subject, *named])

    def is_gone(text: str) -> bool:
        return is_about(text, gone) or text in gone or any(part in text for part in named)

    def apart(source: Memory, whole: Candidate) -> list[Candidate]:
        """Of a sentence that is to go, only a vital clause stays."""
        if not is_gone(whole.text) or len(texts := parts(whole.text)) == 1:
            return [whole]
        going = [each.text for each in sentences(whole.text) if is_gone(each.text)]
        found = chain(*extract(palace, [replace(source, text=text) for text in texts]))
        return [
            each
            for each in found
            if is_gone(each.text) or each.topic in _VITAL or not any(each.text in s for s in going)
        ]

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
    for source, found in zip(hidden, extract(palace, hidden), strict=True):
        found = [part for whole in found for part in apart(source, whole)]
        private = {each.topic for each in found if is_gone(each.text)}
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
