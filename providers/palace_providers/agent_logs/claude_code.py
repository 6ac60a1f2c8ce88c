"""Claude Code's `~/.claude/projects/<project>/<session>.jsonl`.

It is read in file order: most forks in its tree are tool results, and parents can be missing.
"""

import re
from dataclasses import replace
from pathlib import Path

from palace_providers.agent_logs import narration
from palace_providers.agent_logs.tool_calls import ToolCall
from palace_providers.agent_logs.transcript import Transcript, Turn
from palace_providers.agent_logs.unattended import is_automated_folder, is_automated_prompt
from palace_providers.json_fields import Record, blocks, lookup, moment, string, table, texts

_NOTICE = re.compile(
    r"<(?:command-(?:name|message|args)|local-command-\w+|bash-(?:input|stdout|stderr)"
    r"|task-notification|teammate-message|user-prompt-submit-hook)[\s>]"
    r"|\[Request interrupted by user"
)
_ASIDE = re.compile(r"<(system-reminder|ide_\w+)>")
_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>")
_BARE_COMMAND = re.compile(
    r"/[\w:-]+|/(?:model|effort|resume|config|theme|login|mcp|plugin|add-dir|export|fast) .*"
)
"""One with no arguments, or whose arguments only set up the host."""
_REJECTION = re.compile(
    r"(?:The user doesn't want to|Permission for this tool use was denied).{0,400}?"
    r"(?:the user said|reason for the rejection):(.*?)(?:\n\nNote: The user's next message.*)?",
    re.DOTALL,
)
_ANSWER = re.compile(r'"(.+?)"="(.*?)"(?=, "|\. You can now|\.?$)', re.DOTALL)
_FLAGS = {
    "isMeta": "meta",
    "isCompactSummary": "compact summary",
    "planContent": "plan",
    "isApiErrorMessage": "notice",
}


def read(path: Path, start: int = 0, *, subagents: bool = False) -> Transcript:
    """The turns from byte `start` on. A sub-agent's "user" is its parent, so ask for those."""
    reader = _Reader(subagents)
    for offset, record in reader.transcript.records(path, start):
        reader.take(offset, _unqueued(record))
    narration.leave_out(reader.transcript, sorted(offset for offset, _ in reader.calls.values()))
    reader.transcript.note_running(reader.calls.values())
    return reader.transcript


class _Reader:
    def __init__(self, subagents: bool) -> None:
        self.transcript = Transcript()
        self.calls: dict[str, tuple[int, Record]] = {}
        """Each tool call with its offset, by id."""
        self._subagents = subagents
        self._seen: set[str] = set()
        self._replies: dict[str, int] = {}

    def take(self, offset: int, record: Record) -> None:
        transcript = self.transcript
        transcript.folder = transcript.folder or string(record, "cwd") or None
        parent = string(record, "forkedFrom", "sessionId")
        transcript.forked_from = transcript.forked_from or parent or None
        uuid, content = string(record, "uuid"), lookup(record, "message", "content")
        if _is_automated(record) or is_automated_folder(transcript.folder):
            transcript.is_scheduled = True
            transcript.skipped["scheduled run"] += 1
            return
        if reason := "repeat" if uuid in self._seen else _why_not_dialogue(record, self._subagents):
            transcript.skipped[reason] += 1
            return
        self._seen |= {uuid} if uuid else set()
        results = blocks(content, "tool_result")
        for result in results:
            self._take_result(offset, record, result)
        for block in blocks(content, "tool_use"):
            self.calls[string(block, "id")] = offset, block
        if not results:
            self._take_words(offset, record, string(record, "type"), texts(content))

    def _take_words(self, offset: int, record: Record, role: str, written: list[str]) -> None:
        transcript, turns = self.transcript, self.transcript.turns
        parts = tuple(filter(None, map(typed, written)) if role == "user" else written)
        reply = string(record, "message", "id") if role == "assistant" else ""
        if not parts:
            transcript.skipped["notice" if written else "no text"] += 1
        elif reply in self._replies:
            begun = turns[self._replies[reply]]
            turns[self._replies[reply]] = replace(begun, parts=begun.parts + parts)
        else:
            self._replies |= {reply: len(turns)} if reply else {}
            transcript.is_scheduled &= role != "user"
            turns.append(self._turn(offset, record, role, parts))

    def _take_result(self, offset: int, record: Record, result: Record) -> None:
        id = string(result, "tool_use_id")
        called_at, call = self.calls.get(id, (offset, {}))
        if call:
            self.calls[id] = called_at, {}  # its input may be a whole file
        tool, failed = string(call, "name"), bool(result.get("is_error"))
        output = "\n".join(texts(result.get("content")))
        if failed and (rejection := _REJECTION.fullmatch(output)):
            self._take_words(offset, record, "user", [rejection[1]])
            return
        answers = table(record, "toolUseResult", "answers")
        if tool == "AskUserQuestion" and not failed:
            for question, answer in answers.items() or _ANSWER.findall(output):
                self._take_words(offset, record, "assistant", texts(question))
                self._take_words(offset, record, "user", texts(answer))
            return
        self.transcript.skipped["tool result"] += 1
        given, branch = table(call, "input"), string(record, "gitBranch")
        if action := ToolCall(tool, given, output, failed).action(branch):
            turn = self._turn(called_at, record, "tool", ())
            self.transcript.actions.append(replace(turn, action=action))

    def _turn(self, offset: int, record: Record, role: str, parts: tuple[str, ...]) -> Turn:
        session, at = string(record, "sessionId") or None, moment(record.get("timestamp"))
        return Turn(session, role, parts, at, offset, is_scheduled=self.transcript.is_scheduled)


