"""Hiding memories, and undoing that."""

from typing import Any

import click

from palace_cli.memories import glimpse, say_card, say_changed
from palace_cli.opening import change_all, changing, download_timeout, resolve_all
from palace_cli.options import (
    dry_run_option,
    filter_options,
    given,
    ids_argument,
    json_option,
    search_options,
    yes_option,
)
from palace_cli.output import can_ask, confirm, counted, note, say_json


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--query", help="Forget what recall finds for this, after a preview.")
@search_options
@filter_options
@dry_run_option
@yes_option
@json_option
def forget(
    ids: tuple[str, ...], query: str | None, dry_run: bool, yes: bool, as_json: bool, **search: Any
) -> None:
    """Hide memories until they are restored: by id, by a search, or all that match the filters.

    Whatever was derived from them goes too. A terminal is shown what a search or the filters find,
    and is asked first. With no terminal they are only listed, unless --yes is given.
    """
    filters = given(search)
    if bool(ids) == bool(query is not None or filters):
        raise click.UsageError("Give either ids, or --query or filters such as --session.")
    if query is None and filters.keys() & {"k", "exact"}:
        raise click.UsageError("-k and --exact go with --query.")
    with changing(**(download_timeout() if query else {})) as palace:
        chosen = resolve_all(palace, ids) if ids else None
        if query is not None:
            hits = palace.recall(query, strict=True, **search)
            # Those of a linked palace can only be read.
            chosen, filters = [hit.memory.id for hit in hits if not hit.memory.linked], {}
            for message in hits.notes:
                note(message)
        if dry_run or not (ids or yes):
            planned = palace.forget(chosen, dry_run=True, **filters)
            asks = can_ask() and not dry_run
            for memory in planned if asks or not as_json else ():
                say_card(memory, palace.settings.zone, glimpse(memory.text), err=asks)
            if not (planned and asks and confirm(f"Forget {counted(len(planned))}?")):
                if as_json:
                    say_json([memory.to_dict() for memory in planned])
                advice = f" Add --yes to forget {counted(len(planned))}."
                note("Nothing was forgotten." + advice * bool(planned and not (asks or dry_run)))
                return
        say_changed("Forgot", palace.forget(chosen, **filters), as_json)


@click.command()
@ids_argument
@json_option
def restore(ids: tuple[str, ...], as_json: bool) -> None:
    """Bring back what was forgotten, archived or superseded.

    `palace list --state forgotten` shows the ids.
    """
    with changing() as palace:
        say_changed("Restored", change_all(palace, palace.restore, ids), as_json)
