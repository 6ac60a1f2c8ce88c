"""Watches files, and tells of or stops the watchers that are running."""

from __future__ import annotations

import os
import signal
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.exceptions import Exit

from palace_cli import completing
from palace_cli.errors import fail
from palace_cli.opening import changing, home_folder
from palace_cli.options import json_option
from palace_cli.output import note, say, say_fields, say_json
from palace_cli.progress import catch_up
from palace_cli.workspaces import chosen, describe_counts, say_about, say_changes, say_remarks

if TYPE_CHECKING:
    from palace_core import Palace
    from palace_providers.watching.processes import State
    from palace_providers.watching.watcher import Job, Pass


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, shell_complete=completing.paths)
@click.option("--scope", metavar="SCOPE", help="Where they belong, as projects/billing.")
@click.option("--tag", "tags", multiple=True, help="A tag for every passage. Repeat for several.")
@click.option("--allow-empty", is_flag=True, help="Forget the files of an empty or missing path.")
@click.option("--sync", "syncs", is_flag=True, help="Also write memory into the workspaces.")
@click.option("--poll", "polls", is_flag=True, help="Look at intervals, without notifications.")
@click.option(
    "--interval", type=float, metavar="SECONDS", help="Between passes: 300, or 10 when polling."
)
@click.option("--once", is_flag=True, help="Make one pass, and exit.")
@click.option("--status", is_flag=True, help="List the watchers that are running.")
@click.option("--stop", is_flag=True, help="Stop the watcher of these paths, or else all of them.")
@click.option(
    "--service",
    type=click.Choice(["systemd", "launchd", "task-scheduler"]),
    help="Print an entry that starts this watcher at login.",
)
@json_option
def watch(
    paths: tuple[str, ...],
    once: bool,
    status: bool,
    stop: bool,
    service: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Ingest files again whenever they change.

    With no PATH, it watches the workspaces of OpenClaw and Hermes.
    """
    from palace_providers.watching import processes
    from palace_providers.watching.watcher import Job

    if sum([once, status, stop, bool(service)]) > 1:
        raise click.UsageError("Give only one of --once, --status, --stop and --service.")
    if as_json and not (once or status or stop):
        raise click.UsageError("--json goes with --once, --status or --stop.")
    home = home_folder()
    job = Job(tuple(dict.fromkeys(map(_located, paths))), **options)
    if status:
        _tell(processes.running(home), as_json, "Watching")
    elif stop:
        _tell(processes.stop(home, job.id if paths else None), as_json, "Stopped")
    elif once:
        _once(job, as_json)
    else:
        _require_paths(job)
        if service:
            _print_service(service, job, home)
        else:
            _keep_watching(job, home)


def _located(path: str) -> Path:
    if not path or "\0" in path:
        fail(f"{path!r} is not a path. Name a file or a folder.")
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 - it never raises


def _require_paths(job: Job) -> None:
    for path in job.paths:
        if not path.exists():
            is_option = path.name in ("once", "status", "stop")
            remedy = "Check the path, and that its drive is mounted."
            fail(f"Cannot find {path}. {f'Did you mean --{path.name}?' if is_option else remedy}")


def _find_workspaces(palace: Palace, job: Job) -> None:
    from palace_providers.workspaces import registry

    if not job.paths and not registry.workspaces(palace):
        for each in chosen(palace, None):
            registry.add_workspace(palace, each.host, each.folder)


def _once(job: Job, as_json: bool) -> None:
    from palace_providers.watching.watcher import Watcher

    with changing() as palace:
        _find_workspaces(palace, job)
        passes = Watcher(palace, job).once()
        if as_json:
            say_json([each.to_dict() for each in passes])
        for each in () if as_json else passes:
            _say_pass(each, None)
        catch_up(palace, "Indexing")
    if any(p.error or any(change.needs_a_person for change in p.changes) for p in passes):
        raise Exit(1)


def _keep_watching(job: Job, home: Path) -> None:
    from palace_core import Palace
    from palace_providers.watching.processes import Running
    from palace_providers.watching.watcher import Watcher

    with Palace.open(home) as palace:  # with its background thread, for vectors and systems
        palace.count(scope=job.scope, tags=job.tags, at_most=1)  # refuses a wrong scope or tag
        _find_workspaces(palace, job)
        watcher, running = Watcher(palace, job), Running(palace, job)
        before: dict[Path, Pass] = {}
        signal.signal(signal.SIGTERM, lambda *_: running.set())
        with running.alone():
            for passes in watcher.run(running):
                if running.state.polls != watcher.polls and watcher.fallback:
                    note(f"Polling, as the system cannot notify of changes: {watcher.fallback}")
                running.note(passes, watcher.polls)
                for each in passes:
                    _say_pass(each, before.get(each.path))
                    before[each.path] = each


def _say_pass(now: Pass, before: Pass | None) -> None:
    """After the first pass, only what is news."""
    if now.error and not (before and before.error == now.error):
        say_about("Failed", str(now.path), now.error, is_trouble=True)
    if report := now.report:
        earlier = before and before.report
        if (counts := describe_counts(report)) or not earlier:
            say_about("Read", str(now.path), f"{counts or 'nothing new'}.")
        told = {*earlier.skipped, *earlier.notices} if earlier else set()
        skipped, notices = (
            [r for r in each if r not in told] for each in (report.skipped, report.notices)
        )
        say_remarks(replace(report, skipped=skipped, notices=notices))
    waiting = [change for change in before.changes if change.needs_a_person] if before else []
    say_changes(c for c in now.changes if c.outcome != "unchanged" and c not in waiting)


def _tell(states: list[State], as_json: bool, label: str) -> None:
    if as_json:
        say_json([asdict(state) for state in states])
        return
    if not states:
        say("No such watcher is running." if label == "Stopped" else "No watcher is running.")
    for state in states:
        fields = [(label, path) for path in state.paths or ["the workspaces"]]
        fields += [("Scope", state.scope)] if state.scope else []
        fields += [
            ("Process", f"{state.pid}, since {state.started}"),
            ("By", "polling" if state.polls else "notifications"),
            ("Last pass", state.last_pass or "the first is under way"),
        ]
        say_fields([*fields, *(("Problem", problem) for problem in state.problems.values())])


def _print_service(manager: str, job: Job, home: Path) -> None:
    from palace_providers.watching.services import entry

    python = Path(sys.executable)
    if (windowless := python.with_name("pythonw.exe")).exists():
        python = windowless
    flags = {"--allow-empty": job.allow_empty, "--sync": job.syncs, "--poll": job.polls}
    values = [("--scope", job.scope), ("--interval", job.interval)]
    values += [("--tag", tag) for tag in job.tags]
    command = [
        *(str(python), "-P", "-m", "palace_cli", "--home", str(home), "watch"),
        *(flag for flag, is_on in flags.items() if is_on),
        *(f"{option}={value}" for option, value in values if value),
        *map(str, job.paths),
    ]
    made = entry(manager, f"palace-watch-{job.id}", command)
    click.echo(made.content.encode("utf-8"), nl=False)
    note(made.advice)
