"""Chinese and Japanese date phrases."""

import re
from datetime import datetime

from palace_providers.queries.dates import intervals
from palace_providers.queries.dates.intervals import DayPart, Interval, Unit
from palace_providers.queries.dates.phrases import Rule

# Every phrase holds one of these characters.
CUE_CHARACTERS = frozenset("天日周週期拜月年今昨季时時おき")

_DIGITS = str.maketrans("〇零一二两兩三四五六七八九", "0012223456789")
_NUMERAL = r"[\d〇零一二两兩三四五六七八九十]"
_NUMBER = rf"(?<!{_NUMERAL})(?<![百千万.]){_NUMERAL}{{1,3}}"
_WEEK = "(?:周|週|星期|礼拜|禮拜)"
_COUNTER = "[个個ヶケかカヵ]?"
_UNIT = rf"\s?{_COUNTER}(?P<unit>小时|小時|時間|天|日|{_WEEK}|月|年)間?"
# Words are not spaced, so 目前天气 ("the weather at present") seems to hold 前天.
_BEFORE = "(?<![目之以提从從当當])前"
_PREVIOUS = "(?<![加马馬晚早以线網网])上"

_UNITS: dict[str, Unit] = {"天": "day", "日": "day", "月": "month", "年": "year"}
_UNITS |= {"小时": "hour", "小時": "hour", "時間": "hour"}
_YEARS_BACK = {"今年": 0, "去年": 1, "昨年": 1, "前年": 2, "一昨年": 2}
_NAMED_YEAR = rf"今年|(?<![过過])去年|一昨年|昨年|{_BEFORE}年"

_NAMED_UNITS: tuple[tuple[str, Unit, int], ...] = (
    ("(?<![如至])今天|今日|本日", "day", 0),
    ("昨天|昨日|きのう", "day", 1),
    (f"{_BEFORE}天|一昨日|おととい", "day", 2),
    ("大前天", "day", 3),
    (f"[这這本今][个個]?{_WEEK}", "week", 0),
    (f"{_PREVIOUS}[个個]?{_WEEK}|先週", "week", 1),
    (f"上上[个個]?{_WEEK}|先々週", "week", 2),
    ("[这這本今][个個]?[周週]末", "weekend", 0),
    (f"{_PREVIOUS}[个個]?[周週]末|先週の?週?末", "weekend", 1),
    ("[这這本今][个個]?月", "month", 0),
    (f"{_PREVIOUS}[个個]?月|先月", "month", 1),
    ("上上[个個]?月|先々月", "month", 2),
    ("[这這本][个個]?季度", "quarter", 0),
    (f"{_PREVIOUS}[个個]?季度", "quarter", 1),
)
_NAMED_DAY_PARTS: tuple[tuple[str, DayPart, int], ...] = (
    ("今朝|今早|今天(?:早上|上午)", "morning", 0),
    ("今天下午", "afternoon", 0),
    ("今晚|今晩|今夜|今天晚上", "night", 0),
    ("昨晚|昨晩|昨夜|昨天晚上", "night", 1),
)
_THIRDS = {"上旬": 0, "初": 0, "中旬": 1, "下旬": 2, "底": 2, "末": 2}


def _number(text: str) -> int:
    tens, ten, ones = text.translate(_DIGITS).partition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(tens)


def _unit(match: re.Match[str]) -> Unit:
    return _UNITS.get(match["unit"], "week")


def _unit_rule(source: str, unit: Unit, back: int) -> Rule:
    return Rule(source, lambda match, now: intervals.calendar_unit(unit, back, now))


def _day_part_rule(source: str, part: DayPart, back: int) -> Rule:
    return Rule(source, lambda match, now: intervals.part_of_day(part, back, now))


def _read_date(match: re.Match[str], now: datetime) -> Interval:
    fields = match.groupdict()
    year = _number(fields["year"]) if fields["year"] else None
    if fields["named_year"]:
        year = now.year - _YEARS_BACK[fields["named_year"]]
    if fields.get("month"):
        day = _number(fields["day"]) if fields["day"] else None
        found = intervals.dated(year, _number(fields["month"]), day, now)
    else:
        found = intervals.months(year or now.year, 1, 12)
    if fields["third"]:
        found = intervals.third_of(found, _THIRDS[fields["third"]])
    return found.as_relative() if fields["named_year"] else found


def _read_weekday(match: re.Match[str], now: datetime) -> Interval:
    if match["chinese"]:
        weekday = "一二三四五六日".index(match["chinese"].replace("天", "日"))
    else:
        weekday = "月火水木金土日".index(match["japanese"])
    if match["which"]:
        return intervals.weekday_of_week(weekday, int(match["which"] in "上先"), now)
    return intervals.latest_weekday(weekday, now.date())


_YEAR = rf"(?:(?<!{_NUMERAL})(?P<year>[12一二]{_NUMERAL}{{3}})\s?年|(?P<named_year>{_NAMED_YEAR}))"
_THIRD = f"(?P<third>{'|'.join(_THIRDS)})"

RULES = (
    *(_unit_rule(*entry) for entry in _NAMED_UNITS),
    *(_day_part_rule(*entry) for entry in _NAMED_DAY_PARTS),
    Rule(
        rf"(?:{_YEAR}[の的\s]?|(?<!\d年))(?P<month>{_NUMBER})\s?月(?!天(?![气氣]))份?"
        rf"(?:\s?(?P<day>{_NUMBER})\s?[日号號]|{_THIRD})?",
        _read_date,
    ),
    Rule(rf"{_YEAR}(?!前){_THIRD}?", _read_date),
    Rule(
        rf"(?P<count>{_NUMBER}){_UNIT}[之以]?前",
        lambda match, now: intervals.ago(_unit(match), _number(match["count"]), now),
    ),
    Rule(
        rf"(?:过去|過去|最近|直近|ここ|近)[的の\s]?(?P<count>{_NUMBER}){_UNIT}",
        lambda match, now: intervals.past(_unit(match), _number(match["count"]), now),
    ),
    Rule(
        rf"(?:(?P<which>[上先这這本今])[个個]?|(?<![下每来毎一个個]))"
        rf"(?:{_WEEK}(?P<chinese>[一二三四五六日天])(?![次曜气氣])"
        r"|(?<![週の])(?:(?<=[先今])週の?)?(?P<japanese>[月火水木金土日])曜日?)",
        _read_weekday,
    ),
)
