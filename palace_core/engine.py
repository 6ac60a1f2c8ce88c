"""Everything that the views of one open palace share."""

from __future__ import annotations

import atexit
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from palace_core.agents.tools import Tool, registered_tools
from palace_core.chat import Broken, Chat, ChatFunction, ChatModel, as_model
from palace_core.checks import unknown_name
from palace_core.clock import Clock
from palace_core.embedding.reranking import Reranking
from palace_core.embedding.vectors import Vectors
from palace_core.errors import InvalidInputError
from palace_core.exiting import wait_for_models
from palace_core.failures import Failures
from palace_core.files import make_private_home
from palace_core.interfaces import ChatSource, Index, Site, Source
from palace_core.linked.links import Links
from palace_core.loading import Plugins, boundary
from palace_core.recall.desk import Desk
from palace_core.settings import NO_MODEL, Config, Settings
from palace_core.store import Store
from palace_core.store.sqlite import SqliteStore
from palace_core.store.sqlite.care import refuse_if_emptied
from palace_core.upkeep.keeper import Keeper

if TYPE_CHECKING:
    from palace_core.interfaces import Embedder, Reranker


class Engine:
    def __init__(
        self,
        home: Path,
        arguments: Mapping[str, Any],
        plugins: Iterable[object],
        clock: Clock,
        chat: ChatModel | ChatFunction | None = None,
    ) -> None:
        self.home = home
        self._clock = clock
        self._thread = threading.local()
        self.config = Config(home, arguments)
        self.plugins = Plugins(plugins, self.settings.disabled_plugins)
        self.guards = self.plugins.implementations("check_write")
        model = self._choose_embedder()
        chat_model = self._choose_chat_model() if chat is None else as_model(chat)

        make_private_home(home)
        self.store = self._open_store()
        self.failures = Failures(self.store, self.now)
        self.vectors = Vectors(model, self.store, self.failures, self.settings) if model else None
        self.desk = Desk(self.store)
        self.remote_desk: Desk | None = None
        self.reranking = Reranking(self._make_reranker, self.settings, self.failures)
        self.site = Site(home / "indexes", self.store, self.vectors)
        self.indexes: dict[str, Index] = self.plugins.registered(
            "register_indexes", site=self.site, config=self.config
        )
        self._require_chosen_indexes()
        self.links = Links(self, self.settings.shared_palace)
        self.chat = Chat(chat_model, self.failures, self.now)
        self.keeper = Keeper(self)
        _OPEN.add(self)

    @property
    def settings(self) -> Settings:
        return self.config.settings

    def now(self) -> datetime:
        return self._clock().astimezone(UTC)

    @cached_property
    def sources(self) -> list[Source | ChatSource]:
        registered = self.plugins.registered("register_sources", config=self.config)
        return sorted(registered.values(), key=lambda source: source.fallback)

    @cached_property
    def tools(self) -> list[Tool]:
        return registered_tools(self.plugins)

    def gather(self, hook: str, part: str, **arguments: object) -> list[Any]:
        """What every plugin gives for a hook. One that fails shows in `status`, as that `part`."""
        results: list[Any] = []
        for plugin, implementation in self.plugins.implementations(hook).items():
            with boundary() as fault:
                results += implementation(**arguments) or ()
            if fault:
                self.failures.record(f"{part}:{plugin}", fault)
            else:
                self.failures.clear(f"{part}:{plugin}")
        return results

    @property
    def in_transaction(self) -> bool:
        return getattr(self._thread, "in_transaction", False)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Every change to memories is made in one of these: commit first, then hooks."""
        nested, self._thread.in_transaction = self.in_transaction, True
        try:
            with self.store.transaction():
                yield
        finally:
            self._thread.in_transaction = nested
        if not nested:
            self.keeper.after_commit()

    def close(self) -> None:
        _OPEN.discard(self)
        self.keeper.stop()
        self.links.close()
        for index in self.indexes.values():
            with boundary():
                index.close()
        if self.vectors:
            self.vectors.close()
        self.reranking.close()
        self.store.close()

    def _open_store(self) -> Store:
        url = self.settings.database_url
        if url is None:
            refuse_if_emptied(self.home / "palace.db", self.home / "indexes")
            return SqliteStore(self.home / "palace.db")
        return store_opener(self.plugins, url)(url)

    def _require_chosen_indexes(self) -> None:
        """A plugin may have no index to offer, as when there is no model. Then the others serve."""
        plugins, settings = self.plugins, self.settings
        known = {*self.indexes, *plugins.failed, *settings.disabled_plugins}
        known.update(plugins.implementations("register_indexes"))
        for setting in ("keyword_index", "vector_index"):
            name = getattr(settings, setting).partition(":")[0]
            if name not in known and name != getattr(Settings(), setting):
                self.store.close()
                raise InvalidInputError(
                    f"The setting {setting} is wrong. {unknown_name('index', name, known)}"
                )

    def _choose_embedder(self) -> Embedder | None:
        """A model that cannot be made is a failed plugin. No other is ever tried in its place."""
        choice = self.settings.embedding_model
        if choice.lower() == NO_MODEL:
            return None
        provider, make = self._maker("register_models", choice)
        with boundary() as fault:
            embedder: Embedder = make()
            return embedder
        self.plugins.fail(provider, fault)
        return None

    def _make_reranker(self) -> Reranker:
        reranker: Reranker = self._maker("register_rerankers", self.settings.rerank_model)[1]()
        return reranker

    def _maker(self, hook: str, choice: str) -> tuple[str, Callable[[], Any]]:
        """The provider of a model, and what makes the model. A bare name is an ONNX model's."""
        providers = self.plugins.registered(hook, config=self.config)
        provider, _, name = choice.partition(":")
        if provider not in providers:
            provider, name = "onnx", choice

        def make() -> Any:
            if provider not in providers:
                raise InvalidInputError(f"No plugin provides the model {choice!r}.")
            return providers[provider](name)

        return provider, make

    def _choose_chat_model(self) -> ChatModel | None:
        """One that cannot be made fails when it is asked, so that nothing takes its place."""
        choice = self.settings.chat_model
        if choice is None:
            return None
        providers = self.plugins.registered("register_chat_models", config=self.config)
        provider, _, name = choice.partition(":")
        with boundary() as fault:
            if provider not in providers:
                raise unknown_name("chat model provider", provider, providers)
            return as_model(providers[provider](name))
        self.plugins.fail("chat_model", fault)
        return Broken(choice, str(fault))


def store_opener(plugins: Plugins, url: str) -> Callable[[str], Store]:
    scheme = url.partition("://")[0] if "://" in url else ""
    stores: dict[str, Callable[[str], Store]] = plugins.registered("register_stores")
    if scheme not in stores:
        raise InvalidInputError(
            f"No plugin serves a database_url of the kind {scheme!r}. "
            "Install one, or unset it to use SQLite."
        )
    return stores[scheme]


_OPEN: weakref.WeakSet[Engine] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for engine in list(_OPEN):
        engine.close()
    wait_for_models()
