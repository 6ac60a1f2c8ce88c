"""Memories and events as rows, and back."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from palace_core import Event, Memory
from palace_core.model import assemble
from palace_core.plugin import Cursor

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))

_TIMES = ("at", "recorded_at", "valid_until", "superseded_at")
_TUPLES = ("tags", "headings", "derived_from", "flags")

MEMORY_FIELDS = tuple(each.name for each in fields(Memory))
MEMORY_COLUMNS = ", ".join(
    "(SELECT path FROM scopes WHERE id = m.scope)" if name == "scope" else f"m.{name}"
    for name in MEMORY_FIELDS
)
EVENT_COLUMNS = (
    "seq, id, type, subject, serial, (SELECT path FROM scopes WHERE id = events.scope),"
    " actor, at, changes"
)


def to_json(value: object) -> str:
    """Compact, and readable in a database browser unless a lone surrogate forces escapes."""
    text = _COMPACT.encode(value)
    try:
        text.encode("utf-8")
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":"))
    return text


def to_column(value: object) -> object:
    if isinstance(value, datetime):
        return (value - _EPOCH) // _MICROSECOND
    if isinstance(value, tuple | dict):
        return to_json(value) if value else None
    return value


def _to_time(microseconds: int) -> datetime:
    return _EPOCH + _MICROSECOND * microseconds


def _to_tuple(text: str) -> tuple[Any, ...]:
    return tuple(json.loads(text))


_DECODERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(_TIMES, _to_time),
    **dict.fromkeys((*_TUPLES, "lines"), _to_tuple),
    "data": json.loads,
    "searchable": bool,
    "pinned": bool,
}


_ENCODERS = [
    (name, None if _DECODERS.get(name) in (None, bool) else to_column)
    for name in MEMORY_FIELDS
    if name != "serial"
]


def to_columns(memory: Memory) -> dict[str, object]:
    """Without the empty ones, which are most: sqlite3 is slow to bind None."""
    columns: dict[str, object] = {}
    values = vars(memory)
    for name, encode in _ENCODERS:
        if (value := values[name]) is None:
            continue
        if encode is None:
            columns[name] = value
        elif value:
            columns[name] = encode(value)
    return columns


def to_memory(row: Sequence[Any]) -> Memory:
    values = dict(zip(MEMORY_FIELDS, row, strict=True))
    for name, decode in _DECODERS.items():
        if values[name] is not None:
            values[name] = decode(values[name])
        elif name in _TUPLES:
            values[name] = ()
    values["data"] = values["data"] or {}
    values["pinned"] = values["pinned"] or False
    return assemble(Memory, values)


def changes_to_columns(changes: Mapping[str, object]) -> dict[str, object]:
    return {name: to_column(value) for name, value in changes.items()}


def changes_to_json(changes: Mapping[str, object]) -> str:
    return _encoded_changes(tuple(changes), *map(to_column, changes.values()))


# Most events make one of a few changes, none of which can hold a user's words.
@lru_cache(maxsize=64, typed=True)
def _encoded_changes(names: tuple[str, ...], *columns: object) -> str:
    return to_json(dict(zip(names, columns, strict=True)))


@lru_cache(maxsize=64)
def _decoded_changes(encoded: str) -> dict[str, object]:
    return {
        name: _DECODERS[name](value) if name in _DECODERS and value is not None else value
        for name, value in json.loads(encoded).items()
    }


def event_columns(event: Event, serial: int, scope: int | None) -> tuple[object, ...]:
    at, changes = to_column(event.at), changes_to_json(event.changes)
    return event.id, event.type, event.subject, serial, scope, event.actor, at, changes


def to_event(row: Sequence[Any]) -> Event:
    seq, event_id, event_type, subject, serial, scope, actor, at, changes = row
    values = {
        "id": event_id,
        "type": event_type,
        "subject": subject,
        "scope": scope,
        "actor": actor,
        "at": _to_time(at),
        "changes": _decoded_changes(changes).copy(),
        "serial": serial,
        "cursor": to_cursor(seq, event_id),
    }
    return assemble(Event, values)


def to_cursor(seq: int, event_id: str) -> Cursor:
    """The id shows whether event number `seq` is still the one that the cursor's owner saw."""
    return Cursor(f"{seq}:{event_id}")
