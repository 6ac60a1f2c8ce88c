"""Reads the values that stand below a label: in a table's column, or under a heading."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from palace_providers.guards.lazy_pattern import LazyPattern
from palace_providers.guards.secret_labels import Label, Promise
from palace_providers.guards.secret_statements import OTHER_SUBJECT, fits_literal, stands_out
from palace_providers.guards.secret_values import is_code, is_description, is_reference

_Bounds = tuple[int, int]

_LONGEST_HEADER = 4000
_DELIMITERS = (r"\|", r"\t", ",", ";", " {2,}")
_MOST_STRAY_LINES = 3
_PADDING = " \t\r\ufeff"
_LINE = LazyPattern(r"[^\n]*+\n?")
_RULE = LazyPattern(r"[ \t|:+=]*+-[-|:+= \t]*+\r?\n?")
_COLUMN_NAME = LazyPattern(r"(?:[^\W\d]|#)[\w ./#?'-]{0,60}(?:\([^()]{1,30}\))?:?|")
_ENDS_A_NAME = LazyPattern(r"""(?: ?\([^()\n]{1,30}\))?:?["'`*_]{0,2}[ \r]*$""")

_ENDS_A_TITLE = LazyPattern(
    r"(?: (?:for|of|to|on|at) [^\n.:=]{1,60}?| ?\([^()\n]{1,40}\))?"
    r"(?P<colon>[*_]{0,2}[:：])?(?:[*_]{1,2}|</h\d>| #+)?[ \t\r]*+\n(?P<rule>[-=]{3,}+\r?\n)?"
)
_TITLE_OPENING = LazyPattern(
    r"\ufeff?[ \t]*+(?!(?:if|elif|for|while|with|class|case|except|return|import|from) )"
    r"(?:(?P<heading>#{1,6} |<h\d>)|[-*+>] )?[*_]{0,2}[^\n:=(){}.]{0,60}"
)
_HEADING = LazyPattern(r"#{1,6} |<h\d>|[-=]{3}")
_ENTRY = LazyPattern(
    r"[ \t]*+(?:[-*+>•] |\d{1,3}[.)] )?(?:(?P<name>[^\n:]{1,60}?)(?::[*_]{0,2}| [-–—]) ++)?"
    r"""(?:\*\*|[`"'])?(?P<value>[^\s`"']+?)(?:\*\*|[`"'])?\s*+"""
)
_STATEMENT = LazyPattern(r"[:,;]$|^[a-z_.-]+=[^=]|^[A-Z_]+=[^=]|^@[a-z_.]+(?:$|\()|^[a-z_.]+[(\[]")
_NO_CONTENT = LazyPattern(r"\s*+(?:(?:```|~~~)\w*\s*+)?")
_WORDS_ALONE = LazyPattern(r"""[ \t]*+[`"']?(?P<value>[a-z]{3,}(?:[ -][a-z]{3,})*+)[`"']?\s*+""")


class _Table(NamedTuple):
    body: int
    delimiter: str
    width: int
    labels: dict[int, Label]
    """By the number of the column that each heads."""
    is_export: bool
    is_ruled: bool


def find_columns(text: str, labels: Sequence[Label]) -> Iterator[tuple[Label, _Bounds]]:
    """Yield the secrets in every row of a CSV, TSV or Markdown table, with their column's label."""
    by_line = groupby(labels, key=lambda label: _line_start(text, label.start))
    tables = {
        start: table
        for start, group in by_line
        if start is not None and (table := _table_at(text, start, list(group)))
    }
    read_to = 0
    for start, table in tables.items():
        if start < read_to:  # It is a row of the table before.
            continue
        for row in _rows(text, table, tables):
            read_to = row[-1][1]
            for column, cell in enumerate(row):
                if label := table.labels.get(column):
                    first, last = _content(text, *cell)
                    if _fits_column(text, label, text[first:last], table):
                        yield label, (first, last)


def _table_at(text: str, start: int, labels: Sequence[Label]) -> _Table | None:
    line = _line_at(text, start, _LONGEST_HEADER)
    if not line.endswith("\n"):
        return None
    body = start + len(line)
    is_ruled = bool(_RULE.fullmatch(_line_at(text, body)))
    for delimiter in (each for each in _DELIMITERS if re.search(each, line)):
        header = _cells(text, start, delimiter)
        ends = [end for _, end in header]
        columns = {
            column: label
            for label in labels
            if (column := bisect_left(ends, label.end)) < len(ends)
            and _ENDS_A_NAME.match(text[label.end : ends[column]])
        }
        if columns and (is_ruled or _is_header(text, header, delimiter)):
            is_export = delimiter != " {2,}" and not _is_spaced(text, header)
            return _Table(body, delimiter, len(header), columns, is_export, is_ruled)
    return None


def find_below(text: str, label: Label, reach: int) -> Iterator[_Bounds]:
    """Yield the secrets on the lines after a label that is a heading, or a line of its own."""
    ending, start = _ENDS_A_TITLE.match(text, label.end), _line_start(text, label.start)
    if not ending or start is None:
        return
    if not (opening := _TITLE_OPENING.fullmatch(text[start : label.start])):
        return
    is_heading = bool(opening["heading"] or ending["rule"])
    if _is_pass(text, label) and not ending["colon"]:
        return
    position, is_first = ending.end(), True
    while position < reach and not _HEADING.match(line := _line_at(text, position)):
        entry = _ENTRY.fullmatch(line) if len(line) < _LONGEST_HEADER else None
        if _NO_CONTENT.fullmatch(line):
            if not (is_first or is_heading):
                return
        elif is_first and (is_heading or ending["colon"]) and (words := _plain_words(label, line)):
            yield position + words[0], position + words[1]
            return
        else:
            is_listed = entry and (not entry["name"] or is_heading or _is_plural(text, label))
            if entry and is_listed and _is_entry_secret(label, entry):
                yield position + entry.start("value"), position + entry.end("value")
            elif not (is_heading or is_listed):
                return
            is_first = False
        position += len(line)


