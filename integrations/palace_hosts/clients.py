"""Hosts that reach Palace as an MCP server: those whose files it edits, and one it does not."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from palace_core import InvalidInputError
from palace_core.plugin import FileChange, Host, Installation, Plan
from palace_hosts.config_entries import RULE, ConfigEntry, Server
from palace_hosts.configs.files import backups, config_text, read_config

_ON_REQUEST = "Only what the agent chooses to store with Palace's tools."
_CONVERSATIONS = (
    "Your prompts, the agent's replies, the commands it ran with their errors, and the names of "
    "the files it changed, in every project. Not file contents or system prompts."
)
_ANY = Installation(("palace",))


@dataclass
class Client(Host):
    """A host whose config files setup edits."""

    name: str
    title: str
    variable: str
    """The environment variable that moves its folder from `default_folder`, if it has one."""
    default_folder: str
    entries_in: Callable[[Path], Sequence[ConfigEntry]]
    find_logs: Callable[[Path], Iterable[Path]] | None = None
    """From its folder. None if it has no hooks, and so captures nothing."""
    instructions: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.captures = _CONVERSATIONS if self.find_logs else _ON_REQUEST

    @property
    def folder(self) -> Path:
        return folder_from(self.variable, self.default_folder)

    def entries(self) -> Sequence[ConfigEntry]:
        return self.entries_in(self.folder)

    def install(self, installation: Installation) -> Plan:
        files = []
        for entry in self.entries():
            with config_text(entry.path) as text:
                content = entry.add(text, installation)
            files.append(FileChange(entry.path, content, entry.purpose, self._wrote(entry, text)))
        restart = f"Restart {self.title} to load Palace."
        return Plan(files, [*_missing_sdk(), restart, *self.instructions])

    def remove(self) -> Plan:
        files = []
        for entry in self.entries():
            with config_text(entry.path) as text:
                rest = entry.strip(text)
            if rest != text:
                content = _as_it_was(entry, rest)
                files.append(
                    FileChange(entry.path, content, entry.purpose, self._wrote(entry, text))
                )
        return Plan(files)

    def installed(self) -> Installation | None:
        for entry in self.entries():
            with config_text(entry.path) as text:
                if found := entry.find(text):
                    return found
        return None

    def problems(self) -> Sequence[str]:
        found = (
            each for entry in self.entries() for each in entry.problems(read_config(entry.path))
        )
        return [*_missing_sdk(), *found]

    def logs(self) -> Sequence[Path]:
        return sorted(self.find_logs(self.folder)) if self.find_logs else []

    def _wrote(self, entry: ConfigEntry, text: str) -> bool:
        """Whether the file is just as setup creates it."""
        if entry.is_whole_file:
            return True
        found = entry.find(text)
        return found is not None and text == entry.add("", found)


@dataclass
class ManualClient(Host):
    """A host whose config's place is not confirmed, so the user pastes the entry in."""

    name: str
    title: str
    where: str
    captures: str = _ON_REQUEST

    def install(self, installation: Installation) -> Plan:
        servers = {"mcpServers": {"palace": Server(Path()).entry(installation)}}
        snippet = f"Add this to {self.where}:\n{json.dumps(servers, indent=2)}"
        return Plan((), [*_missing_sdk(), snippet, f"Add this to its rules:\n{RULE}"])

    def remove(self) -> Plan:
        return Plan((), [f'Delete the "palace" entry from {self.where}, and Palace\'s rule.'])

    def installed(self) -> Installation | None:
        return None


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def _as_it_was(entry: ConfigEntry, rest: str) -> str | None:
    """Stripping cannot tell an empty table or file of the user's from one that setup made.

    A backup can. If nothing else has changed since one, it is the answer, and with none the file
    was not there.
    """
    for backup in reversed(backups(entry.path)):
        with suppress(InvalidInputError):
            old = read_config(backup)
            if entry.strip(old) == old and entry.strip(entry.add(old, _ANY)) == rest:
                return old
    is_empty = rest == entry.strip(entry.add("", _ANY))
    return None if is_empty and not entry.path.is_symlink() else rest


def _missing_sdk() -> list[str]:
    remedy = 'In a checkout of Palace, run: pip install ".[mcp]"'
    return [] if find_spec("mcp") else [f"The MCP SDK is missing, so no tool will work. {remedy}"]
