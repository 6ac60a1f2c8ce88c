"""Copilot CLI's `~/.copilot/session-state/ID/events.jsonl`."""

import re
from pathlib import Path

from palace_providers.sources.transcripts import narration
from palace_providers.sources.transcripts.other_tools import ToolCall, tool_call
from palace_providers.sources.transcripts.records import (
    Record,
    moment,
    parsed,
    records,
    string,
    table,
)
from palace_providers.sources.transcripts.turns import Transcript, Turn

_ROLES = {"user.message": "user", "assistant.message": "assistant"}
_INJECTED = re.compile(
    r"<(?:system_notification|system_reminder|skill-context)[\s>]"
    r"|You have not yet marked the task as complete"
)
_EXIT = re.compile(r"^<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,10})>$", re.M)
_NOT_RUN = ("rejected", "denied")


def read(path: Path, start: int = 0, *, subagents: bool = False) -> Transcript:
    """The turns from byte `start` on."""
    header = next((table(record.get("data")) for _, record in records(path, 0, Transcript())), {})
    session, context = string(header.get("sessionId")) or None, table(header.get("context"))
    transcript = Transcript(folder=string(context.get("cwd")) or None)
    # It is known only from the start, as a change may lie in what is not read again.
    branch = "" if start else string(context.get("branch"))
    calls: dict[str, tuple[int, Record]] = {}
    for offset, event in records(path, start, transcript):
        kind, data = string(event.get("type")), table(event.get("data"))
        id, at = string(event.get("id")), moment(event.get("timestamp"))
        call_id = string(data.get("toolCallId"))
        if event.get("agentId") or data.get("parentToolCallId"):
            transcript.skipped["sub-agent"] += 1
        elif kind == "tool.execution_start":
            calls[call_id] = offset, data
        elif kind == "tool.execution_complete" and call_id in calls:
            begun, call = calls[call_id]
            calls[call_id] = begun, {}  # its arguments may be a whole file
            was_run = table(data.get("error")).get("code") not in _NOT_RUN
            if was_run and (action := _logged(call, data).action(branch)):
                transcript.actions.append(Turn(session, "tool", (), at, id, begun, action))
        elif kind in ("session.context_changed", "session.resume"):
            branch = string((table(data.get("context")) or data).get("branch"))
        elif kind not in _ROLES:
            transcript.skipped[kind.partition(".")[0] or "unknown"] += 1
        elif text := _said(kind, data):
            transcript.turns.append(Turn(session, _ROLES[kind], (text,), at, id, offset))
        else:
            transcript.skipped["injected" if data.get("content") else "no text"] += 1
    narration.leave_out(transcript, sorted(offset for offset, _ in calls.values()))
    return transcript


def typed(prompt: str) -> str:
    """The prompt if a person wrote it, and otherwise nothing."""
    return "" if _INJECTED.match(prompt.strip()) else prompt.strip()


def call_of(tool: object, arguments: object, told: str, *, failed: bool) -> ToolCall:
    """Older versions give the arguments as JSON text."""
    *_, ending = None, *_EXIT.finditer(told)
    output, code = (told[: ending.start()], int(ending[1])) if ending else (told, None)
    return tool_call(tool, parsed(string(arguments)) or arguments, output, code, failed=failed)


def _said(kind: str, data: Record) -> str:
    text = string(data.get("content")).strip()
    if kind == "assistant.message":
        return text
    is_own = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
    return typed(text) if is_own else ""


def _logged(call: Record, end: Record) -> ToolCall:
    told = table(end.get("result")).get("content") or table(end.get("error")).get("message")
    failed = end.get("success") is False
    return call_of(call.get("toolName"), call.get("arguments"), string(told), failed=failed)
