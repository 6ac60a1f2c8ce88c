"""Tells where sessions stand. It quotes their turns as it reads, so what is forgotten is gone."""

import os
import re
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

from palace_core import Memory, Palace, segments_of
from palace_core.plugin import count_tokens, is_small_talk, quote, shorten
from palace_providers.work import shell
from palace_providers.work.commits import branch_of
from palace_providers.work.entries import (
    COMMAND,
    COMMIT,
    ERROR,
    SESSION,
    USUAL_RUNS,
    cut,
    key_of,
    listed,
    names,
)

TITLE = "Recent sessions"
LONGEST = 200
"""Tokens for one session."""

_WHEN_ASKED = 4
_LATELY = timedelta(days=3)
_NEAR_THE_END = 3
"""A failure is open if no more actions than this came after it, and no more requests."""
_OF_USE = re.compile(r"(?:^| \| )(?:Open|Files|Result|Committed): ")
_CONSIDERED = 20
_USUAL_TOKENS = 45
_TURNS_READ = 2000
_MARKUP = re.compile(r"(?s:```.*?(?:```|\Z))|\*\*|^ *#+ |^ *\|.*|\A(?:\w+!\s+)+", re.MULTILINE)
_RESUMING = re.compile(
    r"\b(?:where (?:did|had|have|do) (?:i|we|you) "
    r"(?:le(?:ave|ft)(?: it| things)?(?: off)?|stop|get to)"
    r"|where (?:was i|were we|(?:i|we) left off)"
    r"|what (?:(?:did|have|had) (?:i|we|you) (?:last )?"
    r"(?:do|done|get done|work on|been \w+ing(?: on)?)"
    r"|(?:was|were) (?:i|we|you) (?:last )?(?:doing|working on|in the middle of))"
    r"|what(?:'s| is| was) (?:still |left )+(?:open|to do|unfinished)"
    r"|(?:last|latest|previous|recent) sessions?|catch me up)\b"
)
_FILLER = re.compile(
    r"\b(?:yesterday|today|last|time|night|week|recent(?:ly)?|lately|most|session|here|again|so far"
    r"|in|on|at|of|the|this|my|our|project|repo(?:sitory)?|branch|work(?:ed|ing)?|and|was|is|it|what"
    r"|did|do|we|i|about|happened|please|ok(?:ay)?|so|hi|continue|pick up|let's|from|list|show|me"
    r"|still|open|remind|can|you)\b"
)


def is_project(palace: Palace) -> bool:
    return "projects" in segments_of(palace.scope)[-2:-1]


def of_session(palace: Palace, session: str | None) -> Memory | None:
    own = palace.latest(SESSION, key_of(session)) if session else None
    return own and _told(palace, own, own.data["session"])


def of_project(palace: Palace, folder: str | os.PathLike[str] | None) -> list[Memory]:
    """The last session on the current branch, and at most one more that bears on today's work."""
    records = palace.list(kind=SESSION, exact_scope=True, state="active", limit=_CONSIDERED)
    if not (records := [record for record in records if record.data.get("session")]):
        return []
    branch = branch_of(folder) or records[0].data.get("branch")
    related = [record for record in records if record.data.get("branch") in (branch, "")]
    shown = _of_use(palace, [each for each in related if related[0].at - each.at < _LATELY], 2)
    if records[0] not in related and palace.now() - records[0].at < _LATELY:
        shown[1:1] = _of_use(palace, records[:1], 1)
    return shown[:2]


def _of_use(palace: Palace, records: list[Memory], most: int) -> list[Memory]:
    told = (_told(palace, record, record.data["session"]) for record in records)
    return list(islice((each for each in told if _OF_USE.search(each.text)), most))


def in_full(palace: Palace, record: Memory) -> Memory:
    return _told(palace, record, record.data["session"], 50)


