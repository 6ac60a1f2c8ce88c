"""What a tool call did. Other agents' tools are first put in the terms of Claude Code's."""

from __future__ import annotations

import re
import shlex
from typing import TYPE_CHECKING, NamedTuple

from palace_providers.json_fields import Record, parsed, string, table, tables, texts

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
_SHELLS = ("Bash", "PowerShell", "shell", "shell_command", "exec_command", "local_shell")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.M)
_EXIT = re.compile(r"^(?:Error: )?(?:Exit code:?|Process exited with code) (-?\d{1,10})$", re.M)
_CODEX_HEADER = re.compile(r"(?:[A-Z][\w ]+[: ] ?.*\n){1,6}?Output:\n?")
_NOT_RUN = re.compile(
    r"(?:Error: )?(?:The user doesn't want to|<tool_use_error>|\[Request interrupted"
    r"|Permission (?:to use|for this)|PreToolUse:|(?:exec command |patch )?(?:rejected|aborted) by)"
)
_NEW_TASK = re.compile(r"Task #(\w+) created")


class ToolCall(NamedTuple):
    """A finished call of one of Claude Code's or Codex's tools."""

    name: str
    given: Record
    result: object
    """Its output or error, in any form that those hosts use."""
    failed: bool = False

    def action(self, branch: str = "") -> Action | None:
        """None if it only read or searched, or was not run."""
        from palace_core import Action  # a hook with nothing to do goes without the core

        tool, given = self.name, self.given
        output, code = _outcome(self.result, self.failed)
        if _NOT_RUN.match(output):
            return None
        failed = self.failed or bool(code)
        command = _command(given.get("command") or given.get("cmd") or given.get("input"))
        if tool == "apply_patch" or (tool in _SHELLS and command.startswith("apply_patch")):
            files = tuple(name.strip() for name in _PATCHED.findall(command))
            has_failed = failed or output.startswith("apply_patch")
            return Action(files=files, branch=branch) if files and not has_failed else None
        if tool in _SHELLS and command:
            purpose = string(given, "description")
            return Action(
                command=command,
                purpose=purpose,
                output=output,
                failed=failed,
                exit_code=code,
                branch=branch,
            )
        if failed:
            return None
        file = string(given.get("file_path") or given.get("notebook_path"))
        if tool in _EDITORS and file:
            return Action(files=(file,), branch=branch)
        todo = _todo(tool, given, output)
        return Action(todo=todo, branch=branch) if todo else None


def tool_call(
    tool: object, arguments: object, output: str = "", code: object = None, *, failed: bool = False
) -> ToolCall:
    """Another agent's call. It has no `name` unless it runs a command, changes a file or plans."""
    own = table(arguments)
    patch = own.get("patchText") or own.get("patch") or own.get("input") or string(arguments)
    given = {
        "command": own.get("command") or patch,
        "description": own.get("description"),
        "file_path": own.get("file_path") or own.get("filePath") or own.get("path"),
        "todos": [{"content": each.get("description")} | each for each in tables(own, "todos")],
    }
    code = code if isinstance(code, int) else None
    result = {"output": _INJECTED.sub("", output).strip(), "exit_code": code}
    return ToolCall(_NAMES.get(string(tool).lower(), ""), given, result, failed or bool(code))


def _command(given: object) -> str:
    if not isinstance(given, list):
        return string(given).strip()
    words = [string(word) for word in given]
    is_wrapped = len(words) == 3 and words[1].lower() in ("-c", "-lc", "-command")
    return words[2].strip() if is_wrapped else shlex.join(words)


def _outcome(result: object, failed: bool) -> tuple[str, int | None]:
    """What was printed, and the exit code if it is told."""
    if isinstance(result, str) and result.startswith('{"output":'):
        result = parsed(result) or result
    if isinstance(result, dict):
        printed = (string(result.get(name)) for name in ("output", "stdout", "stderr"))
        code = table(result, "metadata").get("exit_code", result.get("exit_code"))
        return "\n".join(filter(None, printed)), code if isinstance(code, int) else None
    output = "\n".join(texts(result, "text", "input_text"))
    if header := _CODEX_HEADER.match(output):
        told = _EXIT.search(header[0])
        return output[header.end() :], int(told[1]) if told else None
    if failed and (told := _EXIT.match(output)):
        return output[told.end() :].strip(), int(told[1])
    return output, None


def _todo(tool: str, given: Record, output: str) -> dict[str, str]:
    if tool in ("TodoWrite", "update_plan"):
        steps = tables(given.get("todos") or given.get("plan"))
        left = (step for step in steps if step.get("status") not in ("completed", "cancelled"))
        return {"": "; ".join(string(step.get("content") or step.get("step")) for step in left)}
    if tool == "TaskCreate" and (created := _NEW_TASK.match(output)):
        return {created[1]: string(given, "subject")}
    if tool == "TaskUpdate" and given.get("status") in ("completed", "deleted"):
        return {str(given.get("taskId")): ""}
    return {}
