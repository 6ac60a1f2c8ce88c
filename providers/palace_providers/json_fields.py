"""Reads fields of other programs' JSON, which may hold anything.

Each function follows `keys` through nested objects, and gives an empty value for what is missing
or of another type. None imports the core, which a hook with nothing to do can go without.
"""

import json
import re
from datetime import UTC, datetime
from typing import Any

Record = dict[str, Any]

PADDING = "\ufeff\x1a, \t\r\n"
_BAD_BYTES = re.compile("[\udc80-\udcff]+")
_MILLISECONDS_FROM = 10**11
"""As seconds, this would be in the year 5138."""
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def redecoded(text: str) -> str:
    """Bytes that were not UTF-8 are taken for cp1252, which Windows editors call ANSI."""
    if text.isascii():
        return text
    return _BAD_BYTES.sub(
        lambda bad: bad[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace"), text
    )


def parsed(line: str) -> Record | None:
    try:
        record = json.loads(line.strip(PADDING), strict=False)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def lookup(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *keys: str) -> Record:
    return found if isinstance(found := lookup(value, *keys), dict) else {}


def array(value: object, *keys: str) -> list[Any]:
    return found if isinstance(found := lookup(value, *keys), list) else []


def tables(value: object, *keys: str) -> list[Record]:
    return [each for each in array(value, *keys) if isinstance(each, dict)]


def string(value: object, *keys: str) -> str:
    """JavaScript cuts strings between the halves of an emoji, and one half cannot be stored."""
    found = lookup(value, *keys)
    return _LONE_SURROGATE.sub("\ufffd", found) if isinstance(found, str) else ""


def blocks(content: object, *kinds: str) -> list[Record]:
    """A message's content is one string, or a list of blocks. With no `kinds`, all are given."""
    listed = content if isinstance(content, list) else [content]
    found = ({"type": "text", "text": e} if isinstance(e, str) else table(e) for e in listed)
    return [block for block in found if not kinds or block.get("type") in kinds]


def texts(content: object, *kinds: str) -> list[str]:
    """The texts of the blocks of those `kinds`, or else of the kind "text"."""
    found = (string(block, "text").strip() for block in blocks(content, *kinds or ["text"]))
    return [text for text in found if text]


def moment(value: object) -> datetime | None:
    """From ISO 8601, or from seconds or milliseconds since 1970."""
    try:
        if isinstance(value, int | float) and value > 1:
            at = datetime.fromtimestamp(value / (1000 if value > _MILLISECONDS_FROM else 1), UTC)
        else:
            at = datetime.fromisoformat(string(value))
    except (ValueError, OverflowError, OSError):
        return None
    if not 1 < at.year < 9999:
        return None
    return at if at.tzinfo else at.replace(tzinfo=UTC)
