"""What is not working. It is kept in the store, so that `status` shows it in any process."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from palace_core.clock import Clock
from palace_core.errors import StoreError
from palace_core.state import State
from palace_core.store import Store

log = logging.getLogger("palace")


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
        self._saved = State(store, "failure")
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
            self._saved[name] = [message, failure.at.isoformat()]
        except StoreError:
            self._unsaved[name] = failure

    def clear(self, name: str) -> None:
        self._unsaved.pop(name, None)
        with suppress(StoreError):
            if name in self._saved:
                del self._saved[name]

    def note(self, name: str, cause: object) -> None:
        """Record the part's failure if `cause` is true, and else that it works."""
        return self.record(name, cause) if cause else self.clear(name)

    def get(self, name: str) -> Failure | None:
        saved = self._saved.get(name)
        return self._unsaved.get(name) or (_decode(name, saved) if saved else None)

    def within(self, name: str, period: timedelta) -> Failure | None:
        """The failure, if it is so recent that trying again is not worth the wait."""
        failure = self.get(name)
        return failure if failure and abs(self._clock() - failure.at) < period else None

    def all(self) -> list[Failure]:
        saved = (_decode(name, value) for name, value in self._saved.read().items())
        return list(({failure.name: failure for failure in saved} | self._unsaved).values())

    def erase(self) -> None:
        """A message may quote a memory. Whatever is still broken will be recorded again."""
        self._unsaved.clear()
        self._saved.clear()


def _decode(name: str, saved: list[str]) -> Failure:
    message, at = saved
    return Failure(name, message, datetime.fromisoformat(at))
