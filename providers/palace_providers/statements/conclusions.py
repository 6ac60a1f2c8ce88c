"""From past conversations on a prompt's subject: how they came out, and not how they began."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from palace_core import Memory, Palace
from palace_core.plugin import is_small_talk
from palace_providers.statements.prompt import Prompt
from palace_providers.statements.topics import STATEMENT, age, speaker_of

_ENOUGH = {
    **{"recall": 0.5, "draft": 0.65, "work": 0.7, "advice": 0.95, "agenda": 0.95, "totals": 0.95},
    **{"general": 1.1, "followup": 1.1},
}
"""How near its best turn must be to each kind of prompt."""
_CONVERSATIONS = 4
_BELOW_THE_BEST = 0.2
_TURNS = 40
_NARRATES = (
    r"(?i)^\W*(?:(?:ok|okay|now|first|next|good|great|perfect)\W+)*(?:let me|let's|i'll|i will"
    r"|i need to|i'm going to)\b|:\s*$"
    r"|\bi (?:do not|don't|cannot|can't) (?:know|recall|remember|find|have (?:any|that|access))"
)
_SHORT = 300


def conclusions(
    palace: Palace, prompt: Prompt, near: dict[Memory, float]
) -> Iterator[tuple[Memory, float]]:
    enough = sum(prompt.odds(need) * value for need, value in _ENOUGH.items())
    best: dict[tuple[str, str], Memory] = {}
    for turn in sorted(near, key=near.__getitem__, reverse=True):
        if turn.kind == "turn" and near[turn] >= max(enough, max(near.values()) - _BELOW_THE_BEST):
            best.setdefault((turn.scope, turn.session or turn.id), turn)
    for turn in list(best.values())[:_CONVERSATIONS]:
        yield from _settled(palace, prompt, turn, near[turn])


def _settled(
    palace: Palace, prompt: Prompt, match: Memory, score: float
) -> Iterator[tuple[Memory, float]]:
    turns = _around(palace, match)
    near = prompt.measure(turns)
    said = palace.list(kind=STATEMENT, derived_from=[turn.id for turn in turns], history=True)
    answers = [
        turn
        for turn, following in pairwise([*turns, None])
        if turn
        and speaker_of(turn) == "assistant"
        and not (following and speaker_of(following) == "assistant")
        and not _is_narration(turn.text)
        and near[turn] >= 0.65 * score
    ]
    if answers:
        yield answers[-1], score + 0.1
    current = [each for each in said if each.state == "active"]
    for place, statement in enumerate(sorted(current, key=age, reverse=True)):
        yield statement, score - 0.01 * place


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
