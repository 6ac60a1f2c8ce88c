"""The routes that show memories: found, listed, waiting for review, or one in full."""

from collections.abc import Iterable
from typing import Annotated, get_args

from pydantic import Field

from palace_core import InvalidInputError, Memory, Palace
from palace_core.plugin import RECALLABLE, STATEMENT
from palace_providers.features.lookups import was_reworded
from palace_providers.systems.fading.policy import FadingPolicy
from palace_web import places
from palace_web.cards import Json, Page, card, page_of, require, stamp, whole
from palace_web.catalogue import CURRENT, Catalogue, Order, Queue, Rows
from palace_web.filters import NONE, Filters
from palace_web.messages import for_people

PAGE = 50
MOST_SELECTED = 10_000
QUEUES: tuple[Queue, ...] = get_args(Queue)

_MOST_HITS = 1000
_REVIEW_PAGE = 20
_SOURCES = 100
_RELATED = 30
"""Of a memory's versions, events and origins, the last this many are sent."""


def choices(palace: Palace, rows: Rows, filters: Filters) -> Json:
    """What each filter offers, counted as the list would be if that were chosen."""
    anywhere = filters.but(scope="", exact=False, session=None).apply(palace, rows)
    any_kind = filters.but(kind=None).in_any_state(palace, rows)
    kinds = filters.but(kind=None).apply(palace, rows).tally("kind")
    if not filters.queue:  # some kinds are listed only when they are asked for
        states = list(CURRENT) if filters.state == "current" else filters.state
        kinds |= any_kind.where(state=states).tally("kind")
    return {
        "wings": places.wings(palace, anywhere.tally("scope")),
        "kinds": list(kinds),
        "sources": list(filters.but(source=None).apply(palace, rows).tally("source", _SOURCES)),
        "is_empty": not len(rows),
    }


def search(
    catalogue: Catalogue,
    query: str,
    filters: Filters = NONE,
    k: Annotated[int, Field(ge=1, le=_MOST_HITS)] = 20,
    verbatim: bool = False,
) -> Json:
    palace = catalogue.palace
    hits = palace.recall(query, k, exact=verbatim, **filters.for_recall(palace))
    found = [card(h.memory, h.excerpt) | {"score": h.score, "why": dict(h.why)} for h in hits]
    notes = [for_people(palace, note) for note in hits.notes if not note.startswith("Nothing")]
    return choices(palace, catalogue.read(), filters) | {"memories": found, "notes": notes}


def browse(
    catalogue: Catalogue, filters: Filters = NONE, page: Page = 1, order: Order = "newest"
) -> Json:
    palace, rows = catalogue.palace, catalogue.read()
    pager, found = page_of(filters.apply(palace, rows), order, page, PAGE)
    return choices(palace, rows, filters) | pager | {"memories": list(map(card, found))}


def matching(
    catalogue: Catalogue, filters: Filters = NONE, query: str = "", verbatim: bool = False
) -> dict[str, str]:
    """The stamps of all that match now. What arrives later is not swept up with them."""
    palace = catalogue.palace
    if query.strip():
        k = MOST_SELECTED + 1 if verbatim else _MOST_HITS
        hits = palace.recall(query, k, exact=verbatim, **filters.for_recall(palace))
        found = [hit.memory for hit in hits if not hit.memory.linked]
    else:
        everything = catalogue.read()
        rows = filters.apply(palace, everything)
        if filters.session:  # with the records of its work
            rows |= everything.where(record_of=(filters.scope, filters.session), state=[*CURRENT])
        found = rows.memories("written", limit=MOST_SELECTED + 1)
    if len(found) > MOST_SELECTED:
        raise InvalidInputError(
            f"More than {MOST_SELECTED:,} match. Narrow the filters, and take a part at a time."
        )
    return {memory.id: stamp(memory) for memory in found}


def decisions(catalogue: Catalogue, filters: Filters = NONE, page: Page = 1) -> Json:
    palace, filters = catalogue.palace, filters.but(kind="decision", history=True)
    rows = catalogue.read().where(reworded=False)
    pager, found = page_of(filters.apply(palace, rows), "newest", page, PAGE)

    def entry(memory: Memory) -> Json:
        earlier = palace.get(memory.supersedes) if memory.supersedes else None
        reverses = earlier if earlier and earlier.superseded_by == memory.id else None
        later = _reversal_of(palace, memory)
        return card(memory) | {
            "reversed_by": later and card(later),
            "reverses": card(reverses) if reverses and not memory.is_rewording else None,
        }

    return choices(palace, rows, filters) | pager | {"memories": list(map(entry, found))}


def _reversal_of(palace: Palace, decision: Memory) -> Memory | None:
    """What took its place, as that is worded today."""
    later = palace.get(decision.superseded_by) if decision.superseded_by else None
    while later and later.superseded_by and was_reworded(palace, later):
        later = palace.get(later.superseded_by)
    return later if later and later.state in RECALLABLE else None


def review(catalogue: Catalogue, filters: Filters = NONE, page: Page = 1) -> Json:
    """Whole memories, as nobody should approve what they have seen only a part of."""
    palace, rows = catalogue.palace, catalogue.read()
    counts = filters.in_any_state(palace, rows).tally("queue")
    filters = filters.but(queue=filters.queue or next(filter(counts.get, QUEUES), QUEUES[0]))

    def waiting(memory: Memory) -> Json:
        rival = memory.conflicts_with or memory.supersedes
        found = palace.get(rival) if rival else None
        return whole(memory) | {"rival": found and whole(found)}

    pager, found = page_of(filters.apply(palace, rows), "written", page, _REVIEW_PAGE)
    shown = {"queue": filters.queue, "waiting": counts, "memories": list(map(waiting, found))}
    return choices(palace, rows, filters) | pager | shown


def memory(catalogue: Catalogue, id: str) -> Json:
    palace = catalogue.palace
    found = require(palace, id)
    if found.linked:  # its past and its neighbours are in another palace
        return {"memory": whole(found)}

    def cards(memories: Iterable[Memory | None]) -> list[Json]:
        return [card(each) for each in memories if each]

    versions = palace.history(id, include_forgotten=True)
    derived = palace.list(derived_from=id, limit=_RELATED)
    origins = [palace.get(each) for each in found.derived_from[-_RELATED:]]
    said_in = origins[0] if found.kind == STATEMENT and origins else None
    return {
        "memory": whole(found),
        "conversation": cards(palace.neighbours((said_in or found).id)),
        "turn": (said_in or found).id,
        "versions": cards(versions[-_RELATED:]),
        "version_count": len(versions),
        "events": [event.to_dict() for event in palace.events(id)[-_RELATED:]],
        "origins": cards(origins),
        "derived": cards(derived),
        "retention": FadingPolicy(palace).measure(found).retrievability,
    }
