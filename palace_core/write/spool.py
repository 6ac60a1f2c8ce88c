"""Where turns, which have passed the guards already, and marks wait until the store takes them."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from palace_core.checks import UNSTORABLE
from palace_core.clock import hurried
from palace_core.errors import StoreError
from palace_core.files import explained, make_private_folder, write_atomically
from palace_core.model import new_id
from palace_core.view import View
from palace_core.write import commit, fingerprints
from palace_core.write.draft import Draft

if TYPE_CHECKING:
    from palace_core.backend import Backend

_KEPT = ("text", "scope", "kind", "speaker", "session", "external_id", "standing", "data")
_UNSORTED = ".unsorted.json"
"""Ends the name of a file of turns that could not be compared with the store."""
_SECONDS = 0.8
_SECONDS_AGAIN = 0.05
_WRITTEN_WITHIN = 5


def waiting(backend: Backend) -> list[Path]:
    return sorted((backend.home / "spool").glob("*.json"))


def lock_timeout(backend: Backend, *, afresh: bool = False) -> AbstractContextManager[None]:
    """Limits the wait for the lock. While anything is spooled, it has been waited for already."""
    return hurried(_SECONDS_AGAIN if waiting(backend) else _SECONDS, afresh=afresh)


def keep(backend: Backend, drafts: Sequence[Draft]) -> None:
    _write(backend, as_items(backend, drafts))


def as_items(backend: Backend, drafts: Sequence[Draft]) -> list[dict[str, Any]]:
    return [
        {name: getattr(draft, name) for name in _KEPT}
        | {"at": (draft.at or backend.now()).isoformat()}
        for draft in drafts
    ]


def keep_unsorted(backend: Backend, drafts: Sequence[Draft], circumstances: object) -> None:
    pairs = zip(as_items(backend, drafts), drafts, strict=True)
    items = [item if draft.at else item | {"at": None} for item, draft in pairs]
    _write(backend, {"turns": items, "circumstances": circumstances}, _UNSORTED)


def sort_out(backend: Backend) -> None:
    """Make each unsorted file an ordinary one. Only that is safe to store twice."""
    for path in waiting(backend):
        if not path.name.endswith(_UNSORTED) or backend.in_transaction:
            continue
        ordinary = path.with_name(path.name.removesuffix(_UNSORTED) + ".json")
        # The store's lock keeps out other processes, which would number the repeats again.
        with backend.transaction(), explained("write", ordinary):
            if not ordinary.exists() and (unsorted := _load(path)) is not None:
                try:
                    batch = backend.callbacks.place_spooled(
                        unsorted["turns"], unsorted["circumstances"]
                    )
                except (LookupError, TypeError, ValueError):
                    _set_aside(path)
                else:
                    write_atomically(ordinary, json.dumps(batch).encode())
            path.unlink(missing_ok=True)


def turns(backend: Backend) -> list[dict[str, Any]]:
    """Those that wait, in order."""
    return [item for _, batch in _read(backend) if isinstance(batch, list) for item in batch]


def remove_unreadable(backend: Backend) -> None:
    """Damaged and half-written files, which cannot be searched for an erased text."""
    folder = backend.home / "spool"
    with explained("clear", folder):
        for path in folder.glob("*"):
            with suppress(FileNotFoundError):
                is_abandoned = time.time() - path.stat().st_mtime > _WRITTEN_WITHIN
                if path.suffix == ".damaged" or (path.suffix != ".json" and is_abandoned):
                    path.unlink()


def put_marks(backend: Backend, marks: Mapping[str, str | None]) -> None:
    """Now if the store is free, and else in their turn. Read them with `marks`."""
    try:
        with lock_timeout(backend):
            drain(backend)  # or an older value would land on top
            backend.store.put_marks(marks)
    except StoreError:
        _write(backend, dict(marks))


def marks(backend: Backend, names: Collection[str]) -> dict[str, str]:
    """As they will be once the spool is drained."""
    batches = [batch for _, batch in _read(backend) if isinstance(batch, dict)]
    found = dict(backend.store.marks(names))  # second, so that a drain meanwhile hides nothing
    for batch in batches:
        found |= {name: batch[name] for name in batch.keys() & names}
    return {name: value for name, value in found.items() if value is not None}


def drain(backend: Backend) -> None:
    """Store what waits. Each turn has an external id, so doing it twice stores it once."""
    if backend.in_transaction:  # which might be rolled back after the file has gone
        return
    sort_out(backend)
    for path, batch in _read(backend):
        if isinstance(batch, dict):
            with backend.store.transaction():
                if path.exists():  # else another process stored these, and perhaps newer ones
                    backend.store.put_marks(batch)
        else:
            commit.remember_many(View(backend, actor="agent"), _not_erased(backend, path, batch))
        with explained("remove", path):
            path.with_name(path.stem + _UNSORTED).unlink(missing_ok=True)  # left by a crash
            path.unlink(missing_ok=True)


def _not_erased(backend: Backend, path: Path, turns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Another node may have erased their user while they waited."""
    spooled_at = int(path.name[:20]) if path.name[:20].isdecimal() else 0
    places = {turn.get("scope", "") for turn in turns}
    erased = {p for p in places if fingerprints.scope_erased_at(backend.store, p) > spooled_at}
    return [turn for turn in turns if turn.get("scope", "") not in erased]


def _write(backend: Backend, batch: object, ending: str = ".json") -> None:
    # After the last, even if the clock has jumped back.
    earlier = (int(path.name[:20]) for path in waiting(backend) if path.name[:20].isdecimal())
    number = max(time.time_ns(), max(earlier, default=0) + 1)
    path = backend.home / "spool" / f"{number:020}-{new_id()}{ending}"
    make_private_folder(path.parent)
    with explained("write", path):
        write_atomically(path, json.dumps(batch).encode())
    backend.callbacks.wake()


def _read(backend: Backend) -> Iterator[tuple[Path, Any]]:
    """Oldest first. A file holds a list of turns or a dict of marks."""
    for path in waiting(backend):
        if path.name.endswith(_UNSORTED) or (batch := _load(path)) is None:
            continue
        if _is_batch(batch):
            yield path, batch
        else:
            _set_aside(path)


def _load(path: Path) -> Any:
    with explained("read", path):
        try:
            if (content := json.loads(path.read_bytes())) is not None:
                return content
        except FileNotFoundError:  # another process was quicker
            return None
        except (ValueError, RecursionError):
            pass
    _set_aside(path)
    return None


def _is_batch(batch: object) -> bool:
    if isinstance(batch, dict):
        texts = [*batch, *(value for value in batch.values() if value is not None)]
    elif isinstance(batch, list) and all(isinstance(item, dict) for item in batch):
        texts = [item.get(name, "") for item in batch for name in ("scope", "external_id")]
    else:
        return False
    return all(isinstance(text, str) and not UNSTORABLE.search(text) for text in texts)


def _set_aside(path: Path) -> None:
    with explained("rename", path), suppress(FileNotFoundError):
        path.replace(path.with_suffix(".damaged"))
