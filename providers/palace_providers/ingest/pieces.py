"""Has a source cut a file into pieces, without hiding a secret from the guards."""

from dataclasses import replace
from pathlib import Path

from palace_core import Finding, InvalidInputError, PalaceError, StoreError
from palace_core.plugin import Reading, Source, TextSource, View, read_text
from palace_core.write.guards import redact_together
from palace_providers.ingest.formats import asking


def read_redacted(view: View, source: Source, path: Path) -> tuple[Reading, list[Finding]]:
    """The file's pieces, and what was redacted in them."""
    if isinstance(source, TextSource):
        [text], findings = _redacted(view, [read_text(path)])
        with asking(source):
            return _listed(source.split(path, text)), findings
    with asking(source):
        reading = _listed(source.read(path))
    # Only the source can read this format, so its pieces stand in for the whole.
    items = [dict(item) for item in reading.items]
    worded = [item for item in items if isinstance(item.get("text"), str)]
    texts, findings = _redacted(view, [item["text"] for item in worded])
    for item, text in zip(worded, texts, strict=True):
        item["text"] = text
    with asking(source):
        return _listed(source.cut(path, replace(reading, items=items))), findings


def _redacted(view: View, parts: list[str]) -> tuple[list[str], list[Finding]]:
    """A guard that crashes is a reason to skip this file, and no other."""
    try:
        return redact_together(view, parts)
    except StoreError:
        raise
    except PalaceError as error:
        raise InvalidInputError(str(error)) from error


def _listed(reading: Reading) -> Reading:
    """A source may give its items lazily, and fail meanwhile."""
    return replace(reading, items=[dict(item) for item in reading.items])
