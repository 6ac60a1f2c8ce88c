"""OpenEmpiric: a project's .oem folder or its export, and the user's own log."""

# ruff: noqa: RUF012 - pydantic copies a default list

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import AliasChoices, Field

from palace_core import Entity, scope_of
from palace_providers.features.arguments import given
from palace_providers.features.working import todos_text
from palace_providers.importers import files
from palace_providers.importers.graphs import GraphIntake
from palace_providers.importers.intake import Intake, Names, Record, Utc
from palace_providers.systems.evidence import EvidenceType
from palace_providers.systems.file_names import name_from

_USER_LOG = "user_events.jsonl"


class Relationship(Record):
    type: str
    target: str


class Concept(Record):
    concept_id: str
    canonical_name: str
    aliases: Names = []
    status: str | None = None
    relationships: list[Any] = []
    created_at: Utc | None = None
    updated_at: Utc | None = None


class Event(Record):
    event_id: str | None = None
    timestamp: Utc | None = None
    session_id: str | None = None
    type: str = Field("observation", validation_alias=AliasChoices("event_type", "type"))
    concepts: Names = Field([], validation_alias=AliasChoices("concept_candidates", "concept"))
    summary: str = ""
    evidence: Names = []
    confidence: Any = None
    ingestion_eligible: bool = True


class Outcome(Record):
    outcome: Literal["success", "failure", "abandoned"]
    session_id: str | None = None
    referenced_concepts: Names = []
    reason: str | None = None
    timestamp: Utc | None = None


class Todo(Record):
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Skill(Record):
    text: str
    status: str = "proposed"
    modified: Utc
    at: Utc | None = Field(
        None, validation_alias=AliasChoices("approved_at", "updated_at", "created_at")
    )


def bring(intake: Intake, path: Path) -> None:
    if path.is_file():
        _Log(intake, "").bring_events(path)
        return
    if path.name == ".oem" or (path / "concept_registry.json").exists():
        _bring_project(intake, path)
    for folder in (path, path.parent) if path.name == ".oem" else (path,):
        _Log(intake, "").bring_events(folder / _USER_LOG)


def _bring_project(intake: Intake, folder: Path) -> None:
    scope = scope_of("projects", _project_name(intake, folder))
    log = _Log(intake, scope)
    concepts = log.bring_concepts(folder / "concept_registry.json")
    for name in ("events.jsonl", "runtime_events.jsonl"):
        log.bring_events(folder / name)
    intake.each("deprecations", concepts, log.keep_deprecated)
    rows = intake.read(folder / "state" / "outcomes.jsonl", files.json_lines)
    intake.each("outcomes", intake.checked("outcomes", Outcome, rows), log.bring_outcome)
    _bring_todos(intake, folder / "state" / "todos.json", scope)

    # An approved skill has a file in both folders, and a person edits the second.
    pages = {p.stem: p for n in ("skill_candidates", "skills") for p in folder.glob(f"{n}/*.md")}
    intake.each("skills", sorted(pages.values()), partial(_bring_skill, intake, scope))
    for what, pattern in (("wiki pages", "wiki/*.md"), ("session reports", "sessions/*.md")):
        why = "They are made from the events. Ingest any that you edited."
        intake.report.skip(what, why, len(list(folder.glob(pattern))))
    decisions = list(intake.read(folder / "skill_promotions.jsonl", files.json_lines))
    intake.report.skip("skill decisions", "Each skill keeps only its last.", len(decisions))


def _project_name(intake: Intake, folder: Path) -> str:
    project = folder.resolve().parent if folder.name == ".oem" else folder.resolve()
    if project.parent.parent == (intake.palace.home / "tmp").resolve():
        name = "openempiric"  # an archive was unpacked here, so the folder's name says nothing
    else:
        name = project.name or "openempiric"
    # A project may have a manifest.json of its own, for a browser say.
    for manifest in intake.read(project / "manifest.json", files.json_value):
        if isinstance(manifest, dict) and {"exported_at", "project_id"} <= manifest.keys():
            return str(manifest["project_id"] or name)
    return name


def _spelling(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name.strip().casefold()))


