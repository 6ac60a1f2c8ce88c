"""The lines that Palace owns in a person's file.

Each is known by its own tag, and not by markers around it. So no damaged marker can cost a person
their text, and a line is still known after a host has moved it or copied it to another file.
"""

import re
from dataclasses import dataclass

HEADING = "## From Palace <!-- `palace sync` rewrites the lines that begin with [palace:...] -->"
SHORT_ID = 8

_SPACE = r"[ \t\xa0]"
_START = r"(?:^|(?<=\ufeff))"
_TAG = rf"\\?\[palace:(?P<id>[a-z2-7]{{8}})(?:,{_SPACE}unconfirmed)?\\?\]{_SPACE}"
# A formatter may change the bullet, escape the bracket, or wrap the line and indent the rest.
_OWN = re.compile(
    rf"{_START}(?P<bullet>{_SPACE}*[-*+]{_SPACE}+)?{_TAG}"
    r"(?P<text>.*(?:\n[ \t]+(?![-*+] |\d+\. )\S.*)*)\n?",
    re.MULTILINE,
)
_OWN_HEADING = re.compile(
    rf"{_START}##{_SPACE}From{_SPACE}Palace{_SPACE}<!--.*?-->(?:[ \t\r]*\n)*", re.MULTILINE
)
_OWN_SEPARATOR = re.compile(rf"^§(?=\n{_TAG})", re.MULTILINE)


@dataclass(frozen=True)
class Line:
    """A line that Palace has written, tagged with its memory's id."""

    id: str
    """The beginning of the id of the memory that it shows."""
    text: str
    is_unconfirmed: bool = False

    def __str__(self) -> str:
        return f"[palace:{self.id}{', unconfirmed' if self.is_unconfirmed else ''}] {self.text}"


def own_lines(text: str) -> list[Line]:
    return [_line(found) for found in _OWN.finditer(text)]


def theirs(text: str, adopted: frozenset[Line] = frozenset()) -> str:
    """What is not Palace's. The `adopted` lines stay, without their tags."""

    def remainder(found: re.Match[str]) -> str:
        line = _line(found)
        ending = "\r\n" if found[0].endswith("\r\n") else "\n"
        return f"{found['bullet'] or ''}{line.text}{ending}" if line in adopted else ""

    return _OWN.sub(remainder, _OWN_HEADING.sub("", text))


def blanked(text: str) -> str:
    """For ingest: Palace's lines are emptied, so that the others keep their numbers."""
    if "[palace:" not in text:
        return text
    for pattern in (_OWN_SEPARATOR, _OWN_HEADING, _OWN):
        text = pattern.sub(lambda found: "\n" * found[0].count("\n"), text)
    return text


def letters(text: str) -> str:
    """What is left to compare after shortening, escaping and formatting."""
    return "".join(filter(str.isalnum, text.casefold()))


def _line(found: re.Match[str]) -> Line:
    return Line(found["id"], " ".join(found["text"].split()))
