"""From past conversations on a prompt's subject: how they came out, and not how they began."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from operator import itemgetter

from palace_core import Memory, Palace, UnavailableError
from palace_core.plugin import STATEMENT, is_small_talk
from palace_providers.statements.classifiers import comparable
from palace_providers.statements.prompt import Prompt, Scored
from palace_providers.statements.topics import is_settled, speaker_of, topic_of
from palace_providers.statements.words import share, weighted_terms
from palace_providers.systems.provenance import age

_ENOUGH = {"recall": 0.62, "draft": 0.85, "work": 0.68}
"""For each kind of prompt, how well a conversation must match: a cosine, and half its words."""
_OTHERWISE = 1.3
_CONVERSATIONS = 5
_ALSO = 0.8
"""Once one matches, another counts with this share of the best."""
_ENDING = 4
_SAME_MATTER = 0.55
_ONE_SITTING = 30
"""A conversation of more turns has wandered, so its end settles some other matter."""
_NEARBY = 6
_ON_SUBJECT = 0.4
"""Of the nearness of a conversation's nearest turn."""
_SHORT = 300
_SHOWN = 1000
_NARRATES = (
    r"(?i)^\W*(?:(?:ok|okay|now|first|next|good|great|perfect)\W+)*(?:let me|let's|i'll|i will"
    r"|i need to|i'm going to)\b|:\s*$"
    r"|\bi (?:do not|don't|cannot|can't) (?:know|recall|remember|find|have (?:any|that|access))"
    r"|\b(?:anything else|let me know|feel free|glad i could|i can help|happy to help)\b"
)
_A_WRITE_UP = r"(?m)^#{1,3} "
_REPORTS_PROGRESS = (
    r"(?i)\b(?:tests?|checks|lint) (?:now |are |is )?(?:pass|clean|green)|✅|\bchanges made\b"
    r"|^\W*(?:done|perfect|fixed)\b|\bi(?:'ve| have)(?: \w+ly)? (?:added|fixed|completed|made|hit)"
)


def conclusions(palace: Palace, prompt: Prompt, near: dict[Memory, float]) -> Iterator[Scored]:
    """`near` has the prompt's hits, the best first."""
    enough = prompt.expected(_ENOUGH, _OTHERWISE)
    hits: dict[object, list[Memory]] = defaultdict(list)
    for turn in (memory for memory in near if memory.kind == "turn"):
        hits[turn.scope, turn.session or turn.id].append(turn)
    if not any(_match(prompt, turns, near) >= 0.8 * enough for turns in hits.values()):
        return
    found = []
    for best, *others in islice(hits.values(), _CONVERSATIONS):
        turns = _conversation(palace, best)
        is_long = len(turns) > _ONE_SITTING
        if is_long and prompt.is_a_task:
            continue
        if is_long:
            turns = [m for m in turns if -2 <= (m.position or 0) - (best.position or 0) <= _NEARBY]
        own = prompt.measure(turns)
        # All of a project's talk resembles each of its tasks, so it must have begun on this one.
        match = (
            _match(prompt, turns[:2], own)
            if prompt.is_a_task
            else _match(prompt, [best, *others], near)
        )
        found.append((match, own))
    top, best_turns = max(found, key=itemgetter(0), default=(0, {}))
    for match, own in found if top >= enough else ():
        if _is_on_the_same(palace, prompt, own, best_turns, match / top):
            yield from _from_the_end(palace, prompt, own, min(max(match, _ALSO * top), 1))


def _is_on_the_same(
    palace: Palace, prompt: Prompt, one: Collection[Memory], best: Collection[Memory], match: float
) -> bool:
    """`match` is its share of the best one's."""
    if prompt.is_a_task:
        return match >= _ALSO or (match >= _ALSO / 2.5 and _settle_the_same(palace, one, best))
    # Two proposals are much alike, and only the title tells them apart.
    named = [
        max(share(prompt.terms, weighted_terms(m.text[:_SHOWN])) for m in each)
        for each in (one, best)
    ]
    return match >= _ALSO and named[0] >= 0.7 * named[1]


