"""Finds what is wrong with the store and the files around it, and fixes what is safe to fix."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from palace_core import NotAllowedError, StoreError
from palace_core.model import new_id
from palace_core.plugin import (
    EVERYWHERE,
    RECALLABLE,
    Cursor,
    Query,
    StaleCursorError,
    Symptom,
    boundary,
    explained,
)
from palace_core.recall.retriever import Retriever
from palace_core.store.interface import REPAIRED
from palace_core.upkeep.followers import Follower, IndexFollower
from palace_core.upkeep.locks import expired_leases, store_lease
from palace_core.write import spool
from palace_providers.repairs import backups
from palace_providers.stores.sqlite.integrity import RESTORE

if TYPE_CHECKING:
    from palace_core.plugin import View

_FAR_BEHIND = 1000
_NAMED = 10
_WORTH_COMPACTING = 2**20
_ABANDONED_AFTER = 3600
_INDEXED = Query(searchable=True, states=RECALLABLE)


_Case = tuple[Symptom, Callable[[], object]]


class StoreRepairs:
    """These concern the whole store, so a view of part of it can do nothing here."""

    def __init__(self, view: View, retriever: Retriever) -> None:
        if view.areas != EVERYWHERE:
            raise NotAllowedError("Repairs concern the whole store, which this view cannot reach.")
        self._view = view
        self._backend = view.backend
        self._store = view.store
        self._upkeep = retriever.upkeep
        self._vectors = retriever.vectors
        self._reranking = retriever.reranking

    def symptoms(self) -> list[Symptom]:
        damage = self._damage()
        return [damage] if damage else [symptom for symptom, _ in self._cases()]

    def apply(self) -> Path | None:
        self._view.require_trust("repair the store")
        self._backend.require_no_transaction("repair the store")
        if damage := self._damage():
            raise StoreError(f"{damage.message} {damage.remedy}")
        self._upkeep.purges.run(timeout=60)  # first, since it removes every backup
        backup = backups.take(self._backend)
        for _, fix in self._cases():
            fix()
        vectors = self._vectors
        self._upkeep.catch_up(None, embed=vectors is not None and vectors.model.is_installed())
        self._store.scrub()
        return backup

    def _damage(self) -> Symptom | None:
        try:
            faults = self._store.damage()
        except StoreError as error:
            faults = [str(error.__cause__ or error)]
        if not faults:
            return None
        message = f"{self._store.location} is damaged: {' '.join(faults[0].split())}."
        return Symptom("damage", message, RESTORE, is_problem=True)

    def _cases(self) -> Iterator[_Case]:
        """Each is looked for only after the one before has been dealt with."""
        if astray := self._store.astray():
            message = f"Memories whose state disagrees with the log: {astray}."
            fix = "replays the log"
            yield Symptom.repairable("log drift", message, fix, is_problem=True), self._replay
        yield from self._leftovers()
        yield from self._models()
        yield from self._missing_vectors()
        for follower in self._upkeep.indexes:
            yield from self._index(follower)
        if (free := self._store.free_bytes()) >= _WORTH_COMPACTING:
            message = f"The store holds {free / 2**20:.0f} MB of unused space."
            yield Symptom.repairable("unused space", message, "compacts it"), _done_anyway

    def _replay(self) -> None:
        with self._store.transaction():
            self._store.replay()
            self._store.put_marks({REPAIRED: new_id()})
        self._upkeep.reset_indexes()

    def _leftovers(self) -> Iterator[_Case]:
        backend = self._backend
        if self._upkeep.purges.are_pending:
            message = "An erasure has not reached every copy."
            symptom = Symptom.repairable("owed erasure", message, "tries again", is_problem=True)
            yield symptom, _done_anyway
        if spooled := spool.waiting(backend):
            message = f"Captures that wait outside the store: {len(spooled)}."
            symptom = Symptom.repairable("spooled turns", message, "stores them", is_problem=True)
            yield symptom, partial(spool.drain, backend)
        if leases := expired_leases(self._store, backend.now):
            message = f"Work was cut short in {', '.join(leases)}."
            symptom = Symptom.repairable("dead leases", message, "clears the leases")
            yield symptom, partial(self._clear_leases, leases)
        if files := list(_abandoned_files(backend.home)):
            message = f"Temporary files left by a crash: {len(files)}."
            symptom = Symptom.repairable("temporary files", message, "removes them")
            yield symptom, partial(_remove, files)

    def _clear_leases(self, names: list[str]) -> None:
        for name in names:
            with store_lease(self._store, self._backend.now, self._backend.home, name):
                pass  # taking it and letting go leaves alone one that has come back to life

    def _models(self) -> Iterator[_Case]:
        vectors = self._vectors
        for model in (vectors.model if vectors else None, self._reranking.chosen()):
            if model and (damage := model.damage()):
                fix = "downloads it again"
                symptom = Symptom.repairable("damaged model", damage, fix, is_problem=True)
                yield symptom, model.install
        if vectors and (change := vectors.change_of_weights()):
            remedy = "Restore them. If it is another model, rename its folder."
            yield Symptom("damaged model", change, remedy, is_problem=True), _done_anyway

    def _missing_vectors(self) -> Iterator[_Case]:
        embedding, vectors = self._upkeep.embedding, self._vectors
        cursor = embedding.cursor() if embedding else None
        held = self._store.embedded()
        existing = set(self._store.serials(Query()))
        for model, serials in held.items():
            # With no model chosen, as for one quick command, none of them is another's.
            if vectors and model != vectors.model.name:
                message = f"Vectors of {model}, which is not the model in use: {len(serials)}."
                symptom = Symptom.repairable("unused vectors", message, "drops them")
                yield symptom, partial(self._drop_model, model, serials)
            elif orphans := serials - existing:
                message = f"Vectors whose memory is gone: {len(orphans)}."
                symptom = Symptom.repairable("orphan vectors", message, "drops them")
                yield symptom, partial(self._store.drop_vectors, model, orphans)
        if embedding and vectors and cursor:
            lacking = set(self._store.serials(_INDEXED)) - held.get(vectors.model.name, set())
            refused = {serial: id for serial, id in vectors.refused().items() if serial in lacking}
            if missing := self._settled(lacking - refused.keys(), cursor):
                message = f"Memories that have lost their vectors: {len(missing)}."
                fix = "makes them again"
                symptom = Symptom.repairable("missing vectors", message, fix, is_problem=True)
                yield symptom, embedding.rewind
            if refused:
                message = (
                    f"Memories on which the model failed, found only by keywords: {len(refused)}."
                )
                symptom = Symptom.repairable("refused texts", message, "tries them again")
                symptom = replace(symptom, ids=tuple(refused.values())[:_NAMED])
                yield symptom, partial(self._embed_again, embedding)

    def _embed_again(self, embedding: Follower) -> None:
        embedding.rewind()
        self._reset_vector_indexes()  # which have gone past these memories

    def _drop_model(self, model: str, serials: set[int]) -> None:
        with self._store.transaction():
            self._store.drop_vectors(model, serials)
            # So that going back to that model makes them again.
            self._store.put_marks({f"cursor:model:{model}": None})
        self._reset_vector_indexes()

    def _reset_vector_indexes(self) -> None:
        for follower in self._upkeep.indexes:
            if follower.index.reads == "vectors":
                follower.reset(self._backend.deadline(60))

    def _index(self, follower: IndexFollower) -> Iterator[_Case]:
        name, wrong, backlog = follower.index.name, set[int](), 0
        with boundary() as fault:
            cursor, held = follower.cursor(), follower.index.serials()
            if held is not None:
                wrong = self._settled(held ^ set(self._store.serials(_INDEXED)), cursor)
            if follower.index.reads == "vectors" and self._vectors:
                wrong -= self._vectors.refused().keys()
            backlog = follower.backlog()
        if fault or wrong:
            how = (
                "cannot be read." if fault else f"disagrees with the store. Memories: {len(wrong)}."
            )
            message = f"The index {name} {how}"
            symptom = Symptom.repairable("index drift", message, "rebuilds it", is_problem=True)
            yield symptom, partial(follower.reset, self._backend.deadline(60))
        elif backlog >= _FAR_BEHIND:
            message = f"The index {name} is {backlog:,} events behind."
            yield Symptom.repairable("index behind", message, "catches it up"), _done_anyway

    def _settled(self, serials: set[int], cursor: Cursor) -> set[int]:
        """Without those that have changed since `cursor`, whose turn has yet to come."""
        try:
            return serials - self._store.changed_since(cursor)
        except StaleCursorError:  # its owner will start again by itself
            return set()


def _done_anyway() -> None:
    """Every repair settles erasures, catches up and compacts."""


def _abandoned_files(home: Path) -> Iterator[Path]:
    """Those of `write_atomically`, too old for anyone to be writing them still."""
    for folder in ("spool", "indexes"):
        for path in (home / folder).rglob(f".*.json.{'?' * 8}"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
                    yield path


def _remove(files: list[Path]) -> None:
    for path in files:
        with explained("remove", path):
            path.unlink(missing_ok=True)
