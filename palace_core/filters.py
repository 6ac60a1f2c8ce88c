"""The filters that `recall`, `list`, `count` and `tally` share."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypedDict, cast, get_args

from palace_core import checks, limits, scopes
from palace_core.checks import When
from palace_core.errors import InvalidInputError
from palace_core.model import CURRENT, RECALLABLE, STANDINGS, STATES, TIERS, Event, MemoryState
from palace_core.store import Condition, Query
from palace_core.store.query import Operator
from palace_core.view import View

OneOrMore = str | Iterable[str] | None


class Filters(TypedDict, total=False):
    """A memory must pass them all. None is the same as leaving one out."""

    scope: str | None
    """This scope, relative to the view, and those under it."""
    exact_scope: bool
    """Not those under it."""
    kind: OneOrMore
    without_kind: OneOrMore
    tier: OneOrMore
    standing: OneOrMore
    state: OneOrMore
    """By default "active" and "archived"."""
    tags: OneOrMore
    """It must have every one."""
    key: str | None
    speaker: str | None
    session: str | None
    source: str | None
    derived_from: OneOrMore
    contains: str | None
    """An exact substring of the text."""
    data: Mapping[str, Any] | None
    """Values in its data: `{"team": "web", "size": {"$gte": 3}, "owner": {"name": "Ada"}}`."""
    searchable: bool | None
    important: bool
    """Its importance is above the usual 0.5."""
    conflicting: bool | None
    """Whether it awaits review for being at odds with another."""
    since: When | None
    until: When | None
    """It happened at or after `since`, and before `until`."""
    as_of: When | None
    """What was true then."""
    known_at: When | None
    """What Palace knew then."""
    history: bool
    """Include what has been superseded."""


def to_query(view: View, filters: Filters) -> Query:
    checks.known_names("filter", filters, Filters.__annotations__)
    given: dict[str, Any] = {name: value for name, value in filters.items() if value is not None}
    fields: dict[str, Any] = {"tags": checks.names("tag", given.get("tags"))}
    for name in given.keys() & {"key", "speaker", "session", "source"}:
        fields[name] = checks.name(name, given[name])
    for name in given.keys() & {"since", "until", "as_of", "known_at"}:
        fields[name] = view.moment(name, given[name])
    if {"since", "until"} <= fields.keys() and fields["since"] > fields["until"]:
        raise InvalidInputError("since is later than until. Swap them.")
    for name, options in (("tier", TIERS), ("standing", STANDINGS), ("state", STATES)):
        if chosen := checks.choices(name, given.get(name), options):
            fields[f"{name}s"] = chosen
    for name in given.keys() & {"searchable", "conflicting"}:
        fields[name] = checks.flag(name, given[name])
    if "derived_from" in given:
        fields["derived_from"] = checks.names("id", given["derived_from"])
    if "contains" in given:
        substring = checks.text("substring", given["contains"], limits.QUERY_CHARACTERS)
        fields["contains"] = checks.repaired(substring)
    if "data" in given:
        fields["data"] = tuple(_conditions((), checks.json_object("data", given["data"])))

    in_the_past = "as_of" in given or "known_at" in given
    history = checks.flag("history", given.get("history", False))
    states: tuple[MemoryState, ...] = RECALLABLE if in_the_past or history else CURRENT
    fields.setdefault("states", states)
    if not set(fields["states"]) <= set(RECALLABLE) and not view.sees_hidden:
        view.require_trust("read what is forgotten or in quarantine")
    scope = scopes.join(view.scope, given.get("scope"))
    return Query(
        areas=view.areas_under(scope) if given.get("scope") else view.areas,
        scope=scope if given.get("exact_scope") else None,
        kinds=checks.names("kind", given.get("kind")) or None,
        without_kinds=checks.names("kind", given.get("without_kind")),
        important=checks.flag("important", given.get("important", False)),
        in_force=in_the_past and not history,
        **fields,
    )


class LogFilters(TypedDict, total=False):
    """The filters of `Palace.log`."""

    scope: str | None
    without_kind: OneOrMore
    since: When | None
    until: When | None
    """When the change was made."""


def read_log(view: View, limit: int, offset: int, filters: LogFilters) -> list[Event]:
    checks.known_names("filter", filters, LogFilters.__annotations__)
    query = replace(to_query(view, cast(Filters, filters)), states=None)
    subjects = replace(query, since=None, until=None)
    page = checks.count("limit", limit), checks.count("offset", offset)
    return view.store.latest_events(subjects, query.since, query.until, *page)


def _conditions(path: tuple[str, ...], wanted: object) -> Iterable[Condition]:
    if not isinstance(wanted, dict) or (path and not wanted):
        yield Condition(path, "$eq", wanted)
        return
    for name, value in wanted.items():
        if path and name.startswith("$"):
            yield Condition(path, checks.choice("comparison", name, get_args(Operator)), value)
        else:
            yield from _conditions((*path, name), value)
