"""What Palace holds to be true now."""

import click

from palace_cli.opening import opened
from palace_cli.options import json_option
from palace_cli.output import note, say, say_json


@click.command()
@click.option("--scope", metavar="SCOPE", help="A user's or a project's, such as users/ada.")
@json_option
def profile(scope: str | None, as_json: bool) -> None:
    """Show what your agents are told about you.

    Without --scope, it is yours, with the rules of the project in this folder.
    Give a line's id to `palace show`, `palace correct` or `palace forget`.
    """
    from pathlib import Path

    from palace_core import Caller

    with opened() as palace:
        if scope is None:
            lines = palace.conversation(Caller(folder=Path.cwd())).palace.profile()
        else:
            lines = (palace.within(scope) if scope else palace).profile()
        if as_json:
            say_json([line.to_dict() for line in lines])
        elif lines:
            for line in lines.text.split("\n"):
                say(line)
        else:
            note("The profile is empty. It fills as you talk with your agents.")
