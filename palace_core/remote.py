"""A view for a caller on another machine, who must learn nothing about this one."""

from dataclasses import replace

from palace_core import scopes
from palace_core.errors import ConflictError, InvalidInputError, NotAllowedError, NotFoundError
from palace_core.scopes import CHATS, USERS
from palace_core.view import View

CALLERS_FAULTS = (ConflictError, InvalidInputError, NotAllowedError, NotFoundError)
"""Their messages are about the request. Any other may name a path, an address or a setting."""

UNAVAILABLE = "The server could not do that. Try again later; its `palace status` says why."


def remote_view(view: View, read_only: bool) -> View:
    # As for the owner's own agents, other people's memories are out of reach.
    others = tuple(scopes.join(view.scope, family) for family in (USERS, CHATS))
    everyone = view.areas == scopes.EVERYWHERE
    return replace(
        view,
        areas=(scopes.Area(view.scope, without=others),) if everyone else view.areas,
        actor="agent" if view.actor == "person" else view.actor,
        project=None,
        reads_shared=False,
        serves_a_model=True,
        is_remote=True,
        is_read_only=read_only or view.is_read_only,
    )


def without_cause(message: str) -> str:
    """A note's or a part's name up to its colon. What follows is a path, a model or an error."""
    start, colon, _ = message.partition(":")
    return start + "." if colon and message.endswith(".") else start
