"""A Slack export: lists of users and channels, and for each channel a folder with a file a day."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from palace_core import Caller
from palace_core.plugin import Chat, ChatSource, LoggedMessage, Visit
from palace_providers.json_fields import Record, lookup, moment, string, table, tables
from palace_providers.json_files import first_objects, objects

_USERS = ("users.json", "org_users.json")
_CHANNELS = ("channels.json", "groups.json", "dms.json", "mpims.json")
_OTHERS = ("integration_logs.json", "canvases.json", "file_conversations.json", "lists.json")
_AMENDMENTS = ("message_changed", "message_deleted")
_NOTICE = re.compile(r"(channel|group)_\w+|(un)?pinned_item|bot_(add|remove)|tombstone")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_TS = re.compile(r"\d{9,}\.\d+")


class Slack(ChatSource):
    """Slack's messages, as they stand after edits and deletions."""

    name = "slack"

    def recognises(self, path: Path, head: bytes) -> bool:
        return any(map(_is_message, first_objects(path, head))) or _is_list(path)

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        if _is_list(path):
            visit.left_out["other file of an export"] += 1
            return
        folder = path.parent
        names = _names(folder.parent, tuple(map(_changed, _lists(folder.parent))))
        amended = _amendments(folder, _changed(folder))
        day = list(objects(path, visit, _is_message))
        amended = amended | _amended_by(day, amended)
        channel = next((id for id, name in names.items() if name == f"#{folder.name}"), folder.name)
        sessions: dict[str, list[LoggedMessage]] = {}
        for sent in sorted(day, key=lambda message: float(message["ts"])):
            subtype, ts = string(sent, "subtype"), sent["ts"]
            amendment = amended.get(ts, {})
            message = sent | (table(amendment, "message") or amendment) | {"ts": ts}
            if subtype in _AMENDMENTS or _NOTICE.fullmatch(subtype):
                visit.left_out[subtype] += 1
            elif amendment.get("subtype") == "message_deleted":
                visit.left_out["deleted"] += 1
            elif text := _text(message, names):
                # A thread is one conversation over all its days. The rest of a day is another.
                session = f"slack:{channel}:{string(sent, 'thread_ts') or path.stem}"
                said = LoggedMessage("user", text, moment(float(ts)), _speaker(sent, names), ts)
                sessions.setdefault(session, []).append(said)
            else:
                visit.left_out["no text"] += 1
        for session, messages in sessions.items():
            yield Chat(Caller(host=self.name, session=session), messages, names.get(channel))


def _is_message(record: Record) -> bool:
    is_slacks = record.get("type") == "message" or {"user", "text"} <= record.keys()
    return is_slacks and bool(_TS.fullmatch(string(record, "ts")))


def _is_list(path: Path) -> bool:
    return path.name in (*_USERS, *_CHANNELS, *_OTHERS) and all(
        any(path.with_name(name).exists() for name in names) for names in (_USERS, _CHANNELS)
    )


def _lists(export: Path) -> list[Path]:
    return [export / name for name in (*_USERS, *_CHANNELS) if (export / name).is_file()]


def _changed(path: Path) -> int:
    return path.stat().st_mtime_ns


@lru_cache(maxsize=1)
def _names(export: Path, _version: object) -> dict[str, str]:
    """Of users, and of channels with their "#", by id."""
    names = {}
    for path in _lists(export):
        for each in objects(path, Visit(), lambda record: string(record, "id")):
            if name := _name_of(each):
                names[each["id"]] = name if path.name in _USERS else f"#{name}"
    return names


def _name_of(user: Record) -> str:
    profile = table(user, "profile")
    names = (profile.get("real_name"), user.get("real_name"), profile.get("display_name"))
    return next(filter(None, (string(name).strip() for name in (*names, user.get("name")))), "")


@lru_cache(maxsize=1)
def _amendments(channel: Path, _version: object) -> dict[str, Record]:
    """A message may be edited or deleted on any later day."""
    found: dict[str, Record] = {}
    for day in sorted(channel.glob("????-??-??.json")):
        found |= _amended_by(list(objects(day, Visit(), _is_message)), found)
    return found


def _amended_by(day: list[Record], known: dict[str, Record]) -> dict[str, Record]:
    """The last amendment to each message, by its `ts`, unless a later one is `known`."""
    found = {}
    for each in sorted(day, key=lambda message: float(message["ts"])):
        if each.get("subtype") in _AMENDMENTS:
            copies = (lookup(each.get(name), "ts") for name in ("message", "original"))
            ts = next(filter(None, map(string, (each.get("deleted_ts"), *copies))), "")
            if ts not in known or float(known[ts]["ts"]) < float(each["ts"]):
                found[ts] = each
    return found


def _speaker(message: Record, names: dict[str, str]) -> str:
    user = string(message, "user")
    return (
        names.get(user)
        or _name_of(table(message, "user_profile"))
        or string(message, "username")
        or _name_of(table(message, "bot_profile"))
        or user
        or string(message, "bot_id")
        or "unknown"
    )


def _text(message: Record, names: dict[str, str]) -> str:
    def resolved(found: re.Match[str]) -> str:
        sign, target, label = found.groups()
        if sign == "@":
            return f"@{names.get(target) or label or target}"
        if sign == "#":
            return names.get(target) or f"#{label or target}"
        if sign == "!":
            return label or f"@{target}"
        return f"{label} ({target})" if label and not target.endswith(label) else label or target

    def plain(markup: str) -> str:
        text = _MARKUP.sub(resolved, markup).strip()
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")

    text = plain(string(message, "text"))
    laid_out = plain("\n".join(filter(None, map(_markup, tables(message, "blocks")))))
    attached = (each.get("text") or each.get("fallback") for each in tables(message, "attachments"))
    # `text` keeps emphasis and lists, but from an app it may be only a notification's summary.
    text = laid_out if len(laid_out) > len(text) else text
    return text or plain("\n".join(map(string, attached)))


def _markup(block: Record) -> str:
    """A block in the form that `text` has."""
    kind, text = string(block, "type"), block.get("text")
    inline = {
        "user": f"<@{block.get('user_id')}>",
        "channel": f"<#{block.get('channel_id')}>",
        "broadcast": f"<!{block.get('range')}>",
        "emoji": f":{block.get('name')}:",
        "link": f"<{block.get('url')}|{string(text)}>",
        "text": string(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "actions": "",
    }
    if kind in inline:
        return inline[kind]
    inner = [*tables([text]), *tables(block, "fields"), *tables(block, "elements")]
    joint = "\n" if kind in ("rich_text", "rich_text_list", "section", "context") else ""
    return string(text) or joint.join(_markup(each).rstrip(joint) for each in inner)
