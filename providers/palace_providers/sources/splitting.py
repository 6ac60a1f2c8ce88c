"""Splits a document into chunks that are small enough to recall and whole enough to read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Literal

from palace_core.plugin import ENCODED_DATA, without_blobs
from palace_providers.sources.chunking import CODE, PROSE, Chunk, Chunker, Span
from palace_providers.sources.document_dates import DocumentDate, date_in_file_name
from palace_providers.sources.front_matter import FrontMatter, read_front_matter
from palace_providers.sources.outline import Heading, Outline, read_outline
from palace_providers.sources.tables import MarkdownTables, is_table, table_chunks

Format = Literal["markdown", "text", "code", "table"]

_MARKDOWN_SUFFIXES = ".md .markdown .mdown .mkd .mdx .qmd .rmd"
_CODE_SUFFIXES = (
    ".bash .bat .c .cc .cfg .cjs .clj .cpp .cs .css .dart .erl .ex .exs .go .gradle .h .hpp .hs "
    ".html .ini .java .jl .js .json .jsonl .jsx .kt .lua .m .mjs .php .pl .proto .ps1 .py .pyi "
    ".r .rb .rs .scala .scss .sh .sql .svelte .swift .tf .toml .ts .tsx .vue .xml .yaml .yml "
    ".zig .zsh"
)
_CODE_NAMES = frozenset({"dockerfile", "gemfile", "justfile", "makefile", "rakefile"})
_FORMATS: dict[str, Format] = {
    **dict.fromkeys(_MARKDOWN_SUFFIXES.split(), "markdown"),
    **dict.fromkeys(_CODE_SUFFIXES.split(), "code"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".xls", ".sheet"), "table"),
}


@dataclass(frozen=True)
class Document:
    """A document's chunks, and what it says about itself."""

    chunks: list[Chunk]
    date: DocumentDate | None
    """From the front matter, else from the file name. A naive value is left naive."""
    tags: tuple[str, ...]
    title: str | None
    """From the front matter."""
    format: Format
    warnings: tuple[str, ...]


def split_document(name: str, text: str) -> Document:
    """Splits the text in the way that suits the file name, which may be a path."""
    path = PureWindowsPath(name.lower())  # It understands both kinds of slash.
    file_format = "code" if path.name in _CODE_NAMES else _FORMATS.get(path.suffix, "text")
    text = without_blobs(text)
    if file_format == "table" or (path.suffix in (".txt", ".dat") and is_table(text)):
        rows = list(table_chunks(text, is_sheet=path.suffix == ".sheet"))
        return Document(rows, date_in_file_name(path.name), (), None, "table", ())
    start = int(text.startswith("\ufeff"))
    matter = FrontMatter(start) if file_format == "code" else read_front_matter(text, start)
    outline = read_outline(text, matter.end) if file_format == "markdown" else Outline()
    tables = MarkdownTables("" if file_format == "code" else text)

    prose = (outline.blocks, outline.inner_blocks, tables.rows, *PROSE)
    chunker = Chunker(text, CODE if file_format == "code" else prose, whole=outline.fences)

    sections = [_Section(span) for span in matter.searchable]
    sections += _sections(text, matter.end, outline.headings)
    return Document(
        chunks=[c for c in _chunks(text, sections, chunker, tables) if c.text != ENCODED_DATA],
        date=matter.date or date_in_file_name(path.name),
        tags=matter.tags,
        title=matter.title or None,
        format=file_format,
        warnings=tuple(matter.warnings),
    )


@dataclass(frozen=True)
class _Section:
    """Cut on its own, so that an edit to one section never moves a cut in another."""

    span: Span
    body_start: int = 0
    headings: tuple[str, ...] = ()


def _sections(text: str, start: int, headings: list[Heading]) -> Iterator[_Section]:
    trail: list[Heading] = []
    body_start = start
    for heading in headings:
        # A heading without a body joins the section that follows.
        if text[body_start : heading.span[0]].strip():
            yield _Section((start, heading.span[0]), body_start, _titles(trail))
            start = heading.span[0]
        trail = [*(outer for outer in trail if outer.level < heading.level), heading]
        body_start = heading.span[1]
    yield _Section((start, len(text)), body_start, _titles(trail))


def _titles(trail: list[Heading]) -> tuple[str, ...]:
    return tuple(heading.text for heading in trail if heading.text)


def _chunks(
    text: str, sections: Iterable[_Section], chunker: Chunker, tables: MarkdownTables
) -> Iterator[Chunk]:
    line, counted_to = 1, 0
    for section in sections:
        for start, end in chunker.spans(*section.span, section.body_start):
            line += text.count("\n", counted_to, start)
            counted_to = start
            last_line = line + text.count("\n", start, end)
            yield Chunk(
                tables.header_for(start) + text[start:end], (line, last_line), section.headings
            )