def recent(
    palace: Palace, limit: int, since: str | datetime | None = None, until: datetime | None = None
) -> list[Memory]:
    """The newest sessions, with or without actions. In a project, only its own."""
    here = is_project(palace)
    turns = palace.list(kind="turn", exact_scope=here, since=since, until=until, limit=_TURNS_READ)
    last: dict[str, Memory] = {}
    for turn in turns:
        if turn.session and len(last) < limit:
            last.setdefault(turn.session, turn)
    told = []
    for session, turn in last.items():
        records = palace.list(kind=SESSION, key=key_of(session), limit=1)
        # Under its last turn's id, from which `get` can read back.
        shown = replace(turn, kind=SESSION, speaker=None, source=None, data={})
        told.append(
            _told(palace, replace(shown, data=records[0].data) if records else shown, session, 50)
        )
    return told


def asked_for(palace: Palace, question: str) -> list[Memory]:
    """The sessions that answer "Where did I leave off?". None if it asks about a subject."""
    words = question.lower().replace("’", "'")
    rest, is_asked = _RESUMING.subn("", words) if len(words) < 200 else ("", 0)
    if not is_asked or any(map(str.isalnum, _FILLER.sub("", rest))):
        return []
    today = palace.now().replace(hour=0, minute=0, second=0, microsecond=0)
    days = {"yesterday": (today - timedelta(days=1), today), "today": (today, None)}
    period = next((span for day, span in days.items() if day in words), None)
    for sessions in (period and recent(palace, 6, *period), recent(palace, 6)):
        # Not the one that has only just asked.
        if others := [each for each in sessions or () if each.data or " | Result: " in each.text]:
            return others[:_WHEN_ASKED]
    return []


def usual_commands(palace: Palace) -> list[str]:
    often = palace.list(
        kind=COMMAND,
        exact_scope=True,
        state="active",
        data={"runs": {"$gte": USUAL_RUNS}},
        limit=100,
    )
    shown: list[str] = []
    for memory in sorted(often, key=lambda m: m.data.get("failures", 0) - m.data["runs"]):
        command = quote(str(memory.data.get("command")))
        is_new = not any(each[1:-1] in command.split('"')[1].split(" && ") for each in shown)
        works = memory.data.get("failures", 0) < memory.data["runs"]
        if is_new and works and count_tokens(", ".join([*shown, command])) <= _USUAL_TOKENS:
            shown.append(command)
    return [", ".join(shown)] if shown else []


def _told(palace: Palace, record: Memory, session: str, room: int = 26) -> Memory:
    """Each part takes about `room` tokens, and the result twice that."""
    data = record.data
    first, last, reply = _ends(palace, session)
    still_open = [*data.get("todo", {}).values(), *_failing(palace, record, session)]
    commits = (palace.latest(COMMIT, key) for key in data.get("commits", ())[-1:])
    parts = {
        "Task": first and _gist(first.text, room),
        "Branch": data.get("branch"),
        "Open": shorten("; ".join(still_open), room),
        "Files": listed(names(data.get("files", []))[::-1], room // 8),
        "Last asked": last and last != first and _gist(last.text, room * 2 // 3),
        "Result": reply and _gist(reply.text, room * 2),
        "Committed": next((_gist(c.text.split("\n")[0], room) for c in commits if c), None),
    }
    text = " | ".join(f"{name}: {words}" for name, words in parts.items() if words)
    return replace(record, text=text or record.text, revision=None)


def _ends(palace: Palace, session: str) -> tuple[Memory | None, Memory | None, Memory | None]:
    """The first and last requests of substance, and the last reply."""

    def find(speaker: str, order: str) -> Memory | None:
        turns = palace.list(kind="turn", session=session, speaker=speaker, order=order, limit=8)
        return next((turn for turn in turns if not is_small_talk(turn.text)), None)

    return find("user", "oldest"), find("user", "newest"), find("assistant", "newest")


def _failing(palace: Palace, record: Memory, session: str) -> list[str]:
    error = record.data.get("failing")
    if not (error and error["actions"] <= _NEAR_THE_END and palace.latest(ERROR, error["key"])):
        return []
    asked = palace.count(kind="turn", session=session, speaker="user", since=error["at"])
    command = cut(" && ".join(shell.steps(error["command"])), 60)
    return [f"`{command}` failed"] if asked <= _NEAR_THE_END else []


def _gist(text: str, tokens: int) -> str:
    return shorten(" ".join(_MARKUP.sub("", text[:2000]).split()) or text, tokens)
