"""What every layer is built on: the store, the clock, the settings and the plugins."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from palace_core.clock import Clock, Deadline
from palace_core.errors import InvalidInputError
from palace_core.failures import Failures
from palace_core.interfaces import ChatSource, Source
from palace_core.model import Memory
from palace_core.plugin_loader import Plugins, boundary
from palace_core.settings import Config, Settings
from palace_core.store import Store
from palace_core.store.batches import Batches
from palace_core.store.interface import Result
from palace_core.store.masked import WithoutFolders

if TYPE_CHECKING:
    from palace_core.palace import Palace
    from palace_core.view import View


class Callbacks(Protocol):
    """All that the lower layers ask of those above them. The `Engine` answers."""

    def palace_of(self, view: View) -> Palace:
        """The public face of a view, as plugins are given it."""

    def after_commit(self) -> None:
        """Run the hooks that follow a write."""

    def wake(self) -> None:
        """Have the background catch up."""

    def follow_model(self, download: Deadline | None = None) -> bool:
        """Move to the store's own default model. False if `download` passed before it arrived."""

    def find_linked(self, view: View, prefix: str) -> list[Memory]:
        """The memories of linked palaces whose ids begin like this."""

    def place_spooled(self, turns: list[dict[str, Any]], context: Mapping[str, Any]) -> object:
        """Work out where turns belong that were said while the store could not be read."""

    def queue_purge(self, ids: Sequence[str], serials: Sequence[int] | None) -> None:
        """Note, in the transaction that deletes them, that their copies must go."""

    def purge(self, erased: Sequence[Memory], tell: Callable[[str], None]) -> list[str]:
        """Clear the copies of what was erased, and say which could not be reached."""


class _DryRunError(Exception):
    """Rolls back the transaction."""


class Backend:
    """One open store, with what it takes to read and write it."""

    def __init__(
        self,
        home: Path,
        config: Config,
        plugins: Plugins,
        store: Store,
        clock: Clock,
        callbacks: Callbacks,
    ) -> None:
        self.home = home
        self.config = config
        self.plugins = plugins
        self.store = store
        self.callbacks = callbacks
        self.masked_store = WithoutFolders.around(store)
        self.batches = Batches(store)
        self.failures = Failures(store, self.now)
        self.guards = plugins.implementations("check_write")
        self.closing = threading.Event()
        self._clock = clock
        self._thread = threading.local()

    @property
    def settings(self) -> Settings:
        return self.config.settings

    def now(self) -> datetime:
        return self._clock().astimezone(UTC)

    def deadline(self, seconds: float | None) -> Deadline:
        """It also passes when the palace closes."""
        return Deadline(seconds, self.closing.is_set)

    @cached_property
    def sources(self) -> list[Source | ChatSource]:
        registered = self.plugins.registered("register_sources", config=self.config)
        return sorted(registered.values(), key=lambda source: source.fallback)

    @cached_property
    def kinds_to_approve(self) -> list[str]:
        return self.gather("kinds_to_approve", "review")

    def gather(self, hook: str, part: str, of: type = object, /, **arguments: object) -> list[Any]:
        """What every plugin gives for a hook. One that fails shows in `status`, as that `part`."""
        results: list[Any] = []
        for plugin, implementation in self.plugins.implementations(hook).items():
            with boundary() as fault:
                for each in implementation(**arguments) or ():
                    if not isinstance(each, of):
                        raise TypeError(f"{hook} gave {type(each)}, not a {of.__name__}.")
                    results.append(each)
            self.failures.note(f"{part}:{plugin}", fault)
        return results

    @contextmanager
    def timed(self, operation: str) -> Iterator[None]:
        """Tells plugins how it went, and nothing of what it was about."""
        began, error = time.perf_counter(), None
        try:
            yield
        except BaseException as raised:
            error = type(raised).__name__
            raise
        finally:
            seconds = time.perf_counter() - began
            for hook in self.plugins.implementations("after_operation").values():
                with boundary():
                    hook(operation=operation, seconds=seconds, error=error)

    @property
    def in_transaction(self) -> bool:
        return getattr(self._thread, "in_transaction", False)

    def require_no_transaction(self, action: str) -> None:
        if self.in_transaction:
            raise InvalidInputError(f"Cannot {action} inside a transaction. Do it afterwards.")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Every change to memories is made in one of these: commit first, then hooks."""
        with self._then_hooks(), self.store.transaction():
            yield

    def write_within(
        self, scopes: Collection[str], identities: Iterable[bytes], work: Callable[[], Result]
    ) -> Result:
        """A transaction that need not hold up other scopes. `work` may be called twice."""
        with self._then_hooks():
            return self.store.write_within(scopes, identities, work)

    @contextmanager
    def _then_hooks(self) -> Iterator[None]:
        nested, self._thread.in_transaction = self.in_transaction, True
        try:
            yield
        finally:
            self._thread.in_transaction = nested
        if not nested:
            self.callbacks.after_commit()

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """A transaction that is rolled back, so that what it shows is exactly what would happen."""
        with suppress(_DryRunError), self.transaction():
            yield
            raise _DryRunError
