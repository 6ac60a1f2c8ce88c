"""What both kinds of Chroma share: a collection with a record for each passage, and no text."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from palace_core import UnavailableError
from palace_core.plugin import Batch, Vectors

if TYPE_CHECKING:
    from palace_core.plugin import Floats

_RECORDS_A_WRITE = 500
_SERIALS_A_FILTER = 10_000
"""Chroma makes each a variable of an SQL statement, of which SQLite allows 32,766."""

_Item = TypeVar("_Item")


class Client:
    """A Chroma client. Its own share state by path, and wait for a server for ever when made."""

    def __init__(self, **settings: Any) -> None:
        try:
            from chromadb.api import ServerAPI
            from chromadb.config import Settings, System
        except ImportError as error:
            raise UnavailableError(
                f"Chroma needs the `chroma` extra ({error}). "
                'In Palace\'s folder, run: pip install ".[chroma]"'
            ) from error
        # Made this way, they take nothing from variables or a .env file, such as a tracing address.
        self.settings = Settings.model_construct(anonymized_telemetry=False, **settings)
        self._system = System(self.settings)
        self.api: Any = self._system.instance(ServerAPI)  # type: ignore[type-abstract]
        self._system.start()

    def find(self, name: str) -> Passages | None:
        from chromadb.errors import NotFoundError

        try:
            return Passages(self.api, self.api.get_collection(name))
        except NotFoundError:
            return None

    def create(self, name: str) -> Passages:
        configuration = {"hnsw": {"space": "cosine"}}
        return Passages(self.api, self.api.create_collection(name, configuration=configuration))

    def close(self) -> None:
        self._system.stop()


class Passages:
    """One collection, by identity and not by name. A record's id is `SERIAL:PASSAGE`."""

    def __init__(self, api: Any, model: Any) -> None:
        from chromadb.api.models.Collection import Collection as Records

        self.records: Any = Records(api, model, embedding_function=None)

    def nearest(
        self, vector: Floats, limit: int, among: Collection[int] | None
    ) -> dict[int, float]:
        scores: dict[int, float] = {}
        for where in [None] if among is None else _filters(among):
            scores |= self._nearest(vector, limit, where)
        return {
            serial: scores[serial] for serial in sorted(scores, key=lambda s: -scores[s])[:limit]
        }

    def _nearest(self, vector: Floats, limit: int, where: object) -> dict[int, float]:
        passages = 2 * max(limit, 1)
        while True:
            found = self.records.query(
                vector[None], n_results=passages, where=where, include=["distances"]
            )
            distances = dict(zip(found["ids"][0], found["distances"][0], strict=True))
            if len(distances) < passages:
                distances |= self._unlinked(vector, passages, where, distances)
            scores: dict[int, float] = {}
            for id in sorted(distances, key=distances.__getitem__):
                scores.setdefault(_serial(id), 1 - distances[id])
            # A few long texts can fill the answer with their passages.
            if len(scores) >= limit or len(distances) < passages:
                return scores
            passages *= 4

    def _unlinked(
        self, vector: Floats, limit: int, where: object, found: Collection[str]
    ) -> dict[str, float]:
        """Among many equal vectors, Chroma's graph loses its way to some records."""
        ids = self.records.get(where=where, limit=limit, include=[])["ids"]
        distances: dict[str, float] = {}
        for some in _batches([id for id in ids if id not in found], _RECORDS_A_WRITE):
            missed = self.records.get(ids=some, include=["embeddings"])
            distances.update(
                zip(missed["ids"], (1 - missed["embeddings"] @ vector).tolist(), strict=True)
            )
        return distances

    def follow(self, batch: Batch, vectors: Vectors) -> None:
        held = {
            id
            for where in _filters({event.serial for event in batch.events})
            for id in self.records.get(where=where, include=[])["ids"]
        }
        wanted: dict[str, Floats] = {}
        if found := vectors.of({m.serial for m in batch.memories if m.belongs_in_indexes}):
            serials, passages, counts = found
            ids = (
                f"{s}:{n}" for s, count in zip(serials, counts, strict=True) for n in range(count)
            )
            wanted = dict(zip(ids, passages, strict=True))
        for some in _batches(sorted(held - wanted.keys()), _RECORDS_A_WRITE):
            self.records.delete(ids=some)
        for some in _batches([id for id in wanted if id not in held], _RECORDS_A_WRITE):
            self.records.upsert(
                ids=some,
                embeddings=[wanted[id] for id in some],
                metadatas=[{"serial": _serial(id)} for id in some],
            )

    def serials(self) -> set[int]:
        serials: set[int] = set()
        offset = 0
        while ids := self.records.get(limit=_SERIALS_A_FILTER, offset=offset, include=[])["ids"]:
            serials.update(map(_serial, ids))
            offset += len(ids)
        return serials


def _serial(id: str) -> int:
    return int(id.partition(":")[0])


def _filters(serials: Collection[int]) -> list[object]:
    return [{"serial": {"$in": some}} for some in _batches(sorted(serials), _SERIALS_A_FILTER)]


def _batches(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
