"""One setting, as its model declares it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic.fields import FieldInfo

from palace_core.settings_tables import TUNABLE, pydantic_model

CORE = "core"

_WORDS = {bool: "true or false", int: "integer", float: "number", str: "text", SecretStr: "text"}
_BOUNDS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}


@dataclass(frozen=True)
class Declared:
    """One setting, as its table declares it."""

    plugin: str
    table: str
    """Empty for the core's."""
    model: Any
    """A `SettingsTable` or a model of pydantic-settings: the class."""
    key: str

    @property
    def field(self) -> FieldInfo:
        return pydantic_model(self.model).model_fields[self.key]

    @property
    def keys(self) -> tuple[str, ...]:
        """Where it is in the file."""
        return (self.table, self.key) if self.table else (self.key,)

    @property
    def name(self) -> str:
        return ".".join(self.keys)

    @property
    def is_secret(self) -> bool:
        return _is_secret(self.field, set())

    @property
    def is_tunable(self) -> bool:
        return TUNABLE in self.field.metadata and not self.is_secret

    @property
    def type(self) -> str:
        limits = [
            f"{sign} {bound}"
            for each in self.field.metadata
            for name, sign in _BOUNDS.items()
            if (bound := getattr(each, name, None)) is not None
        ]
        return ", ".join([_in_words(self.field.annotation), *limits])

    def parse(self, typed: str, *, is_entry: bool) -> object:
        """What was typed is JSON if it can be, except that 1234 is as good a text as any."""
        with suppress(ValueError, RecursionError):
            value = json.loads(typed)
            wants_text = not is_entry and _in_words(self.field.annotation) == "text"
            if value is None or isinstance(value, str) or not wants_text:
                return value
        return typed


def _is_secret(field: FieldInfo, seen: set[type]) -> bool:
    return not field.repr or _holds_a_secret(field.annotation, seen)


def _holds_a_secret(hint: Any, seen: set[type]) -> bool:
    kind = get_origin(hint) or hint
    if isinstance(kind, type) and issubclass(kind, Secret | SecretStr | SecretBytes):
        return True
    if isinstance(kind, type) and issubclass(kind, BaseModel) and kind not in seen:
        return any(_is_secret(each, seen | {kind}) for each in kind.model_fields.values())
    return any(_holds_a_secret(each, seen) for each in get_args(hint))


def _in_words(hint: Any) -> str:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _in_words(parts[0])
    if origin in (Union, UnionType):
        return " or ".join(_in_words(each) for each in parts if each is not NoneType)
    if origin is Literal:
        return " | ".join(map(str, parts))
    if origin in (list, set, frozenset, tuple) and parts:
        return f"list of {_in_words(parts[0])}"
    if origin is dict and parts:
        return f"table from {_in_words(parts[0])} to {_in_words(parts[1])}"
    return _WORDS.get(hint) or str(getattr(hint, "__name__", hint))
