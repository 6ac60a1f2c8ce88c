"""Reads Markdown, plain text and source code."""

from collections.abc import Callable
from pathlib import Path

from palace_core.plugin import Reading, Source, TextSource, hookimpl

_LONGEST_HEADING = 300


class Documents(TextSource):
    """Takes any text file that no other source recognises."""

    name = "documents"
    fallback = True

    def recognises(self, path: Path, head: bytes) -> bool:
        return True

    def split(self, path: Path, text: str) -> Reading:
        from palace_providers.sources.splitting import split_document
        from palace_providers.workspaces.lines import blanked

        document = split_document(path.name, blanked(text))
        items = []
        for chunk in document.chunks:
            headings = chunk.headings
            if document.title and document.title not in headings:
                headings = (document.title, *headings)
            items.append(
                {
                    "text": chunk.text,
                    "kind": "code" if document.format == "code" else "document",
                    "lines": chunk.lines,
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
