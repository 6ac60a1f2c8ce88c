"""Gemini CLI, Copilot CLI and Cursor as sources."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from palace_core.plugin import Chat, Visit
from palace_providers.sources.transcripts import Transcript, copilot, cursor, gemini
from palace_providers.sources.transcripts.coding_agents import _GrowingLog
from palace_providers.sources.transcripts.objects import objects, opening
from palace_providers.sources.transcripts.records import Record, table, tables


class Gemini(_GrowingLog):
    name = "gemini"

    def recognises(self, path: Path, head: bytes) -> bool:
        return _is_beside_geminis(path) or any(map(_is_geminis, opening(path, head)))

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        for chat in super().chats(path, visit):
            # An older log is one object, with no byte to resume from.
            yield replace(chat, resume_at=None) if path.suffix.lower() == ".json" else chat

    def transcript(self, path: Path, start: int) -> Transcript:
        if _is_beside_geminis(path):
            return _companion()
        if path.suffix.lower() != ".json":
            return gemini.read(path, start)
        visit, transcript = Visit(), Transcript()
        for session in objects(path, visit, _is_geminis):
            gemini.fill(transcript, path, session, enumerate(tables(session.get("messages"))))
        transcript.skipped["bad line"] += visit.damaged
        return transcript


class Copilot(_GrowingLog):
    name = "copilot"

    def recognises(self, path: Path, head: bytes) -> bool:
        return _is_beside_copilots(path) or any(map(_is_copilots, opening(path, head)))

    def transcript(self, path: Path, start: int) -> Transcript:
        return _companion() if _is_beside_copilots(path) else copilot.read(path, start)


class Cursor(_GrowingLog):
    name = "cursor"

    def recognises(self, path: Path, head: bytes) -> bool:
        return _is_beside_cursors(path) or any(map(_is_cursors, opening(path, head)))

    def transcript(self, path: Path, start: int) -> Transcript:
        return _companion() if _is_beside_cursors(path) else cursor.read(path, start)


def _companion() -> Transcript:
    """An agent keeps tool output, checkpoints and settings beside its logs."""
    transcript = Transcript()
    transcript.skipped["file beside a log"] += 1
    return transcript


def _is_geminis(record: Record) -> bool:
    is_message = record.get("type") == "gemini" and {"id", "content"} <= record.keys()
    return is_message or {"sessionId", "projectHash"} <= record.keys()


def _is_copilots(record: Record) -> bool:
    kinds = ("session.start", "user.message", "assistant.message")
    return record.get("type") in kinds and "timestamp" in record and bool(table(record.get("data")))


def _is_cursors(record: Record) -> bool:
    has_blocks = bool(tables(table(record.get("message")).get("content")))
    return record.keys() == {"role", "message"} and has_blocks


def _is_beside_geminis(path: Path) -> bool:
    return "chats" not in path.parts[-3:-1] and _is_in(path, "tmp", "chats", ".project_root")


def _is_beside_copilots(path: Path) -> bool:
    return path.name != "events.jsonl" and _is_in(path, "session-state", "workspace.yaml")


def _is_beside_cursors(path: Path) -> bool:
    is_log = cursor.LOGS in path.parts and path.suffix == ".jsonl"
    return not is_log and (".cursor", "projects") in pairwise(path.parts)


def _is_in(path: Path, above: str, *signs: str) -> bool:
    folders = (each for each in path.parents if each.parent.name == above)
    return any(all((each / sign).exists() for sign in signs) for each in folders)
