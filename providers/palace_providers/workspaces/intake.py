"""Takes a workspace's notes into the owner's memory."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from palace_core import IngestReport, Palace, Remark
from palace_providers.workspaces import hermes_entries
from palace_providers.workspaces.known import Workspace, source_of

_NAMES = ("identity.md", "user.md", "agents.md", "tools.md", "memory.md", "dreams.md")


def ingest(palace: Palace, workspace: Workspace, *, entries: bool = True) -> IngestReport:
    """`entries` are those of Hermes's own memory, for which the view must see every user's."""
    report = _ingest_notes(palace, workspace)
    if entries:
        hermes_entries.ingest(palace, workspace, report)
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
