"""OpenClaw's `agents/<id>/agent/openclaw-agent.sqlite`, and its older `sessions/*.jsonl`.

Whose a turn is, and what its words are, follow Palace's extension for OpenClaw.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from palace_core import Caller
from palace_core.plugin import Chat, ChatSource, LoggedMessage, Visit
from palace_providers import sqlite_files
from palace_providers.agent_logs.transcript import Transcript, load_zstd
from palace_providers.json_fields import Record, blocks, lookup, moment, parsed, string, table
from palace_providers.json_files import first_objects, objects
from palace_providers.sources.transcripts.messages import ancestry, count_skipped, is_left_out

_INDEX = "sessions.json"
_LARGEST_BLOB = 2**28
_WRAPPING = (
    r"(?s)<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)",
    r"(?s)(?:\A|\n)Context: ⟦openclaw:ctx⟧\n.*",
    r"(?m)^.*(?:⟦openclaw:ctx⟧|\(untrusted metadata\):)\n(?:```json\n(?s:.*?)\n```|(?:.+\n?)*)",
    r"\A\s*\[[A-Za-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]]*\]",
)
_REPLY_TAG = re.compile(r"\[\[\s*reply_to[^\]]*\]\]")
_WAKING = re.compile(r"\[OpenClaw (heartbeat|exec|cron|session) |\[cron:|Read HEARTBEAT\.md")
_SILENCE = ("", "NO_REPLY", "HEARTBEAT_OK")
_LOCAL_CHANNELS = ("", "webchat", "cli", "tui", "cron", "heartbeat")
_OWN_APP = re.compile(r"cli|webchat(-ui)?|gateway-(client|owner)|openclaw-[a-z-]+")
# Session keys, after "agent:<id>:".
_GROUP = re.compile(r"([^:]+):(?:[^:]+:)??(?:group|channel):(.+?)(?::(?:thread|topic):.*)?")
_DIRECT = re.compile(r"(?:([^:]+):(?:[^:]+:)?)??(?:direct|dm):(.+?)(?::thread:.*)?")
_API_USER = re.compile(r"(openai|openresponses)-user:(.+)")
_UNATTRIBUTED = re.compile(r"(subagent|acp|hook):")
_INCOGNITO = re.compile(r"[^:]+:incognito-")


class OpenClaw(ChatSource):
    """OpenClaw's sessions, split by who was talking."""

    name = "openclaw"

    def recognises(self, path: Path, head: bytes) -> bool:
        if head.startswith(sqlite_files.SIGNATURE):
            return sqlite_files.has_table(
                path, "transcript_events", "session_id", "seq", "event_json"
            )
        first = first_objects(path, head)
        if path.name == _INDEX:
            return any(key.startswith("agent:") for record in first for key in record)
        return any(map(_is_entry, first))

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        if sqlite_files.is_database(path):
            yield from _from_database(path, visit)
        elif path.name == _INDEX:
            visit.left_out["index"] += 1
        else:
            read = Transcript()
            entries = [_slim(record) for _, record in read.records(path)]
            count_skipped(visit, read.skipped)
            header = next((each for each in entries if each.get("type") == "session"), {})
            session = string(header, "id") or path.name.partition(".")[0]
            yield from _chats(_indexed(path.with_name(_INDEX), session), entries, visit)


def _is_entry(record: Record) -> bool:
    if record.get("type") == "session":
        return {"id", "timestamp", "cwd"} <= record.keys()
    return record.get("type") == "message" and {"parentId", "message"} <= record.keys()


def _indexed(index: Path, session: str) -> Record:
    window = {"session_id": session}
    for keys in objects(index, Visit(), bool) if index.is_file() else ():
        for key, entry in keys.items():
            if lookup(entry, "sessionId") == session:
                return window | {"session_key": key, "channel": entry.get("lastChannel")}
    return window


def _slim(entry: Record) -> Record:
    """Without what tools said, which is most of a session."""
    if lookup(entry, "message", "role") == "toolResult":
        return entry | {"message": {"role": "toolResult"}}
    return entry


def _from_database(path: Path, visit: Visit) -> Iterator[Chat]:
    def entries(lines: Iterable[str]) -> list[Record]:
        found = [entry and _slim(entry) for entry in map(parsed, lines)]
        visit.damaged += found.count(None)
        return [entry for entry in found if entry]

    with sqlite_files.opened(path) as database:
        if database.has("session_transcript_archives"):
            query = "SELECT * FROM session_transcript_archives WHERE reason = 'reset'"
            for row in database.rows(query):
                text = _unpacked(row["archive_blob"], row["encoding"] == "zstd")
                yield from _chats(row, entries(text.strip().split("\n")), visit)
        if database.has("session_transcript_cold_archives"):
            cold = database.rows("SELECT session_id FROM session_transcript_cold_archives")
            visit.left_out["session in cold storage"] += sum(1 for _ in cold)
        windows = "session_windows" if database.has("session_windows") else "sessions"
        for window in database.rows(f"SELECT * FROM {windows} ORDER BY rowid"):
            query = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"
            lines = (
                string(row["event_json"]) or _unpacked(row.get("event_zstd"), is_compressed=True)
                for row in database.rows(query, window["session_id"])
            )
            yield from _chats(window, entries(lines), visit)


