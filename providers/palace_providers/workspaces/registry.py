"""The workspaces that a host or a person has named. A model can reach no other folder.

They are listed in a file and not as memories, so that no import can add a path to them.
"""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, get_args

from palace_core import InvalidInputError, NotAllowedError, Palace, StoreError
from palace_core.plugin import awaited_lock, explained, unknown_name, write_atomically

HostName = Literal["openclaw", "hermes"]

SOUL_FILE = "SOUL.md"
_FILE = "workspaces.json"
Part = Literal["soul", "memory", "user", "dreams"]
PARTS: tuple[Part, ...] = get_args(Part)


@dataclass(frozen=True)
class Workspace:
    """The folder in which a host keeps an agent's files."""

    host: HostName
    folder: Path
    agent: str
    """Whose soul its SOUL.md is."""

    def require_present(self) -> None:
        if not self.folder.is_dir() or not any(self.folder.iterdir()):
            raise InvalidInputError(
                f"The workspace {self.folder} is missing or empty. Check the path, and that its "
                f"drive is mounted. If it is gone, run `palace sync {self.host} --remove --folder` "
                "with its path."
            )

    def holds(self, path: Path) -> bool:
        """Links are followed, as one may lead anywhere."""
        return Path(os.path.realpath(path)).is_relative_to(self.folder)


@dataclass
class Agreement:
    """SOUL.md and the soul, as they were when they last matched."""

    file: str | None = None
    """A hash of its text."""
    soul: str | None = None
    """The id of the revision."""
    is_ours: bool = False
    """Palace wrote the file."""


@dataclass
class Record:
    """A workspace's entry in `workspaces.json`."""

    workspace: Workspace
    agreement: Agreement = field(default_factory=Agreement)
    is_written: bool = False
    """Palace may have left lines or backups there."""


def source_of(path: Path) -> str:
    """As ingest spells it."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def locked(palace: Palace) -> AbstractContextManager[None]:
    """Hold it from reading a record or a memory until what follows from it has been written."""
    return awaited_lock(palace.home, "workspaces")


def add_workspace(
    palace: Palace, host: str, folder: str | os.PathLike[str], agent: str | None = None
) -> Workspace:
    """Make it known, if it is not. With `agent`, its SOUL.md is that agent's from now on."""
    workspace = describe(palace, host, folder, agent)
    workspace.require_present()
    with locked(palace):
        record = record_of(palace, workspace)
        if record not in records(palace):
            save(palace, record)
    return workspace


def describe(
    palace: Palace, host: str, folder: str | os.PathLike[str], agent: str | None = None
) -> Workspace:
    """The workspace in that folder, known or not."""
    name: HostName | None = next((each for each in get_args(HostName) if each == host), None)
    if name is None:
        raise unknown_name("host with a workspace", host, get_args(HostName))
    if not os.fspath(folder).strip() or "\0" in os.fspath(folder):
        raise InvalidInputError(f"{folder!r:.80} is not a folder. Name the workspace's.")
    path = Path(os.path.realpath(Path(folder).expanduser()))
    known = next((each for each in workspaces(palace) if each.folder == path), None)
    if known and known.host != name:
        raise InvalidInputError(f"{path} is a workspace of {known.host}, and not of {name}.")
    return Workspace(name, path, agent or (known.agent if known else _own_agent(name, path)))


def _own_agent(host: HostName, folder: Path) -> str:
    """What the host calls its agent, as that is the soul which the agent's tools change."""
    if host == "hermes":
        return folder.name if folder.parent.name == "profiles" else "default"
    return "main"


def workspaces(palace: Palace, host: str | None = None) -> list[Workspace]:
    return [each.workspace for each in records(palace) if host in (None, each.workspace.host)]


def records(palace: Palace) -> list[Record]:
    return records_in(palace.home)


def records_in(home: Path) -> list[Record]:
    path = home / _FILE
    try:
        return list(_parse(path.read_bytes())) if path.exists() else []
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise StoreError(
            f"Cannot read {path}: {error}. Remove it, and run `palace sync` for each host."
        ) from error


def record_of(palace: Palace, workspace: Workspace) -> Record:
    for record in records(palace):
        if record.workspace.folder == workspace.folder:
            is_same = record.workspace == workspace
            return record if is_same else Record(workspace, is_written=record.is_written)
    return Record(workspace)


def save(palace: Palace, record: Record) -> None:
    listed = {each.workspace.folder: each for each in records(palace)}
    _write(palace, list((listed | {record.workspace.folder: record}).values()))


def drop(palace: Palace, workspace: Workspace) -> None:
    _write(palace, [each for each in records(palace) if each.workspace.folder != workspace.folder])


def _parse(content: bytes) -> Iterator[Record]:
    for each in json.loads(content):
        given = each["workspace"]
        workspace = Workspace(given["host"], Path(given["folder"]), given["agent"])
        yield Record(workspace, Agreement(**each["agreement"]), each["is_written"])


def _write(palace: Palace, listed: list[Record]) -> None:
    content = json.dumps([asdict(each) for each in listed], indent=2, default=str)
    with explained("write", palace.home / _FILE):
        write_atomically(palace.home / _FILE, content.encode("ascii"))


def require_owner(palace: Palace) -> None:
    if palace.scope:
        raise NotAllowedError("Workspaces are the owner's, and this caller is not the owner.")
