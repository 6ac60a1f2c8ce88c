"""Claude Code and Codex as sources, through the readers that their hooks use."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from palace_core import Caller
from palace_core.plugin import Chat, ChatSource, LoggedMessage, Visit
from palace_providers.sources.transcripts import Transcript, claude_code, codex
from palace_providers.sources.transcripts.objects import opening
from palace_providers.sources.transcripts.records import Record, table

_CODEX_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")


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
        for _, group in groupby(enumerate(turns), lambda each: (each[0] < last, each[1].session)):
            numbers, said = zip(*group, strict=True)
            yield Chat(
                Caller(
                    host=self.name, session=said[0].session or path.stem, folder=transcript.folder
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
        if what and Path(f"{folder.parent}.jsonl").exists():
            return what
    return None


class Codex(_GrowingLog):
    name = "codex"

    def recognises(self, path: Path, head: bytes) -> bool:
        return any(map(_is_codexs, opening(path, head)))

    def transcript(self, path: Path, start: int) -> Transcript:
        return codex.read(path, start)


def _is_codexs(record: Record) -> bool:
    is_old = record.get("record_type") == "state" or (
        {"id", "timestamp", "instructions"}
        <= record.keys()
        <= {"id", "timestamp", "instructions", "git"}
    )
    return is_old or (record.get("type") in _CODEX_TYPES and bool(table(record.get("payload"))))
