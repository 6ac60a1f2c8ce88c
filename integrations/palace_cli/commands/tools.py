"""Commands made from tools: `palace SET TOOL`. They run as the person at the keyboard."""

from __future__ import annotations

import inspect
import json
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from palace_cli import completing
from palace_cli.errors import fail
from palace_cli.opening import changing, here, opened
from palace_cli.output import say, say_json

if TYPE_CHECKING:
    from palace_core import Palace, Reply, Tool


class ToolSet(click.Group):
    """The commands that are made from one set of tools."""

    def __init__(self, name: str, help: str, *, in_project: bool = False) -> None:
        """`in_project` is for what agents see only in its own project, so it must go there."""
        super().__init__(name, help=help)
        self._in_project = in_project

    def _tools(self, ctx: click.Context) -> dict[str, Tool]:
        from palace_core import installed_tools

        with completing.quietly() if ctx.resilient_parsing else nullcontext():
            tools = installed_tools("all", ctx.find_root().params.get("home"))
            return {command_name(tool): tool for tool in tools if tool.toolset == self.name}
        return {}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._tools(ctx))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        tool = self._tools(ctx).get(name)
        return _command(name, tool, self._in_project) if tool else None


components = ToolSet("components", "The index of what exists, and each thing's summary.")
wings = ToolSet("wings", "Browse the store as wings, rooms and drawers.")
identity = ToolSet("identity", "Agents' souls and diaries.")
working = ToolSet("working", "Snapshots, todos, scratch notes and blocks.", in_project=True)
decisions = ToolSet("decisions", "Decisions, and the log of operations.")
people = ToolSet("people", "Profiles, interactions and trust.")
graph = ToolSet("graph", "Entities, and the links between them.")
librarian = ToolSet("librarian", "Cited digests, reports and answers.")
reflection = ToolSet("reflection", "Save what a text or diff decided, and how work ended.")
context = ToolSet("context", "The strict digest, topic context and preflight.")
browse = ToolSet("browse", "Search, list and count, with every filter.")
concepts = ToolSet("concepts", "Evidence and outcomes, and how each concept stands.")
skills = ToolSet("skills", "Propose, approve and find skills.")
forgetting = ToolSet("forgetting", "Reviews, nudges, feedback, pins and what would be archived.")
health = ToolSet("health", "What needs attention, and whether notes get recalled.")


def command_name(tool: Tool) -> str:
    return _dashed(tool.name.removeprefix("palace_"))


def _dashed(name: str) -> str:
    return name.replace("_", "-")


def _command(name: str, tool: Tool, in_project: bool) -> click.Command:
    schema = tool.input_schema
    fields, required = schema.get("properties", {}), schema.get("required", ())
    parameters = [_parameter(each, fields[each], each in required) for each in fields]
    parameters += [
        click.Option(["--within", "_within"], metavar="SCOPE", help="Work inside this scope."),
        click.Option(["--json", "_as_json"], is_flag=True, help="Print JSON."),
    ]

    def run(_within: str | None, _as_json: bool, **given: Any) -> None:
        arguments = {k: _decoded(k, v, fields[k]) for k, v in given.items() if v not in (None, ())}
        with opened() if tool.effect == "reads" else changing() as palace:
            _print(_view(palace, tool, _within, in_project).call(tool.name, **arguments), _as_json)

    # Otherwise -0.2 is taken for an option.
    takes_a_number = any(fields[each].get("type") == "number" for each in required)
    settings = {"ignore_unknown_options": takes_a_number}
    return click.Command(name, settings, callback=run, params=parameters, help=tool.description)


def _view(palace: Palace, tool: Tool, within: str | None, in_project: bool) -> Palace:
    from palace_core import Caller

    if within is not None:
        return palace.within(within) if within else palace
    if in_project and "palace" in inspect.signature(tool.function).parameters:
        scope = palace.conversation(Caller(folder=Path.cwd())).palace.scope
        return palace.within(scope) if scope else palace
    return here(palace)


def _parameter(name: str, field: dict[str, Any], is_required: bool) -> click.Parameter:
    """Values stay strings here. The tool's own checks convert them, and say what is wrong."""
    is_list, item = field.get("type") == "array", field.get("items", field)
    if is_required and not is_list:
        return click.Argument([name])
    notes = [field.get("description"), "enum" in field and f"One of: {', '.join(field['enum'])}"]
    notes += [
        item.get("type") == "object"
        and f"JSON with {', '.join(item.get('properties', ['any keys']))}"
    ]
    notes += [
        is_list and "Repeat for several",
        "default" in field and f"By default {field['default']}",
    ]
    return click.Option(
        [f"--{_dashed(name)}", name],
        metavar="NUMBER" if item.get("type") in ("integer", "number") else None,
        multiple=is_list,
        required=is_required,
        is_flag=(field.get("type") == "boolean" and not field.get("default")) or None,
        help=" ".join(f"{note.rstrip('.')}." for note in notes if note),
    )


def _decoded(name: str, value: Any, field: dict[str, Any]) -> object:
    if field.get("type") == "array":  # --blockers "" empties the list
        return [_decoded(name, each, field.get("items", {})) for each in value if each != ""]
    try:
        return json.loads(value) if field.get("type") == "object" else value
    except (ValueError, RecursionError) as error:
        fail(f"--{_dashed(name)} is not usable JSON: {error}.")


def _print(reply: Reply, as_json: bool) -> None:
    from palace_core.context.quoting import FENCE_LINES

    if as_json:
        say_json(reply.data)
    if reply.is_error:
        fail(reply.text)
    for line in [] if as_json else reply.text.split("\n"):
        with suppress(ValueError):  # what is compact for a model is spread out for a person
            line = json.dumps(json.loads(line), indent=2, ensure_ascii=False)
        for part in line.split("\n") if line not in FENCE_LINES else ():
            say(part)
