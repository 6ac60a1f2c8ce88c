"""Reads and checks the whole of an unpacked export, before any of it reaches the store."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from palace_core import Event, ImportReport, InvalidInputError, Memory, limits
from palace_core.model import CHANGEABLE
from palace_core.plugin import checks, open_text
from palace_providers.transfer import marks, records
from palace_providers.transfer.staging import Staged

_LONGEST_LINE = 2 * limits.FILE_BYTES
_NAMED = 10
"""How many damaged lines of one file get a notice of their own."""


def is_export(path: Path) -> bool:
    return (path / records.MANIFEST).is_file()


def load(folder: Path, staged: Staged, report: ImportReport) -> None:
    try:
        manifest = _manifest(folder / records.MANIFEST)
        for table in records.TABLES:
            lines, damaged = _load_table(folder / f"{table}.jsonl", table, staged, report)
            report.skip("lines", f"They are damaged, in {table}.jsonl.", damaged)
            if isinstance(stated := manifest.get(table), int):
                missing = max(stated - lines, 0)
                report.skip("lines", f"They are missing from {table}.jsonl.", missing)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot read the export's {Path(error.filename or folder).name}: {error.strerror}. "
            "Nothing was changed. Copy or export it again."
        ) from error
    for memory in staged.memories_by_scope():
        _mend_log(memory, staged)


def _manifest(path: Path) -> dict[str, Any]:
    with open_text(path) as file:  # an editor or a Windows shell may have saved it again
        try:
            manifest = _record(file.read(limits.NAME_CHARACTERS).lstrip("\ufeff"))
            version = checks.count("Its version", manifest.get("version"), least=1)
            checks.choice("format", manifest.get("format"), [records.FORMAT])
        except InvalidInputError as error:
            raise InvalidInputError(
                f"The export's {path.name} is damaged. {error} Nothing was changed."
            ) from error
    if version > records.VERSION:
        raise InvalidInputError(
            f"The export has format {version}, which is newer than the {records.VERSION} that "
            "this Palace reads. Upgrade Palace. Nothing was changed."
        )
    return manifest


def _load_table(path: Path, table: str, staged: Staged, report: ImportReport) -> tuple[int, int]:
    """How many lines it has, and how many of them are damaged."""
    lines = damaged = 0
    for number, line in _numbered_lines(path):
        lines += 1
        try:
            _stage(table, _record(line), staged)
        except (InvalidInputError, ValueError) as error:
            damaged += 1
            if damaged <= _NAMED:
                report.notices.append(f"{path.name}, line {number}: {error}")
    return lines, damaged


def _numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        number = 0
        while line := (rest := file.readline(_LONGEST_LINE)):
            number += 1
            while len(rest) == _LONGEST_LINE and not rest.endswith(("\n", "\r")):
                rest = file.readline(_LONGEST_LINE)
            if line := line.strip().strip("\ufeff\x1a"):
                yield number, line


def _record(line: str) -> dict[str, Any]:
    if checks.UNSTORABLE.search(line):
        raise InvalidInputError("It is not UTF-8.")
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        raise InvalidInputError("It is not JSON.") from None
    if not isinstance(record, dict):
        raise InvalidInputError("It is not a JSON object.")
    return record


def _stage(table: str, record: dict[str, Any], staged: Staged) -> None:
    if table == "memories":
        staged.put_memory(records.to_memory(record))
    elif table == "events":
        staged.put_event(records.to_event(record))
    else:
        name, value = checks.name("name", record.get("name")), record.get("value")
        if not isinstance(value, str) or checks.UNSTORABLE.search(value):
            raise InvalidInputError("The value must be a string.")
        marks.check(name, value)
        staged.put_mark(name, value)


def _mend_log(memory: Memory, staged: Staged) -> None:
    """A lost event must neither lose its memory nor bring back one that was hidden."""
    events = staged.events_of(memory.id)

    def made(happened: str, changes: dict[str, Any]) -> Event:
        return Event(
            id=records.derived_id(memory.id, happened, repr(changes)),
            type=happened,
            subject=memory.id,
            scope=None,
            actor="import" if happened == "stored" else "person",
            at=max([memory.recorded_at, *(e.at for e in events if happened != "stored")]),
            changes=changes,
        )

    if not events or events[0].type != "stored":
        state = "quarantined" if memory.state == "quarantined" else "active"
        first = {name: getattr(memory, name) for name in ("standing", "revision", "lines")}
        first = {"state": state} | {name: value for name, value in first.items() if value}
        staged.put_event(stored := made("stored", first), before=(memory.id, memory.superseded_by))
        events.insert(0, stored)
    logged = {name: value for event in events for name, value in event.changes.items()}
    stated = {name: getattr(memory, name) for name in CHANGEABLE}
    if lost := {n: v for n, v in stated.items() if (v or None) != (logged.get(n) or None)}:
        staged.put_event(made("forgotten" if lost.get("state") == "forgotten" else "fixed", lost))
