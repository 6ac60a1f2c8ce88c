"""Telegram Desktop's export of one chat or of a whole account, as JSON or as HTML."""

import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from html import unescape
from itertools import groupby
from pathlib import Path

from palace_core import Caller
from palace_core.plugin import Chat, ChatSource, LoggedMessage, Visit, read_text
from palace_providers.json_fields import Record, blocks, moment, string, table, tables
from palace_providers.json_files import first_objects, objects

_LOGIN_CODES = 777000
"""The chat in which Telegram itself writes."""
_OWN_FOLDERS = ("css", "js", "images", "lists", "profile_pictures")
_PAGE = re.compile(r"messages\d*\.html")
# Telegram escapes all text and nests no div in it, so its pages need no parser.
_MESSAGE = re.compile(r'<div class="message (service|default)[^"]*" id="message(-?\d+)"')
_TITLE = re.compile(r'<div class="(?:text|name) bold">([^<]*)')
_SENDER = re.compile(r'<div class="from_name">([^<]*)')
_TEXT = re.compile(r'<div class="(?:text|question bold)">(.*?)</div>', re.DOTALL)
_DATE = re.compile(r'class="pull_right date details" title="([^"]*)"')
_LINK = re.compile(r'<a href="(http[^"]*)"[^>]*>([^<]*)</a>')


class Telegram(ChatSource):
    """Each day of a chat is a conversation. Contacts, sessions and login codes are left out."""

    name = "telegram"

    def recognises(self, path: Path, head: bytes) -> bool:
        if _PAGE.fullmatch(path.name) and b'class="page_header' in head.replace(b"\0", b""):
            return True
        return any(map(_is_export, first_objects(path, head))) or _is_companion(path)

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        if _is_companion(path):
            visit.left_out["other file of an export"] += 1
        elif path.suffix == ".html":
            page = read_text(path)
            title = _first(_TITLE, page)
            yield from _by_day(title, title, _from_html(page, visit))
        else:
            for chat in _chats(path, visit):
                if chat.get("id") == _LOGIN_CODES or chat.get("type") == "verification_codes":
                    visit.left_out["login codes"] += len(tables(chat, "messages"))
                    continue
                title = string(chat, "name") or string(chat, "type").replace("_", " ")
                yield from _by_day(chat.get("id") or title, title, _from_json(chat, visit))


def _is_export(record: Record) -> bool:
    if "Telegram" in string(record, "about") and record.keys() & {"personal_information", "chats"}:
        return True
    chats = [record, *tables(record, "chats", "list")]
    return any(_is_message(each) for chat in chats for each in tables(chat, "messages")[:5])


def _is_message(record: Record) -> bool:
    is_typed = record.get("type") in ("message", "service") and "date" in record
    return is_typed and bool(record.keys() & {"from", "from_id", "actor", "date_unixtime"})


def _is_companion(path: Path) -> bool:
    root = path.parent.parent if path.parent.name in _OWN_FOLDERS else path.parent
    is_named_so = root != path.parent or path.name == "export_results.html"
    pages = (root / name for name in ("export_results.html", "messages.html"))
    return is_named_so and any(map(Path.exists, pages)) and (root / "css" / "style.css").exists()


def _chats(path: Path, visit: Visit) -> Iterator[Record]:
    """Of a damaged file, the chats that are whole, and then the messages that are."""
    loose = []
    for record in objects(path, visit, lambda each: _is_export(each) or _is_message(each)):
        if _is_message(record):
            loose.append(record)
        else:
            yield record
            yield from (*tables(record, "chats", "list"), *tables(record, "left_chats", "list"))
    if loose:
        yield next(iter(first_objects(path, b"{")), {}) | {"messages": loose}


def _from_json(chat: Record, visit: Visit) -> Iterator[LoggedMessage]:
    for message in tables(chat, "messages"):
        spans = blocks(message.get("text"))
        text = "".join(_linked(string(each, "text"), string(each, "href")) for each in spans)
        text = (text or string(table(message, "poll"), "question")).strip()
        if message.get("type") == "service" or not text:
            visit.left_out["notice" if message.get("type") == "service" else "no text"] += 1
            continue
        seconds = str(message.get("date_unixtime"))
        at = moment(int(seconds)) if seconds.isdecimal() else None
        with suppress(ValueError):  # an old export has only the local time
            at = at or datetime.fromisoformat(string(message, "date"))
        text = _forwarded(text, string(message, "forwarded_from"))
        speaker = string(message, "from").strip() or "Deleted Account"
        yield LoggedMessage("user", text, at, speaker, str(message.get("id")))


def _from_html(page: str, visit: Visit) -> Iterator[LoggedMessage]:
    _, *found = _MESSAGE.split(page)
    speaker = "unknown"
    for kind, id, markup in zip(found[::3], found[1::3], found[2::3], strict=True):
        own, _, forwarded = markup.partition('class="forwarded body"')
        speaker = _first(_SENDER, own) or speaker  # a run of messages names its sender once
        text = "\n".join(_TEXT.findall(markup)).strip()
        text = _LINK.sub(lambda link: _linked(link[2], link[1]), re.sub("<br ?/?>", "\n", text))
        if kind == "service" or not (text := unescape(re.sub("<[^>]*>", "", text)).strip()):
            visit.left_out["notice" if kind == "service" else "no text"] += not id.startswith("-")
            continue
        text = _forwarded(text, _first(_SENDER, forwarded))
        yield LoggedMessage("user", text, _written_time(_first(_DATE, own)), speaker, id)


def _first(pattern: re.Pattern[str], markup: str) -> str:
    return unescape(found[1]).strip() if (found := pattern.search(markup)) else ""


def _written_time(written: str) -> datetime | None:
    for layout in ("%d.%m.%Y %H:%M:%S UTC%z", "%d.%m.%Y %H:%M:%S", "%d %B %Y, %H:%M:%S"):
        with suppress(ValueError):
            at = datetime.strptime(written, layout)  # noqa: DTZ007 (with no zone, the user's)
            return at.astimezone(UTC) if at.tzinfo else at
    return None


def _linked(text: str, address: str) -> str:
    return f"{text} ({address})" if address and text not in address else text


def _forwarded(text: str, author: str) -> str:
    return f"Forwarded from {author}: {text}" if author else text


def _by_day(chat: object, title: str, messages: Iterable[LoggedMessage]) -> Iterator[Chat]:
    name = f"{zlib.crc32(ascii(chat).encode()):08x}"
    for day, group in groupby(messages, key=lambda message: str(message.at)[:10]):
        yield Chat(Caller(host="telegram", session=f"telegram:{name}:{day}"), list(group), title)
