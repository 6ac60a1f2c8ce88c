"""Reads the YAML block at the top of a note.

The YAML is only composed into nodes. No value is ever constructed, so no tag can run code
and no alias is expanded.
"""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from palace_providers.sources.chunking import Span
from palace_providers.sources.document_dates import DocumentDate, parse_date

if TYPE_CHECKING:
    from yaml import MappingNode, Node

_LONGEST = 64_000
_DEEPEST = 20
_OPENING = re.compile(r"---[ \t\r]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t\r]*(?:\n|\Z)", re.MULTILINE)
_FIELD = re.compile(r"^\w[\w-]*+:", re.MULTILINE)
_COMMENT = re.compile(r"\s#")
_NULL = "tag:yaml.org,2002:null"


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
    if not opening:
        return FrontMatter(start)
    closing = _CLOSING.search(text, opening.end(), opening.end() + _LONGEST)
    if not closing:
        if not _FIELD.match(text, opening.end()):
            return FrontMatter(start)
        problem = f"it is not closed within {_LONGEST:,} characters"
        return FrontMatter(start, warnings=[_kept_as_text(problem)])
    source = text[opening.end() : closing.start()]
    if not source.strip():
        return FrontMatter(closing.end())
    try:
        mapping = _compose(source)
    except ValueError as error:
        if not _FIELD.search(source):
            return FrontMatter(start)  # Prose between two horizontal rules.
        whole = (start, closing.end())
        return FrontMatter(closing.end(), [whole], warnings=[_kept_as_text(str(error))])
    matter = FrontMatter(closing.end())
    position = opening.end()
    for field_start, field_end in sorted(_take_fields(mapping, source, matter)):
        matter.searchable.append((position, opening.end() + field_start))
        position = opening.end() + field_end
    matter.searchable.append((position, closing.start()))
    return matter


def _kept_as_text(problem: str) -> str:
    return f"The front matter was kept as ordinary text because {problem}."


def _compose(source: str) -> "MappingNode":
    """Raises ValueError naming the problem, but never quoting the text, which may be secret."""
    import yaml  # Slow to import, and most files have no front matter.

    try:
        problem = _find_excess(source)
        root = None if problem else yaml.compose(source, Loader=yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" (line {mark.line + 2})" if mark else ""
        raise ValueError(f"it is not valid YAML{place}") from error
    if not isinstance(root, yaml.MappingNode):
        raise ValueError(problem or "it does not consist of fields")
    return root


def _find_excess(source: str) -> str | None:
    """Looks at the flat stream of events, because composing them is recursive."""
    import yaml

    open_anchors: list[str | None] = []
    for event in yaml.parse(source, Loader=yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_anchors.append(event.anchor)
        elif isinstance(event, yaml.CollectionEndEvent):
            open_anchors.pop()
        elif isinstance(event, yaml.AliasEvent) and any(open_anchors):
            return "its aliases are nested"
        if len(open_anchors) > _DEEPEST:
            return "it is nested too deeply"
    return None


def _take_fields(mapping: "MappingNode", source: str, matter: FrontMatter) -> list[Span]:
    """Fills in the date, tags and title. Returns the spans that say nothing more."""
    fields = {str(key.value).lower(): (key, value) for key, value in mapping.value if _scalar(key)}
    taken = []
    for name in ("title", "tags", "date", "created"):
        if name not in fields or not _take_field(name, fields[name][1], matter):
            continue
        key, value = fields[name]
        start, end = key.start_mark.index, value.end_mark.index
        is_written_here = key.end_mark.index <= value.start_mark.index  # An alias is not.
        if is_written_here and not mapping.flow_style and not _COMMENT.search(source, start, end):
            taken.append((start, end))
    return taken


def _take_field(name: str, value: "Node", matter: FrontMatter) -> bool:
    text = _scalar(value)
    if text == "":
        return True
    if name == "tags":
        return _take_tags(value, matter)
    if name == "title":
        matter.title = text
        return text is not None
    if matter.date is not None:
        return False
    try:
        matter.date = parse_date(text or "")
    except ValueError:
        matter.warnings.append(f'The front matter field "{name}" is not a date like 2024-03-05.')
    return matter.date is not None


def _take_tags(value: "Node", matter: FrontMatter) -> bool:
    import yaml

    text = _scalar(value)
    tags: list[str | None]
    if text is not None:
        tags = [*text.split("," if "," in text else None)]
    elif isinstance(value, yaml.SequenceNode):
        tags = [_scalar(item) for item in value.value]
    else:
        tags = [None]
    names = (tag.strip().removeprefix("#") for tag in tags if tag)
    matter.tags = tuple(dict.fromkeys(filter(None, names)))
    if None in tags:
        matter.warnings.append('The front matter field "tags" is not a plain list of names.')
    return None not in tags


def _scalar(node: "Node") -> str | None:
    """The text of a scalar, or None for a list or a mapping."""
    if not isinstance(node.value, str):
        return None
    # A YAML escape can spell a lone surrogate, which could not be stored.
    return "" if node.tag == _NULL else node.value.encode("utf-8", "replace").decode().strip()
