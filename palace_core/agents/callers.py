"""Who a host is speaking for, and so where they write and what they see."""

import os
from dataclasses import dataclass, replace

from palace_core import scopes
from palace_core.agents.projects import project_of, project_of_session
from palace_core.errors import NotAllowedError
from palace_core.scopes import CHATS, PROJECTS, ROOT, USERS, Area, scope_of
from palace_core.view import View


@dataclass(frozen=True, kw_only=True)
class Caller:
    """With no user and no chat, the caller is the owner of the store."""

    host: str = "python"
    session: str | None = None
    """The host's id for this conversation."""
    agent: str | None = None
    """The role that the model plays."""

    folder: str | os.PathLike[str] | None = None
    """Where the host works. The project is found from it, once for each session."""
    project: str | None = None
    """The project by name, instead."""

    platform: str | None = None
    """The gateway that `user` and `chat` belong to, such as "telegram"."""
    user: str | None = None
    chat: str | None = None
    """Used when there is no user, or it is a group."""
    is_group: bool = False

    is_scheduled: bool = False
    """No person is there. By default nothing is captured."""
    keeps_context: bool = False
    """The host leaves injected text in the history, so a memory need be shown only once."""


@dataclass(frozen=True)
class CallerViews:
    """The views that one caller gets."""

    automatic: View
    """What is recalled without being asked for."""
    searching: View
    """What tools see. Both of these write to the conversation's scope."""
    personal: View
    """Sees the same, and writes what should follow the user into every project."""


def views_of(base: View, caller: Caller) -> CallerViews:
    actor = "agent" if base.actor == "person" else base.actor

    def view(scope: str, *areas: Area) -> View:
        return replace(base, scope=scope, areas=scopes.overlap(base.areas, areas), actor=actor)

    def under(*names: str) -> tuple[str, ...]:
        return tuple(scopes.join(base.scope, name) for name in names)

    if guest := _guest_scope(base, caller):
        (scope,) = under(guest)
        own = replace(view(scope, Area(scope)), project=None, reads_shared=False)
        return CallerViews(own, own, own)

    name = caller.project or _project(base, caller)
    (scope,) = under(scope_of(PROJECTS, name) if name else ROOT)
    base = replace(base, project=scope if name else None)
    owners = Area(base.scope, without=under(PROJECTS, USERS, CHATS))
    searchable = Area(base.scope, without=under(USERS, CHATS))
    # What the base view may also read, it still may.
    lent = tuple(area for area in base.areas if not scopes.contains(area.scope, base.scope))
    return CallerViews(
        automatic=replace(
            view(scope, owners, *([Area(scope)] if name else []), *lent), reads_shared=False
        ),
        searching=view(scope, searchable, *lent),
        personal=view(base.scope, searchable, *lent),
    )


def whole_store(base: View, caller: Caller) -> View:
    """For what belongs to no scope, such as settings. Not for a guest or a confined view."""
    if base.areas != scopes.EVERYWHERE or base.scope != ROOT or _guest_scope(base, caller):
        raise NotAllowedError(
            "Settings and systems belong to the whole store, which this conversation cannot reach."
        )
    return base


def _project(base: View, caller: Caller) -> str | None:
    if caller.folder and caller.session:
        return project_of_session(base.backend, caller.folder, f"{caller.host}:{caller.session}")
    return project_of(base.backend, caller.folder) if caller.folder else None


def _guest_scope(base: View, caller: Caller) -> str | None:
    """An id that is empty is an error, never the owner."""

    def qualified(name: object) -> str:
        return f"{caller.platform}:{name}" if caller.platform and name != "" else str(name)

    if caller.is_group or (caller.user is None and caller.chat is not None):
        chat = caller.session if caller.chat is None else caller.chat
        return scope_of(CHATS, qualified("" if chat is None else chat))
    if caller.user is None or qualified(caller.user) in base.settings.owner_ids:
        return None
    return scope_of(USERS, qualified(caller.user))
