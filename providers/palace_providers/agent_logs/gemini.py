"""Gemini CLI's `~/.gemini/tmp/PROJECT/chats/session-*.jsonl`, and the `.json` of older versions.

A message is written again, with the same id, each time that it changes.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from palace_providers.agent_logs import narration
from palace_providers.agent_logs.tool_calls import ToolCall, tool_call
from palace_providers.agent_logs.transcript import Transcript, Turn, first_records
from palace_providers.json_fields import Record, blocks, moment, string, table, tables

_ROLES = {"user": "user", "gemini": "assistant"}
_ADDED = re.compile(
    r"<hook_context>[^<]*</hook_context>|--- Content from referenced files ---.*", re.S
)
_INJECTED = re.compile(
    r"<session_context>|This is the Gemini CLI\. We are|I ran the following shell command:\n"
    r"|Here is (?:the user's editor context|a summary of changes in the user's editor)"
    r"|System: |\[System|Please continue\.$"
)
_BARE_COMMAND = re.compile(r"/[\w:-]+")
_SHELL_OUTPUT = re.compile(r"^Output: (.*?)(?=^(?:Exit Code|Process Group PGID): |\Z)", re.S | re.M)
_WRAPPING = re.compile(r"</?untrusted_context>\n?")
_EXIT = re.compile(r"^Exit Code: (-?\d{1,10})$", re.M)


def read(path: Path, start: int = 0, *, subagents: bool = False) -> Transcript:
    """The turns from byte `start` on."""
    transcript, header = Transcript(), next(first_records(path, 1), {})
    return fill(transcript, path, header, transcript.records(path, start))


def fill(
    transcript: Transcript, path: Path, header: Record, log: Iterable[tuple[int, Record]]
) -> Transcript:
    transcript.folder = _folder(path, header)
    session = string(header, "sessionId") or None
    calls = []
    for offset, message in _latest_messages(log, transcript):
        kind, at = string(message, "type"), moment(message.get("timestamp"))
        text = _text(message.get("content"))
        if kind == "user":
            shown = typed(_text(message.get("displayContent")) or text)
            text = "" if _BARE_COMMAND.fullmatch(shown) else shown
        if header.get("kind") == "subagent":
            transcript.skipped["sub-agent"] += 1
            continue
        if kind in _ROLES and text:
            transcript.turns.append(Turn(session, _ROLES[kind], (text,), at, offset))
        else:
            transcript.skipped["no text" if kind in _ROLES else kind or "unknown"] += 1
        for call in tables(message, "toolCalls"):
            calls.append(offset)
            if call.get("status") in ("success", "error") and (action := _logged(call).action()):
                when = moment(call.get("timestamp")) or at
                transcript.actions.append(Turn(session, "tool", (), when, offset, action))
    narration.leave_out(transcript, calls)
    return transcript


def is_own_record(record: Record) -> bool:
    is_message = record.get("type") == "gemini" and {"id", "content"} <= record.keys()
    return is_message or {"sessionId", "projectHash"} <= record.keys()


def typed(prompt: str) -> str:
    """The part of the prompt that a person wrote."""
    text = _ADDED.sub("", prompt).strip()
    return "" if _INJECTED.match(text) else text


def call_of(tool: object, arguments: object, told: str, *, failed: bool) -> ToolCall:
    """`told` is the result as the model gets it, which alone has the exit code."""
    told = _WRAPPING.sub("", _ADDED.sub("", told))
    output, codes = _SHELL_OUTPUT.search(told), _EXIT.findall(told)
    code = int(codes[-1]) if codes else None
    return tool_call(tool, arguments, output[1] if output else told, code, failed=failed)


def _logged(call: Record) -> ToolCall:
    replies = (table(part, "functionResponse") for part in tables(call, "result"))
    response = next((table(reply, "response") for reply in replies if reply), {})
    told = string(response.get("output") or response.get("error"))
    return call_of(call.get("name"), call.get("args"), told, failed=call["status"] == "error")


def _latest_messages(
    log: Iterable[tuple[int, Record]], into: Transcript
) -> Iterator[tuple[int, Record]]:
    """Each message as it was last written, at the place where it was first."""
    messages: dict[str, tuple[int, Record]] = {}
    is_copying = False
    for offset, record in log:
        if "$rewindTo" in record:
            while messages:
                into.skipped["rolled back"] += 1
                if messages.popitem()[0] == record["$rewindTo"]:
                    break
        elif "$patch" in record or "$set" in record:
            is_copying &= "$patch" not in record and "messages" not in table(record["$set"])
        elif id := string(record, "id"):
            # A compression writes its summary, and then what it keeps again under new ids.
            is_copying |= record.get("type") == "user" and _is_summary(record)
            if is_copying:
                into.skipped["compact summary"] += 1
            else:
                messages[id] = messages.get(id, (offset,))[0], record
    return iter(messages.values())


def _is_summary(message: Record) -> bool:
    text = _text(message.get("content"))
    return text.startswith(("<state_snapshot>", "<scratchpad>")) and "</state_snapshot>" in text


def _text(content: object) -> str:
    said = (string(part, "text") for part in blocks(content) if not part.get("thought"))
    return "".join(said).strip()


def _folder(path: Path, header: Record) -> str | None:
    """Where it is not written down, the project's hash keeps its turns from other projects."""
    with suppress(OSError, ValueError):
        return (path.parent.parent / ".project_root").read_text(encoding="utf-8").strip()
    digest = string(header, "projectHash")[:8]
    return f"gemini-{digest}" if digest else None
