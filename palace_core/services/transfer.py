"""Export, import and backup, and what they report."""

import os
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

from palace_core.model import Memory
from palace_core.write.receipts import Receipt


@dataclass(frozen=True)
class ExportReport:
    """What one export wrote."""

    path: Path
    format: str
    """Either "archive" or "markdown"."""
    memories: int
    events: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}


class ImportReport:
    """Counts by what a thing was in its source, in the plural: "drawers", "links"."""

    def __init__(self, format: str, newest_serial: int = 0) -> None:
        self.format = format
        self.added: Counter[str] = Counter()
        self.unchanged: Counter[str] = Counter()
        """They were here already."""
        self.quarantined: Counter[str] = Counter()
        """These are among the added."""
        self.skipped: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """What did not come in, by what and then by why."""
        self.erased: list[str] = []
        """The ids of what was erased here, because an export had erased it."""
        self.notices: list[str] = []
        self._newest_serial = newest_serial

    def count(self, what: str, written: Receipt | Memory) -> bool:
        """Count a write, or the `memory` of an entity or a link, and return whether it is new."""
        if isinstance(written, Memory):
            memory, is_new = written, written.serial > self._newest_serial
        elif written.memory is None:
            reasons = (each.message for each in written.findings if each.action == "reject")
            self.skip(what, next(reasons, "It was rejected."))
            return False
        else:
            memory, is_new = written.memory, written.outcome != "duplicate"
        self._newest_serial = max(self._newest_serial, memory.serial)
        (self.added if is_new else self.unchanged)[what] += 1
        if is_new and memory.state == "quarantined":
            self.quarantined[what] += 1
        return is_new

    def skip(self, what: str, why: str, number: int = 1) -> None:
        if number:
            self.skipped[what][why] += number

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "added": dict(self.added),
            "unchanged": dict(self.unchanged),
            "quarantined": dict(self.quarantined),
            "skipped": {what: dict(reasons) for what, reasons in self.skipped.items()},
            "erased": list(self.erased),
            "notices": list(self.notices),
        }


class Transfer(Protocol):
    """Takes memories out of a store, and merges them into one."""

    def export(self, path: str | os.PathLike[str]) -> ExportReport: ...

    def back_up(self, folder: str | os.PathLike[str]) -> Path: ...

    def import_from(self, path: str | os.PathLike[str], restore: bool) -> ImportReport: ...
