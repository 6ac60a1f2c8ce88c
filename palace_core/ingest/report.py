"""What an ingest did."""

from dataclasses import asdict, dataclass, field
from typing import Any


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
