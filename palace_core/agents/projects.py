"""Which project a folder is. A project keeps its name across moves, clones and git worktrees."""

from __future__ import annotations

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from palace_core import checks
from palace_core.agents import pausing
from palace_core.errors import StoreError
from palace_core.git import repository_of, root_of, run_git
from palace_core.scopes import PROJECTS, scope_of
from palace_core.store.interface import SCOPE_MARKS
from palace_core.write import spool

if TYPE_CHECKING:
    from palace_core.backend import Backend

_REMOTE = re.compile(
    r"(?:[\w+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?|(?:[^/]*@)?([^/:\\]{2,})(?::|(?=/)))/*(.+)"
)
"""A host and a path, without the scheme, credentials or port."""
_KEPT_WORKTREES = 200


@dataclass(frozen=True)
class _Known:
    name: str
    folders: list[str]
    first_commit: str | None
    origin: str | None
    worktrees: list[str] = field(default_factory=list)
    """Kept after they are removed, as logs outlive them."""


def project_of(backend: Backend, folder: str | os.PathLike[str]) -> str | None:
    place = Path(folder).expanduser().resolve()
    root, repository = root_of(place)
    if root is None:
        return None
    known = _all_known(backend)
    here = next((each for each in known if str(root) in each.folders), None)
    if repository is None:
        if settled := here or (None if place.exists() else _of_removed(place, known)):
            return settled.name
        found = _Known(checks.repaired(root.name), [str(root)], None, None)
    else:
        found = _repository(root, here)
    records = _place(found, known)
    if any(record not in known for record in records):
        # If that fails, it gets the same name next time.
        with suppress(StoreError), spool.lock_timeout(backend), backend.store.transaction():
            records = _place(found, _all_known(backend))
            backend.store.put_marks(
                {SCOPE_MARKS + scope_of(PROJECTS, r.name): json.dumps(asdict(r)) for r in records}
            )
    return records[0].name


def repositories(backend: Backend, scope: str) -> list[Path]:
    """The checkouts of the project with this scope that are on this machine, and not paused."""
    if not (saved := backend.store.mark(SCOPE_MARKS + scope)):
        return []
    known = _Known(**json.loads(saved))
    return [
        folder
        for folder in map(Path, known.folders)
        if repository_of(folder) == folder and not _is_another(folder, known)
        if not pausing.is_paused(backend.store, folder)
    ]


def _repository(root: Path, here: _Known | None) -> _Known:
    if here and here.first_commit and not _lacks(root, here.first_commit):
        first_commit: str | None = here.first_commit  # finding it walks the whole history
    else:
        first_commit = _git(root, "rev-list", "--max-parents=0", "HEAD")
        # In a history too long to walk in time, any old commit tells the repository from another.
        first_commit = first_commit or _git(root, "rev-parse", "--verify", "HEAD~1000")
    name = checks.repaired(root.name)
    return _Known(name, [str(root)], first_commit, _origin(root), _worktrees(root))


def _origin(root: Path) -> str | None:
    return _address(_git(root, "config", "remote.origin.url"))


def _address(url: str | None) -> str | None:
    """The same by SSH and by HTTPS, with or without `.git`. A folder stays as it is."""
    if not url or url.startswith(".") or not (remote := _REMOTE.fullmatch(url)):
        return url and url.removeprefix("file://")
    host = (remote[1] or remote[2]).removeprefix("ssh.").removeprefix("www.")
    return f"{host}/{remote[3].rstrip('/').removesuffix('.git')}".lower()


def _worktrees(root: Path) -> list[str]:
    found = []
    for pointer in sorted(root.glob(".git/worktrees/*/gitdir")):
        with suppress(OSError, ValueError):
            target = pointer.parent / pointer.read_text(encoding="utf-8").strip()
            found.append(str(target.resolve().parent))
    return found


def _of_removed(folder: Path, known: list[_Known]) -> _Known | None:
    """The project of which this folder, now gone, was a worktree."""
    for each in known:
        unpruned = (path for root in each.folders for path in _worktrees(Path(root)))
        if any(map(folder.is_relative_to, (*each.worktrees, *unpruned))):
            return each
    # Hosts name theirs after the repository: worktrees/ID/app, worktrees/app/ID, app.worktrees/ID.
    marked = next((n for n, part in enumerate(folder.parts) if part.endswith("worktrees")), None)
    parts = () if marked is None else folder.parts[marked : marked + 3]
    names = {part.removesuffix("worktrees").rstrip(".-_") for part in parts}
    named = [e for e in known if e.first_commit and names & {Path(f).name for f in e.folders}]
    return named[0] if len(named) == 1 else None


def project_of_session(
    backend: Backend, folder: str | os.PathLike[str], session: str
) -> str | None:
    """The first project that the session was in, wherever its agent has gone since."""
    mark = f"project:{_digest(session)}"
    # A digest, so that erasing the project leaves no name behind.
    if pinned := spool.marks(backend, [mark]).get(mark):
        for known in _all_known(backend):
            if _digest(known.name) == pinned:
                return known.name
    name = project_of(backend, folder)
    if name and _digest(name) != pinned:
        with suppress(StoreError):  # an unwritable store can still be read
            spool.put_marks(backend, {mark: _digest(name)})
    return name


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:24]


def _all_known(backend: Backend) -> list[_Known]:
    marks = backend.store.marks_under(f"{SCOPE_MARKS}{PROJECTS}/")
    return [_Known(**json.loads(marks[name])) for name in sorted(marks)]


def _place(found: _Known, known: list[_Known]) -> list[_Known]:
    """The record of the project that `found` is, and then of any whose folder it has taken."""
    (folder,) = found.folders
    here = [each for each in known if folder in each.folders]
    gone = [
        e for e in here if e.first_commit != found.first_commit and _is_another(Path(folder), e)
    ]
    left = [replace(e, folders=[f for f in e.folders if f != folder]) for e in gone]
    same = [each for each in here if each not in gone]
    for match in same or [each for each in known if each not in gone and _is_same(found, each)]:
        others = [each for each in match.folders if each != folder and Path(each).exists()]
        record = _Known(
            match.name,
            match.folders if same else [*others, folder],
            found.first_commit or match.first_commit,
            found.origin or match.origin,
            list(dict.fromkeys([*match.worktrees, *found.worktrees]))[-_KEPT_WORKTREES:],
        )
        return [record, *left]
    names = (found.name if n == 1 else f"{found.name}-{n}" for n in count(1))
    name = next(name for name in names if all(name != each.name for each in known))
    return [replace(found, name=name), *left]


def _is_same(found: _Known, known: _Known) -> bool:
    """A first commit alone is not enough: projects made from one template share it."""
    if found.origin and found.origin == _address(known.origin):  # a shallow clone lacks that commit
        return True
    has_moved = not any(Path(folder).exists() for folder in known.folders)
    if known.first_commit is None:
        return has_moved and any(Path(folder).name == found.name for folder in known.folders)
    return found.first_commit == known.first_commit and (has_moved or found.origin in known.folders)


def _is_another(root: Path, known: _Known) -> bool:
    """Whether some other repository now stands where the project's did."""
    if not (known.first_commit and _lacks(root, known.first_commit)):
        return False
    return known.origin is None or _origin(root) != _address(known.origin)


def _lacks(root: Path, commit: str) -> bool:
    """False unless git says so."""
    return _git(root, "rev-list", "--ignore-missing", "--no-walk", "--count", commit, "--") == "0"


def _git(root: Path, *arguments: str) -> str | None:
    return min((run_git(root, *arguments) or "").splitlines(), default=None)
