"""English and ISO date phrases. A space in a pattern stands for any run of whitespace."""

import re
from dataclasses import replace
from datetime import datetime
from typing import cast

from palace_providers.queries.dates import intervals
from palace_providers.queries.dates.intervals import DAY, DayPart, Interval, Unit
from palace_providers.queries.dates.phrases import Rule

_PLAIN_MONTHS = "january|february|july|september|october|november|december"
_MONTH_NAMES = (
    "january|february|march|april|may|june|july|august|september|october|november|december"
)
_SHORT_MONTHS = "jan|feb|mar|apr|jun|jul|aug|sept|sep|oct|nov|dec"
_WEEKDAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
_UNITS = "hour|day|weekend|week|month|quarter|year"
_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTH_NAMES.split("|"), 1)}
_COUNTS = {
    **{word: number for number, word in enumerate(f"{_ONES}|{_TEENS}".split("|"), 1)},
    **{word: 10 * number for number, word in enumerate(_TENS.split("|"), 2)},
    "couple": 2,
    "few": 3,
    "several": 4,
}
# Meteorological seasons of the northern hemisphere, and quarters: three months from these.
_FIRST_MONTHS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_FIRST_MONTHS |= {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
_THIRDS = {"early": 0, "beginning": 0, "start": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}
_WEEKS = {"first": 0, "second": 1, "third": 2, "fourth": 3, "last": -1, "final": -1}

# Every phrase without a digit holds one of these words.
CUE_WORDS = frozenset(
    f"{_MONTH_NAMES}|{_SHORT_MONTHS}|{_WEEKDAYS}|{_UNITS}|{_UNITS.replace('|', 's|')}s"
    "|today|yesterday|tonight|morning|afternoon|evening|night".split("|")
).union(_FIRST_MONTHS)

_COUNT = (
    rf"(?P<count>\d{{1,4}}|(?:{_TENS})(?:(?:-| )(?:{_ONES}))?|{_TEENS}|{_ONES}"
    r"|(?:a )?couple(?: of)?|(?:a )?few|several|an?)"
)
_MONTH = rf"(?P<month>{_MONTH_NAMES}|(?:{_SHORT_MONTHS})(?:\.(?=\s\d))?)"
_DAY_NUMBER = r"(?:3[01]|[12]\d|0?[1-9])"
_DAY = rf"(?P<day>{_DAY_NUMBER})(?P<ordinal>st|nd|rd|th)?"
_UNTIL = r"(?:-| (?:-|to|and|until|till|through) )"
_UNTIL_DAY = rf"{_UNTIL}(?:the )?(?P<last_day>{_DAY_NUMBER})(?:st|nd|rd|th)?"
_ANY_YEAR = r"(?P<year>[12]\d{3}|(?:this|last) year)"
_YEAR = rf"(?:,? (?:of |in )?|,){_ANY_YEAR}"
# "3 May 9999" must not pass for "3 May".
_OPTIONAL_YEAR = rf"(?:{_YEAR}|(?!,? \d{{4}}))"
_WEEKDAY_FIRST = rf"(?:(?:{_WEEKDAYS}),? )?"
_SEASON = r"(?P<season>spring|summer|autumn|fall|winter|q[1-4])"
_DAY_PART = r"(?P<day_part>morning|afternoon|evening|night)"
_PART = (
    r"(?:(?:the )?(?:(?P<third>early|mid|late|(?:beginning|start|middle|end)(?= of))"
    rf"(?: of | in | |-)|(?P<week>{'|'.join(_WEEKS)}) week (?:of|in) ))?"
)

_PLURAL_NOUN = r"\s+(?:people|(?!(?:was|is|has|does|as|his|its|this|notes|plus)\b)[a-z]+s)\b"
_MEASURE = (
    r"(?:\s+|-)(?:ms|px|[kmg]i?b|(?:bit|byte|token|char|character|word|line|row|pixel|step"
    r"|dimension|second|minute|file|item|record|request|user|dollar|euro)s?)\b"
)
_AFTER_MODAL_MAY = frozenset({"be", "have", "not", "need", "fail", "take"})
_REACH = 24  # How many characters around a phrase are context.


def _whole(source: str) -> str:
    """Keeps a phrase from starting or ending inside a word, a number or a version."""
    return rf"(?<![\w#$])(?<!\d[.,:])(?:{source})(?![\w%]|[.:]\d)"


def _follows(words: str, match: re.Match[str]) -> bool:
    context = match.string[max(match.start() - _REACH, 0) : match.start()].split()
    return bool(context) and context[-1].lstrip("(\"'") in words.split("|")


def _next_word(match: re.Match[str], text: str) -> str:
    word = re.match(r"\s+(\w+)", text[match.end() : match.end() + _REACH])
    return word[1] if word else ""


def _count(match: re.Match[str]) -> int:
    text = match.groupdict().get("count", "1")
    if text.isdigit():
        return int(text)
    return sum(_COUNTS.get(word, 0) for word in text.replace("-", " ").split()) or 1


def _year(match: re.Match[str], now: datetime) -> int | None:
    text = match["year"]
    if text is None:
        return None
    return int(text) if text.isdigit() else now.year - text.startswith("last")


def _narrowed(whole: Interval, match: re.Match[str]) -> Interval:
    if match["third"]:
        return intervals.third_of(whole, _THIRDS[match["third"]])
    if match["week"]:
        return intervals.week_of(whole, _WEEKS[match["week"]])
    return whole


def _anchored(interval: Interval, match: re.Match[str], now: datetime) -> Interval:
    """Settles the year: the latest occurrence if none is named, or "last year" from now."""
    if match["year"] is None:
        return intervals.yearly(interval, now)
    return interval if match["year"].isdigit() else interval.as_relative()


def _read_named_day(match: re.Match[str], now: datetime) -> Interval:
    name = match["name"]
    back = 0 if name in ("today", "this") else 1 if name in ("yesterday", "last") else 2
    if match["day_part"]:
        return intervals.part_of_day(cast(DayPart, match["day_part"]), back, now)
    return intervals.calendar_unit("day", back, now)


def _read_calendar_unit(match: re.Match[str], now: datetime) -> Interval:
    back = 0 if match["which"] in ("this", "current") else 1
    return _narrowed(intervals.calendar_unit(cast(Unit, match["unit"]), back, now), match)


def _read_past(match: re.Match[str], now: datetime) -> Interval:
    return intervals.past(cast(Unit, match["unit"]), _count(match), now)


def _read_weekday(match: re.Match[str], now: datetime) -> Interval:
    weekday = _WEEKDAYS.split("|").index(match["weekday"])
    week = match["week_before"] or match["week_after"]
    if week or match["which"] == "this":
        return intervals.weekday_of_week(weekday, int(week == "last"), now)
    return intervals.latest_weekday(weekday, now.date() - DAY if match["which"] else now.date())


def _read_day(match: re.Match[str], now: datetime) -> Interval:
    year, month = _year(match, now) or intervals.LEAP_YEAR, _MONTH_NUMBERS[match["month"][:3]]
    first = intervals.dated(year, month, int(match["day"]), now)
    last = intervals.dated(year, month, int(match.groupdict().get("last_day") or match["day"]), now)
    return _anchored(replace(first, end=last.end), match, now)


def _read_month(match: re.Match[str], now: datetime) -> Interval:
    year = _year(match, now) or intervals.LEAP_YEAR
    month = intervals.months(year, _MONTH_NUMBERS[match["month"][:3]])
    return _anchored(_narrowed(month, match), match, now)


def _read_season(match: re.Match[str], now: datetime) -> Interval:
    season = intervals.months(_year(match, now) or now.year, _FIRST_MONTHS[match["season"]], 3)
    return _anchored(_narrowed(season, match), match, now)


def _read_recent_month_or_season(match: re.Match[str], now: datetime) -> Interval:
    if match["month"]:
        this_year = intervals.months(now.year, _MONTH_NUMBERS[match["month"][:3]])
    else:
        this_year = intervals.months(now.year, _FIRST_MONTHS[match["season"]], 3)
    found = this_year.latest_by(now.date())
    is_under_way = found.end.date() > now.date()
    if match["which"] == "this":
        found = found if is_under_way else this_year
    elif is_under_way:
        found = found.in_year(found.start.year - 1)
    return _narrowed(found, match).as_relative()


def _read_iso(match: re.Match[str], now: datetime) -> Interval:
    day = int(match["day"]) if match["day"] else None
    return intervals.dated(int(match["year"]), int(match["month"]), day, now)


def _read_iso_range(match: re.Match[str], now: datetime) -> Interval:
    year, month = int(match["year"]), int(match["last_month"] or match["month"])
    last = intervals.dated(year, month, int(match["last_day"]), now)
    return replace(_read_iso(match, now), end=last.end)


def _is_counted_from_now(match: re.Match[str], query: str) -> bool:
    """Not "the last week of the project", nor "my last night in Rome"."""
    if _follows("my|our|your|his|her|their|its|very", match):
        return False
    is_definite = _follows("the", match) or match[0].startswith("the")
    if "last" not in match[0] or not is_definite:
        return True
    return _next_word(match, match.string) not in ("of", "in", "at", "before")


def _is_named_day(match: re.Match[str], query: str) -> bool:
    return match["name"] != "last" or not _follows("the|my|our|your|his|her|their|its", match)


def _is_weekday(match: re.Match[str], query: str) -> bool:
    if _follows("the|every|each|next|black|cyber", match):
        return False
    return match[0] != match["weekday"] or _follows("on|since|from", match)


def _is_day_then_month(match: re.Match[str], query: str) -> bool:
    """Not "step 2 may fail"."""
    if match["year"] or match["month"] not in ("may", "march", "mar", "dec"):
        return True
    is_capitalised = query[match.start("month")].isupper()
    return is_capitalised or _follows("on|since", match) or not _next_word(match, query)


def _is_month_then_day(match: re.Match[str], query: str) -> bool:
    """Not "I gave April 3 books"."""
    if match["year"] or match["ordinal"] or _follows("on|since|the", match):
        return True
    return not re.compile(_PLURAL_NOUN).match(match.string, match.end())


def _is_month(match: re.Match[str], query: str) -> bool:
    """Not "may I", "a letter from June" or "in April's car"."""
    if match["year"]:
        return True
    if match["month"] in _PLAIN_MONTHS.split("|"):
        return match[0] != match["month"] or _follows("in|during|since|from|of|for|around", match)
    next_word = _next_word(match, query)
    is_person = match.string.startswith("'s", match.end()) or (
        match["month"] != "august" and len(next_word) > 1 and next_word.istitle()
    )
    is_verb = query.startswith("may", match.start("month")) and next_word in _AFTER_MODAL_MAY
    is_introduced = match[0] != match["month"] or _follows("in|during|since|throughout", match)
    return is_introduced and not is_person and not is_verb


def _is_recent_month_or_season(match: re.Match[str], query: str) -> bool:
    """Not "this may help"."""
    is_verb = match["which"] == "this" and query.endswith(("may", "march"), 0, match.end())
    return not is_verb and _is_counted_from_now(match, query)


def _is_year(match: re.Match[str], query: str) -> bool:
    """Not "port 2023", nor "in 2048 bytes"."""
    if match[0] != match["year"]:
        return True
    return _follows("in|during|since|throughout", match) and not is_quantity(match)


def is_quantity(match: re.Match[str]) -> bool:
    """Whether the match is a bare number that counts whatever comes next."""
    return match[0].isdigit() and bool(re.compile(_MEASURE).match(match.string, match.end()))


RULES = (
    Rule(
        _whole(
            r"(?P<name>today|yesterday|(?:the )?day before yesterday"
            r"|this(?= (?:morning|afternoon|evening|night)\b)|last(?= (?:evening|night)\b))"
            rf"(?: {_DAY_PART})?"
        ),
        _read_named_day,
        _is_named_day,
    ),
    Rule(_whole("tonight"), lambda match, now: intervals.part_of_day("night", 0, now)),
    Rule(
        _whole(
            r"(?:(?:the|this|these) )?(?:past|last|previous)"
            rf" {_COUNT} (?P<unit>{_UNITS})s?"
        ),
        _read_past,
        _is_counted_from_now,
    ),
    Rule(
        _whole(rf"(?:(?:the |this )?past|the last(?! day)) (?P<unit>{_UNITS})"),
        _read_past,
        _is_counted_from_now,
    ),
    Rule(
        _whole(
            rf"{_PART}(?P<which>this|current|last|previous)"
            r" (?P<unit>weekend|week|month|quarter|year)"
        ),
        _read_calendar_unit,
        _is_counted_from_now,
    ),
    Rule(
        _whole(r"the (?P<unit>weekend|week|month|quarter|year) before last"),
        lambda match, now: intervals.calendar_unit(cast(Unit, match["unit"]), 2, now),
    ),
    Rule(
        _whole(rf"(?<!hundred\s)(?<!half\s){_COUNT} (?P<unit>{_UNITS})s? ago"),
        lambda match, now: intervals.ago(cast(Unit, match["unit"]), _count(match), now),
    ),
    Rule(
        _whole(
            r"(?:(?P<week_before>last|this) week,? (?:on )?|(?P<which>last|this past|this) )?"
            rf"(?P<weekday>{_WEEKDAYS})(?: (?:of )?(?P<week_after>last|this) week)?"
        ),
        _read_weekday,
        _is_weekday,
    ),
    Rule(
        _whole(rf"{_WEEKDAY_FIRST}(?:the )?{_DAY} (?:of )?{_MONTH}{_OPTIONAL_YEAR}"),
        _read_day,
        _is_day_then_month,
    ),
    Rule(
        _whole(rf"(?:the )?{_DAY}{_UNTIL_DAY} (?:of )?{_MONTH}{_OPTIONAL_YEAR}"),
        _read_day,
        _is_day_then_month,
    ),
    Rule(
        _whole(
            rf"{_WEEKDAY_FIRST}{_MONTH} (?:the )?{_DAY}"
            rf"(?:{_UNTIL_DAY}(?! (?:of )?(?:{_MONTH_NAMES}|{_SHORT_MONTHS})\b))?{_OPTIONAL_YEAR}"
        ),
        _read_day,
        _is_month_then_day,
    ),
    Rule(_whole(rf"(?P<year>(?:19|20)\d\d) {_MONTH} {_DAY}"), _read_day),
    Rule(_whole(rf"{_PART}(?:the month of )?{_MONTH}{_OPTIONAL_YEAR}"), _read_month, _is_month),
    Rule(_whole(rf"{_PART}(?:the )?{_SEASON}{_YEAR}"), _read_season),
    Rule(
        _whole(
            rf"{_PART}(?P<which>last|this past|this) (?:(?P<month>{_MONTH_NAMES})|{_SEASON})"
            r"(?!,? \d)"
        ),
        _read_recent_month_or_season,
        _is_recent_month_or_season,
    ),
    Rule(
        _whole(
            r"(?P<year>[12]\d{3})(?P<mark>[-/])(?P<month>\d\d|\d(?=[-/]))"
            r"(?:(?P=mark)(?P<day>\d\d?)(?:t\d\d:[\d:.]{2,15}z?)?|(?![-/]))"
        ),
        _read_iso,
        lambda match, query: not _follows("version|invoice|ticket|order", match),
    ),
    Rule(
        _whole(
            r"(?P<year>[12]\d{3})-(?P<month>\d\d)-(?P<day>\d\d)(?:/|\.\.)"
            r"(?:(?:(?P=year)-)?(?P<last_month>\d\d)-)?(?P<last_day>\d\d)"
        ),
        _read_iso_range,
    ),
    Rule(
        _whole(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>(?:19|20)\d\d)"),
        _read_iso,
        lambda match, query: not _follows("version|release|build", match),
    ),
    Rule(
        _whole(rf"{_PART}(?:the year )?(?P<year>(?:19|20)\d\d)"),
        lambda match, now: _narrowed(intervals.months(int(match["year"]), 1, 12), match),
        _is_year,
    ),
)
