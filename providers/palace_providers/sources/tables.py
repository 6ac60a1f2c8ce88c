"""Cuts tables so that every piece has its column names."""

import csv
import io
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from palace_providers.sources.chunking import CHUNK_SIZE, PROSE, Chunk, Chunker
from palace_providers.sources.converters import table_row

_SAMPLE = 100
"""How many rows the separator and the header are judged by."""
_WIDEST = 600
"""Past this many characters, a reader cannot match a row's cells to the header by counting."""
_LONGEST_NAME = 200
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=\n)', re.IGNORECASE)
_NUMBER = re.compile(r"\W{0,3}\d[\d\W]*")
_MARKDOWN_TABLE = re.compile(
    r"^(?P<header>(?=.*\|).{1,2000}+\n(?=.*\|)(?=.*-)[-|:> \t]++\n)(?:(?=.*\|).++\n?)++", re.M
)


class _Row(NamedTuple):
    cells: list[str]
    """Without the empty ones at its end."""
    lines: tuple[int, int]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def has_number(self) -> bool:
        return any(map(_NUMBER.fullmatch, self.cells))


class MarkdownTables:
    """Where a text's pipe tables are."""

    def __init__(self, text: str) -> None:
        self._tables = list(_MARKDOWN_TABLE.finditer(text)) if "|" in text else []
        line_end = re.compile("\n")
        self.rows = [
            found.end()
            for table in self._tables
            for found in line_end.finditer(text, table.end("header"), table.end())
        ]
        """Where each row ends."""

    def header_for(self, offset: int) -> str:
        """What a piece that begins there lacks of its table's header."""
        before = bisect_right(self._tables, offset, key=re.Match.start)
        if not before or offset >= (table := self._tables[before - 1]).end():
            return ""
        header = table["header"][: offset - table.start()]
        return re.sub(r"(?<= ) +|(?<=---)-+", "", header)  # without its padding


def is_table(text: str) -> bool:
    """Whether plain text is what a spreadsheet saves under that name."""
    lines = [line for line in text[:20_000].split("\n")[:-1] if line.strip()][-_SAMPLE:]
    for separator in "\t;,":
        widths = Counter(
            line.count(separator) for line in lines if not re.search(r"^\s|[;,] |;$", line)
        )
        if any(width and count >= max(5, 0.8 * len(lines)) for width, count in widths.items()):
            return True
    return False


def table_chunks(text: str, *, is_sheet: bool = False) -> Iterator[Chunk]:
    """The rows of a CSV, as Markdown. Those of a sheet are numbered as the sheet has them."""
    if is_sheet:
        separator = ","
    elif declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text)
    rows = _rows(text, separator)
    if is_sheet:
        rows = [_Row(row.cells, (number, number)) for number, row in enumerate(rows, 1)]
    for table in _tables([row for row in rows if row.cells]):
        yield from _chunks(table)


def _separator(text: str) -> str:
    """The one that gives the most rows of one width. Commas are the likeliest to be in the text."""
    sample = "\n".join(text.lstrip().split("\n", _SAMPLE)[:_SAMPLE])[:200_000]

    def fit(separator: str) -> tuple[int, int]:
        widths = Counter(len(row.cells) for row in _rows(sample, separator, trim=False))
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    best = max("\t;|,", key=fit)
    lines = sum(bool(line.strip()) for line in sample.split("\n"))
    return best if fit(best)[0] or fit(" ")[0] < lines else " "


