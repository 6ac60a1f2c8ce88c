"""The retrieval digest: one cited answer from the index, the summaries and recall."""

import hashlib
from dataclasses import dataclass

from palace_core import Hits, Memory, Palace
from palace_core.plugin import owner_of, query_terms, quote
from palace_providers.features import components, lookups
from palace_providers.systems.citations import ANSWER, Line, as_text, still_true
from palace_providers.systems.librarian.selection import distinct, is_quotable, line_of
from palace_providers.systems.librarian.writer import Writer, WritingTask

_LINES = 8
_HITS = 15
_COMPONENTS = 2


@dataclass(frozen=True)
class Answer:
    """The Librarian's answer to a question, with its sources."""

    text: str
    """One statement on each line, ending with the ids that it rests on."""
    sources: list[dict[str, str]]
    """Each cited memory's id, day and standing."""
    by: str
    """Either "model" or "extraction"."""
    notes: list[str]


def ask_librarian(personal: Palace, question: str) -> Answer:
    """Answer a question in a few cited lines, from the index, the summaries and recall."""
    hits = personal.recall(question, _HITS)
    notes = list(hits.notes)
    levels = _overview(personal, question)
    found = [*levels, *(hit.memory for hit in hits)]
    excerpts = {hit.memory.id: hit.excerpt for hit in hits}
    # A view of the whole store also sees its gateway users, who have no part in its answers.
    owners = ("", owner_of(personal.scope))
    usable = {m.id: m for m in found if is_quotable(m) and owner_of(m.scope) in owners}
    evidence = distinct((line_of(m, excerpts.get(id)) for id, m in usable.items()), _HITS)
    bystanders = _bystanders(hits)
    to_the_point = [line for line in evidence if line.cites[0] not in bystanders]
    lines, by = (to_the_point or evidence)[:_LINES], "extraction"
    notes += [
        f"{m.conflicts_with[:8]} may be out of date: {m.id[:8]} disputes it, and awaits review."
        for m in found
        if m.conflicts_with and m.conflicts_with in usable
    ]

    # What is read from a linked palace cannot be derived from, so no model restates it.
    own = [line for line in evidence if not usable[line.cites[0]].linked]
    if written := _by_model(personal, question, own, notes):
        lines = [*written, *(line for line in lines if line not in own)]
        by = "model"
    cited = filter(None, (personal.get(id) for line in lines for id in line.cites))
    sources = [_source(personal, memory) for memory in dict.fromkeys(cited)]
    return Answer(as_text(lines) or "Nothing in memory answers that.", sources, by, notes)


def _bystanders(hits: Hits) -> set[str]:
    """Turns found only for standing near a match. A model can judge those, and a quote cannot."""
    closest = max((hit.why.get("meaning", 0) for hit in hits), default=0)
    return {
        hit.memory.id
        for hit in hits
        if hit.memory.kind == "turn"
        and not any(hit.why.get(signal) for signal in ("keywords", "answer", "period"))
        and hit.why.get("meaning", 0) <= closest / 2
    }


def _overview(personal: Palace, question: str) -> list[Memory]:
    """The index line and summary of each component that the question names."""
    asked = set(query_terms(question))
    named = [
        record
        for record in components.list_components(personal)
        if asked.intersection(query_terms(record.scope.rpartition("/")[2]))
    ]
    found: list[Memory | None] = []
    for record in named[:_COMPONENTS]:
        scope = lookups.relative(personal, record.scope)
        found += [record, personal.latest("summary", "summary", scope=scope)]
    return list(filter(None, found))


def _by_model(personal: Palace, question: str, own: list[Line], notes: list[str]) -> list[Line]:
    key = hashlib.sha256(question.encode("utf-8", "replace")).hexdigest()[:16]
    task = WritingTask(
        "", ANSWER, key, f"Answer the question {quote(question)}.", own, own[:_LINES]
    )
    written = personal.latest(ANSWER, key)
    if not (written and written.data.get("basis") == task.basis):
        written = Writer(personal.acting_as("system"), notes.append).by_model(task)
    return still_true(personal, written) if written else []


def _source(personal: Palace, memory: Memory) -> dict[str, str]:
    day = memory.at.astimezone(personal.settings.zone).date().isoformat()
    return {"id": memory.id, "day": day, "standing": memory.standing}
