"""What a tool call did, for the tools of Claude Code and Codex. Reading and searching give None."""

import re
import shlex

from palace_core import Action
from palace_providers.sources.transcripts.records import (
    Record,
    parsed,
    string,
    table,
    tables,
    texts,
)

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


def action_of(
    tool: str, given: Record, result: object, *, failed: bool = False, branch: str = ""
) -> Action | None:
    """`given` is the tool's input, and `result` its output or error, in any form the hosts use."""
    output, code = _outcome(result, failed)
    if _NOT_RUN.match(output):
        return None
    failed = failed or bool(code)
    command = _command(given.get("command") or given.get("cmd") or given.get("input"))
    if tool == "apply_patch" or (tool in _SHELLS and command.startswith("apply_patch")):
        files = tuple(name.strip() for name in _PATCHED.findall(command))
        has_failed = failed or output.startswith("apply_patch")
        return Action(files=files, branch=branch) if files and not has_failed else None
    if tool in _SHELLS and command:
        purpose = string(given.get("description"))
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
    if tool in _EDITORS and (file := string(given.get("file_path") or given.get("notebook_path"))):
        return Action(files=(file,), branch=branch)
    todo = _todo(tool, given, output)
    return Action(todo=todo, branch=branch) if todo else None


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
        code = table(result.get("metadata")).get("exit_code", result.get("exit_code"))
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
        return {created[1]: string(given.get("subject"))}
    if tool == "TaskUpdate" and given.get("status") in ("completed", "deleted"):
        return {str(given.get("taskId")): ""}
    return {}
