"""Coding agents' logs as sources, through the readers that their hooks use."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Protocol

from palace_core import Caller, InvalidInputError
from palace_core.plugin import Chat, ChatSource, Visit
from palace_providers.agent_logs import claude_code, codex, copilot, cursor, gemini
from palace_providers.agent_logs.slugs import folder_with_slug
from palace_providers.agent_logs.transcript import Transcript, first_records, is_compressed
from palace_providers.json_fields import Record, string, tables
from palace_providers.json_files import first_objects, objects
from palace_providers.sources.transcripts.messages import count_skipped, message_of

_BESIDE = "file beside a log"
_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PROJECT_FOLDER = re.compile(r"(?:([A-Za-z])-)?-(.+)")
"""Claude Code names it after the project's path, with a hyphen for each sign."""


class _Reader(Protocol):
    def read(self, path: Path, start: int) -> Transcript: ...
    def is_own_record(self, record: Record) -> bool: ...


class _GrowingLog(ChatSource):
    resumes = True
    reader: _Reader

    def companion(self, path: Path) -> str | None:
        """What a file is, if the agent keeps it beside its logs and it is not for reading."""
        return None

    def transcript(self, path: Path, start: int) -> Transcript:
        return self.reader.read(path, start)

    def recognises(self, path: Path, head: bytes) -> bool:
        return bool(self.companion(path)) or any(
            map(self.reader.is_own_record, first_objects(path, head))
        )

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        if what := self.companion(path):
            visit.left_out[what] += 1
            return
        transcript = self.transcript(path, visit.start)
        count_skipped(visit, transcript.skipped)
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
            caller = Caller(
                host=self.name,
                session=session or path.stem,
                folder=transcript.folder,
                is_scheduled=is_scheduled,
            )
            yield Chat(
                caller,
                [message_of(turn) for turn in said],
                forked_from=transcript.forked_from,
                resume_at=turns[last].offset if numbers[-1] + 1 == last else None,
            )


class ClaudeCode(_GrowingLog):
    """Claude Code's logs. The notes in its `memory/` folders belong to their projects."""

    name, reader = "claude-code", claude_code

    def companion(self, path: Path) -> str | None:
        if path.name == "sessions-index.json" and any(path.parent.glob("*.jsonl")):
            return "index"
        for folder in path.parents[:2]:
            what = {"tool-results": "tool result", "subagents": "sub-agent"}.get(folder.name)
            session, project = folder.parent.name, folder.parent.parent.name
            # Claude Code deletes old logs, and may leave these behind.
            is_sessions = _SESSION_ID.fullmatch(session) or _PROJECT_FOLDER.fullmatch(project)
            if what and (is_sessions or Path(f"{folder.parent}.jsonl").exists()):
                return what
        return None

    def owner_of(self, path: Path) -> Caller | None:
        for notes in path.parents:
            if notes.name == "memory" and (slug := _PROJECT_FOLDER.fullmatch(notes.parent.name)):
                root = Path(f"{slug[1]}:/" if slug[1] else "/")
                folder = _worked_in(notes.parent) or folder_with_slug(root, slug[2], _claude_slug)
                # Notes whose project is gone are still no other project's.
                name = None if folder else notes.parent.name.strip("-")
                return Caller(host=self.name, folder=folder, project=name)
        return None


class Codex(_GrowingLog):
    """Codex's logs, plain or compressed."""

    name, reader = "codex", codex

    def recognises(self, path: Path, head: bytes) -> bool:
        first = first_records(path, 20) if is_compressed(path) else first_objects(path, head)
        return any(map(codex.is_own_record, first))

    def companion(self, path: Path) -> str | None:
        is_copy = is_compressed(path) and path.with_suffix("").exists()  # Codex goes on with that
        return "compressed copy" if is_copy else None


class Gemini(_GrowingLog):
    """Gemini CLI's logs. An older one is one object, with no byte to resume from."""

    name, reader = "gemini", gemini

    def companion(self, path: Path) -> str | None:
        is_log = "chats" in path.parts[-3:-1]
        return _BESIDE if not is_log and _is_in(path, "tmp", "chats", ".project_root") else None

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        for chat in super().chats(path, visit):
            yield replace(chat, resume_at=None) if path.suffix.lower() == ".json" else chat

    def transcript(self, path: Path, start: int) -> Transcript:
        if path.suffix.lower() != ".json":
            return gemini.read(path, start)
        visit, transcript = Visit(), Transcript()
        for session in objects(path, visit, gemini.is_own_record):
            gemini.fill(transcript, path, session, enumerate(tables(session, "messages")))
        transcript.skipped["bad line"] += visit.damaged
        return transcript


class Copilot(_GrowingLog):
    """Copilot CLI's logs."""

    name, reader = "copilot", copilot

    def companion(self, path: Path) -> str | None:
        is_log = path.name == "events.jsonl"
        return _BESIDE if not is_log and _is_in(path, "session-state", "workspace.yaml") else None


class Cursor(_GrowingLog):
    """Cursor's agent transcripts."""

    name, reader = "cursor", cursor

    def companion(self, path: Path) -> str | None:
        is_log = cursor.LOGS in path.parts and path.suffix == ".jsonl"
        return _BESIDE if not is_log and (".cursor", "projects") in pairwise(path.parts) else None


def _claude_slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", name)


def _worked_in(logs: Path) -> str | None:
    for log in sorted(logs.glob("*.jsonl")):
        with suppress(OSError, InvalidInputError):
            for record in first_records(log, 50):
                if folder := string(record, "cwd"):
                    return folder
    return None


def _is_in(path: Path, above: str, *signs: str) -> bool:
    folders = (each for each in path.parents if each.parent.name == above)
    return any(all((each / sign).exists() for sign in signs) for each in folders)
