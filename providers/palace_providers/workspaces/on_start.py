"""Takes in a host's workspace when the host starts, beside its other work."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from palace_core import Caller, Palace, PalaceError
from palace_core.plugin import SettingsTable, boundary, setting
from palace_providers.workspaces import registry

_TIMEOUT = 2.0
"""Seconds that a start waits. A long first ingest goes on behind it."""


class WorkspaceSettings(SettingsTable):
    """The settings in `[workspaces]`."""

    on_start: bool = setting(
        True, "Whether a host's workspace is taken in when it starts a conversation."
    )


class Starts:
    """Ingests workspaces on a background thread, each only once at a time."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._latest: dict[str, Future[None]] = {}

    def take_in(self, palace: Palace, caller: Caller, folder: str) -> None:
        """It never raises. A failure or a conflict shows in `palace status`."""
        with self._lock:  # a gateway starts many conversations at once
            work = self._latest.get(folder)
            if work is None or work.done():
                work = self._latest[folder] = self._worker.submit(_take_in, palace, caller, folder)
        wait([work], _TIMEOUT)

    def close(self) -> None:
        self._worker.shutdown()


def in_prompt(palace: Palace, caller: Caller, folder: str) -> list[str]:
    """The SOUL.md that the host loads by itself, as written and as stored after redaction."""
    from palace_providers.workspaces import editing

    with suppress(PalaceError, OSError):  # taking it in has reported that
        workspace = registry.describe(palace, caller.host, folder)
        if text := editing.read(workspace, registry.SOUL_FILE).text.strip():
            agreed = registry.record_of(palace, workspace).agreement.soul
            soul = palace.get(agreed) if agreed else None
            return [text, soul.text] if soul else [text]
    return []


def _take_in(palace: Palace, caller: Caller, folder: str) -> None:
    from palace_providers.workspaces import syncing
    from palace_providers.workspaces.report import SyncReport

    # Outside the step, whose short timeout for a busy store would not last an ingest.
    with boundary() as fault:
        if _is_wanted(palace):
            is_new = registry.describe(palace, caller.host, folder) not in registry.workspaces(
                palace
            )
            workspace = registry.add_workspace(
                palace, caller.host, folder, caller.agent if is_new else None
            )
            syncing.require_done(SyncReport(changes=[syncing.take_in(palace, workspace).soul]))
    with palace.conversation(Caller(host=caller.host)).attempt("workspace"):
        if fault.error:
            raise fault.error


def _is_wanted(palace: Palace) -> bool:
    settings = palace.settings
    return (
        settings.capture
        and "workspaces" not in settings.disabled_plugins
        and palace.config.table("workspaces", WorkspaceSettings).on_start
        and "" not in palace.status().paused
    )
