"""Reads Markdown, plain text and source code."""

from collections.abc import Callable
from pathlib import Path

from palace_core.plugin import Reading, Source, TextSource, hookimpl

_LONGEST_HEADING = 300


class Documents(TextSource):
    name = "documents"
    fallback = True

    def recognises(self, path: Path, head: bytes) -> bool:
        return True

    def split(self, path: Path, text: str) -> Reading:
        from palace_providers.sources.splitting import split_document
        from palace_providers.workspaces.lines import blanked

        document = split_document(path.name, blanked(text))
        items = []
        for piece in document.pieces:
            headings = piece.headings
            if document.title and document.title not in headings:
                headings = (document.title, *headings)
            items.append(
                {
                    "text": piece.text,
                    "kind": "code" if document.format == "code" else "document",
                    "lines": piece.lines,
                    "headings": [_shortened(heading) for heading in headings if heading.strip()],
                    "tags": [tag for tag in document.tags if tag.strip()],
                    "at": document.date,
                }
            )
        return Reading(items, document.warnings)


def _shortened(heading: str) -> str:
    if len(heading) <= _LONGEST_HEADING:
        return heading
    return heading[:_LONGEST_HEADING].rpartition(" ")[0] + "…"


@hookimpl
def register_sources(register: Callable[[Source], None]) -> None:
    register(Documents())
