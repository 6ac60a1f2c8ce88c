"""What is particular to Notion's exports and Obsidian's vaults."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from palace_providers.sources.converters import check_expansion
from palace_providers.sources.document_dates import DocumentDate, parse_date

TEXT_SUFFIXES = (".md", ".csv", ".tsv", ".txt")

_NOTION_ID = re.compile(r" [0-9a-f]{32}(?:_all)?(?=\.(?:md|csv|html)$|/|$)")
_NOTION_PART = re.compile(r"Part-\d+\.zip$")
_NOTE_OR_CHAT = re.compile(r"\.(?:md|csv|html|txt|json|zip)$")
_NOTION_DATE = re.compile(
    r"\A# .*\n\n(?:.+\n)*?(?:Created(?: time| at)?|Date): @?(.+?\d{4}|\d{4}[-/]\d\d[-/]\d\d)", re.I
)
_CODE = re.compile(r"^```(?s:.*?)(?:^```|\Z)|`[^`\n]*`", re.MULTILINE)
_TAG = re.compile(r"(?<!\S)#(?!\d+\b)(\w[\w/-]{0,200})")


def is_zip_of_notes(path: Path, head: bytes) -> bool:
    """Notion's export, or a zipped vault."""
    if head.startswith(b"PK\x03\x04"):
        with suppress(BadZipFile, ValueError, NotImplementedError), ZipFile(path) as archive:
            names = [name for name in archive.namelist() if _NOTE_OR_CHAT.search(name)]
            # Most of them, as a chat may have one of Notion's pages attached.
            notions = sum(bool(_NOTION_ID.search(n) or _NOTION_PART.search(n)) for n in names)
            return notions > len(names) / 2 or any(".obsidian/" in name for name in names)
    return False


def notes_in(file: IO[bytes], *, is_nested: bool = False) -> Iterator[tuple[ZipFile, ZipInfo]]:
    """The files that are not hidden. Notion packs a large export's parts in a second zip."""
    with ZipFile(file) as archive:
        names = set(archive.namelist())
        for member in archive.infolist():
            name = member.filename
            if _NOTION_PART.search(name) and not is_nested and not name.startswith("__MACOSX"):
                if member.file_size > 10 * member.compress_size:  # a real zip hardly shrinks
                    check_expansion(member.compress_size, member.file_size)
                with archive.open(member) as part:
                    yield from notes_in(part, is_nested=True)
            elif not (re.search(r"(?:^|/)\.[^./]", name) or whole_database(name) in names):
                yield archive, member


def whole_database(name: str) -> str | None:
    """Notion writes a database twice: as its view has it, and with every row and column."""
    is_view = name.endswith(".csv") and _NOTION_ID.search(name)
    return f"{name.removesuffix('.csv')}_all.csv" if is_view else None


def without_ids(name: str) -> str:
    return _NOTION_ID.sub("", name)


def place_of(member: PurePosixPath) -> str:
    return re.sub(r"^Export-[0-9a-f-]{36}[^/]*/|\.md$", "", without_ids(str(member)))


def notion_date(name: str, text: str) -> DocumentDate | None:
    """A page's properties stand below its title."""
    with suppress(ValueError):
        if _NOTION_ID.search(name) and (found := _NOTION_DATE.match(text[:4000])):
            return parse_date(found[1])
    return None


def is_in_vault(path: Path) -> bool:
    return any((folder / ".obsidian").is_dir() for folder in path.parents)


def inline_tags(text: str) -> list[str]:
    return _TAG.findall(_CODE.sub("", text))
