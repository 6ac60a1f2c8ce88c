"""Teaches `palace setup` to connect Hermes."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from palace_core import InvalidInputError, hookimpl
from palace_core.plugin import FileChange, Host, Installation, Plan

_PROVIDER = "palace"
_SOURCE = Path(__file__).parent / "provider"
_FILES = ("__init__.py", "child.py", "mapping.py", "plugin.yaml")
_RESTART = "Restart Hermes, and its gateway if one is running."


class Hermes(Host):
    """Installs Palace's memory provider, and chooses it in config.yaml."""

    name = "hermes"
    title = "Hermes Agent"
    captures = (
        "What users and Hermes say to each other, what its sub-agents report, and what it writes "
        "to its built-in memory; not system prompts, tool output or scheduled runs."
    )

    def install(self, installation: Installation) -> Plan:
        from palace_hermes.config import provider_in, with_provider

        with _config() as text:
            current, edited = provider_in(text), with_provider(text, _PROVIDER)
        displaced = _record().get("displaced") if current == _PROVIDER else current
        record = {"command": installation.command, "tools": installation.tools}
        contents = {name: (_SOURCE / name).read_text(encoding="utf-8") for name in _FILES}
        contents["palace.json"] = json.dumps(record | {"displaced": displaced}, indent=2) + "\n"
        notice = (
            f"Hermes runs one memory provider, so Palace takes the place of {current!r}, whose "
            "data stays where it is. `palace setup hermes --remove` switches back."
        )
        return Plan(
            [*(_ours(name, content) for name, content in contents.items()), _choice(text, edited)],
            [notice, _RESTART] if current and current != _PROVIDER else [_RESTART],
        )

    def remove(self) -> Plan:
        from palace_hermes.config import provider_in, with_provider

        changes = []
        with _config() as text:
            if provider_in(text) == _PROVIDER:
                restored = with_provider(text, _record().get("displaced"))
                changes.append(_choice(text, restored or None))
        return Plan(
            [*changes, *(_ours(name, None) for name in (*_FILES, "palace.json"))], [_RESTART]
        )

    def installed(self) -> Installation | None:
        match _record():
            case {"command": [*command], "tools": [*tools]}:
                return Installation(tuple(command), tuple(tools))
        return None

    def problems(self) -> Sequence[str]:
        from palace_hermes.config import provider_in

        with _config() as text:
            if self.installed() and provider_in(text) != _PROVIDER:
                return ["Hermes's memory.provider is not palace. Run `palace setup hermes`."]
        return []


def hermes_home() -> Path:
    if chosen := os.environ.get("HERMES_HOME", "").strip():
        return Path(chosen).expanduser()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "hermes"
    return Path.home() / ".hermes"


def _ours(name: str, content: str | None) -> FileChange:
    return FileChange(hermes_home() / "plugins" / _PROVIDER / name, content, "plugin", is_ours=True)


def _choice(before: str, content: str | None) -> FileChange:
    from palace_hermes.config import with_provider

    is_ours = before == with_provider("", _PROVIDER)
    return FileChange(hermes_home() / "config.yaml", content, "choice of memory provider", is_ours)


def _record() -> dict[str, Any]:
    """What setup wrote for the plugin. If that is damaged, setup writes it again."""
    try:
        record = json.loads((hermes_home() / "plugins" / _PROVIDER / "palace.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


@contextmanager
def _config() -> Iterator[str]:
    """The text of config.yaml, with its line endings. An error in the block names the file."""
    path = hermes_home() / "config.yaml"
    try:
        yield path.read_bytes().decode("utf-8") if path.exists() else ""
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path} is not UTF-8. Save it as that first.") from None
    except InvalidInputError as error:
        raise InvalidInputError(f"{path} was left as it is. {error}") from None


@hookimpl
def register_hosts(register: Callable[[Host], None]) -> None:
    register(Hermes())
