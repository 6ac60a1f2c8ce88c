"""BM25 over term counts, for the keyword indexes that have no usable scores of their own."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from heapq import nlargest

from palace_core.plugin import Nominations, bm25

Matches = Mapping[int, tuple[Counter[str], int]]
"""By serial: how often a memory uses each term of the question, and its length in terms."""


def best_matches(
    matches: Matches,
    searched: int,
    relative_length: Callable[[int], float],
    limit: int,
    among: Collection[int] | None = None,
) -> Nominations:
    holders = Counter(term for counts, _ in matches.values() for term in counts)
    rarities = {term: bm25.rarity(count, searched) for term, count in holders.items()}
    scores = {
        serial: sum(
            rarities[t] * bm25.strength(n, relative_length(length)) for t, n in counts.items()
        )
        for serial, (counts, length) in matches.items()
    }
    allowed = scores.keys() if among is None else scores.keys() & among
    best = nlargest(limit, allowed, key=lambda serial: (scores[serial], serial))
    return Nominations({serial: scores[serial] for serial in best}, searched, holders)
