"""Destroying memories."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from palace_cli.errors import fail
from palace_cli.memories import glimpse, say_card, short_id, shown_path
from palace_cli.opening import changing, resolve_all
from palace_cli.options import json_option, yes_option
from palace_cli.output import Span, already_told, can_ask, confirm, counted, say, say_json

if TYPE_CHECKING:
    from palace_core import Erasure, Palace


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--scope", metavar="SCOPE", help="Erase everything in and under this scope.")
@yes_option
@json_option
def erase(ids: tuple[str, ...], scope: str | None, yes: bool, as_json: bool) -> None:
    """Destroy memories for good.

    Their revisions, and whatever was derived from them, go too. A terminal is asked first. With no
    terminal, ids are erased at once and --scope needs --yes.
    """
    if bool(ids) == (scope is not None):
        raise click.UsageError("Give either ids or --scope.")
    with changing() as palace:
        erasure = _by_ids(palace, ids, yes) if scope is None else _by_scope(palace, scope, yes)
        if as_json:
            say_json(erasure.to_dict())
        else:
            _say_erasure(palace, erasure)
        if erasure.unreached:
            already_told().append("; ".join(erasure.unreached))
            fail("A copy may remain where Palace could not reach. `palace status` says why.")


def _by_ids(palace: Palace, prefixes: tuple[str, ...], yes: bool) -> Erasure:
    from palace_core import Erasure

    ids = resolve_all(palace, prefixes)
    if not yes and can_ask():
        for memory in filter(None, (palace.get(id, include_forgotten=True) for id in ids)):
            say_card(memory, palace.settings.zone, glimpse(memory.text), err=True)
        _require_consent(f"{counted(len(ids))}, with all revisions and whatever was derived")
    erasures: list[Erasure] = []
    gone: dict[str, None] = {}
    for id in ids:
        if id not in gone:  # as a revision of an earlier one
            erasures.append(palace.erase(id))
            gone |= dict.fromkeys(erasures[-1].ids)
    return Erasure(
        ids=tuple(gone),
        unreached=erasures[-1].unreached,  # each erasure retries what the others left
        sources=tuple(dict.fromkeys(source for each in erasures for source in each.sources)),
        also_in=tuple({id: None for each in erasures for id in each.also_in if id not in gone}),
        predecessors=tuple(id for each in erasures for id in each.predecessors if id not in gone),
        outside=sum(each.outside for each in erasures),
        beyond_reach=tuple({place: None for each in erasures for place in each.beyond_reach}),
    )


def _by_scope(palace: Palace, scope: str, yes: bool) -> Erasure:
    from palace_core.plugin import STATES

    if not yes:
        what = f"{counted(palace.within(scope).count(state=STATES))} in {scope}"
        if not can_ask():
            fail(f"Nothing was erased. Add --yes to erase {what}.")
        _require_consent(what)
    return palace.erase_scope(scope)


def _require_consent(what: str) -> None:
    if not confirm(f"Erase {what}? This cannot be undone."):
        fail("Nothing was erased.")


def _say_erasure(palace: Palace, erasure: Erasure) -> None:
    def say_kept(lead: str, id: str) -> None:
        kept = palace.get(id, include_forgotten=True)
        text = f"  {glimpse(kept.text)}" if kept else ""
        say(Span(lead, "yellow"), short_id(id), text, overflow="crop")

    say(f"Erased {counted(len(erasure.ids))}.")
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
