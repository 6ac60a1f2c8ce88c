"""Concepts: entities whose status and fitness follow from evidence and outcomes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, cast, get_args

from palace_core import Context, Conversation, Entity, InvalidInputError, Palace, Receipt, Reply
from palace_core.plugin import (
    Priority,
    Section,
    System,
    ToolRegistrar,
    hookimpl,
    quote,
    unknown_name,
)
from palace_providers.features import lookups as lookups
from palace_providers.features.arguments import check_choice, checked_limit, given
from palace_providers.systems.concepts import wiki
from palace_providers.systems.evidence import (
    Assessor,
    Concept,
    EvidenceType,
    Outcome,
    Status,
    type_of,
)

Session = Annotated[str | None, "By default, this conversation"]

KEPT_BY_KIND = ("decision", "failure")
"""Wake-up and preflight look for these by kind."""
KEPT_AS_EVIDENCE = (*(t for t in get_args(EvidenceType) if t not in KEPT_BY_KIND), "outcome")


@dataclass(frozen=True)
class Explanation:
    """A concept, and why it has its status."""

    concept: Concept
    context: Context
    """Its status, the rule that gave it, and the memories behind it, within a budget."""

    def to_reply(self) -> Reply:
        return Reply(self.context.text, self.concept.to_dict() | {"cited": list(self.context.ids)})


def record_evidence(
    palace: Palace,
    concept: str,
    text: str,
    type: EvidenceType = "observation",
    session: Session = None,
    conversation: Conversation | None = None,
) -> Receipt:
    """Record something learned about a concept, such as a technique. A new concept is added."""
    check_choice("type of evidence", type, EvidenceType)
    session = session or (conversation.caller.session if conversation else None)
    with palace.transaction():
        entity = _ensure(palace, concept)
        return palace.remember(
            text,
            kind="evidence",
            tags=entity.name,
            session=session,
            at=None if session else palace.now(),
            data={"evidence": type, "concepts": [entity.name]},
            derived_from=entity.memory.id,
        )


def record_finding(
    palace: Palace, type: str, text: str, concept: str | None = None, session: str | None = None
) -> Receipt:
    """Store a finding of any type where it will be looked for, with or without a concept."""
    if type not in (*KEPT_BY_KIND, *KEPT_AS_EVIDENCE):
        raise unknown_name("type of finding", type, (*KEPT_BY_KIND, *KEPT_AS_EVIDENCE))
    if not text.strip():
        raise InvalidInputError("A finding needs some text.")
    with palace.transaction():
        names = [_ensure(palace, concept).name] if concept else []
        if type in KEPT_BY_KIND:
            # These count for a concept by naming it.
            is_named = not names or re.search(rf"(?i)(?<!\w){re.escape(names[0])}(?!\w)", text)
            text = text if is_named else f"{names[0]}: {text}"
            return palace.remember(text, kind=type, data=given(session=session))
        if concept and type != "outcome":
            return record_evidence(palace, concept, text, cast(EvidenceType, type), session)
        data = {"evidence": type, "concepts": names}
        return palace.remember(text, kind="evidence", tags=names, session=session, data=data)


def record_concept_outcome(
    palace: Palace,
    outcome: Outcome,
    concepts: list[str],
    reason: str | None = None,
    session: Session = None,
    conversation: Conversation | None = None,
) -> Receipt:
    """Record how a task that relied on these concepts ended."""
    check_choice("outcome", outcome, Outcome)
    if isinstance(concepts, str) or not concepts:
        raise InvalidInputError("Name the concepts that the task relied on, in a list.")
    session = session or (conversation.caller.session if conversation else None)
    with palace.transaction():
        entities = [_ensure(palace, name) for name in concepts]
        names = list(dict.fromkeys(entity.name for entity in entities))
        return palace.remember(
            f"{outcome.capitalize()} with {', '.join(names)}" + (f": {reason}" if reason else "."),
            kind="outcome",
            session=session,
            at=palace.now(),
            data={"outcome": outcome, "session": session, "concepts": names},
            derived_from=[entity.memory.id for entity in entities],
            standing="advisory",
            searchable=bool(reason),
        )


def concepts(palace: Palace, status: Status | None = None, limit: int = 50) -> list[Concept]:
    """List concepts with their status, confidence and fitness, those with most evidence first."""
    if status is not None:
        check_choice("status", status, Status)
    found = (each for each in Assessor(palace).all() if status in (None, each.status))
    return sorted(found, key=lambda each: -len(each.evidence))[: checked_limit(limit)]


def explain_concept(palace: Palace, name: str, budget: int = 1000) -> Explanation:
    """Say why a concept has its status, citing the evidence and the outcomes."""
    graph = palace.graph
    entity = graph.entity(name)
    if entity is None:
        raise unknown_name("concept", name, (each.name for each in graph.entities()))
    concept = Assessor(palace).assess(entity)
    standing = [f"{quote(concept.name)} is {concept.status}: {concept.rule}.", concept.figures]
    newest = concept.evidence[::-1]
    titles = {"deprecation": "Deprecations", "failure": "Failures", "validation": "Validations"}
    sections = [
        Section("Status", standing, Priority.ESSENTIAL, item_tokens=200),
        *(Section(title, [m for m in newest if type_of(m) == t]) for t, title in titles.items()),
        Section("Other evidence", [m for m in newest if type_of(m) not in titles]),
        Section("Outcomes", concept.outcomes[::-1]),
    ]
    return Explanation(concept, palace.assemble(sections, budget))


def merge_concepts(personal: Palace, name: str, into: str) -> Concept | str:
    """Make two concepts one, with the names, evidence and outcomes of both."""
    entity = personal.graph.merge(name, into)
    if entity.awaits_review:
        return f"Nothing has changed yet: the merge awaits review as {entity.memory.id}."
    return Assessor(personal).assess(entity)


def _ensure(palace: Palace, name: str) -> Entity:
    """In the view's scope or above. An entity that exists keeps its kind."""
    known = palace.graph.entity(name)
    if known:
        return palace.graph.add_entity(known.name, known.kind)
    return palace.graph.add_entity(name, "concept")


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for writer in (record_evidence, record_concept_outcome, merge_concepts):
        register(writer, toolset="concepts")
    for reader in (concepts, explain_concept):
        register(reader, toolset="concepts", effect="reads")


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    register(wiki.Wiki())
    register(wiki.Retraction())


@hookimpl
def purge(palace: Palace) -> None:
    """Any page may depend on what was erased, so all go, and are then written again."""
    wiki.remove_pages(palace.home)
