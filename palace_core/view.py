"""Who is calling, and what they can reach. Every read and write of a `Palace` goes through one."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from palace_core import checks, scopes
from palace_core.backend import Backend
from palace_core.errors import InvalidInputError, NotAllowedError, NotFoundError
from palace_core.model import START, Actor, Event, Memory, Standing, assemble, new_id
from palace_core.scopes import EVERYWHERE, ROOT, Area
from palace_core.settings import Settings
from palace_core.state import State, in_scope
from palace_core.store import Query, Store
from palace_core.user_settings import UserSettings

if TYPE_CHECKING:
    from palace_core.palace import Palace

_STANDING_OF: dict[Actor, Standing] = {
    "person": "authoritative",
    "agent": "candidate",
    "system": "advisory",
    "import": "advisory",
}


@dataclass(frozen=True)
class View:
    """A scope to write to, areas to read, and an actor."""

    backend: Backend
    scope: str = ROOT
    """Where it writes. It changes nothing outside."""
    areas: tuple[Area, ...] = EVERYWHERE
    """What it reads."""
    actor: Actor = "person"
    project: str | None = None
    """The scope of the project whose own palace it reads too, if that is trusted."""
    reads_shared: bool = False
    serves_a_model: bool = False
    """It was made from an agent's view, and sees no more than that did."""
    ceiling: Standing | None = None
    """In an import, the highest standing that a memory may keep."""
    is_remote: bool = False
    """Its caller is on another machine, and reaches no file or setting of this one."""
    is_read_only: bool = False

    @property
    def palace(self) -> Palace:
        return self.backend.callbacks.palace_of(self)

    @property
    def store(self) -> Store:
        return self.backend.masked_store if self.is_remote else self.backend.store

    @property
    def settings(self) -> Settings:
        return self.backend.settings

    @property
    def user(self) -> UserSettings:
        return UserSettings(self)

    def now(self) -> datetime:
        return self.backend.now()

    def transaction(self) -> AbstractContextManager[None]:
        return self.backend.transaction()

    def state(self, name: str) -> State:
        return in_scope(self.backend.store, name, self.scope)

    @property
    def standing(self) -> Standing:
        """The highest standing that this actor's writes can have."""
        return self.ceiling or _STANDING_OF[self.actor]

    @property
    def is_trusted(self) -> bool:
        return self.actor == "person" or (
            self.actor == "agent" and self.settings.trust_agents and not self.is_remote
        )

    @property
    def sees_hidden(self) -> bool:
        """Whether it may read what is forgotten or in quarantine."""
        return self.is_trusted or not (self.actor == "agent" or self.serves_a_model)

    def needs_approval(self, memory: Memory) -> bool:
        """Whether it is shown only on request, until a person approves it."""
        return memory.standing != "authoritative" and memory.kind in self.backend.kinds_to_approve

    def require_trust(self, action: str) -> None:
        if not self.is_trusted:
            raise NotAllowedError(
                f"Only a person may {action}. Ask them to do it with the palace command"
                + (" on the server." if self.is_remote else ", or to set trust_agents.")
            )

    def require_owner(self, action: str) -> None:
        if (self.actor, self.scope, self.areas) != ("person", ROOT, EVERYWHERE):
            raise NotAllowedError(f"Only a person with the whole store may {action}.")

    def require_local(self) -> View:
        if self.is_remote:
            raise NotAllowedError("A remote caller cannot reach the server's files.")
        return self

    def require_writable(self) -> None:
        if self.is_read_only:
            raise NotAllowedError("This access is read-only. Nothing was changed.")

    def query(self, **fields: Any) -> Query:
        """A query that cannot see outside this view."""
        return Query(areas=self.areas, **fields)

    def areas_under(self, scope: str) -> tuple[Area, ...]:
        return scopes.overlap(self.areas, (Area(scope),))

    def can_read(self, scope: str) -> bool:
        return self.areas is EVERYWHERE or any(scope in area for area in self.areas)

    def can_write(self, scope: str) -> bool:
        return scopes.contains(self.scope, scope) and self.can_read(scope)

    def scope_to_write(self, relative: object) -> str:
        scope = scopes.join(self.scope, relative)
        if not self.can_write(scope):
            raise NotAllowedError(f"The scope {scope!r} is outside this view.")
        return scope

    def moment(self, label: str, value: object) -> datetime | None:
        return None if value is None else checks.moment(label, value, self.user.zone)

    def find(self, memory_id: object) -> Memory | None:
        return self.store.first(self.query(ids=[checks.name("id", memory_id)]))

    def find_linked(self, memory_id: object) -> Memory | None:
        return next((each for each in self._linked(memory_id) if each.id == memory_id), None)

    def _linked(self, prefix: object) -> list[Memory]:
        return self.backend.callbacks.find_linked(self, checks.name("id", prefix))

    def require(self, memory_id: object) -> Memory:
        """An id outside the view gets the same error as one that never existed."""
        if memory := self.find(memory_id):
            return memory
        if linked := self.find_linked(memory_id):
            raise NotAllowedError(
                f"{linked.id} is another's, from the {linked.linked} palace. It can only be read. "
                "To correct it, remember what is true."
            )
        raise NotFoundError(f"There is no memory {memory_id!r:.80}. Recall or list to find its id.")

    def resolve(self, prefix: object) -> str:
        matches = self.query(id_prefix=checks.name("id", prefix).strip().lower(), limit=2)
        ids = [memory.id for memory in self.store.memories(matches) or self._linked(prefix)]
        if len(ids) > 1:
            raise InvalidInputError(f"Several ids begin with {prefix!r}. Give more of it.")
        return ids[0] if ids else self.require(prefix).id

    def require_own(self, memory_id: object) -> Memory:
        memory = self.require(memory_id)
        if not self.can_write(memory.scope):
            raise NotAllowedError(f"This view can read {memory.id}, but not change it.")
        return memory

    def event(self, happened: str, memory: Memory, **changes: object) -> Event:
        self.require_writable()  # every change is an event
        values = {
            "id": new_id(),
            "type": happened,
            "subject": memory.id,
            "scope": memory.scope,
            "actor": self.actor,
            "at": self.now(),
            "changes": changes,
            "serial": memory.serial,
            "cursor": START,
        }
        return assemble(Event, values)

    def change(self, happened: str, memory: Memory, **changes: Any) -> Memory:
        """The only way that a stored memory changes: by an event."""
        self.store.append(self.event(happened, memory, **changes))
        return replace(memory, **changes)
