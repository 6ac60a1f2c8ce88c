"""A question that asks for a command, an error, files or a commit gets that record first.

Talk about a thing resembles a question more than the bare record of it does.
"""

import re
from collections.abc import Iterator

from palace_core import Hit, Hits, Memory, Palace
from palace_core.plugin import query_terms, shorten
from palace_providers.work.records import CHANGE, COMMAND, COMMIT, ERROR

_FIRST = 2
_TOKENS = 260
_ASKS_FOR = {
    CHANGE: re.compile(r"\b(?:which|what) (?:\w+ )?files?\b"),
    COMMAND: re.compile(
        r"\bcommands?\b|\bhow (?:do|to|did|can|should)\b.{0,20}\b(?:run|build|lint|format|deploy)\b"
    ),
    ERROR: re.compile(r"\b(?:errors?|fail(?:ed|ing|ures?)?|panic\w*|exceptions?)\b"),
    COMMIT: re.compile(
        r"\b(?:(?:which|what) (?:\w+ )?commits?|(?:we|i|you|was|were) commit(?:ted)?"
        r"|commit (?:messages?|hash)|(?:last|latest|recent) commits?)\b"
    ),
}
_NO_SUBJECT = frozenset(query_terms("commit committed message made make last latest recent hash"))


def with_records(palace: Palace, query: str, hits: Hits, k: int) -> Hits:
    kind = next((kind for kind, asks in _ASKS_FOR.items() if asks.search(query.lower())), None)
    if kind is None or not k or not palace.count(kind=kind, at_most=1):
        return hits
    if kind == COMMIT and _NO_SUBJECT.issuperset(query_terms(query)):
        records = palace.list(kind=COMMIT, limit=k)
    else:
        found = [hit.memory for hit in palace.recall(query, _FIRST, kind=kind)]
        followed = _changes_after(palace, hits) if kind == CHANGE else ()
        records = list(dict.fromkeys([*followed, *found]))[: min(_FIRST, k // 2)]
    rest = (hit for hit in hits if hit.memory not in records)
    return Hits([*map(_as_hit, records), *rest][:k], hits.notes if hits or not records else ())


def _changes_after(palace: Palace, hits: Hits) -> Iterator[Memory]:
    """The files that were changed in the exchanges that match best."""
    for memory in (hit.memory for hit in hits[:3] if hit.memory.session):
        asked = palace.list(kind="turn", speaker="user", session=memory.session)
        prompts = [turn.id for turn in asked if turn.at <= memory.at][:1]
        if prompts:
            yield from palace.list(kind=CHANGE, derived_from=prompts, limit=1)


def _as_hit(memory: Memory) -> Hit:
    return Hit(memory, 0, {}, lambda text: shorten(text, _TOKENS))
