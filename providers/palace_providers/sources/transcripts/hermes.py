"""Hermes's `state.db`, and what `hermes sessions export` writes."""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from palace_core import Caller
from palace_core.plugin import Chat, ChatSource, LoggedMessage, Visit
from palace_providers import sqlite_files
from palace_providers.json_fields import Record, lookup, moment, parsed, string, tables, texts
from palace_providers.json_files import first_objects, objects
from palace_providers.sources.transcripts.messages import ancestry, is_left_out

_LOCAL_PLATFORMS = ("cli", "tui", "desktop", "acp")
_UNATTENDED = ("cron", "subagent", "curator")
_DIRECT = ("dm", "direct", "private")
_CONTINUED = ("compression", "branched")
"""Why a session ended, if its child begins with a copy of its turns."""
_KEPT = (
    *("id", "source", "user_id", "chat_id", "chat_type", "session_key", "cwd", "title"),
    *("parent_session_id", "end_reason", "started_at"),
)
_ENCODED = "\0json:"
_NOTICE = re.compile(
    r"\[(System( note)?:|SYSTEM:|IMPORTANT:|ASYNC DELEGATION|Continuing toward|Your active task"
    r"|PRIOR CONTEXT)"
)
_SUMMARY_MARKS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")
_ONE_WRITE = 5e-6
"""Compaction writes the turns that it keeps again, a microsecond apart."""


class Hermes(ChatSource):
    """Hermes's sessions, each with the caller that Palace's provider would give it."""

    name = "hermes"

    def recognises(self, path: Path, head: bytes) -> bool:
        if head.startswith(sqlite_files.SIGNATURE):
            return sqlite_files.has_table(path, "sessions", "source", "started_at", "end_reason")
        return any(map(_is_session, first_objects(path, head)))

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        if sqlite_files.is_database(path):
            with sqlite_files.opened(path) as database:
                query = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
                sessions = map(_brief, database.rows("SELECT * FROM sessions"))
                yield from _chats(sessions, lambda s: database.rows(query, s["id"]), visit)
            return
        # An export has the newest session first, so messages wait on disk for their turn.
        with tempfile.TemporaryFile() as waiting:

            def set_aside(session: Record) -> Record:
                place = waiting.tell()
                waiting.write(json.dumps(session.get("messages")).encode() + b"\n")
                return _brief(session) | {"place": place}

            def messages(session: Record) -> list[Record]:
                waiting.seek(session["place"])
                return tables(json.loads(waiting.readline()))

            exported = objects(path, visit, _is_session)
            segments = (s for each in exported for s in tables(each, "segments") or [each])
            yield from _chats(map(set_aside, segments), messages, visit)


def _is_session(record: Record) -> bool:
    return {"id", "source", "started_at", "messages"} <= record.keys()


def _brief(session: Record) -> Record:
    return {name: session[name] for name in _KEPT if session.get(name) is not None}


def _chats(
    found: Iterable[Record], messages_of: Callable[[Record], Iterable[Record]], visit: Visit
) -> Iterator[Chat]:
    """Compressing or branching gives a conversation a new id. Palace keeps to the first."""
    sessions = {string(session, "id"): session for session in found}
    parents = {id: string(each, "parent_session_id") for id, each in sessions.items()}
    for id, parent in parents.items():
        if sessions.get(parent, {}).get("end_reason") not in _CONTINUED:
            parents[id] = ""
    lines: dict[str, list[Record]] = {}
    for id in sorted(sessions, key=lambda id: _seconds(sessions[id].get("started_at"))):
        if sessions[id].get("source") in ("subagent", "tool"):
            visit.left_out["sub-agent"] += sum(1 for _ in messages_of(sessions[id]))
        elif id:
            lines.setdefault(ancestry(parents, id)[0], []).append(sessions[id])
    for first, line in lines.items():
        seen: dict[tuple[str, str], set[float]] = {}
        said = [turn for each in line for turn in _said(list(messages_of(each)), seen, visit)]
        yield Chat(_caller(sessions[first]), said, string(line[-1], "title"))


def _seconds(value: object) -> float:
    return value if isinstance(value, int | float) else 0


def _said(
    rows: list[Record], seen: dict[tuple[str, str], set[float]], visit: Visit
) -> Iterator[LoggedMessage]:
    times = [_seconds(row.get("timestamp")) for row in rows]
    is_copying = bool(seen)
    for number, row in enumerate(rows):
        role, text, time = string(row, "role"), _text(row.get("content")), times[number]
        near = times[max(number - 1, 0) : number + 2]
        is_rewritten = any(0 < abs(time - other) < _ONE_WRITE for other in near)
        earlier = seen.get((role, text), set())
        reasons = {
            "tool result": role == "tool",
            role or "unknown": role not in ("user", "assistant"),
            "rolled back": row.get("active") == 0 and not row.get("compacted"),
            "tool call": row.get("tool_calls") not in (None, "", "[]", []),
            "compact summary": any(mark in text for mark in _SUMMARY_MARKS),
            "notice": _NOTICE.match(text),
            "no text": not text,
            "repeat": earlier and (is_copying or is_rewritten or time in earlier),
        }
        if not is_left_out(visit, reasons):
            is_copying = False
            seen[role, text] = earlier | {time}
            yield LoggedMessage(role, text, moment(row.get("timestamp")))


def _text(content: object) -> str:
    """`api_content` is not used, as it holds injected text."""
    if isinstance(content, str) and content.startswith(_ENCODED):
        content = lookup(parsed(f'{{"blocks": {content.removeprefix(_ENCODED)}}}'), "blocks")
    return "\n".join(texts(content, "text", "input_text"))


def _caller(session: Record) -> Caller:
    """As Palace's provider in Hermes has it. Nobody on a gateway is taken for the owner."""
    platform, user = string(session, "source") or "cli", session.get("user_id")
    is_group = (session.get("chat_type") or "dm") not in _DIRECT
    chat_id, key = session.get("chat_id"), session.get("session_key")
    chat = (chat_id or key) if is_group else (key or chat_id)
    if platform in _LOCAL_PLATFORMS:
        chat = None
    elif not (user or chat or is_group or platform in _UNATTENDED):
        chat = "anonymous"
    return Caller(
        host=Hermes.name,
        session=session["id"],
        folder=string(session, "cwd") if platform in _LOCAL_PLATFORMS else None,
        platform=platform,
        user=str(user) if user else None,
        chat=str(chat) if chat else None,
        is_group=is_group,
        is_scheduled=platform in _UNATTENDED,
    )
