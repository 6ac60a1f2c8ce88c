"""Turns a file that is not plain text into parts: its pages, slides, sheets, cells or notes."""

import json
import re
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from palace_core import InvalidInputError
from palace_core.plugin import decode
from palace_providers.json_fields import Record, array, lookup, string, table, tables
from palace_providers.sources import converters, note_apps
from palace_providers.sources.converters import CONVERTERS, Part, RefusedError

MOST_BYTES = 512 * 2**20
"""Pictures make a document large, and are not read."""
MOST_CHARACTERS = 64 * 2**20
SECONDS = 120

_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "a Word file (.docx)"),
    **dict.fromkeys((".ppt", ".odp"), "a PowerPoint file (.pptx)"),
    ".numbers": "an Excel file (.xlsx)",
}
_HTML = (".html", ".htm", ".xhtml")
_TEMPLATE = re.compile(rb"\{%[-\s]|<%[=@\s]|<\?php")
_BINARY = (b"PK", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_OUT_OF_MEMORY = re.compile(rb"MemoryError|memory allocation|bad_alloc|Cell limit exceeded")
_COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def kind_of(name: str, head: bytes) -> str | None:
    """The ending that says how to read it, or None for plain text."""
    suffix = PurePosixPath(name.lower()).suffix
    if head.startswith(b"%PDF-"):
        return ".pdf"
    if suffix in (".xls", *_SAVE_AS) and not head.startswith(_BINARY):
        # Banks and shops give a page, or a CSV, such a name.
        return ".html" if re.search(rb"<(?:html|table)\b", head, re.IGNORECASE) else None
    if suffix in _HTML:
        return None if _TEMPLATE.search(head) else ".html"
    return suffix if suffix in (*CONVERTERS, *_SAVE_AS, ".ipynb", ".canvas") else None


def read_parts(path: Path, warnings: list[str]) -> list[Part]:
    """Raises `InvalidInputError` with the reason why it cannot be read."""
    with path.open("rb") as file:
        if kind := kind_of(path.name, file.read(8192)):
            _check_size(path.stat().st_size, MOST_BYTES)
            parts = _parts(path.name, kind, path.read_bytes(), warnings)
        else:
            parts = _notes(file, path.stat().st_size, warnings)
    if sum(len(part.text) for part in parts) > MOST_CHARACTERS:
        raise InvalidInputError(
            f"Its text is past the limit of {MOST_CHARACTERS:,} characters. Split it up."
        )
    if not any(part.text.strip() for part in parts):
        raise InvalidInputError("It holds no text. If it is scanned, run it through OCR first.")
    return parts


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InvalidInputError(
            f"It has {size / 2**20:,.0f} MiB, and the limit is {limit // 2**20} MiB. "
            "Split it into smaller files."
        )


def _parts(name: str, kind: str, raw: bytes, warnings: list[str]) -> list[Part]:
    if name.startswith("~$"):
        raise InvalidInputError("It is Office's lock on a document that is open.")
    if kind in _SAVE_AS:
        raise InvalidInputError(f"Documents in {kind} are not read. Save it as {_SAVE_AS[kind]}.")
    if kind in CONVERTERS:
        return _converted(kind, decode(raw).encode() if kind == ".html" else raw, warnings)
    try:
        content = json.loads(decode(raw).rstrip("\x1a"), strict=False)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"It is damaged or cut short: {error}.") from error
    return list(_cells(content) if kind == ".ipynb" else _cards(content))


def _converted(kind: str, raw: bytes, warnings: list[str]) -> list[Part]:
    label = CONVERTERS[kind][0]
    command = [sys.executable, "-P", converters.__file__, kind]
    try:
        done = subprocess.run(command, input=raw, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired as error:
        raise InvalidInputError(f"Reading it took over {SECONDS} seconds. Split it up.") from error
    # What it printed may quote the file, and so a secret.
    if _OUT_OF_MEMORY.search(done.stderr) or done.returncode < 0:
        raise InvalidInputError(
            f"It expands past the limit of {converters.most_memory(kind, len(raw)) // 2**20:,} MiB "
            f"of memory, or is so damaged that the {label} reader crashed."
        )
    if done.returncode:
        raise InvalidInputError(f"It is damaged or cut short, or is no {label} file.")
    result = json.loads(done.stdout.splitlines()[-1])
    if "needs_extra" in result:
        raise InvalidInputError(
            f'{label} files need an extra. In a checkout of Palace, run: pip install ".[documents]"'
        )
    if "refused" in result:
        raise InvalidInputError(result["refused"])
    warnings += dict.fromkeys(result["warnings"])
    return [Part(text, name, tuple(place)) for text, name, place in result["parts"]]


def _cells(notebook: object) -> Iterator[Part]:
    sheets = tables(notebook, "worksheets") or [table(notebook)]  # as it was before version 4
    for number, cell in enumerate((c for sheet in sheets for c in tables(sheet, "cells")), 1):
        source = _joined(cell.get("source") or cell.get("input"))
        yield Part(source, ".py" if cell.get("cell_type") == "code" else ".md", (f"Cell {number}",))
        printed = "\n".join(filter(None, map(_printed, tables(cell, "outputs"))))
        yield Part(_COLOURS.sub("", printed), ".out", (f"Cell {number}", "Output"))


def _printed(output: Record) -> str:
    data = table(output, "data")
    if "evalue" in output:
        return f"{string(output, 'ename')}: {string(output, 'evalue')}"
    text = _joined(output.get("text") or data.get("text/markdown") or data.get("text/plain"))
    is_stand_in = data and re.fullmatch(r"\[?<.*>\]?", text)  # such as <Figure size 640x480>
    # A progress bar draws itself again after each carriage return.
    return "" if is_stand_in else re.sub(r"(?m)^.*\r(?=.)", "", text).rstrip()


def _joined(text: object) -> str:
    return string(text) or "".join(map(string, array(text)))


def _cards(canvas: object) -> Iterator[Part]:
    """Those of an Obsidian canvas."""
    cards = [*tables(canvas, "nodes"), *tables(canvas, "edges")]
    texts = (string(lookup(card, key)) for card in cards for key in ("text", "label", "url"))
    yield Part("\n\n".join(filter(None, texts)), ".md")


def _notes(file: IO[bytes], size: int, warnings: list[str]) -> list[Part]:
    """Those in a note app's zip. They are read from it, and never unpacked to the disk."""
    parts: list[Part] = []
    unpacked = 0
    try:
        for archive, member in note_apps.notes_in(file):
            path = PurePosixPath(member.filename)
            name, place = note_apps.without_ids(path.name), note_apps.place_of(path)
            with archive.open(member) as content:
                kind = kind_of(name, content.read(8192))
            if not (kind or path.suffix.lower() in note_apps.TEXT_SUFFIXES):
                continue
            unpacked += member.file_size
            converters.check_expansion(size, unpacked)
            own: list[str] = []
            try:
                _check_size(member.file_size, MOST_BYTES if kind else MOST_CHARACTERS)
                raw = archive.read(member)
                found = _parts(name, kind, raw, own) if kind else [Part(decode(raw), path.name)]
            except InvalidInputError as error:
                found, own = [], [f"It was skipped. {error}"]
            parts += (part._replace(place=(place, *part.place)) for part in found)
            warnings += (f"{place}: {warning}" for warning in own)
    except RefusedError as error:
        raise InvalidInputError(f"{error} Unpack it and give the folder.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInputError(
            "It is cut short, damaged or encrypted. Export it again."
        ) from error
    return parts
