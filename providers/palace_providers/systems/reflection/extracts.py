"""From a source to the memories that quote it: who may say what, and where it is kept."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from palace_core import InvalidInputError, Memory, Palace
from palace_providers.features import lookups
from palace_providers.features.arguments import given
from palace_providers.systems.provenance import MACHINES
from palace_providers.systems.reflection import cues
from palace_providers.systems.reflection.cues import Extract

_MACHINES_PART = rf"(?ims)^[*# ]*(?:{'|'.join(MACHINES)})\**:.*?(?=^[*# ]*(?:user|human)\**:|\Z)"
_SEARCHABLE = ("decision", "preference", "failure", "fact")
"""Those that preflight and searches by kind look for. The rest are listed by kind."""


def is_turn(memory: Memory) -> bool:
    is_spoken = memory.kind == "note" and memory.session and memory.speaker
    return bool(memory.kind == "turn" or is_spoken) and is_trustworthy(memory)


def is_trustworthy(source: Memory) -> bool:
    """Neither a system's output, nor something that a guard took for an injection."""
    return source.actor != "system" and not source.is_suspicious


def is_users_own(source: Memory) -> bool:
    if source.speaker is None:
        return source.actor == "person" and source.kind != "diff"
    return source.speaker.lower() not in MACHINES


def by_rules(source: Memory) -> list[Extract]:
    own, found = _users_words(source), cues.extract(source.text)
    return [each for each in found if each.kind not in cues.PERSONAL or each.text in own]


def _users_words(source: Memory) -> str:
    """Without an assistant's part in a transcript that was pasted."""
    return re.sub(_MACHINES_PART, "", source.text[: cues.READ]) if is_users_own(source) else ""


def keep(palace: Palace, source: Memory, found: Iterable[Extract]) -> list[Memory]:
    """Store these and the source's new entities, through a system's view. Returns what is new."""
    first: dict[str, Extract] = {}
    for each in found:
        first.setdefault(each.text, each)
    kept = [memory for each in first.values() if (memory := _store(palace, source, each))]
    return kept + list(_new_entities(palace, source))


def _new_entities(palace: Palace, source: Memory) -> Iterator[Memory]:
    scope = lookups.relative(palace, source.scope)
    graph = (palace.within(scope) if scope else palace).graph
    for name, kind in cues.entities(_users_words(source)):
        namesakes = palace.list(kind="entity", tags=name.casefold())
        if not any(not m.scope or f"{source.scope}/".startswith(f"{m.scope}/") for m in namesakes):
            with suppress(InvalidInputError):  # a guard refused the name, or it was erased
                entity = graph.add_entity(name, kind, derived_from=source.id).memory
                if entity.state == "active":
                    yield entity


def _store(palace: Palace, source: Memory, extract: Extract) -> Memory | None:
    scope = lookups.relative(palace, source.scope)
    # As its `session`, it would take a place among the turns.
    data = given(session=source.session)
    if extract.kind == "outcome":
        data = {"outcome": cues.ending(extract.text) or "success", "session": source.session}
    details: dict[str, Any] = {
        "kind": extract.kind,
        "scope": scope,
        "at": source.at,
        "speaker": source.speaker,
        "data": data,
        "derived_from": source.id,
        "searchable": extract.kind in _SEARCHABLE,
    }
    receipt = palace.remember(extract.text, validate=extract.kind == "decision", **details)
    if receipt.outcome != "stored" or receipt.memory is None:
        return None
    if receipt.memory.supersedes and not receipt.memory.conflicts_with:
        _supersede_repeats(palace, extract.text, details)
    return receipt.memory


def _supersede_repeats(palace: Palace, text: str, details: dict[str, Any]) -> None:
    """A write replaces one memory, but a decision may have been spoken in many conversations."""
    seen: set[str] = set()
    while True:
        findings = palace.check(text, validate=True, **details)
        ids = {f.memory_id for f in findings if f.action == "supersede" and f.memory_id} - seen
        if not ids:
            return
        seen |= ids
        for old in filter(None, map(palace.get, ids)):
            if old.standing == "advisory":
                palace.remember(text, supersedes=old.id, **details)
