"""Codex's `~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl`.

A turn is logged as an event, which is what the user saw, and as an item, which is what the model
saw. Items also hold injected context, so they are used only where there are no events.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from palace_providers.agent_logs import narration
from palace_providers.agent_logs.tool_calls import ToolCall
from palace_providers.agent_logs.transcript import Transcript, Turn, first_records
from palace_providers.agent_logs.unattended import is_automated_folder, is_automated_prompt
from palace_providers.json_fields import (
    Record,
    lookup,
    moment,
    parsed,
    string,
    table,
    tables,
    texts,
)

_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_OLD_HEADER = {"id", "timestamp", "instructions"}
_ITEM = "message"
_ROLES = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_INJECTED = re.compile(
    r"<(?:environment_context|user_instructions|user_shell_command|user_action|turn_aborted|skill"
    r"|subagent_notification|hook_prompt|codex_internal_context|recommended_plugins|/?image)[\s>]"
    r"|# AGENTS\.md instructions"
)
_PREAMBLE = re.compile(
    r"# (?:Context from my IDE setup|Files mentioned by the user|Selected text|In app browser"
    r"|Diff comments|Review findings):"
)
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_ANSWERED = "answer"


class _Logged(NamedTuple):
    form: str
    turn: Turn


def read(path: Path, start: int = 0, *, subagents: bool = False) -> Transcript:
    """The turns from byte `start` on. A sub-agent's "user" is its parent, so ask for those."""
    header = _header(path)
    session = string(header, "id") or None
    is_wanted = subagents or "subagent" not in table(header, "source")
    transcript = Transcript(folder=string(header, "cwd") or None)
    transcript.forked_from = string(header, "forked_from_id") or None
    is_wanted &= not is_automated_folder(transcript.folder)
    branch = string(header, "git", "branch")
    calls: dict[str, tuple[int, Record]] = {}
    log: list[_Logged | int] = []  # a number withdraws that many exchanges
    for offset, record in transcript.records(path, start):
        payload = table(record, "payload") or record  # old files have no envelope
        if payload.get("type") == "item_completed":
            payload = table(payload, "item")
        form = string(payload, "type") or string(record, "type") or "unknown"
        role = string(payload, "role") if form == _ITEM else _ROLES.get(form)
        content = payload.get("message", payload.get("content"))
        written = texts(content, "text", "Text", "input_text", "output_text")
        parts = tuple(filter(None, map(typed, written)) if role == "user" else written)
        if role == "user" and (parts or any(map(is_automated_prompt, written))):
            transcript.is_scheduled = not parts
        at, call_id = moment(record.get("timestamp")), string(payload, "call_id")
        turn = Turn(session, role or "tool", parts, at, offset, None, transcript.is_scheduled)
        if not is_wanted:
            transcript.skipped["sub-agent"] += 1
        elif form == "thread_rolled_back" and isinstance(payload.get("num_turns"), int):
            log.append(payload["num_turns"])
        elif role is None:
            if form in _CALLS:
                calls[call_id] = offset, payload
            elif form in _RESULTS and call_id in calls:
                log += _outcome(turn, *calls[call_id], payload.get("output"), branch)
                calls[call_id] = calls[call_id][0], {}  # its input may be a whole file
            transcript.skipped[form] += 1
        elif role not in ("user", "assistant") or not parts:
            transcript.skipped["injected" if written else "no text"] += 1
        else:
            log.append(_Logged(form, turn))
    for turn in _not_rolled_back(log, transcript.skipped):
        (transcript.actions if turn.action else transcript.turns).append(turn)
    narration.leave_out(transcript, sorted(offset for offset, _ in calls.values()))
    transcript.note_running(calls.values())
    return transcript


def is_own_record(record: Record) -> bool:
    is_old = record.get("record_type") == "state" or record.keys() - {"git"} == _OLD_HEADER
    return is_old or (record.get("type") in _TYPES and bool(table(record, "payload")))


def typed(prompt: str) -> str:
    """The part of a prompt that a person wrote, which may be none of it."""
    words = prompt.strip()
    if _PREAMBLE.match(words):
        *before, request = _REQUEST.split(words)  # the last, as a selection may hold the heading
        words = request.strip() if before else ""
    return "" if _INJECTED.match(words) or is_automated_prompt(words) else words


def _outcome(
    turn: Turn, called_at: int, call: Record, output: object, branch: str
) -> list[_Logged]:
    """The action of a finished call, or the questions that it asked and their answers."""
    tool = string(call, "name") or "local_shell"
    given = parsed(string(call, "arguments")) or table(call, "action") or call
    if action := ToolCall(tool, given, output).action(branch):
        return [_Logged("action", replace(turn, offset=called_at, action=action))]
    said: list[_Logged] = []
    answers = table(parsed(string(output)), "answers")
    for question in tables(given, "questions") if tool == "request_user_input" else ():
        answer = texts(lookup(answers.get(string(question, "id")), "answers"))
        asked = texts(question.get("question"))
        for role, parts in (("assistant", asked), ("user", answer)) if asked and answer else ():
            words = tuple(part.removeprefix("user_note: ") for part in parts)
            said.append(_Logged(_ANSWERED, replace(turn, role=role, parts=words)))
    return said


def _header(path: Path) -> Record:
    """The first record names the session. A fork goes on to repeat its parent's."""
    record = next(first_records(path, 1), {})
    if record.get("type") == "session_meta":
        return table(record, "payload")
    return {} if "type" in record else record


def _not_rolled_back(log: list[_Logged | int], skipped: Counter[str]) -> list[Turn]:
    """Each turn once, without those that were rolled back."""
    has_events = {each.turn.role for each in log if not isinstance(each, int) and each[0] in _ROLES}
    kept: list[_Logged] = []
    for entry in log:
        if isinstance(entry, int):
            while entry > 0 and kept:
                form, turn = kept.pop()
                entry -= turn.role == "user" and form != _ANSWERED
                skipped["rolled back"] += 1
        elif (entry.form == _ITEM and entry.turn.role in has_events) or (
            kept and _is_double(entry, kept[-1])
        ):
            skipped["logged twice"] += 1
        else:
            kept.append(entry)
    return [entry.turn for entry in kept]


def _is_double(one: _Logged, other: _Logged) -> bool:
    is_same = (one.turn.role, one.turn.text) == (other.turn.role, other.turn.text)
    return is_same and one.form != other.form