def _rows(text: str, separator: str, *, trim: bool = True) -> list[_Row]:
    """After a stray quote, its line is read alone, so that it does not swallow those below."""
    lines = io.StringIO(text).readlines()
    rows, done = [], 0
    while done < len(lines):
        rest = (lines[number] for number in range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        start = done
        try:
            for cells in reader:
                rows.append(_Row(cells, (done + 1, start + reader.line_num)))
                done = start + reader.line_num
        except csv.Error:
            cells = lines[done].split(separator)
            with suppress(csv.Error):  # a cell too long for the module
                [cells] = csv.reader([lines[done]], delimiter=separator)
            done += 1
            rows.append(_Row(cells, (done, done)))
    for row in rows if trim else ():
        row.cells[:] = (" ".join(cell.split()) for cell in row.cells)
        while row.cells and not row.cells[-1]:
            row.cells.pop()
    return rows


def _tables(rows: list[_Row]) -> Iterator[list[_Row]]:
    """Another table begins after an empty row, where a row of names stands between numbers."""
    starts = [0]
    for number, (above, row) in enumerate(pairwise(rows), 1):
        if row.lines[0] > above.lines[1] + 1 and number > starts[-1] + 1 and above.has_number:
            wide = [each for each in rows[number : number + 5] if each.filled > 1][:2]
            if [each.has_number for each in wide] == [False, True]:
                starts.append(number)
    return (rows[start:end] for start, end in pairwise([*starts, len(rows)]) if end > start)


def _header_at(rows: list[_Row]) -> int:
    """The first row that is about as full as those below. Titles and notes are narrower."""
    wide = [row for row in rows[:_SAMPLE] if row.filled > 1]
    if not wide:
        return 0
    filled = median_high(row.filled for row in wide)
    width = median_high(len(row.cells) for row in wide)
    return next(
        number
        for number, row in enumerate(rows)
        # A header's corner may be empty.
        if row.filled + (not row.cells[0]) > 0.7 * filled and len(row.cells) > 0.7 * width
    )


def _chunks(rows: list[_Row]) -> Iterator[Chunk]:
    at = _header_at(rows)
    margin = min(next(n for n, cell in enumerate(row.cells) if cell) for row in rows[at:])
    names, body = rows[at].cells[margin:], rows[at + 1 :]
    notes = [_Row([" ".join(filter(None, row.cells))], row.lines) for row in rows[:at]]
    title = tuple(notes[0].cells) if notes else ()
    header = f"{table_row(names)}\n{'|---' * len(names)}|\n"

    def lines() -> Iterator[tuple[str, str, _Row]]:
        for note in notes:
            yield from (("", part, note) for part in _cut(note.cells[0]))
        if not body or any(len(name) > _LONGEST_NAME for name in names):
            yield from (("", part, rows[at]) for part in _cut(table_row(names)))
        for row in body:
            cells = row.cells[margin:]
            line = table_row(cells + [""] * (len(names) - len(cells)) * (len(header) < _WIDEST))
            if len(header) + len(line) <= _WIDEST:
                yield header, line, row
            else:
                first, *rest = _fields(names, cells)
                key = f"{first}\n" if rest and len(first) < _LONGEST_NAME else ""
                yield from ((key, field, row) for field in (rest if key else [first, *rest]))

    return (Chunk(text, span, title) for text, span in _packed(lines()))


def _fields(names: list[str], cells: list[str]) -> Iterator[str]:
    for column, cell in enumerate(cells):
        name = names[column][:_LONGEST_NAME] if column < len(names) else ""
        yield from (f"{name}: {part}" if name else part for part in _cut(cell))


def _cut(cell: str) -> list[str]:
    if len(cell) <= CHUNK_SIZE:
        return [cell] if cell else []
    return [cell[start:end] for start, end in Chunker(cell, PROSE, ()).spans(0, len(cell))]


def _packed(lines: Iterable[tuple[str, str, _Row]]) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each line comes with what must stand above it in any piece."""
    text, above, first, last = "", "", 0, 0
    for lead, line, row in lines:
        addition = "\n" + (line if lead == above else f"\n{lead}{line}")
        if text and len(text) + len(addition) <= CHUNK_SIZE:
            text += addition
        else:
            if text:
                yield text, (first, last)
            text, first = lead + line, row.lines[0]
        above, last = lead, row.lines[1]
    if text:
        yield text, (first, last)
