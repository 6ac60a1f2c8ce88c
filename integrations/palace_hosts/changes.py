"""Carries out a host's plan: all of it or none, and with a backup of what was the user's."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from palace_core import NotAllowedError
from palace_core.plugin import Plan, write_atomically
from palace_hosts.configs import files
from palace_hosts.differences import differences


@dataclass(frozen=True)
class Change:
    """One file's bytes before and after a plan. None means that there is no file."""

    path: Path
    purpose: str
    is_ours: bool
    before: bytes | None
    after: bytes | None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "update"

    @property
    def diff(self) -> list[str]:
        """Only of the user's files. Palace's own come and go whole."""
        if self.is_ours:
            return []
        return differences(files.decode(self.before or b""), files.decode(self.after or b""))


def pending(plan: Plan) -> list[Change]:
    """What the plan would alter. Nothing is written."""
    changes = []
    for file in plan.files:
        before = files.read_bytes(file.path)
        with files.about(file.path):
            after = None if file.content is None else files.encode(file.content, before or b"")
        if after != before:
            changes.append(Change(file.path, file.purpose, file.is_ours, before, after))
    return changes


def apply(changes: Sequence[Change]) -> dict[Path, Path]:
    """Returns the backup of each file that needed one."""
    for change in changes:
        if change.before is not None and not os.access(change.path, os.W_OK):
            raise NotAllowedError(
                f"{change.path} is read-only, so nothing was changed. "
                "Make it writable, or make the changes that --dry-run shows by hand."
            )
    backups = {
        change.path: _back_up(change.path, change.before)
        for change in changes
        if change.before is not None and not change.is_ours
    }
    with ExitStack() as undo:
        for change in changes:
            like = change.path.stat() if change.before is not None else None
            _write(change.path, change.after, like)
            undo.callback(_write, change.path, change.before, like)
        undo.pop_all()
    return backups


def _back_up(path: Path, content: bytes) -> Path:
    for backup in files.backup_names(path):
        if not os.path.lexists(backup):
            _write(backup, content, path.stat())
        if files.read_bytes(backup) == content:
            break
    return backup


def _is_made_by_setup(folder: Path) -> bool:
    return folder.name.startswith("palace") or folder.name in ("skills", "plugins")


def _write(path: Path, content: bytes | None, like: os.stat_result | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # a folder stays if anything else is in it
            for folder in takewhile(_is_made_by_setup, path.parents):
                folder.rmdir()
        return
    target = path.resolve()  # so that a link into a dotfiles folder stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, content)
    if like:
        if sys.platform != "win32":
            with suppress(PermissionError):  # only root may give a file away
                os.chown(target, like.st_uid, like.st_gid)
        target.chmod(stat.S_IMODE(like.st_mode))
