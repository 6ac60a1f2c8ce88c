"""`Palace.ingest`, and what it reports."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

Progress = Callable[[int, int], None]
"""Told how many files are done, and how many there are."""


@dataclass(frozen=True)
class Remark:
    """Something to tell the user about one file."""

    path: str
    reason: str


@dataclass
class IngestReport:
    """What one ingest did."""

    files: int = 0
    """Files taken in, changed or not."""
    added: int = 0
    unchanged: int = 0
    forgotten: int = 0
    restored: int = 0
    """These four count memories."""
    skipped: list[Remark] = field(default_factory=list)
    """Files and folders that were left out."""
    notices: list[Remark] = field(default_factory=list)
    """Redactions, quarantines and warnings in files that were taken in."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many records of the chat logs that were read gave no turn, by reason."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Ingest(Protocol):
    """Makes the store match files and folders."""

    def __call__(
        self,
        paths: Iterable[object],
        scope: object,
        tags: object,
        allow_empty: bool,
        progress: Progress | None,
    ) -> IngestReport: ...
