"""Reads a user's text, however it was saved."""

import codecs
import json
import re
import unicodedata
from pathlib import Path
from typing import TextIO

from palace_core import limits
from palace_core.errors import InvalidInputError

_CONTROL = re.compile("[\0-\x06\x0e-\x1a\x1c-\x1f]")
"""Not those of a terminal's log: bells, backspaces and escapes."""


def decode(raw: bytes) -> str:
    """The text in NFC, with LF line ends. Binary data raises `InvalidInputError`."""
    import chardet

    found = chardet.detect(
        raw,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(raw) + 1,
        prefer_superset=True,
    )
    # A terminal's log, with its escapes, is given no encoding.
    is_unknown = found["mime_type"] == "application/octet-stream"
    text = raw.decode(found["encoding"] or "utf-8", "replace").removeprefix("\ufeff")
    text = text.rstrip("\0\x1a") or text  # padding, and DOS's end of file
    is_text = found["encoding"] or (is_unknown and "\ufffd" not in text)
    if not is_text or ("\0" in text and len(_CONTROL.findall(text)) > 1 + len(text) // 100):
        cause = (
            "it holds NUL bytes"
            if (is_unknown or found["encoding"]) and b"\0" in raw
            else found["mime_type"]
        )
        raise InvalidInputError(f"This is binary data, not text: {cause}.")
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
    return unicodedata.normalize("NFC", text)


def read_text(path: Path) -> str:
    """Raises `InvalidInputError` if it is binary or too large, and `OSError` if unreadable."""
    size = path.stat().st_size
    if size > limits.FILE_BYTES:
        raise InvalidInputError(
            f"It has {size / 2**20:,.0f} MiB, and the limit is {limits.FILE_BYTES // 2**20} MiB. "
            "Split it into smaller files."
        )
    return decode(path.read_bytes())


def open_text(path: Path, start: int = 0) -> TextIO:
    """A file of any size in UTF-8, 16 or 32, from byte `start`.

    Its BOM and line ends are left in, and bytes that are not UTF-8 become lone surrogates, so
    what is read, encoded by the file's own `encoding` and `errors`, is as long as it was.
    """
    with path.open("rb") as file:
        head = file.read(4)
    is_damaged = head.count(0) == 1 and not head.startswith((codecs.BOM_LE, codecs.BOM_BE))
    encoding = "utf-8" if is_damaged else json.detect_encoding(head).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # with its byte order, so that any part decodes
        encoding += "-le" if head.startswith(codecs.BOM_UTF16_LE) else "-be"
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    text = path.open(encoding=encoding, errors=errors, newline="")
    text.seek(start)
    return text
