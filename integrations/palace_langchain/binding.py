"""Finds the palace and the caller for each call, so that one adapter can serve many users."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.runtime import Runtime, get_runtime

from palace_core import Caller, Conversation, InvalidInputError, Palace
from palace_core.plugin import NO_USER, LazyPalace, checked_user, user_for
from palace_langchain.store import PalaceStore, checked_palace

_HOST = "langchain"
_NAMES_A_USER = re.compile(r"(current|end)?(user|usr)(id|uuid|key|name)?|uid")


class Identity(TypedDict, total=False):
    """Who is calling: from the constructor, else the runtime context, else `configurable`."""

    user_id: str
    """With none, the caller is the owner of the store, until the program names any user."""
    thread_id: str | None
    project: str | None
    agent: str | None
    require_user: bool
    """Constructor only. A call with no user gets no memory, and is never the owner."""


class Binding:
    """The palace and the identity that a middleware, a retriever or a tool was made with."""

    def __init__(self, palace: Palace | None, identity: Identity) -> None:
        # A misspelt user_id would otherwise show the owner's memories to that user.
        if unknown := sorted(identity.keys() - Identity.__annotations__):
            known = ", ".join(Identity.__annotations__)
            raise InvalidInputError(f"There is no argument {unknown[0]!r}. Use: {known}.")
        self._given = None if palace is None else checked_palace(palace)
        self._identity = identity
        self._default = LazyPalace(Palace.open)
        if "user_id" in identity and self._given:
            user_for(self._given, identity["user_id"])
        elif "user_id" in identity:
            checked_user(identity["user_id"])

    def conversation(self, config: RunnableConfig | None = None) -> Conversation:
        """It may open the store, so keep it off the event loop."""
        palace = self._palace()
        nobody = palace.conversation(Caller(host=_HOST))
        with nobody.attempt("user"):  # so that it shows in the status
            return palace.conversation(self._caller(palace, config))
        raise InvalidInputError(nobody.failed["user"])

    def _caller(self, palace: Palace, config: RunnableConfig | None) -> Caller:
        runtime = _runtime()
        sources = (
            self._identity,
            runtime.context,
            (config or {}).get("configurable"),
            ensure_config().get("configurable"),
        )

        def find(name: str) -> str | None:
            values = (_value(source, name) for source in sources)
            return next((str(value) for value in values if value is not None), None)

        user = find("user_id")
        if user is None and runtime.server_info and runtime.server_info.user is not None:
            user = runtime.server_info.user.identity or ""
        is_named = user is not None or any("user_id" in _names(source) for source in sources)
        if not is_named and (meant := _near_miss(sources)):
            raise InvalidInputError(f"The call has {meant!r} but no user_id. Pass it as user_id.")
        if not is_named and self._identity.get("require_user"):
            raise InvalidInputError("The call has no user_id, which require_user asks for.")
        return Caller(
            host=_HOST,
            user=user_for(palace, user if is_named else NO_USER),
            session=find("thread_id"),
            project=find("project"),
            agent=find("agent"),
        )

    def _palace(self) -> Palace:
        if self._given:
            return self._given
        if isinstance(store := _runtime().store, PalaceStore):
            return store.palace
        return self._default()


def _value(source: object, name: str) -> object:
    return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)


def _names(source: object) -> list[str]:
    return [*map(str, source if isinstance(source, Mapping) else dir(source))]


def _near_miss(sources: Iterable[object]) -> str | None:
    """A name that seems meant as user_id. To ignore it would make that user the owner."""
    for source in sources:
        for name in _names(source):
            letters = re.sub("[^a-z]", "", name.lower())
            is_near = _NAMES_A_USER.fullmatch(letters) or get_close_matches(
                letters, ["userid"], 1, 0.8
            )
            if is_near:
                return name
    return None


def _runtime() -> Runtime[Any]:
    try:
        return get_runtime() or Runtime()
    except (RuntimeError, KeyError):  # outside a graph
        return Runtime()
