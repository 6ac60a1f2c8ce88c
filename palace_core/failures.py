"""What is not working. It is kept in the store, so that `status` shows it in any process."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from palace_core.clock import Clock
from palace_core.errors import StoreError
from palace_core.store import Store

log = logging.getLogger("palace")

_PREFIX = "failure:"


@dataclass(frozen=True)
class Failure:
    """Why one part last failed."""

    name: str
    """The part that failed, such as "index:bm25"."""
    message: str
    at: datetime


class Failures:
    """The parts that are failing, as `status` shows them."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._unsaved: dict[str, Failure] = {}  # for when the store is what failed

    def record(self, name: str, cause: object) -> None:
        message = str(cause)[:1000].encode("utf-8", "replace").decode().replace("\0", "")
        failure = Failure(name, message, self._clock())
        known = self._unsaved.get(name)
        with suppress(StoreError):  # then the log is the only place to tell of it
            known = self.get(name)
        try:
            if known is None or known.message != message:
                log.warning("%s failed: %s", name, message, extra={"part": name})
            elif self.within(name, timedelta(seconds=5)):
                return
            self._store.put_marks({_PREFIX + name: json.dumps([message, failure.at.isoformat()])})
        except StoreError:
            self._unsaved[name] = failure

    def clear(self, name: str) -> None:
        self._unsaved.pop(name, None)
        with suppress(StoreError):
            if self._store.mark(_PREFIX + name):
                self._store.put_marks({_PREFIX + name: None})

    def get(self, name: str) -> Failure | None:
        saved = self._store.mark(_PREFIX + name)
        return self._unsaved.get(name) or (_decode(name, saved) if saved else None)

    def within(self, name: str, period: timedelta) -> Failure | None:
        """The failure, if it is so recent that trying again is not worth the wait."""
        failure = self.get(name)
        return failure if failure and abs(self._clock() - failure.at) < period else None

    def all(self) -> list[Failure]:
        marks = self._store.marks_under(_PREFIX)
        saved = (_decode(name.removeprefix(_PREFIX), value) for name, value in marks.items())
        return list(({failure.name: failure for failure in saved} | self._unsaved).values())

    def erase(self) -> None:
        """A message may quote a memory. Whatever is still broken will be recorded again."""
        self._unsaved.clear()
        self._store.put_marks(dict.fromkeys(self._store.marks_under(_PREFIX)))


def _decode(name: str, saved: str) -> Failure:
    message, at = json.loads(saved)
    return Failure(name, message, datetime.fromisoformat(at))
