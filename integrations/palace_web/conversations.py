"""The routes that group memories by their conversation, or by the file that they came from."""

import re
from dataclasses import replace
from datetime import UTC, datetime

from palace_core import Memory, Palace
from palace_providers.work import hand_over
from palace_providers.work.entries import SESSION, key_of
from palace_web.cards import Json, Page, card, page_of, paging
from palace_web.catalogue import CURRENT, Catalogue, Rows
from palace_web.filters import NONE, Filters
from palace_web.memories import PAGE, choices

_GROUPS = 20
_TURN = 1500
_PART = re.compile(r"(?:^| \| )(Task|Branch|Open|Files|Last asked|Result|Committed): ")


def conversations(catalogue: Catalogue, filters: Filters = NONE, page: Page = 1) -> Json:
    """Those with a turn that passes the filters, each counted whole."""
    palace, rows = catalogue.palace, catalogue.read().with_a("conversation")
    found = filters.apply(palace, rows).groups("conversation")
    pager, offset = paging(len(found), page, _GROUPS)
    current = rows.where(state=list(CURRENT))
    shown = [
        _about(palace, current.where(conversation=(scope, session)), scope, session)
        for scope, session in found[offset : offset + _GROUPS]
    ]
    return choices(palace, rows, filters) | pager | {"conversations": shown}


def conversation(
    catalogue: Catalogue, session: str, scope: str = "", turn: str = "", page: Page | None = None
) -> Json:
    """With no page, the one that has that turn."""
    palace = catalogue.palace
    rows = Filters(scope=scope, exact=True, session=session).apply(palace, catalogue.read())
    if page is None:
        hit, serials = palace.get(turn) if turn else None, rows.serials("position")
        page = 1 + (serials.index(hit.serial) // PAGE if hit and hit.serial in serials else 0)
    pager, found = page_of(rows, "position", page, PAGE)
    turns = [card(each, length=_TURN) for each in found]
    return _about(palace, rows, scope, session) | pager | {"memories": turns}


def _about(palace: Palace, turns: Rows, scope: str, session: str) -> Json:
    about = {"scope": scope, "session": session, **_extent(turns)}
    about["turn_count"] = len(turns) - len(
        turns.where(actor="system").having("kind", "turn".__ne__)
    )
    for first in turns.memories("position", limit=1):
        parts = hand_over_of(palace, first, session)
        title = first.headings[0] if first.headings else parts.pop("Task", first.text[:200])
        return about | {"title": title, "hand_over": parts, "source": first.source}
    return about


def hand_over_of(palace: Palace, memory: Memory, session: str) -> dict[str, str]:
    """What the next agent would be told of the session, part by part."""
    view = palace.within(memory.scope) if memory.scope else palace
    record = view.latest(SESSION, key_of(session))
    told = hand_over.in_full(view, record or replace(memory, text="", data={"session": session}))
    parts = _PART.split(told.text)[1:]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def sources(catalogue: Catalogue, filters: Filters = NONE, page: Page = 1) -> Json:
    palace, rows = catalogue.palace, catalogue.read().with_a("source")
    passing = filters.apply(palace, rows)
    found = passing.groups("source")
    pager, offset = paging(len(found), page, _GROUPS)

    def about(source: str) -> Json:
        own = passing.where(source=source)
        opening = [each.text[:200] for each in own.memories("written", limit=1)]
        where = {"kinds": list(own.tally("kind")), "scopes": list(own.tally("scope", 3))}
        return {"source": source, "opening": "".join(opening), **where, **_extent(own)}

    shown = list(map(about, found[offset : offset + _GROUPS]))
    return choices(palace, rows, filters) | pager | {"sources_shown": shown}


def _extent(rows: Rows) -> Json:
    times = rows.values("at")
    ends = {"first": times.min(), "last": times.max()} if len(times) else {}
    moments = {name: datetime.fromtimestamp(at, UTC).isoformat() for name, at in ends.items()}
    return {"count": len(times), **moments}
