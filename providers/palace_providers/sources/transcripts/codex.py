"""Codex's `~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl`.

A turn is logged as an event, which is what the user saw, and as an item, which is what the model
saw. Items also hold injected context, so they are used only where there are no events.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from palace_providers.sources.transcripts import narration
from palace_providers.sources.transcripts.records import (
    Record,
    moment,
    parsed,
    records,
    string,
    table,
    tables,
    texts,
)
from palace_providers.sources.transcripts.turns import Transcript, Turn
from palace_providers.sources.transcripts.unattended import is_machines_folder, is_machines_prompt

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
    session = string(header.get("id")) or None
    is_wanted = subagents or "subagent" not in table(header.get("source"))
    transcript = Transcript(folder=string(header.get("cwd")) or None)
    transcript.forked_from = string(header.get("forked_from_id")) or None
    is_wanted &= not is_machines_folder(transcript.folder)
    branch = string(table(header.get("git")).get("branch"))
    calls: dict[str, tuple[int, Record]] = {}
    log: list[_Logged | int] = []  # a number withdraws that many exchanges
    for offset, record in records(path, start, transcript):
        payload = table(record.get("payload")) or record  # old files have no envelope
        if payload.get("type") == "item_completed":
            payload = table(payload.get("item"))
        form = string(payload.get("type")) or string(record.get("type")) or "unknown"
        role = string(payload.get("role")) if form == _ITEM else _ROLES.get(form)
        content = payload.get("message", payload.get("content"))
        written = texts(content, "text", "Text", "input_text", "output_text")
        parts = tuple(filter(None, map(typed, written)) if role == "user" else written)
        if role == "user" and (parts or any(map(is_machines_prompt, written))):
            transcript.is_scheduled = not parts
        id = string(payload.get("id")) or f"{session}:{offset}"
        at, call_id = moment(record.get("timestamp")), string(payload.get("call_id"))
        turn = Turn(session, role or "tool", parts, at, id, offset, None, transcript.is_scheduled)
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
    for turn in _standing(log, transcript.skipped):
        (transcript.actions if turn.action else transcript.turns).append(turn)
    narration.leave_out(transcript, sorted(offset for offset, _ in calls.values()))
    return transcript


def typed(prompt: str) -> str:
    """The part of a prompt that a person wrote, which may be none of it."""
    words = prompt.strip()
    if _PREAMBLE.match(words):
        *before, request = _REQUEST.split(words)  # the last, as a selection may hold the heading
        words = request.strip() if before else ""
    return "" if _INJECTED.match(words) or is_machines_prompt(words) else words


def _outcome(
    turn: Turn, called_at: int, call: Record, output: object, branch: str
) -> list[_Logged]:
    """The action of a finished call, or the questions that it asked and their answers."""
    from palace_providers.sources.transcripts.tool_calls import action_of  # it needs the core

    tool = string(call.get("name")) or "local_shell"
    given = parsed(string(call.get("arguments"))) or table(call.get("action")) or call
    if action := action_of(tool, given, output, branch=branch):
        return [_Logged("action", replace(turn, offset=called_at, action=action))]
    said: list[_Logged] = []
    answers = table(table(parsed(string(output))).get("answers"))
    for question in tables(given.get("questions")) if tool == "request_user_input" else ():
        answer = texts(table(answers.get(string(question.get("id")))).get("answers"), "text")
        asked = texts(question.get("question"), "text")
        for role, parts in (("assistant", asked), ("user", answer)) if asked and answer else ():
            words = tuple(part.removeprefix("user_note: ") for part in parts)
            said.append(_Logged(_ANSWERED, replace(turn, role=role, parts=words)))
    return said


def _header(path: Path) -> Record:
    """The first record names the session. A fork goes on to repeat its parent's."""
    for _, record in records(path, 0, Transcript()):
        if record.get("type") == "session_meta":
            return table(record.get("payload"))
        return {} if "type" in record else record
    return {}


def _standing(log: list[_Logged | int], skipped: Counter[str]) -> list[Turn]:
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
