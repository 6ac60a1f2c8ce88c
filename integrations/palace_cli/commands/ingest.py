"""Takes in files and folders."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from palace_cli import completing
from palace_cli.memories import shown_path
from palace_cli.opening import changing
from palace_cli.options import json_option
from palace_cli.output import Span, counted, note, say, say_json
from palace_cli.progress import catch_up, progress_bar

if TYPE_CHECKING:
    from palace_core import IngestReport


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, shell_complete=completing.paths
)
@click.option("--scope", metavar="SCOPE", help="Where they belong, as projects/billing.")
@click.option("--tag", "tags", multiple=True, help="A tag for every passage. Repeat for several.")
@click.option("--allow-empty", is_flag=True, help="Forget the files of an empty or missing path.")
@click.option("--no-wait", is_flag=True, help="Leave the vectors for later.")
@json_option
def ingest(paths: tuple[str, ...], no_wait: bool, as_json: bool, **options: Any) -> None:
    """Take in notes, documents, code, chat logs and chat exports.

    Documents may be PDF, Word, PowerPoint, Excel, CSV, HTML, EPUB, notebooks or Notion's zip.
    Chats may be from Claude Code, Codex, Copilot CLI, Cursor, Gemini CLI, OpenCode, ChatGPT,
    Claude.ai, Slack, WhatsApp, Telegram, Hermes or OpenClaw, zipped or not. Run it again to follow
    edits and deletions, and to add new turns.
    """
    with changing() as palace:
        with progress_bar("Reading files") as advance:
            report = palace.ingest(*paths, wait=False, progress=advance, **options)
        if as_json:
            say_json(report.to_dict())
        else:
            say_report(report)
        if not no_wait and not catch_up(palace, "Indexing"):
            note("The text is stored, and keywords find it. `palace reindex` does the rest.")


def say_report(report: IngestReport) -> None:
    for label, remarks in (("Skipped ", report.skipped), ("Notice  ", report.notices)):
        for each in remarks:
            path = Span(shown_path(each.path), "blue")
            say(Span(label, "yellow"), path, f": {each.reason}", overflow="wrap")
    if report.left_out:
        counts = ", ".join(f"{reason} ({number:,})" for reason, number in report.left_out.items())
        say(Span("Left out ", "yellow"), f"of the chats: {counts}.", overflow="wrap")
    others = {
        "unchanged": report.unchanged,
        "forgotten": report.forgotten,
        "restored": report.restored,
    }
    say(
        f"Read {counted(report.files, 'file', 'files')}: {counted(report.added)} added",
        *(f", {number:,} {what}" for what, number in others.items() if number),
        ".",
    )
