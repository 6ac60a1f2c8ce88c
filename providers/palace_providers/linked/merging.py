"""Reads linked palaces beside the user's store. A view with no link goes straight through."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from palace_core.clock import hurried
from palace_core.model import Memory
from palace_core.recall.hits import Hit, Hits
from palace_core.recall.retriever import Retriever
from palace_core.services.links import Links
from palace_core.store import Query
from palace_core.text import normalise
from palace_core.view import View

_SECONDS = 4.5
"""For all of a view's links together, which leaves time to rank within five."""


def merged(
    links: Links,
    retriever: Retriever,
    view: View,
    query: str,
    k: int,
    allowed: Query,
    search: Callable[[Retriever, View, Query], Hits],
) -> Hits:
    """Run one search in the user's store and in each linked one."""
    own = search(retriever, view, allowed)
    if not links.are_read_by(view):
        return own
    notes: list[str] = []
    there = replace(allowed, without_serials=())  # a serial means nothing in another store
    with hurried(_SECONDS):
        answers = [search(*beside, there) for beside in links.sources(view, notes)]
    for answer in (*answers, own):  # the last note of an empty answer says that it is empty
        notes += answer.notes if answer else answer.notes[:-1]
    if not any(answers):
        return Hits(own, dict.fromkeys([*notes, *own.notes]))
    # The user's own wording wins, and otherwise the first store's.
    seen = {normalise(hit.memory.text) for hit in own}
    hits: list[Hit] = []
    for weighed in _comparable(query, [own, *answers]):
        hits += [h for h in weighed if not h.memory.linked or normalise(h.memory.text) not in seen]
        seen |= {normalise(hit.memory.text) for hit in weighed}
    return Hits(sorted(hits, key=lambda hit: -hit.score)[:k], dict.fromkeys(notes))


def _comparable(query: str, answers: list[Hits]) -> Iterator[list[Hit]]:
    """Each store's best gets full marks, so weigh it by how much of the query it holds."""
    from palace_core.recall.terms import query_terms, terms_of

    asked = set(query_terms(query))
    fits = [
        1 + len(asked) / 2 + max((len(asked & {*terms_of(h.excerpt)}) for h in hits[:3]), default=0)
        for hits in answers
    ]
    for hits, fit in zip(answers, fits, strict=True):
        loss = fit / max(fits) - 1
        yield [
            replace(hit, score=hit.score + lost, why={**hit.why, "linked": lost})
            if (lost := loss * abs(hit.score))
            else hit
            for hit in hits
        ]


def with_prefix(links: Links, view: View, prefix: str) -> list[Memory]:
    """The linked memories whose ids begin like this."""
    matches = view.query(id_prefix=prefix.strip().lower(), limit=2)
    with hurried(_SECONDS):
        besides = links.sources(view, [])
        found = {m.id: m for _, each in besides for m in each.store.memories(matches)}
    return list(found.values())
