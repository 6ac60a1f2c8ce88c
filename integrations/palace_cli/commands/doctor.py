"""Finding out why an agent does not remember."""

from dataclasses import asdict

import click

from palace_cli.health import add_symptoms, fix_store
from palace_cli.opening import held_warnings, home_folder
from palace_cli.options import json_option, yes_option
from palace_cli.output import Span, already_told, note, say, say_json


@click.command()
@click.option("--fix", is_flag=True, help="Preview, back up, then repair and compact the store.")
@yes_option
@json_option
@click.pass_context
def doctor(context: click.Context, fix: bool, yes: bool, as_json: bool) -> None:
    """Check the store and each agent that is set up. Exit 1 on a problem."""
    from palace_hosts.doctor import check_all

    with held_warnings():
        home = home_folder()
        if fix:
            fix_store(home, yes)
        checks = list(check_all(home))
        add_symptoms(checks[0], home)
        problems = [problem for check in checks for problem in check.problems]
        already_told().extend(problems)
    if as_json:
        say_json({"ok": not problems, "checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            verdict = Span("problem  ", "red") if check.problems else Span("ok       ", "green")
            say(verdict, check.name, Span(f" ({check.summary})", "dim"))
            for line in (*check.problems, *check.notes):
                say(line, indent=9, overflow="wrap")
        if len(checks) == 1 and not problems:
            note("No agent is set up. `palace setup` lists those that can be.")
    context.exit(1 if problems else 0)
