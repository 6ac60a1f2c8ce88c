"""Finds the period of time that a query names, such as "last week" or "in May 2023"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from palace_core import Memory
from palace_core.plugin import Period
from palace_providers.queries.dates import cjk, english, others
from palace_providers.queries.dates.intervals import DAY, LONGEST_LEAP_GAP, Interval, days
from palace_providers.queries.dates.phrases import Rule, fold
from palace_providers.queries.time_words import mentions_time

# What calendar arithmetic raises for 31 February or a year that is out of range.
_IMPOSSIBLE_DATE = (ValueError, OverflowError)

_WORD_OR_YEAR = r"[a-z]+|[0-9]{4}"
_LEAD_IN = r"\b(in|on|during|over|within|throughout|since|between|from)\s+\Z|([从從])\Z"
_LEAD_IN_REACH = 16
_RANGE_WORDS = frozenset({"to", "until", "till", "through"})
_RANGE_MARKS = frozenset({"-", "/", "~", "〜", "～", "到", "至", "から"})


@dataclass(frozen=True)
class NamedPeriod(Period):
    """A period that may recur every year, as "in May" does."""

    yearless: bool = False
    """No year was named: `start` and `end` are the latest occurrence, but any year matches."""

    def offset(self, moment: datetime) -> timedelta:
        years = self._occurrences_around(moment.year) if self.yearless else ()
        offsets = (Period(*bounds, self.span).offset(moment) for bounds in years)
        return min(offsets, key=abs, default=super().offset(moment))

    def fit_afterwards(self, memory: Memory) -> float:
        """One that speaks of an earlier time may mean this one."""
        return super().fit_afterwards(memory) or 0.5 * mentions_time(memory.text)

    def _occurrences_around(self, year: int) -> Iterator[tuple[datetime, datetime]]:
        interval = Interval(self.start.replace(tzinfo=None), self.end.replace(tzinfo=None))
        is_leap_day = (self.start.month, self.start.day) == (2, 29)
        reach = LONGEST_LEAP_GAP // 2 if is_leap_day else 1
        for nearby_year in range(year - reach, year + reach + 1):
            with suppress(*_IMPOSSIBLE_DATE):
                yield _bounds(interval.in_year(nearby_year), self.start.tzinfo)


@dataclass(frozen=True)
class _Phrase:
    rule: Rule
    match: re.Match[str]

    def read(self, now: datetime) -> Interval:
        return self.rule.read(self.match, now)


def find_period(query: str, now: datetime) -> NamedPeriod | None:
    """The first period that the query names. `now` is aware and in the user's zone."""
    phrases = _find_phrases(fold(query))
    for index, phrase in enumerate(phrases):
        following = phrases[index + 1] if index + 1 < len(phrases) else None
        with suppress(*_IMPOSSIBLE_DATE):
            if period := _read_period(phrase, following, query, now):
                return period
    return None


def _find_phrases(text: str) -> list[_Phrase]:
    """Candidates from left to right. Of those that overlap, the first and longest stays."""
    candidates = [
        _Phrase(rule, match) for rule in _rules_for(text) for match in rule.pattern.finditer(text)
    ]
    candidates.sort(key=lambda phrase: (phrase.match.start(), -phrase.match.end()))
    phrases: list[_Phrase] = []
    for candidate in candidates:
        if not phrases or candidate.match.start() >= phrases[-1].match.end():
            phrases.append(candidate)
    return phrases


def _rules_for(text: str) -> list[Rule]:
    """Most queries name no date; they neither compile nor run any rule."""
    rules: list[Rule] = []
    if any(word in english.CUE_WORDS or word.isdigit() for word in re.findall(_WORD_OR_YEAR, text)):
        rules += english.RULES
    if not text.isascii() and not cjk.CUE_CHARACTERS.isdisjoint(text):
        rules += cjk.RULES
    return rules + others.rules_for(text)


def _read_period(
    phrase: _Phrase, following: _Phrase | None, query: str, now: datetime
) -> NamedPeriod | None:
    lead_in, start = _lead_in(phrase.match)
    if following and _is_range(lead_in, phrase, following, query):
        interval, end = _join(phrase.read(now), following.read(now)), following.match.end()
    elif phrase.rule.is_date(phrase.match, query):
        interval, end = phrase.read(now), phrase.match.end()
        if lead_in == "since":
            interval = Interval(interval.start, days(now.date()).end, relative=True)
    else:
        return None
    if interval.end <= interval.start:
        return None
    first, last = _bounds(interval, now.tzinfo)
    return NamedPeriod(first, last, (start, end), interval.relative, interval.yearless)


def _lead_in(match: re.Match[str]) -> tuple[str, int]:
    """The preposition before a phrase, if any, and where the two begin."""
    reach = max(match.start() - _LEAD_IN_REACH, 0)
    found = re.compile(_LEAD_IN).search(match.string, reach, match.start())
    return (found[0].strip(), found.start()) if found else ("", match.start())


def _is_range(lead_in: str, first: _Phrase, last: _Phrase, query: str) -> bool:
    link = first.match.string[first.match.end() : last.match.start()].strip()
    if english.is_quantity(last.match):
        return False
    if lead_in == "between":
        return link == "and"
    if link not in _RANGE_WORDS and link not in _RANGE_MARKS:
        return False
    return lead_in == "from" or any(end.rule.is_date(end.match, query) for end in (first, last))


def _join(first: Interval, last: Interval) -> Interval:
    """From the start of one to the end of the other. An end without a year borrows it."""
    if first.yearless and not last.yearless:
        first = first.latest_by(last.end.date() - DAY)
    elif last.yearless:
        wraps_new_year = (last.start.month, last.start.day) < (first.start.month, first.start.day)
        last = last.in_year(first.start.year + wraps_new_year)
    elif last.end <= first.start and first.relative and last.end - last.start == DAY:
        # On a Wednesday, the latest Friday lies before the latest Monday.
        first = replace(first, start=first.start - 7 * DAY)
    return Interval(
        first.start,
        last.end,
        relative=first.relative or last.relative,
        yearless=first.yearless and last.yearless,
    )


def _bounds(interval: Interval, zone: tzinfo | None) -> tuple[datetime, datetime]:
    return interval.start.replace(tzinfo=zone), interval.end.replace(tzinfo=zone)
