"""Options that commands share. The core checks their values, and says what is wrong."""

import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from palace_cli.errors import fail

Command = Callable[..., None]


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _source(name: str) -> str:
    """Ingest records a file by its whole path."""
    with suppress(OSError, ValueError):
        if Path(name).is_file():
            return str(Path(name).resolve())
    return name


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)

search_options = together(
    click.option("-k", default=10, show_default=True, help="The most hits."),
    click.option("--exact", is_flag=True, help="Find the query as a substring."),
)

# Named as the core's filters are, so that a command can pass them on as they come.
filter_options = together(
    click.option("--scope", metavar="SCOPE", help="Only this scope and those under it."),
    click.option("--kind", multiple=True, help="Only this kind. Repeat for any of several."),
    click.option("--tag", "tags", multiple=True, help="Only with this tag. Repeat for all."),
    click.option("--tier", multiple=True, help="working, episodic, semantic or procedural."),
    click.option("--speaker", help="Only what this speaker said."),
    click.option("--session", help="Only from this session."),
    click.option("--source", type=_source, metavar="TEXT", help="Only from this file or source."),
    click.option("--since", metavar="DATE", help="It happened at or after this, as 2025-03-14."),
    click.option("--until", metavar="DATE", help="It happened before this."),
    click.option("--as-of", metavar="DATE", help="What was true then."),
    click.option("--known-at", metavar="DATE", help="What Palace knew then."),
    click.option("--history", is_flag=True, help="Include what has been superseded."),
)

dry_run_option = click.option("--dry-run", is_flag=True, help="Only list what would go.")


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are on the command line."""
    source_of = click.get_current_context().get_parameter_source
    return {n: value for n, value in options.items() if source_of(n) is ParameterSource.COMMANDLINE}


def text_of(words: tuple[str, ...]) -> str:
    """The words as one text, or standard input for a lone "-"."""
    from palace_core.plugin import decode

    if words == ("-",):
        return decode(_standard_input()).removesuffix("\n")
    text = " ".join(words)
    # Python passes on as surrogates the bytes of an argument that the locale cannot read.
    with suppress(UnicodeEncodeError):
        if re.search("[\udc80-\udcff]", text):
            return decode(text.encode("utf-8", "surrogateescape"))
    return text


def _standard_input() -> bytes:
    from palace_core.limits import TEXT_CHARACTERS

    most = 4 * (TEXT_CHARACTERS + 2)  # no encoding needs more, with its mark and a newline
    raw = sys.stdin.buffer.read(most + 1) if sys.stdin else b""
    if len(raw) > most:
        fail(f"The input is over the limit of {TEXT_CHARACTERS:,} characters. Ingest it as a file.")
    return raw
