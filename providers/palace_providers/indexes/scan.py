"""Keyword search straight from the store. It needs no files, so it can stand in for BM25."""

from collections import Counter
from collections.abc import Callable, Collection
from heapq import nlargest

from palace_core.plugin import (
    RECALLABLE,
    Batch,
    Cursor,
    Index,
    Nominations,
    Query,
    Question,
    Site,
    bm25,
    hookimpl,
    terms_of,
)


class KeywordScan(Index):
    name = "scan"
    standby = True

    def __init__(self, site: Site) -> None:
        self._store = site.store

    def search(self, question: Question, limit: int, among: Collection[int] | None) -> Nominations:
        wanted = set(question.terms)
        matches: dict[int, tuple[Counter[str], int]] = {}
        searched = total_length = 0
        # A list of serials is read once: paging would send all of it again for every page.
        everything = Query(areas=question.areas, serials=among, states=RECALLABLE, searchable=True)
        read = self._store.stream if among is None else self._store.memories
        for memory in read(everything):
            terms = terms_of(memory.keyword_text)
            searched += 1
            total_length += len(terms)
            if counts := Counter(filter(wanted.__contains__, terms)):
                matches[memory.serial] = counts, len(terms)

        frequencies = Counter(term for counts, _ in matches.values() for term in counts)
        rarities = {term: bm25.rarity(holders, searched) for term, holders in frequencies.items()}
        scores = {
            serial: sum(
                rarities[term] * bm25.strength(count, length * searched / total_length)
                for term, count in counts.items()
            )
            for serial, (counts, length) in matches.items()
        }
        best = nlargest(limit, scores, key=lambda serial: (scores[serial], serial))
        return Nominations({serial: scores[serial] for serial in best}, searched, frequencies)

    def cursor(self) -> Cursor:
        return self._store.head()

    def apply(self, batch: Batch) -> None:
        """It holds nothing, and so is never behind."""

    def reset(self) -> None:
        """It holds nothing."""


@hookimpl
def register_indexes(register: Callable[[Index], None], site: Site) -> None:
    register(KeywordScan(site))
