"""BM25 keyword search on tantivy. Palace makes the terms; tantivy only counts and finds them."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from heapq import nlargest
from itertools import accumulate, chain
from math import ceil
from pathlib import Path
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
    remove_folder,
    terms_of,
)
from palace_core.plugin import Query as StoreQuery
from palace_providers.indexes.folder import LocalIndex, Manifest, may_be_damage
from palace_providers.indexes.shards import (
    MOST_RECENT,
    OWNERS,
    RECENT,
    may_hold,
    number_of,
    remove_unused_segments,
    shard_of,
)

if TYPE_CHECKING:
    import tantivy

_WRITER_MEMORY = 32 * 2**20
_REPEATS = {"terms": 1, "twice": 2, "often": 4}
"""Each of these fields has the terms that a text uses at least so many times."""
_LENGTH_SCALE = 16
"""Tantivy's weights are from 1 up, so each is stored this many times too large."""


@lru_cache(maxsize=256)
def _numbers_above(scope: str) -> list[int]:
    """Its own number, and those of the scopes that it is under."""
    return [*map(number_of, accumulate(scope.split("/"), "{}/{}".format))]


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
        return Query.term_query(schema, "scope", number_of(scope), "basic")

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


def _write(index: tantivy.Index, gone: Collection[int] | None, new: Sequence[Memory]) -> None:
    """With None for `gone`, everything goes."""
    writer = index.writer(_WRITER_MEMORY, num_threads=1)
    try:
        if gone is None:
            writer.delete_all_documents()
        for serial in gone or ():
            writer.delete_documents_by_term("serial", serial)
        for memory in new:
            writer.add_document(_document(memory))
        writer.commit()
    finally:
        writer.wait_merging_threads()  # which also frees tantivy's own lock


