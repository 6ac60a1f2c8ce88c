"""The store as a remote caller sees it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import cast

from palace_core.model import Memory
from palace_core.store.interface import Store
from palace_core.store.query import Facet, Query

HIDDEN_FOLDER = "…/"
"""Stands for the folder of a source, as in "…/notes.md"."""


class WithoutFolders:
    """The store, with each file named without its folder, whichever tool comes to show it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @classmethod
    def around(cls, store: Store) -> Store:
        return cast(Store, cls(store))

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
