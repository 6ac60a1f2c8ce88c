"""Carries an export's erasures into this store, and finds those that keep its memories out."""

from dataclasses import replace
from itertools import islice

from palace_core import Event, ImportReport, Memory
from palace_core.plugin import START, Query, Store, View
from palace_core.write import erasure
from palace_providers.transfer import marks
from palace_providers.transfer.admission import DUPLICATE
from palace_providers.transfer.staging import Staged

_PAGE = 2000
_NEEDS_RESTORE = "They would erase what is authoritative here. That takes --restore."


def departed(store: Store) -> dict[str, str]:
    """By id, how each memory left this store: "erased" or "dropped"."""
    found: dict[str, str] = {}
    cursor = START
    while events := store.events(cursor, limit=_PAGE):
        found |= {each.subject: each.type for each in events if each.type in ("erased", "dropped")}
        cursor = events[-1].cursor
    return found


def honour(view: View, staged: Staged, report: ImportReport, restore: bool) -> dict[str, str]:
    """Erase here what was erased there. Returns `departed`, as it is afterwards.

    An erasure that is withheld is not logged, so a later restore still finds it to do.
    """
    store = view.store
    gone = departed(store)
    erasures = staged.erasures()
    held: list[Memory] = []
    unknown: list[Event] = []
    while events := {event.subject: event for event in islice(erasures, _PAGE)}:
        duplicates = store.marks([DUPLICATE + id for id in events]).values() if restore else ()
        found = {memory.id: memory for memory in store.memories(Query(ids=[*events, *duplicates]))}
        held += (memory for memory in found.values() if view.can_write(memory.scope))
        unknown += (e for id, e in events.items() if id not in found and gone.get(id) != "erased")
    if not view.is_trusted:
        report.skip("erasures", "Only a person may erase.", len(held))
        return gone
    if not restore:
        held = [memory for memory in held if not _is_withheld(view, memory, report)]
    if held:
        # The export's own fingerprints know what has since been allowed again.
        has_own = marks.reaches_everything(view) and staged.count("marks") > 0
        done = erasure.erase_exactly(view, [each.id for each in held], fingerprint=not has_own)
        report.erased += done.ids
        report.notices += (f"An erased text may remain in {place}" for place in done.unreached)
        gone |= dict.fromkeys(done.ids, "erased")
    if unknown:
        # So that no older export brings them in, here or wherever this store is exported to.
        with store.transaction():
            logged = {event.id for event in store.events_of(0)}  # by an import running beside this
            for event in unknown:
                if event.id not in logged:
                    store.append(replace(event, serial=0, changes={}))
        gone |= {event.subject: "erased" for event in unknown}
    return gone


def _is_withheld(view: View, memory: Memory, report: ImportReport) -> bool:
    """Someone else's file destroys no record, nor what one was derived from. It reports that."""
    records = erasure.records_at_stake(view, memory)
    if not records:
        return False
    if memory.standing == "authoritative":
        why = "it is authoritative here"
    else:
        names = ", ".join(each.id for each in records if view.can_read(each.scope))
        why = f"an authoritative memory was derived from it ({names or 'in another scope'})"
    report.skip("erasures", _NEEDS_RESTORE)
    report.notices.append(
        f"{memory.id} is erased in the export, and was kept because {why}. To erase it, run "
        f"`palace erase {memory.id}`, or, if the export is your own, import it with --restore."
    )
    return True
