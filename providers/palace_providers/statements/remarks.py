"""A user's sentence that was not kept as a statement, and yet answers the prompt."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT, is_small_talk
from palace_providers.statements.classifiers import classify
from palace_providers.statements.prompt import Prompt
from palace_providers.statements.sentences import sentences
from palace_providers.statements.topics import speaker_of

_ENOUGH = {"recall": 0.4, "advice": 0.65, "agenda": 0.65, "totals": 0.5}
_OTHERWISE = 0.9
_MOST = 3
_SHORT = 400
"""In a longer turn, the match may be in any other sentence."""


def remarks(
    palace: Palace, prompt: Prompt, near: dict[Memory, float]
) -> Iterator[tuple[Memory, float]]:
    if prompt.is_a_task and not prompt.is_brief:  # it would get earlier tasks
        return iter(())
    enough = prompt.expected(_ENOUGH, _OTHERWISE)
    found: dict[Memory, float] = {}
    for turn, nearness in near.items():
        if turn.kind != "turn" or speaker_of(turn) == "assistant" or nearness < enough:
            continue
        kept = palace.list(kind=STATEMENT, derived_from=turn.id, history=True)
        best = max(sentences(turn.text), key=lambda each: prompt.overlap(each.text), default=None)
        if best is None or best.is_question or best.is_pasted or is_small_talk(best.text):
            continue
        is_the_match = len(turn.text) <= _SHORT or prompt.overlap(best.text) >= 0.7
        if is_the_match and not any(best.text in each.text for each in kept):
            found[replace(turn, text=best.text)] = nearness
    best_few = list(found)[: 2 * _MOST]
    judged = classify(palace, "sentences", [each.text for each in best_few]).odds
    told = [
        remark
        for remark, odds in zip(best_few, judged, strict=True)
        if sum(odds[f"topic:{name}"] for name in ("request", "joke", "hypothetical")) < 0.6
    ]
    return ((remark, found[remark]) for remark in told[:_MOST])
