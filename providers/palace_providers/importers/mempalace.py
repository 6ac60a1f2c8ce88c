"""MemPalace: drawers in Chroma (Python) or LanceDB (JavaScript), a graph, and an identity."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from palace_core import InvalidInputError, Palace, scope_of
from palace_providers.features import components
from palace_providers.features.arguments import given
from palace_providers.importers import files
from palace_providers.importers.databases import read_lance
from palace_providers.importers.graph import GraphImport
from palace_providers.importers.job import ImportJob, Record, Utc, named

_DATABASES = ("chroma.sqlite3", "lancedb")
_PART = re.compile(r"(.+)_chunk_(\d{6})")


def _day_or_moment(value: object) -> date:
    text = str(value).strip()
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = f"{text}-01-01"[:10]
    found = datetime.fromisoformat(text) if len(text) > 10 else date.fromisoformat(text)
    if not 1 < found.year < 9999:
        raise ValueError("out of range")
    return found


Bound = Annotated[datetime | date, BeforeValidator(_day_or_moment)]


class _Configuration(Record):
    palace_path: str | None = None
    collection_name: str = "mempalace_drawers"


class _Drawer(Record):
    id: str
    text: str = named("document", "content")
    wing: str = "general"
    room: str = "general"
    source: str | None = named("source_file", "sourceFile", default=None)
    added_by: str | None = named("added_by", "addedBy", default=None)
    filed_at: datetime | None = named("filed_at", "filedAt", default=None)
    """With no zone it is local time, which is also how Palace takes it."""
    content_date: str | None = None
    chunk_index: int = 0
    redacted: str = ""
    """The text, once the guards have read it with the rest of its file."""
    line_start: int = 0
    line_end: int = 0
    importance: float = 3
    ingest_mode: str | None = None
    hall: str | None = None
    topic: str | None = None
    agent: str | None = None


class _Entity(Record):
    id: str
    name: str
    type: str = "unknown"
    properties: str | None = None
    created_at: Utc | None = None


class _Triple(Record):
    subject: str
    predicate: str
    object: str
    valid_from: Bound | None = None
    valid_to: Bound | None = None
    extracted_at: Utc | None = None


def run(job: ImportJob, folder: Path) -> None:
    folders = _folders(folder)
    settings = (v for each in folders for v in job.read(each / "config.json", files.json_value))
    configuration = next(job.validated("settings", _Configuration, settings), _Configuration())
    rows = [row for each in folders for row in _rows(job, each, configuration.collection_name)]
    if not any((each / name).exists() for each in folders for name in _DATABASES):
        place = configuration.palace_path or "another folder"
        job.report.notices.append(
            f"There are no drawers in Chroma or LanceDB here. If they are in {place}, import that."
        )
    scope_for = cache(partial(_wing_scope, job.palace))
    drawers = list(_rejoined(job.validated("drawers", _Drawer, rows)))
    in_order = sorted(drawers, key=lambda each: each.chunk_index)
    texts = job.redacted([(each.source, each.text) for each in in_order])
    for drawer, text in zip(in_order, texts, strict=True):
        drawer.redacted = text
    job.each("drawers", drawers, lambda each: _import_drawer(job, each, scope_for(each.wing)))
    for each in folders:
        _import_graph(job, each / "knowledge_graph.sqlite3")
        _import_small_files(job, each)


def _folders(folder: Path) -> list[Path]:
    """A new install uses both of its usual folders. The path in config.json is never followed."""
    top = folder.parent if folder.name == "palace" else folder
    tops = [top]
    if top.name == ".mempalace":
        tops.append(top.parent / ".config" / "mempalace")
    elif top.parts[-2:] == (".config", "mempalace"):
        tops.append(top.parent.parent / ".mempalace")
    return [each for top in tops for each in (top, top / "palace") if each.is_dir()]


def _rows(job: ImportJob, folder: Path, drawers: str) -> Iterator[object]:
    for table in sorted(folder.glob("lancedb/*.lance")):
        yield from job.read(table, read_lance)
    for row in job.chroma(folder / "chroma.sqlite3"):
        name = row["collection"]
        if name.endswith(("_closets", "_compressed")):
            job.report.skip("closets", "They are derived from the drawers.")
        elif name == drawers or "wing" in row:
            yield row
        else:
            job.report.skip("rows", f"The collection {name} holds no drawers.")


def _rejoined(drawers: Iterable[_Drawer]) -> Iterator[_Drawer]:
    """A long drawer was cut into rows, in the middle of a word."""
    cut: dict[str, dict[int, _Drawer]] = defaultdict(dict)
    for drawer in drawers:
        if part := _PART.fullmatch(drawer.id):
            cut[part[1]][int(part[2])] = drawer
        else:
            yield drawer
    for id, parts in cut.items():
        texts = (parts[n].text if n in parts else " […] " for n in range(max(parts) + 1))
        yield parts[min(parts)].model_copy(update={"id": id, "text": "".join(texts)})


def _wing_scope(palace: Palace, wing: str) -> str:
    """A component of that name takes the wing, unless its drawers were imported before it."""
    if wing in ("users", "chats"):  # under these, a room would belong to someone else
        return f"{wing}-wing"
    filed = palace.count(scope=scope_of(wing), kind="drawer", history=True, at_most=1)
    with suppress(InvalidInputError):  # several components have the name
        if not filed and (component := components.lookup(palace, wing)):
            return component.key or wing
    return scope_of(wing)


def _import_drawer(job: ImportJob, drawer: _Drawer, wing: str) -> None:
    if drawer.room == "_registry" or drawer.ingest_mode == "registry":
        job.report.skip("registry rows", "They only mark a file as read.")
        return
    is_diary = drawer.room == "diary" and drawer.agent is not None
    has_lines = 0 < drawer.line_start <= drawer.line_end
    job.write(
        "diary entries" if is_diary else "drawers",
        (drawer.id, drawer.text),  # ids can repeat
        drawer.redacted,
        kind="diary" if is_diary else "drawer",
        scope=None if is_diary else f"{wing}/{scope_of(drawer.room)}",
        speaker=drawer.agent,
        at=drawer.filed_at,
        source=drawer.source,
        lines=(drawer.line_start, drawer.line_end) if has_lines else None,
        importance=min(1, max(0, (drawer.importance - 1) / 4)),
        tags=[drawer.topic] if drawer.topic else [],
        data=given(
            source_id=drawer.id,
            added_by=drawer.added_by,
            hall=drawer.hall,
            content_date=drawer.content_date,
        ),
    )


def _import_graph(job: ImportJob, database: Path) -> None:
    graph, zone = GraphImport(job), job.palace.settings.zone

    def import_entity(entity: _Entity) -> None:
        kind = None if entity.type == "unknown" else entity.type
        graph.entity("entities", entity.id, entity.name, kind, [])
        graph.describe(entity.id, entity.properties, entity.created_at)

    def moment(bound: date | None) -> datetime | None:
        if bound is None:
            return None
        at = bound if isinstance(bound, datetime) else datetime.combine(bound, time.min)
        return at if at.tzinfo else at.replace(tzinfo=zone)

    def import_triple(triple: _Triple) -> None:
        last = until = moment(triple.valid_to)
        if last and not isinstance(triple.valid_to, datetime):
            until = last + timedelta(days=1)  # it held on its last day too
        known = filter(None, [triple.extracted_at, last])
        since = moment(triple.valid_from) or min(known, default=None)
        graph.link(triple.subject, triple.predicate, triple.object, since, until)

    job.load("entities", _Entity, job.table(database, "entities"), import_entity)
    job.load("links", _Triple, job.table(database, "triples"), import_triple)


def _import_small_files(job: ImportJob, folder: Path) -> None:
    path = folder / "identity.txt"
    for text in job.read(path, lambda each: [files.text_of(each).strip()]):
        job.write(
            "identities",
            ("identity", text),
            text,
            kind="soul",
            key="main",
            at=files.modified(path),
            data={"reason": "imported from MemPalace"},
            standing="candidate",
            searchable=False,
        )

    graph, people = GraphImport(job), defaultdict(list)
    for names in job.read(folder / "people_map.json", files.json_value):
        for alias, name in names.items() if isinstance(names, dict) else [("", None)]:
            if isinstance(name, str):
                people[name].append(alias)
            else:
                job.report.skip("people", "It does not map one name to another.")
    job.each("people", people, lambda n: graph.entity("people", n, n, "person", people[n]))

    for name in ("tunnels", "hallways"):
        for value in job.read(folder / f"{name}.json", files.json_value):
            listed = value.get(name) if isinstance(value, dict) else value
            why = "Palace works out what wings share from their rooms."
            job.report.skip(name, why, len(listed) if isinstance(listed, list) else 0)
