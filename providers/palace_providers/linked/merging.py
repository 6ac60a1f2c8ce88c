"""Merges the hits of linked palaces with those of the user's store."""

from collections.abc import Iterator
from dataclasses import replace

from palace_core import Hit, Hits
from palace_core.plugin import query_terms, terms_of
from palace_core.text import normalise


def merged(own: Hits, answers: list[Hits], query: str, k: int, notes: list[str]) -> Hits:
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
