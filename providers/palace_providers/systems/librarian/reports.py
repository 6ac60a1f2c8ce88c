"""Digests of scopes, and reports across them. A user's or a chat's are made only of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import combinations, islice
from typing import Any

from palace_core import Memory, Palace
from palace_core.plugin import System, Work, owner_of, query_terms, quote_name, shorten
from palace_providers.features.components import verified_at
from palace_providers.systems.citations import DIGEST, DIGEST_KEY, REPORT, Line, digest_of
from palace_providers.systems.librarian.selection import (
    NOT_ENTRIES,
    best,
    distinct,
    entries,
    is_entry,
    is_quotable,
    line_of,
)
from palace_providers.systems.librarian.writer import WritingTask, write_all

_LINES = 12
_LATEST = 3
"""Lines kept for the newest entries, which old decisions would otherwise crowd out."""
_EVIDENCE = 40
_INSTRUCTION = (
    "Digest these memories for an agent who resumes the work: decisions and facts come first."
)
_WEEK, _MONTH = timedelta(days=7), timedelta(days=30)
_OLD_SCRATCH = timedelta(days=3)
_SCOPES = 10
_NOTES = 30


class Librarian(System):
    """Keeps a short, cited digest of every scope."""

    name = "librarian"
    every = timedelta(days=1)
    tunable = True
    order = 30
    batch_size = 500

    def run(self, palace: Palace, work: Work) -> None:
        """The cursor moves on return, so other systems can tell what has been digested."""
        changed: dict[str, list[Memory]] = {
            event.scope: []
            for event in work.events
            if event.type == "erased" and event.scope is not None
        }
        for memory in filter(is_entry, work.memories):
            changed.setdefault(memory.scope, []).append(memory)
        write_all(palace, work, (_digest(palace, *each) for each in changed.items()))


def _digest(palace: Palace, scope: str, changed: list[Memory]) -> WritingTask:
    old = palace.latest(DIGEST, DIGEST_KEY, scope=scope)
    quoted = filter(None, map(palace.get, old.derived_from if old else ()))
    found = entries(palace, scope)
    ranked = best([*changed, *quoted, *found], _EVIDENCE)
    latest = best(found[:_LINES], _LATEST)
    lines = distinct([*ranked[: _LINES - _LATEST], *latest, *ranked], _EVIDENCE)
    return WritingTask(scope, DIGEST, DIGEST_KEY, _INSTRUCTION, lines, lines[:_LINES])


class _Report(System):
    instruction: str
    tunable = True

    def finish(self, palace: Palace, work: Work) -> None:
        owned: dict[str, list[str]] = defaultdict(list)
        for scope in sorted(palace.tally("scope")):
            owned[owner_of(scope)].append(scope)
        write_all(palace, work, (self._writing_task(palace, *each) for each in owned.items()))

    def _writing_task(self, palace: Palace, owner: str, scopes: list[str]) -> WritingTask:
        lines = list(self.findings(palace, owner, scopes))
        return WritingTask(
            owner, REPORT, self.name, self.instruction, self.evidence(palace, lines), lines
        )

    def findings(self, palace: Palace, owner: str, scopes: list[str]) -> Iterator[Line]:
        raise NotImplementedError

    def evidence(self, palace: Palace, findings: list[Line]) -> list[Line]:
        return findings


class Synthesis(_Report):
    """Reports the week's main entries across components, and what they have in common."""

    name = "synthesis"
    every = _WEEK
    order = 31
    instruction = "Synthesise this week's entries: what mattered, and what connects the components."

    def findings(self, palace: Palace, owner: str, scopes: list[str]) -> Iterator[Line]:
        recent = {scope: entries(palace, scope, since=palace.now() - _WEEK) for scope in scopes}
        busiest = sorted(scopes, key=lambda scope: -len(recent[scope]))[:_SCOPES]
        chosen = [(scope, line) for scope in busiest for line in best(recent[scope], 3)]
        yield from (Line(f"{_name(scope)}: {line.words}", line.cites) for scope, line in chosen)
        yield from islice(_connections(chosen), 5)


def _connections(chosen: list[tuple[str, Line]]) -> Iterator[Line]:
    for (here, one), (there, other) in combinations(chosen, 2):
        if here != there and len(words := _in_common(one.words, other.words)) > 1:
            said = f"{_name(here)} and {_name(there)} both mention: {', '.join(words[:4])}"
            yield Line(said, one.cites + other.cites)


