"""Makes Palace the plugin in OpenClaw's memory slot."""

import json
import os
from pathlib import Path
from typing import Any

from palace_core import InvalidInputError
from palace_core.plugin import FileChange, Host, Installation, Plan
from palace_hosts.configs import jsonc
from palace_hosts.configs.files import backups, config_text, read_config
from palace_openclaw.files import ID, NAMES, plugin_files
from palace_providers.json_fields import lookup

_ENTRY = ("plugins", "entries", ID)
_LOAD_PATHS = ("plugins", "load", "paths")
_ALLOWED = ("plugins", "allow")
_TAKEN_OVER: dict[tuple[str, ...], object] = {
    ("plugins", "slots", "memory"): ID,
    # Without its slot it still loads, and claims the names of the memory tools.
    ("plugins", "entries", "memory-core", "enabled"): False,
}
_DISPLACED = "displaced.json"
_RESTART = "Restart OpenClaw's gateway, if it is running: openclaw gateway restart"


class OpenClaw(Host):
    """Installs Palace's extension, and edits openclaw.json to load it."""

    name = "openclaw"
    title = "OpenClaw"
    captures = (
        "What people and the agent say to each other, kept apart for each user and group; "
        "not tool output, scheduled runs or incognito threads."
    )

    def install(self, installation: Installation) -> Plan:
        files = plugin_files(installation.tools)
        with config_text(_config()) as text:
            files[_DISPLACED] = json.dumps(_displaced(text), indent=2) + "\n"
            edited = _configured(text, installation)
        purpose = "Palace in the memory slot, and memory-core off"
        config = FileChange(_config(), edited, purpose, self._wrote(text))
        return Plan(
            [*(_ours(name, content) for name, content in files.items()), config],
            [
                f"{_RESTART}\nIt may warn that it can't verify the plugin, and still runs it.",
                "Each chat account gets a memory of its own. To give yours the memory that your "
                'other agents use, add it to Palace\'s config.toml: owner_ids = ["telegram:42"]',
            ],
        )

    def remove(self) -> Plan:
        files = [_ours(name, None) for name in (*NAMES, _DISPLACED)]
        with config_text(_config()) as before:
            text = before
            if _at(text, _ENTRY) is not None:
                displaced = _displaced(text)
                for keys, ours in _TAKEN_OVER.items():
                    if _at(text, keys) == ours:
                        old = displaced.get(".".join(keys))
                        text = jsonc.drop(text, keys) if old is None else jsonc.put(text, keys, old)
            text = _without(jsonc.drop(text, _ENTRY), _LOAD_PATHS, str(_folder()))
            if _at(text, _ALLOWED) != [ID]:  # emptying the list would allow every plugin
                text = _without(text, _ALLOWED, ID)
        if text == before:
            return Plan(files)
        is_ours = self._wrote(before)
        content = None if is_ours and not backups(_config()) else text
        restored = FileChange(_config(), content, "the memory slot as it was", is_ours)
        return Plan([restored, *files], [_RESTART])

    def installed(self) -> Installation | None:
        with config_text(_config()) as text:
            command = _list(text, (*_ENTRY, "config", "command"))
            tools = _list(text, (*_ENTRY, "config", "toolSets"))
        return Installation(tuple(command), tuple(tools)) if command else None

    def problems(self) -> list[str]:
        with config_text(_config()) as text:
            faults = {
                "plugins.enabled is false": _at(text, ("plugins", "enabled")) is False,
                f"plugins.deny lists {ID}": ID in _list(text, ("plugins", "deny")),
                f"plugins.entries.{ID}.hooks.allowPromptInjection is false": (
                    _at(text, (*_ENTRY, "hooks", "allowPromptInjection")) is False
                ),
            }
        return [
            f"{fault}, so nothing is recalled. Change that in {_config()}."
            for fault, is_found in faults.items()
            if is_found
        ]

    def _wrote(self, text: str) -> bool:
        """Whether the config is just as setup creates it."""
        found = self.installed()
        return found is not None and text == _configured("", found)


def _configured(text: str, installation: Installation) -> str:
    settings = {"command": list(installation.command), "toolSets": list(installation.tools)}
    wanted = _TAKEN_OVER | {
        (*_ENTRY, "enabled"): True,
        (*_ENTRY, "hooks", "allowConversationAccess"): True,
        (*_ENTRY, "config"): settings,
    }
    text = _with(text, _LOAD_PATHS, str(_folder()))
    if _at(text, _ALLOWED):  # an empty list allows every plugin
        text = _with(text, _ALLOWED, ID)
    for keys, value in wanted.items():
        text = jsonc.put(text, keys, value)
    return text


def _from_environment(name: str) -> Path | None:
    value = os.environ.get(name, "").strip()
    return Path(value).expanduser().absolute() if value else None


def _state() -> Path:
    home = _from_environment("OPENCLAW_HOME") or Path.home()
    return _from_environment("OPENCLAW_STATE_DIR") or home / ".openclaw"


def _config() -> Path:
    return _from_environment("OPENCLAW_CONFIG_PATH") or _state() / "openclaw.json"


def default_workspace() -> Path:
    """That of its main agent."""
    with config_text(_config()) as text:
        places = (("agents", "entries", "main", "workspace"), ("agents", "defaults", "workspace"))
        for keys in places:
            if isinstance(folder := _at(text, keys), str) and folder.strip():
                return Path(folder.strip()).expanduser()
    return _from_environment("OPENCLAW_WORKSPACE_DIR") or _state() / "workspace"


def _folder() -> Path:
    return _state() / "palace-plugin"


def _ours(name: str, content: str | None) -> FileChange:
    return FileChange(_folder() / name, content, "the memory plugin", is_ours=True)


def _displaced(text: str) -> dict[str, Any]:
    """The settings that Palace takes over, as they were before it did."""
    found = {".".join(keys): _at(text, keys) for keys in _TAKEN_OVER}
    if _at(text, _ENTRY) is None:
        return found
    try:
        recorded = jsonc.read(read_config(_folder() / _DISPLACED))
    except InvalidInputError:
        recorded = {}  # OpenClaw's defaults are the best guess
    return {
        name: recorded.get(name) if value == ours else value
        for (name, value), ours in zip(found.items(), _TAKEN_OVER.values(), strict=True)
    }


def _at(text: str, keys: tuple[str, ...]) -> Any:
    return lookup(jsonc.read(text), *keys)


def _list(text: str, keys: tuple[str, ...]) -> list[str]:
    items = _at(text, keys) or []
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise InvalidInputError(f"{'.'.join(keys)!r} should be a list of strings.")
    return items


def _with(text: str, keys: tuple[str, ...], item: str) -> str:
    items = _list(text, keys)
    return text if item in items else jsonc.put(text, (*keys, len(items)), item)


def _without(text: str, keys: tuple[str, ...], item: str) -> str:
    items = _list(text, keys)
    return jsonc.drop(text, (*keys, items.index(item))) if item in items else text
