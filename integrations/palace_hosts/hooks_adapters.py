"""Each coding agent's hook input as a `HookEvent`, and the answer in the form that it reads.

Nothing heavy is imported here, so that an event which calls for nothing costs little.
"""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import ClassVar, Protocol

from palace_hosts.hooks_events import HookEvent
from palace_providers.agent_logs import claude_code, codex, copilot, gemini
from palace_providers.agent_logs.tool_calls import ToolCall, tool_call
from palace_providers.agent_logs.transcript import Transcript
from palace_providers.json_fields import Record, parsed, string, table

_TOOL = "PostToolUse"
_LAST_BYTES = 2**21


class Reader(Protocol):
    """The module in `agent_logs` that reads a host's transcripts."""

    def read(self, path: Path, start: int = 0, *, subagents: bool = False) -> Transcript: ...
    def typed(self, prompt: str) -> str: ...


class Adapter:
    """Translates one host's hooks. By default they are as Claude Code's."""

    reader: Reader | None = None
    """None if its events tell everything."""
    events: ClassVar[dict[str, str]] = {}
    """Claude Code's name for each of the host's events, where they are named otherwise."""
    restarts = True
    """After a compaction it sends a `SessionStart`, and so takes the wake-up again."""

    def event(self, given: Record) -> HookEvent | None:
        """None if it calls for nothing."""
        return HookEvent.of(given)

    def output(self, name: str, context: str, line: str) -> list[Record]:
        """For the event of the host's `name`: `context` for the model, and `line` for the user."""
        specific = context and {"hookEventName": name, "additionalContext": context}
        return _filled(hookSpecificOutput=specific, systemMessage=line)

    def _renamed(self, given: Record, **fields: object) -> HookEvent | None:
        name = string(given, "hook_event_name")
        if name and name not in self.events:
            return None
        return HookEvent.of(given | fields | {"hook_event_name": self.events.get(name)})


class ClaudeCode(Adapter):
    """Cursor, Grok, VS Code and Copilot CLI run its hooks too, and are ignored there."""

    reader = claude_code

    def event(self, given: Record) -> HookEvent | None:
        is_anothers = _is_groks(given) or given.keys() & {"cursor_version", "timestamp"}
        # Lest it fall silent, should Claude Code come to send one of those fields.
        is_own = PureWindowsPath(string(given, "transcript_path")).parent.parent.name
        return None if is_anothers and is_own != "projects" else super().event(given)


class Codex(Adapter):
    """Codex has no event for a failure, and only its transcript has a command's exit code."""

    reader = codex

    def event(self, given: Record) -> HookEvent | None:
        event = HookEvent.of(given)
        if event.hook_event_name != _TOOL or not event.transcript_path:
            return event
        code = _logged_exit_code(event.transcript_path, given.get("tool_use_id"))
        output = string(event.tool_response)
        return _with(event, tool_call(event.tool_name, event.tool_input, output, code))


class Gemini(Adapter):
    """Gemini CLI has its own names for events and tools."""

    reader = gemini
    events: ClassVar = {
        "SessionStart": "SessionStart",
        "BeforeAgent": "UserPromptSubmit",
        "AfterTool": _TOOL,
        "AfterAgent": "Stop",
        "PreCompress": "PreCompact",
        "SessionEnd": "SessionEnd",
    }
    restarts = False

    def event(self, given: Record) -> HookEvent | None:
        event = self._renamed(given)
        # An "auto" PreCompress comes before every request, whether or not anything is compressed.
        if event is None or given.get("trigger") == "auto":
            return None
        if not os.path.isfile(event.transcript_path):  # noqa: PTH113 - it never raises
            reply = string(given, "prompt_response")
            event = replace(event, last_assistant_message=reply)
        elif "\n" in event.prompt.rpartition("</hook_context>")[2].strip():
            # It may be a slash command's template, so its capture is left to the log, which tells.
            event = replace(event, source="log")
        response = table(event.tool_response)
        told, failed = string(response, "llmContent"), bool(response.get("error"))
        return _with(event, gemini.call_of(event.tool_name, event.tool_input, told, failed=failed))


