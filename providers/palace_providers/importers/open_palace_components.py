"""Open Palace's components: their lines in the index, their summaries, and its people."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from palace_core import scope_of, segments_of
from palace_providers.features import people
from palace_providers.features.arguments import given
from palace_providers.features.components import FOLDERS, status_record, verification_record
from palace_providers.importers import files
from palace_providers.importers.job import ImportJob, Names, Record, Utc

_INDEX_LINE = re.compile(r"^[ \t]*\[([PKCR])\] +([^|\n]+?) *\|(.*)$", re.MULTILINE)
_TYPES = dict(zip("PKCR", FOLDERS.values(), strict=True))
_STATUSES = {"★": "active", "○": "paused", "●": "done", "✕": "blocked"}


class Page(Record):
    """A Markdown file, as `files.page` gives it."""

    text: str
    modified: Utc
    last_verified: Utc | None = None


class _Profile(Record):
    style: str | None = None
    expertise: Names | None = None
    language_pref: Names | None = None
    notes: str | None = None


class _Relationship(Record):
    type: str | None = None
    profile: _Profile = _Profile()
    interaction_tags: list[Any] = []
    trust_score: float | None = None
    trust_history: list[Any] = []


class _Tag(Record):
    tag: str
    count: int = Field(1, le=100_000)
    last: Utc | None = None
    note: str | None = None


class _TrustChange(Record):
    date: Utc | None = None
    delta: float
    reason: str = "no reason was given"


def scope_for(named: str, addresses: Collection[str]) -> str:
    """An entry's scope was any string. What names no component belongs to the owner."""
    type, _, key = named.strip("/").partition("/")
    if key and type in _TYPES.values():
        return scope_of(type, *filter(None, key.split("/")))
    matches = [each for each in addresses if segments_of(each)[-1] == named]
    return matches[0] if len(matches) == 1 else ""


def import_components(
    job: ImportJob, folder: Path, last_changed: Mapping[str, datetime]
) -> list[str]:
    """Returns their addresses."""
    index = "".join(job.read(folder / "index" / "master.md", lambda p: [files.text_of(p)]))
    lines = {scope_of(_TYPES[tag], key): rest for tag, key, rest in _INDEX_LINE.findall(index)}
    places = {
        scope_of(type, place.name): place
        for type in _TYPES.values()
        for place in sorted(folder.glob(f"components/{type}/*"))
        if place.is_dir()
    }

    def import_component(address: str) -> None:
        place = places.get(address)
        at = last_changed.get(address) or files.modified(place or folder)
        _write_status(job, address, lines.get(address, ""), at)
        if place is None:
            return
        for page in job.validated("summaries", Page, job.read(place / "summary.md", files.page)):
            _import_summary(job, address, page)
        profiles = job.read(place / "profile.yaml", files.yaml_value)
        for relationship in job.validated("profiles", _Relationship, profiles):
            _import_person(job, address, relationship, at)
        raw = sum(each.is_file() for each in place.glob("raw/**/*"))
        job.report.skip("raw files", "They are documents. Ingest them.", raw)

    addresses = list(places | lines)
    job.each("components", addresses, import_component)
    return addresses


def _write_status(job: ImportJob, address: str, line: str, at: datetime) -> None:
    cells = [cell.strip() for cell in line.split("|")]
    status = next((_STATUSES[cell[0]] for cell in cells if cell[:1] in _STATUSES), "active")
    focus = next((cell[1:].strip() for cell in cells if cell.startswith("→")), "")
    blockers = [cell[1:].strip() for cell in cells if cell.startswith("⚑")]
    record = status_record(address, {"status": status, "focus": focus, "blockers": blockers})
    job.write("components", ("component", status, focus, blockers), **record, at=at)


def _import_summary(job: ImportJob, address: str, page: Page) -> None:
    summary = job.write(
        "summaries",
        ("summary", page.text),
        page.text,
        scope=address,
        kind="summary",
        key="summary",
        at=page.modified,
        standing="candidate",
    )
    if summary and page.last_verified and summary.revision:
        job.write(
            "verifications",
            ("verification", page.text, page.last_verified),
            **verification_record(summary, page.last_verified),
            scope=address,
        )


def _import_person(job: ImportJob, address: str, person: _Relationship, at: datetime) -> None:
    name, profile = segments_of(address)[-1], person.profile
    data: dict[str, Any] = given(
        role=person.type,
        style=profile.style,
        expertise=profile.expertise,
        languages=profile.language_pref,
        notes=profile.notes,
    )
    job.write(
        "profiles",
        ("profile", data),
        **people.profile_record(name, data),
        scope=address,
        at=at,
        standing="candidate",
    )
    # Palace computes a tag's count and the trust from one memory for each time.
    for tag in job.validated("interactions", _Tag, person.interaction_tags):
        for number in range(tag.count):
            job.write(
                "interactions",
                ("interaction", tag.tag, number),
                **people.interaction_record(name, [tag.tag], tag.note),
                scope=address,
                at=tag.last,
                searchable=number == 0,
            )
    trust, seen = people.FIRST_TRUST, []
    for change in job.validated("trust changes", _TrustChange, person.trust_history):
        delta = min(1, max(-1, change.delta))
        trust = min(1, max(0, trust + delta))
        seen.append(identity := (change.date, change.delta, change.reason))
        job.write(
            "trust changes",
            ("trust", identity, seen.count(identity)),
            **people.trust_record(name, delta, change.reason),
            scope=address,
            at=change.date,
            standing="candidate",
        )
    if person.trust_score is not None and abs(person.trust_score - trust) > 0.005:
        job.report.notices.append(
            f"Trust in {name} was {person.trust_score:.2f}, but its history comes to {trust:.2f}, "
            "which is what Palace shows."
        )
