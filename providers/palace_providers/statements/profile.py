"""The profile: what holds now about a person or a project, in a few of their own sentences."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, zip_longest

from palace_core import Memory, Palace
from palace_core.plugin import Priority, Section, count_tokens, owner_of
from palace_providers.statements.topics import (
    AGENDA,
    STATEMENT,
    age,
    outside_projects,
    topic_of,
)
from palace_providers.statements.updates import Updates

TOKENS = 520
"""For all but health, which is never cut to make room."""
LABEL_TOKENS = 13
LINE_TOKENS = 200
_READ = 80
_MOST_ON_HEALTH = 40
_SURE = 0.4
_MOST_LINES = {
    **{"diet": 2, "home": 2, "work": 3, "rule": 8, "money": 2, "identity": 3, "partner": 1},
    **{"task": 4, "plan": 3, "routine": 2, "people": 3, "taste": 4, "belongings": 2, "decision": 3},
}
"""The topics take turns, in this order."""
_STILL_AHEAD = timedelta(days=60)
"""A task or a plan leaves the profile when it is this much older than the newest statement."""


def lines(palace: Palace) -> list[Memory]:
    health, rest = _choose(palace)
    return [*health, *rest]


def sections(palace: Palace) -> Iterator[Section]:
    health, rest = _choose(palace)
    yield Section("Health and safety", health, Priority.ESSENTIAL, LINE_TOKENS, place=0)
    yield Section("Profile", rest, Priority.HIGH, LINE_TOKENS, place=0)


def cost(statement: Memory) -> int:
    return min(count_tokens(statement.text), LINE_TOKENS) + LABEL_TOKENS


def _choose(palace: Palace) -> tuple[list[Memory], list[Memory]]:
    """It depends on the statements alone, and not on the time, so that prompt caches hold."""
    by_topic = _current(palace)
    updates = Updates(palace, chain(*by_topic.values()))
    vital = sorted(by_topic["health"], key=_urgency, reverse=True)[:_MOST_ON_HEALTH]
    health = {m.id: m for each in vital for m in updates.with_updates(each)}

    newest = max((each.at for each in chain(*by_topic.values())), default=palace.now())
    for topic in AGENDA:
        by_topic[topic] = [each for each in by_topic[topic] if newest - each.at < _STILL_AHEAD]
    queues = [
        [each for each in by_topic[topic] if _stands_alone(each)][:most]
        for topic, most in _MOST_LINES.items()
    ]
    chosen: dict[str, Memory] = {}
    room = TOKENS
    for statement in filter(None, chain(*zip_longest(*queues))):
        new = [m for m in updates.with_updates(statement) if m.id not in chosen | health]
        if (needed := sum(map(cost, new))) <= room:
            room -= needed
            chosen |= {each.id: each for each in new}
    return list(health.values()), sorted(chosen.values(), key=age, reverse=True)


def _current(palace: Palace) -> dict[str, list[Memory]]:
    """By topic, the newest first."""
    # A view of the whole store also sees other people, and projects that it is not in.
    scopes = {palace.scope, outside_projects(palace.scope)}
    by_topic: dict[str, list[Memory]] = defaultdict(list)
    is_a_group = "chats" in owner_of(palace.scope).split("/")[-2:-1]
    found: dict[str, Memory] = {}
    for filters in (
        {"tier": "semantic", "data": {"topic": "health"}, "limit": None},
        *({"tier": tier, "limit": _READ} for tier in ("semantic", "procedural", "working")),
    ):
        found |= {m.id: m for m in palace.list(kind=STATEMENT, state="active", **filters)}
    for statement in sorted(found.values(), key=age, reverse=True):
        if statement.scope in scopes and (is_a_group or statement.speaker in ("user", "assistant")):
            by_topic[topic_of(statement)].append(statement)
    return by_topic


def _urgency(statement: Memory) -> tuple[object, ...]:
    return (
        statement.pinned,
        statement.data.get("about") == "user",
        _confidence(statement),
        *age(statement),
    )


def _confidence(statement: Memory) -> float:
    is_confirmed = statement.standing == "authoritative" or statement.pinned
    return 1.0 if is_confirmed else float(statement.data.get("confidence", 1))


def _stands_alone(statement: Memory) -> bool:
    """What is over needs no line, unless it stands beside what it ended."""
    is_over = statement.data.get("news") == "end" and topic_of(statement) in (*AGENDA, "taste")
    is_anothers = statement.data.get("about") == "other" and topic_of(statement) != "people"
    return _confidence(statement) >= _SURE and not (is_over or is_anothers)
