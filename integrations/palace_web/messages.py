"""Palace's messages name memories by their ids. The page names them by their words."""

import re
from collections.abc import Iterator
from contextlib import suppress

from palace_core import Memory, Palace, PalaceError

_ID = re.compile(r"\b([a-z2-7]{16}|[a-z2-7]{8})\b")
_GIST = 60


def gist(memory: Memory) -> str:
    text = " ".join(memory.text[: 4 * _GIST].split())
    return f"“{text[:_GIST].rstrip()}{'…' * (len(text) > _GIST)}”"


def pieces(palace: Palace, message: str) -> Iterator[str | Memory]:
    """Its words, with each memory that it cites in place of that id."""
    for number, piece in enumerate(_ID.split(message)):
        memory = None
        with suppress(PalaceError):  # a word that looks like an id
            if number % 2:
                memory = palace.get(palace.resolve(piece), include_forgotten=True)
        yield memory or piece


def for_people(palace: Palace, message: str) -> str:
    return "".join(p if isinstance(p, str) else gist(p) for p in pieces(palace, message))
