"""Open Palace: a folder of YAML and Markdown."""

from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

from palace_core import Memory
from palace_providers.features.arguments import given
from palace_providers.features.decisions import Rejected, reason_lines
from palace_providers.features.working import snapshot_text
from palace_providers.importers import files
from palace_providers.importers.job import ImportJob, Names, Record, Utc, digest
from palace_providers.importers.open_palace_components import Page, import_components, scope_for


class _Evolution(Record):
    time: Utc | None = None
    source: str | None = None
    change_summary: str = ""


class _Agent(Record):
    entity_id: str
    display_name: str | None = None
    description: str | None = None
    soul_content: str | None = None
    evolution_log: list[Any] = []


class _Alternative(Record):
    option: str
    rejected_because: str = ""


class _Entry(Record):
    id: str
    time: Utc
    type: Literal["decision", "operation"] = "operation"
    scope: str = "global"
    summary: str | None = None
    agent: str | None = None
    action: str | None = None
    target: str | None = None
    decision: str | None = None
    rationale: str | None = None
    alternatives: list[_Alternative] = []
    details: str | None = None


class _Scratch(Record):
    id: str | None = None
    time: Utc | None = None
    content: str
    tags: Names = []
    promoted_to: str | None = None


class _Task(Record):
    description: str
    status: str = "active"
    priority: str | None = None
    blockers: Names = []

    def __str__(self) -> str:
        notes = [self.status, self.priority and f"{self.priority} priority", *self.blockers]
        return f"{self.description} ({', '.join(filter(None, notes))})"


class _Snapshot(Record):
    updated_at: Utc | None = None
    current_focus: str | None = None
    active_tasks: list[_Task] = []
    blockers: Names = []
    recent_decisions: Names = []
    context_notes: str | None = None


class _Decay(Record):
    pinned_entries: Names = []


class _Configuration(Record):
    decay: _Decay = _Decay()


def run(job: ImportJob, folder: Path) -> None:
    for path in sorted(folder.glob("entities/*.yaml")):
        job.load("agents", _Agent, job.read(path, files.yaml_value), partial(_import_agent, job))

    entries = _entries(job, folder)
    last_changed = {scope_for(entry.scope, ()): entry.time for entry, _ in entries}
    addresses = import_components(job, folder, last_changed)
    _import_changelog(job, folder, entries, addresses)

    for path in sorted(folder.glob("scratch/*.yaml")):
        notes = job.read(path, files.yaml_items)
        job.load(
            "scratch notes", _Scratch, notes, lambda note: _import_scratch(job, note, addresses)
        )
    saved = job.read(folder / "snapshot.yaml", files.yaml_value)
    for snapshot in job.validated("snapshots", _Snapshot, saved):
        _import_snapshot(job, snapshot)

    for path in sorted([*folder.glob("index/weekly/*.md"), *folder.glob("index/monthly/*.md")]):
        for page in job.validated("reports", Page, job.read(path, files.page)):
            identity = ("report", path.name, page.text)
            job.write("reports", identity, page.text, kind="document", at=page.modified)
    for log in job.read(folder / "access-log.yaml", files.yaml_value):
        why = "They include Open Palace's own reads. Palace counts use from now on."
        job.report.skip("access records", why, len(log) if isinstance(log, dict) else 1)


def _import_agent(job: ImportJob, agent: _Agent) -> None:
    """Only the last text was kept, so each revision has that, with its own time and reason."""
    soul = agent.soul_content or agent.description or agent.display_name or agent.entity_id

    def revise(what: str, identity: object, at: datetime | None, reason: str) -> Memory | None:
        names = given(display_name=agent.display_name, description=agent.description)
        return job.write(
            what,
            ("agent", agent.entity_id, identity),
            soul,
            kind="soul",
            key=agent.entity_id,
            at=at,
            data={"reason": reason, "digest": digest(soul), **names},
            standing="candidate",
            searchable=False,
        )

    log = list(job.validated("soul revisions", _Evolution, agent.evolution_log))
    last = None
    for number, step in enumerate(log or [_Evolution(change_summary="created")]):
        what = "soul revisions" if number else "agents"
        last = revise(what, (step.time, step.change_summary), step.time, step.change_summary)
    if last and last.data.get("digest") != digest(soul):
        revise("soul revisions", soul, None, "edited in Open Palace's files")


