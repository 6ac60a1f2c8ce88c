"""Makes the store, the indexes and the models that the settings choose, from plugins."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from palace_core.chat import Broken, ChatModel, as_model
from palace_core.checks import unknown_name
from palace_core.errors import InvalidInputError
from palace_core.interfaces import Embedder, Index, Reranker, Site
from palace_core.plugin_loader import Plugins, boundary
from palace_core.settings import NO_MODEL, Config, Settings
from palace_core.store import Store

BARE = ""
"""The provider of a model whose name begins with no provider's."""


def store(plugins: Plugins, home: Path, url: str | None) -> Store:
    return store_opener(plugins, url)(url or str(home))


def store_opener(plugins: Plugins, url: str | None) -> Callable[[str], Store]:
    scheme = url.partition("://")[0] if url and "://" in url else BARE
    stores: dict[str, Callable[[str], Store]] = plugins.registered("register_stores")
    if url is None and BARE not in stores:
        raise InvalidInputError(
            "No plugin supplies the default store. Check disabled_plugins, or install Palace again."
        )
    if url is not None and (scheme == BARE or scheme not in stores):
        raise InvalidInputError(
            f"No plugin serves a database_url of the kind {scheme!r}. "
            "Install one, or unset it to use SQLite."
        )
    return stores[scheme]


def indexes(plugins: Plugins, config: Config, site: Site) -> dict[str, Index]:
    """A plugin may have no index to offer, as when there is no model. Then the others serve."""
    made: dict[str, Index] = plugins.registered("register_indexes", site=site, config=config)
    known = {*made, *plugins.failed, *config.settings.disabled_plugins}
    known.update(plugins.implementations("register_indexes"))
    for setting in ("keyword_index", "vector_index"):
        name = getattr(config.settings, setting).partition(":")[0]
        if name not in known and name != getattr(Settings(), setting):
            raise InvalidInputError(
                f"The setting {setting} is wrong. {unknown_name('index', name, known)}"
            )
    return made


def embedder(plugins: Plugins, config: Config, choice: str) -> Embedder | None:
    """A model that cannot be made is a failed plugin. No other is ever tried in its place."""
    if choice.lower() == NO_MODEL:
        return None
    providers = plugins.registered("register_models", config=config)
    with boundary() as fault:
        made: Embedder = _make(providers, choice)
        return made
    provider = choice.partition(":")[0]
    plugins.fail(provider if provider in providers else "embedding_model", fault)
    return None


def reranker(plugins: Plugins, config: Config) -> Reranker:
    providers = plugins.registered("register_rerankers", config=config)
    made: Reranker = _make(providers, config.settings.rerank_model)
    return made


def _make(providers: dict[str, Any], choice: str) -> Any:
    provider, _, name = choice.partition(":")
    if provider not in providers:
        provider, name = BARE, choice
    if provider not in providers:
        raise InvalidInputError(f"No plugin provides the model {choice!r}.")
    return providers[provider](name)


def chat_model(plugins: Plugins, config: Config) -> ChatModel | None:
    """One that cannot be made fails when it is asked, so that nothing takes its place."""
    choice = config.settings.chat_model
    if choice is None:
        return None
    providers = plugins.registered("register_chat_models", config=config)
    provider, _, name = choice.partition(":")
    with boundary() as fault:
        if provider not in providers:
            raise unknown_name("chat model provider", provider, providers)
        return as_model(providers[provider](name))
    plugins.fail("chat_model", fault)
    return Broken(choice, str(fault))
