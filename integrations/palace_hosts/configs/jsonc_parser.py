"""Finds where each value of a JSON5 text stands, so that an edit can leave the rest alone."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

from palace_core import InvalidInputError

_GAP = re.compile(r"(?:[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_TOKEN = re.compile(r"""(["'])(?:\\\r\n|\\.|(?!\1)[^\\\r\n])*+\1|[\w$.+-]+""", re.DOTALL)
"""A string, or anything bare: a key, a number or a word."""


@dataclass
class Node:
    """A value, and its span in the text."""

    start: int
    end: int
    value: Any
    members: list["Member"] = field(default_factory=list)


@dataclass
class Member:
    """An entry of an object, or an item of a list."""

    key: str | int
    start: int
    node: Node
    comma: int | None
    """Where the comma after it stands."""


def parse(text: str) -> Node | None:
    """The one object in the text, or None if it has only blanks and comments."""
    parser = _Parser(text)
    if not parser.peek():
        return None
    if parser.peek() != "{":
        parser.fail("an object, starting with {")
    try:
        root = parser.node()
    except RecursionError:
        parser.fail("less nesting")
    if parser.peek():
        parser.fail("the end of the file")
    return root


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def peek(self) -> str:
        if gap := _GAP.match(self.text, self.at):
            self.at = gap.end()
        return self.text[self.at : self.at + 1]

    def fail(self, expected: str) -> NoReturn:
        # It quotes nothing, since a config may hold secrets.
        line = self.text.count("\n", 0, self.at) + 1
        column = self.at - self.text.rfind("\n", 0, self.at)
        raise InvalidInputError(f"Line {line}, column {column} is not JSON: expected {expected}.")

    def node(self) -> Node:
        first, start = self.peek(), self.at
        if first == "{":
            members = self.members("}")
            return Node(start, self.at, {each.key: each.node.value for each in members}, members)
        if first == "[":
            members = self.members("]")
            return Node(start, self.at, [each.node.value for each in members], members)
        value = self.scalar()
        return Node(start, self.at, value)

    def members(self, closing: str) -> list[Member]:
        members: list[Member] = []
        self.at += 1
        while self.peek() != closing:
            if members and members[-1].comma is None:
                self.fail(f"a comma or {closing}")
            start = self.at
            key = self.key() if closing == "}" else len(members)
            node = self.node()
            members.append(Member(key, start, node, self.at if self.peek() == "," else None))
            self.at += self.peek() == ","
        self.at += 1
        return members

    def key(self) -> str:
        key: str = self.scalar("a key or }", is_key=True)
        if self.peek() != ":":
            self.fail("a colon")
        self.at += 1
        return key

    def scalar(self, expected: str = "a value", is_key: bool = False) -> Any:
        found = _TOKEN.match(self.text, self.at)
        token = found[0] if found else ""
        try:
            value = next(iter(_loads(f"{{{token}: 0}}"))) if is_key else _loads(token)
        except ValueError:
            self.fail(expected)
        self.at += len(token)
        return value


def _loads(text: str) -> Any:
    with suppress(ValueError):  # json5 is far slower, and a config can be megabytes of plain JSON
        return json.loads(text)
    import json5

    # json5 leaves an escaped surrogate pair in halves, which the round trip joins.
    return json.loads(json.dumps(json5.loads(text)))
