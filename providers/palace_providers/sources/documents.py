"""Reads notes, code, tables and documents."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from palace_core import InvalidInputError
from palace_core.plugin import Reading, Source, TextSource, hookimpl

_LONGEST_HEADING = 300
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]")
_END_OF_PART = "\n" * 5
"""So that the guards do not take the next sheet for more rows of this one."""


class Documents(TextSource):
    """Takes any text file that no other source recognises."""

    name = "documents"
    fallback = True

    def recognises(self, path: Path, head: bytes) -> bool:
        return not RichDocuments().recognises(path, head)

    def split(self, path: Path, text: str) -> Reading:
        from palace_providers.sources import note_apps
        from palace_providers.sources.transcripts.unknown import is_chat_log
        from palace_providers.workspaces.lines import blanked

        if (whole := note_apps.whole_database(path.name)) and path.with_name(whole).is_file():
            raise InvalidInputError(f"Its rows are in {whole}.")
        if is_chat_log(path):
            raise InvalidInputError("It looks like a chat log, in a format that is not known.")
        is_note = path.suffix.lower() == ".md"
        is_in_vault = is_note and note_apps.is_in_vault(path)
        # Note apps keep the title in the file's name, which may be all that was written.
        is_titled = is_in_vault or (is_note and (" " in path.stem or text.startswith("---")))
        items, warnings = _items(path.name, blanked(text), path.name, is_titled=is_titled)
        for item in items if is_in_vault else ():
            item["tags"] += note_apps.inline_tags(item["text"])
        return Reading(items, warnings)


class RichDocuments(Source):
    """PDF, Word, PowerPoint, Excel, HTML, EPUB, notebooks, and the zips of note apps."""

    name = "rich-documents"
    fallback = True  # a chat export has pages too

    def recognises(self, path: Path, head: bytes) -> bool:
        from palace_providers.sources.note_apps import is_zip_of_notes
        from palace_providers.sources.parts import kind_of

        return bool(kind_of(path.name, head)) or is_zip_of_notes(path, head)

    def read(self, path: Path) -> Reading:
        from palace_providers.sources.parts import read_parts

        warnings: list[str] = []
        items = [
            {"text": _cleaned(text) + _END_OF_PART * (name != ".pdf"), "name": name, "place": place}
            for text, name, place in read_parts(path, warnings)
        ]
        return Reading(items, warnings)

    def cut(self, path: Path, reading: Reading) -> Reading:
        pieces, warnings = [], list(reading.warnings)
        for part in reading.items:
            name, place = part["name"], list(map(_cleaned, part["place"]))
            is_note = name.endswith(".md") and name != ".md"
            items, more = _items(
                f"{'' if is_note else '_'}{name}", part["text"], path.name, is_note
            )
            warnings += (f"{' > '.join(place)}: {each}" if place else each for each in more)
            for item in items:
                first, last = item.pop("lines")
                rows = [f"Rows {first}-{last}"] if name == ".sheet" else []
                pieces.append(item | {"headings": [*place, *rows, *item["headings"]]})
        return Reading(pieces, warnings)


def _items(
    name: str, text: str, file_name: str, is_titled: bool
) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
    """The pieces of a text, which is cut as `name` suggests, and warnings."""
    from palace_providers.sources.chunking import Chunk
    from palace_providers.sources.document_dates import date_in_file_name
    from palace_providers.sources.note_apps import notion_date, without_ids
    from palace_providers.sources.splitting import split_document

    document = split_document(without_ids(name), text)
    at = document.date or notion_date(name, text) or date_in_file_name(without_ids(file_name))
    chunks, stem = document.chunks, without_ids(name).rpartition(".")[0]
    if is_titled and not chunks and re.search(r"[^\W\d]", re.sub("^Untitled", "", stem)):
        chunks = [Chunk(stem, (1, 1))]
    items = []
    for chunk in chunks:
        headings = chunk.headings
        if document.title and document.title not in headings:
            headings = (document.title, *headings)
        items.append(
            {
                "text": chunk.text,
                "kind": "code" if document.format == "code" else "document",
                "lines": chunk.lines,
                "headings": [_shortened(heading) for heading in headings if heading.strip()],
                "tags": [_cleaned(tag) for tag in document.tags],
                "at": at,
            }
        )
    return items, document.warnings


def _cleaned(text: str) -> str:
    """As `decode` leaves a text file."""
    return unicodedata.normalize("NFC", _CONTROL.sub("\ufffd", re.sub("\r\n?", "\n", text)))


def _shortened(heading: str) -> str:
    heading = heading.replace("\0", "\ufffd")  # a YAML escape can spell one
    if len(heading) <= _LONGEST_HEADING:
        return heading
    return heading[:_LONGEST_HEADING].rpartition(" ")[0] + "…"


@hookimpl
def register_sources(register: Callable[[Source], None]) -> None:
    register(Documents())
    register(RichDocuments())
