"""Chooses what is worth a line, with no model."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT, is_small_talk, query_terms, shorten
from palace_providers.systems.citations import KINDS, Line
from palace_providers.systems.provenance import is_current

# These are shown whole elsewhere, or are not meant to last.
_STATE = ("component", "summary", "snapshot", "todo", "scratch", "block", "soul", "entity")
NOT_ENTRIES = (*KINDS, *_STATE, "application-state", "turn")
_WEIGHTS = {"decision": 3.0, "fact": 2.75, "preference": 2.75, "document": 0.5}
_LASTING = ("decision", "fact", "preference", STATEMENT)
_HALF_LIFE = timedelta(days=30)
_LINE_TOKENS = 60
_READ = 100
_NEAR_REPEAT = 0.75


def is_entry(memory: Memory) -> bool:
    """Whether it is of a sort that is digested. Of a conversation, only its statements are."""
    is_quoted = memory.kind == STATEMENT and memory.data.get("session") is not None
    is_own = is_quoted or (memory.actor != "system" and memory.kind != STATEMENT)
    return memory.searchable and is_own and memory.kind not in NOT_ENTRIES


def is_quotable(memory: Memory) -> bool:
    """A line would lose the label that calls its source disputed, suspicious or unapproved."""
    is_unapproved = memory.kind == "skill" and memory.standing != "authoritative"
    is_doubtful = memory.conflicts_with or memory.is_suspicious or is_unapproved
    return is_current(memory) and not is_doubtful


def entries(palace: Palace, scope: str, **filters: Any) -> list[Memory]:
    """A scope's newest, most lasting and most important entries, however large it is."""
    filters |= {"scope": scope, "exact_scope": True, "searchable": True, "limit": _READ}
    found = [
        *palace.list(without_kind=NOT_ENTRIES, **filters),
        *palace.list(kind=_LASTING, **filters),
        *palace.list(important=True, order="important", **filters),
    ]
    return [memory for memory in dict.fromkeys(found) if is_entry(memory)]


def best(memories: Iterable[Memory], count: int) -> list[Line]:
    """Recency is measured from the newest of them, so the choice does not drift by itself."""
    pool = {memory.id: memory for memory in memories if is_quotable(memory)}.values()
    newest = max((memory.at for memory in pool), default=None)

    def worth(memory: Memory) -> tuple[float, int]:
        recency = 0.5 ** (((newest or memory.at) - memory.at) / _HALF_LIFE)
        weight = _WEIGHTS.get(memory.kind, 1.5) - 0.5 * (memory.speaker == "assistant")
        return weight + 4 * memory.importance + recency, memory.serial

    return distinct(map(line_of, sorted(pool, key=worth, reverse=True)), count)


def line_of(memory: Memory, text: str | None = None) -> Line:
    """Its opening words, without greetings and questions. They are empty if that is all it has."""
    sentences = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", (text or memory.text)[:2000])
    if memory.kind == "turn":
        sentences = [each for each in sentences if not each.endswith(("?", "？"))]
        sentences = [each for each in sentences if not is_small_talk(each)]
    words = " ".join(" ".join(sentences).split())
    if not words or (memory.kind not in _LASTING and is_small_talk(words)):
        return Line("", (memory.id,))
    said = f"{memory.speaker}: {words}" if memory.speaker else words
    return Line(shorten(" ".join(said.split()), _LINE_TOKENS), (memory.id,))


def distinct(lines: Iterable[Line], count: int) -> list[Line]:
    kept: list[tuple[Line, set[str]]] = []
    for line in lines:
        terms = set(query_terms(line.words))
        if terms and all(len(terms & t) < _NEAR_REPEAT * len(terms | t) for _, t in kept):
            kept.append((line, terms))
        if len(kept) == count:
            break
    return [line for line, _ in kept]
