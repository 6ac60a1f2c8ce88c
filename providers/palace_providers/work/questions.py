"""A question that asks for a command, an error, files, a commit or a status gets that record first.

Talk about a thing resembles a question more than the bare record of it does.
"""

import re
from collections import Counter
from collections.abc import Iterator

from palace_core import Hit, Hits, Memory, Palace
from palace_core.plugin import query_terms, shorten
from palace_providers.work import errors, hand_over
from palace_providers.work.records import CHANGE, COMMAND, COMMIT, ERROR, SESSION, key_of

_FIRST = 2
_CONSIDERED = 15
_BRANCHES_READ = 300
_TOKENS = 380
_ASKS_FOR = {
    CHANGE: re.compile(r"\b(?:which|what) (?:\w+ )?files?\b"),
    COMMAND: re.compile(
        r"\bcommands?\b|\bhow (?:do|to|did|can|should)\b.{0,20}\b(?:run|build|lint|format|deploy)\b"
    ),
    ERROR: re.compile(r"\b(?:errors?|fail(?:ed|ing|ures?)?|panic\w*|exceptions?|warnings?)\b"),
    COMMIT: re.compile(
        r"\b(?:(?:which|what) (?:\w+ )?commits?|(?:we|i|you|was|were) commit(?:ted)?"
        r"|commit (?:messages?|hash)|(?:last|latest|recent) commits?)\b"
    ),
    SESSION: re.compile(
        r"\b(?:(?:status|state|progress) (?:of|on|with)|how far|le(?:ave|ft) (?:off|things)"
        r"|where (?:did|do|are|were|was|is|does)\b.*\b(?:stand|stop|leave|left|get to|end up)"
        r"|where (?:are|were|am|was) (?:we|i)|still (?:open|to do)|(?:is|was|'s) left|unfinished"
        r"|(?:we|i|you) finish|last (?:do|did|done|thing))\b"
    ),
}
_NO_SUBJECT = frozenset(query_terms("commit committed message made make last latest recent hash"))
_ASKING = frozenset(query_terms("error fail failure fix fixed get got hit run cause happen"))


def with_records(palace: Palace, query: str, hits: Hits, k: int) -> Hits:
    kind = next((kind for kind, asks in _ASKS_FOR.items() if asks.search(query.lower())), None)
    branch = _branch_named(palace, query)
    if branch and kind in (None, SESSION, COMMIT):
        kind = COMMIT if re.search(r"(?i)\bcommit(?:s|ted)?\b(?![-_/])", query) else kind or SESSION
    records = _records(palace, query, hits, kind, branch, k) if kind and k else []
    first = {memory.id for memory in records}
    found = [*map(_as_hit, records), *(hit for hit in hits if hit.memory.id not in first)][:k]
    told = (
        _as_hit(errors.explained(palace, hit.memory)) if hit.memory.kind == ERROR else hit
        for hit in found
    )
    return Hits(told, hits.notes if hits or not records else ())


def _records(
    palace: Palace, query: str, hits: Hits, kind: str, branch: str | None, k: int
) -> list[Memory]:
    most = min(_FIRST, k // 2)
    if not palace.count(kind=kind, at_most=1):
        return []
    if kind == SESSION:
        return [hand_over.in_full(palace, each) for each in _sessions(palace, hits, branch)[:most]]
    if kind == COMMIT and branch and (made := palace.list(kind=kind, data={"branch": branch})):
        return _by_subject(made, query.replace(branch, ""))[: k - 1]
    if kind == COMMIT and _NO_SUBJECT.issuperset(query_terms(query)):
        return palace.list(kind=COMMIT, limit=k)
    found = [hit.memory for hit in palace.recall(query, _CONSIDERED, kind=kind)]
    if kind == ERROR:
        return _by_subject(found, query)[:most]
    followed = _changes_after(palace, hits) if kind == CHANGE else ()
    return list(dict.fromkeys([*followed, *found]))[:most]


def _by_subject(records: list[Memory], query: str) -> list[Memory]:
    """Errors all resemble each other. A word of the question that few of them have tells most."""
    subject = set(query_terms(query)) - _ASKING - _NO_SUBJECT
    shared = {each.id: subject.intersection(query_terms(each.text)) for each in records}
    counts = Counter(term for terms in shared.values() for term in terms)
    return sorted(records, key=lambda each: -sum(counts[term] ** -0.5 for term in shared[each.id]))


def _branch_named(palace: Palace, query: str) -> str | None:
    """By its whole name or its last part. A name that is one plain word needs "branch" too."""
    words = {word.strip(".") for word in re.findall(r"[\w./-]+", query.lower())}
    if "branch" not in words:
        words = {word for word in words if "-" in word or "/" in word}
    if not words:
        return None
    spaced = "-".join(re.findall(r"\w+", query.lower()))
    for kind in (SESSION, COMMIT):
        for record in palace.list(kind=kind, limit=_BRANCHES_READ):
            branch = str(record.data.get("branch") or "")
            last = branch.lower().rpartition("/")[2]
            if words & {branch.lower(), last} - {""} or (
                "-" in last and f"-{last}-branch" in spaced
            ):
                return branch
    return None


def _sessions(palace: Palace, hits: Hits, branch: str | None) -> list[Memory]:
    """The last on that branch, or else those of the best hits."""
    if branch:
        found = palace.list(kind=SESSION, data={"branch": branch}, limit=_FIRST)
    else:
        sessions = (hit.memory.session or hit.memory.data.get("session") for hit in hits[:3])
        keys = dict.fromkeys(key_of(session) for session in sessions if session)
        found = [record for key in keys for record in palace.list(kind=SESSION, key=key, limit=1)]
    return [record for record in found if record.data.get("session")]


def _changes_after(palace: Palace, hits: Hits) -> Iterator[Memory]:
    """The files that were changed in the exchanges that match best."""
    for memory in (hit.memory for hit in hits[:3] if hit.memory.session):
        asked = palace.list(kind="turn", speaker="user", session=memory.session)
        prompts = [turn.id for turn in asked if turn.at <= memory.at][:1]
        if prompts:
            yield from palace.list(kind=CHANGE, derived_from=prompts, limit=1)


def _as_hit(memory: Memory) -> Hit:
    return Hit(memory, 0, {}, lambda text: shorten(text, _TOKENS))
