"""Syncs with the files of OpenClaw and Hermes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click
from click.exceptions import Exit

from palace_cli import completing
from palace_cli.opening import changing, opened
from palace_cli.options import json_option
from palace_cli.output import say, say_json
from palace_cli.workspaces import (
    HOSTS,
    chosen,
    describe_counts,
    say_about,
    say_changes,
    say_remarks,
)

if TYPE_CHECKING:
    from palace_core import IngestReport, Palace
    from palace_providers.workspaces.registry import Workspace
    from palace_providers.workspaces.report import SyncReport


@click.command()
@click.argument("host", metavar=f"[{'|'.join(HOSTS)}]", type=click.Choice(HOSTS), required=False)
@click.option(
    "--folder",
    metavar="PATH",
    help="Its workspace, if that is not the usual one.",
    shell_complete=completing.folders,
)
@click.option("--agent", metavar="NAME", help="The agent whose soul its SOUL.md is.")
@click.option("--dry-run", is_flag=True, help="Show what would be written, and change nothing.")
@click.option("--force", is_flag=True, help="Allow SOUL.md to lose more than half of its text.")
@click.option("--remove", is_flag=True, help="Take Palace's lines and backups out of it.")
@json_option
def sync(
    host: str | None,
    folder: str | None,
    agent: str | None,
    dry_run: bool,
    force: bool,
    remove: bool,
    as_json: bool,
) -> None:
    """Sync with the files of OpenClaw and Hermes.

    It takes in their notes, reconciles SOUL.md, and writes distilled memory into lines of its own.
    """
    from palace_providers.workspaces import syncing
    from palace_providers.workspaces.report import SyncReport

    if host is None and (folder is not None or agent):
        raise click.UsageError("--folder and --agent need a HOST.")
    report = SyncReport(dry_run)
    notes: dict[str, IngestReport] = {}
    with opened() if dry_run else changing() as palace:
        for workspace in chosen(palace, host, folder, agent):
            with report.about(workspace.folder):
                if remove:
                    report.changes += syncing.remove(palace, workspace, dry_run=dry_run).changes
                    continue
                if not dry_run:
                    notes[str(workspace.folder)] = _take_in(palace, workspace)
                done = syncing.sync(
                    palace, [workspace], dry_run=dry_run, force=force, by_person=True
                )
                report.changes += done.changes
    if as_json:
        say_json(report.to_dict() | {"notes": {at: each.to_dict() for at, each in notes.items()}})
    else:
        _say(report, notes)
    if any(change.needs_a_person for change in report.changes):
        raise Exit(1)


def _take_in(palace: Palace, workspace: Workspace) -> IngestReport:
    from palace_providers.workspaces import ingestion, registry

    registry.add_workspace(palace, workspace.host, workspace.folder, workspace.agent)
    return ingestion.ingest(palace, workspace)


def _say(report: SyncReport, notes: dict[str, IngestReport]) -> None:
    for folder, each in notes.items():
        say_about("Read", folder, f"{describe_counts(each) or 'nothing new'}.")
        say_remarks(each)
    say_changes(report.changes, dry_run=report.dry_run)
    if not (report.changes or notes):
        say("Palace has no lines there.")
