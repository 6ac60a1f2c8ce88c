"""A thread that is inside a C++ library when Python exits aborts the process, so exit waits."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from palace_core.errors import UnavailableError

_TIMEOUT = 60.0

_inside: set[threading.Thread] = set()
_exiting = threading.Event()


@contextmanager
def finished_before_exit() -> Iterator[None]:
    """For loading or running a model in this process. Never for waiting on a network."""
    thread = threading.current_thread()
    _inside.add(thread)
    try:
        if _exiting.is_set() and thread.daemon:
            raise UnavailableError("Python is exiting.")
        yield
    finally:
        _inside.discard(thread)


def wait_for_models() -> None:
    _exiting.set()
    deadline = time.monotonic() + _TIMEOUT
    while any(thread.is_alive() for thread in _inside.copy()) and time.monotonic() < deadline:
        time.sleep(0.005)
