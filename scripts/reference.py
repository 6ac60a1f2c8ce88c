"""Writes docs/reference/ from the code. `make docs` runs it, and a test fails when they differ."""

import ast
import inspect
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import distribution, entry_points
from pathlib import Path
from typing import Any

import click

from palace_cli import main
from palace_cli.commands.tools import ToolSet, command_name
from palace_cli.group import COMMANDS
from palace_cli.options import filter_options
from palace_core import Tool, hookspecs
from palace_core.agents.tools import registered_tools
from palace_core.plugin import DEFAULT_SET
from palace_core.plugin_loader import Plugins
from palace_core.settings import Config
from palace_providers.configuring.catalogue import Catalogue

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by `make docs`. To change this page, change the code that it describes. -->"

_FILTERS = filter_options(click.Command("filters")).params  # type: ignore[attr-defined]


def pages() -> dict[str, str]:
    """By file name. They are the same whatever else is installed, and whatever the settings."""
    own = distribution("palace-memory").entry_points.select(group="palace").names
    plugins = Plugins((), disabled=entry_points(group="palace").names - own)
    made = {
        "cli.md": _commands(),
        "tools.md": _tools(registered_tools(plugins)),
        "settings.md": _settings(plugins),
        "hooks.md": _hooks(),
    }
    texts = {name: "\n\n".join([NOTICE, *filter(None, made[name])]) + "\n" for name in made}
    if plugins.failed:
        raise RuntimeError(f"The pages would lack these plugins: {plugins.failed}")
    return texts


def _commands() -> Iterator[str]:
    root = click.Context(main, info_name="palace")
    yield "# Commands"
    yield (
        "[The `palace` command](../cli.md) covers confirmation, output, exit codes and completion. "
        "An `ID` may be any unique prefix of one."
    )
    links = {
        heading: ", ".join(f"[`{name}`]({_place(name)})" for name in names)
        for heading, names in COMMANDS.items()
    }
    yield _table(("For", "Commands"), links.items())
    yield "These go before the command:"
    yield _options(main.params, root)
    for heading, names in COMMANDS.items():
        yield f"## {heading}"
        commands = {name: main.commands[name] for name in names}
        sets = [
            (f"[`palace {name}`]({_place(name)})", command.help or "")
            for name, command in commands.items()
            if isinstance(command, ToolSet)
        ]
        yield _table(("Set of tools", "For"), sets)
        for name, command in commands.items():
            if not isinstance(command, ToolSet):
                yield from _command(click.Context(command, root, name))
    yield "## Filters"
    yield _options(_FILTERS, root)


def _place(name: str) -> str:
    return f"tools.md#{name}" if isinstance(main.commands[name], ToolSet) else f"#palace-{name}"


def _command(context: click.Context) -> Iterator[str]:
    command, filters = context.command, {each.name for each in _FILTERS}
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    takes_filters = filters <= {each.name for each in command.params}
    yield f"### {context.command_path}"
    yield f"`{usage}`"
    yield _prose(command.help or "")
    yield _options(
        (p for p in command.params if not takes_filters or p.name not in filters), context
    )
    if takes_filters:
        yield "It also takes the [filters](#filters)."
    for name, each in command.commands.items() if isinstance(command, click.Group) else ():
        yield from _command(click.Context(each, context, name))


def _options(parameters: Iterable[click.Parameter], context: click.Context) -> str:
    records = (p.get_help_record(context) for p in parameters if isinstance(p, click.Option))
    rows = [(f"`{names}`", _prose(words)) for names, words in filter(None, records)]
    return _table(("Option", "Meaning"), rows)


def _tools(tools: Sequence[Tool]) -> Iterator[str]:
    sets = sorted(
        {tool.toolset for tool in tools},
        key=lambda name: (name != DEFAULT_SET, not _is_native(name, tools), name),
    )
    yield "# Tools"
    yield (
        "A host gets the default set. `--tools SET`, on `palace setup` or `palace mcp`, adds "
        "another, and `--tools all` every one. [Concepts](../concepts.md#tools) says what a "
        "model may do with them. The effect `hides` can be undone, and `destroys` cannot."
    )
    yield (
        "On the command line, an argument that is required is given by its place, unless it is a "
        "list, and any other as an option, such as `--as-of`. Each command also takes "
        "`--within SCOPE` and `--json`."
    )
    yield "Sets: " + ", ".join(f"[`{name}`](#{name})" for name in sets) + "."
    for name in sets:
        yield f"## {name}"
        if not _is_native(name, tools):
            yield "These have [another system's names](../predecessors.md)."
        guests = [t for t in tools if name == DEFAULT_SET != t.toolset and t.is_default]
        if guests:
            links = (f"[`{tool.name}`](#{tool.name})" for tool in guests)
            yield f"From other sets, it also has {', '.join(links)}."
        for tool in tools:
            if tool.toolset == name:
                yield from _tool(tool)


