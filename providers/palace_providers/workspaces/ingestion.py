"""Ingests a workspace's notes, and the entries of Hermes's own memory, for the owner."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from palace_core import IngestReport, InvalidInputError, Memory, Palace, Receipt, Remark
from palace_core.plugin import STATES
from palace_providers.systems.provenance import is_current
from palace_providers.workspaces import editing, formats, lines, registry
from palace_providers.workspaces.formats import Target
from palace_providers.workspaces.registry import Workspace, source_of

_NAMES = ("identity.md", "user.md", "agents.md", "tools.md", "memory.md", "dreams.md")
_MIRRORED = "mirror:hermes"
"""The tag by which Hermes's later edits find an entry."""


def ingest(palace: Palace, workspace: Workspace, *, entries: bool = True) -> IngestReport:
    """`entries` are those of Hermes's own memory, for which the view must see every user's."""
    report = _ingest_notes(palace, workspace)
    if entries:
        _ingest_entries(palace, workspace, report)
    return report


def _ingest_notes(palace: Palace, workspace: Workspace) -> IngestReport:
    """Each file is named, as a workspace's .gitignore often lists the very files that matter."""
    workspace.require_present()
    found = list(_notes(workspace))
    inside = [path for path in found if workspace.holds(path) and path.is_file()]
    files = {source_of(path.resolve()): path for path in inside}
    earlier = map(Path, palace.tally("source", kind="document", exact_scope=True).keys() - files)
    gone = [path for path in earlier if _is_a_note(workspace, path) and not os.path.lexists(path)]
    paths = [*files.values(), *(path for path in gone if _was_ingested(palace, path))]
    report = palace.ingest(*paths, wait=False, allow_empty=True) if paths else IngestReport()
    reason = "not a regular file inside the workspace"
    report.skipped += [Remark(source_of(path), reason) for path in found if path not in inside]
    return report


def _was_ingested(palace: Palace, path: Path) -> bool:
    """A document that someone remembered may name a file that Palace has never read."""
    pieces = palace.list(kind="document", source=source_of(path), exact_scope=True)
    return any(piece.actor == "import" for piece in pieces)


def folders(workspace: Workspace) -> list[Path]:
    """Those in which a file that is taken in may appear."""
    root = workspace.folder
    below = [root / "memory", root / "memories", *(root / "memory" / "dreaming").glob("**/")]
    return [root, *(each for each in below if each.is_dir())]


def _notes(workspace: Workspace) -> Iterator[Path]:
    for folder in folders(workspace):
        yield from (path for path in sorted(folder.iterdir()) if _is_a_note(workspace, path))


def _is_a_note(workspace: Workspace, path: PurePath) -> bool:
    if not path.is_relative_to(workspace.folder) or path.name.startswith("."):
        return False
    match [part.lower() for part in path.relative_to(workspace.folder).parts]:
        case [name]:
            return name in _NAMES
        case ["memory", name] | ["memory", "dreaming", *_, name]:
            return name.endswith(".md")
    return False


def _ingest_entries(palace: Palace, workspace: Workspace, report: IngestReport) -> None:
    """As if Hermes had mirrored them. As a file's passages they would stand beside its copies."""
    for target in formats.targets(workspace):
        source = source_of(workspace.folder / target.name)
        try:
            if target.has_entries and (workspace.folder / target.name).parent.is_dir():
                with registry.locked(palace):
                    _follow(palace.acting_as("import"), workspace, target, source, report)
        except (InvalidInputError, OSError) as error:
            report.skipped.append(Remark(source, str(error)))


def _follow(
    palace: Palace, workspace: Workspace, target: Target, source: str, report: IngestReport
) -> None:
    file = editing.read(workspace, target.name)
    kind = "preference" if "user" in target.topics else "note"
    copies = palace.list(kind=kind, tags=_MIRRORED, state=STATES)
    # Everyone who talks to Hermes shares these files. What was mirrored for a guest is theirs.
    guests = {copy.text for copy in copies if copy.scope != palace.scope}
    wanted = [entry for entry in formats.entries(lines.theirs(file.text)) if entry not in guests]
    receipts = palace.remember_many(
        {"text": entry, "kind": kind, "tags": _MIRRORED, "source": source} for entry in wanted
    )
    report.files += file.content is not None
    for receipt in receipts:
        _count(palace, receipt, source, report)
    kept = {receipt.memory.id for receipt in receipts if receipt.memory}
    for copy in copies:
        is_ours = copy.source == source and copy.standing == "advisory"
        if is_ours and copy.id not in kept and is_current(copy):
            palace.forget(copy.id)
            report.forgotten += 1


def _count(palace: Palace, receipt: Receipt, source: str, report: IngestReport) -> None:
    memory = receipt.memory
    if receipt.outcome != "duplicate" or memory is None:
        report.added += memory is not None
        report.notices += [Remark(source, finding.message) for finding in receipt.findings]
    elif memory.state != "forgotten":
        report.unchanged += 1
    elif _left_with_its_entry(palace, memory):
        palace.restore(memory.id)
        report.restored += 1


def _left_with_its_entry(palace: Palace, memory: Memory) -> bool:
    forgettings = [event for event in palace.events(memory.id) if event.type == "forgotten"]
    return forgettings[-1].actor == "import"
