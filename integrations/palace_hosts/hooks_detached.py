"""The process to which a hook leaves whatever the host should not wait for. It ends when done."""

import json
import subprocess
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from palace_hosts.hooks_events import HookEvent

if TYPE_CHECKING:
    from palace_core import Palace

_CATCH_UP_SECONDS = 600


def detach(home: str | None, host: str, event: HookEvent | None = None) -> None:
    """Have it answer the event, if there is one, and then catch up on indexes and systems."""
    apart: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    # -P keeps the modules of the project that the host is working in off the import path.
    command = [
        sys.executable,
        "-P",
        "-m",
        __name__,
        json.dumps([home, host, event and asdict(event)]),
    ]
    nothing = subprocess.DEVNULL
    subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, **apart)


def catch_up(palace: "Palace") -> None:
    """One process works and one waits, to take in what the first has missed. Any more leave."""
    from filelock import FileLock, Timeout

    from palace_core.plugin import make_private_folder

    make_private_folder(locks := palace.home / "locks")
    waiting, working = FileLock(locks / "catch-up-waiting"), FileLock(locks / "catch-up")
    try:
        with waiting.acquire(blocking=False):
            working.acquire(timeout=_CATCH_UP_SECONDS)
    except Timeout:
        return
    try:
        palace.catch_up(_CATCH_UP_SECONDS)
        palace.systems.maintain(timeout=_CATCH_UP_SECONDS)
    finally:
        working.release()


def _main(home: str | None, host: str, event: dict[str, Any] | None) -> None:
    from palace_hosts.hooks import Hook, open_store

    with open_store(home) as palace:
        if event:
            Hook(palace, host, HookEvent(**event)).answer()
        catch_up(palace)


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
