"""What is untidy among the memories themselves. Only a person or an agent can settle these."""

import hashlib
from collections.abc import Iterator
from datetime import datetime, timedelta

from palace_core import Memory, Palace
from palace_core.plugin import Symptom

_NAMED = 5
_NOT_NOTES = ("turn", "transcript", "diff", "application-state")
_QUIET = timedelta(days=1)
_UNVERIFIED = timedelta(days=60)


def is_saved_note(memory: Memory) -> bool:
    """Someone chose to keep it for recall: it was not captured, ingested or worked out."""
    is_chosen = memory.actor in ("person", "agent") and memory.lines is None
    return is_chosen and memory.searchable and memory.kind not in _NOT_NOTES


class Survey:
    """One pass over the memories, keeping none of their text."""

    def __init__(self, palace: Palace) -> None:
        self._palace = palace
        self._ids: set[str] = set()
        self._origins: dict[str, tuple[str, ...]] = {}
        self._wordings: set[tuple[str, str, bytes]] = set()
        self._duplicates: list[str] = []
        self._conflicts: list[str] = []
        self._summaries: dict[str, tuple[str, datetime]] = {}
        self._verified: dict[str, datetime] = {}
        self._last_note: dict[str, datetime] = {}
        self._last_turn: dict[str, tuple[str, datetime]] = {}
        self._ended: set[str] = set()
        for memory in palace.stream(order="written"):
            self._note(memory)

    def _note(self, memory: Memory) -> None:
        self._ids.add(memory.id)
        if memory.derived_from:
            self._origins[memory.id] = memory.derived_from
        if memory.conflicts_with:
            self._conflicts.append(memory.id)
        elif memory.kind == "summary" and memory.key:
            self._summaries[memory.id] = memory.scope, memory.recorded_at
        elif memory.kind == "verification":
            self._verified |= dict.fromkeys(memory.derived_from, memory.recorded_at)
        elif memory.kind == "outcome" and isinstance(memory.data.get("session"), str):
            self._ended.add(memory.data["session"])
        elif memory.kind == "turn" and memory.session and not memory.source:
            self._last_turn[memory.session] = memory.id, memory.recorded_at
        elif is_saved_note(memory) and not memory.key:
            self._last_note[memory.scope] = memory.recorded_at
            if memory.kind not in ("operation", "interaction", "trust"):  # logs repeat themselves
                words = ascii((memory.speaker, memory.text.casefold().rstrip(".! \n").split()))
                wording = memory.scope, memory.kind, hashlib.sha256(words.encode()).digest()
                if wording in self._wordings:
                    self._duplicates.append(memory.id)
                self._wordings.add(wording)

    def orphans(self) -> Iterator[Symptom]:
        """Ask only of the whole store: from a view, a source outside it looks gone."""
        elsewhere = {id for origins in self._origins.values() for id in origins} - self._ids
        gone = {id for id in elsewhere if self._palace.get(id) is None}
        yield from _symptom(
            "orphans",
            "Derived memories or links whose source is forgotten or gone",
            "`palace forget` them, or `palace restore` the source.",
            [id for id, origins in self._origins.items() if gone.intersection(origins)],
        )

    def symptoms(self) -> Iterator[Symptom]:
        now = self._palace.now()
        stale = []
        for id, (scope, written) in self._summaries.items():
            checked = self._verified.get(id, written)
            if self._last_note.get(scope, checked) > checked or now - checked > _UNVERIFIED:
                stale.append(id)
        yield from _symptom(
            "stale summaries",
            f"Summaries older than notes in their scope, or unverified for {_UNVERIFIED.days} days",
            "Use `palace components write-summary` or `palace components verify-summary`.",
            stale,
        )
        yield from _symptom(
            "duplicates",
            "Memories that repeat an earlier one in their scope",
            "`palace forget` them.",
            self._duplicates,
        )
        yield from _symptom(
            "open conflicts",
            "Memories that conflict with another",
            "Settle them in `palace review`.",
            self._conflicts,
        )
        yield from _symptom(
            "unfinished conversations",
            "Conversations quiet for a day with no outcome recorded",
            "Their turns are kept. `palace maintain` runs reflection, which records outcomes.",
            [
                id
                for session, (id, at) in self._last_turn.items()
                if session not in self._ended and now - at > _QUIET
            ],
        )


def _symptom(name: str, what: str, remedy: str, ids: list[str]) -> Iterator[Symptom]:
    if ids:
        yield Symptom(name, f"{what}: {len(ids)}.", remedy, ids=tuple(ids[:_NAMED]))
