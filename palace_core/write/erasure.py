"""Erasure: the text leaves the store, every index, and every plugin's copy."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from palace_core import scopes
from palace_core.model import STATEMENT, Memory
from palace_core.state import drop_within
from palace_core.store import Query
from palace_core.store.interface import DISPOSABLE_MARKS, SCOPE_MARKS
from palace_core.text import normalise, sentences
from palace_core.view import View
from palace_core.write import fingerprints, spool, states, versions
from palace_core.write.corrections import wordings


@dataclass(frozen=True)
class Erasure:
    """What an erasure destroyed, and what it left."""

    ids: tuple[str, ...]
    """What was erased."""
    unreached: tuple[str, ...] = ()
    """Where a copy may remain, and why. Palace tries these again whenever it catches up."""
    sources: tuple[str, ...] = ()
    """Where the text came from. These are not Palace's, and were left as they are."""
    also_in: tuple[str, ...] = ()
    """Other memories that have a sentence in common with it, and were left as they are."""
    predecessors: tuple[str, ...] = ()
    """What it had superseded. These stay superseded, and may be restored or superseded anew."""
    outside: int = 0
    """How many memories outside the view were derived from it, and erased too."""
    beyond_reach: tuple[str, ...] = ()
    """Where traces may remain that Palace has no means to clear, and how you can."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def erase(
    view: View, chosen: Callable[[], list[Memory]], *, whole_keys: bool, dry_run: bool
) -> Erasure:
    """All in one transaction, and so with one rewrite of the store."""
    view.require_trust("erase")
    view.backend.require_no_transaction("erase")
    spool.drain(view.backend)
    store = view.store
    named = [_source_of(view, memory) for memory in chosen()]
    # Reading the whole store for shared sentences must not hold up other writers.
    owners = {scopes.owner_of(memory.scope) for memory in named}
    first_look = _with_derived(view, _with_revisions(view, named, whole_keys))
    earlier = versions.earlier_versions(
        view,
        [memory for memory in _originals(first_look) if view.can_write(memory.scope)],
        _neighbours(view, owners),
    )
    earlier = _with_revisions(view, earlier, whole_keys)
    targets = _with_derived(view, [*first_look, *earlier])
    others, public = _sharing(view, owners, targets)
    if dry_run:
        return _report(view, targets, others, _predecessors(view, targets))
    with store.transaction():
        earlier = store.memories(
            Query(ids=[memory.id for memory in earlier], states=["forgotten", "superseded"])
        )
        named = store.memories(Query(ids=[memory.id for memory in named], order="written"))
        targets = _with_derived(view, [*_with_revisions(view, named, whole_keys), *earlier])
        predecessors = _delete(view, targets, view.scope, public)
    return _finish(view, targets, others, predecessors)


def _source_of(view: View, memory: Memory) -> Memory:
    """A statement's words are its source's, and so are those of what is left of a turn."""
    while memory.kind in (STATEMENT, "turn") and memory.actor == "system" and memory.derived_from:
        source = view.find(memory.derived_from[0])
        if source is None or not view.can_write(source.scope):
            break
        memory = source
    return memory


def erase_scope(view: View, relative: object, *, dry_run: bool = False) -> Erasure:
    view.require_trust("erase")
    view.backend.require_no_transaction("erase")
    scope = scopes.below(view.scope, relative)
    spool.drain(view.backend)
    inside = Query(areas=view.areas_under(scope))
    if dry_run:
        return _report(view, _with_derived(view, view.store.memories(inside)), [], [])
    with view.store.transaction():
        marks = view.store.marks_under(SCOPE_MARKS + scope)
        owned = (m for m in marks if scopes.contains(scope, m.removeprefix(SCOPE_MARKS)))
        view.store.put_marks(dict.fromkeys(owned))
        drop_within(view.store, scope)
        if view.store.has_many_homes:
            fingerprints.leave_scope(view.store, scope)
        left: list[str] = []
        for drop in view.backend.plugins.implementations("erase_scope").values():
            left += drop(palace=View(view.backend).palace, scope=scope) or ()
        targets = _with_derived(view, view.store.memories(inside))
        predecessors = _delete(view, targets, scope, public=set())
    if not targets:  # so no purge is queued, but its settings and its tokens had its name
        view.store.scrub_of([], scope)
    done = _finish(view, targets, [], predecessors)
    return replace(done, beyond_reach=(*left, *done.beyond_reach))


def records_at_stake(view: View, memory: Memory) -> list[Memory]:
    """What is authoritative, of it and of all that `erase_exactly` would take with it."""
    return [each for each in _with_derived(view, [memory]) if each.standing == "authoritative"]


def erase_exactly(view: View, ids: list[str], *, fingerprint: bool) -> Erasure:
    """Repeat another store's erasure, which has chosen the revisions and versions already."""
    store = view.store
    _, public = _sharing(
        view, {scopes.ROOT}, _with_derived(view, store.memories(view.query(ids=ids)))
    )
    with store.transaction():
        targets = _with_derived(view, store.memories(view.query(ids=ids)))
        predecessors = _delete(view, targets, view.scope if fingerprint else None, public)
    return _finish(view, targets, [], predecessors)


