"""The coding agents and desktop apps that setup knows, and where each keeps its settings."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from palace_hosts.clients import Client, ManualClient
from palace_hosts.configs import jsonc
from palace_hosts.configs.files import about, read_config
from palace_hosts.dialects import Copilot, Cursor, Gemini
from palace_hosts.parts import (
    FlatHooks,
    Hooks,
    OpenCodePlugin,
    Part,
    Server,
    ServerAndHooks,
    Skill,
    lookup,
)

_CONVERSATIONS = (
    "Your prompts, the agent's replies, the commands it ran with their errors, and the names of "
    "the files it changed, in every project. Not file contents or system prompts."
)
_TIMEOUTS = {"SessionStart": 30, "UserPromptSubmit": 30, "PreCompact": 30, "Stop": 30}


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def _logs(variable: str, default: str, *patterns: str) -> Callable[[], list[Path]]:
    return lambda: sorted(p for each in patterns for p in _folder(variable, default).glob(each))


def _skill(folder: Path) -> Skill:
    return Skill(folder / "skills" / "palace-memory" / "SKILL.md")


def _claude_code() -> list[Part]:
    folder = _folder("CLAUDE_CONFIG_DIR", "~/.claude")
    timeouts = _TIMEOUTS | {"PostToolUseFailure": 30, "SubagentStop": 30, "SessionEnd": 10}
    matchers = {"PostToolUseFailure": "Bash|PowerShell"}
    return [
        Server(_folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json", fixed={"type": "stdio"}),
        Hooks(folder / "settings.json", "claude-code", timeouts, matchers, takes_args=True),
        _skill(folder),
    ]


def _claude_desktop() -> list[Part]:
    folder = {
        "darwin": Path.home() / "Library" / "Application Support",
        "win32": _folder("APPDATA", "~/AppData/Roaming"),
    }.get(sys.platform, _folder("XDG_CONFIG_HOME", "~/.config"))
    places = [folder / "Claude"]
    if sys.platform == "win32":  # an MSIX package has a folder of its own, and ignores that one
        local = _folder("LOCALAPPDATA", "~/AppData/Local")
        newer = sorted(local.glob("Claude-Data/[Cc]laude_*/"))
        places[:0] = newer or sorted(local.glob("Packages/Claude_*/LocalCache/Roaming/Claude/"))
    return [Server(places[0] / "claude_desktop_config.json")]


def _cursor() -> list[Part]:
    folder = Path.home() / ".cursor"
    matchers = {"postToolUse": "Shell|Write|StrReplace|Delete", "postToolUseFailure": "Shell"}
    return [
        Server(folder / "mcp.json", fixed={"type": "stdio"}),
        FlatHooks(folder / "hooks.json", "cursor", dict.fromkeys(Cursor.events, 30), matchers),
        _skill(folder),
    ]


def _gemini() -> list[Part]:
    folder = _folder("GEMINI_CLI_HOME", "~") / ".gemini"
    path, milliseconds = folder / "settings.json", dict.fromkeys(Gemini.events, 30_000)
    matchers = {"AfterTool": "run_shell_command", "PreCompress": "manual"}
    hooks = Hooks(path, "gemini", milliseconds, matchers)
    return [ServerAndHooks(path, Server(path), hooks), _skill(folder)]


def _copilot() -> list[Part]:
    folder = _folder("COPILOT_HOME", "~/.copilot")
    path, timeouts = folder / "hooks" / "palace.json", dict.fromkeys(Copilot.events, 30)
    matchers = dict.fromkeys(("postToolUse", "postToolUseFailure"), "bash|powershell")
    return [
        Server(folder / "mcp-config.json", fixed={"type": "local", "tools": ["*"]}),
        FlatHooks(path, "copilot", timeouts, matchers, timeout_key="timeoutSec", names_event=True),
        _skill(folder),
    ]


def _codex() -> list[Part]:
    folder = _folder("CODEX_HOME", "~/.codex")
    # Codex warns at every start about a longer wait for SessionEnd.
    timeouts = _TIMEOUTS | {"PostToolUse": 30, "SessionEnd": 3}
    return [
        Server(folder / "config.toml", ("mcp_servers",)),
        Hooks(folder / "hooks.json", "codex", timeouts, {"PostToolUse": "Bash"}),
        _skill(folder),
    ]


def _grok() -> list[Part]:
    folder = _folder("GROK_HOME", "~/.grok")
    return [Server(folder / "config.toml", ("mcp_servers",)), _skill(folder)]


def _opencode() -> list[Part]:
    """Version 2 reads version 1's layout too, so its own is used only where the user has it."""
    folder = _folder("XDG_CONFIG_HOME", "~/.config") / "opencode"
    places: list[tuple[bool, bool, Path, tuple[str, ...]]] = []
    for path in (folder / "opencode.json", folder / "opencode.jsonc"):
        text = read_config(path)
        with about(path):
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
    Client(
        "claude-code",
        "Claude Code",
        _claude_code,
        _CONVERSATIONS,
        find_logs=_logs("CLAUDE_CONFIG_DIR", "~/.claude", "projects"),
    ),
    Client("claude-desktop", "Claude Desktop", _claude_desktop),
    Client(
        "cursor",
        "Cursor",
        _cursor,
        _CONVERSATIONS,
        find_logs=lambda: sorted(Path.home().glob(".cursor/projects/*/agent-transcripts")),
    ),
    Client(
        "codex",
        "Codex",
        _codex,
        _CONVERSATIONS,
        ["Codex runs a new or changed hook only once you trust it. Type /hooks in Codex to do so."],
        find_logs=_logs("CODEX_HOME", "~/.codex", "sessions", "archived_sessions"),
    ),
    Client(
        "copilot",
        "Copilot CLI",
        _copilot,
        _CONVERSATIONS,
        find_logs=_logs(
            "COPILOT_HOME", "~/.copilot", "session-state/*/events.jsonl", "session-state/*.jsonl"
        ),
    ),
    Client(
        "gemini",
        "Gemini CLI",
        _gemini,
        _CONVERSATIONS,
        find_logs=_logs("GEMINI_CLI_HOME", "~", ".gemini/tmp/*/chats"),
    ),
    Client(
        "opencode",
        "OpenCode",
        _opencode,
        _CONVERSATIONS,
        find_logs=_logs(
            "XDG_DATA_HOME", "~/.local/share", "opencode/opencode*.db", "opencode/storage/session"
        ),
    ),
    Client("grok", "Grok", _grok),
    ManualClient(
        "antigravity",
        "Antigravity",
        "Antigravity's mcp_config.json (Manage MCP Servers, then View raw config)",
    ),
)
