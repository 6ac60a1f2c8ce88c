"""The methods of `Palace` that store, change and erase memories."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Unpack

from palace_core import checks, scopes
from palace_core.errors import InvalidInputError, NotFoundError
from palace_core.methods.reading import ReadingMethods
from palace_core.model import Memory
from palace_core.view import View
from palace_core.write import commit, corrections, erasure, guards, states, uses
from palace_core.write.draft import Details
from palace_core.write.erasure import Erasure
from palace_core.write.receipts import Finding, Receipt


class WritingMethods(ReadingMethods):
    def remember(self, text: str, **details: Unpack[Details]) -> Receipt:
        """Store a text, verbatim but for secrets. On return it is on disk and can be recalled."""
        return commit.remember(self._view, text, details)

    def remember_many(self, items: Iterable[Mapping[str, Any]]) -> builtins.list[Receipt]:
        """Dicts of `remember`'s arguments. A bad one is "rejected", and the rest are stored."""
        return commit.remember_many(self._view, items)

    def check(self, text: str, **details: Unpack[Details]) -> tuple[Finding, ...]:
        """What the guards would find in this write. Nothing is stored."""
        return commit.prepare(self._view, text, details).findings

    def redact(self, *parts: str) -> builtins.list[str]:
        """The parts of one text, without its secrets. Call it before you cut a text up to store."""
        if not all(isinstance(part, str) for part in parts):
            raise InvalidInputError("Give each part to redact as a string.")
        return guards.redact_together(self._view, parts)[0]

    def transaction(self) -> AbstractContextManager[None]:
        """This thread's writes in the block are stored together or not at all. Others wait."""
        return self._view.engine.transaction()

    def correct(self, id: str, text: str) -> Receipt:
        """Supersede a memory with another wording, which takes its place, date and pin."""
        return corrections.correct(self._view, id, text)

    def supersede(self, id: str, by: str) -> Memory:
        """Make a memory history, as another that is already stored has taken its place."""
        return self._change(lambda view, m: states.give_way(view, m, view.require(by)), id)

    def forget(self, id: str) -> Memory:
        """Hide a memory until it is restored. An older revision does not take its place."""
        return self._change(states.forget, id)

    def archive(self, id: str) -> Memory:
        """Leave it out of automatic recall. A search still finds it."""
        return self._change(states.archive, id)

    def restore(self, id: str) -> Memory:
        """Undo forgetting, archiving or being superseded."""
        return self._change(states.restore, id)

    def pin(self, id: str) -> Memory:
        """Keep it from being archived, however long it goes unused."""
        return self._change(states.pin, id)

    def unpin(self, id: str) -> Memory:
        return self._change(states.unpin, id)

    def record_use(self, ids: Iterable[str], feedback: str | None = None) -> builtins.list[str]:
        """Note a use, or "useful" or "wrong", and return the ids for which that is news today."""
        return uses.record(self._view, ids, feedback)

    def approve(self, id: str, *, keep_both: bool = False) -> Memory:
        """Release it from quarantine, or else make it authoritative and let it win its conflict."""
        with self.transaction():
            if checks.flag("keep_both", keep_both):
                self._change(states.keep_both, id)
            return self._change(states.approve, id)

    def dispute(self, id: str, other: str) -> Memory:
        """Put it up for review, as perhaps replacing `other`. Both stay in use."""
        return self._change(lambda view, m: states.dispute(view, m, view.require_own(other)), id)

    def reject(self, id: str) -> Memory:
        """Forget it, and bring back what it superseded."""
        return self._change(states.reject, id)

    def review(self) -> builtins.list[Memory]:
        """What waits to be approved or rejected: quarantine, conflicts, candidates, then skills."""
        queries = states.review_queries(self._view)
        waiting = (memory for query in queries for memory in self._store.memories(query))
        return [memory for memory in waiting if self._may_show(memory, include_forgotten=False)]

    def rollback(self, kind: str, key: str, revision: int, *, scope: str | None = None) -> Receipt:
        """Write an earlier revision again, as the newest."""
        kind, key = checks.name("kind", kind), checks.name("key", key)
        revision = checks.count("revision", revision)
        with self.transaction():
            for old in self.list(kind=kind, key=key, scope=scope, history=True):
                if old.revision == revision and old.scope == scopes.join(self.scope, scope):
                    copied = ("tags", "tier", "importance", "data", "searchable", "derived_from")
                    details = {name: getattr(old, name) for name in copied}
                    return self.remember(old.text, kind=kind, key=key, scope=scope, **details)
        raise NotFoundError(f"{key!r:.80} has no revision {revision!r}. See its history.")

    def erase(self, id: str) -> Erasure:
        """Destroy a memory, its revisions and what was derived from it. This cannot be undone."""
        return erasure.erase(self._view, id)

    def erase_scope(self, scope: str) -> Erasure:
        """Destroy everything in and under a scope. This cannot be undone."""
        return erasure.erase_scope(self._view, scope)

    def _change(self, change: Callable[[View, Memory], Memory], id: str) -> Memory:
        with self.transaction():
            return change(self._view, self._view.require_own(id))
