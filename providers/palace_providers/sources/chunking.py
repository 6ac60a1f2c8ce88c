"""Splits a stretch of text into chunks, each time at the best boundary in reach."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

Span = tuple[int, int]
# The offsets where a chunk may begin: a sorted list, or the ends of a pattern's matches.
Boundaries = Sequence[int] | re.Pattern[str]

CHUNK_SIZE = 1_200
LONGEST_WHOLE = 4_000
"""A code fence or an unbroken token stays whole up to this size."""

_PARAGRAPHS = re.compile(r"\n[ \t\r]*+\n")
_ROWS_AND_ITEMS = re.compile(r"\|[ \r]?\n|\n(?=[-*•] |\d{1,3}[.)] )")
_SENTENCES = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|vs))(?<!\b(?:Mrs|e\.g|i\.e))(?<!^\d)"
    r"[.!?…؟।][\"'”’)\]*_]{0,3}(?:[ \t\r]*+\n|[ \t]++)|[。！？][」』”’）]{0,3}",
    re.MULTILINE,
)
_LINES = re.compile(r"\n")
_WORDS = re.compile(r"\s++|[，、；]")
_TOP_LEVEL_BLOCKS = re.compile(r"\n[ \t\r]*+\n(?=[^\s)\]}])")
_AFTER_TOP_LEVEL_BLOCKS = re.compile(r"\n[ \t}][^\n]*+\n(?=[^\s)\]}])")

PROSE: tuple[Boundaries, ...] = (_PARAGRAPHS, _ROWS_AND_ITEMS, _SENTENCES, _LINES, _WORDS)
CODE: tuple[Boundaries, ...] = (
    _TOP_LEVEL_BLOCKS,
    _AFTER_TOP_LEVEL_BLOCKS,
    _PARAGRAPHS,
    _LINES,
    _WORDS,
)

_NON_BLANK = re.compile(r"\S")


@dataclass(frozen=True)
class Chunk:
    """A stretch of a document that becomes one memory."""

    text: str
    """A verbatim slice of the document, trimmed of blank lines. Rows come with their header."""
    lines: tuple[int, int]
    """The first and the last line, counted from 1."""
    headings: tuple[str, ...] = ()
    """The headings it stands under, outermost first."""


class SpanSet:
    """Spans, merged where they overlap, that can be searched quickly."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        for start, end in sorted(spans):
            if self._ends and start < self._ends[-1]:
                self._ends[-1] = max(self._ends[-1], end)
            else:
                self._starts.append(start)
                self._ends.append(end)

    def step_past(self, offset: int) -> int:
        """The offset itself, or the end of the span that a cut there would break."""
        index = bisect_left(self._starts, offset) - 1
        return max(offset, self._ends[index]) if index >= 0 else offset


class Chunker:
    """Splits one text. `boundaries` run from best to worst; `whole` spans are never cut."""

    def __init__(self, text: str, boundaries: Sequence[Boundaries], whole: Iterable[Span]) -> None:
        self._text = text
        self._boundaries = boundaries
        self._whole = SpanSet(whole)

    def spans(self, start: int, end: int, body_start: int = 0) -> Iterator[Span]:
        """Spans trimmed of blank lines. Headings before `body_start` stay with the first."""
        while content := _NON_BLANK.search(self._text, start, end):
            first = content.start()
            line_start = max(self._text.rfind("\n", start, first) + 1, start)
            start = line_start if first - line_start < CHUNK_SIZE // 2 else first
            if first < body_start <= first + CHUNK_SIZE // 2:
                body = _NON_BLANK.search(self._text, body_start, end)
                first = body.start() if body else first
            cut = self._next_cut(first, end)
            yield start, start + len(self._text[start:cut].rstrip())
            start = cut

    def _next_cut(self, first: int, end: int) -> int:
        limit = first + CHUNK_SIZE
        if end <= limit:
            return end
        for boundaries in self._boundaries:
            for offset in reversed(self._offsets(boundaries, first, limit)):
                if self._whole.step_past(offset) == offset:
                    return offset
        if self._whole.step_past(limit) == limit:
            limit = self._end_of_token(limit, end)
        return min(self._whole.step_past(limit), end)

    def _offsets(self, boundaries: Boundaries, first: int, limit: int) -> Sequence[int]:
        if isinstance(boundaries, re.Pattern):
            return [found.end() for found in boundaries.finditer(self._text, first, limit)]
        return boundaries[bisect_right(boundaries, first) : bisect_right(boundaries, limit)]

    def _end_of_token(self, limit: int, end: int) -> int:
        """Where the token at the limit ends; the limit if it is too long or is unspaced prose."""
        if not self._text[limit].isascii():
            return limit
        reach = limit + LONGEST_WHOLE - CHUNK_SIZE
        if space := _WORDS.search(self._text, limit, min(reach + 1, end)):
            return space.end()
        return end if end <= reach else limit
