"""The coding agents and desktop apps that setup knows, and where each keeps its files."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from palace_hosts.clients import Client, ManualClient, folder_from
from palace_hosts.config_entries import (
    ConfigEntry,
    FlatHooks,
    Hooks,
    OpenCodePlugin,
    Server,
    ServerAndHooks,
    Skill,
)
from palace_hosts.configs import jsonc
from palace_hosts.configs.files import config_text
from palace_hosts.hooks_adapters import Copilot, Cursor, Gemini
from palace_providers.json_fields import lookup

_TIMEOUTS = {"SessionStart": 30, "UserPromptSubmit": 30, "PreCompact": 30, "Stop": 30}


def _client(
    name: str, title: str, variable: str, default_folder: str, **more: Any
) -> Callable[[Callable[[Path], list[ConfigEntry]]], Client]:
    """Makes a host of the function that lists its entries, given its folder."""
    return lambda entries_in: Client(name, title, variable, default_folder, entries_in, **more)


def _matching(*patterns: str) -> Callable[[Path], Iterator[Path]]:
    return lambda folder: (path for pattern in patterns for path in folder.glob(pattern))


def _skill(folder: Path) -> Skill:
    return Skill(folder / "skills" / "palace-memory" / "SKILL.md")


@_client(
    "claude-code", "Claude Code", "CLAUDE_CONFIG_DIR", "~/.claude", find_logs=_matching("projects")
)
def _claude_code(folder: Path) -> list[ConfigEntry]:
    timeouts = _TIMEOUTS | {"PostToolUseFailure": 30, "SubagentStop": 30, "SessionEnd": 10}
    matchers = {"PostToolUseFailure": "Bash|PowerShell"}
    return [
        Server(folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json", fixed={"type": "stdio"}),
        Hooks(folder / "settings.json", "claude-code", timeouts, matchers, takes_args=True),
        _skill(folder),
    ]


@_client("claude-desktop", "Claude Desktop", "XDG_CONFIG_HOME", "~/.config")
def _claude_desktop(folder: Path) -> list[ConfigEntry]:
    folder = {
        "darwin": Path.home() / "Library" / "Application Support",
        "win32": folder_from("APPDATA", "~/AppData/Roaming"),
    }.get(sys.platform, folder)
    places = [folder / "Claude"]
    if sys.platform == "win32":  # an MSIX package has a folder of its own, and ignores that one
        local = folder_from("LOCALAPPDATA", "~/AppData/Local")
        newer = sorted(local.glob("Claude-Data/[Cc]laude_*/"))
        places[:0] = newer or sorted(local.glob("Packages/Claude_*/LocalCache/Roaming/Claude/"))
    return [Server(places[0] / "claude_desktop_config.json")]


@_client("cursor", "Cursor", "", "~/.cursor", find_logs=_matching("projects/*/agent-transcripts"))
def _cursor(folder: Path) -> list[ConfigEntry]:
    matchers = {"postToolUse": "Shell|Write|StrReplace|Delete", "postToolUseFailure": "Shell"}
    return [
        Server(folder / "mcp.json", fixed={"type": "stdio"}),
        FlatHooks(folder / "hooks.json", "cursor", dict.fromkeys(Cursor.events, 30), matchers),
        _skill(folder),
    ]


@_client("gemini", "Gemini CLI", "GEMINI_CLI_HOME", "~", find_logs=_matching(".gemini/tmp/*/chats"))
def _gemini(folder: Path) -> list[ConfigEntry]:
    folder /= ".gemini"
    path, milliseconds = folder / "settings.json", dict.fromkeys(Gemini.events, 30_000)
    matchers = {"AfterTool": "run_shell_command", "PreCompress": "manual"}
    hooks = Hooks(path, "gemini", milliseconds, matchers)
    return [ServerAndHooks(path, Server(path), hooks), _skill(folder)]


@_client(
    "copilot",
    "Copilot CLI",
    "COPILOT_HOME",
    "~/.copilot",
    find_logs=_matching("session-state/*/events.jsonl", "session-state/*.jsonl"),
)
def _copilot(folder: Path) -> list[ConfigEntry]:
    path, timeouts = folder / "hooks" / "palace.json", dict.fromkeys(Copilot.events, 30)
    matchers = dict.fromkeys(("postToolUse", "postToolUseFailure"), "bash|powershell")
    return [
        Server(folder / "mcp-config.json", fixed={"type": "local", "tools": ["*"]}),
        FlatHooks(path, "copilot", timeouts, matchers, timeout_key="timeoutSec", names_event=True),
        _skill(folder),
    ]


@_client(
    "codex",
    "Codex",
    "CODEX_HOME",
    "~/.codex",
    find_logs=_matching("sessions", "archived_sessions"),
    instructions=[
        "Codex runs a new or changed hook only once you trust it. Type /hooks in Codex to do so."
    ],
)
def _codex(folder: Path) -> list[ConfigEntry]:
    # Codex warns at every start about a longer wait for SessionEnd.
    timeouts = _TIMEOUTS | {"PostToolUse": 30, "SessionEnd": 3}
    return [
        Server(folder / "config.toml", ("mcp_servers",)),
        Hooks(folder / "hooks.json", "codex", timeouts, {"PostToolUse": "Bash"}),
        _skill(folder),
    ]


@_client("grok", "Grok", "GROK_HOME", "~/.grok")
def _grok(folder: Path) -> list[ConfigEntry]:
    return [Server(folder / "config.toml", ("mcp_servers",)), _skill(folder)]


def _opencode_logs(_: Path) -> Iterator[Path]:
    data = folder_from("XDG_DATA_HOME", "~/.local/share") / "opencode"
    return _matching("opencode*.db", "storage/session")(data)


@_client("opencode", "OpenCode", "XDG_CONFIG_HOME", "~/.config", find_logs=_opencode_logs)
def _opencode(folder: Path) -> list[ConfigEntry]:
    """Version 2 reads version 1's layout too, so its own is used only where the user has it."""
    folder /= "opencode"
    places: list[tuple[bool, bool, Path, tuple[str, ...]]] = []
    for path in (folder / "opencode.json", folder / "opencode.jsonc"):
        with config_text(path) as text:
            config = jsonc.read(text)
        for table in (("mcp", "servers"), ("mcp",)):
            servers = lookup(config, *table)
            if servers is not None or table == ("mcp",):
                places.append((lookup(servers, "palace") is not None, path.exists(), path, table))
    *_, path, keys = max(places, key=lambda place: place[:2])
    return [
        Server(path, keys, {"type": "local"}, has_args=False),
        OpenCodePlugin(folder / "plugins" / "palace.js"),
        _skill(folder),
    ]


HOSTS = (
    *(_claude_code, _claude_desktop, _cursor, _codex, _copilot, _gemini, _opencode, _grok),
    ManualClient(
        "antigravity",
        "Antigravity",
        "Antigravity's mcp_config.json (Manage MCP Servers, then View raw config)",
    ),
)
