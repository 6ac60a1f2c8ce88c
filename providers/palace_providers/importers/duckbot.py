"""DuckBot: its data folder of Chroma and SQLite files, or its Markdown export."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator
from pydantic_core import from_json

from palace_core import Memory
from palace_providers.features.arguments import given
from palace_providers.importers import files
from palace_providers.importers.graph import GraphImport
from palace_providers.importers.job import ImportJob, Names, Record, Utc
from palace_providers.systems.file_names import name_from

_HEADER = re.compile(r"(\S+)\s+\(tier=(\w+),\s*importance=([^)]*)\)\s*")
_CONTINUED = re.compile(r"\A\[\.\.\.continued from previous section.*\.\.\.\]\s*")
_VERBATIM_LIMIT = 8192
_BLOCK_LIMIT = 2000
_BOOKKEEPING = {
    *("collection", "source", "char_count", "has_code", "relationships_count", "entities"),
    *("chunk_index", "total_chunks", "supersedes", "superseded_at", "promoted"),
}


def _listed(value: object) -> object:
    with suppress(ValueError):
        return from_json(value) if isinstance(value, str) else value
    return value


class _Chunk(Record):
    id: str
    document: str = ""
    verbatim_text: str = ""
    tier: Literal["working", "episodic", "semantic", "procedural"] | None = None
    importance: float = 0.5
    created_at: Utc | None = None
    ingested_at: Utc | None = None
    source_path: str | None = None
    section_header: str = ""
    superseded_by: str | None = None
    kind: str | None = None
    source_chunk_id: str | None = None
    candidate_summary: str | None = None
    promoted_skill_slug: str | None = None

    @property
    def text(self) -> str:
        is_whole = 0 < len(self.verbatim_text) < _VERBATIM_LIMIT or not self.document
        return self.verbatim_text if is_whole else _CONTINUED.sub("", self.document)


class _Block(Record):
    name: str
    description: str | None = None
    content: str = ""
    char_limit: int | None = None
    updated_at: Utc | None = None


class _BlockChange(Record):
    name: str
    new_content: str = ""
    note: str | None = None
    created_at: Utc | None = None


class _Entity(Record):
    id: str
    name: str
    kind: str | None = None
    aliases: Annotated[Names, BeforeValidator(_listed)] = []
    notes: str | None = None
    created_at: Utc | None = None


class _Alias(Record):
    alias: str
    entity_id: str


class _Edge(Record):
    source_id: str
    target_id: str
    label: str
    valid_from: Utc
    valid_until: Utc | None = None
    recorded_until: Utc | None = None


class _Scan(Record):
    scan_id: str
    text: str
    source: str | None = None
    status: str = "pending"
    created_at: Utc | None = None


def run(job: ImportJob, path: Path) -> None:
    if path.is_file():
        _import_chunks(job, job.read(path, _exported))
        job.report.notices.append(
            "An export has no times, history, graph, blocks or quarantine. The data folder does."
        )
        return
    _import_chunks(job, _own_rows(job, path / "chroma" / "chroma.sqlite3"))
    _import_blocks(job, path / "blocks.db")
    _import_graph(job, path / "graph.db")
    rows = job.table(path / "quarantine.db", "quarantine")
    job.load("flagged texts", _Scan, rows, partial(_import_scan, job))


def _own_rows(job: ImportJob, database: Path) -> Iterator[object]:
    for row in job.chroma(database):
        if row["collection"].startswith("duckbot_"):
            yield row
        else:
            job.report.skip("rows", f"The collection {row['collection']} is not DuckBot's.")


def _exported(path: Path) -> Iterator[object]:
    """A body is indented, so a heading at the margin is always the export's own."""
    before: dict[tuple[str | None, str], str] = {}
    for section in re.split(r"(?m)^(?=#{2,3} )", files.text_of(path))[1:]:
        heading, _, rest = section.partition("\n")
        header = _HEADER.fullmatch(heading.lstrip("# "))
        if header is None:
            if rest.strip():
                yield files.Damage("Its heading has no id, tier and importance.")
            continue
        named = re.match(r"\s*_source: (.*)_[ \t]*$", rest, re.MULTILINE)
        source, rest = (named[1], rest[named.end() :]) if named else (None, rest)
        body = re.sub(r"(?m)^  ", "", rest).strip()
        number = header[1].rpartition("-")[2]
        before[source, number] = body
        if _CONTINUED.match(body) and number.isdecimal():
            body = _without_overlap(body, before.get((source, str(int(number) - 1)), ""))
        fields = dict(zip(("id", "tier", "importance"), header.groups(), strict=True))
        yield fields | {"source_path": source, "document": body}


def _without_overlap(body: str, previous: str) -> str:
    body = _CONTINUED.sub("", body)
    ends = [gap.start() for gap in re.finditer(r"\n\s*\n", body)]
    repeated = max((end for end in ends if previous.endswith(body[:end].rstrip())), default=0)
    return body[repeated:].strip()


