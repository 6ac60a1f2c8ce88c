"""Chooses what is worth a place in a host's files. It quotes, and needs no model."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from palace_core import Memory, Palace
from palace_providers.systems.citations import digest_of, still_true
from palace_providers.systems.provenance import age
from palace_providers.workspaces.formats import Topic
from palace_providers.workspaces.lines import SHORT_ID, Line

_OF_EACH = 100
_LONGEST = 250
_LASTING = ("rule", "decision", "fact", "note")
# What would open a comment or a role, or close a host's fence.
_STRUCTURAL = re.compile(r"<(?=\s*[!/|?]|\s*palace)", re.IGNORECASE)
# What a Markdown viewer would take for a tag, a link or an image, with any backslashes before it.
_MARKUP = re.compile(r"(\\*)(<(?=[A-Za-z])|\](?=\())")
# Joined by a space, "Use tabs" and "Rejected spaces" would read as one sentence.
_BARE_LINE_END = re.compile(r"(?<=\w)[ \r]*\n\s*(?=[A-Z])")


def excerpts_for(palace: Palace, topic: Topic) -> list[Line]:
    """Best first, and only the owner's: nothing of a project, another user or a chat."""
    own = palace.conversation().palace
    choose = {"memory": _lasting, "user": _about_the_user, "dreams": _dreamt}[topic]
    found = (_line(memory) for memory in choose(own) if _is_fit(memory))
    return list(dict.fromkeys(line for line in found if line.text))


def _owners(palace: Palace, **filters: Any) -> list[Memory]:
    """Scope by scope, so that a busy project cannot crowd out the rest."""
    filters |= {"state": "active", "searchable": True}
    scopes = [scope for scope in palace.tally("scope", **filters) if _is_owners(scope)]
    filters |= {"exact_scope": True, "limit": _OF_EACH, "order": "important"}
    found = [memory for scope in scopes for memory in palace.list(scope=scope, **filters)]
    return sorted(found, key=_rank, reverse=True)[:_OF_EACH]


def _rank(memory: Memory) -> tuple[object, ...]:
    is_confirmed = memory.standing == "authoritative"
    return memory.pinned, is_confirmed, memory.importance, *age(memory)


def _lasting(palace: Palace) -> Iterable[Memory]:
    """The kinds take turns, so that many notes leave room for the one rule."""
    rounds = zip_longest(*(_owners(palace, kind=kind) for kind in _LASTING))
    return (m for m in chain(*rounds) if m and not _is_dreamt(m) and not _is_a_turn(m))


def _about_the_user(palace: Palace) -> Iterable[Memory]:
    """Without what was taken from a note, as the note is among the lasting memories."""
    noted = {memory.id for memory in _lasting(palace)}
    profile = [m for m in palace.profile()[:_OF_EACH] if noted.isdisjoint(m.derived_from)]
    return [*_owners(palace, kind="preference"), *profile]


def _dreamt(palace: Palace) -> Iterator[Memory]:
    yield from _owners(palace, kind="fact", data={"times_said": {"$gte": 1}})
    for scope in sorted(filter(_is_owners, palace.tally("scope", kind="digest"))):
        if digest := digest_of(palace, scope):
            yield from (replace(digest, text=line.words) for line in still_true(palace, digest))


def _is_dreamt(memory: Memory) -> bool:
    return memory.kind == "fact" and "times_said" in memory.data


def _is_a_turn(memory: Memory) -> bool:
    return memory.kind == "note" and bool(memory.session and memory.speaker)


def _is_owners(scope: str) -> bool:
    return scope.partition("/")[0] not in ("projects", "users", "chats")


def _is_fit(memory: Memory) -> bool:
    return _is_owners(memory.scope) and not (memory.is_suspicious or memory.conflicts_with)


def _line(memory: Memory) -> Line:
    joined = _BARE_LINE_END.sub("; ", memory.text[: 4 * _LONGEST])
    visible = "".join(c if c.isprintable() else " " for c in joined)
    text = _STRUCTURAL.sub("‹", " ".join(visible.split()))
    text = _MARKUP.sub(r"\1\1\\\2", text)
    if len(text) > _LONGEST:
        text = (text[:_LONGEST].rpartition(" ")[0] or text[:_LONGEST]) + "…"
    return Line(memory.id[:SHORT_ID], text, memory.standing == "candidate")
