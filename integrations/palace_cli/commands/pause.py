"""Turning the capture of conversations off, and on again."""

from collections.abc import Sequence
from pathlib import Path

import click

from palace_cli.opening import opened
from palace_cli.options import json_option
from palace_cli.output import note, say, say_json

_folder_option = click.option(
    "--folder", type=click.Path(file_okay=False), help="Only this folder and those under it."
)
_scope_option = click.option("--scope", metavar="SCOPE", help="Only this user, such as users/ada.")


@click.command()
@_folder_option
@_scope_option
@json_option
def pause(folder: str | None, scope: str | None, as_json: bool) -> None:
    """Stop capturing conversations. Recall goes on."""
    with opened() as palace:
        if scope is not None:
            palace.within(scope).pause(folder)
            return _tell([scope], as_json)
        palace.pause(folder)
        if folder and not Path(folder).expanduser().exists():
            note(f"{folder} does not exist yet. If it is mistyped, resume it.")
        return _tell(palace.status().paused, as_json)


@click.command()
@_folder_option
@_scope_option
@json_option
def resume(folder: str | None, scope: str | None, as_json: bool) -> None:
    """Undo a pause. What was said meanwhile is never captured."""
    with opened() as palace:
        if scope is not None:
            palace.within(scope).resume(folder)
            return _tell(palace.status().paused, as_json)
        before = palace.status().paused
        palace.resume(folder)
        if (paused := palace.status().paused) and paused == before:
            note(
                "That was not paused by itself. Resume with the --folder that was paused, or none."
            )
        return _tell(paused, as_json)


def capture_state(paused: Sequence[str]) -> str:
    places = (f"in {folder}" if folder else "everywhere" for folder in paused)
    return f"paused {', '.join(places)}" if paused else "not paused"


def _tell(paused: Sequence[str], as_json: bool) -> None:
    if as_json:
        say_json({"paused": paused})
    else:
        say(f"Capture is {capture_state(paused)}.")
