"""Reads linked palaces beside the user's store. A view with no link goes straight through."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from palace_core.clock import hurried, time_left
from palace_core.linked.links import LinkFollower, Links
from palace_core.model import Memory
from palace_core.plugins import boundary
from palace_core.recall.hits import Hit, Hits
from palace_core.recall.retriever import Retriever
from palace_core.store import Query
from palace_core.text import normalise
from palace_core.view import View

_SECONDS = 4.5
"""For all of a view's links together, which leaves time to rank within five."""
_LEAST_SECONDS = 0.5
_ON_WAKING = 8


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
    if not (followers := links.read_by(view)):
        return own
    notes: list[str] = []
    there = replace(allowed, without_serials=())  # a serial means nothing in another store
    with hurried(_SECONDS):
        answers = [search(*beside, there) for beside in _replicas(view, followers, notes)]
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
        besides = _replicas(view, links.read_by(view), [])
        found = {m.id: m for _, each in besides for m in each.store.memories(matches)}
    return list(found.values())


def on_waking(links: Links, view: View, shown: Collection[str]) -> list[Memory | str]:
    """What the project's palace adds to the texts `shown`. The shared one is only searched."""
    view, notes = replace(view, reads_shared=False), list[str]()
    newest = view.query(states=["active"], order="newest", limit=_ON_WAKING)
    wanted = (
        replace(newest, important=True, order="important"),
        replace(newest, kinds=["rule", "preference", "decision"]),
        newest,
    )
    found: dict[str, Memory] = {}
    with hurried(_SECONDS):
        for _, beside in _replicas(view, links.read_by(view), notes):
            for memory in (m for each in wanted for m in beside.store.memories(each)):
                found.setdefault(normalise(memory.text), memory)
    known = set(map(normalise, shown)) if found else set()
    return [*notes, *[memory for text, memory in found.items() if text not in known][:_ON_WAKING]]


def _replicas(
    view: View, followers: list[LinkFollower], notes: list[str]
) -> Iterator[tuple[Retriever, View]]:
    """The same reach, in each linked palace that answers and holds anything of others."""
    for follower in followers:
        with boundary() as fault:
            replica = follower.refreshed(max(time_left(_SECONDS) - _LEAST_SECONDS, _LEAST_SECONDS))
        if fault:
            notes.append(f"The {follower.link.kind} palace was skipped: {fault}")
        elif replica.store.first(view.query()):
            beside = replace(view, backend=replica.engine.backend, project=None, reads_shared=False)
            yield replica.engine.retriever(beside), beside