class Copilot(Adapter):
    """Copilot CLI has its own names for events and fields, and may not name its log."""

    reader = copilot
    events: ClassVar = {
        "sessionStart": "SessionStart",
        "userPromptSubmitted": "UserPromptSubmit",
        "postToolUse": _TOOL,
        "postToolUseFailure": _TOOL,
        "agentStop": "Stop",
        "preCompact": "PreCompact",
        "sessionEnd": "SessionEnd",
    }
    restarts = False

    def event(self, given: Record) -> HookEvent | None:
        if "timestamp" in given and "sessionId" not in given:  # VS Code reads its hooks too
            return None
        if given.get("agentId"):  # a sub-agent's prompt is not the user's
            return None
        session = string(given, "sessionId")
        folder = Path(os.environ.get("COPILOT_HOME") or "~/.copilot").expanduser()
        log = given.get("transcriptPath") or folder / "session-state" / session / "events.jsonl"
        event = self._renamed(given, session_id=session, transcript_path=str(log))
        if event is None:
            return None
        told = string(given, "toolResult", "textResultForLlm") or event.error
        tool, arguments = given.get("toolName"), given.get("toolArgs")
        return _with(event, copilot.call_of(tool, arguments, told, failed=bool(event.error)))

    def output(self, name: str, context: str, line: str) -> list[Record]:
        shown = [{"type": "progress", "message": line}] if line else []
        return [*shown, *_filled(additionalContext=context)]


class Cursor(Adapter):
    """Cursor's events tell more than its transcript does, so that is not read."""

    events: ClassVar = {
        "sessionStart": "SessionStart",
        "beforeSubmitPrompt": "UserPromptSubmit",
        "postToolUse": _TOOL,
        "postToolUseFailure": _TOOL,
        "afterAgentResponse": "Stop",
        "preCompact": "PreCompact",
    }
    restarts = False

    def event(self, given: Record) -> HookEvent | None:
        roots = given.get("workspace_roots")
        root = string(roots[0]) if isinstance(roots, list) and roots else ""
        event = self._renamed(
            given,
            session_id=given.get("conversation_id") or given.get("session_id"),
            cwd=re.sub(r"^/(?=[A-Za-z]:)", "", root),  # on Windows, "/c:/Users"
            transcript_path="",
            last_assistant_message=given.get("text"),
        )
        was_stopped = given.get("is_interrupt") or given.get("failure_type") == "permission_denied"
        if event is None or was_stopped or _is_groks(given):
            return None
        told, error = given.get("tool_output"), string(given, "error_message")
        result = table(told) or parsed(string(told)) or {"output": string(told) or error}
        output = "\n".join(string(result.get(name)) for name in ("output", "stdout", "stderr"))
        code = result.get("exitCode")
        call = tool_call(event.tool_name, event.tool_input, output, code, failed=bool(error))
        return _with(event, call)

    def output(self, name: str, context: str, line: str) -> list[Record]:
        """It shows the user a message only when it blocks the prompt."""
        return _filled(**{"continue": name == "beforeSubmitPrompt", "additional_context": context})


class OpenCode(Adapter):
    """Palace's plugin sends Claude Code's events, with OpenCode's tools."""

    def event(self, given: Record) -> HookEvent | None:
        event = HookEvent.of(given)
        output, code = string(event.tool_response), given.get("exit_code")
        return _with(event, tool_call(event.tool_name, event.tool_input, output, code))


ADAPTERS = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "copilot": Copilot(),
    "cursor": Cursor(),
    "gemini": Gemini(),
    "opencode": OpenCode(),
}


def read_event(host: str, named: str | None, text: str) -> tuple[str, HookEvent | None]:
    """The host's own name for the event in a hook's input, and the event if it calls for work."""
    given = parsed(text) or {}
    if named and given:
        given["hook_event_name"] = named
    return string(given, "hook_event_name"), ADAPTERS[host].event(given)


def encoded(output: list[Record]) -> bytes:
    return "".join(f"{json.dumps(each)}\n" for each in output).encode()


def _with(event: HookEvent, call: ToolCall) -> HookEvent | None:
    """A call that went well needs nothing now if it can be read from the transcript later."""
    if event.hook_event_name != _TOOL:
        return event
    if not call.name or (event.transcript_path and not call.failed):
        return None
    return replace(
        event,
        hook_event_name="PostToolUseFailure" if call.failed else _TOOL,
        tool_name=call.name,
        tool_input=call.given,
        tool_response=call.result,
        error="",
    )


def _logged_exit_code(transcript: str, call: object) -> object:
    with suppress(OSError, ValueError), Path(transcript).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
        for line in reversed([line for line in file if b'"exit_code"' in line]):
            payload = table(parsed(line.decode("utf-8", "replace")), "payload")
            if (item := table(payload, "item")).get("id") == call:
                return item.get("exit_code")
    return None


def _is_groks(given: Record) -> bool:
    return "GROK_HOOK_EVENT" in os.environ or bool(given.keys() & {"hookEventName", "sessionId"})


def _filled(**fields: object) -> list[Record]:
    kept = {name: value for name, value in fields.items() if value}
    return [kept] if kept else []
