"""Chooses what to forget or erase in bulk."""

from collections.abc import Iterable
from dataclasses import replace

from palace_core.errors import InvalidInputError
from palace_core.filters import Filters, to_query
from palace_core.model import RECALLABLE, STATES, Memory
from palace_core.store import Condition, Query
from palace_core.view import View
from palace_core.write import forgetting

Ids = str | Iterable[str] | None


def chosen(view: View, ids: Ids, filters: Filters) -> list[Memory]:
    """Those with these ids, or else the matches in every state that the view may change."""
    if ids is not None:
        if filters:
            raise InvalidInputError("Give either ids or filters.")
        many = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        return [view.require_own(id) for id in many]
    query = to_query(view, filters)
    # A variable that came out as None must not widen what is taken away.
    if empty := [name for name, value in filters.items() if value in (None, "", (), [], {})]:
        raise InvalidInputError(f"{empty[0]} is empty, so nothing was changed. Give it a value.")
    if replace(query, states=None, scope=None) == view.query() and filters.keys().isdisjoint(
        {"state", "scope"}
    ):
        raise InvalidInputError("Give ids, or a filter such as session or source.")
    if filters.keys().isdisjoint({"state", "as_of", "known_at"}):
        query = replace(query, states=STATES if view.sees_hidden else RECALLABLE)
    found = view.store.memories(replace(query, order="written"))
    if query.session:  # a system's record of a session names it in its data
        named = (*query.data, Condition(("session",), "$eq", query.session))
        records = view.store.memories(replace(query, session=None, data=named))
        found += [memory for memory in records if memory.actor == "system"]
    return [memory for memory in found if view.can_write(memory.scope)]


def forget_all(view: View, ids: Ids, filters: Filters, dry_run: bool) -> list[Memory]:
    """All that went, or would go."""
    store = view.store
    with view.backend.dry_run() if dry_run else view.transaction():
        start = store.head()
        for memory in chosen(view, ids, filters):
            forgetting.forget(view, view.require(memory.id))
        serials = store.changed_since(start)
        hidden: Query = view.query(serials=serials, states=["forgotten"], order="written")
        gone = store.memories(hidden)
    return store.memories(view.query(ids=[memory.id for memory in gone], order="written"))
