"""One linked palace: where it is, which scopes it takes, and how it is reached."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from palace_core import NotAllowedError, UnavailableError
from palace_core.plugin import Store, scopes
from palace_core.scopes import CHATS, PROJECTS, ROOT, USERS
from palace_providers.stores.sqlite.store import SqliteStore

DATABASE = "palace.db"


@dataclass(frozen=True)
class LinkedPalace:
    """A project's store, or a shared palace."""

    folder: Path
    scope: str = ROOT
    """The user's scope that is the root over there: a project's, or everything if it is shared."""

    @property
    def kind(self) -> str:
        return "shared" if self.scope == ROOT else "project"

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(ascii((str(self.folder), self.scope)).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        return f"{self.kind} palace {self.folder}"

    def covers(self, scope: str) -> bool:
        """Never a gateway user's or a chat's, under whichever scope a host keeps those."""
        steps = pairwise([ROOT, *scope.split("/")])
        is_guests = any(name in (USERS, CHATS) and above != PROJECTS for above, name in steps)
        return scopes.contains(self.scope, scope) and not is_guests

    def check(self, home: Path) -> None:
        """Checked at every use, since a pull can change what was trusted."""
        if self.folder.resolve() == home:
            raise NotAllowedError(f"{self.folder} is your own store. Link another folder.")
        if self.kind == "project":
            for path in (self.folder, *self.folder.glob(f"{DATABASE}*"), self.folder / "indexes"):
                if path.resolve() != path:
                    raise NotAllowedError(f"{path} is a link to another place. Remove it.")

    @contextmanager
    def opened(self, home: Path, *, create: bool = False) -> Iterator[Store]:
        """Only its database, and only briefly: git may replace the file at any other time."""
        self.check(home)
        if not self.folder.is_dir():
            raise UnavailableError("its folder is missing. Mount it, or create it.")
        if not (create or (self.folder / DATABASE).is_file()):
            raise UnavailableError(f"its {DATABASE} is missing. Mount it, or put it back.")
        with closing(SqliteStore(self.folder / DATABASE, one_file=True)) as store:
            yield store
