"""Temporary folders for memory text. They are in the home, where an erasure finds any left over."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from palace_core.errors import StoreError
from palace_core.files import explained, make_private_folder, remove_folder
from palace_core.model import new_id
from palace_core.upkeep.locks import machine_lock

_FOLDER = "tmp"
_POINTER = "elsewhere"
"""A file that names the folder in which the rest is."""


@contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    """An empty private folder for the length of the block. It is locked until the process dies."""
    with suppress(StoreError):
        remove_abandoned(home)
    entry = home / _FOLDER / new_id()
    make_private_folder(home)
    with _lock(home, entry):
        try:
            for folder in (entry.parent, entry, entry / "files"):
                make_private_folder(folder)
            yield entry / "files"
        finally:
            with suppress(OSError):  # or else it counts as abandoned
                _remove(entry)


@contextmanager
def scratch_folder_in(parent: Path, home: Path) -> Iterator[Path]:
    """The same on another disk, for what must be renamed into place there. The home notes it."""
    name = new_id()
    with ExitStack() as stack:
        with suppress(StoreError, OSError):  # a home that is full or read-only can be exported
            entry = stack.enter_context(scratch_folder(home)).parent
            (entry / _POINTER).write_bytes(os.fsencode(parent))
            name = entry.name
        (folder := parent / f".palace-{name}").mkdir(mode=0o700)
        stack.callback(remove_folder, folder)
        yield folder


def remove_abandoned(home: Path) -> None:
    """Those of processes that were killed."""
    for entry in (home / _FOLDER).glob("*/"):
        with _lock(home, entry) as is_abandoned, explained("remove", entry):
            if is_abandoned:
                _remove(entry)


@contextmanager
def _lock(home: Path, entry: Path) -> Iterator[bool]:
    name = f"{_FOLDER}-{entry.name}"
    try:
        with machine_lock(home, name) as locked:
            yield locked
    finally:
        if not entry.exists():
            with suppress(OSError):
                (home / "locks" / name).unlink()


def _remove(entry: Path) -> None:
    with suppress(FileNotFoundError):
        parent = Path(os.fsdecode((entry / _POINTER).read_bytes()))
        remove_folder(parent / f".palace-{entry.name}")
    remove_folder(entry)
