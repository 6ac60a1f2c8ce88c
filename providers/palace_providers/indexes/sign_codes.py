"""Vectors reduced to their signs, a thirty-second of their size and quick to compare.

The file is the width, the centre, and then records of 64-bit words: a serial and one passage's
bits. A negative serial removes that memory's earlier records.
"""

import os
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from palace_core.plugin import Floats, Integers, sync_file
from palace_providers.indexes.folder import Manifest
from palace_providers.parallel import parallel_map

Words = NDArray[np.int64]

_FILE = "codes"
_BLOCK = 2**16
_WORTH_THREADS = 4
_SAMPLE = 2**15
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.float32)
_OVERSAMPLING = 8
"""How many times more passages than are wanted get compared with the query's exact numbers."""


@dataclass(frozen=True)
class SignCodes:
    """For each passage, which of its numbers are above those of `centre`."""

    centre: Floats
    columns: Words = field(default_factory=lambda: np.zeros((1, 0), np.int64))
    """A row of serials, then a row for each word of the codes: a scan reads memory in order."""

    def __len__(self) -> int:
        return int(self.columns.shape[1])

    def encode(self, vectors: Floats) -> Words:
        signs = np.zeros((len(vectors), 64 * (_record_length(len(self.centre)) - 1)), bool)
        signs[:, : len(self.centre)] = vectors > self.centre
        return np.packbits(signs, axis=1).view("<i8")

    def records(
        self, added: tuple[list[int], Floats, Integers] | None, removed: Collection[int]
    ) -> Words:
        removals = np.zeros((len(removed), _record_length(len(self.centre))), np.int64)
        removals[:, 0] = [-serial for serial in removed]
        if added is None:
            return removals
        serials, passages, counts = added
        return np.vstack(
            [removals, np.column_stack([np.repeat(serials, counts), self.encode(passages)])]
        )

    def extended(self, records: Words) -> "SignCodes":
        columns = np.hstack([self.columns, records.T]) if len(self) else records.T
        if (removals := np.flatnonzero(columns[0] < 0)).size:
            last_removal = np.full(np.abs(columns[0]).max() + 1, -1)
            np.maximum.at(last_removal, -columns[0, removals], removals)
            columns = columns[:, np.arange(columns.shape[1]) > last_removal[np.abs(columns[0])]]
        return SignCodes(self.centre, np.ascontiguousarray(columns))

    def holding(self, serials: Collection[int] | None) -> set[int]:
        """Which of these it has codes for. None asks for all."""
        return set(self.columns[0, self._rows(serials)].tolist())

    def _rows(self, serials: Collection[int] | None) -> slice | Integers:
        if serials is None:
            return slice(None)
        wanted = np.fromiter(serials, np.int64, len(serials))
        is_wanted = np.zeros(wanted.max(initial=0) + 2, bool)  # the last stands for all beyond
        is_wanted[wanted] = True
        return np.flatnonzero(is_wanted.take(self.columns[0], mode="clip"))

    def nearest(
        self,
        vector: Floats,
        limit: int,
        among: Collection[int] | None,
        keep: Callable[[list[int]], list[int]] | None = None,
    ) -> dict[int, float]:
        """`keep` keeps the serials that count. The answer is as if no others were held."""
        columns = self.columns[:, self._rows(among)]
        distances = _distances(columns[1:], self.encode(vector[None])[0])
        step = 1 + len(distances) // _SAMPLE  # a sample tells where to cut
        within = step * np.cumsum(np.bincount(distances[::step]))
        passages = limit * _OVERSAMPLING
        while True:
            if keep:
                rows = _closest_kept(columns[0], distances, within, passages, keep)
                close, is_all = columns[:, rows], len(rows) < passages
            else:
                cut = int(np.searchsorted(within, passages))
                is_all = cut >= len(within)
                close = columns if is_all else columns[:, np.flatnonzero(distances <= cut)]
            best = self._rescore(close, vector, limit)
            # A few long texts can fill the shortlist with their passages.
            if len(best) >= limit or is_all:
                return best
            passages *= 4

    def _rescore(self, columns: Words, vector: Floats, limit: int) -> dict[int, float]:
        codes = np.ascontiguousarray(columns[1:].T, "<i8").view(np.uint8)
        weights = np.zeros(8 * codes.shape[1], np.float32)
        weights[: len(vector)] = vector - self.centre
        worth = weights.reshape(-1, 8) @ _BITS  # of each value of each byte of a code
        worth[:] = np.round(worth * 2**16) / 2**16  # so that equal codes have equal sums
        scores = worth.take(codes + 256 * np.arange(len(worth))) @ np.ones(len(worth), np.float32)
        order = np.lexsort((columns[0], -scores))
        best: dict[int, float] = {}
        for serial, score in zip(columns[0, order].tolist(), scores[order].tolist(), strict=True):
            if len(best) == limit:
                break
            best.setdefault(serial, score)
        return best


