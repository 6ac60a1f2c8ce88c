"""Finds what a request to forget means: the fact where it was said, and each echo of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from palace_core import Memory, Palace, UnavailableError
from palace_core.plugin import STATEMENT, STATES, owner_of
from palace_providers.features.lookups import relative
from palace_providers.statements.forget_requests import Request, read_request
from palace_providers.statements.sentences import sentences
from palace_providers.statements.topics import (
    NOTES,
    PERSONAL,
    is_at_work,
    speaker_of,
    statements_of,
    topic_of,
)
from palace_providers.statements.words import in_common, is_foreign, share, weighted_terms
from palace_providers.systems.provenance import age

SAID = ("turn", *NOTES)
_SEARCHED = 50
_MOST_OF_IT = 0.6
_RARE_WORDS = 1.2
"""About two names or rare words in common, which make a turn an echo."""
_SAME_SUBJECT = 0.55
_LIKELIEST_SUBJECT = 0.3
_FIRST_PERSON = r"(?i)\b(?:i|im|ive|me|my|we|our|user)\b"
_FORMER = r"\b(?:old|previous|former)\b"
_OF_THE_USER = r"(?i)\b(?:you|your|user)\b"


@dataclass(frozen=True)
class Fact:
    """Something that is to be forgotten, and the memory that says it."""

    source: Memory
    words: str
    """The part of it that is to be forgotten."""


def by_words(palace: Palace, asking: Memory, request: Request) -> list[Fact]:
    """It finds the same again after they are hidden."""
    session = session_of(palace, asking, state=("active", "archived", "forgotten"))
    just_said = [Fact(m, m.text) for m in session if is_theirs(m, asking)][-1:]
    if _has_a_fact_before(asking, request):
        just_said = [Fact(asking, asking.text[: request.start])]
    if not request.subject:
        return just_said
    named = _naming(palace, asking, request.subject)
    points_back = request.subject.startswith(("that ", "this ")) and " i " not in request.subject
    return named or [f for f in just_said if points_back or is_about(f.words, request.subject)]


def _naming(palace: Palace, asking: Memory, subject: str) -> list[Fact]:
    """Only the best matches: a sister's allergy is not the user's own."""
    is_of_the_past = bool(re.search(_FORMER, subject))
    wanted = _roots(re.sub(_FORMER, "", subject))
    hidden = palace.list(kind=SAID, state="forgotten", limit=_SEARCHED)

    def fit(memory: Memory, sentence: str) -> float:
        """A common word, as in "my job", is enough only in a sentence that was worth keeping."""
        if wanted and wanted.keys() <= _roots(sentence).keys():
            kept = palace.list(kind=STATEMENT, derived_from=memory.id, state=STATES)
            if any(sentence in each.text for each in kept):
                return 1
        return share(wanted, _roots(sentence))

    matches = {
        Fact(memory, sentence.text): fit(memory, sentence.text)
        for memory in sorted({*nearby(palace, subject, asking, kind=SAID), *hidden}, key=age)
        if is_theirs(memory, asking) and not request_in(memory) and _tells(palace, memory)
        for sentence in sentences(memory.text)
    }
    enough = max(_MOST_OF_IT, 0.9 * max(matches.values(), default=0))
    found = [fact for fact, match in matches.items() if match >= enough]
    if is_of_the_past:
        return [fact for fact in found[:-1] or found if not re.search(r"\bnew\b", fact.words)]
    return found


def _roots(text: str) -> dict[str, float]:
    """Shorter than stems, so that "allergy" meets "allergic", and "therapy" meets "therapist"."""
    return {term[:6]: weight for term, weight in weighted_terms(text).items()}


def _tells(palace: Palace, memory: Memory) -> bool:
    """ "Forget my address" does not mean "please address the comments"."""
    is_of_oneself = memory.kind != "turn" or re.search(_FIRST_PERSON, memory.text)
    return bool(is_of_oneself or statements_of(palace, memory))


def by_meaning(palace: Palace, asking: Memory, request: Request, found: list[Fact]) -> list[Fact]:
    """The likeliest statement if words found none, and otherwise others that plainly belong."""
    from palace_providers.statements.classifiers import comparable

    if not request.subject or (found and re.search(_FORMER, request.subject)):
        return []
    said = palace.list(kind=STATEMENT, scope=owner_of(asking.scope), history=True, limit=2000)
    said = [m for m in said if is_theirs(m, asking) and asking.id not in m.derived_from]
    if found:
        said = [m for m in said if topic_of(m) != "health" and m.data.get("about") != "other"]
    with suppress(UnavailableError):
        vectors = palace.embed([request.subject, *said])
        cosines = [comparable(palace, each) for each in (vectors[1:] @ vectors[0]).tolist()]
        best = max(cosines, default=0)
        enough = _SAME_SUBJECT if found else max(best - 0.03, _LIKELIEST_SUBJECT)
        return [
            Fact(source, statement.text)
            for statement, cosine in zip(said, cosines, strict=True)
            if cosine >= enough
            for source in filter(None, map(palace.get, statement.derived_from))
        ]
    return []


def all_about(palace: Palace, asking: Memory) -> list[Fact]:
    """What was kept of the speaker. A project's rules and decisions are not about them."""
    owner = owner_of(asking.scope)
    kinds = (STATEMENT, *(NOTES if owner else ["preference"]))  # the owner's notes are on anything
    known = palace.list(kind=kinds, scope=relative(palace, owner), history=True)
    return [
        Fact(source, memory.text)
        for memory in known
        if is_theirs(memory, asking) and not is_at_work(memory)
        for source in filter(None, map(palace.get, memory.derived_from or [memory.id]))
        if source.kind in SAID
    ]


