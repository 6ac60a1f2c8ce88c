"""The one write path: guards, then a commit that settles duplicates, revisions and conflicts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, fields, replace
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from palace_core.errors import ConflictError, InvalidInputError, PalaceError, StoreError
from palace_core.model import (
    CHANGEABLE,
    CURRENT,
    RECORDS,
    REMOTE_SOURCE,
    REPEAT,
    Memory,
    MemoryState,
    assemble,
    new_id,
    outranks,
)
from palace_core.view import View
from palace_core.write import disputes, duplicates, fingerprints, review, states
from palace_core.write.draft import Draft, make_draft
from palace_core.write.guards import screen
from palace_core.write.receipts import Finding, Receipt, rejection

_Item = TypeVar("_Item", bound=Draft | Receipt)

_BATCH = 500
"""Writes per transaction: enough to be fast, few enough that other writers get their turn."""

_REPEAT = Finding(REPEAT, "It was said before, and now counts from today.", "label")

COPIED_DETAILS = (
    *("scope", "kind", "key", "tags", "tier", "importance", "data", "speaker", "session"),
    *("source", "lines", "headings", "external_id", "searchable"),
)

_BLANK = {each.name: None if each.default is MISSING else each.default for each in fields(Memory)}
_COPIED = [each.name for each in fields(Draft) if each.name in _BLANK]
_copied = itemgetter(*_COPIED)


def prepare(view: View, text: object, details: Mapping[str, Any]) -> Draft:
    return screen(view, make_draft(view, text, details))


def prepare_copy(view: View, memory: Memory) -> Draft:
    """Another store's memory, checked and guarded as a write in this view would be."""
    details = {name: getattr(memory, name) for name in COPIED_DETAILS} | {"validate": False}
    # A time that its writer did not give is no part of what makes a later write a duplicate.
    details["at"] = None if memory.at == memory.recorded_at else memory.at
    return prepare(view, memory.text, details)


def remember(view: View, text: object, details: Mapping[str, Any]) -> Receipt:
    return commit_all(view, [prepare(view, text, details)], commit)[0]


def remember_many(view: View, items: Iterable[Mapping[str, Any]]) -> list[Receipt]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InvalidInputError('Give a list of dicts, such as [{"text": "..."}].')
    receipts: list[Receipt] = []
    remaining = iter(items)
    while batch := [prepare_item(view, item) for item in islice(remaining, _BATCH)]:
        receipts += commit_all(view, batch, commit_item)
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


def commit_all(
    view: View, items: Sequence[_Item], each: Callable[[View, _Item], Receipt]
) -> list[Receipt]:
    """In one transaction. `each` is `commit`, or `commit_item` if one may fail alone."""
    drafts = [item for item in items if isinstance(item, Draft)]
    scopes, identities = {draft.scope for draft in drafts}, map(duplicates.identity_of, drafts)
    return view.backend.write_within(scopes, identities, lambda: [each(view, i) for i in items])


def commit_item(view: View, item: Draft | Receipt) -> Receipt:
    try:
        return item if isinstance(item, Receipt) else commit(view, item)
    except StoreError:
        raise
    except PalaceError as error:
        return rejection("conflict" if isinstance(error, ConflictError) else "invalid", error)


def commit(view: View, draft: Draft) -> Receipt:
    """Call it in a transaction. Whatever it refuses, it refuses before changing anything."""
    draft, claims = disputes.set_aside(draft)
    if draft.calls_for("reject"):
        return Receipt("rejected", None, draft.findings)
    for origin in draft.derived_from:
        view.require(origin)
    head = states.head_of(view, draft.scope, draft.kind, draft.key) if draft.key else None
    named = view.require_own(draft.supersedes) if draft.supersedes else None
    holding = states.in_force(view, head, draft.at)
    duplicate = duplicates.find(view, draft, holding)
    if not (duplicate and draft.external_id):  # a retry's revision is stale, and that is no fault
        _check_revision(draft, head, holding)
    if (
        named
        and named.state not in CURRENT
        and named.superseded_by not in (None, duplicate and duplicate.id)
    ):
        raise ConflictError(
            f"{named.id} has already been superseded. Supersede {named.superseded_by} instead."
        )
    if duplicate is None:
        allowed = fingerprints.enforce(view, draft)
        if allowed.calls_for("reject"):
            return Receipt("rejected", None, allowed.findings)
        if allowed is not draft:
            draft, duplicate = allowed, duplicates.find(view, allowed, holding)
    if (
        duplicate
        and named
        and _replaces(duplicate, named)
        and _is_held(draft, named)
        and not draft.external_id
    ):
        # It repeats only a write that asked for the same review.
        duplicate = next(
            (m for m in duplicates.identical(view, draft) if m.supersedes == named.id), None
        )
    if duplicate and not duplicates.is_said_again(view, draft, duplicate):
        return _duplicate(view, draft, duplicate, named)
    identity = duplicates.identity_of(draft)
    draft, replaced, disputed = disputes.settle(view, draft, claims)
    if duplicate and not outranks(duplicate.standing, draft.standing):
        return _store_again(view, draft, identity, duplicate, replaced, disputed)
    revision = states.revision_after(head) if draft.key else None
    if holding and _is_earlier(view, draft, holding):
        return _store_earlier(view, draft, identity, holding, revision)
    return _store(view, draft, identity, [holding, named or replaced], disputed, revision)


def _check_revision(draft: Draft, *heads: Memory | None) -> None:
    current = [head.revision if head and head.state in CURRENT else 0 for head in heads]
    if draft.expected_revision not in (None, *current):
        raise ConflictError(
            f"{draft.key!r:.80} is at revision {current[0]}, not {draft.expected_revision}. "
            "Read it again, then retry."
        )


