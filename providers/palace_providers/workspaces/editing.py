"""The one way in which a file of a workspace is read for editing, and replaced."""

import difflib
import stat
from dataclasses import dataclass
from pathlib import Path

from palace_core import InvalidInputError, Palace
from palace_core.plugin import make_private_folder, read_text, remove_folder, write_atomically
from palace_providers.workspaces import lines, registry
from palace_providers.workspaces.registry import Record, Workspace
from palace_providers.workspaces.report import Change

BACKUPS = ".palace-backups"
"""In the workspace, since a person's file may hold secrets that must not reach the store."""
_KEPT = 5
_TOO_SHORT_TO_GUARD = 10


@dataclass(frozen=True)
class File:
    """A workspace's file, as it was when it was read."""

    path: Path
    content: bytes | None
    """None if there is no such file."""
    text: str
    """As ingest reads it, whatever its encoding."""

    @property
    def exact(self) -> str:
        """Its very characters, with its line ends and byte order mark."""
        try:
            if b"\0" not in (content := self.content or b""):
                return content.decode("utf-8")
        except UnicodeDecodeError:
            pass
        raise InvalidInputError("It is not UTF-8, which its host expects. Save it as that.")

    @property
    def newline(self) -> str:
        return "\r\n" if b"\r\n" in (self.content or b"") else "\n"


def read(workspace: Workspace, name: str) -> File:
    path = workspace.folder / name
    _require_inside(workspace, path)
    if not path.exists():
        return File(path, None, "")
    if not path.is_file():
        raise InvalidInputError("It is not a regular file.")
    # The bytes come first: if an edit falls between the two, `Writer` then sees that it did.
    return File(path, path.read_bytes(), read_text(path))


@dataclass(frozen=True)
class Writer:
    """Replaces a workspace's files, with backups, and refuses to lose a person's text."""

    palace: Palace
    record: Record
    dry_run: bool = False
    force: bool = False
    backs_up: bool = True

    def replace(self, file: File, text: str, detail: str = "") -> Change:
        """A text of nothing removes the file."""
        content = text.encode("utf-8")
        if content == (file.content or b""):
            return Change(str(file.path), "unchanged", detail)
        self._refuse_harm(file, text)
        if not self.dry_run:
            self._write(file, content)
        before, after = file.text.splitlines(), text.removeprefix("\ufeff").splitlines()
        diff = list(difflib.unified_diff(before, after, lineterm="", n=0))[2:]
        shown = tuple(line for line in diff if not line.startswith("@@"))
        return Change(str(file.path), "written", detail, shown)

    def _refuse_harm(self, file: File, text: str) -> None:
        before, after = (len(lines.letters(lines.theirs(each))) for each in (file.text, text))
        if not self.force and before > _TOO_SHORT_TO_GUARD and after < before / 2:
            raise InvalidInputError(
                "That would remove more than half of its text. Compare the two with "
                "`palace sync --force --dry-run`, and allow it with `palace sync --force`."
            )
        if file.content is not None and not file.path.stat().st_mode & stat.S_IWUSR:
            raise InvalidInputError("It is read-only.")

    def _write(self, file: File, content: bytes) -> None:
        workspace = self.record.workspace
        if not self.record.is_written:  # first, so that a crash cannot hide the file from erasure
            self.record.is_written = True
            registry.save(self.palace, self.record)
        if file.content and self.backs_up:
            _back_up(workspace, file.path.name, file.content)
        _require_inside(workspace, file.path)
        target = file.path.resolve()  # a link stays a link
        if (target.read_bytes() if target.exists() else None) != file.content:
            raise InvalidInputError("It was edited just now. Sync again.")
        if not content:
            target.unlink()
            return
        target.parent.mkdir(exist_ok=True)
        mode = None if file.content is None else target.stat().st_mode
        write_atomically(target, content)
        if mode is not None:
            target.chmod(stat.S_IMODE(mode))


def remove_backups(workspace: Workspace) -> None:
    remove_folder(_backups(workspace))


def _backups(workspace: Workspace) -> Path:
    folder = workspace.folder / BACKUPS
    if folder.resolve() != folder:
        raise InvalidInputError(f"{folder} is a link. Remove it, so that Palace can keep backups.")
    return folder


def _back_up(workspace: Workspace, name: str, content: bytes) -> None:
    folder = _backups(workspace)
    make_private_folder(folder)
    write_atomically(folder / ".gitignore", b"*\n")  # many workspaces are git repositories
    endings = (each.suffix[1:] for each in folder.glob(f"{name}.*"))
    numbers = sorted(int(ending) for ending in endings if ending.isdecimal())
    write_atomically(folder / f"{name}.{max(numbers, default=0) + 1}", content)
    for old in numbers[: 1 - _KEPT]:
        (folder / f"{name}.{old}").unlink(missing_ok=True)


def _require_inside(workspace: Workspace, path: Path) -> None:
    if not workspace.holds(path):
        raise InvalidInputError("It is reached by a link that leads outside the workspace.")
