"""For hosts in Python, where a user's id that went missing must not come to mean the owner."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from palace_core.errors import InvalidInputError

if TYPE_CHECKING:
    from palace_core.palace import Palace

NO_USER: Any = object()
"""The default of a `user_id`. None will not do, as that is what a failed lookup gives."""

_SERVING_USERS: set[tuple[Path, str]] = set()
"""The stores and scopes for which this process has been given a user, by any adapter."""


def user_for(palace: Palace, user_id: object) -> str | None:
    """The user that a call is for, or None for the owner. Ask again at every call."""
    place = palace.view.backend.home, palace.scope
    if user_id is not NO_USER:
        _SERVING_USERS.add(place)
        return checked_user(user_id)
    if place in _SERVING_USERS:
        raise InvalidInputError(
            "The call has no user_id, and this program has named a user before. Pass user_id on "
            "every call. For the owner's memory, pass an id that is in the setting owner_ids."
        )
    return None


def checked_user(user_id: object) -> str:
    name = "" if user_id is None else str(user_id)
    if not any(each.isprintable() and not each.isspace() for each in name):
        raise InvalidInputError(
            f"user_id is {'None' if user_id is None else 'empty'}. Give the user's id. "
            "A program that serves only the store's owner leaves user_id out."
        )
    return name
