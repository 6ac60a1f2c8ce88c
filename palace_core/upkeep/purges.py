"""The second half of an erasure: clearing the copies. It is owed until it has all been done."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from palace_core.clock import Deadline
from palace_core.errors import UnavailableError
from palace_core.files import remove_folder
from palace_core.loading import boundary, log
from palace_core.model import new_id
from palace_core.timeouts import Worker
from palace_core.upkeep import backups, scratch
from palace_core.upkeep.followers import IndexFollower
from palace_core.upkeep.ledger import Ledger
from palace_core.view import View
from palace_core.write import spool

if TYPE_CHECKING:
    from palace_core.engine import Engine

_OWED = "purge:"
_TIMEOUT, _RETRY_TIMEOUT = 10, 60
"""Seconds for a plugin's `purge`."""

_Step = tuple[str, Callable[[], None]]
_Listener = Callable[[str], None]


class Purges:
    def __init__(self, engine: Engine, indexes: Sequence[IndexFollower]) -> None:
        self._engine = engine
        self._indexes = indexes
        self._ledger = Ledger(engine.store, engine.home)
        self._workers: dict[str, Worker] = defaultdict(Worker)

    def owe(self, ids: Sequence[str]) -> None:
        """Call it in the transaction that deletes them, so that a crash cannot lose the debt."""
        self._engine.store.put_marks({_OWED + new_id(): json.dumps({"ids": ids, "done": []})})
        self._ledger.enter(ids)

    @property
    def are_owed(self) -> bool:
        return bool(self._engine.store.marks_under(_OWED) or self._ledger.arrears())

    def settle(self, patience: float, tell: _Listener = log.info) -> list[str]:
        """Do whatever is owed, and say what could not be done. `tell` hears what never can be."""
        engine, deadline = self._engine, Deadline(patience)
        debts = {name: json.loads(debt) for name, debt in engine.store.marks_under(_OWED).items()}
        arrears = self._ledger.arrears()
        if not (debts or arrears):
            return []
        unreached: list[str] = []
        if arrears:
            done = set(arrears.done)
            unreached += self._clear_home(arrears.ids, done, deadline, tell)
            record = partial(self._ledger.record, arrears, done, is_settled=not unreached)
            unreached += _take([("this machine's record of erasures", record)], set())
        if debts:
            unreached += self._pay(debts, deadline, tell)
        if unreached:
            engine.failures.record("erasure", "; ".join(unreached))
        else:
            engine.failures.clear("erasure")
        return unreached

    def _pay(self, debts: dict[str, Any], deadline: Deadline, tell: _Listener) -> list[str]:
        """What needs doing only once, by whichever process comes first."""
        engine = self._engine
        ids = [each for debt in debts.values() for each in debt["ids"]]
        done = set.intersection(*(set(debt["done"]) for debt in debts.values()))
        unreached = _take([("the store", engine.store.scrub)], done)
        if not engine.store.has_many_homes:
            unreached += self._clear_home(ids, done, deadline, tell)
        unreached += _take(engine.links.purges(ids), done)
        engine.store.put_marks(
            {
                name: json.dumps(debt | {"done": sorted(done)}) if unreached else None
                for name, debt in debts.items()
            }
        )
        return unreached

    def _clear_home(
        self, ids: list[str], done: set[str], deadline: Deadline, tell: _Listener
    ) -> list[str]:
        plugins = self._engine.plugins
        unasked = [
            f"plugin {name}: it did not load, so it could not be asked"
            for name in plugins.failed
            if name not in plugins.loaded and f"plugin {name}" not in done
        ]
        return unasked + _take(self._steps_at_home(ids, deadline, tell), done)

    def _steps_at_home(
        self, ids: list[str], deadline: Deadline, tell: _Listener
    ) -> Iterator[_Step]:
        engine = self._engine
        # An index may only mark a deletion, so each is built again from what is left.
        for follower in self._indexes:
            yield f"index {follower.index.name}", partial(_empty, follower, deadline)
        yield "indexes not in use", self._remove_unused_indexes
        if engine.store.has_many_homes:  # the home that visits a link empties only its own
            yield "replicas of linked palaces", engine.links.empty_replicas
        yield "temporary files", partial(scratch.remove_abandoned, engine.home)
        yield "backups", partial(backups.destroy, engine)
        yield "the spool", partial(spool.remove_unreadable, engine)
        # Last, and each with a timeout, so that one which hangs keeps no other place uncleared.
        palace = View(engine, actor="system").palace
        seconds = _RETRY_TIMEOUT if engine.failures.get("erasure") else _TIMEOUT
        for name, hook in engine.plugins.implementations("purge").items():
            purge = partial(_purge, partial(hook, palace=palace, ids=ids), tell)
            yield f"plugin {name}", partial(self._workers[name].run, purge, seconds)

    def _remove_unused_indexes(self) -> None:
        for folder in self._engine.site.folder.glob("*/"):
            if folder.name not in self._engine.indexes:
                remove_folder(folder)


def _take(steps: Iterable[_Step], done: set[str]) -> list[str]:
    """Adds to `done` the places that it clears, and says why it could not clear the others."""
    unreached = []
    for place, purge in steps:
        if place in done:
            continue
        with boundary() as fault:
            purge()
            done.add(place)
        if fault:
            unreached.append(f"{place}: {fault}")
    return unreached


def _purge(hook: Callable[[], object], tell: _Listener) -> None:
    if isinstance(places := hook(), list):
        for place in places:
            tell(str(place))


def _empty(follower: IndexFollower, deadline: Deadline) -> None:
    if not follower.reset(deadline):
        raise UnavailableError("another process is writing to it")
