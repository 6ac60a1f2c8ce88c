"""A host is a program that `palace setup` can connect. Hosts are plugins."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Installation:
    """How a host is to start Palace."""

    command: tuple[str, ...]
    """The `palace` command by absolute path, with `--home` if the store is not the default."""
    tools: tuple[str, ...] = ()
    """Tool sets beyond the default one."""


@dataclass(frozen=True)
class FileChange:
    """What setting up a host would do to one file."""

    path: Path
    content: str | None
    """The whole file as it should be. None removes it."""
    purpose: str
    is_ours: bool = False
    """Palace wrote all of it, so it needs no backup."""


@dataclass(frozen=True)
class Plan:
    """All that setting up a host, or removing it, would change."""

    files: Sequence[FileChange] = ()
    """Every file concerned. One that is already as it should be is left alone."""
    instructions: Sequence[str] = ()
    """What the user must do, such as paste a snippet or restart the host."""


class Host(ABC):
    """It only plans. Setup does the writing, the backups and the dry run."""

    name: str
    """As typed after `palace setup`."""
    title: str
    captures: str
    """One sentence on what will be stored without asking, which setup shows."""

    @abstractmethod
    def install(self, installation: Installation) -> Plan:
        """Raise `InvalidInputError` for a config that cannot be parsed."""

    @abstractmethod
    def remove(self) -> Plan:
        """Take out what `install` put in, and nothing else."""

    @abstractmethod
    def installed(self) -> Installation | None:
        """What its files say now. It is outdated if installing that again would change them."""

    def problems(self) -> Sequence[str]:
        """For `palace doctor`: anything else that would keep it from working, with the remedy."""
        return ()

    def logs(self) -> Sequence[Path]:
        """The files and folders that hold its past conversations, which setup offers to ingest."""
        return ()
