"""The route that shows people and things, and what joins them."""

from collections import Counter
from datetime import date, datetime

from palace_core import Entity, Memory, NotFoundError, Palace
from palace_core.plugin import STATEMENT, owner_of
from palace_web.cards import Json, Page, card, paging
from palace_web.catalogue import CURRENT, Catalogue
from palace_web.filters import end_of
from palace_web.relations import YOU, Relation
from palace_web.told import audiences

_DRAWN = 16
_LISTED = 18
_MENTIONS = 20


def graph(
    catalogue: Catalogue,
    who: str = "",
    entity: str | None = None,
    as_of: date | None = None,
    page: Page = 1,
) -> Json:
    """A page of one owner's relations and of their entities, the busiest first."""
    palace, rows = catalogue.palace, catalogue.read()
    view = palace.within(who) if who else palace
    moment = end_of(palace, as_of) or palace.now()
    records = rows.where(kind="entity", state=list(CURRENT))
    records = records.having("scope", lambda scope: owner_of(scope) == who)
    relations = _distinct([each for each in catalogue.relations() if each.owner == who], moment)
    degree = Counter(name for each in relations for name in (each.subject, each.object))
    kinds = {each.object: each.kind for each in relations if each.kind}
    first = min((each.since for each in relations), default=None)

    if entity:
        known = view.graph.entity(entity)
        spellings = (known.name, *known.aliases) if known else (entity,)
        its = {name.casefold() for name in spellings}
        relations = [r for r in relations if its & {r.subject.casefold(), r.object.casefold()}]
        named = (name for name in degree if name.casefold() in its)
        if not (name := known.name if known else next(named, None)):
            raise NotFoundError("No person or thing has that name.")
        names = [name]
    else:
        stored = (m.text for m in records.memories("newest") if "merged_into" not in m.data)
        linked = (name for name, _ in degree.most_common())
        names = list(dict.fromkeys([*linked, *stored]))

    relations.sort(key=lambda r: (not r.holds_at(moment), -degree[r.subject] - degree[r.object]))
    pages = max(-(-len(relations) // _DRAWN), -(-len(names) // _LISTED))
    pager, before = paging(pages, page, 1)
    listed = names if entity else names[before * _LISTED :][:_LISTED]

    def about(name: str) -> Json:
        known = view.graph.entity(name)
        if known:
            found = view.graph.mentions(known.name, limit=_MENTIONS)
        else:  # only statements name it. A search for each name of a list would take too long
            ids = [each.id for each in relations if name in (each.subject, each.object)]
            found = _said_of(view, name, ids[:_MENTIONS] if entity else ids[:1], bool(entity))
        found = [memory for memory in found if owner_of(memory.scope) == who]
        described = _described(name, known, kinds.get(name), found, in_full=bool(entity))
        return described | {"links": degree[name]}

    return pager | {
        "audiences": [each for each in audiences(rows) if owner_of(each)],
        "links": [_link(each, moment) for each in relations[before * _DRAWN :][:_DRAWN]],
        "link_count": len(relations),
        "entities": list(map(about, listed)),
        "entity_count": len(names),
        "first": first and first.date().isoformat(),
    }


def _distinct(relations: list[Relation], moment: datetime) -> list[Relation]:
    """What was said twice, or said and also linked, is drawn once."""
    best: dict[tuple[str, ...], Relation] = {}
    for each in sorted(relations, key=lambda r: (r.holds_at(moment), r.is_approved, r.since)):
        best[each.subject.casefold(), each.relation, each.object.casefold()] = each
    return list(best.values())[::-1]


def _link(relation: Relation, moment: datetime) -> Json:
    names = ("id", "subject", "relation", "object", "is_approved")
    return {name: getattr(relation, name) for name in names} | {
        "since": relation.since.isoformat(),
        "until": relation.until and relation.until.isoformat(),
        "holds": relation.holds_at(moment),
    }


def _described(
    name: str, known: Entity | None, kind: str | None, found: list[Memory], in_full: bool
) -> Json:
    said = [memory for memory in found if memory.kind == STATEMENT]
    mentions = [memory for memory in found if memory.kind != STATEMENT]
    return {
        "name": name,
        "id": known and known.memory.id,
        "kind": known.kind if known and known.kind != "thing" else kind,
        "aliases": known.aliases if known else (),
        "count": len(mentions) if known else 0,
        "has_more": len(found) >= _MENTIONS,
        "scopes": list(dict.fromkeys(memory.scope for memory in found)),
        "said": list(map(card, said if in_full else (said or mentions)[:1])),
        "mentions": list(map(card, mentions)) if in_full else [],
    }


def _said_of(view: Palace, name: str, statements: list[str], searches: bool) -> list[Memory]:
    """Those statements, and with a search whatever else has the name, the newest first."""
    found = set(filter(None, map(view.get, statements)))
    if searches and name != YOU:
        hits = view.recall(name, _MENTIONS)
        found |= {hit.memory for hit in hits if name.casefold() in hit.memory.text.casefold()}
    return sorted(found, key=lambda memory: (memory.at, memory.serial), reverse=True)
