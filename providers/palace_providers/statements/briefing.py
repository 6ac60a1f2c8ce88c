"""For one prompt: the statements, conclusions and notes that bear on it, or nothing."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import chain

from palace_core import Hit, Memory, Palace
from palace_core.plugin import (
    STATEMENT,
    PromptRequest,
    Section,
    count_tokens,
    is_small_talk,
    quote,
    shorten,
)
from palace_providers.statements.classifiers import classify
from palace_providers.statements.conclusions import conclusions
from palace_providers.statements.profile import LABEL_TOKENS
from palace_providers.statements.prompt import Prompt, Scored
from palace_providers.statements.sentences import sentences
from palace_providers.statements.topics import (
    OF_A_PROJECT,
    is_settled,
    speaker_of,
    statements_of,
    topic_of,
)
from palace_providers.statements.updates import Updates, fitting, has_outdated, said_since

_FOLLOW_UP = 0.7
_RARE_WORD = 0.5
_ONLY_STATEMENTS = 0.8
"""Old turns add nothing to advice, an agenda or a total, and take longest to search."""
_MOST_MISSES = 3
"""When so many have not fitted, the rest are not worth the time."""
_NEAREST = 40
_LINE_TOKENS = 360
_FRAME_TOKENS = 50
"""The fence and the heading."""

_WANTED = {
    "advice": {
        "taste": 0.25,
        "diet": 0.28,
        "health": 0.22,
        "money": 0.15,
        "home": 0.12,
        "plan": -0.1,
        "detail": -0.1,
        "log": -0.1,
        "rule": 0.1,
    },
    "agenda": {"task": 0.45, "plan": 0.42, "routine": 0.35},
    "totals": {"log": 0.3, "plan": 0.05, "money": 0.1},
    "draft": {"work": 0.15, "identity": 0.1, "home": 0.1, "rule": 0.1},
}
"""What each kind of prompt adds to the nearness of a statement on each topic."""
_LISTED = {"advice": ("procedural",), "agenda": ("working", "procedural"), "totals": ("episodic",)}
"""These want every statement of a tier, however it is worded."""
_ENOUGH = {
    "advice": 0.32,
    "agenda": 0.38,
    "totals": 0.45,
    "recall": 0.36,
    "draft": 0.45,
    "work": 0.7,
}
"""How near a statement must be to each kind of prompt."""
_OTHERWISE = 0.9
"""A follow-up or a general question needs nothing, unless it was mistaken for one."""
_ENOUGH_FOR_A_NOTE = {"recall": 0.3, "work": 0.45, "general": 0.52, "followup": 0.68}
_OTHERWISE_FOR_A_NOTE = 0.36
_BELOW_THE_BEST = 0.4
_LESS_FOR_ADVICE = 0.33
"""The first few tastes matter, and the rest only resemble the prompt."""
_DOUBT = 0.3
_MOST_NOTES = 5
_A_WHILE = timedelta(days=14)
_ENOUGH_FOR_A_REMARK = {"recall": 0.4, "advice": 0.65, "agenda": 0.65, "totals": 0.5}
_OTHERWISE_FOR_A_REMARK = 0.9
_MOST_REMARKS = 3
_SHORT_TURN = 400
"""In a longer turn, the match may be in any other sentence."""


def sections(palace: Palace, request: PromptRequest) -> Iterator[Section]:
    if is_small_talk(request.prompt) and not request.prompt.endswith("?"):
        return
    prompt = Prompt(palace, request.prompt)
    if prompt.odds("followup") >= _FOLLOW_UP and max(prompt.terms.values(), default=0) < _RARE_WORD:
        return
    hits = request.search(prompt.odds(*_LISTED) < _ONLY_STATEMENTS)
    near = prompt.measure([hit.memory for hit in hits])
    concluded = list(conclusions(palace, prompt, near))
    scores = _statements(palace, prompt)
    if concluded and not prompt.is_brief:  # other conversations' details are other documents'
        scores = {m: score for m, score in scores.items() if topic_of(m) != "detail"}
    for memory, score in chain(
        concluded, _notes(prompt, hits, near), _remarks(palace, prompt, near)
    ):
        scores[memory] = max(score, scores.get(memory, 0))
    best = max(scores.values(), default=0)
    wanted = sorted(
        (m for m in scores if scores[m] >= best - _BELOW_THE_BEST),
        key=scores.__getitem__,
        reverse=True,
    )
    excerpts = {hit.memory.id: hit for hit in hits if hit.memory.kind not in ("turn", "commit")}
    budget = int(request.budget * (1 - prompt.odds("advice") * _LESS_FOR_ADVICE))
    chosen = _within_budget(palace, request, budget, wanted, excerpts)
    yield Section("Recalled", [excerpts.get(m.id, m) for m in chosen], item_tokens=_LINE_TOKENS)


def _statements(palace: Palace, prompt: Prompt) -> dict[Memory, float]:
    found = palace.similar(
        prompt.text, _NEAREST, vector=prompt.vector, kind=STATEMENT, state="active"
    )
    tiers = [tier for need, tiers in _LISTED.items() if prompt.odds(need) >= 0.15 for tier in tiers]
    listed = [
        m
        for tier in tiers
        for m in palace.list(kind=STATEMENT, state="active", tier=tier, limit=2 * _NEAREST)
    ]
    near = {m: prompt.nearness(m, cosine) for m, cosine in found.items() if cosine is not None}
    near |= prompt.measure([m for m in dict.fromkeys([*found, *listed]) if m not in near])
    enough, now = prompt.expected(_ENOUGH, _OTHERWISE), palace.now()
    scores = {}
    for statement, nearness in near.items():
        topic, data = topic_of(statement), statement.data
        is_in_passing = topic in OF_A_PROJECT and not is_settled(statement)
        if prompt.is_a_task and is_in_passing and not prompt.is_brief:
            continue
        bonus = sum(prompt.odds(need) * each.get(topic, 0) for need, each in _WANTED.items())
        bonus *= float(data.get("confidence", 1)) ** 0.5
        if data.get("news") == "end" and has_outdated(statement):  # it comes with what it ended
            bonus /= 3
        if topic in ("diet", "health") and data.get("about") == "other":  # most advice is for one
            bonus /= 2
        if topic in ("log", "task", "plan"):
            bonus *= 0.7 + 0.3 * 0.5 ** (abs(now - statement.at) / _A_WHILE)
        if (score := nearness + bonus - _DOUBT * (1 - data.get("worth", 1))) >= enough:
            scores[statement] = score
    return scores


def _notes(prompt: Prompt, hits: list[Hit], near: dict[Memory, float]) -> list[Scored]:
    """What someone saved on purpose, or was read from a file."""
    enough = prompt.expected(_ENOUGH_FOR_A_NOTE, _OTHERWISE_FOR_A_NOTE)
    saved = [
        hit.memory
        for hit in hits
        if hit.memory.kind not in ("turn", STATEMENT)
        and not (
            hit.memory.actor == "system"
            and hit.memory.derived_from
            and hit.memory.standing == "advisory"
        )
        and hit.score >= hits[0].score / 2
    ]
    return [(m, near[m] + 0.15) for m in saved if near[m] >= enough + _margin(m)][:_MOST_NOTES]


def _margin(memory: Memory) -> float:
    """Nobody chose to save a command or a commit, and there are many, so one must be nearer."""
    if memory.actor != "system" or memory.tier != "episodic":
        return 0
    return float("inf") if memory.importance < 0.5 else 0.15 if memory.kind == "commit" else 0.3


def _within_budget(
    palace: Palace,
    request: PromptRequest,
    budget: int,
    wanted: list[Memory],
    excerpts: dict[str, Hit],
) -> list[Memory]:
    """The best that fit together with what has been said since, and then the newest first."""
    updates = Updates(palace)
    room, chosen = budget - _FRAME_TOKENS, dict[str, Memory]()
    misses, cost = 0, partial(_cost, excerpts=excerpts)
    for memory in wanted:
        if memory.id in chosen or misses > _MOST_MISSES:
            continue
        if chosen and cost(memory) > room:
            continue
        group: Iterable[Memory]
        if memory.kind == STATEMENT:
            group = updates.walk(memory)
        else:
            group = [*said_since(palace, memory, request.prompt), memory]
        unseen = (
            each
            for each in group
            if not any(each.text in m.text for m in chosen.values() if m.at == each.at)
            and not request.is_left_out(each)
        )
        if (new := fitting(unseen, cost, room if chosen else math.inf)) is None:
            misses += 1
        else:
            room -= sum(map(cost, new))
            chosen |= {each.id: each for each in new}
    return sorted(chosen.values(), key=lambda m: (m.at, m.kind == "turn", m.serial), reverse=True)


def _cost(memory: Memory, excerpts: dict[str, Hit]) -> int:
    text = excerpts[memory.id].excerpt if memory.id in excerpts else memory.text
    label = LABEL_TOKENS if memory.kind == STATEMENT else 2 * LABEL_TOKENS
    return count_tokens(quote(shorten(text, _LINE_TOKENS))) + label


def _remarks(palace: Palace, prompt: Prompt, near: dict[Memory, float]) -> Iterator[Scored]:
    """A user's sentence that was not kept as a statement, and yet answers the prompt."""
    if prompt.is_a_task and not prompt.is_brief:  # it would get earlier tasks
        return iter(())
    enough = prompt.expected(_ENOUGH_FOR_A_REMARK, _OTHERWISE_FOR_A_REMARK)
    found: dict[Memory, float] = {}
    for turn, nearness in near.items():
        if turn.kind != "turn" or speaker_of(turn) == "assistant" or nearness < enough:
            continue
        kept = statements_of(palace, turn)
        best = max(sentences(turn.text), key=lambda each: prompt.overlap(each.text), default=None)
        if best is None or best.is_question or best.is_pasted or is_small_talk(best.text):
            continue
        is_the_match = len(turn.text) <= _SHORT_TURN or prompt.overlap(best.text) >= 0.7
        if is_the_match and not any(best.text in each.text for each in kept):
            found[replace(turn, text=best.text)] = nearness
    best_few = list(found)[: 2 * _MOST_REMARKS]
    judged = classify(palace, "sentences", [each.text for each in best_few]).odds
    told = [
        remark
        for remark, odds in zip(best_few, judged, strict=True)
        if sum(odds[f"topic:{name}"] for name in ("request", "joke", "hypothetical")) < 0.6
    ]
    return ((remark, found[remark]) for remark in told[:_MOST_REMARKS])