def _closest_kept(
    serials: Words,
    distances: NDArray[np.uint16],
    within: Integers,
    wanted: int,
    keep: Callable[[list[int]], list[int]],
) -> Integers:
    """The `wanted` closest rows that pass, and any that are as close. It filters outwards."""
    kept, inner, reach = np.zeros(0, np.intp), -1, wanted
    while len(kept) < wanted:
        outer = int(np.searchsorted(within, reach))
        is_last = outer >= len(within)
        ring = np.flatnonzero((distances > inner) & (is_last | (distances <= outer)))
        kept = np.concatenate([kept, ring[np.isin(serials[ring], keep(serials[ring].tolist()))]])
        if is_last and len(kept) < wanted:
            return kept
        inner, reach = outer, 2 * reach
    closest: Integers = kept[distances[kept] <= np.sort(distances[kept])[wanted - 1]]
    return closest


def _distances(codes: Words, words: Words) -> NDArray[np.uint16]:
    """How many bits differ. A block at a time, so that the work stays in the processor's cache."""

    def within(rows: range) -> NDArray[np.uint16]:
        distances = np.zeros(len(rows), np.uint16)
        for three in range(0, len(words), 3):  # whose sum fits in a byte, which is quicker
            block = codes[three : three + 3, rows.start : rows.stop]
            differing = (block ^ words[three : three + 3, None]).view(np.uint64)
            distances += np.bitwise_count(differing).sum(axis=0, dtype=np.uint8)
        return distances

    rows = range(codes.shape[1])
    blocks = [rows[start : start + _BLOCK] for start in range(0, len(rows) + 1, _BLOCK)]
    is_large = len(blocks) > _WORTH_THREADS
    return np.concatenate(parallel_map(within, blocks) if is_large else [*map(within, blocks)])


def _record_length(width: int) -> int:
    return 1 + -(-width // 64)


def append(folder: Path, manifest: Manifest, centre: Floats, records: Words) -> Manifest:
    """Write where the manifest ends, over what a crash left there."""
    content = records.astype("<i8").tobytes()
    if manifest.size == 0:
        content = len(centre).to_bytes(4, "little") + centre.astype("<f4").tobytes() + content
    with (folder / _FILE).open("r+b" if manifest.size else "wb") as file:
        if file.seek(0, os.SEEK_END) < manifest.size:
            raise ValueError("The file is shorter than its manifest says.")
        file.seek(manifest.size)
        file.write(content)
        sync_file(file)
        return replace(manifest, size=file.tell(), checksum=zlib.crc32(content, manifest.checksum))


def read(folder: Path, start: Manifest, end: Manifest, so_far: SignCodes | None) -> SignCodes:
    """`so_far`, with the records between those two. Raises `ValueError` if they are damaged."""
    with (folder / _FILE).open("rb") as file:
        file.seek(start.size)
        content = memoryview(file.read(end.size - start.size))
    if zlib.crc32(content, start.checksum) != end.checksum:
        raise ValueError("The file is not what its manifest says.")
    if so_far is None:
        width = int.from_bytes(content[:4], "little")
        so_far = SignCodes(np.frombuffer(content, "<f4", width, offset=4).copy())
        content = content[4 + 4 * width :]
    records = np.frombuffer(content, "<i8").reshape(-1, _record_length(len(so_far.centre)))
    return so_far.extended(records)