def _narrowed(scope: str, memory: Memory) -> str:
    """Where its fingerprints hold: what one user erases, another may still say."""
    owner = scopes.owner_of(memory.scope)
    return owner if owner and scopes.contains(scope, owner) else scope


def _neighbours(view: View, owners: Collection[str]) -> Iterator[Memory]:
    """Everything in the view, except what is another user's."""
    theirs = scopes.overlap(view.areas, tuple(map(scopes.Area, owners)))
    guests = scopes.Area(without=(scopes.USERS, scopes.CHATS))
    areas = (*theirs, *scopes.overlap(view.areas, (guests,)))
    memories = view.store.stream(view.query() if scopes.ROOT in owners else Query(areas=areas))
    return (
        m
        for m in memories
        if scopes.ROOT in owners or scopes.owner_of(m.scope) in (scopes.ROOT, *owners)
    )


def _revisions(view: View, memory: Memory) -> list[Memory]:
    if memory.key:
        return states.lineage(View(view.backend), memory)
    if not memory.is_rewording:
        return [memory]
    return [each for each in wordings(view.store, memory) if each.serial <= memory.serial]


def _with_revisions(view: View, memories: list[Memory], whole_keys: bool) -> list[Memory]:
    found: dict[str, Memory] = {}
    for memory in memories:
        if memory.key and not whole_keys:  # a filter takes only the values that match it
            found[memory.id] = memory
        elif memory.id not in found:
            found |= {each.id: each for each in _revisions(view, memory)}
    return list(found.values())


def _with_derived(view: View, memories: list[Memory]) -> list[Memory]:
    """Add whatever was derived from them, in whichever scope that lies."""
    found: dict[str, Memory] = {}
    while fresh := {memory.id: memory for memory in memories if memory.id not in found}:
        found |= fresh
        memories = view.store.memories(Query(derived_from=list(fresh)))
        for derived in {(m.scope, m.kind, m.key): m for m in memories if m.key}.values():
            revisions = sorted(_revisions(view, derived), key=lambda each: each.serial)
            # An entity derives from the one that it was merged into, and is that one throughout.
            memories += revisions if derived.kind == "entity" else _holding(revisions, found)
    return list(found.values())


def _originals(targets: list[Memory]) -> list[Memory]:
    """Without a system's digests of them, which also quote memories that are to stay."""
    ids = {memory.id for memory in targets}
    return [
        m for m in targets if m.searchable or m.actor != "system" or ids.isdisjoint(m.derived_from)
    ]


def _holding(revisions: list[Memory], erased: dict[str, Memory]) -> Iterator[Memory]:
    """The revisions that derive from what is erased, and later ones that keep what those added."""
    own: set[str] = set()
    added: set[str] = set()
    texts: set[str] = set()
    for revision in revisions:
        text = normalise(revision.text)
        origins = [erased[id] for id in revision.derived_from if id in erased]
        if origins:
            added |= {part for memory in (revision, *origins) for part in _parts(memory)} - own
            texts.add(text)
        if text in texts or any(part in text for part in added):
            yield revision
        else:
            own |= _parts(revision)


def _parts(memory: Memory) -> set[str]:
    return sentences(fingerprints.body(memory))


