"""The tools of Gemini CLI, Copilot CLI, OpenCode and Cursor, in the terms of Claude Code's."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from palace_providers.sources.transcripts.records import Record, string, table, tables

if TYPE_CHECKING:
    from palace_core import Action

_NAMES = {
    **dict.fromkeys(("bash", "powershell", "shell", "run_shell_command"), "Bash"),
    **dict.fromkeys(("create", "write", "write_file", "delete"), "Write"),
    **dict.fromkeys(("edit", "multiedit", "replace", "strreplace"), "Edit"),
    **dict.fromkeys(("apply_patch", "applypatch", "patch"), "apply_patch"),
    **dict.fromkeys(("todowrite", "write_todos"), "TodoWrite"),
}
_INJECTED = re.compile(r"<palace-memory>.*", re.S)


class ToolCall(NamedTuple):
    name: str
    given: Record
    result: Record
    failed: bool

    def action(self, branch: str = "") -> Action | None:
        # It imports the core, which a hook that has nothing to do can go without.
        from palace_providers.sources.transcripts.tool_calls import action_of

        return action_of(self.name, self.given, self.result, failed=self.failed, branch=branch)


def tool_call(
    tool: object, arguments: object, output: str = "", code: object = None, *, failed: bool = False
) -> ToolCall:
    """With no `name` if it neither runs a command, changes a file nor plans."""
    own = table(arguments)
    patch = own.get("patchText") or own.get("patch") or own.get("input") or string(arguments)
    given = {
        "command": own.get("command") or patch,
        "description": own.get("description"),
        "file_path": own.get("file_path") or own.get("filePath") or own.get("path"),
        "todos": [{"content": each.get("description")} | each for each in tables(own.get("todos"))],
    }
    code = code if isinstance(code, int) else None
    result = {"output": _INJECTED.sub("", output).strip(), "exit_code": code}
    return ToolCall(_NAMES.get(string(tool).lower(), ""), given, result, failed or bool(code))
