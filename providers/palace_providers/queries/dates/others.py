"""Month names, "yesterday" and "last week" in other languages that put spaces between words."""

import re
from dataclasses import replace
from datetime import datetime
from functools import partial

from palace_core.plugin import language_of
from palace_providers.queries.dates import intervals
from palace_providers.queries.dates.intervals import Interval, Unit
from palace_providers.queries.dates.phrases import Rule

# German, Spanish, French, Portuguese, Italian, Dutch, Polish, Turkish, Russian, Ukrainian, Arabic.
_MONTHS = (
    "januar|jänner|enero|janvier|janeiro|gennaio|januari|stycz(?:eń|nia|niu)|ocak|январ[ьяе]"
    "|січ(?:ень|ня|ні)|يناير",
    "februar|febrero|f[ée]vrier|fevereiro|febbraio|februari|lut(?:y|ego|ym)|şubat|феврал[ьяе]"
    "|лют(?:ий|ого|ому)|فبراير",
    "m(?:ä|ae)rz|marzo|mars|mar[çc]o|maart|mar(?:zec|ca|cu)|mart|март[ае]?|берез(?:ень|ня|ні)|مارس",
    "april|abril|avril|aprile|kwie(?:cień|tnia|tniu)|nisan|апрел[ьяе]|квіт(?:ень|ня|ні)|[أا]بريل",
    "mai|mayo|maio|maggio|mei|maj[au]?|mayıs|ма[йяе]|трав(?:ень|ня|ні)|مايو",
    "juni|junio|juin|junho|giugno|czerw(?:iec|ca|cu)|haziran|июн[ьяе]|черв(?:ень|ня|ні)|يونيو",
    "juli|julio|juillet|julho|luglio|lip(?:iec|ca|cu)|temmuz|июл[ьяе]|лип(?:ень|ня|ні)|يوليو",
    "august|agosto|ao[ûu]t|augustus|augusti|sierp(?:ień|nia|niu)|ağustos|август[ае]?"
    "|серп(?:ень|ня|ні)|[أا]غسطس",
    "september|sep?tiembre|septembre|setembro|settembre|wrze(?:sień|śnia|śniu)|eylül|сентябр[ьяе]"
    "|верес(?:ень|ня|ні)|سبتمبر",
    "oktober|octubre|octobre|outubro|ottobre|październik[au]?|ekim|октябр[ьяе]|жовт(?:ень|ня|ні)"
    "|[أا]كتوبر",
    "november|noviembre|novembre|novembro|listopad(?:a|zie)?|kasım|ноябр[ьяе]|листопад[аі]?|نوفمبر",
    "dezember|diciembre|d[ée]cembre|dezembro|dicembre|december|grud(?:zień|nia|niu)|aralık"
    "|декабр[ьяе]|груд(?:ень|ня|ні)|ديسمبر",
)
_ALSO_NAMES = "mars|marco|mart|marca|avril|mayo|maja?|julio|augustus"
_ENGLISH = r"(?<!im\s)(?<!\d\.\s)(?:april|august|september|november|december)\b"
"""The English rules read these better."""
_BEFORE = "im|am|en|el|le|em|no dia|nel|a|il|in|op|we?|во?|у|في"
_RELATIVE: dict[tuple[Unit, int], str] = {
    ("day", 0): "heute|hoy|aujourd'hui|hoje|oggi|vandaag|dzisiaj|bugün|сегодня|сьогодні|اليوم",
    ("day", 1): "gestern|ayer|hier|ontem|ieri|gisteren|wczoraj|dün|вчера|вчора|[أا]مس",
    ("day", 2): "vorgestern|anteayer|avant-hier|anteontem|eergisteren|позавчера",
    ("week", 1): "(?:letzte|vorige)n? woche|la semana pasada|la semaine derni[èe]re"
    "|(?:n?a )?semana passada|la settimana scorsa|vorige week|на прошлой неделе",
    ("month", 1): "(?:im )?(?:letzte|vorige)n monat|el mes pasado|le mois dernier"
    "|(?:n?o )?m[êe]s passado|il mese scorso|vorige maand|в прошлом месяце",
}
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"


def rules_for(text: str) -> list[Rule]:
    """A rule for each month or phrase that it has, so that most queries compile none."""
    if text.isascii() and not (language_of(text) or re.search(r"\d", text)) and " " in text:
        return []
    months = [
        Rule(_date(names), partial(_read_date, month), _is_date)
        for month, names in enumerate(_MONTHS, 1)
        if re.search(_whole_word(names), text)
    ]
    return months + [
        Rule(_whole(phrase), partial(_read_relative, *when), _is_relative)
        for when, phrase in _RELATIVE.items()
        if re.search(_whole_word(phrase), text)
    ]


def _whole_word(source: str) -> str:
    return rf"(?i)\b(?:{source})\b"


def _whole(source: str) -> str:
    return rf"(?iu:(?<![\w.-])(?:{source})(?!\w))"


def _date(names: str) -> str:
    return _whole(
        rf"(?:(?P<before>{_BEFORE}) )?(?:(?P<day>{_DAY})(?:\.|º|°|er|-?го)?"
        rf"(?:(?:-|/| (?:-|bis|al?|au|по) )(?P<last_day>{_DAY})\.?)? (?:de )?)?"
        rf"(?!{_ENGLISH})(?P<name>{names})"
        r"(?: (?:del? )?(?P<year>[12]\d{3})(?: (?:года|року|roku|г)\b)?)?"
    )


def _read_date(month: int, match: re.Match[str], now: datetime) -> Interval:
    year, day, last = (int(match[n]) if match[n] else None for n in ("year", "day", "last_day"))
    first = intervals.dated(year, month, day, now)
    return (
        replace(first, end=first.end + ((last or 0) - day) * intervals.DAY)
        if day and last
        else first
    )


def _is_date(match: re.Match[str], query: str) -> bool:
    """Not "the Mars 2020 rover", nor "parlo a Marco"."""
    if not (match["year"] or match["day"] or match["before"]):
        return False
    if not re.fullmatch(_ALSO_NAMES, match["name"]) or re.search(r"\d(?:\.|er) |^en ", match[0]):
        return True
    return bool(language_of(query)) and match[0] != f"a {match['name']}"


def _read_relative(unit: Unit, back: int, match: re.Match[str], now: datetime) -> Interval:
    return intervals.calendar_unit(unit, back, now)


def _is_relative(match: re.Match[str], query: str) -> bool:
    """In German and Dutch, "hier" is "here"."""
    language = language_of(query)
    return match[0] != "hier" or (language is not None and language.name == "french")
