"""Passes over files, and waits for the next change. An event only says when to look."""

import hashlib
import json
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from palace_core import IngestReport, InvalidInputError, Palace, PalaceError
from palace_providers.workspaces import ingestion, registry, syncing
from palace_providers.workspaces.report import Change

POLL_SECONDS = 10
SWEEP_SECONDS = 300
"""Between passes that nothing prompted. A network drive sends no events."""
_TICK_MS = 500
_QUIET_MS = 200
_GENERATED = ("node_modules", "__pycache__")


class Stop(Protocol):
    """An event that tells a watcher to stop."""

    def is_set(self) -> bool: ...


@dataclass(frozen=True)
class Job:
    """What to watch, and how. With no paths, it is the known workspaces."""

    paths: tuple[Path, ...] = ()
    scope: str | None = None
    tags: tuple[str, ...] = ()
    allow_empty: bool = False
    syncs: bool = False
    """Each pass also writes excerpts of memory into the workspaces."""
    polls: bool = False
    interval: float | None = None

    def __post_init__(self) -> None:
        if self.paths and self.syncs:
            raise InvalidInputError("--sync is for workspaces. Leave out the paths, or --sync.")
        if not self.paths and (self.scope or self.tags or self.allow_empty):
            raise InvalidInputError("--scope, --tag and --allow-empty need a path to watch.")
        if self.interval is not None and not 0 < self.interval < float("inf"):
            raise InvalidInputError("The interval must be a number of seconds above 0.")

    @property
    def id(self) -> str:
        what = json.dumps([sorted(map(str, self.paths)), self.scope])
        return hashlib.sha256(what.encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Pass:
    """One look at one path or workspace."""

    path: Path
    report: IngestReport | None = None
    changes: tuple[Change, ...] = ()
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        counts = self.report.to_dict() if self.report else {}
        changes = [vars(change) for change in self.changes]
        return {"path": str(self.path), "error": self.error, "changes": changes} | counts


class Watcher:
    """Runs a job once, or whenever its files change."""

    def __init__(self, palace: Palace, job: Job) -> None:
        self._palace = palace
        self._job = job
        self.fallback: str | None = None
        """Why it polls, though it was not asked to."""

    @property
    def polls(self) -> bool:
        return self._job.polls or self.fallback is not None

    def once(self, only: Collection[Path] | None = None) -> list[Pass]:
        """A path that fails stops no other, and nothing of it is forgotten."""
        passes = []
        for root, work in self._roots().items():
            if only is None or root in only:
                try:
                    passes.append(work())
                except (PalaceError, OSError) as error:
                    passes.append(Pass(root, error=str(error)))
        return passes

    def run(self, stop: Stop) -> Iterator[list[Pass]]:
        """Yields after each pass, the first of which is over everything."""
        while not (stop.is_set() or self.polls):
            try:
                yield from self._notified(stop)
            except FileNotFoundError:
                time.sleep(_TICK_MS / 1000)  # a folder went just as its watch began
            except (ImportError, OSError, RuntimeError) as error:
                self.fallback = str(error) or type(error).__name__
        while not stop.is_set():
            yield self.once()
            due = time.monotonic() + (self._job.interval or POLL_SECONDS)
            while not stop.is_set() and (left := due - time.monotonic()) > 0:
                time.sleep(min(left, _TICK_MS / 1000))

    def _notified(self, stop: Stop) -> Iterator[list[Pass]]:
        """Ends when there is something else to watch, as when a drive comes back."""
        from watchfiles import watch

        watched, due = self._watched(), 0.0
        events = watch(
            *watched,
            watch_filter=None,  # a filter would let busy files that are ignored stop the ticks
            step=_QUIET_MS,
            stop_event=stop,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            recursive=bool(self._job.paths),
            ignore_permission_denied=True,
        )
        # The first pass follows the first tick, so no change can fall before the watch begins.
        with closing(events):
            for changes in events:
                if self._watched() != watched:
                    return
                if time.monotonic() >= due:
                    yield self.once()
                    due = time.monotonic() + (self._job.interval or SWEEP_SECONDS)
                elif changes and (touched := self._touched([Path(path) for _, path in changes])):
                    yield self.once(touched)

    def _roots(self) -> dict[Path, Callable[[], Pass]]:
        if self._job.paths:
            return {path: partial(self._ingest, path) for path in self._job.paths}
        return {w.folder: partial(self._take_in, w) for w in registry.workspaces(self._palace)}

    def _ingest(self, path: Path) -> Pass:
        job = self._job
        report = self._palace.ingest(
            path, scope=job.scope, tags=job.tags, allow_empty=job.allow_empty, wait=False
        )
        return Pass(path, report)

    def _take_in(self, workspace: registry.Workspace) -> Pass:
        taken = syncing.take_in(self._palace, workspace)
        changes = [taken.soul]
        if self._job.syncs:
            parts = [part for part in registry.PARTS if part != "soul"]
            changes += syncing.sync(self._palace, [workspace], parts=parts).changes
        return Pass(workspace.folder, taken.notes, tuple(replace(c, diff=()) for c in changes))

    def _watched(self) -> dict[Path, tuple[int, int]]:
        """Each with its identity, since a watch does not outlive what is replaced or unmounted."""
        paths = list(self._job.paths)
        for workspace in () if paths else registry.workspaces(self._palace):
            with suppress(OSError):
                paths += ingestion.folders(workspace)
        watched = {}
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                watched[path] = status.st_dev, status.st_ino
        return watched

    def _touched(self, paths: list[Path]) -> set[Path]:
        return {root for root in self._roots() if any(self._matters(root, p) for p in paths)}

    def _matters(self, root: Path, path: Path) -> bool:
        if not path.is_relative_to(root) or path.is_relative_to(self._palace.home):
            return False
        if not self._job.paths:
            return path.suffix.lower() == ".md"
        parts = path.relative_to(root).parts
        is_skipped = (part.startswith(".") or part in _GENERATED for part in parts)
        return path.name == ".gitignore" or not any(is_skipped)
