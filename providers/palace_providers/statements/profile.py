"""The profile: what holds now about a person or a project, in a few of their own sentences."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, zip_longest
from typing import Any

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT, Priority, Section, count_tokens, owner_of, quote
from palace_providers.statements.topics import (
    AGENDA,
    is_at_work,
    is_settled,
    outside_projects,
    topic_of,
)
from palace_providers.statements.updates import Updates, fitting, has_outdated
from palace_providers.systems.provenance import age

TOKENS = 450
"""For all but health, which is never cut to make room."""
LABEL_TOKENS = 12
LINE_TOKENS = 200
_FRAME_TOKENS = 60
_READ = 80
_LISTED = {"semantic": 200, "procedural": 15, "working": 25, "episodic": 10}
"""How many of each tier's newest statements are read."""
_MOST_ON_HEALTH = 40
_SURELY_HEALTH = 0.65
_SURE = 0.65
_MOST_LINES = {"health": 4, "diet": 3, "home": 2, "work": 3, "rule": 8, "money": 2}
_MOST_LINES |= {"identity": 3, "partner": 1, "task": 4, "plan": 3, "routine": 2, "people": 3}
_MOST_LINES |= {"taste": 4, "belongings": 2, "decision": 3, "detail": 2}
"""The topics take turns, in this order."""
_STILL_AHEAD = timedelta(days=90)
"""A task or a plan leaves the profile when it is this much older than the newest statement."""


def lines(palace: Palace) -> list[Memory]:
    health, rest = _choose(palace)
    said = {source for each in (*health, *rest) for source in each.derived_from}
    # The wake-up has these in a section of their own.
    saved = palace.list(kind="preference", standing="authoritative", state="active", limit=_READ)
    saved = [each for each in saved if each.scope in _scopes(palace) and each.id not in said]
    return [*health, *saved, *rest]


def sections(palace: Palace) -> Iterator[Section]:
    health, rest = _choose(palace)
    yield Section("Health and safety", health, Priority.VITAL, LINE_TOKENS)
    yield Section("Profile", rest, Priority.HIGH, LINE_TOKENS, place=0)


def cost(statement: Memory) -> int:
    return min(count_tokens(quote(statement.text)), LINE_TOKENS) + LABEL_TOKENS


def _choose(palace: Palace) -> tuple[list[Memory], list[Memory]]:
    """It depends on the statements alone, and not on the time, so that prompt caches hold."""
    by_topic, updates = _current(palace), Updates(palace)
    vital = [each for each in by_topic["health"] if _confidence(each) >= _SURELY_HEALTH]
    vital = sorted(vital, key=_urgency, reverse=True)[:_MOST_ON_HEALTH]
    health = {m.id: m for each in vital for m in updates.of(each)}

    by_topic["health"] = [each for each in by_topic["health"] if each.id not in health]
    newest = max((each.at for each in chain(*by_topic.values())), default=palace.now())
    for topic in AGENDA:
        by_topic[topic] = [each for each in by_topic[topic] if newest - each.at < _STILL_AHEAD]
    replaced = {id for each in chain(*by_topic.values()) for id in each.data.get("replaces", ())}
    queues = [
        [m for m in by_topic[topic] if _stands_alone(m) and m.id not in replaced][:most]
        for topic, most in _MOST_LINES.items()
    ]
    chosen: dict[str, Memory] = {}
    room = min(
        TOKENS, palace.settings.wake_up_budget - _FRAME_TOKENS - sum(map(cost, health.values()))
    )
    for statement in filter(None, chain(*zip_longest(*queues))):
        if cost(statement) > room:
            continue
        group = (m for m in updates.walk(statement) if m.id not in chosen and m.id not in health)
        if new := fitting(group, cost, room):
            room -= sum(map(cost, new))
            chosen |= {each.id: each for each in new}
    return list(health.values()), sorted(chosen.values(), key=age, reverse=True)


def _scopes(palace: Palace) -> set[str]:
    """A view of the whole store also sees other people, and projects that it is not in."""
    return {palace.scope, outside_projects(palace.scope)}


def _current(palace: Palace) -> dict[str, list[Memory]]:
    """By topic, the newest first."""
    scopes = _scopes(palace)
    by_topic: dict[str, list[Memory]] = defaultdict(list)
    is_a_group = "chats" in owner_of(palace.scope).split("/")[-2:-1]
    active: dict[str, Any] = {"kind": STATEMENT, "state": "active"}
    tiers = {tier: palace.list(tier=tier, limit=most, **active) for tier, most in _LISTED.items()}
    if len(tiers["semantic"]) == _LISTED["semantic"]:
        tiers["health"] = palace.list(tier="semantic", data={"topic": "health"}, **active)
    found = {each.id: each for each in chain(*tiers.values())}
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
    return 1.0 if _is_confirmed(statement) else float(statement.data.get("confidence", 1))


def _is_confirmed(statement: Memory) -> bool:
    return statement.standing == "authoritative" or statement.pinned


def _stands_alone(statement: Memory) -> bool:
    """What is over needs no line, unless it stands beside what it may have ended."""
    data, topic = statement.data, topic_of(statement)
    is_over = data.get("news") == "end" and topic in (*AGENDA, "taste") and has_outdated(statement)
    is_anothers = data.get("about") == "other" and topic not in ("people", "partner", "health")
    is_sure = _is_confirmed(statement) or (
        data.get("worth", 1) >= _SURE and _confidence(statement) >= _SURE / 3
    )
    if topic == "detail":  # such as a budget for the kitchen, and not a document's contents
        is_sure = is_sure and data.get("about") == "user" and not is_at_work(statement)
    if topic in ("rule", "decision"):  # at work, many a passing instruction looks like one
        is_sure = is_settled(statement) or _is_confirmed(statement)
    return is_sure and not (is_over or is_anothers)
