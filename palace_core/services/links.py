"""Linked palaces: other stores that are sent copies of memories, and read beside this one."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from palace_core.model import Memory
    from palace_core.recall.hits import Hits
    from palace_core.recall.retriever import Retriever
    from palace_core.upkeep.followers import Follower
    from palace_core.view import View

Search = Callable[["Retriever", "View"], "Hits"]
"""One recall, to be run in another store."""


class Links:
    """The links of one open palace. Without a plugin, it has none."""

    def followers(self) -> Sequence[Follower]:
        """One for each link, to send it copies. They run just after each commit."""
        return ()

    def purges(self, ids: Collection[str]) -> Iterable[tuple[str, Callable[[], None]]]:
        """Each place that may hold copies of these erased memories, and how to clear it."""
        return ()

    def are_read_by(self, view: View) -> bool:
        return False

    def merged(self, own: Hits, view: View, query: str, k: int, search: Search) -> Hits:
        """The best `k` of the user's `own` hits and of those that `search` finds in each link."""
        return own

    def with_prefix(self, view: View, prefix: str) -> list[Memory]:
        """The linked memories whose ids begin like this."""
        return []


@dataclass(frozen=True)
class ProjectStore:
    """The `.palace/` folder of a project."""

    folder: Path
    scope: str | None
    """The scope that it receives copies of. None while it is not trusted."""

    @property
    def is_trusted(self) -> bool:
        return self.scope is not None

    def to_dict(self) -> dict[str, Any]:
        return {"folder": str(self.folder), "scope": self.scope, "trusted": self.is_trusted}


class ProjectStores(Protocol):
    """Makes, finds and trusts the `.palace/` of the project that holds a folder."""

    def find(self, folder: str | os.PathLike[str]) -> ProjectStore | None: ...

    def init(self, folder: str | os.PathLike[str]) -> ProjectStore: ...

    def trust(self, folder: str | os.PathLike[str], revoke: bool) -> ProjectStore: ...
