"""Where a few terms occur in many texts, found for all of the texts at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from palace_core.embedding.codec import Integers
from palace_core.recall.terms import code_of

Table = NDArray[np.float64]
"""A row for each text, and a column for each term."""

_OPENING_TERMS = 24


class Occurrences:
    """The places of a question's terms in the candidates."""

    def __init__(self, codes: NDArray[np.int64], lengths: Integers, terms: Sequence[str]) -> None:
        """`codes` is the texts end to end, as `terms.coded` gives them."""
        wanted = np.fromiter(map(code_of, terms), np.int64, len(terms))
        order = np.argsort(wanted)
        # Most codes are not wanted, which their last bits show more quickly than a search.
        may_be = np.zeros(1024, bool)
        may_be[wanted & 1023] = True
        places = np.flatnonzero(may_be[codes & 1023])
        columns = order[np.searchsorted(wanted[order], codes[places]) % max(len(terms), 1)]
        is_wanted = wanted[columns] == codes[places]

        self._codes, self._shape = codes, (len(lengths), len(terms))
        self._places, self._columns = places[is_wanted], columns[is_wanted]
        ends = np.cumsum(lengths)
        self._rows = np.searchsorted(ends, self._places, side="right")
        self._starts = ends - lengths

    def counts(self) -> Table:
        return self._table(slice(None))

    def in_openings(self) -> Table:
        """How often it is among a text's first few terms."""
        return self._table(np.flatnonzero(self._places - self._starts[self._rows] < _OPENING_TERMS))

    def before_the_next(self) -> Table:
        """How often it is followed by the next term, with only stop words between them."""
        steps = np.cumsum(~self._codes & 1)[self._places]
        rows, columns = self._rows, self._columns
        is_next = (steps[1:] == steps[:-1] + 1) & (columns[1:] == columns[:-1] + 1)
        return self._table(np.flatnonzero(is_next & (rows[1:] == rows[:-1])))

    def _table(self, which: slice | Integers) -> Table:
        height, width = self._shape
        cells = self._rows[which] * width + self._columns[which]
        return np.bincount(cells, minlength=height * width).reshape(self._shape).astype(np.float64)