class _Log:
    """The events of one scope, and the concepts that they are about."""

    def __init__(self, intake: Intake, scope: str) -> None:
        self._intake, self._scope = intake, scope
        self._graph = GraphIntake(intake, intake.palace.within(scope) if scope else None)
        self._by_name: dict[str, Entity | None] = {}
        self._deprecated: set[str] = set()

    def bring_concepts(self, path: Path) -> list[Concept]:
        intake = self._intake
        concepts = list(intake.checked("concepts", Concept, intake.read(path, _registry)))

        def bring_concept(concept: Concept) -> None:
            id, name, aliases = concept.concept_id, concept.canonical_name, concept.aliases
            entity = self._graph.entity("concepts", id, name, "concept", aliases)
            for each in (id, name, *aliases):
                self._by_name.setdefault(_spelling(each), entity)

        def bring_links(concept: Concept) -> None:
            for each in intake.checked("links", Relationship, concept.relationships):
                with intake.counting_refusal("links"):
                    self._graph.link(concept.concept_id, each.type, each.target, concept.created_at)

        intake.each("concepts", concepts, bring_concept)
        intake.each("links", concepts, bring_links)
        return concepts

    def bring_events(self, path: Path) -> None:
        events = self._intake.checked("events", Event, self._intake.read(path, files.json_lines))
        self._intake.each("events", events, self._bring_event)

    def _concept(self, name: str) -> Entity | None:
        if (key := _spelling(name)) not in self._by_name:
            self._by_name[key] = None
            with self._intake.counting_refusal("concepts"):
                self._by_name[key] = self._graph.entity("concepts", name, name, "concept", [])
        return self._by_name[key]

    def _bring_event(self, event: Event, what: str = "events") -> None:
        if event.type == "telemetry" or not event.ingestion_eligible:
            self._intake.report.skip(what, "It is telemetry, or is marked as not to be ingested.")
            return
        evidence = "\n".join(event.evidence)
        text = event.summary or evidence
        if not text.strip():
            self._intake.report.skip(what, "Its summary is missing.")
            return
        is_rated = isinstance(event.confidence, int | float) and 0 <= event.confidence <= 5
        confidence = event.confidence if is_rated else None
        data = given(source_id=event.event_id, type=event.type, confidence=confidence)
        details: dict[str, Any] = {"kind": "note", "data": data}
        if concept := self._concept(event.concepts[0]) if event.concepts else None:
            type = event.type if event.type in get_args(EvidenceType) else "observation"
            data |= {"evidence": type, "concepts": [concept.name]}
            details |= {"kind": "evidence", "tags": concept.name, "derived_from": concept.memory.id}
            self._deprecated |= {concept.name} if type == "deprecation" else set()
        elif event.type in ("decision", "failure", "experiment", "preference"):
            details["kind"] = event.type
        self._intake.write(
            what,
            event.event_id or (event.timestamp, event.session_id, event.type, text),
            text if evidence in text else f"{text}\nEvidence: {evidence}",
            scope=self._scope,
            session=event.session_id,
            at=event.timestamp,
            **details,
        )

    def keep_deprecated(self, concept: Concept) -> None:
        """Palace computes a status from evidence, and the registry may have one with no event."""
        entity = self._graph.entities.get(concept.concept_id)
        if concept.status == "deprecated" and entity and entity.name not in self._deprecated:
            event = {
                "event_id": f"{concept.concept_id}:deprecated",
                "timestamp": concept.updated_at,
                "type": "deprecation",
                "concept": concept.concept_id,
                "summary": f"{entity.name} was deprecated in OpenEmpiric.",
            }
            self._bring_event(Event.model_validate(event), "deprecations")

    def bring_outcome(self, outcome: Outcome) -> None:
        found = (self._by_name.get(_spelling(each)) for each in outcome.referenced_concepts)
        concepts = {entity.name: entity.memory.id for entity in found if entity}
        about = f" with {', '.join(concepts)}" if concepts else ""
        self._intake.write(
            "outcomes",
            ("outcome", outcome.session_id, outcome.timestamp, outcome.outcome, outcome.reason),
            outcome.outcome.capitalize()
            + about
            + (f": {outcome.reason}" if outcome.reason else "."),
            scope=self._scope,
            kind="outcome",
            session=outcome.session_id,
            at=outcome.timestamp,
            data={
                "outcome": outcome.outcome,
                "session": outcome.session_id,
                "concepts": [*concepts],
            },
            derived_from=concepts.values(),
            searchable=bool(outcome.reason),
        )


def _registry(path: Path) -> Iterator[object]:
    for registry in files.json_value(path):
        if not isinstance(registry, dict):
            yield files.Damage("The registry does not map ids to concepts.")
            continue
        for id, fields in registry.items():
            yield fields | {"concept_id": id} if isinstance(fields, dict) else fields


def _bring_todos(intake: Intake, path: Path, scope: str) -> None:
    for value in intake.read(path, files.json_value):
        todos = intake.checked("todos", Todo, value if isinstance(value, list) else [value])
        items: list[dict[str, Any]] = [
            {"number": number, "text": todo.content, "status": todo.status}
            for number, todo in enumerate(todos, start=1)
        ]
        if items:
            intake.write(
                "todo lists",
                ("todos", items),
                todos_text(items),
                scope=scope,
                kind="todo",
                key="todos",
                at=files.modified(path),
                data={"items": items},
            )


def _bring_skill(intake: Intake, scope: str, path: Path) -> None:
    for skill in intake.checked("skills", Skill, intake.read(path, files.page)):
        body = re.sub(r"(?ms)^## Status\s*?$.*", "", skill.text).strip()
        title = re.match(r"# +(.+)\n?", body)
        trigger = re.search(r"(?m)^## Trigger\s*\n(?!#)(.+)", body)
        # A skill's first paragraph describes it.
        description = ": ".join(found[1].strip() for found in (title, trigger) if found)
        memory = intake.write(
            "skills",
            ("skill", path.stem, skill.status, body),
            f"{description}\n\n{body[title.end() if title else 0 :].strip()}".strip(),
            scope=scope,
            kind="skill",
            key=name_from(path.stem),
            at=skill.at or skill.modified,
            standing="authoritative" if skill.status == "approved" else "candidate",
        )
        if skill.status == "deferred":
            intake.archive(memory)
        elif skill.status in ("rejected", "superseded"):
            intake.forget(memory)
