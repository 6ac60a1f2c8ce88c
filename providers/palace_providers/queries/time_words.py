"""Whether a query asks for a time, and whether a text offers one."""

import re
from functools import cache

from palace_core import Memory

_ASKS_WHEN = (
    # "When" opens a question, unlike in "what do I do when it fails".
    r"(?:^|[.?!,;:\n])[\s\"'(]{0,4}(?:(?:and|so|but|since|until|by|from)\s)?when\b"
    r"(?!\s(?:i|we|you|he|she|it|they|the|an?|my|our|\w+ing)\b[^,?]{0,200},)"
    r"|\bwhen(?:'s|\s(?:did|does|do|was|were|is|are|will|has|have|had|exactly))\b"
    r"|\b(?:remember|recall|know|me|out)\swhen\b|\bwhen\s?\?"
    r"|\b(?:what|which)\s(?:date|day|time(?!\s?(?:zone|complexity))|week|month|year)\b"
    r"|\bwhat(?:'s|\sis|\swas)\sthe\s(?:date|day|year)\b(?!\sformat)"
    r"|\bhow\s(?:long\s(?:ago|since)|recently)\b"
    r"|\bhow\smany\s(?:hours|days|weeks|months|years)\s(?:ago|since|(?:have\s|had\s)?passed)\b"
    r"|什么时候|什麼時候|什么时间|什麼時間|啥时候|何[时時]|哪一?[天年]|哪[个個]月|[几幾][月号號点點]"
    r"|多久[以之]?前|星期[几幾]|いつ(?!も|でも|か(?!ら))|何[年月日曜]|どの[くぐ]らい前"
)

_NUMERAL = "[0-9０-９一二两三四五六七八九十]"
_CJK_TIME = (
    r"[今昨明][天日年晚晩夜朝]|前天|后天|[去来]年|[上下本这這先今来][个個]?(?:[周週月]|星期)"
    rf"|(?:星期|周)[一二三四五六日]|曜日|[周週]末|きのう|おととい|{_NUMERAL}\s?(?:年|月)"
    rf"|{_NUMERAL}\s?[个個ヶかカ]?(?:天|日|周|週間|月|年|小时|時間)[之以]?前"
)

_WORDS_OF_TIME = (
    "yesterday today tonight tomorrow ago "
    "monday tuesday wednesday thursday friday saturday sunday "
    "january february july september october november december"
)
_UNITS = (
    "morning afternoon evening night week weekend month quarter year spring summer autumn fall "
    "winter hours days weeks months years mon tue tues wed thu thur thurs fri sat sun"
)
# These are also names and verbs, so they count only with the right neighbour.
_DOUBTFUL_MONTHS = "march april may june august jan feb mar apr jun jul aug sep sept oct nov dec"

_ALWAYS_TIME = frozenset(_WORDS_OF_TIME.encode().split())
_UNIT_WORDS = frozenset(_UNITS.encode().split())
_MONTH_WORDS = frozenset(_DOUBTFUL_MONTHS.encode().split())
_SOMETIMES_TIME = _UNIT_WORDS | _MONTH_WORDS
_BEFORE_UNIT = frozenset({b"last", b"this", b"next", b"past", b"previous", b"coming"})
_BEFORE_MONTH = frozenset(
    {b"in", b"since", b"until", b"during", b"last", b"next", b"early", b"mid"}
)
_COUNTS = frozenset({b"few", b"couple", b"two", b"three", b"four", b"five", b"six"})

# Lower-cases letters, keeps digits and blanks the rest: far faster than a pattern.
_WORDS_ONLY = bytes(
    ord(character.lower()) if character.isascii() and character.isalnum() else ord(" ")
    for character in map(chr, range(256))
)
_YEAR = r"(?:19|20)[0-9][0-9](?![0-9])"
_BEFORE_YEAR = (
    r"(?:\b(?:in|since|until|during|of|early|late|spring|summer|autumn|fall|winter)\s"
    r"|(?<![\d.])\d\d?([/.-])\d\d?\1)\Z"
)
_AFTER_YEAR = r"([-/])[01]?\d\1[0-3]?\d(?!\d)"


@cache
def _compiled(source: str) -> re.Pattern[str]:
    return re.compile(source)


def asks_when(query: str) -> bool:
    """Whether the answer to the query is a date or a time."""
    return bool(_compiled(_ASKS_WHEN).search(query.lower().replace("’", "'")))


def says_when(memory: Memory) -> bool:
    return mentions_time(memory.text)


def mentions_time(text: str) -> bool:
    """Whether the text holds an expression such as "yesterday", "last Friday" or a date."""
    words = text.encode("ascii", "replace").translate(_WORDS_ONLY).split()
    if not _ALWAYS_TIME.isdisjoint(words):
        return True
    if not _SOMETIMES_TIME.isdisjoint(words) and _has_time_phrase(words):
        return True
    if ("19" in text or "20" in text) and _has_year(text.lower()):
        return True
    return not text.isascii() and bool(_compiled(_CJK_TIME).search(text))


def _has_time_phrase(words: list[bytes]) -> bool:
    padded = [b"", b"", *words, b""]
    for index, word in enumerate(padded):
        if word not in _SOMETIMES_TIME:
            continue
        earlier, before, after = padded[index - 2], padded[index - 1], padded[index + 1]
        if word in _UNIT_WORDS:
            is_counted = before in _COUNTS or before.isdigit()
            if before in _BEFORE_UNIT or (is_counted and earlier in _BEFORE_UNIT):
                return True
        elif _is_month(word, earlier, before, after):
            return True
    return False


def _is_month(word: bytes, earlier: bytes, before: bytes, after: bytes) -> bool:
    if after[:1].isdigit() or (before == b"of" and earlier[:1].isdigit()):
        return True
    if before[:1].isdigit():
        return word != b"may" or earlier == b"on" or not before.isdigit() or not after
    return before in _BEFORE_MONTH and after != b"s"


def _has_year(text: str) -> bool:
    return any(
        _compiled(_AFTER_YEAR).match(text, year.end())
        or _compiled(_BEFORE_YEAR).search(text, max(year.start() - 8, 0), year.start())
        for year in _compiled(_YEAR).finditer(text)
    )
