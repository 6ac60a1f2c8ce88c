"""A program that fails if the unused bytes of a SQLite file's pages give away part of its input.

It is a process of its own, as closing the file would drop the locks of one that has it open.
"""

import mmap
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

_HEADERS = {2: 12, 5: 12, 10: 8, 13: 8}
"""By the first byte of a b-tree's page, where its list of cells begins."""
_PIECE, _SHORTEST = 8, 4
"""Bytes. Any remnant of twice the first holds a whole piece. Less than the second says nothing."""


def _cut_slack(pages: mmap.mmap, size: int) -> Iterator[bytes]:
    """The unused bytes that are not blank. They are blanked in the map, which is a private copy."""
    blank = bytes(size)
    for page in range(size, len(pages), size):  # the first holds only the schema
        kind, _, cells, content = struct.unpack_from(">BHHH", pages, page)
        if kind in _HEADERS:
            unused = slice(page + _HEADERS[kind] + 2 * cells, page + (content or size))
            if not blank.startswith(found := pages[unused]):
                pages[unused] = blank[: len(found)]
                yield from filter(None, found.strip(b"\0").split(b"\0"))


def _shared(slack: list[bytes], words: bytes) -> Iterator[bytes]:
    """The longest stretches that both have. NUL separates the values in `words`."""
    values = [value for value in words.split(b"\0") if len(value) >= _SHORTEST]
    pieces = {value[at : at + _PIECE] for value in values for at in range(0, len(value), _PIECE)}
    pieces = {each for each in pieces if len(each) == _PIECE} | {v[-_PIECE:] for v in values}
    sizes = set(map(len, pieces))
    for part in slack:
        reached = 0
        for at in range(len(part)):
            for size in sizes:
                if reached < (end := at + size) <= len(part) and part[at:end] in pieces:
                    start = at
                    while end < len(part) and part[start : end + 1] in words:
                        end += 1
                    while start and part[start - 1 : end] in words:
                        start -= 1
                    reached = end
                    yield part[start:end]


if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    stretches = set(_shared([*_cut_slack(mapped, int(sys.argv[2]))], sys.stdin.buffer.read()))
    # Most are in old copies of other people's rows. What a living row has too gives nothing away.
    sys.exit(any(mapped.find(each, 0) < 0 for each in sorted(stretches, key=len, reverse=True)))
