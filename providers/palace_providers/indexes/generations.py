"""An index's folder: one generation of files, and a small manifest that says how far it has got.

Starting again makes a new generation, so a process that is still reading the old one is safe.
"""

import errno
import json
import re
import secrets
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from palace_core.plugin import START, Cursor, make_private_folder, remove_folder, write_atomically

_OS_ERROR = re.compile(r"\(os error (\d+)\)|\bOs \{ code: (\d+)")
"""How a Rust library gives the system's number. The words beside it are in the user's language."""
_MISSING = (2, 3) if sys.platform == "win32" else (errno.ENOENT, errno.ENOTDIR, errno.EISDIR)


def may_be_damage(error: BaseException | None) -> bool:
    """Building an index again mends damage, but not a full disk, a lock or a lack of memory."""
    if isinstance(error, OSError | MemoryError):
        return isinstance(error, FileNotFoundError | NotADirectoryError | IsADirectoryError)
    codes = [int(shown or debugged) for shown, debugged in _OS_ERROR.findall(str(error))]
    return all(code in _MISSING for code in codes) and "LockBusy" not in str(error)


@dataclass(frozen=True)
class Manifest:
    layout: str
    """Everything that the files depend on. If it differs, they are of no use."""
    generation: str
    cursor: Cursor = START
    size: int = 0
    checksum: int = 0
    """These two are for an index that is one growing file."""


@lru_cache(maxsize=8)
def _parsed(content: bytes) -> Manifest:
    return Manifest(**json.loads(content))


@lru_cache(maxsize=8)  # each recall asks for the same few
def _within(folder: Path, name: str) -> Path:
    return folder / name


class Generations:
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

    def cursor(self) -> Cursor:
        manifest = self.current()
        return manifest.cursor if manifest else START

    def path(self, manifest: Manifest) -> Path:
        return _within(self._folder, manifest.generation)

    def begin(self) -> Manifest:
        # Windows cannot remove what another process has open. The next generation will.
        with suppress(OSError):
            self.destroy()
        manifest = Manifest(self._layout, secrets.token_hex(6))
        for folder in (self._folder.parent, self._folder, self.path(manifest)):
            make_private_folder(folder)
        return manifest

    def save(self, manifest: Manifest) -> None:
        write_atomically(self._manifest, json.dumps(asdict(manifest)).encode())

    def abandon(self, manifest: Manifest) -> None:
        """Its files are damaged. Without a manifest, the index is built again."""
        current = self.current()
        if current and current.generation == manifest.generation:
            self._manifest.unlink(missing_ok=True)

    def destroy(self) -> None:
        self._manifest.unlink(missing_ok=True)
        remove_folder(self._folder)
