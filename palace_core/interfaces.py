"""What plugins implement: indexes, systems, embedding models and sources. Stores are in `store`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from palace_core.clock import Deadline
from palace_core.model import Cursor, Memory
from palace_core.store import Store
from palace_core.store.batches import Batch

if TYPE_CHECKING:
    from palace_core.agents.callers import Caller
    from palace_core.agents.logged import Chat, Visit
    from palace_core.embedding.codec import Floats
    from palace_core.embedding.vectors import Vectors
    from palace_core.palace import Palace
    from palace_core.recall.pool import Pool, Scores
    from palace_core.recall.question import Question
    from palace_core.services.transfer import ImportReport


@dataclass(frozen=True)
class Site:
    """What an index is built from, and where it may keep files."""

    folder: Path
    """An index keeps its files in `folder / index.name`."""
    store: Store
    vectors: Vectors | None
    """None when there is no embedding model."""
    is_replica: bool = False
    """It is the local copy of a linked palace, whose indexes must go when its folder does."""


@dataclass(frozen=True)
class Nominations:
    """An index's answer. The ranker scores the nominees again, from the store."""

    scores: Mapping[int, float] = field(default_factory=dict)
    """By serial. Higher is better."""
    searched: int = 0
    frequencies: Counter[str] = field(default_factory=Counter)
    """From a keyword index: how many of the `searched` memories hold each term of the question."""


class Scoped(list[int]):
    """Serials chosen by little but being in or under `scopes`, which an index may use instead."""

    def __init__(self, serials: Iterable[int], scopes: Iterable[str]) -> None:
        super().__init__(serials)
        self.scopes = tuple(scopes)


class Index(ABC):
    """Disposable. It follows the log by a cursor, and nominates memories for the ranker.

    `apply` and `reset` run under a lock that every process on the machine shares. `search` and
    `cursor` may run at any time, on any thread. Palace filters what an index nominates.
    """

    name: str
    reads: Literal["words", "vectors"] = "words"
    standby: bool = False
    """A standby index is asked only about memories that the others cannot answer for."""
    is_shared: bool = False
    """Every home of the store writes to the same one, so its lock is a lease in the store."""

    @abstractmethod
    def search(self, question: Question, limit: int, among: Collection[int] | None) -> Nominations:
        """The best `limit` memories, of the serials in `among` if that is given.

        An index of words counts and scores as if `question.areas` were the whole store.
        """

    @abstractmethod
    def cursor(self) -> Cursor:
        """The cursor of the last batch applied, or `START`."""

    @abstractmethod
    def apply(self, batch: Batch) -> None:
        """Hold just the memories that belong in indexes, then save the cursor. May be repeated."""

    @abstractmethod
    def reset(self) -> None:
        """Destroy everything held, and go back to `START`. Erasure relies on this."""

    def drop(self, serials: Collection[int]) -> None:
        """Leave no trace of what these memories held before an erasure. Some may still exist.

        It runs under the same lock as `apply`, whether or not that has had the erasure's events.
        """
        self.reset()

    def serials(self) -> set[int] | None:
        """Those that it holds, for the health check. None if it cannot say."""
        return None

    def close(self) -> None:  # noqa: B027 - most hold nothing open
        """Called when the palace closes, perhaps more than once."""


@dataclass(frozen=True)
class Signal:
    """A reason for one memory to rank above another. It adds `weight * measure(pool)`."""

    name: str
    weight: float
    measure: Callable[[Pool], Scores]
    """One number for each memory in the pool."""


@dataclass(frozen=True)
class Work(Batch):
    """A batch, lent to one system in one process at a time."""

    deadline: Deadline
    commit: Callable[[], AbstractContextManager[None]]
    """Writes inside `with work.commit():` are stored together with the cursor, or not at all."""
    keep_alive: Callable[[], None]
    """Call it every few seconds during slow work, or another process may take over."""
    report: Callable[[str], None]
    """Adds a line to the history of this run."""
    dry_run: bool
    """Writes to the palace will be rolled back. Leave files, and everything else, alone."""

    @property
    def stored(self) -> list[Memory]:
        """The memories that are new in this batch, or newly out of quarantine, and still active."""
        new = {event.subject for event in self.events if event.type in ("stored", "released")}
        return [memory for memory in self.memories if memory.id in new and memory.state == "active"]


class OutOfTime(Exception):  # noqa: N818 - a signal, not a fault
    """A system may raise this once `work.deadline` has passed, to be given the batch again."""


