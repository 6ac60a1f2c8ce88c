"""The embedded vector index: one bit for each number of each passage, in one growing file."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from palace_core import UnavailableError
from palace_core.plugin import (
    EVERYWHERE,
    Batch,
    Index,
    Nominations,
    Query,
    Question,
    Site,
    Vectors,
    hookimpl,
)
from palace_providers.indexes.folder import LocalIndex, Manifest

if TYPE_CHECKING:
    from palace_providers.indexes.sign_codes import SignCodes

_SETTLED = 4096
"""Until it has this many passages, the index is coded afresh whenever the centre moves."""


class VectorIndex(LocalIndex):
    """The default vector index."""

    name = "vectors"
    reads = "vectors"

    def __init__(self, site: Site, vectors: Vectors) -> None:
        super().__init__(site, "2")
        self._vectors = vectors
        self._loaded: tuple[Manifest, SignCodes] | None = None
        self._lock = threading.Lock()

    def search(self, question: Question, limit: int, among: Collection[int] | None) -> Nominations:
        codes = self._load(self._folder.current())
        if codes is None or question.vector is None:
            return Nominations()

        def inside(serials: list[int]) -> list[int]:
            return self._store.serials(Query(areas=question.areas, serials=serials))

        keep = inside if among is None and question.areas != EVERYWHERE else None
        return Nominations(codes.nearest(question.vector, limit, among, keep))

    def apply(self, batch: Batch) -> None:
        from palace_providers.indexes.sign_codes import SignCodes, append

        manifest = self._folder.current()
        codes, centre = self._load(manifest), self._vectors.centre()
        changed = {event.serial for event in batch.events}
        wanted = {memory.serial for memory in batch.memories if memory.belongs_in_indexes}
        held = codes.holding(changed) if codes else set()
        if manifest is None or codes is None or _has_drifted(codes, centre):
            wanted |= (codes.holding(None) if codes else set()) - changed
            manifest, held = self._folder.begin(), set()
            codes = None if centre is None else SignCodes(centre)
        if codes is not None:
            records = codes.records(self._vectors.of(wanted - held), removed=held - wanted)
            with self._using(manifest) as folder:
                manifest = append(folder, manifest, codes.centre, records)
        self._folder.save(manifest, batch.cursor)

    def drop(self, serials: Collection[int]) -> None:
        """The file is written again without them, which at 56 bytes a passage takes a moment."""
        from palace_providers.indexes.sign_codes import append

        codes = self._load(old := self._folder.current())
        if old is None or codes is None or len(codes) < _SETTLED:  # the centre is mostly theirs
            return self.reset()
        again = codes.records(self._vectors.of(codes.holding(serials)), removed=serials)
        records = codes.extended(again).columns.T
        self.reset()
        manifest = self._folder.begin()
        manifest = append(self._folder.path(manifest), manifest, codes.centre, records)
        return self._folder.save(manifest, old.cursor)

    def serials(self) -> set[int]:
        codes = self._load(self._folder.current())
        return codes.holding(None) if codes else set()

    def _unload(self) -> None:
        self._loaded = None

    def _load(self, manifest: Manifest | None) -> SignCodes | None:
        """The codes up to the manifest. Only what is new since the last call is read."""
        from palace_providers.indexes.sign_codes import read

        if manifest is None or manifest.size == 0:
            return None
        with self._lock:
            seen, codes = self._loaded or (manifest, None)
            if codes is None or seen.generation != manifest.generation:
                seen, codes = replace(manifest, size=0, checksum=0), None
            if codes is None or seen.size < manifest.size:
                with self._using(manifest) as folder:
                    codes = read(folder, seen, manifest, codes)
                self._loaded = manifest, codes
            return codes

    @contextmanager
    def _using(self, manifest: Manifest) -> Iterator[Path]:
        try:
            yield self._folder.path(manifest)
        except (FileNotFoundError, ValueError) as error:
            self._folder.abandon(manifest)
            raise UnavailableError("Its file is damaged, and will be rebuilt.") from error


def _has_drifted(codes: SignCodes, centre: object) -> bool:
    import numpy as np

    return len(codes) < _SETTLED and not np.array_equal(codes.centre, np.asarray(centre))


@hookimpl
def register_indexes(register: Callable[[Index], None], site: Site) -> None:
    if site.vectors:
        register(VectorIndex(site, site.vectors))
