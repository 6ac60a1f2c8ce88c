"""Copies of the store, taken before a repair. They hold its text, so an erasure removes them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from palace_core.plugin import (
    awaited_lock,
    explained,
    make_private_folder,
    remove_folder,
    replace_file,
)

if TYPE_CHECKING:
    from palace_core.backend import Backend

_FOLDER = "backups"
_KEPT = 3


def take(backend: Backend) -> Path | None:
    """None if the store is of a kind that cannot be copied to a file."""
    folder = backend.home / _FOLDER
    with awaited_lock(backend.home, _FOLDER), explained("write a backup in", folder):
        make_private_folder(folder)
        unfinished = folder / "unfinished"
        remove_folder(unfinished)
        make_private_folder(unfinished)
        try:
            if not backend.store.back_up(unfinished / "palace.db"):
                return None
            # Numbered, so that a wrong clock cannot make the newest look the oldest.
            earlier = sorted(folder.glob(f"{'[0-9]' * 6}-*.db"))
            number = int(earlier[-1].name[:6]) + 1 if earlier else 1
            path = folder / f"{number:06}-{backend.now():%Y-%m-%d}.db"
            replace_file(unfinished / "palace.db", path)
        finally:
            remove_folder(unfinished)
        for old in [*earlier, path][:-_KEPT]:
            old.unlink()
        return path


def destroy(backend: Backend) -> None:
    if (backend.home / _FOLDER).exists():  # it is made before the store is read
        with awaited_lock(backend.home, _FOLDER):
            remove_folder(backend.home / _FOLDER)
