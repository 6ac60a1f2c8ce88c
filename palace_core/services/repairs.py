"""`Palace.repairs`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Symptom:
    """It never quotes a memory."""

    name: str
    message: str
    remedy: str
    is_problem: bool = False
    """Otherwise it is only worth knowing."""
    is_repairable: bool = False
    ids: tuple[str, ...] = ()
    """The first of the memories concerned."""

    @classmethod
    def repairable(cls, name: str, message: str, fix: str, *, is_problem: bool = False) -> Symptom:
        return cls(name, message, f"`palace doctor --fix` {fix}.", is_problem, True)


class Repairs(Protocol):
    """Finds what is wrong with the store and the files around it, and fixes what is safe to fix."""

    def symptoms(self) -> list[Symptom]:
        """Of a damaged store, only the damage: nothing else that it says can be trusted."""

    def apply(self) -> Path | None:
        """Back up, fix and compact. Returns the backup, if this kind of store can make one."""
