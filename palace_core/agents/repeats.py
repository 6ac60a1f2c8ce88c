"""Tells a turn that is said again from one that is handed over again.

Hosts give one turn different ids on different paths, or none. So a turn's external id is made of
its session, its words, and how many times they have been said there. In a whole history that number
can be counted. For less than that, it is worked out here from what the session holds.
"""

import hashlib
from bisect import bisect
from dataclasses import replace
from datetime import timedelta
from itertools import count

from palace_core.model import Memory
from palace_core.text import is_same
from palace_core.view import View
from palace_core.write import duplicates, fingerprints, spool
from palace_core.write.draft import Draft

_UNHEARD = "unheard:"
_RESENT_WITHIN = timedelta(minutes=10)
_LOGGED_WITHIN = timedelta(minutes=1)
"""A host may stamp a turn in its log a little after it has handed it over."""


def unheard_mark(turn: Draft) -> str:
    """Marks a turn that was said during a pause, so that a later copy of it is no way in."""
    return _mark(turn, str(turn.external_id))


def unheard_marks(turn: Draft) -> list[str]:
    """Also one for its host's id, as a copy that is handed over as new gets another number."""
    delivery = fingerprints.delivery_of(turn)
    return [unheard_mark(turn), *([_mark(turn, delivery)] if delivery else [])]


def _mark(turn: Draft, name: str) -> str:
    return _UNHEARD + hashlib.sha256(f"{turn.scope}\0{name}".encode()).hexdigest()[:12]


def numbered(view: View, turns: list[Draft], just_said: bool | None) -> list[Draft]:
    """With the external id of the stored turn that each is, or else with one that is free."""
    if not turns:
        return turns
    session = _Session(view, turns[0])
    if just_said:
        return [session.as_new(turn) for turn in turns]
    asked = [n for n, turn in enumerate(turns) if turn.speaker != "assistant"]
    # One exchange is what some users said, and then the replies to that.
    is_one_exchange = asked == list(range(len(asked)))
    if just_said is None and (is_one_exchange or not session.begins_with(turns[0])):
        turns = session.continued(turns, is_one_exchange)
    # What 0.1.0 erased has no id to be known by, so only the last exchange counts as said anew.
    last_exchange = 0 if is_one_exchange else max(asked)
    return [
        turn
        for n, turn in enumerate(turns)
        if n >= last_exchange or not fingerprints.may_be_erased(view, turn)
    ]


def _as(turn: Draft, number: int) -> Draft:
    return replace(turn, external_id=f"{_id_prefix(turn)}:{number}")


def _id_prefix(turn: Draft) -> str:
    return str(turn.external_id).rpartition(":")[0]


