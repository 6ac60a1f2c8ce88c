"""Replays an export's log onto this store. An event that is here already is passed over."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from palace_core import Event, ImportReport, Memory
from palace_core.model import CURRENT, outranks
from palace_core.plugin import Draft, Query, View
from palace_core.write import duplicates, fingerprints, states
from palace_providers.transfer import admission, changes, marks, records
from palace_providers.transfer.staging import Staged

_BATCH = 200
_PLURALS = {"entity": "entities", "link": "links"}
_DEPARTED = {
    "erased": "They were erased here.",
    "dropped": "They are old revisions that were dropped here.",
}
_NEEDS_RESTORE = "They undo a review, or change what is authoritative here. That takes --restore."
_HELD_BACK = "They put in another's place a memory that was held back here."
_REFUSED = "refused:"
"""Marks such an event, or a second import might let it pass, out of its order."""


class Merge:
    """One import of an export."""

    def __init__(
        self,
        view: View,
        staged: Staged,
        report: ImportReport,
        departed: Mapping[str, str],
        restore: bool,
    ) -> None:
        self._view, self._store, self._staged = view, view.store, staged
        self._report, self._departed, self._restore = report, departed, restore
        erased = {id for id, how in departed.items() if how == "erased"}
        self._knows_erasures = bool(erased) and erased <= {e.subject for e in staged.erasures()}
        """It was made after every erasure here, so what it holds was kept, or said again."""
        self._watchers = view.backend.plugins.implementations("before_import").values()
        self._left_out: set[str] = set()
        self._releasable: set[str] = set()
        """They came in just now, in a quarantine that the guards here did not ask for."""
        self._first_serial: int | None = None

    def run(self, is_empty: bool) -> None:
        """In an empty store a restore is a move, and the systems go on from where they were."""
        is_move = is_empty and self._restore and marks.reaches_everything(self._view)
        behind = dict(marks.progress(self._staged)) if is_move else {}
        behind = {name: id for name, id in behind.items() if self._staged.has("events", id)}
        log = self._staged.events()
        while events := list(islice(log, _BATCH)):
            guarded = self._guard(events)  # slow, so other writers do not wait for it
            with self._store.transaction():
                for event in events:
                    if event.type == "stored":
                        self._arrive(event, guarded.get(event.subject))
                    else:
                        self._apply(event)
                    for name in [name for name, id in behind.items() if id == event.id]:
                        self._store.put_marks({name: self._store.head()})
                        del behind[name]
                self._store.put_marks(dict.fromkeys(behind, self._store.head()))

    def _guard(self, events: list[Event]) -> dict[str, Draft | str]:
        ids = {event.subject for event in events if event.type == "stored"}
        ids -= {memory.id for memory in self._store.memories(Query(ids=ids))}
        new = filter(None, (self._staged.memory(id) for id in ids if id not in self._departed))
        return {memory.id: admission.guarded(self._view, memory) for memory in new}

    def _find(self, exported_id: str) -> Memory | None:
        """The memory with that id, or its duplicate, wherever it lies."""
        if found := self._store.first(Query(ids=[exported_id])):
            return found
        duplicate = self._store.mark(admission.DUPLICATE + exported_id)
        return self._store.first(Query(ids=[duplicate])) if duplicate else None

    # A memory's first event

    def _arrive(self, event: Event, guarded: Draft | str | None) -> None:
        memory = self._staged.memory(event.subject)
        if memory is None:
            return
        what = _PLURALS.get(memory.kind, "memories")
        here = self._find(memory.id)
        if here and not self._view.can_write(here.scope):
            self._report.skip(what, "They are in this store, in another scope.")
            return
        if here is None:
            draft = self._admit(memory, guarded)
            if isinstance(draft, str):
                self._left_out.add(memory.id)
                self._report.skip(what, draft)
                return
            here = admission.duplicate_of(self._view, self._staged, memory, draft)
            if here is None:
                self._add(memory, draft, event, what)
                return
            self._store.put_marks({admission.DUPLICATE + memory.id: here.id})
        self._report.unchanged[what] += 1
        if self._restore:
            self._restore_review(here, event)

    def _admit(self, memory: Memory, guarded: Draft | str | None) -> Draft | str:
        if isinstance(guarded, str):
            return guarded
        if guarded is None:
            return _DEPARTED[self._departed.get(memory.id, "erased")]
        duplicates = self._store.marks(
            [admission.DUPLICATE + id for id in (memory.id, *memory.derived_from)]
        )
        if any(
            self._departed.get(id) == "erased"
            for id in (*memory.derived_from, *duplicates.values())
        ):
            return "They come from what was erased here."
        if any(id in self._left_out and id not in self._departed for id in memory.derived_from):
            return "They come from what was left out."
        draft = guarded if self._knows_erasures else fingerprints.enforce(self._view, guarded)
        return next((each.message for each in draft.findings if each.action == "reject"), draft)

    def _add(self, exported: Memory, draft: Draft, event: Event, what: str) -> None:
        view = self._view
        memory = admission.as_stored(view, exported, draft, self._restore)
        first = self._localised(event.changes)
        first["standing"] = changes.capped(view, first["standing"])
        is_suspect = draft.calls_for("quarantine") and not self._restore
        if is_suspect:
            first = {name: first[name] for name in ("standing", "lines") if name in first}
            first["state"] = "quarantined"
        elif first["state"] == "quarantined":
            self._releasable.add(memory.id)
        elif memory.supersedes and not first.get("conflicts_with"):
            named = states.replaceable(view.find(memory.supersedes))
            if senior := states.senior_to(first["standing"], named):
                first |= {"conflicts_with": senior.id, "revision": None}
        for hook in self._watchers:
            hook(view=view, memory=memory, is_imported=partial(self._staged.has, "memories"))
        head = self._number(memory, first)
        memory = replace(memory, **first)
        actor = event.actor if self._restore else "import"
        logged = replace(event, scope=memory.scope, actor=actor, changes=first)
        memory = replace(
            memory, serial=self._store.add(memory, logged, duplicates.identity_of(draft))
        )
        self._first_serial = self._first_serial or memory.serial
        self._contest(memory, head, event)

        self._report.added[what] += 1
        if exported.state == "quarantined" or (is_suspect and exported.state != "forgotten"):
            self._report.quarantined[what] += 1
        for each in {f.message: f for f in draft.findings}.values():
            if each.action == "redact" or each.kind == "erased":
                self._report.notices.append(f"{memory.id}: {each.message}")

    def _restore_review(self, memory: Memory, stored: Event) -> None:
        """Give back what an import without `restore` withheld."""
        wanted = {"standing": stored.changes["standing"]}
        if memory.id == stored.subject:
            wanted |= {name: stored.changes.get(name) for name in ("revision", "conflicts_with")}
            if memory.state == "quarantined" != stored.changes["state"]:
                wanted["state"] = stored.changes["state"]
        if "state" in wanted or outranks(wanted["standing"], memory.standing):
            own = records.derived_id(stored.id, "promoted")
            self._apply(replace(stored, id=own, type="promoted", changes=wanted), is_own=True)

    # Its later events

    def _apply(self, event: Event, is_own: bool = False) -> None:
        view, memory = self._view, self._find(event.subject)
        if memory is None or not view.can_write(memory.scope):
            return
        log = self._store.events_of(memory.serial)
        id = records.transposed_id(event.id, event.subject, memory.id)
        if any(each.id == id for each in log):
            return
        event = replace(event, changes=self._localised(event.changes))
        held = changes.is_held(log) and not (self._restore or memory.id in self._releasable)
        if why := self._refusal(memory, event, held):
            self._report.skip("changes", why)
            return

        def is_unseen(own: Event) -> bool:
            there = records.transposed_id(own.id, event.subject, memory.id)
            return not (is_own or own.type == "stored" or self._staged.has("events", there))

        made = changes.settled(view, memory, event, [*filter(is_unseen, log)], held)
        if event.type == "promoted" and not made:
            return
        if event.type == "promoted" and made.get("standing") != event.changes.get("standing"):
            id = records.derived_id(id, "capped")  # the event itself is left for a restore
        head = self._number(memory, made)
        where: dict[str, Any] = {"subject": memory.id, "serial": memory.serial}
        self._store.append(replace(event, id=id, scope=memory.scope, changes=made, **where))
        after = replace(memory, **made)
        if after.state in CURRENT and after.valid_until:
            states.schedule(view, after, after.valid_until)
        self._contest(after, head, event)
        if self._first_serial is None or memory.serial < self._first_serial:
            self._report.added["changes"] += 1

    def _refusal(self, memory: Memory, event: Event, held: bool) -> str | None:
        view, wanted = self._view, event.changes
        if not self._restore and wanted.keys() - {"standing"}:
            disputed = view.find(memory.conflicts_with) if memory.conflicts_with else None
            overrules = "conflicts_with" in wanted
            if (
                outranks(memory.standing, view.standing)
                or (held and (event.type == "released" or wanted.get("revision")))
                or (overrules and disputed and states.senior_to(view.standing, [disputed]))
            ):
                return _NEEDS_RESTORE
        successor = wanted.get("superseded_by") if event.type == "superseded" else None
        if successor is None:
            return None
        mark = _REFUSED + records.derived_id(event.id, str(self._restore))
        if self._store.mark(mark) is None and changes.may_supersede(view, memory, successor):
            return None
        self._store.put_marks({mark: ""})
        return _HELD_BACK

    def _localised(self, exported: Mapping[str, Any]) -> dict[str, Any]:
        names = [name for name in ("superseded_by", "conflicts_with") if exported.get(name)]
        local = admission.local_ids(self._view, [exported[name] for name in names])
        found = {**exported, **{name: local[exported[name]] for name in names}}
        if exported.get("superseded_by") in self._left_out:
            found["superseded_by"] = None
        return found

    # Keys

    def _number(self, memory: Memory, made: dict[str, Any]) -> Memory | None:
        """If `made` gives it a revision, make that the key's next. Returns the head it follows."""
        if not made.get("revision"):
            return None
        after = replace(memory, **made)
        if memory.key is None or (memory.serial and memory.superseded_at):
            del made["revision"]
            return None
        head = states.head_of(self._view, memory.scope, memory.kind, memory.key)
        if senior := states.senior_to(after.standing, states.replaceable(head)):
            made |= {"revision": None, "conflicts_with": senior.id}
            return None
        made["revision"] = max(made["revision"], states.revision_after(head))
        return head

    def _contest(self, memory: Memory, head: Memory | None, event: Event) -> None:
        """Leave one of the two current: the one that the export chose, or else the later."""
        if head is None or head.superseded_by:
            return
        theirs = self._staged.events_of(head.id)
        chosen = next((e for e in theirs if e.changes.get("superseded_by") == event.subject), None)
        if chosen:
            self._apply(chosen)
            head = self._view.require(head.id)
        if head.superseded_by:
            return
        if head.is_ahead_of(event.at) and head.at > memory.at:  # a planned change stays planned
            if not theirs:
                states.supersede(self._view, memory, head)
            return
        if theirs and (
            memory.is_ahead_of(event.at)
            or (head.state == "forgotten" and head.is_ahead_of(head.recorded_at))
        ):
            return  # the export's own events say what it follows
        is_later = (event.at, memory.id) > (head.recorded_at, head.id)
        if (chosen or is_later) and not memory.superseded_at:
            states.supersede(self._view, head, memory, since=max(memory.at, head.at))
            return
        self._view.change("renumbered", head, revision=states.revision_after(memory))
        if memory.state in (*CURRENT, "forgotten") and not memory.superseded_at:
            states.supersede(self._view, memory, head, since=max(memory.at, head.at))