def _sharing(
    view: View, owners: Collection[str], targets: list[Memory]
) -> tuple[list[Memory], set[str]]:
    """The others with some of their text, and what stays in those: a licence header is public."""
    ids, sources = {memory.id for memory in targets}, {memory.source for memory in targets}
    targets = _originals(targets)
    texts = {normalise(memory.text) for memory in targets}
    texts |= {sentence for memory in targets for sentence in sentences(memory.text)}
    headings = {heading for memory in targets for heading in fingerprints.headings_in(memory)}
    others: list[Memory] = []
    public: set[str] = set()
    for memory in _neighbours(view, owners):
        if memory.id in ids:
            continue
        shared = texts & {normalise(memory.text), *sentences(memory.text)}
        public |= shared | (headings & fingerprints.headings_in(memory))
        above = set(map(fingerprints.bare, memory.headings))
        # The other pieces of its own file are about to lose the heading.
        if shared or (texts - headings if memory.source in sources else texts) & above:
            others.append(memory)
    return others, public


def _delete(view: View, targets: list[Memory], scope: str | None, public: set[str]) -> list[Memory]:
    """Leaves fingerprints in `scope`, if given. Returns the memories that they had superseded."""
    if not targets:
        return []
    for memory in targets:
        view.store.append(view.event("erased", memory))
    if scope is not None:
        for memory in _originals(targets):
            fingerprints.leave(view, _narrowed(scope, memory), memory, public)
    view.store.delete([memory.serial for memory in targets])
    serials = [memory.serial for memory in targets] + _drop_headings(view, targets, public)
    edits = [versions.BECAME + memory.id for memory in targets]
    view.store.put_marks(dict.fromkeys([*edits, *view.store.marks_under(DISPOSABLE_MARKS)]))
    view.backend.failures.erase()
    view.backend.callbacks.queue_purge(
        [m.id for m in targets], serials if _are_guests(targets) else None
    )
    return _unlink_predecessors(view, targets)


def _drop_headings(view: View, targets: list[Memory], public: set[str]) -> list[int]:
    """An erased heading is also in the path of the pieces under it. Returns their serials."""
    store, trimmed = view.store, []
    erased: dict[tuple[str, str], set[str]] = {}
    for memory in targets:
        if memory.source and (headings := fingerprints.headings_in(memory) - public):
            erased.setdefault((memory.scope, memory.source), set()).update(headings)
    for (scope, source), headings in erased.items():
        for piece in store.memories(Query(scope=scope, source=source)):
            kept = tuple(h for h in piece.headings if fingerprints.bare(h) not in headings)
            if kept != piece.headings:
                store.cut_headings(piece.serial, kept)
                store.append(view.event("trimmed", piece))
                trimmed.append(piece.serial)
    return trimmed


def _are_guests(targets: list[Memory]) -> bool:
    """A user's or a chat's erasure is routine in a service, and must not hold up everyone else."""
    return all(scopes.owner_of(memory.scope) for memory in targets)


def _predecessors(view: View, targets: list[Memory]) -> list[Memory]:
    ids = {memory.id for memory in targets}
    past = Query(states=["superseded", "forgotten", "quarantined"], superseded_by=ids)
    found = view.store.memories(past)
    return sorted((m for m in found if m.id not in ids), key=lambda each: each.serial)


def _unlink_predecessors(view: View, targets: list[Memory]) -> list[Memory]:
    """Point each at the next successor that is left, if there is one. None becomes current."""
    successors = {memory.id: memory.superseded_by for memory in targets}
    states.call_off(view, successors)
    predecessors = _predecessors(view, targets)
    for memory in predecessors:
        successor, unseen = memory.superseded_by, dict(successors)
        while successor is not None and successor in successors:
            successor = unseen.pop(successor, None)
        view.change("unlinked", memory, superseded_by=successor)
    return predecessors


def _finish(
    view: View, targets: list[Memory], others: list[Memory], predecessors: list[Memory]
) -> Erasure:
    beyond_reach = list(view.store.beyond_reach if targets else ())
    unreached = view.backend.callbacks.purge(targets, beyond_reach.append)
    view.backend.callbacks.after_commit()
    report = _report(view, targets, others, predecessors)
    return replace(
        report, unreached=tuple(unreached), beyond_reach=tuple(dict.fromkeys(beyond_reach))
    )


def _report(
    view: View, targets: list[Memory], others: list[Memory], predecessors: list[Memory]
) -> Erasure:
    visible = [memory for memory in targets if view.can_read(memory.scope)]
    gone = {memory.id for memory in targets}
    return Erasure(
        ids=tuple(memory.id for memory in visible),
        sources=tuple(dict.fromkeys(memory.source for memory in visible if memory.source)),
        also_in=tuple(other.id for other in others if other.id not in gone),
        predecessors=tuple(memory.id for memory in predecessors if view.can_read(memory.scope)),
        outside=len(targets) - len(visible),
    )
