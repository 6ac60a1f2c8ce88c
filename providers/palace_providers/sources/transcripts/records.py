"""JSON lines from a file that is still being written, and fields that may hold anything."""

import json
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from palace_providers.sources.transcripts.turns import Transcript

Record = dict[str, Any]

_PADDING = "\ufeff\x1a, \t\r\n"
_BAD_BYTES = re.compile("[\udc80-\udcff]+")
_MILLISECONDS_FROM = 10**11
"""As seconds, this would be in the year 5138."""
_LONGEST_LINE = 2**26
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def records(path: Path, start: int, into: Transcript) -> Iterator[tuple[int, Record]]:
    """Each record with its offset. It counts bad lines, and moves `into.end` past whole ones."""
    into.end, found = start, False
    for line, size in _unpacked_lines(path) if is_compressed(path) else _lines(path, start):
        offset, record = into.end, parsed(mended(line))
        is_whole = line.endswith(("\n", "\r"))
        into.end += size if is_whole else 0
        if record is not None:
            found = True
            yield offset, record
        elif line.strip(_PADDING):
            into.skipped["bad line" if is_whole else "unfinished line"] += 1
        if not is_whole:  # the file may have grown meanwhile, by the rest of this line
            break
    if into.skipped["bad line"] > 1 and not (start or found):
        from palace_core import InvalidInputError

        raise InvalidInputError(
            f"{path} is not a transcript: one JSON object a line. "
            "Use the file as its agent wrote it."
        )


def is_compressed(path: Path) -> bool:
    """Such a log no longer grows, and is always read from its start."""
    return path.name.lower().endswith(".jsonl.zst")


def _lines(path: Path, start: int) -> Iterator[tuple[str, int]]:
    from palace_core.plugin import open_text  # a hook that reads nothing need not import this

    with open_text(path, start) as file:
        for line in file:
            yield line, len(line.encode(file.encoding, file.errors or "strict"))


def _unpacked_lines(path: Path) -> Iterator[tuple[str, int]]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        with zstd.open(path) as file:
            while line := file.readline(_LONGEST_LINE):
                yield line.decode("utf-8", "surrogateescape").rstrip("\n") + "\n", len(line)
    except (EOFError, zstd.ZstdError):
        yield "the damaged rest\n", 0  # counted as a bad line


def mended(text: str) -> str:
    """Bytes that were not UTF-8 are taken for cp1252, which Windows editors call ANSI."""
    if text.isascii():
        return text
    return _BAD_BYTES.sub(
        lambda bad: bad[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace"), text
    )


def parsed(line: str) -> Record | None:
    try:
        record = json.loads(line.strip(_PADDING), strict=False)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def table(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    """JavaScript cuts strings between the halves of an emoji, and one half cannot be stored."""
    return _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else ""


def blocks(content: object) -> list[Record]:
    """Content is one string, or a list of blocks."""
    listed = content if isinstance(content, list) else [content]
    return [
        {"type": "text", "text": each} if isinstance(each, str) else table(each) for each in listed
    ]


def texts(content: object, *kinds: str) -> list[str]:
    found = (string(block.get("text")) for block in blocks(content) if block.get("type") in kinds)
    return [text.strip() for text in found if text.strip()]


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
