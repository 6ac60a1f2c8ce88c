"""A transaction that changes only some scopes: it reads ahead, and sends its rows together."""

import json
from collections.abc import Callable, Collection, Iterable
from typing import Any

from palace_core import Event, Memory
from palace_providers.stores.postgres import locks
from palace_providers.stores.postgres.session import Session, encoded
from palace_providers.stores.sql import rows
from palace_providers.stores.sql.store import LOOKUPS, apply_changes

_NEW_SERIALS = "ARRAY(SELECT nextval('memories_serial_seq') FROM generate_series(1, ?))"
_EVENT = "id, type, subject, serial, scope, actor, at, changes"
_INSERT = f"""WITH added AS (
    INSERT INTO memories OVERRIDING SYSTEM VALUE
    SELECT * FROM json_populate_recordset(NULL::memories, ?::json)
) INSERT INTO events ({_EVENT}) SELECT {_EVENT}
FROM ({locks.DECLARE_FLOOR}) declared, json_populate_recordset(NULL::events, ?::json)"""


class OutOfScope(Exception):  # noqa: N818 - a signal, not a fault
    """The work does more than its locks allow, and must be repeated in an ordinary transaction."""


class ScopedWrite:
    """Nobody else changes its scopes meanwhile, so what it has read of them stays true."""

    def __init__(
        self, session: Session, scopes: Collection[str], identities: Iterable[bytes]
    ) -> None:
        self._session = session
        wanted = [*identities]
        taken, serials = session.execute(
            f"SELECT ARRAY(SELECT identity FROM memories WHERE identity = ANY(?)), {_NEW_SERIALS}",
            [wanted, len(wanted)],
        )[0]
        self.identities = dict.fromkeys(wanted, False) | dict.fromkeys(taken, True)
        """Whether a memory has each."""
        self.positions: dict[tuple[str, str], int] = {}
        """By scope and session, the last that this has added."""
        self._serials: list[int] = serials[::-1]
        known = session.execute("SELECT path, id FROM scopes WHERE path = ANY(?)", [[*scopes]])
        self._scopes: dict[str | None, int | None] = {**dict.fromkeys(scopes), **dict(known)}
        self._answers: dict[object, Any] = {}
        self._memories: list[dict[str, object]] = []
        self._events: list[dict[str, object]] = []
        self._lookups: list[tuple[str, str, int]] = []

    def once(self, question: object, ask: Callable[[], Any]) -> Any:
        """For an answer that no row which waits to be sent could change."""
        if question not in self._answers:
            waiting, self._session.before_memories = self._session.before_memories, None
            self._answers[question] = ask()
            self._session.before_memories = waiting
        return self._answers[question]

    def add(self, memory: Memory, event: Event, identity: bytes | None) -> int:
        scope = self._scope_id(memory.scope)
        self._serials = self._serials or self._session.execute(f"SELECT {_NEW_SERIALS}", [1])[0][0]
        serial = self._serials.pop()
        columns = {name: encoded(value) for name, value in rows.to_columns(memory).items()}
        as_bytea = identity and f"\\x{identity.hex()}"
        self._memories.append(columns | {"serial": serial, "scope": scope, "identity": as_bytea})
        for table, name in LOOKUPS.items():
            self._lookups += ((table, value, serial) for value in getattr(memory, name))
        if identity:
            self.identities[identity] = True
        if memory.session and memory.position is not None:
            place = memory.scope, memory.session
            self.positions[place] = max(self.positions.get(place, 0), memory.position)
        self._log(event, serial, scope)
        return serial

    def append(self, event: Event) -> None:
        scope = self._scope_id(event.scope)
        apply_changes(self._session, event.serial, rows.changes_to_columns(event.changes))
        self._log(event, event.serial, scope)

    def send(self) -> None:
        session, memories, events, lookups = (
            self._session,
            self._memories,
            self._events,
            self._lookups,
        )
        self._memories, self._events, self._lookups, session.before_memories = [], [], [], None
        if events:
            session.execute(_INSERT, [json.dumps(memories), json.dumps(events)])
        for table in {table for table, _, _ in lookups}:
            entries = [entry for name, *entry in lookups if name == table]
            session.executemany(f"INSERT INTO {table} VALUES (?, ?)", entries)

    def _log(self, event: Event, serial: int, scope: int) -> None:
        values = rows.event_columns(event, serial, scope)
        self._events.append(dict(zip(_EVENT.split(", "), encoded(values), strict=True)))
        self._session.before_memories = self.send

    def _scope_id(self, path: str | None) -> int:
        if path not in self._scopes:
            raise OutOfScope
        insert = "INSERT INTO scopes (path) VALUES (?) RETURNING id"
        known: int = self._scopes[path] or self.once(
            ("scope", path), lambda: self._session.execute(insert, [path])[0][0]
        )
        return known
