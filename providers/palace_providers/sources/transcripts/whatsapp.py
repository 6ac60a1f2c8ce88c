"""WhatsApp's "Export chat": a text file, with dates written as the phone's locale writes them."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import groupby, pairwise
from pathlib import Path

from palace_core import Caller, InvalidInputError
from palace_core.plugin import Chat, ChatSource, LoggedMessage, Visit, decode, read_text

_OWN = "\u200e"
"""On iOS, this mark stands before whatever WhatsApp wrote itself."""
_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\u061c]")
_PERIOD = r"[^\d\n:\[\]–-]{0,20}?"
_STAMP = re.compile(
    r"^(?P<own>\u200e)?[\u200e\u200f\ufeff]*(?P<ios>\[)?[\u200e\u200f]*"
    r"(?P<stamp>(?P<a>\d{1,4})\u200f?(?P<separator>[./-]) ?(?P<b>\d\d?)\u200f?[./-] ?(?P<c>\d{1,4})"
    rf"(?!\d)(?P<before>{_PERIOD})(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    rf"(?P<after>{_PERIOD}))(?(ios)\]|\s[-–]) ",
    re.MULTILINE,
)
_SPEAKER = re.compile(r"([^\n]{1,100}?)\s?[:：](?: |\n|$)")
# The words for the time of day, by the hour at which their twelve hours begin.
_PERIODS = {
    0: "am|vorm|vormittags|morgens|morning|mañana|madrugada|manhã|утра"
    "|上午|凌晨|清晨|早上|午前|오전|ص|πμ|öö|pg|sa",
    10: "mittags|noon|mediodía|中午|दोपहर",
    12: "pm|nachm|nachmittags|abends|afternoon|evening|tarde|дня|вечера"
    "|下午|傍晚|午後|오후|م|μμ|ös|ptg|ch|शाम",
    18: "nachts|night|noche|noite|ночи|晚上|रात",
}
_LOG_LINE = re.compile(
    r"^[a-z\[<]|(?i:\b(?:trace|debug|info|notice|warn|warning|error|fatal|critical)\b)"
)
_ATTACHMENT = re.compile(
    r"\A(?:<(?=[^<>\n]*[ \x80-\uffff])[^<>=\n]{2,200}>|[^\n]{1,200}\.\w{2,4} \([^\d()\n]{3,30}\)"
    r"|null|(?:This message was deleted|You deleted this message|Se eliminó este mensaje"
    r"|Eliminaste este mensaje|Mensagem apagada|Diese Nachricht wurde gelöscht"
    r"|Du hast diese Nachricht gelöscht|Ce message a été supprimé|Vous avez supprimé ce message"
    r"|Questo messaggio è stato eliminato|Данное сообщение удалено)\.?)(?:\n|\Z)"
    r"|\s*<This message was edited>"
)
_DATE_IN_NAME = re.compile(r"(?:[A-Z]{3}-|[A-Z]-(?=\d{4}-))(\d{4})-?(\d\d)-?(\d\d)-(?:WA|\d\d-)")
_ORDERS = {"day-first": "cba", "month-first": "cab", "year-first": "abc"}
_BUDDHIST_ERA = 543


class WhatsApp(ChatSource):
    """One chat, from iOS or Android. Each day of it is a conversation."""

    name = "whatsapp"

    def __init__(self, date_order: str | None) -> None:
        self._date_order = date_order

    def recognises(self, path: Path, head: bytes) -> bool:
        if path.suffix.lower() != ".txt":
            return False
        with suppress(InvalidInputError):
            return _is_chat(decode(head).lstrip(), path.name)
        return False

    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        text = read_text(path).lstrip()
        stamps = list(_STAMP.finditer(text))
        bodies = _bodies(text, stamps)
        days = self._days(stamps, bodies)
        messages, seen, previous = [], Counter[str](), ""
        for stamp, body, day in zip(stamps, bodies, days, strict=True):
            if day is None:
                visit.damaged += 1
                continue
            at = datetime.combine(day, _time(stamp))
            speaker, said = _said(stamp, body)
            # The time before tells apart the same words sent to two chats in one minute.
            id, previous = f"{previous} {speaker}", str(at)
            if said:
                seen[key := f"{id} {at} {said}"] += 1
                messages.append(
                    (day, LoggedMessage("user", said, at, speaker, f"{id} {seen[key]}"))
                )
            else:
                visit.left_out["no text" if speaker else "notice"] += 1
        first = messages[0][1] if messages else None
        chat = zlib.crc32(ascii(first and (first.at, first.speaker)).encode())
        # iOS gives every export one name, but signs its first notice with the chat's.
        title = _said(stamps[0], bodies[0])[0] if path.stem == "_chat" else path.stem
        for day, group in groupby(messages, key=lambda each: each[0]):
            caller = Caller(host=self.name, session=f"whatsapp:{chat:08x}:{day}")
            yield Chat(caller, [message for _, message in group], title)

    def _days(self, stamps: list[re.Match[str]], bodies: list[str]) -> list[date | None]:
        """Of the ways to read the dates, the one that the file bears out."""
        named = [_DATE_IN_NAME.search(body[:300]) for body in bodies]
        latest = date.today() + timedelta(days=2)  # noqa: DTZ011

        def faults(order: str) -> tuple[int, ...]:
            days = readings[order]
            known = [day for day in days if day]
            return (
                len(days) - len(known),
                sum(later < earlier for earlier, later in pairwise(known)),
                -sum(n.groups() == tuple(str(d).split("-")) for n, d in zip(named, days) if n),  # noqa: B905
                sum(day > latest for day in known),
                # No locale has the month first with dots, and few a short year first.
                order == "year-first" or (order == "month-first" and stamps[0]["separator"] == "."),
            )

        readings = {order: [_day(stamp, order) for stamp in stamps] for order in _ORDERS}
        scores = {order: faults(order) for order in _ORDERS}
        best = [order for order in _ORDERS if scores[order] == min(scores.values())]
        if self._date_order in best:
            return readings[self._date_order]
        for stamp, *days in zip(stamps, *(readings[order] for order in best), strict=True):
            if len(set(days)) > 1:
                line = stamp.string.count("\n", 0, stamp.start()) + 1
                raise InvalidInputError(
                    f"Is the date in line {line}, {stamp['stamp']}, {days[0]} or {days[1]}? The "
                    f"file does not show. Run `palace config set whatsapp.date_order {best[0]}` "
                    f"(or {best[1]}), and ingest it again."
                )
        return readings[best[0]]


def _is_chat(text: str, name: str) -> bool:
    """A program's log, or a diary, may have lines of the same shape."""
    stamps = list(_STAMP.finditer(text))
    if not stamps or text.count("\n", 0, stamps[0].start()) > 3:
        return False
    if re.search("whatsapp|^_chat", name, re.IGNORECASE) or re.search(f"{_OWN}|WhatsApp", text):
        return True
    speakers = [who for who, _ in map(_said, stamps, _bodies(text, stamps)) if who]
    is_log = sum(bool(_LOG_LINE.search(who)) for who in speakers) > 0.7 * len(speakers)
    return not is_log and len(set(speakers)) > 1 and len(speakers) >= len(stamps) / 2


