"""What `palace sync` and `palace watch` share: finding workspaces, and telling what happened."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from palace_cli.errors import fail
from palace_cli.memories import shown_path
from palace_cli.output import Span, counted, say

if TYPE_CHECKING:
    from palace_core import IngestReport, Palace
    from palace_providers.workspaces.registry import Workspace
    from palace_providers.workspaces.report import Change

HOSTS = ("openclaw", "hermes")


def chosen(
    palace: Palace, host: str | None, folder: str | None = None, agent: str | None = None
) -> list[Workspace]:
    """The folder if one is given, else those that are known, else where the host keeps its own."""
    from palace_hermes.plugin import hermes_home
    from palace_openclaw.host import default_workspace
    from palace_providers.workspaces.registry import describe, workspaces

    if host and folder is not None:
        return [describe(palace, host, folder, agent)]
    if known := workspaces(palace, host):
        if agent and len(known) > 1:
            fail(f"{host} has several workspaces. Name one with --folder.")
        return [describe(palace, each.host, each.folder, agent) for each in known]
    usual = {"openclaw": default_workspace, "hermes": hermes_home}
    if host:
        return [describe(palace, host, usual[host](), agent)]
    found = [describe(palace, name, usual[name]()) for name in HOSTS if usual[name]().is_dir()]
    if not found:
        fail("Found no workspace of OpenClaw or Hermes. Name one: palace sync HOST --folder PATH")
    return found


def describe_counts(report: IngestReport) -> str:
    """Empty if nothing changed."""
    counts = {"added": report.added, "forgotten": report.forgotten, "restored": report.restored}
    return ", ".join(f"{counted(number)} {what}" for what, number in counts.items() if number)


def say_remarks(report: IngestReport) -> None:
    for label, remarks in (("Skipped", report.skipped), ("Notice", report.notices)):
        for each in remarks:
            say_about(label, each.path, each.reason, is_trouble=True)


def say_changes(changes: Iterable[Change], *, dry_run: bool = False) -> None:
    intended = {"written": "Would write", "taken in": "Would take in"} if dry_run else {}
    for change in changes:
        label = intended.get(change.outcome, change.outcome.capitalize())
        say_about(label, change.path, change.detail, is_trouble=change.needs_a_person)
        for line in change.diff if dry_run else ():
            say(Span(line, "green" if line[0] == "+" else "red"), indent=4)


def say_about(label: str, path: str, detail: str, *, is_trouble: bool = False) -> None:
    say(
        Span(f"{label:<14}", "yellow" if is_trouble else "dim"),
        Span(shown_path(path), "blue"),
        detail and f": {detail}",
        overflow="wrap",
    )
