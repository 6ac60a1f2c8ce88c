"""The commands that look at memories without searching."""

from __future__ import annotations

import json
from datetime import datetime, tzinfo
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from palace_cli.errors import fail
from palace_cli.memories import moment, say_card, say_row
from palace_cli.opening import here, note_if_empty, opened
from palace_cli.options import filter_options, json_option
from palace_cli.output import (
    Span,
    counted,
    note,
    say,
    say_fields,
    say_json,
    say_json_list,
    say_text,
)

if TYPE_CHECKING:
    from palace_core import Memory


@click.command("list")
@click.option("-n", "--limit", default=20, show_default=True, help="The most memories.")
@click.option("--all", "everything", is_flag=True, help="No limit.")
@click.option("--offset", default=0, help="How many to pass over.")
@click.option("--order", default="newest", help="newest (the default), oldest or written.")
@click.option("--state", multiple=True, help="Such as forgotten. By default active and archived.")
@click.option("--key", help="Only this key.")
@filter_options
@json_option
def list_memories(
    limit: int, everything: bool, offset: int, order: str, as_json: bool, **filters: Any
) -> None:
    """List memories, newest first."""
    filters["state"] = filters["state"] or None
    with opened() as palace:
        listed = palace.stream if everything else partial(palace.list, limit=limit)
        memories, shown = listed(offset=offset, order=order, **filters), 0
        if as_json:
            shown = say_json_list(memory.to_dict() for memory in memories)
        else:
            for memory in memories:
                say_row(memory, palace.settings.zone)
                shown += 1
        total = palace.count(**filters)
        if total > shown:
            note(f"Showing {shown:,} of {counted(total)}. --all lists every one.")
        elif not total:
            note("No memories match.")
            note_if_empty(palace)


@click.command()
@click.argument("id")
@json_option
def show(id: str, as_json: bool) -> None:
    """Show one memory in full."""
    with opened() as whole:
        palace = here(whole)
        memory = palace.get(palace.resolve(id), include_forgotten=True)
        if memory is None:
            fail(f"{id} has just been erased.")
        if as_json:
            say_json(memory.to_dict())
            return
        say_fields(_fields(memory, palace.settings.zone))
        say()
        say_text(memory.text)


@click.command()
@click.argument("id")
@json_option
def history(id: str, as_json: bool) -> None:
    """Show every version of a memory, and what happened to each."""
    with opened() as palace:
        memories = palace.history(palace.resolve(id), include_forgotten=True)
        versions = [(memory, palace.events(memory.id)) for memory in memories]
        if as_json:
            say_json([m.to_dict() | {"events": [e.to_dict() for e in es]} for m, es in versions])
            return
        zone = palace.settings.zone
        for number, (memory, events) in enumerate(versions):
            if number:
                say()
            say_card(memory, zone)
            for event in events:
                happened = f"{moment(event.at, zone)}  {event.type} by {event.actor}"
                say(Span(happened, "dim"), indent=4)


def _fields(memory: Memory, zone: tzinfo) -> list[tuple[str, str]]:
    def shown(name: str, value: object) -> str:
        match value:
            case datetime():
                return moment(value, zone)
            case tuple():
                return {"lines": "-", "headings": " > "}.get(name, ", ").join(map(str, value))
            case dict():
                return json.dumps(value, ensure_ascii=False)
        return str(value)

    values = {name: getattr(memory, name) for name in memory.to_dict() if name != "text"}
    return [
        (name.replace("_", " "), shown(name, value))
        for name, value in values.items()
        if value not in (None, "", (), {}) and value is not True
    ]
