"""Settings come from arguments, then `PALACE_*` variables, then `config.toml`."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime, tzinfo
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast
from zoneinfo import ZoneInfo

from palace_core import checks
from palace_core.decoding import decode
from palace_core.errors import InvalidInputError
from palace_core.model import Tier
from palace_core.settings_tables import (
    SettingsTable,
    Tunable,
    as_given,
    keys_of,
    pydantic_model,
    setting,
)

if TYPE_CHECKING:
    from pydantic_settings import BaseSettings

NO_MODEL = "none"

Table = TypeVar("Table")
"""A `SettingsTable`, or a model of pydantic-settings."""


def _are_weights(weights: dict[Tier, float]) -> dict[Tier, float]:
    for tier, weight in weights.items():
        if not 0 <= weight <= 100:
            raise ValueError(f"the weight of {tier} should be from 0 to 100")
    return weights


def _is_a_zone(name: str | None) -> str | None:
    try:
        return name and ZoneInfo(name).key
    except (KeyError, OSError, ValueError):
        raise ValueError("there is no such zone; write it like Europe/Paris") from None


def _names_a_provider(choice: str | None) -> str | None:
    if not choice or choice.lower() == NO_MODEL:
        return None
    if not re.fullmatch(r"[^:]+:.+", choice):
        raise ValueError("write it as PROVIDER:NAME, such as ollama:llama3.2")
    return choice


def _is_absolute(folder: str | None) -> str | None:
    """Hosts start in any folder. It is not looked for here, where a dead mount would hang."""
    if folder and ("\0" in folder or not Path(os.path.expanduser(folder)).is_absolute()):  # noqa: PTH111
        raise ValueError("give the folder's whole path, or one that begins with ~")
    return folder


class Settings(SettingsTable):
    """The core's own settings."""

    timezone: str | None = setting(
        None,
        'The zone of "yesterday" and of dates given without one, such as "Asia/Tokyo". '
        "Unset, it is the machine's.",
        check=_is_a_zone,
    )
    embedding_model: str = setting(
        "Xenova/all-MiniLM-L6-v2",
        'The model, as NAME, a folder or PROVIDER:NAME. "none" recalls by keywords alone. '
        "Unset, a store that is not in English moves to a multilingual one.",
    )
    rerank_model: str = setting(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        'The model that deep recall asks, as NAME or PROVIDER:NAME, or "none".',
    )
    vector_index: str = setting(
        "vectors", 'The index to ask by meaning: "vectors", "chroma" or "chroma:URL".'
    )
    keyword_index: str = setting("bm25", 'The index to ask by words: "bm25" or "qmd".')
    download_models: bool = setting(True, "Whether to fetch a model that is missing.")
    model_wait: float = setting(
        10,
        "Seconds that recall waits for the model before it uses keywords alone.",
        ge=0,
        le=86_400,
    )
    chat_model: str | None = setting(
        None,
        "A chat model for the systems, as PROVIDER:NAME. It is sent memories.",
        check=_names_a_provider,
    )
    background: bool = setting(
        True, "Whether a thread keeps indexes and systems current after writes."
    )
    tier_weights: Tunable[dict[Tier, float]] = setting(
        {}, "What each tier's scores are multiplied by. The default is 1.", check=_are_weights
    )
    trust_agents: bool = setting(
        False, "Whether agents may approve, erase, and forget what a person wrote."
    )
    capture: bool = setting(True, "Whether hosts store the turns of conversations.")
    capture_scheduled: bool = setting(
        False, "Whether capture includes runs with no person present."
    )
    owner_ids: list[str] = setting([], 'Gateway users who are the owner: "telegram:42".')
    wake_up_budget: Tunable[int] = setting(800, "Tokens of context when an agent starts.", ge=0)
    recall_budget: Tunable[int] = setting(900, "Tokens of recalled context for each turn.", ge=0)
    shared_palace: str | None = setting(
        None,
        "A folder that receives copies of deliberate memories, and is searched.",
        check=_is_absolute,
    )
    disabled_plugins: list[str] = setting([], "Plugins not to load, by name.")
    database_url: str | None = setting(
        None, "A store other than the SQLite file, served by a plugin.", secret=True
    )

    @cached_property
    def zone(self) -> tzinfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        import tzlocal

        try:
            tzlocal.reload_localzone()
            return tzlocal.get_localzone()
        except (KeyError, OSError, ValueError):
            # A zone with no name, such as TZ=JST-9.
            return datetime.now(UTC).astimezone().tzinfo or UTC


def find_home(folder: str | os.PathLike[str] | None) -> Path:
    if folder is None:
        folder = os.environ.get("PALACE_HOME") or "~/.palace"
    if not isinstance(folder, str | os.PathLike):
        raise InvalidInputError(f"The folder must be a path, not {type(folder).__name__}.")
    try:
        return Path(checks.text("folder", os.fspath(folder), 32_767)).expanduser().resolve()
    except InvalidInputError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise InvalidInputError(f"{folder!r} is not a usable folder: {error}.") from error


