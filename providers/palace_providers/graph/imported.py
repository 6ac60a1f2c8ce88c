"""Makes one entity of two that the stores knew apart, so that neither's names are lost."""

from collections.abc import Callable
from dataclasses import replace

from palace_core import ImportReport, InvalidInputError, Memory
from palace_core.model import CURRENT
from palace_core.plugin import State, View
from palace_core.write import states
from palace_providers.graph import entities
from palace_providers.graph.entities import NO_KIND, Directory, names_of
from palace_providers.graph.records import key_of

_RIVALS = "rivals"
"""The state that has them by an imported entity's id, so that no interruption loses the work."""


def is_entity(memory: Memory) -> bool:
    aliases = memory.data.get("aliases")
    return (
        memory.kind == "entity"
        and memory.key is not None
        and isinstance(memory.data.get("kind"), str)
        and isinstance(aliases, list)
        and all(isinstance(alias, str) and alias.strip() for alias in aliases)
    )


def note_rivals(view: View, new: Memory, is_imported: Callable[[str], bool]) -> None:
    """Before it is added: the entities here that have one of its names."""
    if not is_entity(new):
        return
    directory = Directory(view)
    found = (m.id for name in new.tags for m in directory.records(scope=new.scope, tags=[name]))
    if rivals := sorted({id for id in found if not is_imported(id)}):
        State(view.store, _RIVALS)[new.id] = rivals


def reconcile(view: View, report: ImportReport) -> None:
    pending = State(view.store, _RIVALS)
    for id, rivals in pending.read().items():
        new = view.find(id)
        if new is None or not view.can_write(new.scope):
            continue
        try:
            with view.store.transaction():
                for old in filter(None, map(view.find, rivals)):
                    if notice := _reconcile(replace(view, scope=new.scope), new, old):
                        report.notices += [notice] * (notice not in report.notices)
        except InvalidInputError as error:
            report.notices.append(f"The names of {new.text!r:.80} were not joined. {error}")
        del pending[id]


def _reconcile(view: View, new: Memory, old: Memory) -> str | None:
    if {new.state, old.state} & {"forgotten", "quarantined"}:
        return None
    directory = Directory(view)
    theirs, ours = directory.current(new.id), directory.current(old.id)
    if theirs is None or ours is None:
        return None
    if theirs.id == ours.id:
        _join_names(view, ours, new, old)
        return None
    theirs, ours = directory.survivor(theirs), directory.survivor(ours)
    if theirs.id == ours.id or theirs.scope != view.scope:
        return None
    pair = f"{theirs.text!r:.80} and {ours.text!r:.80}"
    kinds = {theirs.data["kind"], ours.data["kind"]} - {NO_KIND}
    # Two people may share a nickname. One's own name among the other's aliases is more than that.
    if len(kinds) > 1 or not (new.key in old.tags or old.key in new.tags):
        return f"{pair} share a name, and were left apart. If they are one, merge them."
    kind, aliases = theirs.data["kind"], theirs.data["aliases"]
    entities.put(view, view.scope, theirs.text, kind, aliases, ours, standing=theirs.standing)
    return f"{pair} were merged, as one is the other's alias."


def _join_names(view: View, head: Memory, new: Memory, old: Memory) -> None:
    """Both stores wrote the same entity, and only one revision could stay current."""
    versions = (head, old, new)
    names = [name for each in versions for name in names_of(each)]
    kind = next((m.data["kind"] for m in versions if m.data["kind"] != NO_KIND), NO_KIND)
    merged = next((m for m in versions if "merged_into" in m.data and m.derived_from), None)
    if (
        not set(map(key_of, names)) <= set(head.tags)
        or kind != head.data["kind"]
        or merged not in (None, head)
    ):
        into = view.find(merged.derived_from[0]) if merged else None
        head = entities.put(view, view.scope, head.text, kind, names, into, standing=head.standing)
    # Approving the export's own version would drop the names that were given here.
    new = view.require(new.id)
    if new.conflicts_with and new.state in CURRENT and new.id != head.id:
        states.supersede(view, new, head)
