"""Which watchers are running, and how to stop them.

A watcher is alive while it holds its lock, and stops when a file asks it to. No process id is
trusted, so neither a crash nor a reused id can mislead, and it is the same on every system.
"""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from palace_core import ConflictError, Palace, UnavailableError
from palace_core.plugin import Deadline, explained, make_private_folder, write_atomically
from palace_providers.watching.watcher import Job, Pass

_PROBE_SECONDS = 0.5
"""A look at the status holds a free lock for an instant."""


@dataclass
class State:
    """What a running watcher publishes for `palace watch --status`."""

    id: str
    pid: int
    paths: list[str]
    """None listed means the workspaces."""
    scope: str | None
    started: str
    polls: bool = False
    last_pass: str | None = None
    problems: dict[str, str] = field(default_factory=dict)
    """By path or workspace."""


class Running:
    """A watcher's side: it tells its state, and `is_set` once it has been asked to stop."""

    def __init__(self, palace: Palace, job: Job) -> None:
        self._palace = palace
        self._file = _folder(palace.home) / f"{job.id}.json"
        self._stopping = threading.Event()
        self.state = State(job.id, os.getpid(), list(map(str, job.paths)), job.scope, self._now())

    def is_set(self) -> bool:
        return self._stopping.is_set() or self._file.with_suffix(".stop").exists()

    def set(self) -> None:
        self._stopping.set()

    def note(self, passes: list[Pass], polls: bool) -> None:
        self.state.polls, self.state.last_pass = polls, self._now()
        for each in passes:
            waiting = (f"{c.path}: {c.detail}" for c in each.changes if c.needs_a_person)
            self.state.problems.pop(str(each.path), None)
            if problem := each.error or " ".join(waiting):
                self.state.problems[str(each.path)] = problem
        with suppress(OSError):  # on Windows, while the status is being read
            self._save()

    @contextmanager
    def alone(self) -> Iterator[None]:
        make_private_folder(self._file.parent)
        lock = FileLock(self._file.with_suffix(".lock"))
        try:
            lock.acquire(timeout=_PROBE_SECONDS)
        except Timeout:
            raise ConflictError(
                "That is already being watched. See `palace watch --status`, or stop it with "
                "`palace watch --stop`."
            ) from None
        try:
            with explained("write", self._file):
                self._file.with_suffix(".stop").unlink(missing_ok=True)
                self._save()
            yield
        finally:
            with suppress(OSError):
                self._file.unlink()
            lock.release()

    def _save(self) -> None:
        write_atomically(self._file, json.dumps(asdict(self.state)).encode("ascii"))

    def _now(self) -> str:
        return self._palace.now().isoformat(timespec="seconds")


def running(home: Path) -> list[State]:
    states = []
    for file in sorted(_folder(home).glob("*.json")):
        with suppress(FileNotFoundError):  # it has just stopped
            if _is_alive(file):
                states.append(State(**json.loads(file.read_bytes())))
    return states


def stop(home: Path, id: str | None = None, timeout: float = 60) -> list[State]:
    """Stop one watcher or all of them, and wait until each has finished its pass."""
    stopped = [state for state in running(home) if id in (None, state.id)]
    files = [_folder(home) / f"{state.id}.stop" for state in stopped]
    for file in files:
        file.touch()
    deadline = Deadline(timeout)
    while any(map(_is_alive, files)):
        if not deadline.pause():
            raise UnavailableError("A watcher is still in a pass. It will stop when that is done.")
    return stopped


def _is_alive(file: Path) -> bool:
    try:
        with FileLock(file.with_suffix(".lock"), blocking=False):
            return False
    except Timeout:
        return True


def _folder(home: Path) -> Path:
    return home / "locks" / "watchers"
