"""Tells the same write, delivered twice, from the same words, said twice."""

import hashlib
import json
from dataclasses import replace
from datetime import timedelta

from palace_core.model import APPLICATION_STATE, CURRENT, Memory, outranks
from palace_core.store import Query
from palace_core.text import is_same, likeness, normalise, words
from palace_core.view import View
from palace_core.write.draft import Draft

_RETRIED_WITHIN = timedelta(hours=12)
_AT_ONCE = timedelta(minutes=1)
_SAME_SUBJECT = 0.5
_COMPARED = 50


def identity_of(draft: Draft) -> bytes:
    """What its duplicates have in common. A text is compared exactly afterwards."""
    if draft.external_id:
        parts: list[object] = [draft.external_id]
    elif draft.key:
        parts = [draft.kind, draft.key, draft.text, draft.data]
    else:
        at = draft.at and draft.at.isoformat()
        parts = [draft.kind, draft.speaker, draft.session, at, normalise(draft.text)]
    return hashlib.blake2b(json.dumps([draft.scope, *parts]).encode(), digest_size=16).digest()


def _is_deliberate(draft: Draft) -> bool:
    """To say a thing again on purpose brings it back. To import it again does not."""
    return draft.actor in ("person", "agent") and not draft.external_id


def identical(view: View, draft: Draft) -> list[Memory]:
    store, identity = view.store, identity_of(draft)
    if not store.has_identity(identity):
        return []
    query = Query(identity=identity)
    if _is_deliberate(draft):
        query = replace(query, states=(*CURRENT, "quarantined"), in_force=True)
    return [m for m in store.memories(query) if draft.external_id or is_same(draft.text, m.text)]


def find(view: View, draft: Draft, head: Memory | None = None) -> Memory | None:
    """The memory that it repeats. `head` is its key's current revision."""
    if draft.external_id or draft.key is None:
        return next(reversed(identical(view, draft)), None)
    comes_back = _is_deliberate(draft) or draft.kind == APPLICATION_STATE
    if head and (head.state in CURRENT or not comes_back) and same_value(draft, head):
        return head
    # An earlier value, given again with its date, or else a proposal that is made again.
    earlier = view.store.memories(Query(identity=identity_of(draft)))
    if draft.at and head and draft.at < head.at:
        return next((memory for memory in earlier if same_value(draft, memory)), None)
    proposals = identical(view, draft) if earlier and draft.actor != "person" else []
    return next((memory for memory in proposals if not memory.revision), None)


def same_value(draft: Draft, memory: Memory) -> bool:
    """Exact, as the value of a key may be code or state. In Python, True == 1; in JSON not."""
    compared = ("text", "tags", "importance", "searchable")
    return (
        all(getattr(draft, name) == getattr(memory, name) for name in compared)
        and draft.at in (None, memory.at)
        and json.dumps(draft.data) == json.dumps(memory.data)
    )


def is_said_again(view: View, draft: Draft, earlier: Memory) -> bool:
    """It is no retry if much time has passed, or if something else on its subject came between."""
    is_open = not (draft.key or draft.at or draft.supersedes or draft.calls_for("quarantine"))
    if not (is_open and _is_deliberate(draft)) or earlier.state not in CURRENT:
        return False
    age = view.now() - earlier.recorded_at
    if age > _RETRIED_WITHIN and not outranks(earlier.standing, draft.standing):
        return True
    if (draft.validate is False or draft.session) and age <= _RETRIED_WITHIN:
        return False  # these are retried as a whole
    latest = Query(
        scope=draft.scope, kinds=[draft.kind], states=CURRENT, order="newest", limit=_COMPARED
    )
    said = words(draft.text)
    lookalikes = [
        other
        for other in view.store.memories(latest)
        if other.actor != "system" and other.speaker == draft.speaker
        if normalise(other.text) != normalise(draft.text)
        if likeness(said, words(other.text)) >= _SAME_SUBJECT
    ]
    # Several in a moment are a list, which two writers may both be going through.
    is_a_list = sum(view.now() - other.recorded_at < _AT_ONCE for other in lookalikes) > 1
    if is_a_list and age < _AT_ONCE:
        return False
    return any(other.serial > earlier.serial for other in lookalikes)
