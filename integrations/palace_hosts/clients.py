"""Hosts that reach Palace as an MCP server: those whose files it edits, and one it does not."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from palace_core import InvalidInputError
from palace_core.plugin import FileChange, Host, Installation, Plan
from palace_hosts.configs.files import about, backups, read_config
from palace_hosts.parts import RULE, Part, Server

_ON_REQUEST = "Only what the agent chooses to store with Palace's tools."
_ANY = Installation(("palace",))


@dataclass
class Client(Host):
    name: str
    title: str
    parts: Callable[[], Sequence[Part]]
    """Called each time, since their paths depend on the environment."""
    captures: str = _ON_REQUEST
    instructions: Sequence[str] = ()
    find_logs: Callable[[], Sequence[Path]] = tuple

    def install(self, installation: Installation) -> Plan:
        files = []
        for part in self.parts():
            text = read_config(part.path)
            with about(part.path):
                content = part.add(text, installation)
            files.append(FileChange(part.path, content, part.purpose, self._wrote(part, text)))
        restart = f"Restart {self.title} to load Palace."
        return Plan(files, [*_missing_sdk(), restart, *self.instructions])

    def remove(self) -> Plan:
        files = []
        for part in self.parts():
            text = read_config(part.path)
            with about(part.path):
                rest = part.strip(text)
            if rest != text:
                content = _as_it_was(part, rest)
                files.append(FileChange(part.path, content, part.purpose, self._wrote(part, text)))
        return Plan(files)

    def installed(self) -> Installation | None:
        for part in self.parts():
            text = read_config(part.path)
            with about(part.path):
                if found := part.find(text):
                    return found
        return None

    def problems(self) -> Sequence[str]:
        found = (each for part in self.parts() for each in part.problems(read_config(part.path)))
        return [*_missing_sdk(), *found]

    def logs(self) -> Sequence[Path]:
        return self.find_logs()

    def _wrote(self, part: Part, text: str) -> bool:
        """Whether the file is just as setup creates it."""
        if part.is_whole_file:
            return True
        found = part.find(text)
        return found is not None and text == part.add("", found)


@dataclass
class ManualClient(Host):
    """The place of its config is not confirmed, so the user pastes the entry in."""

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


def _as_it_was(part: Part, rest: str) -> str | None:
    """Stripping cannot tell an empty table or file of the user's from one that setup made.

    A backup can. If nothing else has changed since one, it is the answer, and with none the file
    was not there.
    """
    for backup in reversed(backups(part.path)):
        with suppress(InvalidInputError):
            old = read_config(backup)
            if part.strip(old) == old and part.strip(part.add(old, _ANY)) == rest:
                return old
    is_empty = rest == part.strip(part.add("", _ANY))
    return None if is_empty and not part.path.is_symlink() else rest


def _missing_sdk() -> list[str]:
    remedy = 'In a checkout of Palace, run: pip install ".[mcp]"'
    return [] if find_spec("mcp") else [f"The MCP SDK is missing, so no tool will work. {remedy}"]