def _settle_the_same(palace: Palace, one: Iterable[Memory], other: Iterable[Memory]) -> bool:
    """An amendment may begin with another complaint, and it ends on the same matter."""
    ends = [list(turns)[-_ENDING:] for turns in (one, other)]
    with suppress(UnavailableError):
        cosines = palace.embed(ends[0]) @ palace.embed(ends[1]).T
        return comparable(palace, float(cosines.max())) >= _SAME_MATTER
    return False


def _match(prompt: Prompt, turns: list[Memory], near: dict[Memory, float]) -> float:
    words = prompt.overlap(" ".join(turn.text[:_SHOWN] for turn in turns[:2]))
    return max((near[turn] for turn in turns), default=0) + words / 4


def _from_the_end(
    palace: Palace, prompt: Prompt, near: dict[Memory, float], score: float
) -> Iterator[Scored]:
    """The assistant's last word on the subject, and what the user laid down on the way."""
    turns, least = list(near), _ON_SUBJECT * max(near.values())
    said = palace.list(kind=STATEMENT, derived_from=[turn.id for turn in turns], state="active")
    said = [each for each in said if _is_on_the_work(prompt, each)]
    answers = list(_answers(turns))
    if prompt.is_a_task:
        # What an agent did or explained is in the code by now. What the user ruled is not.
        texts = {turn.id: turn.text for turn in turns[1:]}
        said = [each for each in said if _is_a_ruling(each, texts.get(each.derived_from[0]))]
        if (
            sum(len(turn.text) > 2 * _SHORT for turn in turns if speaker_of(turn) != "assistant")
            > 1
        ):
            return  # it went through one pasted report after another
        last = max((each.data["position"] or 0 for each in said), default=0)
        answers = [m for m in answers[-3:] if (m.position or 0) > last] or answers[-1:]
        answers = [m for m in answers if not re.search(_REPORTS_PROGRESS, m.text[:_SHORT])]
        answers = [m for m in answers if not re.search(_A_WRITE_UP, m.text)]
        answers.sort(key=near.__getitem__)
    answers = [turn for turn in answers if near[turn] >= least]
    if prompt.is_a_task and not answers:
        said = [each for each in said if is_settled(each) or prompt.overlap(each.text) >= 0.4]
    answered = weighted_terms(answers[-1].text[:_SHOWN]) if answers else {}
    if answers:
        yield answers[-1], score + 0.1
    for place, statement in enumerate(sorted(said, key=age, reverse=True)):
        if share(weighted_terms(statement.text), answered | prompt.terms) < 0.75:
            yield statement, score - 0.01 * place


def _is_a_ruling(statement: Memory, turn: str | None) -> bool:
    """As against an account of how things are, such as the opening, or a pasted review."""
    if turn is None or is_settled(statement):
        return is_settled(statement)
    longest = _SHORT if topic_of(statement) == "detail" else 2 * _SHORT
    return len(turn) <= longest and "\n" not in turn and not turn.endswith("?")


def _is_on_the_work(prompt: Prompt, statement: Memory) -> bool:
    """A remark on lunch, in the middle of it, is not."""
    is_of_a_project = topic_of(statement) in ("decision", "detail")
    is_of_a_project |= statement.data.get("about") == "project"
    return is_of_a_project or prompt.overlap(statement.text) > 0.2


def _conversation(palace: Palace, turn: Memory) -> list[Memory]:
    if not turn.session:
        return [turn]
    turns = palace.list(kind="turn", session=turn.session, state="active", limit=1000)
    return sorted((m for m in turns if m.scope == turn.scope), key=lambda m: m.position or 0)


def _answers(turns: list[Memory]) -> Iterator[Memory]:
    """The assistant's replies, without what it said on the way to them."""
    for turn, following in pairwise([*turns, None]):
        if turn is None or speaker_of(turn) != "assistant" or is_small_talk(turn.text):
            continue
        is_last = following is None or speaker_of(following) != "assistant"
        if is_last and not (len(turn.text) <= _SHORT and re.search(_NARRATES, turn.text)):
            yield turn
