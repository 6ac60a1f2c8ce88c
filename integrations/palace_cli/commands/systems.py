"""The commands that list, run and configure systems."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from palace_cli.errors import fail
from palace_cli.opening import opened
from palace_cli.options import json_option
from palace_cli.output import Span, note, say, say_fields, say_json

if TYPE_CHECKING:
    from palace_core import Palace, Run, Schedule

dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change.")


@click.command()
@dry_run_option
@json_option
def maintain(dry_run: bool, as_json: bool) -> None:
    """Run the systems that are due, and catch up the indexes."""
    with opened() as palace:
        if not dry_run:
            palace.catch_up()
        runs = palace.systems.maintain(dry_run=dry_run)
        if not dry_run:
            palace.catch_up()  # with what the systems wrote
        _say_runs(palace, runs, as_json, "Nothing is due.")
    _fail_if_any_did(runs)


@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND] [ARGS]...")
@json_option
@click.pass_context
def systems(context: click.Context, as_json: bool) -> None:
    """List the jobs that maintain the store, or run or configure one."""
    if context.invoked_subcommand is None:
        with opened() as palace:
            _say_schedules(palace, palace.systems.all(), as_json)


@systems.command()
@click.argument("name")
@dry_run_option
@json_option
def run(name: str, dry_run: bool, as_json: bool) -> None:
    """Run a system now, due or not."""
    with opened() as palace:
        runs = [palace.systems.run(name, dry_run=dry_run)]
        _say_runs(palace, runs, as_json)
    _fail_if_any_did(runs)


@systems.command()
@click.argument("name")
@click.option("--on/--off", "enabled", default=None, help="Whether it runs by itself.")
@click.option("--every", metavar="PERIOD", help="Such as 30m, 6h, 1d or 2w.")
@json_option
def configure(name: str, enabled: bool | None, every: str | None, as_json: bool) -> None:
    """Turn a system on or off, or change how often it runs."""
    with opened() as palace:
        schedule = palace.systems.configure(name, enabled=enabled, every=every)
        _say_schedules(palace, [schedule], as_json)


@systems.command()
@click.argument("name")
@json_option
def history(name: str, as_json: bool) -> None:
    """Show a system's last runs."""
    with opened() as palace:
        _say_runs(palace, palace.systems.history(name), as_json, "It has no runs on record.")


def _say_schedules(palace: Palace, schedules: list[Schedule], as_json: bool) -> None:
    def describe(each: Schedule) -> str:
        hours = each.every.total_seconds() / 3600 if each.every else 0
        period = f"every {hours / 24:g}d" if hours >= 24 else f"every {hours:.3g}h"
        when = "off" if not each.enabled else period if hours else "after writes"
        ran = each.last_run and each.last_run.astimezone(palace.settings.zone)
        state = "due" if each.is_due else f"ran {ran:%Y-%m-%d}" if ran else ""
        return f"{when:<14}{state:<16}{each.description}"

    if as_json:
        say_json([each.to_dict() for each in schedules])
    elif schedules:
        say_fields([(each.name, describe(each)) for each in schedules])


def _say_runs(palace: Palace, runs: list[Run], as_json: bool, if_none: str = "") -> None:
    if as_json:
        say_json([each.to_dict() for each in runs])
        return
    for each in runs:
        at = each.at.astimezone(palace.settings.zone)
        say(Span(each.system, "bold"), f"  {each.outcome}  ", Span(f"{at:%Y-%m-%d %H:%M}", "dim"))
        for line in (*each.report, *(f"would have {change}" for change in each.preview)):
            say(line, indent=2, overflow="wrap")
    if not runs:
        note(if_none)


def _fail_if_any_did(runs: list[Run]) -> None:
    if failed := [each.system for each in runs if each.outcome == "failed"]:
        fail(f"Failed: {', '.join(failed)}. Nothing is lost, and the work stays due.")
