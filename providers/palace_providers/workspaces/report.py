"""What a sync did, and how one file's fault is kept from the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from palace_core import InvalidInputError

Outcome = Literal["written", "taken in", "unchanged", "conflict", "refused"]


@dataclass(frozen=True)
class Change:
    """What a sync did with one file."""

    path: str
    outcome: Outcome
    detail: str = ""
    diff: tuple[str, ...] = ()

    @property
    def needs_a_person(self) -> bool:
        return self.outcome in ("conflict", "refused")


@dataclass
class SyncReport:
    """What a sync did with each file."""

    dry_run: bool = False
    changes: list[Change] = field(default_factory=list)

    @contextmanager
    def about(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            self.changes.append(Change(str(path), "refused", str(error)))
        except OSError as error:
            self.changes.append(Change(str(path), "refused", f"{error.strerror or error}."))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