class System:
    """A job that follows the log by a cursor of its own, once for the whole store.

    The first line of a subclass's docstring describes it to users.
    """

    name: str
    every: timedelta | None = None
    """How often it is due. With None it follows every write, and `catch_up` waits for it."""
    enabled: bool = True
    tunable: bool = False
    """Whether a model may change its plan, and run it while it is off."""
    order: int = 50
    """Of those that are due together, a lower number runs first."""
    batch_size: int = 200
    feeds_context: bool = False
    """If it follows every write, it gets a moment to catch up before a model is given a context."""
    embeds: bool = False
    """It waits for the embedding model, so `catch_up(embed=False)` does not wait for it."""

    def run(self, palace: Palace, work: Work) -> None:
        """Deal with one batch. The cursor moves at `work.commit()`, or else on return."""

    def has_work(self, palace: Palace) -> bool:
        """Whether to `run` with an empty batch, for work that it has put off. It must be quick."""
        return False

    def finish(self, palace: Palace, work: Work) -> None:
        """Called after a run's last batch, even if it had none. `work.commit()` ends the run."""


class Model(ABC):
    """Making one must be instant: load it when it is first asked."""

    name: str

    def is_installed(self) -> bool:
        """Must not use the network."""
        return True

    def install(self) -> None:  # noqa: B027 - most models have nothing to fetch
        """Download the model, or those of its files that are damaged."""

    def damage(self) -> str | None:
        """Says which file is not as it was published, if any. Such a model is never run."""
        return None

    def coverage(self, text: str) -> float:
        """How well it knows the language of `text`, from 0 to 1."""
        return 1.0


class Embedder(Model):
    """A sentence model. Vectors are kept under its name, and never compared with another's."""

    floor: float = 0.35
    """The cosine below which a text is not about the query."""
    batch_size: int = 4
    """How many stored texts it is given at once. A query that arrives must wait for them."""

    @abstractmethod
    def embed(self, texts: Sequence[str], *, as_queries: bool) -> Floats:
        """One row for each text. Called on one thread at a time, and may block.

        Raise `OutageError` for a failure that is not about the texts, such as a rate limit.
        """

    def checksum(self) -> str | None:
        """Of files that have no published one. A store keeps the first, and refuses any other."""
        return None


class Reranker(Model):
    """Reads a query and a text together, for deep recall."""

    @abstractmethod
    def score(self, query: str, texts: Sequence[str]) -> Sequence[float]:
        """Each text's log-odds of answering. Called on one thread at a time, and may block."""


@dataclass(frozen=True)
class Reading:
    """What a source found in one file."""

    items: Iterable[Mapping[str, Any]]
    """Arguments of `Palace.remember`. Ingest adds `source`, `scope` and `external_id`."""
    warnings: Sequence[str] = ()


class Source(ABC):
    """Reads one family of file formats."""

    name: str
    fallback: bool = False
    """A fallback source gets only the files that no other recognises."""

    @abstractmethod
    def recognises(self, path: Path, head: bytes) -> bool:
        """Judge by the name and the first few thousand bytes."""

    @abstractmethod
    def read(self, path: Path) -> Reading:
        """Raise `InvalidInputError` to skip the file with that reason."""

    def cut(self, path: Path, reading: Reading) -> Reading:
        """Given what `read` found, with its texts redacted. A cut made here hides no secret."""
        return reading


class TextSource(Source):
    """Cuts up text files. Ingest redacts each one whole, so that no cut can hide a secret."""

    def read(self, path: Path) -> Reading:
        from palace_core.decoding import read_text

        return self.split(path, read_text(path))

    @abstractmethod
    def split(self, path: Path, text: str) -> Reading:
        """The lines of `text` have the numbers that they have in the file."""


class ChatSource(ABC):
    """Reads one format of chat logs. Its turns are only ever added, and outlive their file."""

    name: str
    fallback: bool = False
    resumes: bool = False
    """Its chats are stretches, and give `resume_at`."""

    @abstractmethod
    def recognises(self, path: Path, head: bytes) -> bool:
        """Judge by content. `head` is the first few thousand bytes."""

    @abstractmethod
    def chats(self, path: Path, visit: Visit) -> Iterator[Chat]:
        """Each is stored before the next is asked for. It may raise as `Source.read` does."""

    def owner_of(self, path: Path) -> Caller | None:
        """Whose it is, if it is a document that the host keeps, or kept, for one project."""
        return None


class Importer(ABC):
    """Brings in another memory system's store or export. An archive arrives unpacked."""

    name: str

    @abstractmethod
    def recognises(self, path: Path) -> bool:
        """Whether this file or folder is its own. It must be quick, and change nothing."""

    @abstractmethod
    def bring(self, palace: Palace, path: Path, report: ImportReport) -> None:
        """Write what is there, count all of it in `report`, and leave `path` as it is.

        Give each write an `external_id`, so that a second import adds nothing, and a key's
        revisions oldest first. Pin, archive or forget only what `report.count` says is new.
        A write is advisory unless it gives a `standing`, which is lowered to candidate unless the
        user is restoring. `quarantine=True` keeps a memory in quarantine.
        """
