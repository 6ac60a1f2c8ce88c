"""A write whose arguments have been checked, on its way to the store."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypedDict

from palace_core import checks, limits
from palace_core.checks import When
from palace_core.errors import InvalidInputError, NotAllowedError
from palace_core.model import STANDINGS, TIERS, Actor, Standing, Tier, assemble, outranks
from palace_core.view import View
from palace_core.write.receipts import Finding, Place
from palace_core.write.tiers import classify

NAMES = ("scope", "kind", "key", "session", "external_id")
"""The fields by which a memory is looked up, which a guard can therefore not rewrite."""
PROSE = ("text", "headings", "tags", "speaker", "source", "data")
_READ = (*PROSE, *NAMES)
_OPTIONAL_NAMES = ("key", "speaker", "session", "source", "external_id", "supersedes")


class Details(TypedDict, total=False):
    """What can be said of a memory beside its text. None is the same as leaving one out."""

    scope: str | None
    """Relative to the view."""
    kind: str | None
    """By default "note"."""
    key: str | None
    """Of the writes with one scope, kind and key, the newest is current. The rest are history."""
    expected_revision: int | None
    """Raise `ConflictError` unless the key is at this revision. 0 means that it has no value."""
    keep_revisions: int | None
    """Drop all but this many of the key's revisions. By default every one is kept."""
    tags: str | Iterable[str] | None
    tier: str | None
    """By default it is judged from the kind and the text."""
    importance: float | None
    """From 0 to 1, and by default 0.5."""
    data: Mapping[str, Any] | None
    """Any JSON values."""
    speaker: str | None
    session: str | None
    at: When | None
    """When it happened, by default now."""
    source: str | None
    lines: tuple[int, int] | None
    headings: Iterable[str] | None
    external_id: str | None
    """The caller's own id, which alone then decides what is a duplicate in the scope."""
    derived_from: str | Iterable[str] | None
    """Ids of memories. Erasing one of them erases this too."""
    supersedes: str | None
    """The id of the memory that this one replaces."""
    standing: str | None
    """A lower standing than the writer's own."""
    searchable: bool | None
    """False keeps it out of every index, and so out of recall."""
    quarantine: bool | None
    """True holds it back until a person approves it, whatever the guards find."""
    validate: bool | None
    """Compare it with what is stored, or do not. By default that depends on its kind."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A write, as guards see it."""

    text: str
    scope: str
    kind: str
    key: str | None
    expected_revision: int | None
    keep_revisions: int | None
    tags: tuple[str, ...]
    tier: Tier
    importance: float
    data: Mapping[str, Any]
    speaker: str | None
    session: str | None
    at: datetime | None
    source: str | None
    lines: tuple[int, int] | None
    headings: tuple[str, ...]
    external_id: str | None
    derived_from: tuple[str, ...]
    supersedes: str | None
    standing: Standing
    searchable: bool
    actor: Actor
    validate: bool | None = None
    position: int | None = None
    """By default it follows the last turn of its session."""
    findings: tuple[Finding, ...] = ()
    redact_only: bool = False
    """It is a whole text that is about to be cut. Guards see each piece too, so only spans to
    redact count here."""

    @property
    def from_owner(self) -> bool:
        """Whether a person gave it as their own words, rather than someone's or some file's."""
        return self.actor == "person" and self.source is None and self.speaker in (None, "user")

    def strings(self) -> Iterator[tuple[Place, str]]:
        """Every string that would reach the disk, for guards to read."""
        values = vars(self)
        for name in _READ:
            if not (value := values[name]):
                continue
            if isinstance(value, str):
                yield (name,), value
            else:
                yield from _strings((name,), value)

    def noting(self, *findings: Finding) -> "Draft":
        return replace(self, findings=self.findings + findings) if findings else self

    def calls_for(self, action: str) -> bool:
        return bool(self.findings) and any(each.action == action for each in self.findings)


KEY = -1
"""In a `Place`, follows the name of an entry in `data` to mean that name and not its value."""


def _strings(place: Place, value: object) -> Iterator[tuple[Place, str]]:
    if isinstance(value, str):
        if value:
            yield place, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield (*place, name, KEY), name
            yield from _strings((*place, name), item)
    elif isinstance(value, list | tuple):
        for number, item in enumerate(value):
            yield from _strings((*place, number), item)


def make_draft(view: View, text: object, details: Mapping[str, Any]) -> Draft:
    checks.known_names("argument", details, Details.__annotations__)
    given = {name: value for name, value in details.items() if value is not None}
    raw = checks.text("text", text, limits.TEXT_CHARACTERS)
    text = checks.repaired(raw)
    kind = checks.name("kind", given.get("kind", "note"))
    names = {
        name: checks.name(name, given[name]) if name in given else None for name in _OPTIONAL_NAMES
    }
    standing = _standing(view, given.get("standing"))
    for name, least in (("expected_revision", 0), ("keep_revisions", 1)):
        if name in given:
            given[name] = checks.count(name, given[name], least)
            if names["key"] is None:
                raise InvalidInputError(f"{name} needs a key. Give one, or leave it out.")
    tier = (
        given["tier"] if "tier" in given else classify(text, kind, is_turn=bool(names["session"]))
    )
    findings = []
    if text != raw:
        findings.append(Finding("repaired", "NUL or half a surrogate pair was replaced by U+FFFD."))
    if checks.flag("quarantine", given.get("quarantine", False)):
        findings.append(Finding("held", "Its writer put it in quarantine.", "quarantine"))
    values = dict(
        names,
        text=text,
        scope=view.scope_to_write(given.get("scope")),
        kind=kind,
        expected_revision=given.get("expected_revision"),
        keep_revisions=given.get("keep_revisions"),
        tags=tuple(dict.fromkeys(checks.names("tag", given.get("tags")))),
        tier=checks.choice("tier", tier, TIERS),
        importance=checks.number("importance", given.get("importance", 0.5), 0, 1),
        data=checks.json_object("data", given["data"]) if "data" in given else {},
        at=view.moment("at", given.get("at")),
        lines=_lines(given.get("lines")),
        headings=checks.names("heading", given.get("headings")),
        derived_from=tuple(dict.fromkeys(checks.names("id", given.get("derived_from")))),
        standing=standing,
        searchable=checks.flag("searchable", given.get("searchable", True)),
        actor=view.actor,
        validate=checks.flag("validate", given["validate"]) if "validate" in given else None,
        position=None,
        findings=tuple(findings),
        redact_only=False,
    )
    return assemble(Draft, values)


def _standing(view: View, given: object) -> Standing:
    if given is None:
        return "advisory" if view.ceiling else view.standing
    standing = checks.choice("standing", given, STANDINGS)
    if not outranks(standing, view.standing):
        return standing
    if view.ceiling:
        return view.ceiling
    raise NotAllowedError(f"A write by {view.actor} is {view.standing} at most.")


def _lines(value: object) -> tuple[int, int] | None:
    if value is None:
        return None
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise InvalidInputError("lines must be the first and the last line, such as (3, 8).")
    first = checks.count("The first line", value[0], least=1)
    return first, checks.count("The last line", value[1], least=first)
