"""The one write path: guards, then a commit that settles duplicates, revisions and conflicts."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, fields, replace
from itertools import islice
from operator import itemgetter
from typing import Any

from palace_core.errors import ConflictError, InvalidInputError, PalaceError, StoreError
from palace_core.model import (
    APPLICATION_STATE,
    CHANGEABLE,
    CURRENT,
    REMOTE_SOURCE,
    Memory,
    assemble,
    new_id,
)
from palace_core.store import Query
from palace_core.view import View
from palace_core.write import disputes, fingerprints, states
from palace_core.write.draft import Draft, make_draft
from palace_core.write.guards import screen
from palace_core.write.receipts import Finding, Receipt, rejection

_BATCH = 500
"""Writes per transaction: enough to be fast, few enough that other writers get their turn."""

_BLANK = {each.name: None if each.default is MISSING else each.default for each in fields(Memory)}
_COPIED = [each.name for each in fields(Draft) if each.name in _BLANK]
_copied = itemgetter(*_COPIED)


def prepare(view: View, text: object, details: Mapping[str, Any]) -> Draft:
    return screen(view, make_draft(view, text, details))


def remember(view: View, text: object, details: Mapping[str, Any]) -> Receipt:
    draft = prepare(view, text, details)
    with view.engine.transaction():
        return commit(view, draft)


def remember_many(view: View, items: Iterable[Mapping[str, Any]]) -> list[Receipt]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InvalidInputError('Give a list of dicts, such as [{"text": "..."}].')
    receipts: list[Receipt] = []
    remaining = iter(items)
    while batch := [prepare_item(view, item) for item in islice(remaining, _BATCH)]:
        with view.engine.transaction():
            receipts += [commit_item(view, item) for item in batch]
    return receipts


def prepare_item(view: View, item: object) -> Draft | Receipt:
    """One of many: its fault is its own receipt, and stops no other."""
    try:
        if not isinstance(item, Mapping) or "text" not in item:
            raise InvalidInputError('Each item must be a dict with a "text".')
        details = dict(item)
        text = details.pop("text")
        if details.get("validate") is None:  # the validator follows a bulk write as a system
            details["validate"] = False
        return prepare(view, text, details)
    except StoreError:
        raise
    except PalaceError as error:
        return rejection("invalid", error)


def commit_item(view: View, item: Draft | Receipt) -> Receipt:
    try:
        return item if isinstance(item, Receipt) else commit(view, item)
    except StoreError:
        raise
    except PalaceError as error:
        return rejection("conflict" if isinstance(error, ConflictError) else "invalid", error)


def commit(view: View, draft: Draft) -> Receipt:
    """Call it in a transaction. Whatever it refuses, it refuses before changing anything."""
    store = view.engine.store
    draft, claims = disputes.set_aside(draft)
    if draft.calls_for("reject"):
        return Receipt("rejected", None, draft.findings)
    for origin in draft.derived_from:
        view.require(origin)
    head = states.head_of(view, draft.scope, draft.kind, draft.key) if draft.key else None
    named = view.require_own(draft.supersedes) if draft.supersedes else None
    identity = identity_of(draft)
    # A retry must be recognised before its revision is found to be stale.
    twin = _twin(view, draft, identity) if draft.external_id else None
    if twin is None:
        _check_revision(draft, head)
    twin = twin or _repeated(view, draft, identity, head)
    if named and named.superseded_by not in (None, twin and twin.id):
        raise ConflictError(
            f"{named.id} has already been superseded. Supersede {named.superseded_by} instead."
        )
    if twin is None:
        allowed = fingerprints.enforce(view, draft)
        if allowed.calls_for("reject"):
            return Receipt("rejected", None, allowed.findings)
        if allowed is not draft:
            draft, identity = allowed, identity_of(allowed)
            twin = _repeated(view, draft, identity, head)
    if (
        twin
        and named
        and _replaces(twin, named)
        and _is_held(draft, named)
        and not draft.external_id
    ):
        # It repeats only a write that asked for the same review.
        twins = store.memories(_twins(draft, identity))
        twin = next((each for each in twins if each.supersedes == named.id), None)
    if twin:
        return _duplicate(view, draft, twin, named)
    draft, replaced, disputed = disputes.settle(view, draft, claims)
    return _store(view, draft, identity, head, named or replaced, disputed)


def _check_revision(draft: Draft, head: Memory | None) -> None:
    current = head.revision if head and head.state in CURRENT else 0
    if draft.expected_revision not in (None, current):
        raise ConflictError(
            f"{draft.key!r:.80} is at revision {current}, not {draft.expected_revision}. "
            "Read it again, then retry."
        )


def identity_of(draft: Draft) -> bytes:
    if draft.external_id:
        parts: list[object] = [draft.external_id]
    elif draft.key:
        parts = [draft.kind, draft.key, draft.text, draft.data]
    else:
        at = draft.at and draft.at.isoformat()
        parts = [draft.kind, draft.speaker, draft.session, at, fingerprints.normalise(draft.text)]
    return hashlib.blake2b(json.dumps([draft.scope, *parts]).encode(), digest_size=16).digest()


def _is_deliberate(draft: Draft) -> bool:
    """To say a thing again on purpose brings it back. To import it again does not."""
    return draft.actor in ("person", "agent") and not draft.external_id


def _twins(draft: Draft, identity: bytes, limit: int | None = None) -> Query:
    if _is_deliberate(draft):
        return Query(
            identity=identity, states=(*CURRENT, "quarantined"), in_force=True, limit=limit
        )
    return Query(identity=identity, limit=limit)


def find_twin(view: View, draft: Draft) -> Memory | None:
    return _twin(view, draft, identity_of(draft))


def _twin(view: View, draft: Draft, identity: bytes) -> Memory | None:
    store = view.engine.store
    return store.first(_twins(draft, identity, limit=1)) if store.has_identity(identity) else None


def _repeated(view: View, draft: Draft, identity: bytes, head: Memory | None) -> Memory | None:
    if draft.external_id:
        return None
    if draft.key is None:
        return _twin(view, draft, identity)
    comes_back = _is_deliberate(draft) or draft.kind == APPLICATION_STATE
    if head and (head.state in CURRENT or not comes_back) and same_value(draft, head):
        return head
    if draft.actor == "person":
        return None
    proposals = replace(_twins(draft, identity), revised=False)
    return view.engine.store.first(proposals)


def same_value(draft: Draft, memory: Memory) -> bool:
    """Exact, as the value of a key may be code or state. In Python, True == 1; in JSON not."""
    compared = ("text", "tags", "importance", "searchable")
    return (
        all(getattr(draft, name) == getattr(memory, name) for name in compared)
        and draft.at in (None, memory.at)
        and json.dumps(draft.data) == json.dumps(memory.data)
    )


def _replaces(twin: Memory, named: Memory) -> bool:
    return named.id != twin.id and not named.superseded_by and twin.state in CURRENT


def _is_held(draft: Draft, named: Memory) -> bool:
    return draft.calls_for("quarantine") or states.senior_to(draft.standing, [named]) is not None


def _duplicate(view: View, draft: Draft, twin: Memory, named: Memory | None) -> Receipt:
    if view.actor == "person" and draft.external_id is None and not draft.calls_for("quarantine"):
        if twin.state == "quarantined":
            twin = states.approve(view, twin)
        if twin.state == "archived":
            twin = view.change("restored", twin, state="active")
        if draft.standing == "authoritative" and twin.standing != "authoritative":
            twin = states.approve(view, twin)
    if named and _replaces(twin, named) and not _is_held(draft, named):
        states.supersede(view, named, twin, since=draft.at or view.engine.now())
    message = f"Already stored as {twin.id}" + (
        "." if twin.state == "active" else f", which is {twin.state}."
    )
    if not set(draft.tags) <= set(twin.tags) or (draft.data and draft.data != twin.data):
        message += " Its tags and data are unchanged."
    if draft.external_id and draft.text != twin.text:
        message += " That has the same external_id and another text, which is unchanged."
    repeat = Finding("duplicate", message, memory_id=twin.id)
    return Receipt("duplicate", twin, (*draft.findings, repeat))


def _store(
    view: View,
    draft: Draft,
    identity: bytes,
    head: Memory | None,
    named: Memory | None,
    disputed: str | None,
) -> Receipt:
    store, now = view.engine.store, view.engine.now()
    quarantined = draft.calls_for("quarantine")
    replaced = [] if quarantined else states.replaceable(head, named)
    senior = states.senior_to(draft.standing, replaced)
    takes_effect = not quarantined and senior is None
    flags = [finding.kind for finding in draft.findings if finding.action != "note"]
    if view.is_remote and draft.source:
        flags.append(REMOTE_SOURCE)
    values = _BLANK.copy()
    values.update(
        zip(_COPIED, _copied(vars(draft)), strict=True),
        id=new_id(),
        at=draft.at or now,
        recorded_at=now,
        position=next_position(view, draft),
        flags=tuple(dict.fromkeys(flags)),
        state="quarantined" if quarantined else "active",
        revision=states.revision_after(head) if draft.key and takes_effect else None,
        conflicts_with=senior.id if senior else disputed,
    )
    memory = assemble(Memory, values)
    first_state = {name: values[name] for name in CHANGEABLE if values[name]}
    serial = store.add(memory, view.event("stored", memory, **first_state), identity)
    memory = assemble(Memory, values | {"serial": serial})
    if takes_effect:
        for old in replaced:
            states.supersede(view, old, memory)
        if draft.keep_revisions:
            states.drop_revisions(view, memory, keep=draft.keep_revisions)
    if senior:
        message = f"It would replace {senior.id}, which is {senior.standing}, so it awaits review."
        draft = draft.noting(Finding("conflict", message, memory_id=senior.id))
    return Receipt("quarantined" if quarantined else "stored", memory, draft.findings)


def next_position(view: View, draft: Draft) -> int | None:
    if draft.session is None:
        return None
    last = view.engine.store.last_position(draft.scope, draft.session)
    return 0 if last is None else last + 1