class Review(_Report):
    """Reports what grew in the month, went quiet, is blocked or has an unverified summary."""

    name = "review"
    every = _MONTH
    order = 32
    instruction = "Review the month from these findings, beginning with what most needs attention."

    def findings(self, palace: Palace, owner: str, scopes: list[str]) -> Iterator[Line]:
        since = palace.now() - _MONTH
        new: dict[str, Any] = {"searchable": True, "without_kind": NOT_ENTRIES, "since": since}
        recent = Counter(palace.tally("scope", scope=owner, **new))
        for record in _components(palace, owner):
            name, status = _name(record.scope), record.data["status"]
            is_used = any(recent[s] for s in scopes if f"{s}/".startswith(f"{record.scope}/"))
            if status == "blocked":
                why = shorten(" ".join("; ".join(record.data["blockers"]).split()), 40)
                yield Line(f"Blocked: {name}" + (f", by {why}" if why else ""), (record.id,))
            elif status == "active" and record.at < since and not is_used:
                yield Line(f"Quiet: {name} has had no entry for 30 days", (record.id,))
            summary = palace.latest("summary", "summary", scope=record.scope)
            if summary and not verified_at(palace, summary):
                yield Line(f"Unverified: the summary of {name}", (summary.id,))
        for scope in sorted(scopes, key=lambda scope: -recent[scope])[:_SCOPES]:
            for line in best(entries(palace, scope, since=since), 1):
                yield Line(f"Grew: {_name(scope)} by {recent[scope]}, as: {line.words}", line.cites)


class Triage(_Report):
    """Suggests a component for each old scratch note, and changes nothing."""

    name = "triage"
    every = _WEEK
    order = 33
    instruction = (
        "For each scratch note, say which of the components it belongs in, or that none fits."
    )

    def findings(self, palace: Palace, owner: str, scopes: list[str]) -> Iterator[Line]:
        until = palace.now() - _OLD_SCRATCH
        notes = palace.list(kind="scratch", scope=owner, state="active", until=until)
        notes = [note for note in notes if owner_of(note.scope) == owner and is_quotable(note)]
        records = _components(palace, owner) if notes else []
        about = {record: _about(palace, record) for record in records}
        for note in notes[:_NOTES]:
            words = shorten(" ".join(note.text.split()), 40)
            fits = {record: _fit(note, record, text) for record, text in about.items()}
            record = max(fits, key=fits.__getitem__, default=None)
            if record and fits[record] > 1:
                yield Line(f"File in {_name(record.scope)}: {words}", (note.id,), (record.id,))
            else:
                yield Line(f"No component fits: {words}", (note.id,))

    def evidence(self, palace: Palace, findings: list[Line]) -> list[Line]:
        note = palace.get(findings[0].cites[0]) if findings else None
        records = _components(palace, owner_of(note.scope))[:_NOTES] if note else []
        return [*findings, *(line_of(record) for record in records)]


def _about(palace: Palace, record: Memory) -> str:
    summary = palace.latest("summary", "summary", scope=record.scope)
    known = filter(None, [summary, digest_of(palace, record.scope)])
    return " ".join([record.data["focus"], *record.data["blockers"], *(m.text for m in known)])


def _fit(note: Memory, record: Memory, about: str) -> int:
    """Its name, or having been written there, counts for more than a word in common."""
    text = " ".join([note.text, *note.tags])
    named = _in_common(text, record.scope.rpartition("/")[2])
    return 3 * len(named) + 2 * (note.scope == record.scope) + len(_in_common(text, about))


def _components(palace: Palace, owner: str) -> list[Memory]:
    found = palace.list(kind="component", scope=owner)
    return [m for m in found if m.revision and "status" in m.data and owner_of(m.scope) == owner]


def _in_common(text: str, other: str) -> list[str]:
    """The words of `text` that `other` has too, in any form."""
    shared = set(query_terms(text)) & set(query_terms(other)) - {"user", "assist", "assistant"}
    words = dict.fromkeys(re.findall(r"\w+", text.lower()))
    return [word for word in words if shared.intersection(query_terms(word))]


def _name(scope: str) -> str:
    return quote_name(scope) if scope else "general"
