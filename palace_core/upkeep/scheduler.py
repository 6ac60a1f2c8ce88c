"""Lists, configures and runs systems, and keeps the history of their runs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from palace_core import checks
from palace_core.clock import Deadline
from palace_core.errors import InvalidInputError, NotAllowedError, StoreError
from palace_core.interfaces import OutOfTime
from palace_core.model import Event, Memory
from palace_core.plugin_loader import boundary
from palace_core.scopes import EVERYWHERE
from palace_core.state import State
from palace_core.store import Query, StaleCursorError
from palace_core.store.interface import DISPOSABLE_MARKS
from palace_core.upkeep.followers import SystemFollower
from palace_core.upkeep.locks import LeaseLostError

if TYPE_CHECKING:
    from palace_core.view import View

_KEPT_RUNS = 20
_KEPT_LINES = 2000
_PREVIEWED = 50
_RETRY_FAILED = timedelta(hours=1)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Run:
    """One run of a system."""

    system: str
    at: datetime
    outcome: str
    """One of "done", "failed", "unfinished" (it goes on next time) or "busy" (elsewhere)."""
    report: tuple[str, ...] = ()
    """What the system said of its work."""
    preview: tuple[str, ...] = ()
    """Of a dry run: the first changes that it would have made."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"at": self.at.isoformat()}


@dataclass(frozen=True)
class Schedule:
    """When a system runs, and how far behind it is."""

    name: str
    description: str
    enabled: bool
    every: timedelta | None
    """None: it follows every write."""
    last_run: datetime | None
    is_due: bool
    backlog: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "every": self.every and self.every.total_seconds(),
            "last_run": self.last_run and self.last_run.isoformat(),
        }


