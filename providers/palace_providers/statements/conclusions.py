"""From past conversations on a prompt's subject: how they came out, and not how they began."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT, is_small_talk
from palace_providers.statements.prompt import Prompt
from palace_providers.statements.topics import age, speaker_of, topic_of
from palace_providers.statements.words import share, weighted_terms

_ENOUGH = {"recall": 0.62, "draft": 0.85, "work": 0.74}
"""For each kind of prompt, how well a conversation must match: a cosine, and half its words."""
_OTHERWISE = 1.25
_CONVERSATIONS = 4
_ALSO = 0.8
"""Once one matches, another counts with this share of the best, as it may have amended it."""
_TURNS = 40
_ON_SUBJECT = 0.5
_NARRATES = (
    r"(?i)^\W*(?:(?:ok|okay|now|first|next|good|great|perfect)\W+)*(?:let me|let's|i'll|i will"
    r"|i need to|i'm going to)\b|:\s*$"
    r"|\bi (?:do not|don't|cannot|can't) (?:know|recall|remember|find|have (?:any|that|access))"
)
_SHORT = 300
_SHOWN = 1000


def conclusions(
    palace: Palace, prompt: Prompt, near: dict[Memory, float]
) -> Iterator[tuple[Memory, float]]:
    """`near` has the prompt's hits, the best first."""
    conversations: dict[object, list[Memory]] = defaultdict(list)
    for turn in (memory for memory in near if memory.kind == "turn"):
        conversations[turn.scope, turn.session or turn.id].append(turn)
    matches = {
        turns[0]: max(near[turn] for turn in turns) + max(prompt.overlap(t.text) for t in turns) / 4
        for turns in islice(conversations.values(), _CONVERSATIONS)
    }
    best = max(matches.values(), default=0)
    if best >= prompt.expected(_ENOUGH, _OTHERWISE):
        for turn, match in matches.items():
            if match >= _ALSO * best:
                yield from _from_the_end(palace, prompt, turn, min(match, 1))


def _from_the_end(
    palace: Palace, prompt: Prompt, match: Memory, score: float
) -> Iterator[tuple[Memory, float]]:
    """The assistant's last word on the subject, and what the user laid down on the way."""
    turns = _around(palace, match)
    near = prompt.measure(turns)
    said: dict[str, list[Memory]] = defaultdict(list)
    for statement in palace.list(kind=STATEMENT, derived_from=[t.id for t in turns], history=True):
        said[statement.derived_from[0]].append(statement)
    on_subject = _ON_SUBJECT * max(near.values(), default=0)
    answers = [
        turn
        for turn, following in pairwise([*turns, None])
        if turn
        and speaker_of(turn) == "assistant"
        and not (following and speaker_of(following) == "assistant")
        and not _is_narration(turn.text)
        and near[turn] >= on_subject
    ]
    if answers:
        yield answers[-1], score + 0.1
    answered = weighted_terms(answers[-1].text[:_SHOWN]) if answers else {}
    current = [each for turn in turns for each in said[turn.id] if each.state == "active"]
    for place, statement in enumerate(sorted(current, key=age, reverse=True)):
        is_in_the_answer = share(weighted_terms(statement.text), answered) >= 0.6
        if not is_in_the_answer and _is_on_the_work(prompt, statement):
            yield statement, score - 0.01 * place


def _is_on_the_work(prompt: Prompt, statement: Memory) -> bool:
    """A remark on lunch, in the middle of it, is not."""
    is_of_a_project = (
        topic_of(statement) in ("decision", "detail") or statement.data.get("about") == "project"
    )
    return is_of_a_project or prompt.overlap(statement.text) > 0.2


def _around(palace: Palace, match: Memory) -> list[Memory]:
    if not match.session:
        return [match]
    turns = palace.list(kind="turn", session=match.session, state="active", limit=1000)
    here = match.position or 0
    close = [
        m
        for m in turns
        if m.scope == match.scope and -_TURNS // 2 <= (m.position or 0) - here <= _TURNS
    ]
    return sorted(close, key=lambda turn: turn.position or 0)


def _is_narration(text: str) -> bool:
    return is_small_talk(text) or (len(text) <= _SHORT and bool(re.search(_NARRATES, text)))
