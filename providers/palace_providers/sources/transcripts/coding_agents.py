"""Claude Code and Codex as sources, through the readers that their hooks use."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path

from palace_core import Caller, InvalidInputError
from palace_core.plugin import Chat, ChatSource, LoggedMessage, Visit
from palace_providers.sources.transcripts import Transcript, claude_code, codex
from palace_providers.sources.transcripts.objects import opening
from palace_providers.sources.transcripts.records import (
    Record,
    is_compressed,
    records,
    string,
    table,
)

_CODEX_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PROJECT_FOLDER = re.compile(r"(?:([A-Za-z])-)?-(.+)")
"""Claude Code names it after the project's path, with a hyphen for each sign."""


class _GrowingLog(ChatSource):
    resumes = True

    @abstractmethod
    def transcript(self, path: Path, start: int) -> Transcript: ...

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        transcript = self.transcript(path, visit.start)
        visit.damaged += transcript.skipped.pop("bad line", 0)
        visit.left_out += transcript.skipped
        turns = transcript.in_order()
        # The last exchange is read again next time: its reply may grow, or be logged twice.
        last = max((n for n, turn in enumerate(turns) if turn.role == "user"), default=0)
        while last and turns[last - 1].offset == turns[last].offset:  # one line held several
            last -= 1
        if is_compressed(path):
            last = 0
        stretches = groupby(
            enumerate(turns), lambda e: (e[0] < last, e[1].session, e[1].is_scheduled)
        )
        for (_, session, is_scheduled), group in stretches:
            numbers, said = zip(*group, strict=True)
            yield Chat(
                Caller(
                    host=self.name,
                    session=session or path.stem,
                    folder=transcript.folder,
                    is_scheduled=is_scheduled,
                ),
                [
                    LoggedMessage(one.role, one.text, one.at, parts=one.parts, action=one.action)
                    for one in said
                ],
                forked_from=transcript.forked_from,
                resume_at=turns[last].offset if numbers[-1] + 1 == last else None,
            )


class ClaudeCode(_GrowingLog):
    name = "claude-code"

    def recognises(self, path: Path, head: bytes) -> bool:
        return bool(_companion(path)) or any(map(_is_claude_codes, opening(path, head)))

    def transcript(self, path: Path, start: int) -> Transcript:
        if what := _companion(path):
            transcript = Transcript()
            transcript.skipped[what] += 1
            return transcript
        return claude_code.read(path, start)

    def owner_of(self, path: Path) -> Caller | None:
        for notes in path.parents:
            if notes.name == "memory" and _PROJECT_FOLDER.fullmatch(notes.parent.name):
                folder = _worked_in(notes.parent) or _named_after(notes.parent.name)
                # Notes whose project is gone are still no other project's.
                name = None if folder else notes.parent.name.strip("-")
                return Caller(host=self.name, folder=folder, project=name)
        return None


def _worked_in(logs: Path) -> str | None:
    for log in sorted(logs.glob("*.jsonl")):
        with suppress(OSError, InvalidInputError):
            for _, record in islice(records(log, 0, Transcript()), 50):
                if folder := string(record.get("cwd")):
                    return folder
    return None


def _named_after(name: str) -> Path | None:
    """The folder on this machine from which Claude Code would make that name."""

    def under(folder: Path, rest: str) -> Iterator[Path]:
        with suppress(OSError):
            for child in folder.iterdir():
                spelt = re.sub(r"[^A-Za-z0-9]", "-", child.name)
                if rest == spelt:
                    yield child
                elif rest.startswith(f"{spelt}-"):
                    yield from under(child, rest[len(spelt) + 1 :])

    parts = _PROJECT_FOLDER.fullmatch(name)
    return parts and next(under(Path(f"{parts[1]}:/" if parts[1] else "/"), parts[2]), None)


def _is_claude_codes(record: Record) -> bool:
    kind = record.get("type")
    return (
        "parentUuid" in record
        or kind in ("file-history-snapshot", "queue-operation")
        or (kind == "summary" and "leafUuid" in record)
        or (kind in ("user", "assistant") and {"sessionId", "message"} <= record.keys())
    )


def _companion(path: Path) -> str | None:
    """What a file is, if Claude Code keeps it beside its logs and it is not for reading."""
    if path.name == "sessions-index.json" and any(path.parent.glob("*.jsonl")):
        return "index"
    for folder in path.parents[:2]:
        what = {"tool-results": "tool result", "subagents": "sub-agent"}.get(folder.name)
        # Claude Code deletes old logs, and may leave these behind.
        is_sessions = _SESSION_ID.fullmatch(folder.parent.name) or _PROJECT_FOLDER.fullmatch(
            folder.parent.parent.name
        )
        if what and (is_sessions or Path(f"{folder.parent}.jsonl").exists()):
            return what
    return None


class Codex(_GrowingLog):
    name = "codex"

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_compressed(path):
            return any(_is_codexs(each) for _, each in islice(records(path, 0, Transcript()), 20))
        return any(map(_is_codexs, opening(path, head)))

    def transcript(self, path: Path, start: int) -> Transcript:
        if is_compressed(path) and path.with_suffix("").exists():  # Codex goes on with that one
            return Transcript(skipped=Counter(["compressed copy"]))
        return codex.read(path, start)


def _is_codexs(record: Record) -> bool:
    is_old = record.get("record_type") == "state" or (
        {"id", "timestamp", "instructions"}
        <= record.keys()
        <= {"id", "timestamp", "instructions", "git"}
    )
    return is_old or (record.get("type") in _CODEX_TYPES and bool(table(record.get("payload"))))
