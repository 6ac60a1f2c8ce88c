"""A tool is a typed function, declared once. Every host's schema is made from it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, get_args, get_origin

from palace_core import checks
from palace_core.errors import InvalidInputError
from palace_core.plugin_loader import Plugins
from palace_core.settings import Config, find_home

if TYPE_CHECKING:
    import os

    from pydantic import BaseModel

    from palace_core.conversation import Conversation

DEFAULT_SET = "default"

Effect = Literal["reads", "writes", "hides", "destroys"]
"""What "hides" can be undone. Only what "writes" is refused while capture is paused."""

_PREFIX = "palace_"
_SUPPLIED = ("palace", "personal", "conversation")


class ToolRegistrar(Protocol):
    """The `register` that the hook `register_tools` is given."""

    def __call__(
        self,
        function: Callable[..., object],
        *,
        toolset: str,
        effect: Effect = "writes",
        name: str | None = None,
        default: bool = False,
    ) -> None:
        """The name is "palace_" and the function's, unless it is given. The docstring describes it.

        Parameters called `palace`, `personal` and `conversation` are supplied, bound to the caller,
        as is `agent` if a "palace_" tool's is left out. The model gives the rest, which
        `Annotated[int, "words"]` describes. With `default`, the tool is in the default set as well
        as its own.
        """


@dataclass(frozen=True)
class Tool:
    """A function that a model may call, with its schema."""

    name: str
    function: Callable[..., object]
    toolset: str
    effect: Effect
    is_default: bool

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.function) or self.name).split())

    @cached_property
    def arguments(self) -> type[BaseModel]:
        """The model's arguments, for hosts that want a pydantic class."""
        from pydantic import ConfigDict, Field, create_model

        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(self.function, eval_str=True).parameters.items():
            if name not in _SUPPLIED:
                hint = parameter.annotation
                notes = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
                words = next((note for note in notes if isinstance(note, str)), None)
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[name] = hint, Field(default, description=words)
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return create_model(self.name, __config__=config, **fields)

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        """Plain JSON Schema, without the references and unions that some models refuse."""
        schema = self.arguments.model_json_schema()
        plain: dict[str, Any] = _plain(schema, schema.get("$defs", {}))
        return plain

    def run(self, arguments: Mapping[str, object], conversation: Conversation) -> object:
        from pydantic import ValidationError

        known = self.arguments.model_fields
        checks.known_names(f"argument of {self.name} called", arguments, known)
        # Models write null for what they mean to leave out.
        given = {name: value for name, value in arguments.items() if value is not None}
        # In another system's tool, `agent` may mean something else, such as a filter.
        if "agent" in known and conversation.caller.agent and self.name.startswith(_PREFIX):
            given.setdefault("agent", conversation.caller.agent)
        try:
            checked = self.arguments(**given)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise InvalidInputError(
                f"{'; '.join(problems)}. Correct that, and call again."
            ) from None
        wanted = inspect.signature(self.function).parameters.keys() & _SUPPLIED
        supplied = {name: getattr(conversation, name, conversation) for name in wanted}
        return self.function(**dict(checked), **supplied)


def _plain(schema: Any, definitions: Mapping[str, Any]) -> Any:
    if not isinstance(schema, dict):
        return schema
    options = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    if len(options) == 1:
        return _plain(options[0] | {k: v for k, v in schema.items() if k != "anyOf"}, definitions)
    if "$ref" in schema:
        target = definitions[schema["$ref"].rpartition("/")[2]]
        return _plain(target | {k: v for k, v in schema.items() if k != "$ref"}, definitions)
    plain = {k: v for k, v in schema.items() if k not in ("title", "$defs") and v is not None}
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    if "properties" in plain:
        plain["properties"] = {k: _plain(v, definitions) for k, v in plain["properties"].items()}
    return plain


def _declare(
    function: Callable[..., object],
    *,
    toolset: str,
    effect: Effect = "writes",
    name: str | None = None,
    default: bool = False,
) -> Tool:
    name = name or _PREFIX + function.__name__
    checks.choice("effect", effect, get_args(Effect))
    return Tool(name, function, toolset, effect, is_default=default or toolset == DEFAULT_SET)


def registered_tools(plugins: Plugins) -> list[Tool]:
    return list(plugins.registered("register_tools", make=_declare).values())


def choose(tools: list[Tool], sets: str | Iterable[str]) -> list[Tool]:
    """The default set, and these. "all" is every one."""
    names = {
        name.strip() for each in checks.names("tool set", sets or None) for name in each.split(",")
    }
    checks.known_names("tool set", names, sorted({"all", DEFAULT_SET, *(t.toolset for t in tools)}))
    return [tool for tool in tools if {"all", tool.toolset} & names or tool.is_default]


def installed_tools(
    sets: str | Iterable[str] = (), folder: str | os.PathLike[str] | None = None
) -> list[Tool]:
    """The tools of the installed plugins, for a host that asks before the store is open."""
    settings = Config(find_home(folder), {}).settings
    return choose(registered_tools(Plugins((), settings.disabled_plugins)), sets)
