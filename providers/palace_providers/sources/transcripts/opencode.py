"""OpenCode 1 and 2: `opencode.db`, the older `storage/` folder, and `opencode export`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from palace_core import Action, Caller
from palace_core.plugin import Chat, ChatSource, Visit
from palace_providers import sqlite_files
from palace_providers.agent_logs import narration
from palace_providers.agent_logs.tool_calls import tool_call
from palace_providers.agent_logs.transcript import Transcript, Turn
from palace_providers.json_fields import (
    Record,
    blocks,
    lookup,
    moment,
    parsed,
    string,
    table,
    tables,
    texts,
)
from palace_providers.json_files import first_objects, objects
from palace_providers.sources.transcripts.messages import is_left_out, message_of

_Message = tuple[Record, list[Record]]
"""Its details, and its parts."""

_ITS_OWN = (
    *("auth.json", "mcp-auth.json", "bin", "log"),
    *("shell", "snapshot", "storage", "tool-output"),
)
_SESSIONS = ("session_v2", "session")
"""The tables of versions 2 and 1. After an upgrade, the older may stay as it was."""


class OpenCode(ChatSource):
    """OpenCode's sessions, with the commands and edits that were made in them."""

    name = "opencode"

    def recognises(self, path: Path, head: bytes) -> bool:
        if head.startswith(sqlite_files.SIGNATURE):
            with sqlite_files.opened(path) as database:
                has_messages = database.has("part", "message_id", "data")
                has_messages |= database.has("session_message", "session_id", "type", "data")
                return has_messages and any(database.has(name, "id") for name in _SESSIONS)
        return _is_in_its_folder(path) or any(map(_is_export, first_objects(path, head)))

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        if sqlite_files.is_database(path):
            yield from _from_database(path, visit)
        elif path.parent.parent.name == "session" and _is_in_its_folder(path):
            for session in objects(path, visit, _is_session):
                yield _chat(session, _from_storage(path.parents[2], session["id"], visit), visit)
        elif not _is_in_its_folder(path):
            for export in objects(path, visit, _is_export):
                yield _chat(export["info"], map(_message, tables(export, "messages")), visit)


def _is_session(record: Record) -> bool:
    return string(record, "id").startswith("ses")


def _is_export(record: Record) -> bool:
    return _is_session(table(record, "info")) and "messages" in record


def _message(record: Record) -> _Message:
    """Version 1 keeps details and parts apart. Version 2 has one record, whose type is the role."""
    if "info" in record:
        return table(record["info"]), tables(record, "parts")
    parts = tables(record, "content") or [{"type": "text", "text": record.get("text")}]
    return record | {"role": record.get("type")}, parts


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

    def messages(session: object, is_v2: bool) -> Iterator[_Message]:
        found = False
        if database.has("part") and not is_v2:
            query = "SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id"
            for message in details(query, session):
                found, query = True, "SELECT data FROM part WHERE message_id = ? ORDER BY id"
                yield message, list(details(query, message["id"]))
        if not found and database.has("session_message"):
            order = "seq" if database.has("session_message", "seq") else "time_created, id"
            query = f"SELECT * FROM session_message WHERE session_id = ? ORDER BY {order}"
            yield from map(_message, details(query, session))

    with sqlite_files.opened(path) as database:
        read = set()
        for name in filter(database.has, _SESSIONS):
            for session in database.rows(f"SELECT * FROM {name} ORDER BY rowid"):
                if session["id"] not in read:
                    session["revert"] = parsed(string(session, "revert"))
                    chat = _chat(session, messages(session["id"], name == "session_v2"), visit)
                    read.update([session["id"]] if chat.messages else [])
                    yield chat


def _chat(session: Record, found: Iterable[_Message], visit: Visit) -> Chat:
    is_subagent = session.get("parentID") or session.get("parent_id")
    undone_from, is_undone = lookup(session, "revert", "messageID"), False
    transcript, calls, is_unfinished = Transcript(), [], False
    for place, (message, parts) in enumerate(found):
        role, time = string(message, "role"), table(message, "time")
        is_undone |= undone_from is not None and message.get("id") == undone_from
        own = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
        said, at = tuple(texts(own)), moment(time.get("created"))
        reasons = {
            "sub-agent": is_subagent,
            "rolled back": is_undone,
            role or "unknown": role not in ("user", "assistant"),
            "compact summary": message.get("summary") is True,
        }
        tools = blocks(parts, "tool")
        visit.left_out["tool result"] += len(tools)
        is_unfinished = False
        if is_left_out(visit, reasons):
            continue
        kinds = [part["type"] for part in blocks(own, "text", "tool")]
        calls += [place] if kinds[-1:] == ["tool"] else []  # or else its text comes after them
        for action in filter(None, map(_action, tools)):
            transcript.actions.append(Turn(None, "tool", (), at, place, action))
        if not said:
            visit.left_out["no text"] += 1
            continue
        transcript.turns.append(Turn(None, role, said, at, place))
        may_grow = ("seq" in message and role == "assistant") or any(map(_is_streaming, own))
        is_unfinished = may_grow and "completed" not in time
    if is_unfinished:
        visit.left_out["unfinished reply"] += 1
        transcript.turns.pop()
    narration.leave_out(transcript, calls)
    visit.left_out += transcript.skipped
    messages = [message_of(turn) for turn in transcript.in_order()]
    folder = string(table(session, "location") or session, "directory") or None
    caller = Caller(host=OpenCode.name, session=string(session["id"]), folder=folder)
    parent = string(session, "fork_session_id") or None
    return Chat(caller, messages, string(session, "title"), parent)


def _action(part: Record) -> Action | None:
    """A tool whose status is "error" was refused or broke. A command that fails is "completed"."""
    state = table(part, "state")
    if state.get("status") != "completed":
        return None
    output = "".join(texts(state.get("output") or state.get("content"))[:1])
    tool, code = part.get("tool") or part.get("name"), lookup(state, "metadata", "exit")
    return tool_call(tool, state.get("input"), output, code).action()


def _is_streaming(part: Record) -> bool:
    return part.get("type") == "text" and table(part, "time").keys() == {"start"}