def _bodies(text: str, stamps: list[re.Match[str]]) -> list[str]:
    ends = [*(stamp.start() for stamp in stamps[1:]), len(text)]
    return [text[stamp.end() : end].rstrip() for stamp, end in zip(stamps, ends, strict=True)]


def _said(stamp: re.Match[str], body: str) -> tuple[str, str]:
    """The speaker and their words. A notice has no speaker, and a picture no words."""
    found = _SPEAKER.match(body)
    if not found or len(re.findall('["“”„«»]', found[1])) % 2:  # a colon in a quoted group name
        return "", ""
    text = body[found.end() :]
    if stamp["ios"] and not re.match(rf"{_OWN}.*(?:https?://|\n.)", text):  # a place, or a poll
        own = rf"\A{_OWN}.*|{_OWN}<.*>$" + (rf"|{_OWN}.*\Z" if stamp["own"] else "")
        text = re.sub(own, "", text)
    speaker = " ".join(_MARKS.sub("", found[1]).split()).removeprefix("~ ")
    return speaker, _ATTACHMENT.sub("", _MARKS.sub("", text)).strip()


def _day(stamp: re.Match[str], order: str) -> date | None:
    year, month, day = (int(stamp[part]) for part in _ORDERS[order])
    with suppress(ValueError):
        year = year + 2000 if year < 100 else year
        year -= _BUDDHIST_ERA * (year > 2500)
        if year >= 2009 and len(stamp[_ORDERS[order][0]]) > 1:  # when WhatsApp began
            return date(year, month, day)
    return None


def _time(stamp: re.Match[str]) -> time:
    hour = int(stamp["hour"])
    words = re.sub(r"[\s.,،\u200e\u200f]", "", stamp["before"] + stamp["after"]).lower()
    for start, pattern in _PERIODS.items() if words and hour <= 12 else ():
        if re.fullmatch(rf"(?:um|à|alas?|inthe|at|dela|del|da)?(?:{pattern})", words):
            hour = (start + (hour - start) % 12) % 24
    return time(hour % 24, int(stamp["minute"]) % 60, int(stamp["second"] or 0) % 60)
