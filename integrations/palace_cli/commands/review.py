"""What waits for a person's decision."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import click

from palace_cli.memories import say_card, say_changed, short_id
from palace_cli.opening import change_all, changing, opened
from palace_cli.options import ids_argument, json_option
from palace_cli.output import Span, note, say, say_json

if TYPE_CHECKING:
    from palace_core import Memory


@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND] [ARGS]...")
@json_option
@click.pass_context
def review(context: click.Context, as_json: bool) -> None:
    """List what waits for your approval.

    Quarantine comes first, then conflicts, then what agents and systems have proposed.
    """
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}
        return
    with opened() as palace:
        waiting = palace.review()
        if as_json:
            say_json([memory.to_dict() for memory in waiting])
            return
        for memory in waiting:
            say_card(memory, palace.settings.zone)
            say(Span(_reason(memory), "dim"), indent=4)
            say()
        advice = "Decide with `palace review approve ID` or `palace review reject ID`."
        note(advice if waiting else "Nothing waits for review.")


@review.command()
@ids_argument
@click.option("--keep-both", is_flag=True, help="End a conflict without replacing anything.")
@json_option
def approve(ids: tuple[str, ...], keep_both: bool, as_json: bool) -> None:
    """Release from quarantine, or else make authoritative."""
    with changing() as palace:
        change = partial(palace.approve, keep_both=keep_both)
        say_changed("Approved", change_all(palace, change, ids), as_json)


@review.command()
@ids_argument
@json_option
def reject(ids: tuple[str, ...], as_json: bool) -> None:
    """Forget, and bring back what it superseded."""
    with changing() as palace:
        say_changed("Rejected", change_all(palace, palace.reject, ids), as_json)


def _reason(memory: Memory) -> str:
    if memory.state == "quarantined":
        return f"Held by a guard: {', '.join(memory.flags)}"
    if memory.conflicts_with and memory.only_doubts:
        other = short_id(memory.conflicts_with).text
        return f"May contradict {other}. Approving replaces that, unless you add --keep-both"
    if memory.conflicts_with:
        return f"Would replace {short_id(memory.conflicts_with).text}, which has higher standing"
    if memory.actor == "person":
        return "Imported, or stored as unconfirmed"
    return f"Proposed by {memory.actor}"
