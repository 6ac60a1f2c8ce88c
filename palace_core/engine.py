"""Builds the parts of one open palace, gives each what it needs, and closes them."""

from __future__ import annotations

import atexit
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from palace_core import choosing
from palace_core.agents import outages
from palace_core.agents.tools import Tool, registered_tools
from palace_core.backend import Backend
from palace_core.chat import Chat, ChatFunction, ChatModel, as_model
from palace_core.clock import Clock
from palace_core.context import sections
from palace_core.embedding.reranking import Reranking
from palace_core.embedding.vectors import Vectors
from palace_core.exiting import wait_for_models
from palace_core.files import make_private_folder, make_private_home
from palace_core.interfaces import Site
from palace_core.linked import search as linked
from palace_core.linked.links import Links
from palace_core.model import Memory
from palace_core.plugins import Plugins
from palace_core.recall.hits import Hits
from palace_core.recall.retriever import Options, Retriever
from palace_core.settings import Config
from palace_core.store import Query, Store
from palace_core.upkeep.runner import Upkeep
from palace_core.view import View

if TYPE_CHECKING:
    from palace_core.palace import Palace


class Engine:
    """The parts that the views of one open palace share."""

    def __init__(
        self,
        home: Path,
        config: Config,
        plugins: Plugins,
        store: Store,
        clock: Clock,
        make_palace: Callable[[Engine, View], Palace],
        chat: ChatModel | None = None,
        owner: Engine | None = None,
    ) -> None:
        """With an `owner` it holds a linked palace's replica, in which no hook or system runs."""
        self._make_palace = make_palace
        self._is_replica = owner is not None
        self.backend = backend = Backend(home, config, plugins, store, clock, callbacks=self)
        settings, failures = config.settings, backend.failures
        self.vectors: Vectors | None
        self.reranking: Reranking
        if owner:
            self.vectors = owner.vectors and owner.vectors.for_store(store, failures)
            self.reranking = owner.reranking
        else:
            model = choosing.embedder(plugins, config)
            self.vectors = Vectors(model, store, failures, settings) if model else None
            self.reranking = Reranking(
                partial(choosing.reranker, plugins, config), settings, failures
            )
        self.chat = Chat(chat, failures, backend.now)
        self.links = Links(backend, None if owner else settings.shared_palace, self._open_replica)
        site = Site(home / "indexes", store, self.vectors, self._is_replica)
        self.upkeep = Upkeep(backend, site, choosing.indexes(plugins, config, site), self.links)
        # A remote caller has a cache of its own, as the other holds memories with their folders.
        self._retrievers = {
            is_remote: Retriever(backend, each, self.vectors, self.reranking, self.upkeep)
            for is_remote, each in ((False, store), (True, backend.masked_store))
        }

    @classmethod
    def open(
        cls,
        home: Path,
        arguments: Mapping[str, Any],
        given: Iterable[object],
        clock: Clock,
        chat: ChatModel | ChatFunction | None,
        make_palace: Callable[[Engine, View], Palace],
    ) -> Engine:
        config = Config(home, arguments)
        plugins = Plugins(given, config.settings.disabled_plugins)
        model = choosing.chat_model(plugins, config) if chat is None else as_model(chat)
        make_private_home(home)
        store = choosing.store(plugins, home, config.settings.database_url)
        try:
            engine = cls(home, config, plugins, store, clock, make_palace, model)
        except BaseException:
            store.close()
            raise
        _OPEN.add(engine)
        return engine

    def _open_replica(self, home: Path) -> Engine:
        make_private_folder(home)
        own = self.backend
        store = choosing.store(own.plugins, home, url=None)
        return Engine(home, own.config, own.plugins, store, own.now, self._make_palace, owner=self)

    def close(self) -> None:
        _OPEN.discard(self)
        self.upkeep.stop()
        self.links.close()
        self.upkeep.close_indexes()
        if not self._is_replica:  # whose models are its owner's
            if self.vectors:
                self.vectors.close()
            self.reranking.close()
        self.backend.store.close()

    @cached_property
    def tools(self) -> list[Tool]:
        return registered_tools(self.backend.plugins)

    def retriever(self, view: View) -> Retriever:
        return self._retrievers[view.is_remote]

    def search(self, view: View, query: str, k: int, allowed: Query, options: Options) -> Hits:
        """Recall, in this store and in the linked palaces that the view reads."""
        from palace_core.graph.aliases import aliases_for  # these need numpy
        from palace_core.recall.search import recall

        def search(retriever: Retriever, view: View, allowed: Query) -> Hits:
            return recall(retriever, view, query, k, allowed, options, partial(aliases_for, view))

        return linked.merged(self.links, self.retriever(view), view, query, k, allowed, search)

    def wake_up(
        self,
        view: View,
        personal: View,
        request: sections.ContextRequest,
        omit: Callable[[Memory], bool] | None = None,
    ) -> sections.Context:
        self.upkeep.prepare_context()
        from_project = partial(linked.on_waking, self.links, view)
        return sections.wake_up(view, personal, request, from_project, omit)

    # The `Callbacks` of its backend

    def palace_of(self, view: View) -> Palace:
        return self._make_palace(self, view)

    def after_commit(self) -> None:
        self.upkeep.after_commit()

    def wake(self) -> None:
        self.upkeep.wake()

    def find_linked(self, view: View, prefix: str) -> list[Memory]:
        return linked.with_prefix(self.links, view, prefix)

    def place_spooled(self, turns: list[dict[str, Any]], context: Mapping[str, Any]) -> object:
        return outages.sorted_out(self.backend, turns, context)

    def owe_purge(self, ids: Sequence[str]) -> None:
        self.upkeep.purges.owe(ids)

    def purge(self, tell: Callable[[str], None]) -> list[str]:
        return self.upkeep.purges.settle(timeout=60, tell=tell)


_OPEN: weakref.WeakSet[Engine] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for engine in list(_OPEN):
        engine.close()
    wait_for_models()
