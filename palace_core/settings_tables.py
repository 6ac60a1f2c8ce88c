"""Tables of settings that can be declared and read without pydantic, which is slow to import."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields
from functools import cache, partial
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

if TYPE_CHECKING:
    from pydantic_settings import BaseSettings

_Value = TypeVar("_Value")
_Own = TypeVar("_Own", bound="SettingsTable")

TUNABLE = object()
Tunable = Annotated[_Value, TUNABLE]
"""`Tunable[int]` marks a setting that a model's tools may read and change. No other is.

Never mark an endpoint, a path, a command, a guard or a choice of plugin.
"""


@dataclass_transform(kw_only_default=True)
class SettingsTable:
    """A subclass is a frozen dataclass, each of whose fields is a `setting`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True)


def setting(
    default: object,
    description: str,
    *,
    secret: bool = False,
    check: Callable[[Any], object] = lambda value: value,
    **bounds: float,
) -> Any:
    """Bounds are `ge`, `gt`, `le` and `lt`. `check` returns the value or raises `ValueError`."""
    rules = {"description": description, "check": check, "bounds": bounds}
    return field(default_factory=partial(deepcopy, default), repr=not secret, metadata=rules)


def keys_of(table: type[Any]) -> list[str]:
    """Of a `SettingsTable`, or of a plugin's own pydantic model."""
    if issubclass(table, SettingsTable):
        return [each.name for each in fields(table)]
    return list(table.model_fields)


def as_given(table: type[_Own], given: Mapping[str, object]) -> _Own | None:
    """The table, if every value is right as it stands. Else pydantic must convert or refuse it."""
    hints, values = get_type_hints(table, include_extras=True), {}
    for each in fields(table):
        if each.name not in given:
            continue
        value, bounds = given[each.name], each.metadata["bounds"].items()
        if not _is_a(hints[each.name], value):
            return None
        if value is not None and not all(getattr(operator, op)(value, n) for op, n in bounds):
            return None
        try:
            values[each.name] = each.metadata["check"](deepcopy(value))
        except ValueError:
            return None
    return table(**values)


def _is_a(hint: Any, value: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return parts[1:] == (TUNABLE,) and _is_a(parts[0], value)
    if origin in (Union, UnionType):
        return any(_is_a(part, value) for part in parts)
    if origin is Literal:
        return type(value) is str and value in parts
    if origin is list is type(value):
        return all(_is_a(parts[0], item) for item in value)
    if origin is dict is type(value):
        return all(_is_a(parts[0], key) and _is_a(parts[1], value[key]) for key in value)
    return type(value) is hint or (hint is float and type(value) is int)


@cache
def pydantic_model(table: Any) -> type[BaseSettings]:
    """The same table, as pydantic declares it."""
    from pydantic import AfterValidator, Field, create_model
    from pydantic_settings import BaseSettings, SettingsConfigDict

    if issubclass(table, BaseSettings):
        return cast(type[BaseSettings], table)

    class Base(BaseSettings):
        model_config = SettingsConfigDict(hide_input_in_errors=True, protected_namespaces=())

    hints, defaults = get_type_hints(table, include_extras=True), table()
    declared: dict[str, Any] = {}
    for each in fields(table):
        rules, default = each.metadata, getattr(defaults, each.name)
        about = Field(default, description=rules["description"], repr=each.repr, **rules["bounds"])
        declared[each.name] = Annotated[hints[each.name], about, AfterValidator(rules["check"])]
    return create_model(table.__name__, __base__=Base, **declared)
