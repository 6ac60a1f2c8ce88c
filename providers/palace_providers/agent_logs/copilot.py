"""Copilot CLI's `~/.copilot/session-state/ID/events.jsonl`."""

import re
from pathlib import Path

from palace_providers.agent_logs import narration
from palace_providers.agent_logs.tool_calls import ToolCall, tool_call
from palace_providers.agent_logs.transcript import Transcript, Turn, first_records
from palace_providers.json_fields import Record, lookup, moment, parsed, string, table

_ROLES = {"user.message": "user", "assistant.message": "assistant"}
_INJECTED = re.compile(
    r"<(?:system_notification|system_reminder|skill-context)[\s>]"
    r"|You have not yet marked the task as complete"
)
_EXIT = re.compile(r"^<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,10})>$", re.M)
_NOT_RUN = ("rejected", "denied")


def read(path: Path, start: int = 0, *, subagents: bool = False) -> Transcript:
    """The turns from byte `start` on."""
    header = table(next(first_records(path, 1), {}), "data")
    session, context = string(header, "sessionId") or None, table(header, "context")
    transcript = Transcript(folder=string(context, "cwd") or None)
    # It is known only from the start, as a change may lie in what is not read again.
    branch = "" if start else string(context, "branch")
    calls: dict[str, tuple[int, Record]] = {}
    for offset, event in transcript.records(path, start):
        kind, data = string(event, "type"), table(event, "data")
        at, call_id = moment(event.get("timestamp")), string(data, "toolCallId")
        if event.get("agentId") or data.get("parentToolCallId"):
            transcript.skipped["sub-agent"] += 1
        elif kind == "tool.execution_start":
            calls[call_id] = offset, data
        elif kind == "tool.execution_complete" and call_id in calls:
            begun, call = calls[call_id]
            calls[call_id] = begun, {}  # its arguments may be a whole file
            was_run = lookup(data, "error", "code") not in _NOT_RUN
            if was_run and (action := _logged(call, data).action(branch)):
                transcript.actions.append(Turn(session, "tool", (), at, begun, action))
        elif kind in ("session.context_changed", "session.resume"):
            branch = string(table(data, "context") or data, "branch")
        elif kind not in _ROLES:
            transcript.skipped[kind.partition(".")[0] or "unknown"] += 1
        elif text := _said(kind, data):
            transcript.turns.append(Turn(session, _ROLES[kind], (text,), at, offset))
        else:
            transcript.skipped["injected" if data.get("content") else "no text"] += 1
    narration.leave_out(transcript, sorted(offset for offset, _ in calls.values()))
    transcript.note_running(calls.values())
    return transcript


def is_own_record(record: Record) -> bool:
    kinds = ("session.start", "user.message", "assistant.message")
    return record.get("type") in kinds and "timestamp" in record and bool(table(record, "data"))


def typed(prompt: str) -> str:
    """The prompt if a person wrote it, and otherwise nothing."""
    return "" if _INJECTED.match(prompt.strip()) else prompt.strip()


def call_of(tool: object, arguments: object, told: str, *, failed: bool) -> ToolCall:
    """Older versions give the arguments as JSON text."""
    *_, ending = None, *_EXIT.finditer(told)
    output, code = (told[: ending.start()], int(ending[1])) if ending else (told, None)
    return tool_call(tool, parsed(string(arguments)) or arguments, output, code, failed=failed)


def _said(kind: str, data: Record) -> str:
    text = string(data, "content").strip()
    if kind == "assistant.message":
        return text
    is_own = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
    return typed(text) if is_own else ""


def _logged(call: Record, end: Record) -> ToolCall:
    told = lookup(end, "result", "content") or lookup(end, "error", "message")
    failed = end.get("success") is False
    return call_of(call.get("toolName"), call.get("arguments"), string(told), failed=failed)