def _replaces(duplicate: Memory, named: Memory) -> bool:
    return named.id != duplicate.id and not named.superseded_by and duplicate.state in CURRENT


def _is_held(draft: Draft, named: Memory) -> bool:
    return draft.calls_for("quarantine") or states.senior_to(draft.standing, [named]) is not None


def _duplicate(view: View, draft: Draft, duplicate: Memory, named: Memory | None) -> Receipt:
    if view.actor == "person" and draft.external_id is None and not draft.calls_for("quarantine"):
        if duplicate.state == "quarantined":
            duplicate = review.approve(view, duplicate)
        if duplicate.state == "archived":
            duplicate = view.change("restored", duplicate, state="active")
        if draft.standing == "authoritative" and duplicate.standing != "authoritative":
            duplicate = review.approve(view, duplicate)
    if named and _replaces(duplicate, named) and not _is_held(draft, named):
        states.supersede(view, named, duplicate, since=draft.at or view.now())
    message = f"Already stored as {duplicate.id}" + (
        "." if duplicate.state == "active" else f", which is {duplicate.state}."
    )
    if not set(draft.tags) <= set(duplicate.tags) or (draft.data and draft.data != duplicate.data):
        message += " Its tags and data are unchanged."
    if draft.external_id and draft.text != duplicate.text:
        message += " That has the same external_id and another text, which is unchanged."
    repeat = Finding("duplicate", message, memory_id=duplicate.id)
    return Receipt("duplicate", duplicate, (*draft.findings, repeat))


def _store_again(
    view: View,
    draft: Draft,
    identity: bytes,
    earlier: Memory,
    replaced: Memory | None,
    disputed: str | None,
) -> Receipt:
    """It counts from today, and takes the place of the earlier saying."""
    if replaced is None:
        draft = replace(draft, supersedes=earlier.id).noting(_REPEAT)
    receipt = _store(view, draft, identity, [replaced], disputed)
    assert receipt.memory
    states.supersede(view, earlier, receipt.memory)
    return replace(receipt, memory=states.pin(view, receipt.memory)) if earlier.pinned else receipt


def _is_earlier(view: View, draft: Draft, head: Memory) -> bool:
    """Whether it is a value that held before the key's last one."""
    if head.state not in CURRENT or draft.kind in RECORDS or draft.supersedes:
        return False
    is_before = draft.at < head.at if draft.at else head.is_ahead_of(view.now())
    return is_before and not draft.calls_for("quarantine")


def _store_earlier(
    view: View, draft: Draft, identity: bytes, head: Memory, revision: int | None
) -> Receipt:
    """It takes its place among the key's values by its date, and replaces no later one."""
    before, after = states.neighbours_in_time(view, head, draft.at or view.now())
    if after.is_ahead_of(view.now()):  # it holds until that planned change
        memory = _add(view, draft, identity, revision=revision)
        states.supersede(view, memory, after)
    else:
        ended = {"superseded_by": after.id, "valid_until": after.at, "superseded_at": view.now()}
        memory = _add(view, draft, identity, "superseded", **ended)
    if before and before.state not in CURRENT and not outranks(before.standing, memory.standing):
        states.supersede(view, before, memory)
    note = Finding("earlier", f"It holds until the date of {after.id}.", memory_id=after.id)
    return Receipt("stored", view.require(memory.id), (*draft.findings, note))


def _store(
    view: View,
    draft: Draft,
    identity: bytes,
    predecessors: list[Memory | None],
    disputed: str | None = None,
    revision: int | None = None,
) -> Receipt:
    if draft.calls_for("quarantine"):
        return Receipt("quarantined", _add(view, draft, identity, "quarantined"), draft.findings)
    replaced = states.replaceable(*predecessors)
    if senior := states.senior_to(draft.standing, replaced):
        memory = _add(view, draft, identity, conflicts_with=senior.id)
        message = f"It would replace {senior.id}, which is {senior.standing}, so it awaits review."
        conflict = Finding("conflict", message, memory_id=senior.id)
        return Receipt("stored", memory, (*draft.findings, conflict))
    memory = _add(view, draft, identity, revision=revision, conflicts_with=disputed)
    for old in replaced:
        states.supersede(view, old, memory)
    if draft.keep_revisions:
        states.drop_revisions(view, memory, keep=draft.keep_revisions)
    if any(old.superseded_by for old in replaced):  # it has taken over a planned change
        memory = view.require(memory.id)
    return Receipt("stored", memory, draft.findings)


def _add(
    view: View, draft: Draft, identity: bytes, state: MemoryState = "active", **more: Any
) -> Memory:
    now = view.now()
    flags = [finding.kind for finding in draft.findings if finding.action != "note"]
    if view.is_remote and draft.source:
        flags.append(REMOTE_SOURCE)
    values = _BLANK.copy()
    values.update(
        zip(_COPIED, _copied(vars(draft)), strict=True),
        id=new_id(),
        at=draft.at or now,
        recorded_at=now,
        position=next_position(view, draft) if draft.position is None else draft.position,
        flags=tuple(dict.fromkeys(flags)),
        state=state,
        **more,
    )
    memory = assemble(Memory, values)
    first_state = {name: values[name] for name in CHANGEABLE if values[name]}
    serial = view.store.add(memory, view.event("stored", memory, **first_state), identity)
    return assemble(Memory, values | {"serial": serial})


def next_position(view: View, draft: Draft) -> int | None:
    if draft.session is None:
        return None
    last = view.store.last_position(draft.scope, draft.session)
    return 0 if last is None else last + 1
