"""Keyword search straight from the store. It needs no files, so it can stand in for BM25."""

from collections import Counter
from collections.abc import Callable, Collection

from palace_core.plugin import (
    RECALLABLE,
    Batch,
    Cursor,
    Index,
    Nominations,
    Query,
    Question,
    Site,
    hookimpl,
    terms_of,
)
from palace_providers.indexes.scoring import best_matches


class KeywordScan(Index):
    """Answers for the memories that no other keyword index holds yet."""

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
        return best_matches(matches, searched, lambda n: n * searched / total_length, limit)

    def cursor(self) -> Cursor:
        return self._store.head()

    def apply(self, batch: Batch) -> None:
        """It holds nothing, and so is never behind."""

    def reset(self) -> None:
        """It holds nothing."""


@hookimpl
def register_indexes(register: Callable[[Index], None], site: Site) -> None:
    register(KeywordScan(site))