class Bm25Index(LocalIndex):
    """The default keyword index."""

    name = "bm25"

    def __init__(self, site: Site) -> None:
        super().__init__(site, f"4/{TERMS_VERSION}")
        self._opened: dict[int, tuple[Manifest, tantivy.Index]] = {}
        self._lock = threading.Lock()

    def search(self, question: Question, limit: int, among: Collection[int] | None) -> Nominations:
        from tantivy import Occur, Query

        manifest, areas = self._folder.current(), question.areas
        if manifest is None or not question.terms:
            return Nominations()
        if not (shards := [n for n in manifest.shards if any(may_hold(n, a) for a in areas)]):
            return Nominations()
        with self._using(manifest):
            indexes = [self._open(manifest, shard) for shard in shards]
            schema, searchers = indexes[0].schema, [index.searcher() for index in indexes]
            inside = None if areas == EVERYWHERE else _inside(schema, areas)
            holders, searched = Counter[str](), 0
            for searcher in searchers:
                searched += _count(searcher, inside) if inside else searcher.num_docs
                for term in question.terms:
                    if count := searcher.doc_freq("terms", term):
                        holds = Query.term_query(schema, "terms", term, "basic")
                        holders[term] += (
                            _count(searcher, _within(holds, inside)) if inside else count
                        )
            if not (holders := +holders):
                return Nominations(searched=searched)
            if is_whole := not inside and len(shards) == 1:  # so tantivy's own counts are right
                terms = (Query.term_query(schema, "terms", term, "freq") for term in holders)
                query = Query.boolean_query([(Occur.Should, term) for term in terms])
            else:
                query = _by_rarity(schema, holders, searched)
            query = _within(query, inside) if inside else query
            if among is not None and not isinstance(among, Scoped):
                query = _within(query, Query.term_set_query(schema, "serial", [*among]))
            if is_whole:
                return Nominations(_scores(searchers[0], query, limit), searched, holders)
            found = (_best_by_weight(searcher, query, limit).items() for searcher in searchers)
            best = nlargest(limit, chain.from_iterable(found), key=lambda pair: pair[::-1])
            return Nominations(dict(best), searched, holders)

    def apply(self, batch: Batch) -> None:
        manifest = self._folder.current() or self._add_shard(self._folder.begin(), OWNERS)
        changed = batch.changed
        wanted = [m for m in batch.memories if m.serial in changed and m.belongs_in_indexes]
        new: dict[int, list[Memory]] = defaultdict(list)
        old: dict[int, set[int]] = defaultdict(set, {RECENT: changed})
        for event in batch.events:
            # Once a scope has been emptied, its events no longer name it.
            for shard in manifest.shards if event.scope is None else [shard_of(event.scope)]:
                old[shard] |= {event.serial} & changed
        with self._using(manifest):
            guests = sum(shard_of(memory.scope) != OWNERS for memory in wanted)
            recent = self._held(manifest, RECENT) if guests else set()
            if is_full := len(recent) + guests > MOST_RECENT:
                wanted += self._stored(recent - changed)
                old[RECENT] = recent | changed
            for memory in wanted:
                old[shard := shard_of(memory.scope)].add(memory.serial)
                new[shard if is_full or shard == OWNERS else RECENT].append(memory)
            for shard in new.keys() - manifest.shards:
                manifest = self._add_shard(manifest, shard)
            for shard in old.keys() & set(manifest.shards) - {RECENT}:
                self._replace(manifest, shard, old[shard], new[shard])
            if is_full:  # readers must find them in their new places before they leave the old
                manifest = self._announce(manifest)
            if RECENT in manifest.shards:
                self._replace(manifest, RECENT, old[RECENT], new[RECENT])
        self._folder.save(manifest, batch.cursor)

    def drop(self, serials: Collection[int]) -> None:
        if (manifest := self._folder.current()) is None:
            return self.reset()
        in_use = {self._path(manifest, shard) for shard in manifest.shards}
        for folder in set(self._root.glob("*/*/")) - in_use:
            remove_folder(folder)
        for shard in manifest.shards:
            if self._mentions(manifest, shard, serials):
                if shard == OWNERS:  # which may be too large to wait for
                    return self.reset()
                index = self._open(manifest, shard)
                _write(index, None, self._stored(self._held(manifest, shard)))
                index.reload()
            remove_unused_segments(self._path(manifest, shard))
        self._announce(manifest)
        return None

    def serials(self) -> set[int]:
        if (manifest := self._folder.current()) is None:
            return set()
        with self._using(manifest):
            return set().union(*(self._held(manifest, shard) for shard in manifest.shards))

    def _replace(self, manifest: Manifest, shard: int, old: set[int], new: list[Memory]) -> None:
        if (gone := self._mentions(manifest, shard, old)) or new:
            _write(self._open(manifest, shard), gone, new)

    def _mentions(self, manifest: Manifest, shard: int, serials: Collection[int]) -> list[int]:
        """Those that its files have, even if marked as deleted."""
        searcher = self._latest(manifest, shard)
        return [serial for serial in serials if searcher.doc_freq("serial", serial)]

    def _held(self, manifest: Manifest, shard: int) -> set[int]:
        from tantivy import Query

        if shard not in manifest.shards:
            return set()
        searcher = self._latest(manifest, shard)
        return set(_scores(searcher, Query.all_query(), searcher.num_docs + 1))

    def _latest(self, manifest: Manifest, shard: int) -> tantivy.Searcher:
        index = self._open(manifest, shard)
        index.reload()  # a writer may have died between its commit and its manifest
        return index.searcher()

    def _stored(self, serials: Collection[int]) -> list[Memory]:
        found = self._store.memories(StoreQuery(serials=serials))
        return [memory for memory in found if memory.belongs_in_indexes]

    def _announce(self, manifest: Manifest) -> Manifest:
        """Have readers open the shards again, though the cursor has not moved."""
        manifest = replace(manifest, size=manifest.size + 1)
        self._folder.save(manifest, manifest.cursor)
        return manifest

    def _unload(self) -> None:
        self._opened = {}

    def _path(self, manifest: Manifest, shard: int) -> Path:
        return self._folder.path(manifest) / ("" if shard == OWNERS else str(shard))

    def _add_shard(self, manifest: Manifest, shard: int) -> Manifest:
        import tantivy

        schema = tantivy.SchemaBuilder()
        schema.add_integer_field("serial", indexed=True, fast=True)
        schema.add_integer_field("scope", indexed=True)
        schema.add_float_field("brevity", fast=True)
        for field in _REPEATS:
            schema.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
        remove_folder(folder := self._path(manifest, shard))
        folder.mkdir(mode=0o700)
        tantivy.Index(schema.build(), str(folder))
        return replace(manifest, shards=[*manifest.shards, shard])

    @contextmanager
    def _using(self, manifest: Manifest) -> Iterator[None]:
        with boundary() as fault:
            yield
        if fault:
            self._unload()
            if may_be_damage(fault.error):
                self._folder.abandon(manifest)
            raise UnavailableError(f"Its files could not be used. {fault}")

    def _open(self, manifest: Manifest, shard: int) -> tantivy.Index:
        import tantivy

        with self._lock:
            seen, index = self._opened.get(shard, (None, None))
            if index is None or seen is None or seen.generation != manifest.generation:
                index = tantivy.Index.open(str(self._path(manifest, shard)))
                index.config_reader("manual")
            elif seen is not manifest and seen != manifest:
                index.reload()
            self._opened[shard] = manifest, index
            return index


@hookimpl
def register_indexes(register: Callable[[Index], None], site: Site) -> None:
    register(Bm25Index(site))
