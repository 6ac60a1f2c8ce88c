"""MemPalace: drawers in Chroma (Python) or LanceDB (JavaScript), a graph, and an identity."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field

from palace_core import InvalidInputError, Palace, scope_of
from palace_providers.features import components
from palace_providers.features.arguments import given
from palace_providers.importers import files
from palace_providers.importers.databases import read_lance
from palace_providers.importers.graphs import GraphIntake
from palace_providers.importers.intake import Intake, Record, Utc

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


class Configuration(Record):
    palace_path: str | None = None
    collection_name: str = "mempalace_drawers"


class Drawer(Record):
    id: str
    text: str = Field(validation_alias=AliasChoices("document", "content"))
    wing: str = "general"
    room: str = "general"
    source: str | None = Field(None, validation_alias=AliasChoices("source_file", "sourceFile"))
    added_by: str | None = Field(None, validation_alias=AliasChoices("added_by", "addedBy"))
    filed_at: datetime | None = Field(None, validation_alias=AliasChoices("filed_at", "filedAt"))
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


class Entity(Record):
    id: str
    name: str
    type: str = "unknown"
    properties: str | None = None
    created_at: Utc | None = None


class Triple(Record):
    subject: str
    predicate: str
    object: str
    valid_from: Bound | None = None
    valid_to: Bound | None = None
    extracted_at: Utc | None = None


def bring(intake: Intake, folder: Path) -> None:
    folders = _folders(folder)
    settings = (v for each in folders for v in intake.read(each / "config.json", files.json_value))
    configuration = next(intake.checked("settings", Configuration, settings), Configuration())
    rows = [row for each in folders for row in _rows(intake, each, configuration.collection_name)]
    if not any((each / name).exists() for each in folders for name in _DATABASES):
        place = configuration.palace_path or "another folder"
        intake.report.notices.append(
            f"There are no drawers in Chroma or LanceDB here. If they are in {place}, import that."
        )
    scope_for = cache(partial(_wing_scope, intake.palace))
    drawers = list(_rejoined(intake.checked("drawers", Drawer, rows)))
    in_order = sorted(drawers, key=lambda each: each.chunk_index)
    texts = intake.redacted([(each.source, each.text) for each in in_order])
    for drawer, text in zip(in_order, texts, strict=True):
        drawer.redacted = text
    intake.each("drawers", drawers, lambda each: _bring_drawer(intake, each, scope_for(each.wing)))
    for each in folders:
        _bring_graph(intake, each / "knowledge_graph.sqlite3")
        _bring_small_files(intake, each)


def _folders(folder: Path) -> list[Path]:
    """A new install uses both of its usual folders. The path in config.json is never followed."""
    top = folder.parent if folder.name == "palace" else folder
    tops = [top]
    if top.name == ".mempalace":
        tops.append(top.parent / ".config" / "mempalace")
    elif top.parts[-2:] == (".config", "mempalace"):
        tops.append(top.parent.parent / ".mempalace")
    return [each for top in tops for each in (top, top / "palace") if each.is_dir()]


def _rows(intake: Intake, folder: Path, drawers: str) -> Iterator[object]:
    for table in sorted(folder.glob("lancedb/*.lance")):
        yield from intake.read(table, read_lance)
    for row in intake.chroma(folder / "chroma.sqlite3"):
        name = row["collection"]
        if name.endswith(("_closets", "_compressed")):
            intake.report.skip("closets", "They are derived from the drawers.")
        elif name == drawers or "wing" in row:
            yield row
        else:
            intake.report.skip("rows", f"The collection {name} holds no drawers.")


def _rejoined(drawers: Iterable[Drawer]) -> Iterator[Drawer]:
    """A long drawer was cut into rows, in the middle of a word."""
    cut: dict[str, dict[int, Drawer]] = defaultdict(dict)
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


def _bring_drawer(intake: Intake, drawer: Drawer, wing: str) -> None:
    if drawer.room == "_registry" or drawer.ingest_mode == "registry":
        intake.report.skip("registry rows", "They only mark a file as read.")
        return
    is_diary = drawer.room == "diary" and drawer.agent is not None
    has_lines = 0 < drawer.line_start <= drawer.line_end
    intake.write(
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


def _bring_graph(intake: Intake, database: Path) -> None:
    graph, zone = GraphIntake(intake), intake.palace.settings.zone

    def bring_entity(entity: Entity) -> None:
        kind = None if entity.type == "unknown" else entity.type
        graph.entity("entities", entity.id, entity.name, kind, [])
        graph.describe(entity.id, entity.properties, entity.created_at)

    def moment(bound: date | None) -> datetime | None:
        if bound is None:
            return None
        at = bound if isinstance(bound, datetime) else datetime.combine(bound, time.min)
        return at if at.tzinfo else at.replace(tzinfo=zone)

    def bring_triple(triple: Triple) -> None:
        last = until = moment(triple.valid_to)
        if last and not isinstance(triple.valid_to, datetime):
            until = last + timedelta(days=1)  # it held on its last day too
        known = filter(None, [triple.extracted_at, last])
        since = moment(triple.valid_from) or min(known, default=None)
        graph.link(triple.subject, triple.predicate, triple.object, since, until)

    rows = intake.table(database, "entities")
    intake.each("entities", intake.checked("entities", Entity, rows), bring_entity)
    rows = intake.table(database, "triples")
    intake.each("links", intake.checked("links", Triple, rows), bring_triple)


def _bring_small_files(intake: Intake, folder: Path) -> None:
    path = folder / "identity.txt"
    for text in intake.read(path, lambda each: [files.text_of(each).strip()]):
        intake.write(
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

    graph, people = GraphIntake(intake), defaultdict(list)
    for names in intake.read(folder / "people_map.json", files.json_value):
        for alias, name in names.items() if isinstance(names, dict) else [("", None)]:
            if isinstance(name, str):
                people[name].append(alias)
            else:
                intake.report.skip("people", "It does not map one name to another.")
    intake.each("people", people, lambda n: graph.entity("people", n, n, "person", people[n]))

    for name in ("tunnels", "hallways"):
        for value in intake.read(folder / f"{name}.json", files.json_value):
            listed = value.get(name) if isinstance(value, dict) else value
            why = "Palace works out what wings share from their rooms."
            intake.report.skip(name, why, len(listed) if isinstance(listed, list) else 0)