def _entries(job: ImportJob, folder: Path) -> list[tuple[_Entry, bool]]:
    """Each once, oldest first, and whether it is archived. An id has no year, so it can recur."""
    found: dict[tuple[str, datetime], tuple[_Entry, bool]] = {}
    for pattern in ("archive/**/changelog-*.yaml", "components/**/changelog.yaml", "changelogs/*"):
        for path in sorted(each for each in folder.glob(pattern) if each.suffix == ".yaml"):
            values = job.read(path, files.yaml_items)
            for entry in job.validated("changelog entries", _Entry, values):
                found.setdefault((entry.id, entry.time), (entry, pattern.startswith("archive")))
    return sorted(found.values(), key=lambda each: each[0].time)


def _import_changelog(
    job: ImportJob, folder: Path, entries: list[tuple[_Entry, bool]], addresses: list[str]
) -> None:
    settings = job.read(folder / "config.yaml", files.yaml_value)
    configurations = job.validated("pins", _Configuration, settings)
    pins = {id for each in configurations for id in each.decay.pinned_entries}
    missing = pins - {entry.id for entry, _ in entries}
    job.report.skip("pins", "There is no such entry.", len(missing))

    def import_entry(pair: tuple[_Entry, bool]) -> None:
        entry, is_archived = pair
        memory = _write_entry(job, entry, scope_for(entry.scope, addresses))
        if is_archived:
            job.archive(memory)
        if entry.id not in pins:
            return
        if memory and memory.pinned:
            job.report.unchanged["pins"] += 1
        elif memory and job.is_new(memory) and memory.state == "active":
            job.palace.pin(memory.id)
            job.report.added["pins"] += 1
        else:
            job.report.skip("pins", "Its entry was here already, or is not in use.")

    job.each("changelog entries", entries, import_entry)


def _write_entry(job: ImportJob, entry: _Entry, scope: str) -> Memory | None:
    rejected = [Rejected(each.option, each.rejected_because) for each in entry.alternatives]
    lines = [
        *dict.fromkeys([entry.decision, entry.summary]),
        *reason_lines(rejected, entry.rationale),
        entry.target and f"Target: {entry.target}",
        entry.details,
    ]
    data = given(agent=entry.agent, action=entry.action, target=entry.target, source_id=entry.id)
    if entry.type == "decision":
        decision, options = entry.decision or entry.summary, list(map(asdict, rejected))
        data |= given(decision=decision, rationale=entry.rationale, rejected=options)
    return job.write(
        f"{entry.type}s",
        ("entry", entry.id, entry.time),
        "\n".join(filter(None, lines)),
        kind=entry.type,
        scope=scope,
        at=entry.time,
        data=data,
        tags=[] if scope or entry.scope == "global" else [entry.scope],
        standing="candidate" if entry.type == "decision" else "advisory",
    )


def _import_scratch(job: ImportJob, note: _Scratch, addresses: list[str]) -> None:
    identity, details = (note.id, note.time, note.content), {"at": note.time, "tags": note.tags}
    scratch = job.write("scratch notes", identity, note.content, kind="scratch", **details)
    if scratch and note.promoted_to:
        job.write(
            "promoted notes",
            ("promoted", identity),
            note.content,
            scope=scope_for(note.promoted_to, addresses),
            derived_from=scratch.id,
            supersedes=job.to_supersede(scratch),
            **details,
        )


def _import_snapshot(job: ImportJob, snapshot: _Snapshot) -> None:
    notes = [snapshot.context_notes, *(f"Decided: {each}" for each in snapshot.recent_decisions)]
    data: dict[str, Any] = given(
        focus=snapshot.current_focus,
        tasks=list(map(str, snapshot.active_tasks)),
        blockers=snapshot.blockers,
        notes="\n".join(filter(None, notes)) or None,
    )
    job.write(
        "snapshots",
        ("snapshot", snapshot.updated_at, data),
        snapshot_text(data),
        kind="snapshot",
        key="main",
        at=snapshot.updated_at,
        data=data,
    )
