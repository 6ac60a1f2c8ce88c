"""Builds the parts of one open palace, gives each what it needs, and closes them."""

from __future__ import annotations

import atexit
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from palace_core import factories
from palace_core.agents import outages
from palace_core.agents.tools import Tool, registered_tools
from palace_core.backend import Backend
from palace_core.chat import Chat, ChatFunction, ChatModel, as_model
from palace_core.clock import Clock, Deadline
from palace_core.context import sections
from palace_core.embedding.reranking import Reranking
from palace_core.embedding.vectors import Vectors
from palace_core.errors import UnavailableError
from palace_core.files import make_private_folder, make_private_home
from palace_core.interfaces import Site
from palace_core.model import Memory
from palace_core.plugin_loader import Plugins
from palace_core.recall.hits import Hits
from palace_core.recall.retriever import Options, Retriever
from palace_core.services.links import Links
from palace_core.settings import Config
from palace_core.shutdown import wait_for_models
from palace_core.store import Query, Store
from palace_core.upkeep.default_model import DefaultModel
from palace_core.upkeep.runner import Upkeep
from palace_core.view import View

if TYPE_CHECKING:
    from palace_core.palace import Palace

Service = TypeVar("Service")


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
        make_model = partial(factories.embedder, plugins, config)
        self.default_model = DefaultModel(backend, make_model)
        self._moving = threading.Lock()
        self.vectors: Vectors | None
        self.reranking: Reranking
        if owner:
            self.vectors = owner.vectors and owner.vectors.for_store(store, failures)
            self.reranking = owner.reranking
        else:
            model = self.default_model.installed() or make_model(settings.embedding_model)
            self.vectors = Vectors(model, store, failures, settings) if model else None
            self.reranking = Reranking(
                partial(factories.reranker, plugins, config), settings, failures
            )
        self.chat = Chat(chat, failures, backend.now)
        self._replicas: list[Engine] = []
        self._services: dict[str, Callable[[View], Any]] = plugins.registered(
            "register_services",
            view=View(backend),
            retriever=self.retriever,
            open_replica=self._open_replica,
        )
        make_links = None if owner else self._services.get(Links.__name__)
        self.links: Links = make_links(View(backend)) if make_links else Links()
        site = Site(home / "indexes", store, self.vectors, self._is_replica)
        self.upkeep = Upkeep(backend, site, factories.indexes(plugins, config, site), self.links)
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
        model = factories.chat_model(plugins, config) if chat is None else as_model(chat)
        make_private_home(home)
        store = factories.store(plugins, home, config.settings.database_url)
        try:
            engine = cls(home, config, plugins, store, clock, make_palace, model)
        except BaseException:
            store.close()
            raise
        _OPEN.add(engine)
        return engine

    def _open_replica(self, home: Path) -> Retriever:
        make_private_folder(home)
        own = self.backend
        store = factories.store(own.plugins, home, url=None)
        engine = Engine(
            home, own.config, own.plugins, store, own.now, self._make_palace, None, self
        )
        self._replicas.append(engine)
        return engine.retriever(View(engine.backend))

    def close(self) -> None:
        _OPEN.discard(self)
        self.upkeep.stop()
        for replica in self._replicas:
            replica.close()
        self.upkeep.close_indexes()
        if not self._is_replica:  # whose models are its owner's
            if self.vectors:
                self.vectors.close()
            self.reranking.close()
        self.backend.store.close()

    @cached_property
    def tools(self) -> list[Tool]:
        return registered_tools(self.backend.plugins)

    def service(self, view: View, interface: Callable[..., Service]) -> Service:
        if not (make := self._services.get(interface.__name__)):
            raise UnavailableError(
                f"No plugin supplies {interface.__name__}. See `palace plugins`."
            )
        return cast(Service, make(view))

    def retriever(self, view: View) -> Retriever:
        return self._retrievers[view.is_remote]

    def search(self, view: View, query: str, k: int, allowed: Query, options: Options) -> Hits:
        """Recall, in this store and in the linked palaces that the view reads."""
        from palace_core.recall.search import recall  # which needs numpy

        self.follow_model()

        def search(retriever: Retriever, view: View) -> Hits:
            there = allowed.but(without_serials=())  # a serial means nothing in another store
            return recall(retriever, view, query, k, there, options)

        own = recall(self.retriever(view), view, query, k, allowed, options)
        return self.links.merged(own, view, query, k, search)

    def wake_up(
        self,
        view: View,
        personal: View,
        request: sections.ContextRequest,
        omit: Callable[[Memory], bool] | None = None,
    ) -> sections.Context:
        self.upkeep.prepare_context()
        return sections.wake_up(view, personal, request, omit)

    # The `Callbacks` of its backend

    def palace_of(self, view: View) -> Palace:
        return self._make_palace(self, view)

    def after_commit(self) -> None:
        self.upkeep.after_commit()

    def wake(self) -> None:
        self.upkeep.wake()

    def follow_model(self, download: Deadline | None = None) -> bool:
        backend, default = self.backend, self.default_model
        is_settled = download is None or default.download(download)
        model = default.installed()
        with self._moving:
            if model and not (self.vectors and self.vectors.model.name == model.name):
                self._use(Vectors(model, backend.store, backend.failures, backend.settings))
                self.wake()
        return is_settled

    def _use(self, vectors: Vectors) -> None:
        """The earlier model is left to finish what it has been asked."""
        backend, self.vectors = self.backend, vectors
        site = Site(backend.home / "indexes", backend.store, vectors, self._is_replica)
        self.upkeep.use(vectors, factories.indexes(backend.plugins, backend.config, site).values())
        for retriever in self._retrievers.values():
            retriever.use(vectors)
        for replica in self._replicas:
            replica._use(vectors.for_store(replica.backend.store, replica.backend.failures))

    def find_linked(self, view: View, prefix: str) -> list[Memory]:
        return self.links.with_prefix(view, prefix)

    def place_spooled(self, turns: list[dict[str, Any]], context: Mapping[str, Any]) -> object:
        return outages.sorted_out(self.backend, turns, context)

    def queue_purge(self, ids: Sequence[str], serials: Sequence[int] | None) -> None:
        self.upkeep.purges.queue(ids, serials)

    def purge(self, erased: Sequence[Memory], tell: Callable[[str], None]) -> list[str]:
        return self.upkeep.purges.run(timeout=60, tell=tell, erased=erased)


_OPEN: weakref.WeakSet[Engine] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for engine in list(_OPEN):
        engine.close()
    wait_for_models()