class Systems:
    """A system sees the whole store, so a view of part of it can do nothing here."""

    def __init__(self, view: View, systems: Sequence[SystemFollower]) -> None:
        if view.areas != EVERYWHERE:
            raise NotAllowedError("Systems work on the whole store, which this view cannot reach.")
        self._view = view
        self._backend = view.backend
        # A report may quote a memory, so an erasure takes the history with it.
        self._runs = State(view.backend.store, f"{DISPOSABLE_MARKS}runs")
        self._followers = {each.system.name: each for each in systems}

    def all(self) -> list[Schedule]:
        return [self._schedule(follower) for follower in self._followers.values()]

    def configure(
        self, name: str, *, enabled: bool | None = None, every: timedelta | str | None = None
    ) -> Schedule:
        """For every process on this store. `every` may be like "30m", "6h", "1d" or "2w"."""
        follower, changes = self._find(name), dict[str, object]()
        if not follower.system.tunable:
            self._view.require_trust(f"configure the system {name}")
        if enabled is not None:
            changes["enabled"] = checks.flag("enabled", enabled)
        if every is not None:
            changes["every"] = _period(every).total_seconds()
        with self._backend.store.transaction():
            follower.save_plan(**changes)
        return self._schedule(follower)

    def history(self, name: str) -> list[Run]:
        """Its last runs, newest first."""
        runs = self._runs.get(self._find(name).name, [])
        return [Run(name, datetime.fromisoformat(at), how, tuple(said)) for at, how, said in runs]

    def run(self, name: str, *, dry_run: bool = False, timeout: float | None = None) -> Run:
        """Now, due or not. A dry run changes nothing, and holds up other writers while it lasts."""
        self._backend.require_no_transaction("run a system")
        follower = self._find(name)
        if self._view.actor == "agent" and not (follower.enabled or follower.system.tunable):
            self._view.require_trust("run a system that is switched off")
        return self._run(follower, self._backend.deadline(timeout), dry_run)

    def maintain(self, *, dry_run: bool = False, timeout: float | None = None) -> list[Run]:
        """Run those that are due. One that fails stops no other."""
        self._backend.require_no_transaction("run systems")
        return self._run_due(self._backend.deadline(timeout), dry_run)

    def _run_due(
        self, deadline: Deadline, dry_run: bool = False, unasked: bool = False
    ) -> list[Run]:
        runs = []
        for follower in sorted(self._followers.values(), key=lambda each: each.system.order):
            if deadline.passed or not self._is_due(follower):
                continue
            has_failed = self._backend.failures.within(follower.name, _RETRY_FAILED)
            if not (unasked and (has_failed or follower.every is None)):
                runs.append(self._run(follower, deadline, dry_run, only_if_due=True))
        return runs

    def _find(self, name: str) -> SystemFollower:
        if name not in self._followers:
            raise checks.unknown_name("system", str(name), self._followers)
        return self._followers[name]

    def _schedule(self, follower: SystemFollower) -> Schedule:
        return Schedule(
            name=follower.system.name,
            description=(follower.system.__doc__ or "").strip().partition("\n")[0],
            enabled=follower.enabled,
            every=follower.every,
            last_run=follower.last_run,
            is_due=self._is_due(follower),
            backlog=follower.backlog(),
        )

    def _is_due(self, follower: SystemFollower) -> bool:
        if not follower.enabled:
            return False
        if follower.every is None:
            return follower.backlog() > 0
        # A new store is left alone for one period.
        since = follower.last_run or next((e.at for e in self._backend.store.events(limit=1)), None)
        # Either way round, so that one run under a wrong clock does not put it off for years.
        return since is not None and abs(self._backend.now() - since) >= follower.every

    def _run(
        self, follower: SystemFollower, deadline: Deadline, dry_run: bool, only_if_due: bool = False
    ) -> Run:
        backend, said = self._backend, list[str]()
        run = Run(follower.system.name, backend.now(), "unfinished")
        with boundary() as fault, suppress(OutOfTime, LeaseLostError), follower.lease() as lease:
            if lease is None or (only_if_due and not self._is_due(follower)):
                return replace(run, outcome="busy")
            if not dry_run:
                follower.run_through(lease, deadline, said.append, dry_run=False)
                run = replace(run, outcome="done")
            else:
                with backend.dry_run():
                    before = backend.store.head()
                    follower.run_through(lease, deadline, said.append, dry_run=True)
                    changes = backend.store.events(before, limit=_PREVIEWED)
                    run = replace(run, outcome="done", preview=tuple(map(self._describe, changes)))
        if fault:
            run, said = replace(run, outcome="failed"), [*said, str(fault)]
        run = replace(run, report=tuple(checks.repaired(line) for line in dict.fromkeys(said)))
        if not dry_run:
            self._record(follower, run)
        return run

    def _describe(self, event: Event) -> str:
        memory = self._backend.store.first(Query(serials=[event.serial]))
        return f"{event.type} {memory.kind}: {memory.text[:120]}" if memory else event.type

    def _record(self, follower: SystemFollower, run: Run) -> None:
        backend = self._backend
        if run.outcome == "failed":
            backend.failures.record(follower.name, run.report[-1])
        elif run.outcome == "done":
            backend.failures.clear(follower.name)
        with suppress(StoreError), backend.store.transaction():
            runs = [[run.at.isoformat(), run.outcome, run.report[-_KEPT_LINES:]]]
            self._runs[follower.name] = [*runs, *self._runs.get(follower.name, [])][:_KEPT_RUNS]


def run_unasked(view: View, systems: Sequence[SystemFollower], deadline: Deadline) -> list[Run]:
    """The background thread's share: the periodic systems that are due, unless they just failed."""
    return Systems(view, systems)._run_due(deadline, unasked=True)


def has_passed(view: View, systems: Sequence[SystemFollower], name: str, memory: Memory) -> bool:
    """Whether that system's cursor is beyond the memory's arrival. False if there is no system."""
    store = view.store
    follower = next((each for each in systems if each.system.name == name), None)
    arrivals = [e for e in store.events_of(memory.serial) if e.type in ("stored", "released")]
    with suppress(StaleCursorError):
        if follower and arrivals:
            return not store.events(follower.cursor(), through=arrivals[-1].cursor, limit=1)
    return False


def _period(every: object) -> timedelta:
    period = every
    if isinstance(every, str) and (found := re.fullmatch(r"\s*(\d{1,5})\s*([mhdw])\s*", every)):
        period = timedelta(**{_UNITS[found[2]]: int(found[1])})
    if not isinstance(period, timedelta) or period <= timedelta(0):
        raise InvalidInputError(f"{every!r:.80} is not a period. Write it like 30m, 6h, 1d or 2w.")
    return period
