"""One caller's connection to the store, which sends the wake-up context unasked."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import anyio
from anyio import to_thread
from anyio.lowlevel import checkpoint

from palace_core import Caller, Palace, PalaceError, Reply

IDLE_GAP = timedelta(minutes=30)
"""A desktop host keeps one connection for many chats. A silence this long is taken to end one."""

_WAKE_UP = "palace_wake_up"


class Connection:
    """Runs a caller's tools. `palace` is called on a worker thread, and may raise."""

    def __init__(
        self, palace: Callable[[], Palace], caller: Caller, sets: Sequence[str] = ()
    ) -> None:
        self._palace = palace
        self._caller = caller
        self._sets = sets
        self._last_heard: datetime | None = None
        """None until the agent has had its wake-up context."""
        self._waking = anyio.Lock()

    async def call(self, name: str, arguments: Mapping[str, object]) -> tuple[str, Reply]:
        """The wake-up context if it is due, and the tool's reply."""
        # Other calls wait for the one that carries the context, so that it is answered first.
        async with self._waking:
            try:
                palace = await to_thread.run_sync(self._palace, abandon_on_cancel=True)
            except PalaceError as error:
                message = f"Memory is unavailable: {error} Tell the user, and carry on without it."
                return "", Reply(message, {"error": message}, is_error=True)
            conversation = palace.conversation(self._caller)

            def run() -> Reply:
                return conversation.call(name, arguments, sets=self._sets)

            if self._is_due(palace):
                context = await to_thread.run_sync(conversation.start)
                reply = await to_thread.run_sync(run)
                await self._woken(palace)
                has_it = name == _WAKE_UP or context in reply.text
                return "" if has_it and not reply.is_error else context, reply
            await self._woken(palace)
        return "", await to_thread.run_sync(run)

    async def start(self) -> str:
        """The wake-up context, asked for. The next call then does not repeat it."""
        async with self._waking:
            palace = await to_thread.run_sync(self._palace, abandon_on_cancel=True)
            context = await to_thread.run_sync(palace.conversation(self._caller).start)
            await self._woken(palace)
        return context or "Nothing is stored yet."

    def warm_up(self, *, upkeep: bool = True) -> None:
        """Open the store and load the model, without waiting for either."""

        def warm() -> None:
            with suppress(PalaceError):  # the first tool call will say why
                self._palace().conversation(self._caller).warm_up(upkeep=upkeep)

        threading.Thread(target=warm, name="palace-warm-up", daemon=True).start()

    def _is_due(self, palace: Palace) -> bool:
        return self._last_heard is None or palace.now() - self._last_heard >= IDLE_GAP

    async def _woken(self, palace: Palace) -> None:
        await checkpoint()  # a cancelled request gets no reply, so its context is still due
        self._last_heard = palace.now().astimezone(UTC)