class _Session:
    """What has been heard in one session: stored, spooled, passed over in a pause, or erased."""

    def __init__(self, view: View, turn: Draft) -> None:
        self._view, self._session = view, turn.session
        self._spooled = [
            item
            for item in spool.turns(view.backend)
            if (item.get("scope", ""), item.get("session")) == (turn.scope, turn.session)
        ]
        self._taken = {item.get("external_id") for item in self._spooled}
        self._turns = view.query(
            scope=turn.scope, session=turn.session, kinds=["turn"], external_id_prefix="turn:"
        )

    def begins_with(self, turn: Draft) -> bool:
        first = self._view.store.first(replace(self._turns, order="written"))
        return first is not None and first.external_id == turn.external_id

    def as_new(self, turn: Draft, after: int | None = None) -> Draft:
        number = (self._times_heard(turn) if after is None else after) + 1
        while _as(turn, number).external_id in self._taken:
            number += 1
        # Asked last, so that a delivery in another process shows here if it was counted.
        turn = self._delivered(turn) or _as(turn, number)
        self._taken.add(turn.external_id)
        return turn

    def _delivered(self, turn: Draft) -> Draft | None:
        """As it was taken before, if its host has given it an id."""
        if "message" not in turn.data:
            return None
        stored = self._view.store.memories(
            replace(self._turns, external_id_prefix=_id_prefix(turn))
        )
        heard = [(item.get("external_id"), item.get("data")) for item in self._spooled]
        for id, data in (*heard, *((each.external_id, each.data) for each in stored)):
            if data == turn.data and str(id).startswith(_id_prefix(turn)):
                return replace(turn, external_id=id)
        return None

    def continued(self, turns: list[Draft], is_one_exchange: bool) -> list[Draft]:
        """Those that follow the end of what is stored are new, and so are those dated later."""
        # Counted before the end is read, so that a delivery in another process shows in both.
        times = [self._times_heard(turn) for turn in turns]
        if not any(times):
            return turns
        end = self._end(len(turns))
        withheld, answers_new_words = {}, False
        for n, turn in enumerate(turns):
            if turn.speaker != "assistant":
                answers_new_words = not times[n]
            last = _as(turn, times[n])
            if times[n] and not answers_new_words and self._is_withheld(last, is_one_exchange):
                withheld[n] = last
        rest = [n for n in range(len(turns)) if n not in withheld]
        overlap = _overlap(end, [turns[n] for n in rest])
        if not is_one_exchange and (
            withheld or all(t.speaker == "assistant" for t in turns[:overlap])
        ):
            overlap = 0  # too little to go by, so it is taken for the whole history

        def placed(n: int, turn: Draft) -> Draft:
            last_heard = _as(turn, times[n])
            if n in withheld:
                return last_heard
            if turn.at and self._is_later(last_heard):
                return self.as_new(turn, times[n])
            if n in rest[:overlap] and times[n]:
                return last_heard
            if not turn.at and (overlap or is_one_exchange):
                return self.as_new(turn, times[n])
            return turn  # as counted

        return [placed(n, turn) for n, turn in enumerate(turns)]

    def _times_heard(self, turn: Draft) -> int:
        def is_free(number: int) -> bool:
            said = _as(turn, number)
            return not (
                said.external_id in self._taken
                or duplicates.find(self._view, said)
                or self._withheld_at(said) is not None
            )

        # By halves, as "OK" may have been said thousands of times.
        free = next(2**n for n in count() if is_free(2**n))
        return bisect(range(free), False, free // 2 + 1, key=is_free) - 1 if free > 1 else 0

    def _withheld_at(self, turn: Draft) -> float | None:
        """When it was said, if that was in a pause or has been erased."""
        mark = spool.marks(self._view.backend, [unheard_mark(turn)]).get(unheard_mark(turn))
        return fingerprints.erased_turn(self._view, turn) if mark is None else float(mark or 0)

    def _is_withheld(self, turn: Draft, is_one_exchange: bool) -> bool:
        """Whether it is that turn again, and not a new saying of its words."""
        if (said_at := self._withheld_at(turn)) is None:
            return False
        if turn.at:
            return turn.at.timestamp() <= said_at + _LOGGED_WITHIN.total_seconds()
        if not is_one_exchange:
            return True
        others = self._view.store.first(replace(self._turns, speaker=turn.speaker, order="newest"))
        is_recent = self._view.now().timestamp() - said_at < _RESENT_WITHIN.total_seconds()
        return is_recent and not (others and others.at.timestamp() > said_at)

    def _is_later(self, turn: Draft) -> bool:
        """Whether its date is after the last time that its words were heard."""
        assert turn.at
        for item in self._spooled:
            if item.get("external_id") == turn.external_id:
                return turn.at.isoformat() > str(item.get("at"))
        last = duplicates.find(self._view, turn)
        is_undated = last and last.at == last.recorded_at
        return last is None or turn.at > last.at + (_LOGGED_WITHIN if is_undated else timedelta())

    def _end(self, most: int) -> list[tuple[str | None, str]]:
        """The speaker and the text of its last turns, in order."""
        latest = replace(self._turns, order="position" if self._session else "newest", limit=most)
        stored: list[Memory] = self._view.store.memories(latest)[::-1]
        known = {turn.external_id for turn in stored}
        waiting = [item for item in self._spooled if item.get("external_id") not in known]
        return [(turn.speaker, turn.text) for turn in stored] + [
            (item.get("speaker"), str(item.get("text"))) for item in waiting
        ]


def _overlap(end: list[tuple[str | None, str]], turns: list[Draft]) -> int:
    """How many of the first turns are the last that were heard."""
    for size in range(min(len(end), len(turns)), 0, -1):
        pairs = zip(end[-size:], turns, strict=False)
        if all(speaker == t.speaker and is_same(text, t.text) for (speaker, text), t in pairs):
            return size
    return 0
