"""Activity: what hosts were given for their recent prompts, as ids and numbers."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime, timedelta

from palace_core import Caller, Context, Memory, Palace, StoreError
from palace_core.plugin import State, View, hookimpl, scopes

KEPT = 200
_SAID_BEFORE, _SAID_AFTER = timedelta(minutes=10), timedelta(hours=1)
"""A host hands the prompt over as a turn just before its context is made, or after the reply."""
_TURNS_READ = 200


@dataclass(frozen=True)
class Entry:
    """One context that a host was given. With no lines, Palace stayed silent."""

    number: int
    timestamp: float
    host: str
    places: Sequence[str]
    """The digests of its scope and of each scope above that."""
    session: str
    """A digest too."""
    prompt_length: int | None
    """None for a wake-up."""
    tokens: int
    left_out: int
    lines: Sequence[tuple[str, str | None, int]]
    """As in `Context.lines`."""

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.timestamp, UTC)


def digest(name: str | None) -> str:
    """Stands for a scope or a session, whose name may be a user's words."""
    return hashlib.sha256(ascii(name).encode()).hexdigest()[:12]


class Activity:
    """The last contexts, in a ring of slots. Any view adds to it, and only the owner reads it."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._slots = State(view.store, "activity")
        self._counter = State(view.store, "activity-count")

    def record(self, caller: Caller, context: Context, prompt: str | None) -> None:
        view = self._view
        with view.store.transaction():  # the store's own: no memory changes, so nothing follows
            number = self._counter["all"] = self._counter.get("all", 0) + 1
            entry = Entry(
                number=number,
                timestamp=view.now().timestamp(),
                host=caller.host,
                places=list(map(digest, scopes.lineage(view.scope))),
                session=digest(caller.session),
                prompt_length=None if prompt is None else len(prompt.strip()),
                tokens=context.tokens,
                left_out=sum(context.left_out.values()),
                lines=context.lines,
            )
            self._put(entry)

    def recent(self) -> list[Entry]:
        """Newest first."""
        self._view.require_owner("read what its agents were told")
        return sorted(self._entries(), key=lambda entry: -entry.number)

    def prompt_of(self, entry: Entry, scope: str) -> Memory | None:
        """The turn that it answered, if that was captured and has not been taken away."""
        if entry.prompt_length is None:
            return None
        turns = self._view.palace.list(
            kind="turn",
            scope=scope,
            exact_scope=True,
            since=entry.at - _SAID_BEFORE,
            until=entry.at + _SAID_AFTER,
            order="oldest",
            limit=_TURNS_READ,
        )
        said = [t for t in turns if digest(t.session) == entry.session and t.speaker != "assistant"]
        said.sort(key=lambda turn: abs(turn.at - entry.at))
        alike = [turn for turn in said if len(turn.text) == entry.prompt_length]
        redacted = [t for t in said[:1] if any(flag.startswith("secret") for flag in t.flags)]
        return next(iter(alike + redacted), None)

    def drop_lines(self, ids: Collection[str]) -> None:
        with self._view.store.transaction():
            for entry in self._entries():
                kept = [line for line in entry.lines if line[1] not in ids]
                if len(kept) < len(entry.lines):
                    self._put(replace(entry, lines=kept))

    def drop_scope(self, scope: str) -> None:
        for entry in self._entries():
            if digest(scope) in entry.places:
                del self._slots[str(entry.number % KEPT)]

    def _entries(self) -> list[Entry]:
        return [Entry(*fields) for fields in self._slots.read().values()]

    def _put(self, entry: Entry) -> None:
        self._slots[str(entry.number % KEPT)] = astuple(entry)


@hookimpl
def register_services(register: Callable[[type, Callable[[View], object]], None]) -> None:
    register(Activity, Activity)


@hookimpl
def after_context(palace: Palace, caller: Caller, context: Context, prompt: str | None) -> None:
    with suppress(StoreError):  # a store that is locked or read-only goes without
        palace.service(Activity).record(caller, context, prompt)


@hookimpl
def purge(palace: Palace, ids: Sequence[str]) -> None:
    palace.service(Activity).drop_lines(set(ids))


@hookimpl
def erase_scope(palace: Palace, scope: str) -> None:
    palace.service(Activity).drop_scope(scope)