class Config:
    """One palace's `config.toml` and arguments. Top-level keys are the core's; tables, plugins'."""

    def __init__(self, home: Path, arguments: Mapping[str, Any]) -> None:
        self.path = home / "config.toml"
        self._file = self._read()
        self._arguments = arguments

    @cached_property
    def settings(self) -> Settings:
        self._refuse_stray_tables()
        return self.table("", Settings)

    def table(self, name: str, model: type[Table]) -> Table:
        """A plugin's settings: `[name]` in the file, `PALACE_NAME_*`, or an argument `name={}`."""
        return self._build(model, name, _part(self._file, name), _part(self._arguments, name))

    def is_set(self, key: str) -> bool:
        """Whether the user has given this one of the core's settings, even as its default."""
        return key in self._arguments or key in self._file or key in _variables("", Settings)

    def _read(self) -> dict[str, Any]:
        try:
            raw = self.path.read_bytes()
            is_plain = raw.isascii() and b"\0" not in raw  # which spares a hook a slow import
            return tomllib.loads(raw.decode() if is_plain else decode(raw))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, RecursionError) as error:
            raise InvalidInputError(
                f"Cannot read {self.path}: {error}. Correct the file, or remove it."
            ) from error

    def _refuse_stray_tables(self) -> None:
        """Any table may belong to a plugin that is not installed, but these were meant for us."""
        for name in self._file.keys() - _core_keys(self._file).keys():
            if name.lower() in ("palace", "settings"):
                raise InvalidInputError(
                    f"Nothing reads [{name}] in {self.path}. Write settings above any table."
                )
            if get_close_matches(name, keys_of(Settings), cutoff=0.9):
                checks.known_names(f"setting, in {self.path},", [name], keys_of(Settings))

    def _build(
        self,
        model: type[Table],
        name: str,
        file: Mapping[str, Any],
        arguments: Mapping[str, Any],
        proposed: str | None = None,
    ) -> Table:
        checks.known_names("setting", arguments, keys_of(model))
        checks.known_names(f"setting, in {self.path},", file, keys_of(model))
        if issubclass(model, SettingsTable):
            table = as_given(model, {**file, **_variables(name, model), **arguments})
            if table:
                return cast(Table, table)
        checked = self._validate(model, name, file, arguments, proposed)
        return checked if isinstance(checked, model) else model(**dict(checked))

    def _validate(
        self,
        table: Any,
        name: str,
        file: Mapping[str, Any],
        arguments: Mapping[str, Any],
        proposed: str | None,
    ) -> BaseSettings:
        from pydantic import ValidationError
        from pydantic_settings import EnvSettingsSource, SettingsError

        model, prefix = pydantic_model(table), _prefix(name)
        try:
            variables = EnvSettingsSource(model, env_prefix=prefix, env_ignore_empty=True)()
            # No variable has this prefix. Read a second time, they would merge with arguments.
            return model(_env_prefix="=", **{**file, **variables, **arguments})
        except SettingsError as error:
            field = re.search(r'field "(\w+)"', str(error))
            raise InvalidInputError(
                f"The variable {prefix}{field[1].upper() if field else '*'} is wrong. "
                'Write lists and tables as JSON, such as ["a", "b"].'
            ) from error
        except ValidationError as error:
            problem = error.errors()[0]
            steps = [str(step) for step in problem["loc"] if step != "[key]"]
            key = steps[0] if steps else ""
            place = f"the variable {prefix}{key.upper()}" if key in variables else str(self.path)
            remedy = f"Correct it in {'the arguments' if key in arguments else place}."
            raise InvalidInputError(
                f"The setting {'.'.join(filter(None, [name, *steps]))} is wrong: "
                f"{problem['msg'].removeprefix('Value error, ')}. "
                + ("Nothing was changed." if proposed and key in (proposed, "") else remedy)
            ) from error


class Editor:
    """The inside of a `Config`, for what lists and changes settings. Plugins do not get one."""

    def __init__(self, config: Config) -> None:
        self._config = config

    @property
    def file(self) -> dict[str, Any]:
        return deepcopy(self._config._file)

    def adopt(self, file: dict[str, Any]) -> None:
        """From now on, read this as the file's content."""
        self._config._file = file
        vars(self._config).pop("settings", None)

    def disabled_plugins(self) -> list[str]:
        """Whatever else in the file is wrong."""
        own = {key: value for key, value in self.file.items() if key == "disabled_plugins"}
        with suppress(InvalidInputError):
            return self._config._build(Settings, "", own, {}).disabled_plugins
        return []

    def origin(self, name: str, model: type[Table], key: str) -> str:
        sources = {
            "argument": _part(self._config._arguments, name),
            "variable": _variables(name, model),
            "file": _part(self._config._file, name),
        }
        return next((origin for origin, values in sources.items() if key in values), "default")

    def trial(self, name: str, model: type[Table], file: Mapping[str, Any], key: str) -> Table:
        """The table if this were the file, with no variable to hide a wrong value of `key`."""
        part = _part(file, name)
        return self._config._build(model, name, part, {key: part[key]} if key in part else {}, key)


def _prefix(name: str) -> str:
    return f"PALACE_{name.upper()}_" if name else "PALACE_"


def _variables(name: str, model: type[Table]) -> dict[str, str]:
    """Those that are set, as text. Their case does not matter."""
    keys = {_prefix(name) + key.upper(): key for key in keys_of(model)}
    found = (variable for variable in os.environ if variable.upper() in keys)
    return {keys[variable.upper()]: text for variable in found if (text := os.environ[variable])}


def _part(values: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    part = values.get(name, {}) if name else _core_keys(values)
    if not isinstance(part, Mapping):
        raise InvalidInputError(f"{name} is a table of settings. Write [{name}] above them.")
    return part


def _core_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in values.items()
        if key in keys_of(Settings) or not isinstance(value, Mapping)
    }
