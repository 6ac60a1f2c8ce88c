"""BM25 keyword search on tantivy. Palace makes the terms; tantivy only counts and finds them."""

from __future__ import annotations

import threading
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from palace_core import UnavailableError
from palace_core.plugin import (
    TERMS_VERSION,
    Batch,
    Cursor,
    Index,
    Nominations,
    Question,
    Scoped,
    Site,
    boundary,
    hookimpl,
    terms_of,
)
from palace_providers.indexes.generations import Generations, Manifest, may_be_damage

if TYPE_CHECKING:
    import tantivy

_WRITER_MEMORY = 32 * 2**20


def _number(scope: str) -> int:
    """Two scopes may share one, as Palace filters what an index nominates."""
    return zlib.crc32(scope.encode())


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


class Bm25Index(Index):
    name = "bm25"

    def __init__(self, site: Site) -> None:
        self._generations = Generations(site.folder / self.name, f"2/{TERMS_VERSION}")
        self._opened: tuple[Manifest, tantivy.Index] | None = None
        self._lock = threading.Lock()

    def cursor(self) -> Cursor:
        return self._generations.cursor()

    def search(self, question: Question, limit: int, among: Collection[int] | None) -> Nominations:
        from tantivy import Occur, Query

        manifest = self._generations.current()
        if manifest is None or not question.terms:
            return Nominations()
        with self._using(manifest) as index:
            schema, searcher = index.schema, index.searcher()
            holders = +Counter({term: searcher.doc_freq("terms", term) for term in question.terms})
            terms = {term: Query.term_query(schema, "terms", term, "freq") for term in holders}
            query = Query.boolean_query([(Occur.Should, term) for term in terms.values()])
            searched = searcher.num_docs
            if isinstance(among, Scoped):
                # A scope is searched as if it were the whole store: others' words do not count.
                scopes = (
                    Query.term_query(schema, "scope", _number(s), "basic") for s in among.scopes
                )
                inside = Query.boolean_query([(Occur.Should, scope) for scope in scopes])
                counts = {t: _count(searcher, _within(q, inside)) for t, q in terms.items()}
                holders, searched = +Counter(counts), _count(searcher, inside)
                query = _within(query, inside)
            elif among is not None:
                query = _within(query, Query.term_set_query(schema, "serial", [*among]))
            if not holders:
                return Nominations(searched=searched)
            hits = searcher.search(query, min(limit, searcher.num_docs + 1), count=False).hits
            serials = searcher.fast_field_values("serial", [address for _, address in hits])
            return Nominations(
                {int(serial or 0): score for serial, (score, _) in zip(serials, hits, strict=True)},
                searched,
                holders,
            )

    def apply(self, batch: Batch) -> None:
        from tantivy import Document

        manifest = self._generations.current() or self._begin()
        if not (changed := batch.changed):
            self._generations.save(replace(manifest, cursor=batch.cursor))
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
                        document = Document()
                        document.add_integer("serial", memory.serial)
                        for number in _numbers_above(memory.scope):
                            document.add_integer("scope", number)
                        document.add_text("terms", " ".join(terms_of(memory.keyword_text)))
                        writer.add_document(document)
                writer.commit()
            finally:
                writer.wait_merging_threads()  # which also frees tantivy's own lock
        self._generations.save(replace(manifest, cursor=batch.cursor))

    def serials(self) -> set[int]:
        from tantivy import Query

        if (manifest := self._generations.current()) is None:
            return set()
        with self._using(manifest) as index:
            searcher = index.searcher()
            hits = searcher.search(Query.all_query(), searcher.num_docs + 1, count=False).hits
            found = searcher.fast_field_values("serial", [address for _, address in hits])
            return {int(serial or 0) for serial in found}

    def reset(self) -> None:
        self._opened = None
        self._generations.destroy()

    def _begin(self) -> Manifest:
        import tantivy

        schema = tantivy.SchemaBuilder()
        schema.add_integer_field("serial", indexed=True, fast=True)
        schema.add_integer_field("scope", indexed=True)
        schema.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        manifest = self._generations.begin()
        tantivy.Index(schema.build(), str(self._generations.path(manifest)))
        return manifest

    @contextmanager
    def _using(self, manifest: Manifest) -> Iterator[tantivy.Index]:
        with boundary() as fault:
            yield self._open(manifest)
        if fault:
            self._opened = None
            if may_be_damage(fault.error):
                self._generations.abandon(manifest)
            raise UnavailableError(f"Its files could not be used. {fault}")

    def _open(self, manifest: Manifest) -> tantivy.Index:
        import tantivy

        with self._lock:
            seen, index = self._opened or (None, None)
            if index is None or seen is None or seen.generation != manifest.generation:
                index = tantivy.Index.open(str(self._generations.path(manifest)))
                index.config_reader("manual")
            elif seen != manifest:
                index.reload()
            self._opened = manifest, index
            return index


@hookimpl
def register_indexes(register: Callable[[Index], None], site: Site) -> None:
    register(Bm25Index(site))
