"""A question that asks for a command, an error, files, a commit or a status gets that record first.

Talk about a thing resembles a question more than the bare record of it does.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from palace_core import Hit, Hits, Memory, Palace
from palace_core.plugin import query_terms, shorten
from palace_providers.work import errors, hand_over
from palace_providers.work.entries import CHANGE, COMMAND, COMMIT, ERROR, SESSION, key_of

_FIRST = 2
_CONSIDERED = 15
_BRANCHES_READ = 300
_OF_THE_BEST = 0.6
_TOKENS = 380
_ASKS_FOR = {
    CHANGE: re.compile(r"\b(?:which|what) (?:\w+ )?files?\b"),
    COMMAND: re.compile(
        r"\bcommands?\b|\bhow (?:do|to|did|can|should)\b.{0,20}\b(?:run|build|lint|format|deploy)\b"
    ),
    ERROR: re.compile(r"\b(?:errors?|fail(?:ed|ing|ures?)?|panic\w*|exceptions?|warnings?)\b"),
    COMMIT: re.compile(
        r"\b(?:(?:which|what) (?:\w+ )?commits?|(?:we|i|you) commit|committed"
        r"|commit (?:messages?|hash)|(?:last|latest|recent) commits?)\b"
    ),
    SESSION: re.compile(
        r"\b(?:(?:status|state|progress) (?:of|on|with)|how far|le(?:ave|ft) (?:off|things)"
        r"|where (?:did|do|are|were|was|is|does)\b.*\b(?:stand|stop|leave|left|get to|end up)"
        r"|where (?:are|were|am|was) (?:we|i)|still (?:open|to do)|(?:is|was|'s) left|unfinished"
        r"|(?:we|i|you) finish|last (?:do|did|done|thing)"
        r"|^(?:is|was|are|were)\b.* (?:finished|done)"
        r"|what (?:was i|were we|did (?:we|i)) work(?:ing)? on)\b"
    ),
}
_ASKS_HOW_IT_ENDED = re.compile(r"(?i)\b(?:fix(?:ed)?|(?:re)?solved?|get around|wrong|why)\b")
_REFUSES = re.compile(r"(?i)\W*(?:no|nope|nah|don'?t|let'?s not)\b")
_EXCHANGE_READ = 60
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
    if k > 2 * _FIRST and _ASKS_HOW_IT_ENDED.search(query):
        shown = {hit.memory.id for hit in found}
        after = [_as_hit(each) for each in _what_followed(palace, hits) if each.id not in shown]
        found = found[: k - len(after)] + after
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
        # One that the user pasted, or that no command printed, is only in the talk.
        told = max((len(_on_subject(hit.memory, query)) for hit in hits[:3]), default=0)
        found = [each for each in found if len(_on_subject(each, query)) >= _OF_THE_BEST * told]
        return _by_subject(found, query)[:most]
    followed = _changes_after(palace, hits) if kind == CHANGE else ()
    return list(dict.fromkeys([*followed, *found]))[:most]


def _by_subject(records: list[Memory], query: str) -> list[Memory]:
    """Errors all resemble each other. A word of the question that few of them have tells most."""
    shared = {each.id: _on_subject(each, query) for each in records}
    counts = Counter(term for terms in shared.values() for term in terms)
    return sorted(records, key=lambda each: -sum(counts[term] ** -0.5 for term in shared[each.id]))


def _on_subject(memory: Memory, query: str) -> set[str]:
    return {*query_terms(query)}.intersection(query_terms(memory.text)) - _ASKING - _NO_SUBJECT


def _what_followed(palace: Palace, hits: Hits) -> list[Memory]:
    """A question resembles a fault or a proposal. The fix, or the user's refusal, comes after."""
    turn = next((hit.memory for hit in hits[:3] if hit.memory.kind == "turn"), None)
    if not (turn and turn.session and palace.count(kind=SESSION, key=key_of(turn.session))):
        return []
    turns = palace.list(
        kind="turn", session=turn.session, since=turn.at, order="oldest", limit=_EXCHANGE_READ
    )
    later = [each for each in turns if (each.position or 0) > (turn.position or 0)]
    replies = list(takewhile(lambda each: each.speaker == "assistant", later))
    return replies[-1:] or [each for each in later[:1] if _REFUSES.match(each.text)]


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
