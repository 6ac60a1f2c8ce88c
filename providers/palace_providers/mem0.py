"""Imports what mem0's `get_all` returns, saved as JSON, and OpenMemory's export."""

import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from palace_core import ImportReport, InvalidInputError, Palace, scope_of
from palace_core.plugin import Importer, Visit, hookimpl, open_text
from palace_providers.json_fields import Record, array, moment, string, table, tables
from palace_providers.json_files import objects

_HEAD = 2**16
_SIGNS = (
    ("id", "memory"),
    ("user", "user_id", "apps"),  # OpenMemory
)
_EMPTY = re.compile(r'\s*\{[^\[]*"results"\s*:\s*\[\s*\][^\[]*\}\s*')
_LISTS = ("results", "memories", "data")
"""Where the SDKs, OpenMemory and the command line have their memories."""
_KEPT = ("agent_id", "app_id", "run_id", "actor_id", "role", "metadata")


class Mem0(Importer):
    """Each memory becomes a fact in its user's scope. A later wording is its next revision."""

    name = "mem0"

    def recognises(self, path: Path) -> bool:
        return next(_exports(path), None) is not None

    def bring(self, palace: Palace, path: Path, report: ImportReport) -> None:
        visit, users = Visit(), set[str | None]()
        for file in _exports(path):
            for page in objects(file, visit, bool):
                report.skip("relations", "They repeat the memories.", len(array(page, "relations")))
                for record in _records(page):
                    try:
                        users.add(scope := _scope_of(palace, record))
                        _write(palace, scope, record, report)
                    except InvalidInputError as error:
                        report.skip("memories", str(error))
        report.skip("parts of a file", "They are damaged.", visit.damaged)
        if users - {None}:
            report.notices.append(
                "Each user's memories are in users/ID, which your own agents do not read. To have "
                "one user's as yours, add that id to the setting owner_ids and import again."
            )


def _exports(path: Path) -> Iterator[Path]:
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.suffix.lower() in (".json", ".jsonl") and file.is_file():
            with open_text(file) as text:
                head = text.read(_HEAD)
            keys = set(re.findall(r'"(\w+)"\s*:', head))
            if any(map(keys.issuperset, _SIGNS)) or _EMPTY.fullmatch(head):
                yield file


def _records(page: Record) -> Iterator[Record]:
    """In the Python SDK's names. The JavaScript one writes createdAt for created_at."""
    listed = next((name for name in _LISTS if isinstance(page.get(name), list)), None)
    categories = {string(each, "id"): each.get("name") for each in tables(page, "categories")}
    for each in map(table, page[listed]) if listed else [page]:
        record = {re.sub("(?=[A-Z])", "_", name).lower(): value for name, value in each.items()}
        if user := string(page, "user", "user_id"):  # OpenMemory's rows refer to others by id
            named = [categories.get(string(id)) for id in array(record, "category_ids")]
            record |= {"memory": record.get("content"), "user_id": user, "categories": named}
        yield record


def _scope_of(palace: Palace, record: Record) -> str | None:
    user = "" if record.get("user_id") is None else str(record["user_id"])
    if not user or user in palace.settings.owner_ids:
        return None
    scope = scope_of("users", user)
    return None if f"/{palace.scope}".endswith(f"/{scope}") else scope


def _write(palace: Palace, scope: str | None, record: Record, report: ImportReport) -> None:
    text, id = string(record, "memory"), record.get("id")
    if not text.strip() or id is None:
        return report.skip("memories", "It has no text, or no id.")
    if record.get("state") == "deleted":
        return report.skip("memories", "It was deleted.")
    receipt = palace.remember(
        text,
        scope=scope,
        kind="fact",
        key=f"mem0:{id}",
        external_id=f"mem0:{hashlib.sha256(ascii([id, text]).encode()).hexdigest()[:24]}",
        at=moment(record.get("updated_at")) or moment(record.get("created_at")),
        tags=[tag for tag in map(string, array(record, "categories")) if tag.strip()],
        data={name: record[name] for name in _KEPT if record.get(name)},
    )
    expiry = moment(record.get("expiration_date"))
    is_over = record.get("state") in ("archived", "paused") or (expiry and expiry < palace.now())
    memory = receipt.memory
    if report.count("memories", receipt) and is_over and memory and memory.state == "active":
        palace.archive(memory.id)
    return None


@hookimpl
def register_importers(register: Callable[[Importer], None]) -> None:
    register(Mem0())
