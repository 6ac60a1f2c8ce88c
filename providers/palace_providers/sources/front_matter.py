"""Reads the title, date and tags in the YAML block at the top of a note.

People and note apps write much there that is not YAML, so each field is read by itself, and one
that does not parse is taken as it stands.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from palace_providers.sources.chunking import Span
from palace_providers.sources.document_dates import DocumentDate, parse_date

_LONGEST = 64_000
_LONGEST_FIELD = 4_000
_OPENING = re.compile(r"\s*---[ \t\r]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t\r]*(?:\n|\Z)", re.MULTILINE)
_ANY_FIELD = re.compile(r"""^["']?\w[\w -]*+["']?:""", re.MULTILINE)
_FIELD = re.compile(
    r"""^["']?(title|tags|date|created)["']?[ \t]*:(.*(?:\n[\r\n]*+[ \t-].*)*+)""", re.I | re.M
)


@dataclass
class FrontMatter:
    """What a note's YAML block says, and which of it is still text to store."""

    end: int
    """Where the rest of the document begins."""
    searchable: list[Span] = field(default_factory=list)
    """The parts that remain ordinary text."""
    date: DocumentDate | None = None
    tags: tuple[str, ...] = ()
    title: str | None = None
    warnings: list[str] = field(default_factory=list)


def read_front_matter(text: str, start: int) -> FrontMatter:
    """The front matter that begins at `start`; an empty one if there is none."""
    opening = _OPENING.match(text, start)
    closing = opening and _CLOSING.search(text, opening.end(), opening.end() + _LONGEST)
    if not opening or not closing:
        if opening and _ANY_FIELD.match(text, opening.end()):
            return FrontMatter(start, warnings=["The front matter is not closed by a line of ---."])
        return FrontMatter(start)
    position, end = opening.end(), closing.start()
    if text[position:end].strip() and not _ANY_FIELD.search(text, position, end):
        return FrontMatter(start)  # Prose between two horizontal rules.
    matter = FrontMatter(closing.end())
    has_body = bool(text[matter.end :].strip())
    for found in _FIELD.finditer(text, position, end):
        name = found[1].lower()
        is_taken = len(found[2]) <= _LONGEST_FIELD and _take(name, found[2], matter)
        if is_taken and (has_body or name != "title" or not matter.title):
            matter.searchable.append((position, found.start()))
            position = found.end()
    matter.searchable.append((position, end))
    return matter


def _take(name: str, written: str, matter: FrontMatter) -> bool:
    """Fills in the title, the tags or the date. True if the field says nothing more."""
    if name == "tags":
        written = re.sub(r"#(?=\w)", "", written)  # YAML would see a comment
    value, has_comment = _parsed(written), " #" in written
    if name == "title" and not matter.title:
        is_plain = not written.strip().startswith(("'", '"', "|", ">"))
        title = written if is_plain or not isinstance(value, str) else value
        # A YAML escape can spell a lone surrogate, which could not be stored.
        matter.title = " ".join(title.encode("utf-8", "replace").decode().split())
        return is_plain or not has_comment
    if value in ("", "null", "~"):
        return not has_comment
    if name == "tags":
        if isinstance(value, str):
            value = value.strip("[]").split("," if "," in value else None)
        if not isinstance(value, list) or not all(isinstance(tag, str) for tag in value):
            matter.warnings.append('The front matter field "tags" is not a plain list of names.')
            return False
        matter.tags = tuple(dict.fromkeys([*matter.tags, *filter(None, map(str.strip, value))]))
        return not has_comment
    if name == "title" or matter.date:
        return False
    try:
        matter.date = parse_date((value if isinstance(value, str) else written).strip("[] \r"))
    except ValueError:
        matter.warnings.append(f'The front matter field "{name}" is not a date like 2024-03-05.')
    return matter.date is not None and not has_comment


def _parsed(written: str) -> object:
    """This loader makes only strings, lists and dicts, so no tag can run code."""
    import yaml  # Slow to import, and most files have no front matter.

    with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return yaml.load(f"v: {written.expandtabs(2)}", yaml.BaseLoader)["v"]
    items = re.findall(r"^\s*- (.*)", written, re.MULTILINE)
    return items or written.strip()
