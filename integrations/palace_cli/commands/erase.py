"""Destroying memories."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from palace_cli.errors import fail
from palace_cli.memories import glimpse, say_card, short_id, shown_path
from palace_cli.opening import changing, resolve_all
from palace_cli.options import dry_run_option, filter_options, given, json_option, yes_option
from palace_cli.output import Span, already_told, can_ask, confirm, counted, note, say, say_json

if TYPE_CHECKING:
    from palace_core import Erasure, Palace


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@filter_options
@dry_run_option
@yes_option
@json_option
def erase(ids: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool, **filters: Any) -> None:
    """Destroy memories for good: by id, or all that match the filters.

    Their revisions, and whatever was derived from them, go too. A terminal is shown what would go,
    and is asked first. With no terminal, ids are erased at once and filters need --yes.
    """
    if bool(ids) == bool(filters := given(filters)):
        raise click.UsageError(
            "Give either ids or filters, such as --session, --source or --scope."
        )
    with changing() as palace:
        run = partial(palace.erase, resolve_all(palace, ids) if ids else None, **filters)
        if dry_run or (not yes and (filters or can_ask())):
            planned = run(dry_run=True)
            if dry_run and as_json:
                say_json(planned.to_dict())
                return
            for memory in filter(
                None, (palace.get(i, include_forgotten=True) for i in planned.ids)
            ):
                say_card(memory, palace.settings.zone, glimpse(memory.text), err=not dry_run)
            what = counted(len(planned.ids) + planned.outside)
            if dry_run:
                note(f"It would erase {what}. Nothing was changed.")
                return
            if not can_ask():
                fail(f"Nothing was erased. Add --yes to erase {what}.")
            if not confirm(f"Erase {what}? This cannot be undone."):
                fail("Nothing was erased.")
        erasure = run()
        if as_json:
            say_json(erasure.to_dict())
        else:
            _say_erasure(palace, erasure)
        if erasure.unreached:
            already_told().append("; ".join(erasure.unreached))
            fail("A copy may remain where Palace could not reach. `palace status` says why.")


def _say_erasure(palace: Palace, erasure: Erasure) -> None:
    def say_kept(lead: str, id: str) -> None:
        kept = palace.get(id, include_forgotten=True)
        text = f"  {glimpse(kept.text)}" if kept else ""
        say(Span(lead, "yellow"), short_id(id), text, overflow="crop")

    say(f"Erased {counted(len(erasure.ids))}.")
    if not erasure.ids:
        note("Nothing matched. Filters match exactly, and --source names one file.")
    for place in erasure.unreached:
        say(Span("Not reached: ", "bold red"), place)
    for place in erasure.beyond_reach:
        say(Span("Beyond Palace's reach: ", "yellow"), place)
    for source in erasure.sources:
        say(Span("Source left as it is: ", "yellow"), shown_path(source))
    for id in erasure.also_in:
        say_kept("Shares a sentence, and was kept: ", id)
    for id in erasure.predecessors:
        say_kept("Was replaced by it, and stays out of recall: ", id)
