"""What one user, or one chat, has chosen. It is kept in their scope's state, and erased with it."""

from __future__ import annotations

import math
from contextlib import suppress
from datetime import tzinfo
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from palace_core import scopes
from palace_core.errors import InvalidInputError, NotAllowedError, StoreError
from palace_core.state import in_scope

if TYPE_CHECKING:
    from palace_core.view import View


class UserSettings:
    """The time zone and the pauses of the user in whose scope a view writes."""

    def __init__(self, view: View) -> None:
        self._view, self._owner = view, scopes.owner_of(view.scope)
        self._saved = in_scope(view.backend.store, "user", self._owner) if self._owner else {}

    @property
    def timezone(self) -> str | None:
        """Such as "Asia/Tokyo". With None, the store's setting holds."""
        return self._saved.get("timezone")

    @timezone.setter
    def timezone(self, name: str | None) -> None:
        self._require_own()
        try:
            self._saved["timezone"] = None if name is None else ZoneInfo(name).key
        except (KeyError, OSError, TypeError, ValueError):
            raise InvalidInputError(
                f"There is no time zone {name!r:.80}. Write it like Europe/Paris."
            ) from None

    @property
    def zone(self) -> tzinfo:
        with suppress(StoreError):  # turns are still taken while the store is down
            if name := self.timezone:
                return ZoneInfo(name)
        return self._view.settings.zone

    @property
    def paused(self) -> bool:
        """Whether capture is paused for this user. It may also be for the whole store."""
        return any(end == math.inf for _, end in self.pauses())

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._require_own()
        with self._view.store.transaction():
            now, spans = self._view.now().timestamp(), self._saved.get("pauses", [])
            if paused and not self.paused:
                self._saved["pauses"] = [*spans, [now, None]]
            elif self.paused and not paused:
                self._saved["pauses"] = [*spans[:-1], [spans[-1][0], now]]

    def pauses(self) -> list[tuple[float, float]]:
        """The start and the end of each, as timestamps."""
        spans = self._saved.get("pauses", [])
        return [(start, math.inf if end is None else end) for start, end in spans]

    def _require_own(self) -> None:
        self._view.require_trust("change a user's settings")
        if not self._owner or self._owner != self._view.scope:
            raise NotAllowedError("These are a user's settings. Give a scope such as users/ada.")
