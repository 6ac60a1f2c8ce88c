"""Connecting a host to Palace, and disconnecting it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from palace_cli import completing
from palace_cli.errors import fail
from palace_cli.opening import changing, held_warnings, home_folder
from palace_cli.options import json_option
from palace_cli.output import Span, can_ask, confirm, note, say, say_fields, say_json

if TYPE_CHECKING:
    from palace_core.plugin import Host, Installation


@click.command()
@click.argument("name", metavar="[HOST]", required=False, shell_complete=completing.hosts)
@click.option(
    "--tools",
    metavar="SETS",
    multiple=True,
    help='More tool sets, or "default".',
    shell_complete=completing.tool_sets,
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--remove", is_flag=True, help="Take Palace out of the host. Memories stay.")
@click.option(
    "--logs/--no-logs",
    default=None,
    help="Whether to bring in the host's past conversations. By default it asks, at a terminal.",
)
@json_option
def setup(
    name: str | None,
    tools: tuple[str, ...],
    dry_run: bool,
    remove: bool,
    logs: bool | None,
    as_json: bool,
) -> None:
    """Connect an agent to Palace, or list those that can be.

    Your other settings stay as they are, and each file that changes is backed up beside itself.
    Run it again after upgrading or moving Palace.
    """
    from palace_hosts.installing import host_called, installation_for, known_hosts

    home = home_folder()
    with held_warnings():
        hosts = known_hosts(home)
    if name is None:
        if tools or remove or logs:
            fail(f"Name a host: {', '.join(hosts)}.")
        _list(hosts, as_json)
        return
    if tools and remove:
        fail("--remove takes all of Palace out. To drop tool sets, use --tools default alone.")
    if logs and remove:
        fail("--remove takes Palace out, and --logs brings conversations in. Give one of them.")
    host = host_called(name, hosts)
    report = _carry_out(host, None if remove else installation_for(host, home, tools), dry_run)
    found = [] if remove or logs is False else _logs_of(host)
    report["logs"] = [str(path) for path in found]
    if not as_json:
        _tell(host, report)
        logs = _offer_logs(host, found, logs, dry_run)
    if logs and found and not dry_run:
        report["ingested"] = _bring_in(host, found, as_json)
    if as_json:
        say_json(report)


def _logs_of(host: Host) -> list[Path]:
    return [path for path in host.logs() if path.is_file() or any(path.glob("*"))]


def _offer_logs(host: Host, found: list[Path], wanted: bool | None, dry_run: bool) -> bool:
    """Whether to bring them in. Nothing is read unless the user says so."""
    if not found:
        if wanted:
            note(f"Found no past conversations of {host.title}.")
        return False
    say()
    say(f"{host.title} has past conversations in {os.path.commonpath(found)}.")
    if wanted is None and not dry_run and can_ask():
        wanted = confirm("Bring them in now, so that they can be recalled?")
    if dry_run or not wanted:
        say("To bring them in, run this again with --logs.")
    return bool(wanted)


def _bring_in(host: Host, found: list[Path], as_json: bool) -> dict[str, Any]:
    from palace_cli.commands.ingest import say_report
    from palace_cli.progress import catch_up, progress_bar

    with changing() as palace:
        with progress_bar(f"Reading {host.title}'s logs") as advance:
            report = palace.ingest(*found, wait=False, progress=advance)
        if not as_json:
            say_report(report)
        if report.added and not as_json:
            note("Indexing. If you stop it with Ctrl-C, it goes on when an agent next starts.")
        if not catch_up(palace, "Indexing"):
            note("The text is stored, and keywords find it. `palace reindex` does the rest.")
    return report.to_dict()


def _list(hosts: Mapping[str, Host], as_json: bool) -> None:
    from palace_hosts.installing import status_of

    found = {name: status_of(host) for name, host in hosts.items()}
    if as_json:
        say_json(
            [
                {"host": name, "title": hosts[name].title, "state": s.state, "detail": s.detail}
                for name, s in found.items()
            ]
        )
    elif found:
        say_fields([(name, f"{s.state}. {s.detail}".rstrip(". ")) for name, s in found.items()])
        note("Connect one with `palace setup HOST`.")
    else:
        note("No plugin offers a host. Check disabled_plugins in config.toml.")


def _carry_out(host: Host, installation: Installation | None, dry_run: bool) -> dict[str, Any]:
    from palace_hosts.changes import apply, pending

    plan = host.install(installation) if installation else host.remove()
    changes = pending(plan)
    backups = {} if dry_run else apply(changes)
    return {
        "host": host.name,
        "dry_run": dry_run,
        "command": installation and installation.command,
        "tools": installation and installation.tools,
        "captures": installation and host.captures,
        "changes": [
            {
                "path": str(change.path),
                "action": change.action,
                "purpose": change.purpose,
                "diff": change.diff,
                "backup": str(backups[change.path]) if change.path in backups else None,
            }
            for change in changes
        ],
        "instructions": list(plan.instructions),
    }


def _tell(host: Host, report: Mapping[str, Any]) -> None:
    from palace_core.plugin import Installation
    from palace_hosts.installing import command_line, home_option

    for change in report["changes"]:
        action = change["action"]
        verb = f"Would {action}" if report["dry_run"] else f"{action.capitalize()}d"
        say(f"{verb} {change['path']}", Span(f" ({change['purpose']})", "dim"))
        for line in change["diff"] if report["dry_run"] else ():
            say(Span(line, "green" if line.startswith("+") else "red"), indent=2)
        if change["backup"]:
            say(Span(f"Backup: {change['backup']}", "dim"), indent=2)
    if not report["changes"]:
        say(f"No file of {host.title} to change.")
    if report["command"]:
        pause = command_line(("palace", *home_option(Installation(report["command"])), "pause"))
        say()
        say(f"What is captured: {host.captures}", overflow="wrap")
        say(f"To stop automatic capture: {pause}")
        say(f"To stop it in one folder:  {pause} --folder FOLDER")
    for instruction in report["instructions"]:
        say()
        for line in instruction.splitlines():
            say(line)
