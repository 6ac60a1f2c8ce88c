"""OpenCode's `opencode.db`, the `storage/` folder that it had before, and `opencode export`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from palace_core import Caller
from palace_core.plugin import Chat, ChatSource, LoggedMessage, Visit
from palace_providers import sqlite_files
from palace_providers.sources.transcripts.objects import objects, opening
from palace_providers.sources.transcripts.records import (
    Record,
    moment,
    parsed,
    string,
    table,
    tables,
    texts,
)

_Message = tuple[Record, list[Record]]
"""Its details, and its parts."""

_ITS_OWN = ("auth.json", "mcp-auth.json", "bin", "log", "snapshot", "storage", "tool-output")


class OpenCode(ChatSource):
    name = "opencode"

    def recognises(self, path: Path, head: bytes) -> bool:
        if head.startswith(sqlite_files.SIGNATURE):
            with sqlite_files.opened(path) as database:
                has_messages = database.has("part", "message_id", "data")
                has_messages |= database.has("session_message", "session_id", "type", "data")
                return has_messages and database.has("session", "id")
        return _is_in_its_folder(path) or any(map(_is_export, opening(path, head)))

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        if sqlite_files.is_database(path):
            yield from _from_database(path, visit)
        elif path.parent.parent.name == "session" and _is_in_its_folder(path):
            for session in objects(path, visit, _is_session):
                yield _chat(session, _from_storage(path.parents[2], session["id"], visit), visit)
        elif not _is_in_its_folder(path):
            for export in objects(path, visit, _is_export):
                listed = tables(export.get("messages"))
                messages = ((table(each.get("info")), tables(each.get("parts"))) for each in listed)
                yield _chat(export["info"], messages, visit)


def _is_session(record: Record) -> bool:
    return string(record.get("id")).startswith("ses")


def _is_export(record: Record) -> bool:
    return _is_session(table(record.get("info"))) and "messages" in record


def _is_in_its_folder(path: Path) -> bool:
    """Messages are read through their session's file. The rest is tool output, logs and keys."""
    return any(
        (each.parent / "opencode.db").exists()
        or all((each.parent / "storage" / name).is_dir() for name in ("session", "message", "part"))
        for each in (path, *path.parents)
        if each.name in _ITS_OWN
    )


def _from_storage(storage: Path, session: str, visit: Visit) -> Iterator[_Message]:
    def listed(kind: str, owner: object) -> Iterator[Record]:
        for path in sorted((storage / kind / Path(string(owner)).name).glob("*.json")):
            yield from objects(path, visit, lambda record: "id" in record)

    for message in listed("message", session):
        yield message, list(listed("part", message["id"]))


def _from_database(path: Path, visit: Visit) -> Iterator[Chat]:
    def details(query: str, owner: object) -> Iterator[Record]:
        for row in database.rows(query, owner):
            if (data := parsed(string(row.pop("data")))) is None:
                visit.damaged += 1
            else:
                yield row | data

    def messages(session: object) -> Iterator[_Message]:
        found = False
        if database.has("part"):
            query = "SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id"
            for message in details(query, session):
                found, query = True, "SELECT data FROM part WHERE message_id = ? ORDER BY id"
                yield message, list(details(query, message["id"]))
        if not found and database.has("session_message"):
            query = "SELECT * FROM session_message WHERE session_id = ? ORDER BY time_created, id"
            for each in details(query, session):
                parts = tables(each.get("content")) or [{"type": "text", "text": each.get("text")}]
                yield each | {"role": each["type"]}, parts

    with sqlite_files.opened(path) as database:
        for session in database.rows("SELECT * FROM session ORDER BY rowid"):
            session["revert"] = parsed(string(session.get("revert")))
            yield _chat(session, messages(session["id"]), visit)


def _chat(session: Record, found: Iterable[_Message], visit: Visit) -> Chat:
    is_subagent = session.get("parentID") or session.get("parent_id")
    undone_from, is_undone = table(session.get("revert")).get("messageID"), False
    messages, is_unfinished = [], False
    for message, parts in found:
        role, time = string(message.get("role")), table(message.get("time"))
        is_undone |= undone_from is not None and message.get("id") == undone_from
        own = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
        text = "\n\n".join(texts(own, "text"))
        reasons = {
            "sub-agent": is_subagent,
            "rolled back": is_undone,
            role or "unknown": role not in ("user", "assistant"),
            "compact summary": message.get("summary") is True,
            "no text": not text,
        }
        visit.left_out["tool result"] += sum(part.get("type") == "tool" for part in parts)
        is_unfinished = False
        if reason := next((reason for reason, holds in reasons.items() if holds), None):
            visit.left_out[reason] += 1
            continue
        messages.append(LoggedMessage(role, text, moment(time.get("created"))))
        is_unfinished = any(_is_streaming(part) for part in own) and "completed" not in time
    if is_unfinished:
        visit.left_out["unfinished reply"] += 1
        messages.pop()
    folder = string(session.get("directory")) or None
    caller = Caller(host=OpenCode.name, session=string(session["id"]), folder=folder)
    return Chat(caller, messages, string(session.get("title")))


def _is_streaming(part: Record) -> bool:
    return part.get("type") == "text" and table(part.get("time")).keys() == {"start"}