def is_own_record(record: Record) -> bool:
    kind = record.get("type")
    return (
        "parentUuid" in record
        or kind in ("file-history-snapshot", "queue-operation")
        or (kind == "summary" and "leafUuid" in record)
        or (kind in ("user", "assistant") and {"sessionId", "message"} <= record.keys())
    )


def typed(prompt: str) -> str:
    """The part of a prompt that a person wrote, which may be none of it."""
    kept: list[str] = []
    unclosed: set[str] = set()
    position = 0
    for aside in _ASIDE.finditer(prompt):
        closing = f"</{aside[1]}>"
        if aside.start() < position or closing in unclosed:
            continue
        if (end := prompt.find(closing, aside.end())) < 0:
            unclosed.add(closing)
            continue
        kept.append(prompt[position : aside.start()])
        position = end + len(closing)
    words = "".join([*kept, prompt[position:]]).strip()
    if words.startswith("<command-") and (command := _COMMAND.search(words)):
        arguments = words.partition("<command-args>")[2].rpartition("</command-args>")[0]
        words = f"/{command[1]} {arguments.strip()}".strip()  # as it was typed
    is_typed = not (_NOTICE.match(words) or _BARE_COMMAND.fullmatch(words))
    return words if is_typed and not is_automated_prompt(words) else ""


def _is_automated(record: Record) -> bool:
    """Whether it begins a run that no person asked for."""
    written = texts(lookup(record, "message", "content"))
    return record.get("subtype") == "scheduled_task_fire" or (
        record.get("type") == "user"
        and (
            "scheduledTaskId" in record
            or lookup(record, "origin", "subkind") == "scheduled-trigger"
            or any(map(is_automated_prompt, written))
        )
    )


def _unqueued(record: Record) -> Record:
    """A prompt typed while the agent was busy is kept as an attachment."""
    queued = table(record, "attachment")
    if queued.get("type") != "queued_command" or queued.get("commandMode") not in (None, "prompt"):
        return record
    marks = {name: queued[name] for name in ("isMeta", "origin") if name in queued}
    return record | marks | {"type": "user", "message": {"content": queued.get("prompt")}}


def _why_not_dialogue(record: Record, subagents: bool) -> str | None:
    message = table(record, "message")
    if record.get("type") not in ("user", "assistant"):
        return string(record, "type") or "unknown"
    if record.get("isSidechain") and not subagents:
        return "sub-agent"
    if message.get("model") == "<synthetic>":
        return "notice"
    if lookup(record, "origin", "kind") not in (None, "human") and not subagents:
        return "notice"
    return next((reason for flag, reason in _FLAGS.items() if record.get(flag)), None)
