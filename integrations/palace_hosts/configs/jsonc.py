"""Read and edit JSON as people write it: with comments, trailing commas and JSON5's spellings.

An edit replaces a span of the text, so comments, order, indentation and line endings survive.
A path is a tuple of keys, with numbers for positions in lists.
"""

import json
import re
from typing import Any

from palace_core import InvalidInputError
from palace_hosts.configs.jsonc_parser import Member, Node, parse

Keys = tuple[str | int, ...]

_REST_OF_LINE = re.compile(r"(?:[ \t]|/\*[^\r\n]*?\*/)*+(?://[^\r\n]*)?(?=[\r\n])")


def read(text: str) -> dict[str, Any]:
    """The object that the text holds. A text of only blanks and comments is an empty one."""
    root = parse(text)
    return root.value if root else {}


def put(text: str, path: Keys, value: Any) -> str:
    """Set a value, making the objects on its way. The position after a list's last appends."""
    newline = "\r\n" if "\r\n" in text else "\n"
    node = parse(text)
    if node is None:
        gap = newline if text.strip("\ufeff") and not text.endswith("\n") else ""
        return put(f"{text}{gap}{{}}{newline}", path, value)
    for depth, key in enumerate(path):
        member = _find(node, key)
        if member is None:
            return _add(text, node, path, depth, value, newline)
        node = member.node
    if json.dumps(node.value, sort_keys=True) == json.dumps(value, sort_keys=True):
        return text
    return text[: node.start] + _written(value, text, node.start, newline) + text[node.end :]


def drop(text: str, path: Keys) -> str:
    """Take a value out, if it is there, with the objects and lists that this leaves blank."""
    node, trail = parse(text), []
    for key in path:
        member = _find(node, key) if node else None
        if node is None or member is None:
            return text
        trail.append((node, member))
        node = member.node
    for parent, member in reversed(trail):
        shorter = _cut(text, parent, member)
        end = parent.end - (len(text) - len(shorter))
        if shorter[parent.start + 1 : end - 1].strip():
            return shorter
    return shorter[: parent.start + 1] + shorter[end - 1 :]


def _find(node: Node, key: str | int) -> Member | None:
    found = [member for member in node.members if member.key == key]
    if len(found) > 1:
        raise InvalidInputError(f"The key {key!r} is there {len(found)} times. Keep one.")
    return found[0] if found else None


def _add(text: str, parent: Node, path: Keys, depth: int, value: Any, newline: str) -> str:
    key = path[depth]
    if not isinstance(parent.value, dict if isinstance(key, str) else list):
        where = ".".join(map(str, path[:depth]))
        needed = "an object" if isinstance(key, str) else "a list"
        raise InvalidInputError(f"{where!r} should be {needed}.")
    for inner in reversed(path[depth + 1 :]):
        value = {inner: value} if isinstance(inner, str) else [value]
    label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
    step, close = _step(text), parent.end - 1
    if not parent.members:
        outer = _margin(text, parent.start)
        entry = newline + outer + step + label + _dumped(value, step, newline + outer + step)
        inside = text[parent.start + 1 : close]
        kept = inside.rstrip()
        ending = inside[len(kept) :] if "\n" in inside[len(kept) :] else newline + outer
        return text[: parent.start + 1] + kept + entry + ending + text[close:]
    last = parent.members[-1]
    after = last.node.end if last.comma is None else last.comma + 1
    # A file that ends its members with a comma keeps doing so.
    before, trailing = (",", "") if last.comma is None else ("", ",")
    rest = _REST_OF_LINE.match(text, after)
    if rest is None or "\n" not in text[parent.start : last.start]:
        entry = label + json.dumps(value, ensure_ascii=False)
        return f"{text[:after]}{before} {entry}{trailing}{text[after:]}"
    margin = newline + _margin(text, last.start)
    entry = margin + label + _dumped(value, step, margin)
    return text[:after] + before + rest[0] + entry + trailing + text[rest.end() :]


def _cut(text: str, parent: Node, member: Member) -> str:
    start, end = member.start, member.node.end
    if member.comma is not None:
        text = text[: member.comma] + text[member.comma + 1 :]
    head, tail = text[:start].rstrip(" \t"), text[end:]
    if head.endswith("\n"):
        blank = re.match(r"[ \t]*(\r?\n)?", tail)
        assert blank
        head, tail = head if blank[1] else text[:start], tail[blank.end() :]
    if member.comma is None and len(parent.members) > 1:
        comma = parent.members[-2].comma
        assert comma is not None
        head = head[:comma] + head[comma + 1 :]
    return head + tail


def _written(value: Any, text: str, at: int, newline: str) -> str:
    return _dumped(value, _step(text), newline + _margin(text, at))


def _dumped(value: Any, step: str, margin: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", margin)


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step(text: str) -> str:
    """One level of the file's own indentation."""
    first = re.search(r"^[ \t]+(?=[\"'\w])", text, re.MULTILINE)
    return first[0] if first else "  "
