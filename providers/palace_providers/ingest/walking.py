"""Lists the files under a folder that are worth reading, and says what it passed over."""

import os
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from palace_providers.ingest.gitignore import IgnoreRules

_GENERATED_FOLDERS = {
    "node_modules": "installed packages (node_modules)",
    "__pycache__": "compiled Python (__pycache__)",
}
_VIRTUALENV_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})
_WINDOWS_JUNCTION = 0xA0000003
_EXCLUDED = "excluded"
_SPECIAL_FILE = "not a regular file (a pipe, a socket or a device)"


@dataclass(frozen=True)
class Skipped:
    """A file, or a folder with everything in it, that is left out."""

    path: Path
    reason: str
    unreadable: bool = False
    """It exists but could not be examined, so nothing is known about what it holds."""


@dataclass(frozen=True)
class _Entry:
    path: Path
    """Spelled as the caller spelled the root."""
    real_path: Path
    rules: IgnoreRules
    """Those of the folder it lies in."""


def walk(root: Path, *, exclude: Collection[Path] = ()) -> Iterator[Path | Skipped]:
    """Every file under `root`, depth first and sorted by name. `root` may itself be a file.

    The root is walked even if it is hidden, ignored or a link. Links below it are never
    followed: whatever they lead to inside the root is listed, or skipped, under its own name.
    """
    try:
        status = root.stat()
        real_root = root.resolve()
        walker = _Walker(real_root, exclude)
        if any(walker.is_excluded(path, path.stat()) for path in (real_root, *real_root.parents)):
            yield Skipped(root, _EXCLUDED)
        elif stat.S_ISDIR(status.st_mode):
            yield from walker.descend(_Entry(root, real_root, IgnoreRules.above(real_root)))
        else:
            yield root if stat.S_ISREG(status.st_mode) else Skipped(root, _SPECIAL_FILE)
    except OSError as error:
        yield _failed(root, error)


class _Walker:
    def __init__(self, real_root: Path, exclude: Collection[Path]) -> None:
        self._real_root = real_root
        self._excluded_paths = {Path(os.path.realpath(path)) for path in exclude}
        self._excluded_files = [path.stat() for path in self._excluded_paths if path.exists()]

    def is_excluded(self, real_path: Path, status: os.stat_result) -> bool:
        # Identity catches another spelling on a disk that ignores case; not all disks have it.
        return real_path in self._excluded_paths or (
            status.st_ino != 0
            and any(os.path.samestat(status, other) for other in self._excluded_files)
        )

    def descend(self, root: _Entry) -> Iterator[Path | Skipped]:
        pending = _children(root, _names_in(root.path))
        while pending:
            entry = pending.pop()
            try:
                outcome = self._visit(entry)
            except OSError as error:
                outcome = _failed(entry.path, error)
            if isinstance(outcome, list):
                pending += outcome
            else:
                yield outcome

    def _visit(self, entry: _Entry) -> Path | Skipped | list[_Entry]:
        if entry.path.name.startswith("."):
            return Skipped(entry.path, "hidden")
        status = entry.path.lstat()
        if reason := self._reason_to_skip(entry, status):
            return Skipped(entry.path, reason)
        if stat.S_ISREG(status.st_mode):
            return entry.path
        names = _names_in(entry.path)
        if not _VIRTUALENV_MARKERS.isdisjoint(names):
            return Skipped(entry.path, "a virtualenv")
        return _children(entry, names)

    def _reason_to_skip(self, entry: _Entry, status: os.stat_result) -> str | None:
        is_folder = stat.S_ISDIR(status.st_mode)
        if self.is_excluded(entry.real_path, status):
            return _EXCLUDED
        if getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN:
            return "hidden"
        if entry.rules.ignores(entry.real_path, is_folder=is_folder):
            return "ignored by git's rules (.gitignore)"
        if (
            stat.S_ISLNK(status.st_mode)
            or getattr(status, "st_reparse_tag", 0) == _WINDOWS_JUNCTION
        ):
            return self._describe_link(entry.real_path)
        if is_folder:
            return _GENERATED_FOLDERS.get(entry.path.name)
        return None if stat.S_ISREG(status.st_mode) else _SPECIAL_FILE

    def _describe_link(self, link: Path) -> str:
        try:
            target = Path(os.path.realpath(link, strict=True))
        except OSError:
            return "a symlink that is broken or loops"
        if not target.is_relative_to(self._real_root):
            return "a symlink that leads outside the folder"
        if link.is_relative_to(target):
            return "a symlink that loops"
        return f"a symlink to {target.relative_to(self._real_root).as_posix()}"


def _names_in(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        return [entry.name for entry in entries]


def _children(folder: _Entry, names: list[str]) -> list[_Entry]:
    """In reverse order, ready to be popped."""
    rules = folder.rules.entering(folder.real_path)
    return [
        _Entry(folder.path / name, folder.real_path / name, rules)
        for name in sorted(names, reverse=True)
    ]


def _failed(path: Path, error: OSError) -> Skipped:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Skipped(path, "does not exist")
    # The culprit may be an ignore file, without which private files could be let in.
    reason = f"cannot read {error.filename or path}: {error.strerror or error}"
    return Skipped(path, reason, unreadable=True)
