"""Files and folders that only their owner can read, written so that a crash leaves no half."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from palace_core.errors import StoreError


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn a fault of the file system into an error with a remedy."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot {action} {path}: {error.strerror or error}. Check that its folder is "
            "writable and the disk has room, or set PALACE_HOME to another folder."
        ) from error


def make_private_folder(folder: Path) -> None:
    with explained("create the folder", folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def make_private_home(home: Path) -> None:
    """Also one that was there already, unless it is another account's, or everyone's as /tmp is."""
    make_private_folder(home)
    if sys.platform != "win32":
        with suppress(OSError):  # a read-only disk can still be read
            found = home.stat()
            is_own = found.st_uid == os.geteuid() and not found.st_mode & stat.S_ISVTX
            if is_own and found.st_mode & 0o077:
                home.chmod(stat.S_IMODE(found.st_mode) & ~0o077)


def create_private_file(path: Path) -> None:
    """Leaves an existing file unopened: closing it would drop this process's SQLite locks."""
    if not path.exists():
        with explained("create", path), suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            sync_file(file)
        replace_file(Path(temporary), path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def sync_file(file: IO[bytes]) -> None:
    """On macOS, fsync alone leaves the bytes in the drive's cache."""
    file.flush()
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # not every file system can
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)
            return
    os.fsync(file.fileno())


def replace_file(source: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either file open."""
    try:
        source.replace(target)
    except PermissionError:
        import tenacity  # only now, as every hook replaces a file

        tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PermissionError),
            wait=tenacity.wait_exponential(multiplier=0.01, max=0.25),
            stop=tenacity.stop_after_delay(2),
            reraise=True,
        )(source.replace, target)


def remove_folder(folder: Path) -> None:
    """A folder that is not there counts as removed."""
    if folder.exists():
        shutil.rmtree(folder)
