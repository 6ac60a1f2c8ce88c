"""Imports entities and links, which their source knows by ids of its own."""

import json
from collections.abc import Mapping
from datetime import datetime

from palace_core import ConflictError, Entity, Palace
from palace_providers.importers.job import ImportJob


class GraphImport:
    """Writes one source's graph. `entities` holds those written so far, by the source's ids."""

    def __init__(self, job: ImportJob, view: Palace | None = None) -> None:
        self._job, self._report = job, job.report
        self._graph = (view or job.palace).graph
        self.entities: dict[str, Entity] = {}

    def entity(
        self, what: str, id: str, name: str, kind: str | None, aliases: list[str]
    ) -> Entity | None:
        """None if it was imported before, and has been forgotten since."""
        kind = kind or "thing"
        try:
            entity = self._graph.add_entity(name, kind, aliases)
        except ConflictError:
            entity = self._graph.add_entity(name, kind)
            for alias in aliases:
                with self._job.counting_refusal("aliases"):
                    entity = self._graph.add_entity(name, kind, [alias])
        self._report.count(what, entity.memory)
        if entity.memory.state == "forgotten":
            return None
        self.entities[id] = entity
        return entity

    def describe(self, id: str, notes: str | None, at: datetime | None) -> None:
        """An entity has no properties here, so they become a note that is erased with it."""
        if (entity := self.entities.get(id)) and (text := _as_prose(notes or "")):
            self._job.write(
                "entity notes",
                ("entity", id, notes),
                f"{entity.name}: {text}",
                at=at,
                derived_from=entity.memory.id,
            )

    def link(
        self,
        subject: str,
        relation: str,
        object: str,
        since: datetime | None,
        until: datetime | None = None,
    ) -> None:
        if not {subject, object} <= self.entities.keys():
            self._report.skip("links", "An entity that it joins is missing.")
            return
        first, second = self.entities[subject].name, self.entities[object].name
        known = self._graph.links(first, direction="outgoing", relation=relation, history=True)
        for link in known:
            # One that was ended here is not opened again.
            is_same = link.object == second and since in (None, link.since)
            if is_same and (until in (None, link.until) or link.memory.actor != "import"):
                self._report.unchanged["links"] += 1
                return
        link = self._graph.link(first, relation, second, since=since, until=until)
        self._report.count("links", link.memory)


def _as_prose(notes: str) -> str:
    try:
        fields = json.loads(notes)
    except (ValueError, RecursionError):
        return notes.strip()
    if not isinstance(fields, Mapping):
        return notes.strip() if fields else ""
    return "; ".join(f"{name} {value}" for name, value in fields.items())