def _plain_words(label: Label, line: str) -> _Bounds | None:
    words = _WORDS_ALONE.fullmatch(line) if label.promise is Promise.PASSWORD else None
    if not words or len(value := words["value"]) < 6 or 0 < value.count(" ") < 3:
        return None
    return words.span("value") if fits_literal(label.promise, value, is_quoted=False) else None


def _is_pass(text: str, label: Label) -> bool:
    """The word is more often a statement in Python, or a test's result."""
    return text[label.start : label.end].lower() == "pass"


def _is_plural(text: str, label: Label) -> bool:
    return text[label.end - 1] in "sS"


def _is_entry_secret(label: Label, entry: re.Match[str]) -> bool:
    name, value = (entry["name"] or "").strip("*_ "), entry["value"]
    if OTHER_SUBJECT.fullmatch(name) or _STATEMENT.search(value):
        return False
    is_digits = value.isdigit() and len(value) >= 6 and label.promise is Promise.PASSWORD
    return stands_out(label.promise, value) or (is_digits and not name)


def _fits_column(text: str, label: Label, value: str, table: _Table) -> bool:
    if len(value) < 3 or "\x00" in value:
        return False
    if label.promise is Promise.PIN:  # Not a circuit's.
        return value.isdigit() and len(value) >= 4
    if _is_pass(text, label) or not (table.is_export or table.is_ruled):
        return " " not in value and stands_out(label.promise, value)
    if label.promise is Promise.PASSWORD and table.is_export:
        return not (is_reference(value) or (value.isalpha() and is_description(value, False)))
    return fits_literal(label.promise, value, is_quoted=False) and (
        label.promise is Promise.PASSWORD or not is_code(value)
    )


def _is_header(text: str, cells: Sequence[_Bounds], delimiter: str) -> bool:
    """Whether the cells are all names, and the line before is not a row like them."""
    names = [text[slice(*_content(text, *cell))] for cell in cells]
    if (count := sum(map(bool, names))) < 2 or not all(map(_COLUMN_NAME.fullmatch, names)):
        return False
    if _is_spaced(text, cells) and not names[-1]:  # A list of arguments, which goes on below.
        return False
    above = _line_start(text, cells[0][0] - 1) if cells[0][0] else None
    if above is None:
        return True
    earlier = _cells(text, above, delimiter)
    is_alike = sum(bool(text[slice(*cell)].strip(_PADDING)) for cell in earlier) == count
    return not is_alike or _is_spaced(text, earlier) > _is_spaced(text, cells)


def _rows(text: str, table: _Table, headers: Container[int]) -> Iterator[list[_Bounds]]:
    """An export goes on after a blank line or a comment, if a row of its own width follows."""
    position, strays = table.body, 0
    most_strays = 0 if table.delimiter == r"\|" else _MOST_STRAY_LINES
    while position < len(text) and strays <= most_strays and not (strays and position in headers):
        cells = _cells(text, position, table.delimiter)
        if not _RULE.fullmatch(text[position : cells[-1][1]]):
            is_row = len(cells) > 1 and not strays
            if is_row or (len(cells) == table.width and not _is_spaced(text, cells)):
                yield cells
                strays = 0
            else:
                strays += 1
        position = cells[-1][1] + 1


def _is_spaced(text: str, cells: Sequence[_Bounds]) -> bool:
    """Prose and code put a space after a comma. An export does not."""
    return any(text.startswith(" ", start) for start, _ in cells[1:])


def _cells(text: str, position: int, delimiter: str) -> list[_Bounds]:
    """The cells of the row that starts here. A quoted one may hold delimiters and line breaks."""
    cells = []
    while cell := _cell_pattern(delimiter).match(text, position):
        cells.append(cell.span(1))
        if cell[2] is None:
            break
        position = cell.end()
    return cells


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    quoted = rf'[ \ufeff]?"(?:[^"]|""){{0,20000}}+"(?=\r?(?:{delimiter}|\n|$))'
    return re.compile(rf"({quoted}|(?:\\\||(?!{delimiter})[^\n])*+)({delimiter})?")


def _content(text: str, start: int, end: int) -> _Bounds:
    """A cell's bounds without its padding, and its quotes or emphasis."""
    cell = text[start:end]
    start += len(cell) - len(cell.lstrip(_PADDING))
    cell = cell.strip(_PADDING)
    for mark in ('"', "'", "`", "**"):
        if len(cell) >= 2 * len(mark) and cell.startswith(mark) and cell.endswith(mark):
            return start + len(mark), start + len(cell) - len(mark)
    return start, start + len(cell)


def _line_start(text: str, position: int) -> int | None:
    """None if the line is too long to be a header."""
    start = text.rfind("\n", max(0, position - _LONGEST_HEADER), position) + 1
    return start if start or position < _LONGEST_HEADER else None


def _line_at(text: str, start: int, longest: int | None = None) -> str:
    line = _LINE.compiled.match(text, start, start + longest if longest else len(text))
    return line[0] if line else ""
