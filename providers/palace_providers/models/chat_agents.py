"""The user's own logged-in `claude` or `codex` as a chat model, with no tools and a daily cap."""

import json
import shutil
import subprocess
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from palace_core import InvalidInputError, UnavailableError
from palace_core.plugin import (
    ChatModel,
    Config,
    SettingsTable,
    awaited_lock,
    hookimpl,
    scratch_folder,
    setting,
    time_left,
    write_atomically,
)
from palace_providers.json_fields import lookup, parsed
from palace_providers.processes import run

_TABLE = "chat_agent"
_VARIABLES = {
    "PALACE_NO_HOOKS": "1",  # for hooks that an administrator enforces, which no option turns off
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in a memory would send that file
}
_CODEX_FEATURES = (
    *("hooks", "shell_tool", "unified_exec", "shell_snapshot", "view_image", "image_generation"),
    *("apps", "plugins", "tool_suggest", "multi_agent", "goals", "memories", "sleep_tool"),
    *("browser_use", "computer_use", "daemon_auto_start", "unbounded_connection_retries"),
)


class ChatAgent(SettingsTable):
    """The table `[chat_agent]`."""

    daily_calls: int = setting(50, "The most calls a day to claude or codex.", ge=0)
    timeout: float = setting(55, "Seconds to wait for its reply.", gt=0, le=3600)


class _Agent(ChatModel):
    program: str

    def __init__(self, config: Config, model: str) -> None:
        self.name, self._model = f"{self.program}:{model}", model
        self._settings, self._home = config.table(_TABLE, ChatAgent), config.path.parent
        self._counter = self._home / "chat-calls.json"
        if model.startswith("-"):
            raise InvalidInputError(f"{model!r} is not the name of a model.")

    @abstractmethod
    def _options(self, instructions: Path) -> list[str]: ...

    @abstractmethod
    def _reply(self, printed: list[dict[str, Any]]) -> str | None:
        """From the objects on its output. None if they hold neither a reply nor an error."""

    def complete(self, instructions: str, prompt: str, max_tokens: int) -> str:
        """Neither agent takes a limit on tokens without failing or carrying on past it."""
        import tempfile

        if (program := shutil.which(self.program)) is None:
            raise UnavailableError(f"`{self.program}` is not on PATH. Install it, and log in.")
        self._count_call()
        # An empty folder, so that it reads no project's instructions.
        with (
            tempfile.TemporaryDirectory(prefix="palace-chat-", ignore_cleanup_errors=True) as name,
            scratch_folder(self._home) as scratch,
        ):
            (file := scratch / "instructions.txt").write_text(instructions, "utf-8", "replace")
            command = [program, *self._options(file), "--model", self._model]
            seconds = time_left(self._settings.timeout)
            try:
                # With a first line of its own, no prompt is taken for a slash command.
                ran = run(command, _VARIABLES, seconds, given=f"Input:\n{prompt}", folder=name)
            except subprocess.TimeoutExpired:
                raise UnavailableError(
                    f"It did not answer in time. Raise {_TABLE}.timeout."
                ) from None
        reply = self._reply([each for line in ran.stdout.split("\n") if (each := parsed(line))])
        if reply is None or ran.returncode:
            why = " ".join(ran.stderr.split())[-300:] or "no reason was given"
            raise UnavailableError(f"It ended with code {ran.returncode}: {why}")
        return reply

    def usage(self) -> str:
        return f"{self._calls()} of {self._settings.daily_calls} calls today"

    def _calls(self) -> int:
        with suppress(OSError):
            calls = lookup(parsed(self._counter.read_text("utf-8", "replace")), _today())
            return calls if isinstance(calls, int) else 0
        return 0

    def _count_call(self) -> None:
        """Before the call, as one that fails may have been charged for too."""
        with awaited_lock(self._home, "chat-calls"):
            if (calls := self._calls()) >= self._settings.daily_calls:
                raise UnavailableError(
                    f"Its {self._settings.daily_calls} calls for today are used up. "
                    f"Wait until 00:00 UTC, or raise {_TABLE}.daily_calls."
                )
            write_atomically(self._counter, json.dumps({_today(): calls + 1}).encode())


class _Claude(_Agent):
    program = "claude"

    def _options(self, instructions: Path) -> list[str]:
        # Not --bare, which also leaves the login out.
        return [
            *("--print", "--output-format", "json", "--system-prompt-file", str(instructions)),
            *("--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
            *("--no-session-persistence", "--no-chrome", "--permission-mode", "dontAsk"),
        ]

    def _reply(self, printed: list[dict[str, Any]]) -> str | None:
        match printed:
            case [*_, {"is_error": True} as result]:
                raise UnavailableError(str(result.get("result") or result.get("subtype"))[:300])
            case [*_, {"stop_reason": "max_tokens" | "refusal" as reason}]:
                raise UnavailableError(f"Its reply was not finished ({reason}).")
            case [*_, {"result": str(text)}]:
                return text
        return None


class _Codex(_Agent):
    program = "codex"

    def _options(self, instructions: Path) -> list[str]:
        # Its own list of models gives each one tools that no setting takes away.
        model = {
            **dict.fromkeys(("slug", "display_name"), self._model),
            "base_instructions": instructions.read_text("utf-8"),
            "shell_type": "disabled",
            "visibility": "list",
            "priority": 0,
            "supported_in_api": True,
            "support_verbosity": False,
            "supported_reasoning_levels": [],
            "experimental_supported_tools": [],
            "truncation_policy": {"mode": "tokens", "limit": 10_000},
        }
        catalogue = instructions.with_name("models.json")
        catalogue.write_bytes(json.dumps({"models": [model]}).encode())
        settings = [
            *(f"features.{name}=false" for name in _CODEX_FEATURES),
            f"model_catalog_json={catalogue}",
            "web_search=disabled",
            "agents.enabled=false",
            "tools.experimental_request_user_input.enabled=false",
            "skills.include_instructions=false",
            "include_permissions_instructions=false",
            "include_environment_context=false",
            "approval_policy=never",
            "project_doc_max_bytes=0",
            "analytics.enabled=false",
        ]
        return [
            *("exec", "--json", "--ephemeral", "--ignore-user-config", "--skip-git-repo-check"),
            *("--sandbox", "read-only"),
            *(word for each in settings for word in ("-c", each)),
        ]

    def _reply(self, printed: list[dict[str, Any]]) -> str | None:
        reply = None
        for event in printed:
            match event:
                case {"type": "turn.failed", "error": {"message": str(message)}}:
                    raise UnavailableError(message[:300])
                case {"item": {"type": "agent_message", "text": str(text)}}:
                    reply = text
        return reply


def _today() -> str:
    return datetime.now(UTC).date().isoformat()


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register(_TABLE, ChatAgent)


@hookimpl
def register_chat_models(
    register: Callable[[str, Callable[[str], ChatModel]], None], config: Config
) -> None:
    register(_Claude.program, partial(_Claude, config))
    register(_Codex.program, partial(_Codex, config))