def _unpacked(blob: object, is_compressed: bool) -> str:
    """Nothing, if it is damaged."""
    zstd, raw = load_zstd(), blob if isinstance(blob, bytes) else b""
    try:
        raw = zstd.ZstdDecompressor().decompress(raw, _LARGEST_BLOB) if is_compressed else raw
    except zstd.ZstdError:
        return ""
    return raw.decode("utf-8", "replace")


def _active(entries: list[Record]) -> list[Record]:
    """A "leaf" entry moves the conversation back. One with no known parent follows the last."""
    by_id: dict[str, Record] = {}
    parents: dict[str, str] = {}
    leaf = ""
    for number, entry in enumerate(entries):
        id, is_move = string(entry, "id") or str(number), entry.get("type") == "leaf"
        parent = string(entry.get("targetId" if is_move else "parentId"))
        if id not in by_id:
            by_id[id], parents[id] = entry, parent if is_move or parent in by_id else leaf
            leaf = id if is_move or entry.get("appendMode") != "side" else leaf
    return [by_id[id] for id in ancestry(parents, leaf)]


def _chats(window: Record, entries: list[Record], visit: Visit) -> Iterator[Chat]:
    """By default every direct chat and the heartbeat share one session, so each turn has its own
    caller, and a reply has that of the turn before it."""
    every, active = (
        [each for each in some if each.get("type") == "message"]
        for some in (entries, _active(entries))
    )
    visit.left_out["abandoned branch"] += len(every) - len(active)
    key = re.sub(r"^agent:[^:]+:", "", string(window, "session_key"))
    caller = _caller(window, key, {}, "")
    said: dict[Caller, list[LoggedMessage]] = {}
    for entry in active:
        message = table(entry, "message")
        role, text = string(message, "role"), _text(message)
        if role == "user":
            caller = _caller(window, key, message, text)
        reasons = {
            "incognito": _INCOGNITO.match(key),
            "tool result": role == "toolResult",
            role or "unknown": role not in ("user", "assistant"),
            "notice": message.get("model") in ("delivery-mirror", "gateway-injected"),
            "no text": text in _SILENCE,
        }
        if is_left_out(visit, reasons):
            continue
        about = table(message, "__openclaw")
        sender = string(about, "senderName") or string(about, "senderId")
        at = moment(message.get("timestamp")) or moment(entry.get("timestamp"))
        turn = LoggedMessage(role, text, at, sender if caller.is_group else None)
        said.setdefault(caller, []).append(turn)
    for caller, messages in said.items():
        yield Chat(caller, messages)


def _text(message: Record) -> str:
    text = "\n".join(string(each, "text") for each in blocks(message.get("content"), "text"))
    if message.get("role") != "user":
        return _REPLY_TAG.sub("", text).strip()
    for wrapping in _WRAPPING:
        text = re.sub(wrapping, "", text)
    return text.strip()


def _caller(window: Record, key: str, message: Record, text: str) -> Caller:
    is_person = lookup(message, "provenance", "kind") in (None, "external_user")
    is_woken = _WAKING.match(text) or key.startswith("cron:") or _UNATTRIBUTED.match(key)
    owner = Caller(
        host=OpenClaw.name,
        session=string(window["session_id"]),
        is_scheduled=bool(is_woken) or not is_person,
    )
    about = table(message, "__openclaw")
    sender = string(about, "senderId")
    channel = (
        string(about, "transport", "channel")
        or string(about, "senderIdentity", "pluginId")
        or string(window, "channel")
    )
    if _OWN_APP.fullmatch(sender):
        sender = ""
    alone = replace(owner, platform="openclaw", chat=window.get("session_key") or owner.session)
    if api := _API_USER.fullmatch(key):
        return replace(owner, platform=api[1], user=api[2])
    if _UNATTRIBUTED.match(key):
        return alone
    if group := _GROUP.fullmatch(key):
        return replace(owner, platform=group[1], chat=group[2], is_group=True)
    if direct := _DIRECT.fullmatch(key):
        platform = direct[1] or (None if channel in _LOCAL_CHANNELS else channel)
        return replace(owner, platform=platform, user=sender or direct[2])
    if sender:
        return replace(owner, platform=channel or None, user=sender)
    return alone if about.get("senderIsOwner") is False else owner
