"""The lines of an export. docs/export.md describes them, and every release must read them."""

import json
import re
from base64 import b32decode, b32encode
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b
from typing import Any

from palace_core import Event, InvalidInputError, Memory, limits
from palace_core.model import ACTORS, CHANGEABLE, LINKED, STANDINGS, TIERS, USES
from palace_core.plugin import STATES, checks, scopes

FORMAT = "palace-export"
VERSION = 1
MANIFEST = f"{FORMAT}.json"
TABLES = ("memories", "events", "marks")

_ID = re.compile(r"[a-z2-7]{16}")
_TYPE = re.compile(r"[a-z_]{1,32}")
# What UTF-8 cannot carry, and what some readers take for the end of a line.
_ESCAPED = re.compile("[\x85\u2028\u2029\ud800-\udfff]")


def to_line(record: Mapping[str, Any]) -> str:
    line = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def to_memory(record: Mapping[str, Any]) -> Memory:
    """Raises `InvalidInputError` unless the store could hold it. Unknown fields are ignored."""
    given = {name: record[name] for name in _FIELDS if record.get(name) is not None}
    _require(given, "id", "text", "at", "recorded_at")
    return Memory(**{name: _FIELDS[name](name, value) for name, value in given.items()})


def to_event(record: Mapping[str, Any]) -> Event:
    _require(record, "id", "type", "subject", "actor", "at")
    happened = checks.name("type", record["type"])
    if not _TYPE.fullmatch(happened):
        raise InvalidInputError("The type must be one word in lower case.")
    given = checks.json_object("changes", record.get("changes") or {})
    changes = {
        name: None if value is None and name in _CLEARED else _FIELDS[name](name, value)
        for name, value in given.items()
        if name in CHANGEABLE and happened not in USES
    }
    if happened == "stored":
        _require(changes, "state", "standing")
        if changes["state"] == "forgotten":
            raise InvalidInputError("A memory cannot be stored as forgotten.")
    return Event(
        id=_id("id", record["id"]),
        type=happened,
        subject=_id("subject", record["subject"]),
        scope=None,
        actor=checks.choice("kind of actor", record["actor"], ACTORS),
        at=_time("at", record["at"]),
        changes=changes,
    )


def derived_id(*parts: str) -> str:
    """For an event that an import makes itself, and must know again the next time."""
    return _spelt(blake2b("\0".join(parts).encode(), digest_size=10).digest())


def transposed_id(event_id: str, subject: str, duplicate: str) -> str:
    """The event's id on a duplicate of its subject. Carried back, it gets its own id again."""
    if subject == duplicate:
        return event_id
    columns = zip(
        *(b32decode(each.upper()) for each in (event_id, subject, duplicate)), strict=True
    )
    return _spelt(bytes(a ^ b ^ c for a, b, c in columns))


def _spelt(bits: bytes) -> str:
    return b32encode(bits).decode("ascii").lower()


def _require(record: Mapping[str, Any], *names: str) -> None:
    if missing := [name for name in names if record.get(name) is None]:
        raise InvalidInputError(f"It has no {missing[0]}.")


def _id(label: str, value: object) -> str:
    if not (isinstance(value, str) and _ID.fullmatch(value)):
        raise InvalidInputError(f"The {label} must be 16 characters from a-z and 2-7.")
    return value


def _time(label: str, value: object) -> datetime:
    try:
        return checks.moment(label, value, UTC)
    except OverflowError:
        raise InvalidInputError(f"{label} is out of range.") from None


def _distinct(label: str, values: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(checks.names(label, values)))


def _ordinal(label: str, value: object, least: int = 0) -> int:
    if isinstance(value, float) and value.is_integer():  # as a data frame writes it back
        value = int(value)
    if (number := checks.count(label, value, least)) >= 2**30:
        raise InvalidInputError(f"{label} is too large.")
    return number


def _lines(label: str, value: object) -> tuple[int, int]:
    if not isinstance(value, list) or len(value) != 2:
        raise InvalidInputError(f"{label} must be the first and the last line.")
    return (first := _ordinal(label, value[0], 1)), _ordinal(label, value[1], first)


_CLEARED = set(CHANGEABLE) - {"state", "standing", "pinned"}
_FIELDS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("id", "supersedes", "superseded_by", "conflicts_with"), _id),
    **dict.fromkeys(("kind", "key", "speaker", "session", "source", "external_id"), checks.name),
    **dict.fromkeys(("at", "recorded_at", "valid_until", "superseded_at"), _time),
    **dict.fromkeys(("searchable", "pinned"), checks.flag),
    "text": lambda label, value: checks.repaired(checks.text(label, value, limits.TEXT_CHARACTERS)),
    "scope": lambda _, value: scopes.join(scopes.ROOT, value),
    "tier": partial(checks.choice, options=TIERS),
    "actor": partial(checks.choice, options=ACTORS),
    "state": partial(checks.choice, options=STATES),
    "standing": partial(checks.choice, options=STANDINGS),
    "importance": partial(checks.number, least=0, most=1),
    "data": checks.json_object,
    "tags": _distinct,
    "headings": checks.names,
    "flags": lambda name, got: tuple(f for f in _distinct(name, got) if not f.startswith(LINKED)),
    "derived_from": lambda label, ids: tuple(_id(label, each) for each in _distinct(label, ids)),
    "position": _ordinal,
    "revision": partial(_ordinal, least=1),
    "lines": _lines,
}