def _is_native(toolset: str, tools: Iterable[Tool]) -> bool:
    return any(tool.name.startswith("palace_") for tool in tools if tool.toolset == toolset)


def _tool(tool: Tool) -> Iterator[str]:
    facts = f"Effect: `{tool.effect}`."
    # A built-in command of the set's name takes its place.
    if tool.toolset not in main.commands or isinstance(main.commands[tool.toolset], ToolSet):
        facts += f" Command: `palace {tool.toolset} {command_name(tool)}`."
    yield f"### {tool.name}"
    yield f"{_prose(tool.description)} {facts}"
    required = tool.input_schema.get("required", ())
    rows = [
        (
            f"`{name}`",
            _type(field),
            "required" if name in required else _value(field.get("default")),
            _prose(field.get("description", "")),
        )
        for name, field in tool.input_schema.get("properties", {}).items()
    ]
    yield _table(("Argument", "Type", "Default", "Meaning"), rows)


def _type(field: dict[str, Any]) -> str:
    if "enum" in field:
        # Sorted, as `typing` gives equal Literals the order of whichever was imported first.
        return ", ".join(sorted(map(_value, field["enum"])))
    if "anyOf" in field:
        return " or ".join(_type(each) for each in field["anyOf"] if each != {"type": "null"})
    if "properties" in field:
        return "object with " + ", ".join(f"`{name}`" for name in field["properties"])
    if field.get("items"):
        return f"list of {_type(field['items'])}"
    return str(field.get("type", "any"))


def _settings(plugins: Plugins) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as home:
        settings = Catalogue(Config(Path(home), {}), plugins, for_tools=False).reference()
    yield "# Every setting"
    yield (
        "[Settings](../cli.md#settings) says where they come from and how to change them. "
        "`palace config reference` lists the same, with those of your own plugins. A *tunable* one "
        "[may be changed by a model](../cli.md#what-a-model-may-change)."
    )
    for plugin in dict.fromkeys(each.plugin for each in settings):
        yield f"## {plugin}"
        rows = [
            (
                f"`{each.name}`",
                _prose(each.type.replace(" | ", ", ")) + ("; tunable" if each.tunable else ""),
                _value(each.default),
                _prose(each.meaning),
            )
            for each in settings
            if each.plugin == plugin
        ]
        yield _table(("Setting", "Type", "Default", "Meaning"), rows)


def _hooks() -> Iterator[str]:
    yield "# Plugin hooks"
    yield (
        "[Plugins](../plugins.md) shows how to use them. A hook takes only the arguments that it "
        "needs, by name. The types are in `palace_core` and `palace_core.plugin`."
    )
    for node in ast.parse(inspect.getsource(hookspecs)).body:
        if isinstance(node, ast.FunctionDef):
            returns = ast.unparse(node.returns) if node.returns else "None"
            yield f"## {node.name}"
            yield f"`{node.name}({ast.unparse(node.args)}) -> {returns}`"
            yield ast.get_docstring(node) or ""


def _value(value: object) -> str:
    if value is None or value == "":
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _prose(text: str) -> str:
    """Help is plain text, in which Markdown would take <NAME> for a tag and * for emphasis."""
    paragraphs = (" ".join(each.split()) for each in inspect.cleandoc(text).split("\n\n"))
    return re.sub(r"(`[^`]*`)|[<*]", lambda m: m[1] or f"\\{m[0]}", "\n\n".join(paragraphs))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    lines = [line(row) for row in rows]
    return "\n".join([line(headings), "|---" * len(headings) + "|", *lines]) if lines else ""


if __name__ == "__main__":
    for file, page in pages().items():
        (FOLDER / file).write_text(page, encoding="utf-8", newline="\n")
