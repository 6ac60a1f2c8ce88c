"""Works out which piece of an edited file took the place of which."""

from collections import defaultdict
from collections.abc import Iterator

from palace_core import Memory
from palace_core.text import likeness, words

_Place = tuple[tuple[str, ...], str | None]
"""A heading path, and the last unchanged piece under it."""

_REACH = 3
"""How many pieces away a successor is looked for."""


def successors(before: list[Memory], after: list[Memory]) -> Iterator[tuple[str, str]]:
    """The id of each piece that was edited, with the id of the piece that it became."""
    kept = {piece.id for piece in before} & {piece.id for piece in after}
    arrived = _by_place(after, kept)
    for place, gone in _by_place(sorted(before, key=lambda m: m.lines or (0, 0)), kept).items():
        for number, old in enumerate(gone):
            near = arrived[place][max(0, number - _REACH) : number + _REACH + 1]
            scores = {new.id: likeness(words(old.text), words(new.text)) for new in near}
            if scores:
                yield old.id, max(scores, key=scores.__getitem__)


def _by_place(pieces: list[Memory], kept: set[str]) -> dict[_Place, list[Memory]]:
    changed: dict[_Place, list[Memory]] = defaultdict(list)
    last_kept: dict[tuple[str, ...], str] = {}
    for piece in pieces:
        if piece.id in kept:
            last_kept[piece.headings] = piece.id
        else:
            changed[piece.headings, last_kept.get(piece.headings)].append(piece)
    return changed
