"""What crosses between two stores, in either direction. A copy keeps its original's id."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from palace_core import APPLICATION_STATE, InvalidInputError, Memory
from palace_core.model import CHANGEABLE, LINKED
from palace_core.plugin import RECALLABLE, Query, Store, View, scopes
from palace_core.write import commit, fingerprints
from palace_core.write.draft import PROSE
from palace_providers.linked.link import LinkedPalace

if TYPE_CHECKING:
    from palace_core.backend import Backend

_PASSING = ("turn", "scratch", "snapshot", APPLICATION_STATE)
_WORDS = (*PROSE, "kind", "key", "scope")
_LOCAL: dict[str, Any] = dict.fromkeys(("session", "position", "external_id"))
_ID = re.compile(r"[a-z2-7]{16}")
_UNSCRUBBED = "unscrubbed"


def is_deliberate(memory: Memory) -> bool:
    return (
        memory.actor in ("person", "agent")
        and memory.standing != "advisory"
        and memory.kind not in _PASSING
        and memory.searchable
    )


def outgoing(backend: Backend, link: LinkedPalace, memory: Memory) -> Memory | None:
    """A deliberate memory as others may have it, if they may."""
    if memory.state not in RECALLABLE:
        return None
    draft = commit.prepare_copy(View(backend), replace(memory, **_LOCAL))
    if draft.calls_for("reject"):
        return None
    places = {Path.home(): "~"} | ({link.folder.parent: "."} if link.scope else {})
    portable = _path_remover(places)
    words = {name: _each_string(getattr(draft, name), portable) for name in _WORDS}
    if words["source"] and re.match(r"[~/\\]|[A-Za-z]:[/\\]|file:", words["source"]):
        words["source"] = PureWindowsPath(words["source"]).name or None
    words["scope"] = memory.scope.removeprefix(link.scope).lstrip("/")
    return replace(memory, **words, **_LOCAL)


def incoming(backend: Backend, link: LinkedPalace, memory: Memory) -> Memory | None:
    """Someone else's memory as the user's agents may see it, if they may. No field is trusted."""
    ids = filter(None, [memory.superseded_by, memory.supersedes, memory.conflicts_with])
    if not (
        is_deliberate(memory)
        and memory.state in RECALLABLE
        and isinstance(memory.revision, int | None)
        and all(_ID.fullmatch(str(each)) for each in (memory.id, *ids))
    ):
        return None
    with suppress(InvalidInputError):
        view, scope = View(backend, actor="import"), scopes.join(link.scope, memory.scope)
        draft = commit.prepare_copy(view, replace(memory, scope=scope, **_LOCAL))
        draft = fingerprints.enforce(view, replace(draft, at=memory.at))
        if draft.calls_for("reject") or draft.calls_for("quarantine"):
            return None
        if link.covers(draft.scope):
            found = dict.fromkeys(each.kind for each in draft.findings if each.action != "note")
            return replace(
                memory,
                **{name: getattr(draft, name) for name in _WORDS},
                standing="candidate",
                flags=(LINKED + link.kind, *found),
                derived_from=(),
                **_LOCAL,
            )
    return None


def _path_remover(places: dict[Path, str]) -> Callable[[str], str]:
    names = {
        spelling: short
        for path, short in places.items()
        if path.name
        for spelling in (str(path), path.as_posix())
    }
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"(?<![\w.-])(?:{longest_first})(?![\w-]|\.\w)")
    return lambda text: pattern.sub(lambda found: names[found[0]], text)


def _each_string(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(name): _each_string(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_each_string(item, change) for item in value)
    return change(value) if isinstance(value, str) else value


def put(view: View, store: Store, copies: Sequence[Memory], gone: Collection[str]) -> None:
    """Make `store` hold these and not those. If it does already, not a byte of it changes."""
    with store.transaction():
        held = {m.id: m for m in store.memories(Query(ids=[*gone, *(m.id for m in copies)]))}
        if targets := [held[each] for each in gone if each in held]:
            for memory in targets:
                store.append(view.event("erased", memory))
            store.delete([memory.serial for memory in targets])
            store.put_marks({_UNSCRUBBED: "yes"})
        for copy in copies:
            old = held.get(copy.id)
            changes = {
                name: getattr(copy, name)
                for name in CHANGEABLE
                if getattr(copy, name) != getattr(old, name, None)
            }
            if old is None:
                copy = replace(copy, tags=tuple(dict.fromkeys(copy.tags)))
                store.add(copy, view.event("stored", copy, **changes), None)
            elif changes:
                store.append(view.event("copied", old, **changes))


def scrub(store: Store, empty_indexes: Callable[[], None]) -> None:
    """Clear from the disk what `put` has removed. It stays pending until this has finished."""
    if store.mark(_UNSCRUBBED):
        empty_indexes()
        store.scrub()
        store.put_marks({_UNSCRUBBED: None})
