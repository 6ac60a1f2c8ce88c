"""A view for a caller on another machine, who must learn nothing about this one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, cast

from palace_core import scopes
from palace_core.agents.callers import CHATS, USERS
from palace_core.errors import ConflictError, InvalidInputError, NotAllowedError, NotFoundError
from palace_core.model import Memory
from palace_core.recall.desk import Desk
from palace_core.store import Query, Store
from palace_core.store.query import Facet

if TYPE_CHECKING:
    from palace_core.view import View

CALLERS_FAULTS = (ConflictError, InvalidInputError, NotAllowedError, NotFoundError)
"""Their messages are about the request. Any other may name a path, an address or a setting."""

UNAVAILABLE = "The server could not do that. Try again later; its `palace status` says why."

HIDDEN_FOLDER = "…/"
"""Stands for the folder of a source, as in "…/notes.md"."""


def remote_view(view: View, read_only: bool) -> View:
    engine = copy(view.engine)  # it shares the plugins, the indexes and the upkeep
    engine.tools = view.engine.tools
    engine.store = cast(Store, _WithoutFolders(view.engine.store))
    # Remote callers share a desk of their own, as the other has memories with their folders.
    engine.desk = engine.remote_desk = view.engine.remote_desk or Desk(engine.store)
    view.engine.remote_desk = engine.desk
    # As for the owner's own agents, other people's memories are out of reach.
    others = tuple(scopes.join(view.scope, family) for family in (USERS, CHATS))
    everyone = view.areas == scopes.EVERYWHERE
    return replace(
        view,
        engine=engine,
        areas=(scopes.Area(view.scope, without=others),) if everyone else view.areas,
        actor="agent" if view.actor == "person" else view.actor,
        project=None,
        reads_shared=False,
        serves_a_model=True,
        is_remote=True,
        is_read_only=read_only or view.is_read_only,
    )


def without_cause(message: str) -> str:
    """A note's or a part's name up to its colon. What follows is a path, a model or an error."""
    start, colon, _ = message.partition(":")
    return start + "." if colon and message.endswith(".") else start


class _WithoutFolders:
    """The store, with each file named without its folder, whichever tool comes to show it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __getattr__(self, name: str) -> object:
        return getattr(self._store, name)

    def memories(self, query: Query) -> list[Memory]:
        return list(map(_shown, self._store.memories(query)))

    def first(self, query: Query) -> Memory | None:
        return (memory := self._store.first(query)) and _shown(memory)

    def stream(self, query: Query, page: int = 500) -> Iterator[Memory]:
        return map(_shown, self._store.stream(query, page))

    def tally(self, query: Query, by: Facet) -> dict[str, int]:
        counts = Counter[str]()
        for value, count in self._store.tally(query, by).items():
            counts[_file_name(value) if by == "source" else value] += count
        return dict(counts)


def _shown(memory: Memory) -> Memory:
    return replace(memory, source=_file_name(memory.source)) if memory.source else memory


def _file_name(source: str) -> str:
    path = PureWindowsPath(source)  # which reads both kinds
    return HIDDEN_FOLDER + path.name if path.root else source
