"""The block structure of a Markdown text: its headings, blocks and code fences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from palace_providers.sources.chunking import LONGEST_WHOLE, Span

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

_WINDOW_LINES = 5_000
_LONGEST_HEADING = 200


@dataclass(frozen=True)
class Heading:
    """A Markdown heading, and where it stands."""

    span: Span
    level: int
    text: str


@dataclass
class Outline:
    """Where a text's blocks are, as offsets in ascending order."""

    headings: list[Heading] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)
    """Where top-level blocks and the items of top-level lists begin."""
    inner_blocks: list[int] = field(default_factory=list)
    """Where nested blocks begin, and the lines of code that is too long to keep whole."""
    fences: list[Span] = field(default_factory=list)
    """The code fences that are short enough to keep whole."""


def read_outline(text: str, start: int) -> Outline:
    """The outline of the text from `start` on."""
    line_starts = [start, *(found.end() for found in re.compile("\n").finditer(text, start))]
    line_starts.append(len(text))
    outline = Outline()
    for token, first, after, title in _blocks(text, line_starts):
        span = line_starts[first], line_starts[after]
        (outline.blocks if _is_top_level(token) else outline.inner_blocks).append(span[0])
        if token.type == "heading_open" and token.level == 0:
            short_title = " ".join(title[:_LONGEST_HEADING].split())
            outline.headings.append(Heading(span, int(token.tag[1]), short_title))
        elif token.type == "fence" and span[1] - span[0] <= LONGEST_WHOLE + len("\n"):
            outline.fences.append(span)
        elif token.type in ("fence", "code_block"):
            # Neither marker line should end up as a chunk on its own.
            outline.inner_blocks += line_starts[first + 2 : after - 1]
    return outline


def _blocks(text: str, line_starts: list[int]) -> Iterator[tuple["Token", int, int, str]]:
    """Each block with its first line, the line after it and its inline content.

    Tokens take far more memory than their text, so a window is parsed at a time. Its last
    top-level block may be incomplete, and opens the next window.
    """
    line_count = len(line_starts) - 1
    first, size = 0, _WINDOW_LINES
    while first < line_count:
        after = min(first + size, line_count)
        # A carriage return would count as a line break for the parser, but not for us.
        tokens = _parser().parse(text[line_starts[first] : line_starts[after]].replace("\r", " "))
        complete = after - first
        if after < line_count:
            tops = (token.map[0] for token in tokens if token.map and _is_top_level(token))
            complete = max(tops, default=complete)
        for index, token in enumerate(tokens):
            if token.map and token.map[0] < complete and token.type != "inline":
                content = tokens[index + 1].content if token.type == "heading_open" else ""
                yield token, first + token.map[0], first + token.map[1], content
        first, size = first + complete, _WINDOW_LINES if complete else size * 4


def _is_top_level(token: "Token") -> bool:
    return token.level == 0 or (token.level == 1 and token.type == "list_item_open")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to import, and only ingestion needs it.
    from markdown_it.rules_block import blockquote

    def marked_quote(state: "StateBlock", first: int, end: int, silent: bool) -> bool:
        """The stock rule scans past unmarked lines for every quote, which takes quadratic time."""
        after = first + 1
        while not silent and after < end and _is_quoted(state, first) and _is_quoted(state, after):
            after += 1
        return blockquote(state, first, after, silent)

    parser = MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])
    interrupts = ["paragraph", "blockquote", "list"]
    parser.block.ruler.at("blockquote", marked_quote, {"alt": interrupts})
    return parser


def _is_quoted(state: "StateBlock", line: int) -> bool:
    is_inside = state.sCount[line] >= state.blkIndent
    return is_inside and state.src.startswith(">", state.bMarks[line] + state.tShift[line])
