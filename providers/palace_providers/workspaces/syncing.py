"""What can be done with a workspace: take it in, write to it, and take back what was written."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from palace_core import (
    IngestReport,
    InvalidInputError,
    NotAllowedError,
    NotFoundError,
    Palace,
    UnavailableError,
)
from palace_providers.workspaces import editing, formats, ingestion, lines, registry, soul
from palace_providers.workspaces.editing import File, Writer
from palace_providers.workspaces.excerpts import excerpts_for
from palace_providers.workspaces.formats import Target, Topic
from palace_providers.workspaces.lines import Line
from palace_providers.workspaces.registry import PARTS, Part, Workspace
from palace_providers.workspaces.report import Change, SyncReport


@dataclass(frozen=True)
class Ingested:
    """What was read from a workspace: its notes, and its SOUL.md."""

    notes: IngestReport
    soul: Change

    def to_dict(self) -> dict[str, Any]:
        return self.notes.to_dict() | {"soul": vars(self.soul)}


def take_in(palace: Palace, workspace: Workspace, *, entries: bool = True) -> Ingested:
    """Ingest its notes, and reconcile its soul. `entries` are those of Hermes's own memory."""
    registry.require_owner(palace)
    notes = ingestion.ingest(palace, workspace, entries=entries)
    (change,) = sync(palace, [workspace], parts=["soul"]).changes
    return Ingested(notes, replace(change, diff=()))


def sync(
    palace: Palace,
    workspaces: Iterable[Workspace],
    *,
    parts: Collection[Part] = PARTS,
    most: int | None = None,
    dry_run: bool = False,
    force: bool = False,
    by_person: bool = False,
) -> SyncReport:
    """Reconcile each soul, and write up to `most` lines into each file that shows a part."""
    registry.require_owner(palace)
    if "workspaces" in palace.settings.disabled_plugins:  # no erasure would reach what it wrote
        raise NotAllowedError("The plugin workspaces is named in disabled_plugins. Remove it.")
    report, lines_of = SyncReport(dry_run), cache(partial(excerpts_for, palace))
    with registry.locked(palace):
        for workspace in workspaces:
            with report.about(workspace.folder):
                workspace.require_present()
                writer = Writer(palace, registry.record_of(palace, workspace), dry_run, force)
                if "soul" in parts:
                    with report.about(workspace.folder / registry.SOUL_FILE):
                        report.changes.append(soul.SoulSync(writer).reconcile(by_person=by_person))
                for target in formats.targets(workspace):
                    if not set(parts).isdisjoint(target.topics):
                        wanted = [line for topic in target.topics for line in lines_of(topic)]
                        with report.about(workspace.folder / target.name):
                            report.changes.append(_fill(writer, target, wanted, most))
    return report


def _fill(writer: Writer, target: Target, wanted: Sequence[Line], most: int | None) -> Change:
    workspace = writer.record.workspace
    with nullcontext() if writer.dry_run else target.locked(workspace):
        file = editing.read(workspace, target.name)
        theirs = _theirs(writer.palace, file)
        source = str(file.path)
        said = {lines.letters(each) for each in (*theirs.split("\n"), *formats.entries(theirs))}
        taken_from_it = {m.id[: lines.SHORT_ID] for m in writer.palace.list(source=source)}
        fresh = []
        for line in (each for each in wanted if each.id not in taken_from_it):
            if (letters := lines.letters(line.text)) not in said and not _is_cut_from(line, said):
                said.add(letters)
                fresh.append(line)
        own = target.fitting(theirs, fresh[:most])
        left_out = len(fresh[:most]) - len(own)
        detail = f"Lines: {len(own)}." + (f" No room for {left_out} more." if left_out else "")
        if not own and theirs == file.exact:
            return Change(source, "unchanged", detail)
        return writer.replace(file, target.composed(theirs, own, file.newline), detail)


def _is_cut_from(line: Line, said: set[str]) -> bool:
    beginning = lines.letters(line.text)
    return line.text.endswith("…") and any(each.startswith(beginning) for each in said)


def _theirs(palace: Palace, file: File) -> str:
    """A line of Palace's that someone has reworded is theirs from then on."""

    def is_reworded(line: Line) -> bool:
        with suppress(NotFoundError, InvalidInputError):
            memory = palace.get(palace.resolve(line.id))
            return bool(memory and lines.letters(line.text) not in lines.letters(memory.text))
        return False

    return lines.theirs(file.exact, frozenset(filter(is_reworded, lines.own_lines(file.exact))))


def retract(palace: Palace, erased: Collection[str] = ()) -> SyncReport:
    """Take out the lines that no longer hold, and add none. After an erasure, the backups go."""
    report, lines_of = SyncReport(), cache(partial(excerpts_for, palace))
    with registry.locked(palace):
        for record in (each for each in registry.records(palace) if each.is_written):
            workspace = record.workspace
            writer = Writer(palace, record, force=bool(erased), backs_up=not erased)
            with report.about(workspace.folder):
                workspace.require_present()
                _prune(writer, report, lines_of)
                if erased:
                    if record.agreement.soul in erased:
                        with report.about(workspace.folder / registry.SOUL_FILE):
                            soul.SoulSync(writer).purge(erased)
                    editing.remove_backups(workspace)
    return report


def _prune(writer: Writer, report: SyncReport, lines_of: Callable[[Topic], list[Line]]) -> None:
    """Of Palace's lines in each file, keep only those that are still wanted."""
    workspace = writer.record.workspace
    for target in formats.targets(workspace):
        with report.about(path := workspace.folder / target.name):
            if workspace.holds(path) and lines.own_lines(editing.read(workspace, target.name).text):
                valid = [line for topic in target.topics for line in lines_of(topic)]
                report.changes.append(_keep_only(writer, target, valid))


def _keep_only(writer: Writer, target: Target, valid: Sequence[Line]) -> Change:
    with target.locked(writer.record.workspace):
        file = editing.read(writer.record.workspace, target.name)
        present = [(line.id, lines.letters(line.text)) for line in lines.own_lines(file.exact)]
        current = {(line.id, lines.letters(line.text)): line for line in valid}
        own = [current[each] for each in present if each in current]
        if len(own) == len(present):
            return Change(str(file.path), "unchanged")
        theirs = _theirs(writer.palace, file)
        return writer.replace(file, target.composed(theirs, own, file.newline))


def follow_souls(palace: Palace, agents: Collection[str | None]) -> SyncReport:
    """Write these agents' souls to the files that nobody has edited."""
    report = SyncReport()
    with registry.locked(palace):
        for record in registry.records(palace):
            if record.workspace.agent in agents:
                with report.about(record.workspace.folder / registry.SOUL_FILE):
                    record.workspace.require_present()
                    report.changes.append(soul.SoulSync(Writer(palace, record)).follow())
    return report


def remove(palace: Palace, workspace: Workspace, *, dry_run: bool = False) -> SyncReport:
    """Take Palace's lines and backups out of it, and stop knowing it. SOUL.md stays."""
    registry.require_owner(palace)
    report = SyncReport(dry_run)
    with registry.locked(palace):
        writer = Writer(palace, registry.record_of(palace, workspace), dry_run, backs_up=False)
        _prune(writer, report, lambda _: [])
        if not dry_run and not any(change.needs_a_person for change in report.changes):
            editing.remove_backups(workspace)
            registry.drop(palace, workspace)
    return report


def require_done(report: SyncReport) -> None:
    if left := [f"{each.path}: {each.detail}" for each in report.changes if each.needs_a_person]:
        raise UnavailableError(" ".join(left))
