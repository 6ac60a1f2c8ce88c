"""An index's folder: the files of its current build, and a manifest of how far that has got.

Rebuilding starts a new subfolder, so a process that is still reading the old one is safe.
"""

import errno
import hashlib
import json
import re
import secrets
import sys
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from palace_core.plugin import (
    START,
    Cursor,
    Index,
    Site,
    make_private_folder,
    remove_folder,
    write_atomically,
)

_OS_ERROR = re.compile(r"\(os error (\d+)\)|\bOs \{ code: (\d+)")
"""How a Rust library gives the system's number. The words beside it are in the user's language."""
_MISSING = (2, 3) if sys.platform == "win32" else (errno.ENOENT, errno.ENOTDIR, errno.EISDIR)


def may_be_damage(error: BaseException | None) -> bool:
    """Building an index again fixes damage, but not a full disk, a lock or a lack of memory."""
    if isinstance(error, OSError | MemoryError):
        return isinstance(error, FileNotFoundError | NotADirectoryError | IsADirectoryError)
    codes = [int(shown or debugged) for shown, debugged in _OS_ERROR.findall(str(error))]
    return all(code in _MISSING for code in codes) and "LockBusy" not in str(error)


@dataclass(frozen=True)
class Manifest:
    """Which build is current, and how much of the log it holds."""

    layout: str
    """Everything that the files depend on. If it differs, they are of no use."""
    generation: str
    """The build's random name, which is that of its subfolder."""
    cursor: Cursor = START
    size: int = 0
    checksum: int = 0
    """These two are for an index that is one growing file."""
    shards: Sequence[int] = ()
    """For an index in several subfolders. Its `size` counts the changes that no cursor shows."""


@lru_cache(maxsize=8)
def _parsed(content: bytes) -> Manifest:
    return Manifest(**json.loads(content))


@lru_cache(maxsize=8)  # each recall asks for the same few
def _within(folder: Path, name: str) -> Path:
    return folder / name


class IndexFolder:
    """Starts, finds and removes the builds of one index."""

    def __init__(self, folder: Path, layout: str) -> None:
        self._folder = folder
        self._layout = layout
        self._manifest = folder / "manifest.json"

    def current(self) -> Manifest | None:
        """None if there is no index, or none that this code can use."""
        try:
            with self._manifest.open("rb", buffering=0) as file:
                manifest = _parsed(file.readall())
        except (FileNotFoundError, NotADirectoryError, TypeError, ValueError):
            return None
        is_usable = manifest.layout == self._layout and self.path(manifest).is_dir()
        return manifest if is_usable else None

    def path(self, manifest: Manifest) -> Path:
        return _within(self._folder, manifest.generation)

    def begin(self) -> Manifest:
        # Windows cannot remove what another process has open. The next build will.
        with suppress(OSError):
            self.destroy()
        manifest = Manifest(self._layout, secrets.token_hex(6))
        for folder in (self._folder.parent, self._folder, self.path(manifest)):
            make_private_folder(folder)
        return manifest

    def save(self, manifest: Manifest, cursor: Cursor) -> None:
        write_atomically(self._manifest, json.dumps(asdict(manifest) | {"cursor": cursor}).encode())

    def abandon(self, manifest: Manifest) -> None:
        """Its files are damaged. Without a manifest, the index is built again."""
        current = self.current()
        if current and current.generation == manifest.generation:
            self._manifest.unlink(missing_ok=True)

    def destroy(self) -> None:
        self._manifest.unlink(missing_ok=True)
        remove_folder(self._folder)


class LocalIndex(Index):
    """An index whose files are in the home."""

    def __init__(self, site: Site, layout: str) -> None:
        self._store = site.store
        self._root = folder = site.folder / self.name
        if self.reads == "vectors" and site.vectors:
            # One for each model, so that processes with different ones do not undo each other.
            folder /= hashlib.sha256(site.vectors.model.name.encode()).hexdigest()[:12]
        self._folder = IndexFolder(folder, layout)

    def cursor(self) -> Cursor:
        manifest = self._folder.current()
        return manifest.cursor if manifest else START

    def reset(self) -> None:
        self._unload()
        self._folder.destroy()
        remove_folder(self._root)

    @abstractmethod
    def _unload(self) -> None:
        """Drop what this process has read of the files."""
