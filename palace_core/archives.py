"""Opens a tar or zip file that anyone may have made."""

import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO

from palace_core import limits
from palace_core.errors import InvalidInputError
from palace_core.files import explained
from palace_core.settings import find_home
from palace_core.upkeep.scratch import scratch_folder

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0")
_BLOCK = 512
_CHUNK = 2**18


def is_archive(path: Path) -> bool:
    """By its first bytes, so that one which is cut short still counts."""
    if not path.is_file():
        return False
    with explained("read", path), path.open("rb") as file:
        head = file.read(_BLOCK)
    return head.startswith((*_ZIP, *_COMPRESSED)) or head[257:262] == b"ustar"


@contextmanager
def unpacked(path: Path, limit: int | None = None, *, home: Path | None = None) -> Iterator[Path]:
    """A private folder in `home` with the archive's files, for the length of the block.

    Raises `InvalidInputError` first if it is damaged or cut short, if a path or a link leaves the
    folder, or if it holds over `limit` bytes. Links that stay inside, and devices, are left out.
    """
    import lzma
    import tarfile
    import zipfile
    import zlib

    # The last two are zipfile's words for "encrypted" and "compressed in an unknown way".
    damage = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
    unreadable = (*damage, OSError, ValueError, RuntimeError, NotImplementedError)
    with scratch_folder(home or find_home(None)) as root:
        folder = _Folder(path, root, limits.ARCHIVE_BYTES if limit is None else limit)
        try:
            with path.open("rb") as file:
                is_zip = file.read(4) in _ZIP
            (_unzip if is_zip else _untar)(path, folder)
        except InvalidInputError:
            raise
        except unreadable as error:
            if isinstance(error, OSError) and error.errno:
                raise folder.refusal(
                    f"cannot be unpacked ({error.strerror})",
                    f"Check that it is readable, and that {root.parents[1]} has room.",
                ) from error
            raise folder.refusal(
                "is cut short, damaged or encrypted, or is no tar or zip archive",
                "Copy or export it again.",
            ) from error
        yield root


class _Folder:
    def __init__(self, archive: Path, root: Path, limit: int) -> None:
        self._archive, self._root, self._limit = archive, root, limit
        self._bytes = self._entries = 0

    def refusal(self, fault: str, remedy: str) -> InvalidInputError:
        return InvalidInputError(f"{self._archive} {fault}. Nothing was changed. {remedy}")

    def admit(self, name: str, size: int) -> Path:
        """Where an entry goes. Both libraries give no more of one than its stated size."""
        self._entries += 1
        self.spend(size)
        if _leaves(name):
            raise self.refusal(f"holds a path that leaves its folder, {name!r:.80}", _REPACK)
        return self._root / posixpath.normpath(name.replace("\\", "/"))

    def spend(self, size: int) -> None:
        self._bytes += max(size, 0)
        if self._bytes > self._limit or self._entries > limits.ARCHIVE_ENTRIES:
            raise self.refusal(
                f"unpacks past the limit of {self._limit:,} bytes "
                f"or {limits.ARCHIVE_ENTRIES:,} files",
                "If you trust it, unpack it yourself and give the folder.",
            )

    def check_link(self, name: str, target: str, start: str) -> None:
        if PureWindowsPath(target).anchor or _leaves(posixpath.join(start, target)):
            raise self.refusal(f"holds a link that leaves its folder, {name!r:.80}", _REPACK)


_REPACK = "Pack it again without that."


def _leaves(name: str) -> bool:
    """By the rules of every system, so that an archive is judged the same on each."""
    parts = posixpath.normpath(name.replace("\\", "/")).split("/")
    return parts[0] == ".." or any(PureWindowsPath(each).anchor for each in (name, *parts))


def _write(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with content, path.open("wb") as file:
        while chunk := content.read(_CHUNK):
            file.write(chunk)


def _untar(path: Path, folder: _Folder) -> None:
    import tarfile

    with tarfile.open(path) as archive:
        for member in archive:
            target = folder.admit(member.name, member.size)
            if member.issym() or member.islnk():
                start = posixpath.dirname(member.name) if member.issym() else ""
                folder.check_link(member.name, member.linkname, start)
            elif member.isdir():
                target.mkdir(parents=True, exist_ok=True)
            elif member.isfile() and (content := archive.extractfile(member)):
                _write(content, target)
        # tarfile takes a missing header for the end, and stops short of the checksum.
        stream = archive.fileobj
        stream.seek(archive.offset)
        if stream.read(_BLOCK) != bytes(_BLOCK):
            raise EOFError
        while padding := stream.read(_CHUNK):
            folder.spend(len(padding))


def _unzip(path: Path, folder: _Folder) -> None:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        places = [(m, folder.admit(m.filename, m.file_size)) for m in archive.infolist()]
        for member, target in places:
            if stat.S_ISLNK(member.external_attr >> 16):
                with archive.open(member) as link:
                    aim = link.read(limits.NAME_CHARACTERS).decode("utf-8", "replace")
                folder.check_link(member.filename, aim, posixpath.dirname(member.filename))
            elif not member.filename:
                raise zipfile.BadZipFile
            elif member.is_dir():
                target.mkdir(parents=True, exist_ok=True)
            else:
                _write(archive.open(member), target)
