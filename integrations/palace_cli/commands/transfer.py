"""Takes a palace out, and brings one in."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import click

from palace_cli import completing
from palace_cli.opening import changing, opened
from palace_cli.options import json_option
from palace_cli.output import Span, counted, note, say, say_fields, say_json
from palace_cli.progress import catch_up

if TYPE_CHECKING:
    from palace_core import ImportReport


@click.command()
@click.argument("file", shell_complete=completing.paths)
@click.option("--scope", metavar="SCOPE", help="Only this scope and those under it.")
@json_option
def export(file: str, scope: str | None, as_json: bool) -> None:
    """Write everything to a .tar.gz, or what is current to a .md file.

    The archive holds history, links and use records, and `palace import` reads it.
    """
    with opened() as palace:
        report = (palace if scope is None else palace.within(scope)).export(file)
        if as_json:
            say_json(report.to_dict())
            return
        events = f" and {counted(report.events, 'event', 'events')}" if report.events else ""
        say(f"Wrote {counted(report.memories)}{events} to {report.path}.")


@click.command()
@click.argument("folder", shell_complete=completing.folders)
@json_option
def backup(folder: str, as_json: bool) -> None:
    """Copy the store to a new folder, even while it is in use.

    The copy is a palace, vectors included: open it with --home.
    """
    with opened() as palace:
        path = palace.back_up(folder)
        if as_json:
            say_json({"path": str(path)})
        else:
            say(f"Copied the store to {path}.")


@click.command("import")
@click.argument("path", shell_complete=completing.paths)
@click.option("--restore", is_flag=True, help="It is your own data: keep its review state.")
@click.option("--scope", metavar="SCOPE", help="Put all of it under this scope.")
@click.option("--no-wait", is_flag=True, help="Leave the vectors for later.")
@json_option
def import_from(path: str, restore: bool, scope: str | None, no_wait: bool, as_json: bool) -> None:
    """Merge in an export, or another memory system's store.

    The source is left as it is, and importing it again adds nothing.
    """
    with changing() as palace:
        view = palace if scope is None else palace.within(scope)
        report = view.import_from(path, restore=restore, wait=False)
        if as_json:
            say_json(report.to_dict())
        else:
            _say_report(report)
            if report.format == "palace" and report.added["memories"] and not restore:
                note("They are unconfirmed. If they are your own, run this again with --restore.")
        if not no_wait and not catch_up(palace, "Indexing"):
            note("The text is stored, and keywords find it. `palace reindex` does the rest.")


def _say_report(report: ImportReport) -> None:
    fields = [("Format", report.format), ("Added", _listed(report.added) or "nothing")]
    if report.quarantined:
        fields.append(("In quarantine", f"{_listed(report.quarantined)}. See `palace review`."))
    if report.unchanged:
        fields.append(("Already here", _listed(report.unchanged)))
    if report.erased:
        fields.append(("Erased", f"{counted(len(report.erased))}, as in the export"))
    say_fields(fields)
    for what, reasons in report.skipped.items():
        for why, number in reasons.items():
            say(Span("Skipped ", "yellow"), f"{what} ({number:,}): {why}", overflow="wrap")
    for notice in report.notices:
        say(Span("Notice  ", "yellow"), notice, overflow="wrap")


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{what} ({number:,})" for what, number in counts.items())
