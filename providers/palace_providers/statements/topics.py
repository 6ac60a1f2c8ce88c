"""What a statement is: a memory of one kind, with a topic and whom it is about in its data."""

import re

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT
from palace_providers.systems.provenance import MACHINES

PERSONAL = (
    "health",
    "diet",
    "identity",
    "home",
    "work",
    "partner",
    "people",
    "belongings",
    "money",
)
HABITS = ("rule", "routine", "taste")
AGENDA = ("task", "plan")
RECORDS = ("log", "decision", "detail")
TOPICS = (*PERSONAL, *HABITS, *AGENDA, *RECORDS)
OF_A_PERSON = (*PERSONAL, "routine", "taste", *AGENDA)
OF_A_PROJECT = ("rule", "decision", "detail")
NOT_STATEMENTS = ("chatter", "request", "joke", "hypothetical", "pasted")
ONE_AT_A_TIME = ("home", "work", "partner")
"""News of these often shares no word with what it outdates."""

TIERS = {"semantic": PERSONAL, "procedural": HABITS, "working": AGENDA, "episodic": RECORDS}
"""A store finds a tier quickly, so many expenses never stand between a reader and an allergy.

A rule or a decision that is settled is semantic too.
"""

LABELS = (
    *(f"topic:{topic}" for topic in (*TOPICS, *NOT_STATEMENTS)),
    *(f"about:{whom}" for whom in ("user", "other", "project")),
    *(f"news:{news}" for news in ("plain", "change", "end", "fix")),
)
NEEDS = ("followup", "general", "advice", "agenda", "totals", "recall", "draft", "work")
"""What a prompt can be."""
_LONGEST_NOTE = 1000
NOTES = ("note", "fact", "preference")


def topic_of(statement: Memory) -> str:
    return str(statement.data.get("topic"))


def is_settled(statement: Memory) -> bool:
    """It is a rule or a decision that is meant to last."""
    return bool(statement.data.get("settled"))


def tier_of(topic: str) -> str:
    return next(tier for tier, topics in TIERS.items() if topic in topics)


def speaker_of(memory: Memory) -> str:
    """A note has no speaker, and is the words of whoever saved it."""
    if memory.speaker:
        return "assistant" if memory.speaker.lower() in MACHINES else memory.speaker
    return "assistant" if memory.actor == "agent" else "user"


def outside_projects(scope: str) -> str:
    return re.sub(r"(?:^|(?<!users)(?<!chats)/)projects/.*", "", scope)


def is_at_work(memory: Memory) -> bool:
    return outside_projects(memory.scope) != memory.scope


def is_source(memory: Memory) -> bool:
    """A turn, or a short note that a person or an agent saved."""
    if memory.actor == "system" or memory.is_suspicious:
        return False
    is_saved = memory.kind in NOTES and not (memory.source or memory.key) and memory.searchable
    return memory.kind == "turn" or (is_saved and len(memory.text) <= _LONGEST_NOTE)


def is_read(source: Memory) -> bool:
    return source.kind != "turn" or speaker_of(source) != "assistant"


def statements_of(palace: Palace, source: Memory) -> list[Memory]:
    return palace.list(kind=STATEMENT, derived_from=source.id, history=True)
