"""A config file as text and back, byte for byte, and the backups that stand beside it."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path

from palace_core import InvalidInputError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
    b"": "utf-8",
}


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Name the file in an error about its content."""
    try:
        yield
    except (InvalidInputError, UnicodeError) as error:
        raise InvalidInputError(
            f"Cannot use {path}. {str(error).rstrip('.')}. Nothing was changed. "
            "Correct the file, then try again."
        ) from error


def read_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_config(path: Path) -> str:
    """With its own line endings and no byte order mark. A missing file reads as empty."""
    with about(path):
        return decode(read_bytes(path) or b"")


@contextmanager
def config_text(path: Path) -> Iterator[str]:
    """`read_config`, for a block whose errors are about that file."""
    text = read_config(path)
    with about(path):
        yield text


def decode(raw: bytes) -> str:
    mark, encoding, errors = _coding(raw)
    text = raw.removeprefix(mark).decode(encoding, errors)
    if "\0" in text:
        raise InvalidInputError("It is not text in UTF-8, or in UTF-16 with a byte order mark.")
    return text


def encode(text: str, like: bytes) -> bytes:
    """In the encoding of the file that it replaces, and with CRLF if that had nothing else."""
    mark, encoding, errors = _coding(like)
    old = decode(like)
    if 0 < old.count("\r\n") == old.count("\n"):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    return mark + text.removeprefix("\ufeff").encode(encoding, errors)


def _coding(raw: bytes) -> tuple[bytes, str, str]:
    mark = next(mark for mark in _MARKS if raw.startswith(mark))
    # Bytes of an older code page pass through unchanged.
    return mark, _MARKS[mark], "surrogateescape" if _MARKS[mark] == "utf-8" else "strict"


def backup_names(path: Path) -> Iterator[Path]:
    return (path.with_name(f"{path.name}.palace-backup-{number}") for number in count(1))


def backups(path: Path) -> list[Path]:
    """Oldest first."""
    return list(takewhile(Path.is_file, backup_names(path)))