def _import_chunks(job: ImportJob, rows: Iterator[object]) -> None:
    chunks = list(job.validated("chunks", _Chunk, rows))
    chunks.sort(key=lambda chunk: chunk.created_at.timestamp() if chunk.created_at else 0)
    in_order = sorted(chunks, key=_place_in_file)
    redacted = job.redacted([(_source(each.source_path), each.text) for each in in_order])
    texts = {id(chunk): text for chunk, text in zip(in_order, redacted, strict=True)}
    stored: dict[str, Memory] = {}
    replaced: dict[str, list[Memory]] = defaultdict(list)

    def import_chunk(chunk: _Chunk) -> None:
        text, details = _as_memory(chunk, texts[id(chunk)])
        origin = stored.get(chunk.source_chunk_id or "")
        olds = list(filter(None, map(job.to_supersede, replaced[chunk.id])))
        details |= {"derived_from": origin and origin.id, "supersedes": next(iter(olds), None)}
        if memory := job.write("chunks", chunk.id, text, **details):
            stored[chunk.id] = memory
            del replaced[chunk.id]
            for old in olds[1:]:  # a write names one predecessor, and may be repeated for more
                details |= {"external_id": memory.external_id, "supersedes": old}
                job.palace.remember(text, validate=False, **details)
            if chunk.superseded_by:
                replaced[chunk.superseded_by].append(memory)

    job.each("chunks", chunks, import_chunk)
    # Their successors are gone, and they must not pass for current.
    job.each("chunks", [old for olds in replaced.values() for old in olds], job.archive)


def _place_in_file(chunk: _Chunk) -> int:
    number = str(chunk.rest.get("chunk_index", chunk.id.rpartition("-")[2]))
    return int(number) if number.isdecimal() and len(number) < 7 else 0


def _source(path: str | None) -> str | None:
    """Not the bare path: ingesting that file would forget whatever it does not hold today."""
    return None if path in (None, "<remember>") else f"duckbot:{path}"


def _as_memory(chunk: _Chunk, text: str) -> tuple[str, dict[str, Any]]:
    own = {name: value for name, value in chunk.rest.items() if name not in _BOOKKEEPING}
    heading = chunk.section_header.lstrip("# ").strip()
    details: dict[str, Any] = {
        "kind": "fact" if chunk.kind == "agent_fact" else "note",
        "tier": chunk.tier,
        "importance": min(1, max(0, chunk.importance)),
        "at": chunk.created_at or chunk.ingested_at,
        "source": _source(chunk.source_path),
        "headings": [heading] if heading else [],
        "data": own | {"source_id": chunk.id},
    }
    if chunk.kind != "skill_candidate":
        return text, details
    slug = chunk.promoted_skill_slug
    details |= {
        "kind": "skill",
        "key": slug and name_from(slug),
        "standing": "authoritative" if slug else "candidate",
    }
    return "\n\n".join(filter(None, dict.fromkeys([chunk.candidate_summary, text]))), details


def _import_blocks(job: ImportJob, database: Path) -> None:
    rows = job.table(database, "blocks")
    blocks = {block.name: block for block in job.validated("blocks", _Block, rows)}
    histories: dict[str, list[_BlockChange]] = {name: [] for name in blocks}
    rows = job.table(database, "block_history")
    for change in job.validated("block revisions", _BlockChange, rows):
        histories.setdefault(change.name, []).append(change)

    def import_block(name: str) -> None:
        block = blocks.get(name, _Block(name=name))
        changes = [change for change in histories[name] if change.new_content.strip()]
        if block.content.strip() and block.content not in [c.new_content for c in changes[-1:]]:
            changes.append(
                _BlockChange(name=name, new_content=block.content, created_at=block.updated_at)
            )
        job.report.skip("blocks", "It is empty.", not changes)
        last = None
        for number, change in enumerate(changes):
            limit = block.char_limit or max(_BLOCK_LIMIT, 2 * len(change.new_content))
            last = job.write(
                "block revisions" if number else "blocks",
                ("block", name, change.created_at, change.new_content),
                change.new_content,
                kind="block",
                key=name,
                at=change.created_at,
                data=given(limit=limit, description=block.description, reason=change.note),
                standing="candidate",
            )
        if not block.content.strip():
            job.forget(last)

    job.each("blocks", histories, import_block)


def _import_graph(job: ImportJob, database: Path) -> None:
    graph, aliases = GraphImport(job), defaultdict(list)
    rows = job.table(database, "entity_aliases")
    for row in job.validated("aliases", _Alias, rows):
        aliases[row.entity_id].append(row.alias)

    def import_entity(entity: _Entity) -> None:
        names = entity.aliases + aliases[entity.id]
        graph.entity("entities", entity.id, entity.name, entity.kind, names)
        graph.describe(entity.id, entity.notes, entity.created_at)

    def import_edge(edge: _Edge) -> None:
        if edge.recorded_until:
            job.report.skip("links", "DuckBot had withdrawn it as a mistake.")
        else:
            graph.link(
                edge.source_id, edge.label, edge.target_id, edge.valid_from, edge.valid_until
            )

    job.load("entities", _Entity, job.table(database, "entities"), import_entity)
    edges = job.validated("links", _Edge, job.table(database, "relationships"))
    job.each("links", sorted(edges, key=lambda edge: edge.valid_from), import_edge)


def _import_scan(job: ImportJob, scan: _Scan) -> None:
    """By its status alone, as the column is_clean holds the opposite of what it says."""
    memory = job.write(
        "flagged texts",
        ("scan", scan.scan_id),
        scan.text,
        at=scan.created_at,
        source=_source(scan.source),
        quarantine=scan.status != "approved",
    )
    if scan.status == "rejected":
        job.forget(memory)
