"""The tools of the set "workspace", and what keeps written files true to the store."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from palace_core import InvalidInputError, NotFoundError, Palace
from palace_core.plugin import Config, Reading, Source, System, ToolRegistrar, Work, hookimpl
from palace_providers.workspaces import registry
from palace_providers.workspaces.registry import HostName, Part, Workspace

_TOOLSET = "workspace"
_LOSSES = ("forgotten", "superseded", "dropped", "conflicted")

Which = Annotated[HostName | None, "By default, both"]


def list_workspaces(personal: Palace) -> list[dict[str, str]]:
    """List the OpenClaw and Hermes workspaces that Palace reads and writes."""
    registry.require_owner(personal)
    return [
        {"host": each.host, "folder": str(each.folder), "agent": each.agent}
        for each in registry.workspaces(personal)
    ]


def ingest_workspace(personal: Palace, host: Which = None) -> list[dict[str, object]]:
    """Take in what has changed in a host's notes, dream files and SOUL.md."""
    from palace_providers.workspaces import syncing

    # A model's view cannot tell which of Hermes's entries are another user's.
    return [
        {"host": each.host} | syncing.take_in(personal, each, entries=False).to_dict()
        for each in _chosen(personal, host)
    ]


def sync_workspace(
    personal: Palace,
    host: Which = None,
    parts: Annotated[list[Part] | None, "By default, all"] = None,
    limit: Annotated[int | None, "The most lines in each file"] = None,
    dry_run: bool = False,
) -> dict[str, object]:
    """Write distilled memory and dream digests into a host's files, and reconcile SOUL.md."""
    from palace_providers.workspaces import lines, syncing

    if limit is not None and limit < 0:
        raise InvalidInputError("limit must be 0 or more. Correct that, and call again.")
    chosen = _chosen(personal, host)
    report = syncing.sync(
        personal, chosen, parts=parts or registry.PARTS, most=limit, dry_run=dry_run
    )
    # A diff may quote what has been forgotten, or a secret in the file.
    changes = [
        {"path": each.path, "outcome": each.outcome, "detail": each.detail}
        | {"added": [line.text for line in lines.own_lines(_added(each.diff))]}
        for each in report.changes
    ]
    return {"dry_run": dry_run, "changes": changes}


def _added(diff: Sequence[str]) -> str:
    return "\n".join(line[1:] for line in diff if line.startswith("+"))


def _chosen(palace: Palace, host: str | None) -> list[Workspace]:
    registry.require_owner(palace)
    if found := registry.workspaces(palace, host):
        return found
    raise NotFoundError(
        f"Palace knows no workspace of {host or 'any host'}. Ask the user to run "
        f"`palace sync {host or 'HOST'}` once."
    )


class WorkspaceFiles(System):
    """Writes a revised soul to its SOUL.md, and takes forgotten lines out of hosts' files."""

    name = "workspaces"
    order = 85
    batch_size = 2000

    def run(self, palace: Palace, work: Work) -> None:
        agents = {memory.key for memory in work.memories if memory.kind == "soul"}
        has_lost = any(event.type in _LOSSES for event in work.events)
        if work.dry_run or not (agents or has_lost) or not registry.records(palace):
            return
        from palace_providers.workspaces import syncing

        changes = syncing.follow_souls(palace, agents).changes if agents else []
        changes += syncing.retract(palace).changes if has_lost else []
        for change in changes:
            if change.outcome != "unchanged":
                work.report(f"{change.path}: {change.outcome}. {change.detail}".strip())


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    from palace_providers.workspaces.on_start import WorkspaceSettings

    register("workspaces", WorkspaceSettings)


class SoulFiles(Source):
    """Keeps a known SOUL.md out of a folder's ingest, as Palace may have written it."""

    name = "souls"

    def __init__(self, home: Path) -> None:
        self._home = home

    def recognises(self, path: Path, head: bytes) -> bool:
        if path.name != registry.SOUL_FILE:
            return False
        return any(each.workspace.folder == path.parent for each in registry.records_in(self._home))

    def read(self, path: Path) -> Reading:
        return Reading([], ["It is kept as its agent's soul, and not as a document."])


@hookimpl
def register_sources(register: Callable[[Source], None], config: Config) -> None:
    register(SoulFiles(config.path.parent))


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    register(list_workspaces, toolset=_TOOLSET, effect="reads")
    for writer in (ingest_workspace, sync_workspace):
        register(writer, toolset=_TOOLSET)


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    register(WorkspaceFiles())


@hookimpl
def purge(palace: Palace, ids: Sequence[str]) -> None:
    if registry.records(palace):
        from palace_providers.workspaces import syncing

        syncing.require_done(syncing.retract(palace, set(ids)))
