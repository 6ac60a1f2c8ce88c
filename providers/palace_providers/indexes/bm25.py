"""BM25 keyword search on tantivy. Palace makes the terms; tantivy only counts and finds them."""

from __future__ import annotations

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from heapq import nlargest
from itertools import accumulate
from math import ceil
from typing import TYPE_CHECKING, Any

from palace_core import Memory, UnavailableError
from palace_core.plugin import (
    EVERYWHERE,
    TERMS_VERSION,
    Area,
    Batch,
    Index,
    Nominations,
    Question,
    Scoped,
    Site,
    bm25,
    boundary,
    hookimpl,
    terms_of,
)
from palace_providers.indexes.folder import LocalIndex, Manifest, may_be_damage

if TYPE_CHECKING:
    import tantivy

_WRITER_MEMORY = 32 * 2**20
_REPEATS = {"terms": 1, "twice": 2, "often": 4}
"""Each of these fields has the terms that a text uses at least so many times."""
_LENGTH_SCALE = 16
"""Tantivy's weights are from 1 up, so each is stored this many times too large."""


def _number(scope: str) -> int:
    return int.from_bytes(hashlib.sha256(scope.encode()).digest()[:8], signed=True)


@lru_cache(maxsize=256)
def _numbers_above(scope: str) -> list[int]:
    """Its own number, and those of the scopes that it is under."""
    return [*map(_number, accumulate(scope.split("/"), "{}/{}".format))]


def _within(query: tantivy.Query, allowed: tantivy.Query) -> tantivy.Query:
    from tantivy import Occur, Query

    unscored = Query.const_score_query(allowed, 0)
    return Query.boolean_query([(Occur.Must, query), (Occur.Must, unscored)])


def _count(searcher: tantivy.Searcher, query: tantivy.Query) -> int:
    found: Any = searcher.search(query, 1, count=True)  # its stub leaves `count` out
    return int(found.count)


def _inside(schema: tantivy.Schema, areas: tuple[Area, ...]) -> tantivy.Query:
    from tantivy import Occur, Query

    def under(scope: str) -> Query:
        if not scope:
            return Query.all_query()
        return Query.term_query(schema, "scope", _number(scope), "basic")

    def of(area: Area) -> Query:
        others = ((Occur.MustNot, under(scope)) for scope in area.without)
        return Query.boolean_query([(Occur.Must, under(area.scope)), *others])

    return Query.boolean_query([(Occur.Should, of(area)) for area in areas])


def _by_rarity(schema: tantivy.Schema, holders: Counter[str], searched: int) -> tantivy.Query:
    """BM25 with these counts. Tantivy's own would take its counts and lengths from every scope."""
    from tantivy import Occur, Query

    clauses = []
    for term, count in holders.items():
        fewer = 0
        for field, uses in _REPEATS.items():
            gain = bm25.rarity(count, searched) * (bm25.strength(uses, 1) - bm25.strength(fewer, 1))
            holds = Query.term_query(schema, field, term, "basic")
            # Such fractions add up exactly, in whatever order.
            clauses.append((Occur.Should, Query.const_score_query(holds, ceil(gain * 1024) / 1024)))
            fewer = uses
    return Query.boolean_query(clauses)


def _brevity(length: int) -> float:
    """BM25's slope at the average length, whatever that is, as `weight_by_field` takes it."""
    weight = max(_LENGTH_SCALE * ((length + 4) / 20) ** -0.45, 1)
    return float(2**weight - 2)


def _document(memory: Memory) -> tantivy.Document:
    from tantivy import Document

    document, terms = Document(), terms_of(memory.keyword_text)
    document.add_integer("serial", memory.serial)
    for number in _numbers_above(memory.scope):
        document.add_integer("scope", number)
    document.add_float("brevity", _brevity(len(terms)))
    counts = Counter(terms)
    for field, uses in _REPEATS.items():
        held = terms if uses == 1 else (term for term in counts if counts[term] >= uses)
        document.add_text(field, " ".join(held))
    return document


def _scores(
    searcher: tantivy.Searcher, query: tantivy.Query, limit: int, weight: str | None = None
) -> dict[int, float]:
    limit = min(limit, searcher.num_docs + 1)
    hits = searcher.search(query, limit, count=False, weight_by_field=weight).hits
    serials = searcher.fast_field_values("serial", [address for _, address in hits])
    return {int(serial or 0): score for serial, (score, _) in zip(serials, hits, strict=True)}


