"""OpenEmpiric: a project's .oem folder or its export, and the user's own log."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from palace_core import Entity, scope_of
from palace_providers.features.arguments import given
from palace_providers.features.working import todos_text
from palace_providers.importers import files
from palace_providers.importers.graph import GraphImport
from palace_providers.importers.job import ImportJob, Names, Record, Utc, named
from palace_providers.systems.evidence import EvidenceType
from palace_providers.systems.file_names import name_from

_USER_LOG = "user_events.jsonl"


class _Relationship(Record):
    type: str
    target: str


class _Concept(Record):
    concept_id: str
    canonical_name: str
    aliases: Names = []
    status: str | None = None
    relationships: list[Any] = []
    created_at: Utc | None = None
    updated_at: Utc | None = None


class _Event(Record):
    event_id: str | None = None
    timestamp: Utc | None = None
    session_id: str | None = None
    type: str = named("event_type", "type", default="observation")
    concepts: Names = named("concept_candidates", "concept", default=[])
    summary: str = ""
    evidence: Names = []
    confidence: Any = None
    ingestion_eligible: bool = True


class _Outcome(Record):
    outcome: Literal["success", "failure", "abandoned"]
    session_id: str | None = None
    referenced_concepts: Names = []
    reason: str | None = None
    timestamp: Utc | None = None


class _Todo(Record):
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class _Skill(Record):
    text: str
    status: str = "proposed"
    modified: Utc
    at: Utc | None = named("approved_at", "updated_at", "created_at", default=None)


def run(job: ImportJob, path: Path) -> None:
    if path.is_file():
        _Log(job, "").import_events(path)
        return
    if path.name == ".oem" or (path / "concept_registry.json").exists():
        _import_project(job, path)
    for folder in (path, path.parent) if path.name == ".oem" else (path,):
        _Log(job, "").import_events(folder / _USER_LOG)


def _import_project(job: ImportJob, folder: Path) -> None:
    scope = scope_of("projects", _project_name(job, folder))
    log = _Log(job, scope)
    concepts = log.import_concepts(folder / "concept_registry.json")
    for name in ("events.jsonl", "runtime_events.jsonl"):
        log.import_events(folder / name)
    job.each("deprecations", concepts, log.keep_deprecated)
    rows = job.read(folder / "state" / "outcomes.jsonl", files.json_lines)
    job.load("outcomes", _Outcome, rows, log.import_outcome)
    _import_todos(job, folder / "state" / "todos.json", scope)

    # An approved skill has a file in both folders, and a person edits the second.
    pages = {p.stem: p for n in ("skill_candidates", "skills") for p in folder.glob(f"{n}/*.md")}
    job.each("skills", sorted(pages.values()), partial(_import_skill, job, scope))
    for what, pattern in (("wiki pages", "wiki/*.md"), ("session reports", "sessions/*.md")):
        why = "They are made from the events. Ingest any that you edited."
        job.report.skip(what, why, len(list(folder.glob(pattern))))
    decisions = list(job.read(folder / "skill_promotions.jsonl", files.json_lines))
    job.report.skip("skill decisions", "Each skill keeps only its last.", len(decisions))


def _project_name(job: ImportJob, folder: Path) -> str:
    project = folder.resolve().parent if folder.name == ".oem" else folder.resolve()
    if project.parent.parent == (job.palace.home / "tmp").resolve():
        name = "openempiric"  # an archive was unpacked here, so the folder's name says nothing
    else:
        name = project.name or "openempiric"
    # A project may have a manifest.json of its own, for a browser say.
    for manifest in job.read(project / "manifest.json", files.json_value):
        if isinstance(manifest, dict) and {"exported_at", "project_id"} <= manifest.keys():
            return str(manifest["project_id"] or name)
    return name


def _spelling(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name.strip().casefold()))


class _Log:
    """The events of one scope, and the concepts that they are about."""

    def __init__(self, job: ImportJob, scope: str) -> None:
        self._job, self._scope = job, scope
        self._graph = GraphImport(job, job.palace.within(scope) if scope else None)
        self._by_name: dict[str, Entity | None] = {}
        self._deprecated: set[str] = set()

    def import_concepts(self, path: Path) -> list[_Concept]:
        job = self._job
        concepts = list(job.validated("concepts", _Concept, job.read(path, _registry)))

        def import_concept(concept: _Concept) -> None:
            id, name, aliases = concept.concept_id, concept.canonical_name, concept.aliases
            entity = self._graph.entity("concepts", id, name, "concept", aliases)
            for each in (id, name, *aliases):
                self._by_name.setdefault(_spelling(each), entity)

        def import_links(concept: _Concept) -> None:
            for each in job.validated("links", _Relationship, concept.relationships):
                with job.counting_refusal("links"):
                    self._graph.link(concept.concept_id, each.type, each.target, concept.created_at)

        job.each("concepts", concepts, import_concept)
        job.each("links", concepts, import_links)
        return concepts

    def import_events(self, path: Path) -> None:
        self._job.load("events", _Event, self._job.read(path, files.json_lines), self._import_event)

    def _concept(self, name: str) -> Entity | None:
        if (key := _spelling(name)) not in self._by_name:
            self._by_name[key] = None
            with self._job.counting_refusal("concepts"):
                self._by_name[key] = self._graph.entity("concepts", name, name, "concept", [])
        return self._by_name[key]

    def _import_event(self, event: _Event, what: str = "events") -> None:
        if event.type == "telemetry" or not event.ingestion_eligible:
            self._job.report.skip(what, "It is telemetry, or is marked as not to be ingested.")
            return
        evidence = "\n".join(event.evidence)
        text = event.summary or evidence
        if not text.strip():
            self._job.report.skip(what, "Its summary is missing.")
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
        self._job.write(
            what,
            event.event_id or (event.timestamp, event.session_id, event.type, text),
            text if evidence in text else f"{text}\nEvidence: {evidence}",
            scope=self._scope,
            session=event.session_id,
            at=event.timestamp,
            **details,
        )

    def keep_deprecated(self, concept: _Concept) -> None:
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
            self._import_event(_Event.model_validate(event), "deprecations")

    def import_outcome(self, outcome: _Outcome) -> None:
        found = (self._by_name.get(_spelling(each)) for each in outcome.referenced_concepts)
        concepts = {entity.name: entity.memory.id for entity in found if entity}
        about = f" with {', '.join(concepts)}" if concepts else ""
        self._job.write(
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


def _import_todos(job: ImportJob, path: Path, scope: str) -> None:
    for value in job.read(path, files.json_value):
        todos = job.validated("todos", _Todo, value if isinstance(value, list) else [value])
        items: list[dict[str, Any]] = [
            {"number": number, "text": todo.content, "status": todo.status}
            for number, todo in enumerate(todos, start=1)
        ]
        if items:
            job.write(
                "todo lists",
                ("todos", items),
                todos_text(items),
                scope=scope,
                kind="todo",
                key="todos",
                at=files.modified(path),
                data={"items": items},
            )


def _import_skill(job: ImportJob, scope: str, path: Path) -> None:
    for skill in job.validated("skills", _Skill, job.read(path, files.page)):
        body = re.sub(r"(?ms)^## Status\s*?$.*", "", skill.text).strip()
        title = re.match(r"# +(.+)\n?", body)
        trigger = re.search(r"(?m)^## Trigger\s*\n(?!#)(.+)", body)
        # A skill's first paragraph describes it.
        description = ": ".join(found[1].strip() for found in (title, trigger) if found)
        memory = job.write(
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
            job.archive(memory)
        elif skill.status in ("rejected", "superseded"):
            job.forget(memory)
