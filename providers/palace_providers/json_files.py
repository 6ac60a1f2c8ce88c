"""The objects of a JSON file of any size: an array of them, one alone, or one after another."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from palace_core.plugin import Visit, open_text
from palace_providers.json_fields import Record, parsed, redecoded

_CHUNK = 2**18
_LONGEST_TOKEN = 16
"""A fault this near the end of what has been read may be only a number or an escape cut in two."""
_FIRST_CHARACTERS = 2**20
_FIRST_RECORDS = 20
_BEGINS_AS_JSON = re.compile(rb"[\s\xef\xbb\xbf\xfe\xff]*(\[\s*)?\{")
_PREAMBLE = re.compile(r"\A[^\[{]+")
_SURROGATE_OR_CONTROL = re.compile(r"\\u[dD][89a-fA-F]\w\w|[\x00-\x1f]")
_DECODER = json.JSONDecoder(strict=False)


def objects(path: Path, visit: Visit, is_wanted: Callable[[Record], object]) -> Iterator[Record]:
    """Only one is in memory at a time. After damage, it goes on from the next that is wanted."""
    text, position, is_lost = "", 0, False
    with open_text(path) as file:
        while True:
            if (position := text.find("{", position)) < 0:
                text, position = redecoded(file.read(_CHUNK)), 0
                if not text:
                    return
                continue
            try:
                record, position = _DECODER.raw_decode(text, position)
            except (ValueError, RecursionError) as error:
                # Twice as much each time, so that a large object is not parsed over and over.
                if _may_go_on(error) and (more := file.read(max(_CHUNK, len(text) - position))):
                    text, position = text[position:] + redecoded(more), 0
                else:
                    visit.damaged += not is_lost
                    position, is_lost = position + 1, True
                continue
            if is_wanted(record):
                is_lost = False
                yield record
            elif not is_lost:
                visit.left_out["unknown"] += 1


def _may_go_on(error: Exception) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated") or len(error.doc) - error.pos < _LONGEST_TOKEN
    )


def first_objects(path: Path, head: bytes) -> list[Record]:
    """Enough to tell the format by: the first few objects, of which the last may be cut short."""
    is_named_so = path.suffix.lower() in (".json", ".jsonl")
    is_json = is_named_so or _BEGINS_AS_JSON.match(head.replace(b"\0", b""))
    return _first_objects(path, head, path.stat().st_size) if is_json else []


@lru_cache(maxsize=1)  # every source asks in turn
def _first_objects(path: Path, _head: bytes, _size: int) -> list[Record]:
    from pydantic_core import from_json

    with open_text(path) as file:
        text = _PREAMBLE.sub("", redecoded(file.read(_FIRST_CHARACTERS)))
    lines = [] if text[:1] == "[" else re.split(r"[\r\n]+", text, maxsplit=_FIRST_RECORDS)
    found = [parsed(line) for line in lines[:_FIRST_RECORDS] if line[:1] == "{"]
    text = _SURROGATE_OR_CONTROL.sub(" ", text)
    while text:
        with suppress(ValueError):
            first = from_json(text, allow_partial=True)
            found += first[:_FIRST_RECORDS] if isinstance(first, list) else [first]
            break
        text = text[: len(text) * 3 // 4]  # until the damage is left behind
    return [each for each in found if isinstance(each, dict)]
