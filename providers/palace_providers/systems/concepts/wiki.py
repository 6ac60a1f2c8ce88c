"""The wiki: the owner's settled concepts as Markdown, in the store's `wiki` folder."""

import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from palace_core import Memory, Palace
from palace_core.plugin import (
    System,
    Work,
    explained,
    make_private_folder,
    shorten,
    write_atomically,
)
from palace_providers.systems.evidence import Assessor, Concept, type_of
from palace_providers.systems.file_names import distinct
from palace_providers.systems.pacing import paced

_MARK = "<!-- Written by Palace from its memories. Edits here are lost. -->"
_SHOWN = {"canonical": "Canonical", "validated": "Validated", "needs_review": "Needs review"}
_CITED = 30


class Wiki(System):
    """Writes a wiki of the concepts that are validated, canonical or in need of review."""

    name = "concepts"
    every = timedelta(days=1)
    order = 40
    batch_size = 2000

    def finish(self, palace: Palace, work: Work) -> None:
        _publish(palace, work)


class Retraction(System):
    """Takes what is forgotten or erased out of the wiki, without waiting for the next day."""

    name = "wiki"
    order = 40
    batch_size = 2000

    def run(self, palace: Palace, work: Work) -> None:
        has_lost = any(event.type in ("forgotten", "erased") for event in work.events)
        if has_lost and (palace.home / "wiki").is_dir():
            _publish(palace, work)


def remove_pages(home: Path) -> None:
    for page in _written(home / "wiki"):
        page.unlink(missing_ok=True)


def _publish(palace: Palace, work: Work) -> None:
    due = [each for each in paced(work, Assessor(palace).all()) if each.status in _SHOWN]
    pages = {_file_name(concept): _page(palace, concept) for concept in due}
    if pages:
        pages["index.md"] = _index(due)
    folder = palace.home / "wiki"
    with explained("update", folder):
        written = _written(folder)
        for path in written.keys() - {folder / name for name in pages}:
            work.report(f"Removed {path.name}.")
            if not work.dry_run:
                path.unlink(missing_ok=True)
        for name, lines in pages.items():
            path, content = folder / name, "\n".join([_MARK, "", *lines, ""]).encode()
            if path not in written and path.exists():
                work.report(f"Left {name} alone, as Palace did not write it.")
            elif written.get(path) != content:
                work.report(f"Wrote {name}.")
                if not work.dry_run:
                    make_private_folder(folder)
                    write_atomically(path, content)


def _written(folder: Path) -> dict[Path, bytes]:
    """Palace's own files, with any that a crash left half written. Others are not touched."""
    files = {path: path.read_bytes() for path in folder.glob("*") if path.is_file()}
    return {path: content for path, content in files.items() if _MARK.encode() in content}


def _file_name(concept: Concept) -> str:
    return distinct(concept.name, concept.entity.memory.key or concept.name) + ".md"


def _index(concepts: list[Concept]) -> Iterator[str]:
    yield "# Concepts"
    for status, title in _SHOWN.items():
        if listed := [each for each in concepts if each.status == status]:
            yield f"\n## {title}\n"
            yield from (f"- [{_literal(each.name)}]({_file_name(each)})" for each in listed)


def _page(palace: Palace, concept: Concept) -> Iterator[str]:
    def cite(memory: Memory) -> str:
        day = memory.at.astimezone(palace.settings.zone).date()
        text = _literal(shorten(memory.text, 120))
        return f"- {day}, {_literal(type_of(memory))}: {text} (`{memory.id}`)"

    yield f"# {_literal(concept.name)}\n"
    if concept.entity.aliases:
        yield f"Also called: {_literal(', '.join(concept.entity.aliases))}\n"
    yield f"**{_SHOWN[concept.status]}**: {concept.rule}.\n"
    yield concept.figures
    for title, memories in (("Evidence", concept.evidence), ("Outcomes", concept.outcomes)):
        if memories:
            yield f"\n## {title}\n"
            yield from map(cite, memories[::-1][:_CITED])
            if len(memories) > _CITED:
                yield f"- and {len(memories) - _CITED} older"


def _literal(text: str) -> str:
    """One line, in which nothing is Markdown or HTML."""
    line = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(r"[\\`*_\[\]<>&#|~$]", r"\\\g<0>", " ".join(line.split()))
