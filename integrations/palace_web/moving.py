"""A memory's scope never changes, so a move writes it anew and forgets the original."""

import json
import re
from typing import Any

from palace_core import APPLICATION_STATE, InvalidInputError, Memory, Palace
from palace_core.plugin import STATEMENT, STATES
from palace_providers.statements.candidates import Candidate
from palace_providers.statements.storing import scope_for
from palace_providers.statements.updates import tag_for
from palace_web.catalogue import CURRENT
from palace_web.journal import Journal

_KEPT = (
    *("kind", "key", "tier", "importance", "speaker", "session", "at", "source"),
    *("lines", "headings", "searchable"),
)
_ROOTED = ("entity", "link", APPLICATION_STATE)
"""Other memories, or programs, look for these where they are."""


class Move:
    """Moves memories to one scope, and with them what was derived from those alone."""

    def __init__(self, palace: Palace, journal: Journal, scope: str) -> None:
        self._palace = palace
        self._journal = journal
        self._scope = scope
        self.copies: dict[str, str] = {}
        """By the id of each original."""

    def take(self, memory: Memory) -> None:
        """Call it in a transaction, with a conversation's turns in order."""
        if memory.id in self.copies:
            return
        if memory.scope == self._scope:
            raise InvalidInputError("It is there already.")
        if obstacle := self._obstacle(memory):
            raise InvalidInputError(obstacle)
        self._take(memory, self._scope)

    def _take(self, memory: Memory, scope: str) -> None:
        copy = self._copy(memory, scope)
        self._journal.retire(memory, copy)
        self.copies[memory.id] = copy.id
        derived = self._palace.list(derived_from=memory.id, state=STATES, order="written")
        for each in sorted(derived, key=lambda each: each.state not in CURRENT):
            if each.id in self.copies or not self.copies.keys() >= set(each.derived_from):
                continue
            if each.kind != STATEMENT:
                if each.scope == memory.scope and not self._obstacle(each):
                    self._take(each, scope)
            elif not self._obstacle(each):
                self._take(each, self._scope_of(each, copy))
            elif each.external_id and each.state not in CURRENT:
                self._keep_retired(each, self._scope_of(each, copy))

    def _scope_of(self, statement: Memory, source: Memory) -> str:
        """Where its system will look for it, on reading the source's copy."""
        judged = {"topic": "", "about": "", "news": "", "confidence": 0, "worth": 0}
        details: dict[str, Any] = {name: statement.data.get(name, judged[name]) for name in judged}
        return scope_for(self._palace, source, Candidate(statement.text, **details))

    def _keep_retired(self, statement: Memory, scope: str) -> None:
        """Or its system would take it from the source's copy afresh, as if it still held."""
        copy, is_new = self._write(statement, scope, self._external_id(statement))
        if copy.id != statement.id and (is_new or copy.state not in CURRENT):
            self._journal.match(copy, statement)
            if statement.state != "forgotten":
                self._journal.retire(statement, copy)

    def _obstacle(self, memory: Memory) -> str | None:
        if memory.kind in _ROOTED:
            return "Entities, links and programs' own values stay where they were made."
        if memory.state not in (*CURRENT, "quarantined") or memory.superseded_by:
            return "Only current memories are moved."
        if memory.conflicts_with:
            return "Settle its conflict first."
        if memory.key and self._palace.latest(memory.kind, memory.key, scope=self._scope):
            return f"That place has its own {memory.kind} of that name."
        return None

    def _copy(self, memory: Memory, scope: str) -> Memory:
        palace = self._palace
        copy, is_new = self._write(memory, scope, self._external_id(memory))
        if not is_new and (copy.id == memory.id or copy.text != memory.text or copy.superseded_by):
            copy, _ = self._write(memory, scope, f"moved:{memory.id}")  # its own id is taken there
        if copy.state == "forgotten":  # it has been here before
            return self._journal.match(copy, memory)
        if memory.state == "quarantined":
            return copy
        if copy.state == "quarantined":  # it was released once
            copy = palace.approve(copy.id)
        if memory.standing == "authoritative" != copy.standing:
            copy = palace.approve(copy.id)
        if memory.pinned:
            palace.pin(copy.id)
        return palace.archive(copy.id) if memory.state == "archived" else copy

    def _write(self, memory: Memory, scope: str, external_id: str | None) -> tuple[Memory, bool]:
        """By the same writer, as moving it vouches for nothing. Also tells whether it is new."""
        is_proposal = memory.standing == "candidate" and memory.actor != "person"
        is_approved = memory.standing == "authoritative" and memory.actor != "person"
        receipt = self._palace.acting_as("agent" if is_proposal else memory.actor).remember(
            memory.text,
            scope=scope,
            standing="advisory" if is_approved else memory.standing,
            derived_from=map(self._copy_of, memory.derived_from),
            external_id=external_id,
            quarantine=memory.state == "quarantined",
            validate=False,
            **self._links(memory),
            **{name: getattr(memory, name) for name in _KEPT},
        )
        if receipt.memory is None:
            raise InvalidInputError(" ".join(finding.message for finding in receipt.findings))
        return receipt.memory, receipt.outcome != "duplicate"

    def _links(self, memory: Memory) -> dict[str, Any]:
        """Its tags and data, in which a statement names those that it updates or is updated by."""
        links: dict[str, Any] = {"tags": memory.tags, "data": dict(memory.data)}
        if memory.kind != STATEMENT:
            return links
        for later in self._palace.list(kind=STATEMENT, tags=tag_for(memory.id)):
            odds = {later.id: later.data.get("updates", {}).get(memory.id, 0)}
            links["data"]["updated_by"] = links["data"].get("updated_by", {}) | odds
        return dict(json.loads(re.sub(r"\w+", lambda id: self._copy_of(id[0]), json.dumps(links))))

    def _external_id(self, memory: Memory) -> str | None:
        """One by which the system that made it knows it again."""
        external_id = memory.external_id
        for origin in memory.derived_from:
            external_id = external_id and external_id.replace(origin, self._copy_of(origin))
        return external_id

    def _copy_of(self, id: str) -> str:
        return self.copies.get(id, id)
