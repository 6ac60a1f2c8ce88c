"""A service's `Retry-After`. It is kept in the store, since each hook is a new process."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from palace_core.clock import hurried
from palace_core.errors import OutageError, StoreError
from palace_core.store import Store

_LONGEST = 3600


class RateLimit:
    """An endpoint's request to wait, which every process honours."""

    def __init__(self, store: Store, model: str) -> None:
        self._store = store
        self._mark = f"retry-after:{model}"

    @contextmanager
    def honoured(self) -> Iterator[None]:
        """Raises instead of running the block, while the service wants to be left alone."""
        start, end = json.loads(self._store.mark(self._mark) or "[0, 0]")
        if start <= (now := time.time()) < end:
            raise OutageError(
                f"Its service is busy, and asked for a pause of {math.ceil(end - start)} seconds.",
                end - now,
            )
        try:
            yield
        except OutageError as error:
            if seconds := min(error.retry_after, _LONGEST):
                self._save(json.dumps([now := time.time(), now + seconds]))
            raise

    def clear(self) -> None:
        self._save(None)

    def _save(self, pause: str | None) -> None:
        with suppress(StoreError), hurried(1):
            self._store.put_marks({self._mark: pause})