def _best_by_weight(
    searcher: tantivy.Searcher, query: tantivy.Query, limit: int
) -> dict[int, float]:
    """The newest among equals. Tantivy's order for those changes as it merges anyone's writes."""
    depth = 2 * limit + 1
    while True:
        found = _scores(searcher, query, depth, "brevity")
        best = nlargest(limit, found, key=lambda serial: (found[serial], serial))
        if len(found) < depth or not best or min(found.values()) < found[best[-1]]:
            return {serial: found[serial] / _LENGTH_SCALE for serial in best}
        depth *= 8


class Bm25Index(LocalIndex):
    """The default keyword index."""

    name = "bm25"

    def __init__(self, site: Site) -> None:
        super().__init__(site, f"3/{TERMS_VERSION}")
        self._opened: tuple[Manifest, tantivy.Index] | None = None
        self._lock = threading.Lock()

    def search(self, question: Question, limit: int, among: Collection[int] | None) -> Nominations:
        from tantivy import Occur, Query

        manifest = self._folder.current()
        if manifest is None or not question.terms:
            return Nominations()
        with self._using(manifest) as index:
            schema, searcher = index.schema, index.searcher()
            holders = +Counter({term: searcher.doc_freq("terms", term) for term in question.terms})
            terms = {term: Query.term_query(schema, "terms", term, "freq") for term in holders}
            is_whole = question.areas == EVERYWHERE
            if is_whole:
                query = Query.boolean_query([(Occur.Should, term) for term in terms.values()])
                searched = searcher.num_docs
            else:
                inside = _inside(schema, question.areas)
                counts = {t: _count(searcher, _within(q, inside)) for t, q in terms.items()}
                holders, searched = +Counter(counts), _count(searcher, inside)
                query = _within(_by_rarity(schema, holders, searched), inside)
            if not holders:
                return Nominations(searched=searched)
            if among is not None and not isinstance(among, Scoped):
                query = _within(query, Query.term_set_query(schema, "serial", [*among]))
            scores = (_scores if is_whole else _best_by_weight)(searcher, query, limit)
            return Nominations(scores, searched, holders)

    def apply(self, batch: Batch) -> None:
        manifest = self._folder.current() or self._begin()
        if not (changed := batch.changed):
            self._folder.save(manifest, batch.cursor)
            return
        with self._using(manifest) as index:
            index.reload()  # a writer may have died between its commit and its manifest
            searcher = index.searcher()
            writer = index.writer(_WRITER_MEMORY, num_threads=1)
            try:
                for serial in changed:
                    if searcher.doc_freq("serial", serial):
                        writer.delete_documents_by_term("serial", serial)
                for memory in batch.memories:
                    if memory.serial in changed and memory.belongs_in_indexes:
                        writer.add_document(_document(memory))
                writer.commit()
            finally:
                writer.wait_merging_threads()  # which also frees tantivy's own lock
        self._folder.save(manifest, batch.cursor)

    def serials(self) -> set[int]:
        from tantivy import Query

        if (manifest := self._folder.current()) is None:
            return set()
        with self._using(manifest) as index:
            searcher = index.searcher()
            return set(_scores(searcher, Query.all_query(), searcher.num_docs + 1))

    def _unload(self) -> None:
        self._opened = None

    def _begin(self) -> Manifest:
        import tantivy

        schema = tantivy.SchemaBuilder()
        schema.add_integer_field("serial", indexed=True, fast=True)
        schema.add_integer_field("scope", indexed=True)
        schema.add_float_field("brevity", fast=True)
        for field in _REPEATS:
            schema.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
        manifest = self._folder.begin()
        tantivy.Index(schema.build(), str(self._folder.path(manifest)))
        return manifest

    @contextmanager
    def _using(self, manifest: Manifest) -> Iterator[tantivy.Index]:
        with boundary() as fault:
            yield self._open(manifest)
        if fault:
            self._opened = None
            if may_be_damage(fault.error):
                self._folder.abandon(manifest)
            raise UnavailableError(f"Its files could not be used. {fault}")

    def _open(self, manifest: Manifest) -> tantivy.Index:
        import tantivy

        with self._lock:
            seen, index = self._opened or (None, None)
            if index is None or seen is None or seen.generation != manifest.generation:
                index = tantivy.Index.open(str(self._folder.path(manifest)))
                index.config_reader("manual")
            elif seen != manifest:
                index.reload()
            self._opened = manifest, index
            return index


@hookimpl
def register_indexes(register: Callable[[Index], None], site: Site) -> None:
    register(Bm25Index(site))
