"""Chroma inside this process. Two that open the same files lose vectors, so one owns them."""

from __future__ import annotations

import threading
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from palace_core import UnavailableError
from palace_core.plugin import (
    Batch,
    Cursor,
    Nominations,
    Question,
    Site,
    Vectors,
    boundary,
    explained,
    make_private_folder,
    remove_folder,
)
from palace_providers.indexes.chroma import NAME
from palace_providers.indexes.chroma.collection import Client, Passages
from palace_providers.indexes.folder import LocalIndex, Manifest, may_be_damage

_COLLECTION = "passages"


class EmbeddedChroma(LocalIndex):
    """Chroma's files in the home, used by whichever process took their lock first."""

    name = NAME
    reads = "vectors"

    def __init__(self, site: Site, vectors: Vectors) -> None:
        super().__init__(site, "1")
        self._vectors = vectors
        self._lock_file = site.folder.parent / "locks" / "chroma-owner"
        self._ownership = FileLock(self._lock_file, blocking=False, thread_local=False)
        self._opened: tuple[Path, Client] | None = None
        self._is_closed = False
        self._lock = threading.RLock()

    def cursor(self) -> Cursor:
        """Following the log is the owner's work, so for any other there is none to do."""
        return super().cursor() if self._owns() else self._store.head()

    def search(self, question: Question, limit: int, among: Collection[int] | None) -> Nominations:
        with self._lock:
            manifest = self._current()
            if manifest is None or question.vector is None:
                return Nominations()
            with self._using(manifest) as passages:
                return Nominations(passages.nearest(question.vector, limit, among))

    def apply(self, batch: Batch) -> None:
        with self._lock:
            manifest = self._current() or self._begin()
            with self._using(manifest) as passages:
                passages.follow(batch, self._vectors)
            stamp = _stamp(self._folder.path(manifest))
            self._folder.save(replace(manifest, checksum=stamp), batch.cursor)

    def serials(self) -> set[int] | None:
        with self._lock:
            if not self._owns():
                return None
            if (manifest := self._current()) is None:
                return set()
            with self._using(manifest) as passages:
                return passages.serials()

    def reset(self) -> None:
        """Any process may. The owner finds its build gone, and starts another."""
        with self._lock:
            super().reset()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._unload()
            self._ownership.release()

    def _owns(self) -> bool:
        """The first to ask is the owner until it closes or dies."""
        if not self._ownership.is_locked:
            with self._lock:
                if not (self._is_closed or self._ownership.is_locked):
                    make_private_folder(self._lock_file.parent)
                    with explained("lock", self._lock_file), suppress(Timeout):
                        self._ownership.acquire()
        return self._ownership.is_locked

    def _current(self) -> Manifest | None:
        if not self._owns():
            raise UnavailableError(
                "Another process owns the embedded Chroma, so the built-in index answers here. "
                'To share it, start `chroma run` and set vector_index to "chroma:URL".'
            )
        manifest = self._folder.current()
        path = manifest and self._folder.path(manifest)
        if self._opened and (stale := self._opened[0]) != path:
            self._unload()
            remove_folder(stale)  # in case Chroma wrote there again after it was removed
        return manifest

    def _begin(self) -> Manifest:
        manifest = self._folder.begin()
        self._client(manifest).create(_COLLECTION)
        return manifest

    def _client(self, manifest: Manifest) -> Client:
        if self._opened is None:
            path = self._folder.path(manifest)
            if _stamp(path) != manifest.checksum:
                raise ValueError("they are not as the last whole write left them")
            self._opened = path, Client(is_persistent=True, persist_directory=str(path))
        return self._opened[1]

    @contextmanager
    def _using(self, manifest: Manifest) -> Iterator[Passages]:
        with boundary() as fault:
            if (passages := self._client(manifest).find(_COLLECTION)) is None:
                raise FileNotFoundError("its collection is gone")
            yield passages
            _blank_unsaved_graph(self._folder.path(manifest))
        if isinstance(fault.error, UnavailableError):
            raise fault.error
        if fault:
            self._unload()
            if not may_be_damage(fault.error):
                raise UnavailableError(f"Its files could not be used. {fault}")
            self._folder.abandon(manifest)
            raise UnavailableError(f"Its files could not be used, and will be rebuilt. {fault}")

    def _unload(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            opened[1].close()


def _is_saved(graph_file: Path) -> bool:
    """Until a thousand records have been written, Chroma makes its graph anew at each opening."""
    return graph_file.with_name("index_metadata.pickle").exists()


def _blank_unsaved_graph(folder: Path) -> None:
    """A new graph's files are filled with uncleared memory, which can hold what was erased."""
    for path in (*folder.glob("*/data_level0.bin"), *folder.glob("*/length.bin")):
        if not _is_saved(path):
            with path.open("r+b") as file:
                if (content := file.read()) != (blank := bytes(len(content))):
                    file.seek(0)
                    file.write(blank)


def _stamp(folder: Path) -> int:
    """Sums up the graph's files. Opening a damaged one would crash the whole process."""
    files = [(path.name, path.stat()) for path in sorted(folder.glob("*/*")) if _is_saved(path)]
    return zlib.crc32("".join(f"{n} {s.st_size} {s.st_mtime_ns}" for n, s in files).encode())
