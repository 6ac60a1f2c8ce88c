"""Which plugin reads a file, and whether the file has changed."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from palace_core import InvalidInputError
from palace_core.backend import Backend
from palace_core.plugin import ChatSource, Source, boundary

_HEAD_BYTES = 8192
_SETTLED_SECONDS = 2
"""A file this fresh could change again without its time changing."""


def source_name(path: Path) -> str:
    """Bytes that are not UTF-8 are spelt out, so that no two files share a name."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def stamp_of(path: Path, *more: object) -> str | None:
    """It changes when the file does. A file that was only just written has none."""
    statuses = [path.stat()]
    with suppress(OSError):  # a database's latest changes are beside it
        statuses.append(Path(f"{path}-wal").stat())
    if any(time.time() - status.st_mtime <= _SETTLED_SECONDS for status in statuses):
        return None
    facts = [(status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in statuses]
    return hashlib.sha256(json.dumps([facts, *more]).encode()).hexdigest()[:24]


def source_of(backend: Backend, path: Path) -> Source | ChatSource | None:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for source in backend.sources:
        with asking(source):
            if source.recognises(path, head):
                return source
    return None


def unknown_format(backend: Backend) -> str:
    known = ", ".join(each.name for each in backend.sources if isinstance(each, ChatSource))
    return f"The known formats of chats: {known or 'none'}."


@contextmanager
def asking(source: Source | ChatSource) -> Iterator[None]:
    """Whatever the plugin raises becomes a reason to skip the file."""
    with boundary() as fault:
        yield
    if isinstance(fault.error, OSError | InvalidInputError):
        raise fault.error
    if fault:
        raise InvalidInputError(f"The source {source.name} failed on it: {fault}")
