"""Finds a PDF's tables by where its words stand, so that the guards know a column of passwords."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from palace_providers.sources.converters import table_row

_CELL_GAP = 0.6
"""In heights of the text. A space is about a quarter."""
_TALLEST_CELL = 5
"""Lines. As many may interrupt a table, as a page's footer and header do."""
_NEXT_ROW = 3
"""Lines. What is further below, such as a footer, does not simply follow."""
_WORD = re.compile(r"\S+")
_NAME = re.compile(r"#|(?=.*[^\W\d]{2})(?:[^\W\d]|[ ./#'’()%€$£?-]){2,40}:?")
_WRAPPED_WORD = r"(?<=[^\n]{15}[\u3040-\u9fff])\n(?=[\u3040-\u9fff])"
"""Chinese and Japanese break a line in the middle of a word."""


class _Run(NamedTuple):
    """Words that stand together."""

    text: str
    left: float
    right: float
    first_line: float
    last_line: float
    height: float

    def is_left_of(self, other: "_Run") -> bool:
        return other.left - self.right > _CELL_GAP * max(self.height, other.height)

    def is_aligned(self, other: "_Run") -> bool:
        """On the left, on the right or in the middle."""
        left, right = self.left - other.left, self.right - other.right
        return min(abs(left), abs(right), abs(left + right) / 2) < self.height / 3

    def overlaps(self, other: "_Run") -> bool:
        return self.left < other.right and other.left < self.right

    def lines_above(self, other: "_Run") -> float:
        return (self.last_line - other.first_line) / self.height

    def wrapped(self, rest: "_Run") -> "_Run":
        return self._replace(text=f"{self.text} {rest.text}", last_line=rest.last_line)


@dataclass
class _Table:
    names: list[_Run]
    last: list[_Run]
    """The latest cell of each column."""
    ended: int
    """At which row of the file."""
    has_rows: bool = False

    def columns(self, row: list[_Run], *, is_next: bool) -> list[int] | None:
        """That of each cell, if the row belongs here. After a break, only an exact fit does."""
        found, strays = [], 0
        for number, cell in enumerate(row):
            under = [n for n, above in enumerate(self.last) if cell.is_aligned(above)]
            if is_next and len(under) != 1:
                under = [n for n, name in enumerate(self.names) if cell.overlaps(name)]
                under = under or [number] * (len(row) == len(self.names))
                strays += any(self.last[n] != self.names[n] for n in under)  # names may be centred
            touched = {
                n for row in (self.names, self.last) for n, c in enumerate(row) if cell.overlaps(c)
            }
            if len(under) != 1 or not touched <= set(under):
                return None
            found += under
        return found if found == sorted(set(found)) and strays <= len(row) // 3 else None


class Layout:
    """Reads one file's pages in order, since a table may go on over several."""

    def __init__(self) -> None:
        self._tables: list[_Table] = []
        self._rows = 0

    def text(self, page: Any) -> str:
        """Of PDFium's text page, with its tables as Markdown."""
        lines: list[str] = []
        current, above, earlier_pages = None, None, self._rows
        for row in _rows(_runs(page)):
            self._rows += 1
            self._tables = [t for t in self._tables if self._rows - t.ended <= _TALLEST_CELL]
            is_names = len(row) > 1 and all(_NAME.fullmatch(cell.text) for cell in row)
            is_near = above is not None and 0 < min(map(above.lines_above, row)) < _NEXT_ROW
            above = min(row, key=lambda cell: cell.last_line)
            for table in reversed(self._tables) if len(row) > 1 else ():
                is_next = table is current and is_near
                may_resume = not is_names and (table.has_rows or table.ended <= earlier_pages)
                if (is_next or may_resume) and (columns := table.columns(row, is_next=is_next)):
                    if not (table is current and table.has_rows):
                        names = [name.text for name in table.names]
                        header = ["", table_row(names), "|---" * len(names) + "|"]
                        lines[len(lines) - (table is current) :] = header
                    cells = dict(zip(columns, row, strict=True))
                    width = range(len(table.names))
                    lines.append(table_row(cells[n].text if n in cells else "" for n in width))
                    table.last = [cells.get(n, table.last[n]) for n in width]
                    table.ended, table.has_rows, current = self._rows, True, table
                    self._tables = [table]
                    break
            else:
                lines.append(" ".join(cell.text for cell in row))
                current = _Table(row, row, self._rows) if is_names else None
                self._tables += [current] if current else []
        # PDFium marks a hyphen at the end of a line, and joins the lines.
        text = re.sub(_WRAPPED_WORD, "", re.sub("[\0\x02\ufffe]", "", "\n".join(lines)))
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _runs(page: Any) -> Iterator[_Run]:
    """Its lines, cut where a gap is too wide for a space."""
    from pypdfium2 import raw

    text, count, box = page.get_text_range(), page.count_chars(), raw.FS_RECTF()
    if len(text) != count:  # places in it are not those of the characters
        text = "".join(chr(min(raw.FPDFText_GetUnicode(page, n), 0x10FFFF)) for n in range(count))

    def placed(word: re.Match[str]) -> _Run:
        raw.FPDFText_GetLooseCharBox(page.raw, word.start(), box)
        left, bottom, height = box.left, box.bottom, max(box.top - box.bottom, 1)
        raw.FPDFText_GetLooseCharBox(page.raw, word.end() - 1, box)
        return _Run(word[0], min(left, box.left), max(left, box.right), bottom, bottom, height)

    for line in re.finditer(r"\S[^\r\n]*", text):
        found = list(_WORD.finditer(text, *line.span()))
        words = list(map(placed, found))
        cuts = [n for n in range(1, len(words)) if words[n - 1].is_left_of(words[n])]
        gaps = [after.left - before.right for before, after in pairwise(words)]
        is_even = cuts and gaps[1:] and max(gaps) - min(gaps) < 0.15 * words[0].height
        has_spaces = cuts and not raw.FPDFText_IsGenerated(page, found[0].end())
        if is_even and (has_spaces or max(gaps) < words[0].height):
            cuts = []  # it is justified
        for start, end in pairwise([0, *cuts, len(words)]):
            own = text[found[start].start() : found[end - 1].end()]
            yield words[start]._replace(text=own, right=words[end - 1].right)


def _rows(runs: Iterable[_Run]) -> list[list[_Run]]:
    """A table is drawn cell by cell, so a row goes on until the text returns to the left."""
    rows: list[list[_Run]] = []
    for run in runs:
        row = rows[-1] if rows else [run]
        down = row[-1].lines_above(run)
        if row[-1].is_left_of(run) and abs(down) < _TALLEST_CELL:
            # The lines of a first cell that was wrapped show only now, by standing beside this.
            while len(row) == 1 and len(rows) > 1 and len(earlier := rows[-2]) == 1:
                is_beside = earlier[0].is_left_of(run) and earlier[0].lines_above(run) < 0.6
                if not (is_beside and earlier[0].is_aligned(row[0])):
                    break
                row[0] = rows.pop(-2)[0].wrapped(row[0])
            row.append(run)
        elif len(row) > 1 and 0 < down < 1.6 and run.is_aligned(row[-1]):
            row[-1] = row[-1].wrapped(run)
        else:
            rows.append([run])
    return rows
