"""Tries a setting that names a plugin, an index, a store or a model, before it is saved."""

import tempfile
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from palace_core import InvalidInputError, PalaceError, Settings, factories
from palace_core.factories import BARE, store_opener
from palace_core.plugin import Config, Site, unknown_name
from palace_core.plugin_loader import Plugins
from palace_core.settings import NO_MODEL

_MODELS = {
    "embedding_model": "register_models",
    "rerank_model": "register_rerankers",
    "chat_model": "register_chat_models",
}
_INDEXES = {"keyword_index": "words", "vector_index": "vectors"}


def require_usable(config: Config, name: str, file: Mapping[str, Any], disabled: list[str]) -> None:
    """`file` has the new value. Its other mistakes do not count, or none could be fixed."""
    value = file.get(name)
    try:
        if name in _MODELS:
            _try_model(name, str(value), Plugins((), disabled), config)
        elif name in _INDEXES:
            _try_index(name, str(value), disabled)
        elif name == "database_url":
            with closing(store_opener(Plugins((), disabled), str(value))(str(value))) as store:
                store.head()
        elif name == "disabled_plugins":
            _try_without(disabled, file.get("database_url"))
    except PalaceError as error:
        raise InvalidInputError(f"{name} was not changed. {error}") from error


def _try_model(setting: str, choice: str, plugins: Plugins, config: Config) -> None:
    """Nothing is downloaded or asked, and an endpoint's address and key may be set afterwards."""
    providers = plugins.registered(_MODELS[setting], config=config)
    provider, colon, name = choice.partition(":")
    if choice.lower() == NO_MODEL or (
        name and providers.get(provider) not in (None, providers.get(BARE))
    ):
        return
    if not colon or Path(choice).is_absolute():
        provider, name = BARE, choice
    if not name:
        raise InvalidInputError(f"Give the model's name after {provider}:")
    if provider not in providers:
        raise unknown_name("model provider", provider, filter(None, providers))
    providers[provider](name)


def _try_index(setting: str, choice: str, disabled: list[str]) -> None:
    """An index is made only for a store, so an empty one is opened."""
    plain = {"embedding_model": NO_MODEL, "background": False, "disabled_plugins": disabled}
    arguments = asdict(Settings()) | plain | {setting: choice}
    with (
        tempfile.TemporaryDirectory(prefix="palace-", ignore_cleanup_errors=True) as home,
        closing(factories.store(plugins := Plugins((), disabled), Path(home), None)) as store,
    ):
        site = Site(Path(home, "indexes"), store, None)
        made = factories.indexes(plugins, Config(Path(home), arguments), site)
        index = made.get(choice.partition(":")[0])
        # With no model no vector index is made, whereas every keyword index is.
        if (index.reads if index else "vectors") != _INDEXES[setting]:
            raise InvalidInputError(f"{choice!r:.80} is not an index of {_INDEXES[setting]}.")


def _try_without(disabled: list[str], database_url: object) -> None:
    installed = entry_points(group="palace").names
    for name in disabled:
        if name not in installed:
            raise unknown_name("plugin", name, installed)
    if isinstance(database_url, str):
        store_opener(Plugins((), disabled), database_url)