def named_parts(palace: Palace, words: str, subject: str) -> list[str]:
    """Of several facts that were said together, those that the request is about."""
    if len(each := parts(words)) == 1 or not subject:
        return [words]
    if named := [part for part in each if share(_roots(subject), _roots(part))]:
        return named
    with suppress(UnavailableError):
        vectors = palace.embed([subject, *each])
        cosines = (vectors[1:] @ vectors[0]).tolist()
        return [part for part, c in zip(each, cosines, strict=True) if c >= max(cosines) - 0.1]
    return [words]


def parts(words: str) -> list[str]:
    """Its sentences and clauses, but for those that lean on the one before."""
    return re.split(r"(?i)(?:(?<=[.!]) +|[,;]? (?:and|but) |; )(?=(?:i|my|we)\b)", words)


def with_repeats(palace: Palace, facts: Sequence[Fact]) -> list[Fact]:
    """And wherever else the same person said the same."""
    repeats = [
        Fact(other, sentence.text)
        for fact in facts
        for other in nearby(palace, fact.words, fact.source, kind=SAID)
        if other.id != fact.source.id and speaker_of(other) == speaker_of(fact.source)
        for sentence in sentences(other.text)
        if sum((terms := weighted_terms(sentence.text)).values()) >= _RARE_WORDS / 2
        and terms.keys() == weighted_terms(fact.words).keys()
    ]
    return [*facts, *repeats]


def echoes(palace: Palace, facts: Sequence[Fact], subject: str) -> Iterator[Memory]:
    """The assistant's reply to each, and whatever it has said or noted of it since."""
    named = weighted_terms(subject)
    for fact in facts:
        source, said = fact.source, weighted_terms(fact.words)
        following = [
            m for m in session_of(palace, source) if (m.position or 0) > (source.position or 0)
        ]
        yield from takewhile(lambda turn: speaker_of(turn) == "assistant", following[:2])
        for other in nearby(palace, f"{subject} {fact.words}", source, kind=SAID, since=source.at):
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
    scope = relative(palace, turn.scope)
    found = (
        palace.list(kind="turn", session=turn.session, scope=scope, exact_scope=True, **filters)
        if turn.session
        else []
    )
    return sorted(found, key=lambda each: each.position or 0)


def _has_a_fact_before(asking: Memory, request: Request) -> bool:
    """As in "I was fired in May, but don't store that"."""
    before = asking.text[: request.start]
    is_joined = re.search(
        r"(?i)\b(?:but|though)\W*$", asking.text[: request.start + 6].rpartition(" ")[0]
    )
    tells_something = is_joined or sum(weighted_terms(before).values()) >= 2 * _RARE_WORDS
    return bool(tells_something and re.search(_FIRST_PERSON, before))


def is_theirs(memory: Memory, asking: Memory) -> bool:
    """The same person said it earlier, or their agent noted it."""
    is_noted = memory.kind != "turn" and speaker_of(memory) == "assistant"
    return (
        owner_of(memory.scope) == owner_of(asking.scope)
        and (is_noted or speaker_of(memory) == speaker_of(asking))
        and age(memory) < age(asking)
    )


def nearby(palace: Palace, text: str, near: Memory, **options: Any) -> dict[Memory, float | None]:
    """Lookalikes among what belongs to the same user or chat."""
    owner = relative(palace, owner_of(near.scope))
    view = palace.within(owner) if owner else palace
    found = view.similar(text[:2000], _SEARCHED, history=True, **options)
    return {m: cosine for m, cosine in found.items() if owner_of(m.scope) == owner_of(near.scope)}


def _repeats(sentence: str, said: dict[str, float], named: dict[str, float]) -> bool:
    terms = weighted_terms(sentence)
    if re.search(_OF_THE_USER, sentence):
        return share(named, terms) >= _MOST_OF_IT or in_common(said, terms) >= _RARE_WORDS
    has_its_words = is_foreign(sentence) and in_common(said, terms) >= 1.5 * _RARE_WORDS
    return has_its_words or share(said, terms) >= _MOST_OF_IT


def request_in(turn: Memory) -> Request | None:
    is_the_users = turn.kind == "turn" and speaker_of(turn) != "assistant"
    return read_request(turn.text) if is_the_users and turn.state != "quarantined" else None
