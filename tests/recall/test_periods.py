from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_providers.queries.periods import NamedPeriod as Period
from palace_providers.queries.periods import find_period

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2024, 6, 12, 15, 30, tzinfo=BERLIN)  # A Wednesday.


def local(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN)


def period_of(query: str, now: datetime = NOW) -> Period:
    period = find_period(query, now)
    assert period is not None
    return period


RELATIVE = [
    ("today", "2024-06-12", "2024-06-13"),
    ("Yesterday", "2024-06-11", "2024-06-12"),
    ("the day before yesterday", "2024-06-10", "2024-06-11"),
    ("this morning", "2024-06-12", "2024-06-12 12:00"),
    ("yesterday afternoon", "2024-06-11 12:00", "2024-06-11 18:00"),
    ("tonight", "2024-06-12 18:00", "2024-06-13 06:00"),
    ("last night", "2024-06-11 18:00", "2024-06-12 06:00"),
    ("this week", "2024-06-10", "2024-06-17"),
    ("last week", "2024-06-03", "2024-06-10"),
    ("the week before last", "2024-05-27", "2024-06-03"),
    ("in the last week", "2024-06-05", "2024-06-13"),
    ("over the past month", "2024-05-12", "2024-06-13"),
    ("last weekend", "2024-06-08", "2024-06-10"),
    ("this past weekend", "2024-06-08", "2024-06-10"),
    ("last month", "2024-05-01", "2024-06-01"),
    ("the end of last month", "2024-05-21", "2024-06-01"),
    ("last quarter", "2024-01-01", "2024-04-01"),
    ("this year", "2024-01-01", "2025-01-01"),
    ("in the past 10 days", "2024-06-02", "2024-06-13"),
    ("last two weeks", "2024-05-29", "2024-06-13"),
    ("the last 24 hours", "2024-06-11 15:30", "2024-06-13"),
    ("3 days ago", "2024-06-09", "2024-06-10"),
    ("twenty-one days ago", "2024-05-22", "2024-05-23"),
    ("a couple of weeks ago", "2024-05-26", "2024-06-02"),
    ("seven months ago", "2023-11-01", "2023-12-01"),
    ("a year ago", "2023-01-01", "2024-01-01"),
    ("on Monday", "2024-06-10", "2024-06-11"),
    ("last Wednesday", "2024-06-05", "2024-06-06"),
    ("on Monday last week", "2024-06-03", "2024-06-04"),
    ("from Monday to Friday", "2024-06-03", "2024-06-08"),
    ("last June", "2023-06-01", "2023-07-01"),
    ("last winter", "2023-12-01", "2024-03-01"),
    ("this summer", "2024-06-01", "2024-09-01"),
    ("in May last year", "2023-05-01", "2023-06-01"),
    ("since March", "2024-03-01", "2024-06-13"),
    ("今天", "2024-06-12", "2024-06-13"),
    ("昨日", "2024-06-11", "2024-06-12"),
    ("一昨日", "2024-06-10", "2024-06-11"),
    ("上周", "2024-06-03", "2024-06-10"),
    ("上周五", "2024-06-07", "2024-06-08"),
    ("先週の月曜日", "2024-06-03", "2024-06-04"),
    ("先月", "2024-05-01", "2024-06-01"),
    ("去年", "2023-01-01", "2024-01-01"),
    ("去年5月", "2023-05-01", "2023-06-01"),
    ("3天前", "2024-06-09", "2024-06-10"),
    ("十二天前", "2024-05-31", "2024-06-01"),
    ("２ヶ月前", "2024-04-01", "2024-05-01"),
    ("過去3日間", "2024-06-09", "2024-06-13"),
]
ABSOLUTE = [
    ("on 3 May 2023", "2023-05-03", "2023-05-04"),
    ("on 3 May, 2023", "2023-05-03", "2023-05-04"),
    ("on Wednesday, May 3rd, 2023", "2023-05-03", "2023-05-04"),
    ("the 3rd of May 2023", "2023-05-03", "2023-05-04"),
    ("Sept. 3, 2023", "2023-09-03", "2023-09-04"),
    ("2023 May 3", "2023-05-03", "2023-05-04"),
    ("on 2023-05-03", "2023-05-03", "2023-05-04"),
    ("2023-05-03T10:00:00Z", "2023-05-03", "2023-05-04"),
    ("2023/5/3", "2023-05-03", "2023-05-04"),
    ("in 2023-05", "2023-05-01", "2023-06-01"),
    ("during may 2023", "2023-05-01", "2023-06-01"),
    ("in 2023", "2023-01-01", "2024-01-01"),
    ("in late 2023", "2023-09-01", "2024-01-01"),
    ("in the summer of 2022", "2022-06-01", "2022-09-01"),
    ("winter 2022", "2022-12-01", "2023-03-01"),
    ("Q3 2023", "2023-07-01", "2023-10-01"),
    ("in the first week of May 2023", "2023-05-01", "2023-05-08"),
    ("the last week of May 2023", "2023-05-25", "2023-06-01"),
    ("between March and May 2023", "2023-03-01", "2023-06-01"),
    ("from November to February 2023", "2022-11-01", "2023-03-01"),
    ("between August 11 and August 15 2023", "2023-08-11", "2023-08-16"),
    ("between 3 and 5 May 2023", "2023-05-03", "2023-05-06"),
    ("May 3–5, 2023", "2023-05-03", "2023-05-06"),
    ("from 2019 to 2021", "2019-01-01", "2022-01-01"),
    ("2023年5月3日", "2023-05-03", "2023-05-04"),
    ("二〇二三年五月", "2023-05-01", "2023-06-01"),
    ("2023年", "2023-01-01", "2024-01-01"),
    ("2023年5月3日到5月5日", "2023-05-03", "2023-05-06"),
]
YEARLESS = [
    ("in May", "2024-05-01", "2024-06-01"),
    ("in june", "2024-06-01", "2024-07-01"),
    ("on 3 October", "2023-10-03", "2023-10-04"),
    ("October 3rd", "2023-10-03", "2023-10-04"),
    ("on 29 February", "2024-02-29", "2024-03-01"),
    ("in early May", "2024-05-01", "2024-05-11"),
    ("mid-May", "2024-05-11", "2024-05-21"),
    ("late June", "2023-06-21", "2023-07-01"),
    ("between May and August", "2024-05-01", "2024-09-01"),
    ("from November to February", "2023-11-01", "2024-03-01"),
    ("from 3 May to 5 June", "2024-05-03", "2024-06-06"),
    ("from May 3 to 5 June", "2024-05-03", "2024-06-06"),
    ("5月3日", "2024-05-03", "2024-05-04"),
]


@pytest.mark.parametrize(("phrase", "start", "end"), RELATIVE + ABSOLUTE + YEARLESS)
def test_reads_the_phrase(phrase: str, start: str, end: str) -> None:
    query = f"What did İpek say {phrase} about it?"
    period = period_of(query)
    assert (period.start, period.end) == (local(start), local(end))
    assert query[slice(*period.span)] == phrase
    assert period.relative == ((phrase, start, end) in RELATIVE)
    assert period.yearless == ((phrase, start, end) in YEARLESS)


def test_reads_a_phrase_in_unspaced_text() -> None:
    assert period_of("我们上周讨论了什么").span == (2, 4)


@pytest.mark.parametrize(
    "query",
    [
        "",
        "may I deploy?",
        "this may help",
        "step 2 may fail",
        "the log in may be slow",
        "we march on",
        "what did April say to June?",
        "a letter from June",
        "what is in April's car?",
        "in June Carter's songs",
        "I gave April 3 books",
        "port 2023",
        "invoice 2041",
        "does it fit in 2048 bytes?",
        "between 2000 and 2048 tokens",
        "fixed in 2023.1",
        "version 1.2.2023",
        "the last week of the project",
        "the last two days of the trip",
        "our last night in Rome",
        "the last day",
        "every Monday",
        "on 31 February",
        "2023-02-30",
        "2023-13-01",
        "3 May 9999",
        "in 9999",
        "9999 years ago",
        "99999999999999999999 days ago",
        "目前天气怎么样",
        "2023年13月",
    ],
)
def test_finds_no_date(query: str) -> None:
    assert find_period(query, NOW) is None


def test_a_year_may_be_followed_by_any_word_but_a_measure() -> None:
    assert period_of("what did I do in 2023 besides painting?").start == local("2023-01-01")


def test_a_look_alike_does_not_hide_a_later_date() -> None:
    assert period_of("may I see what June wrote yesterday?").start == local("2024-06-11")


@pytest.mark.parametrize(
    ("zone", "day"), [("Europe/Berlin", "2024-04-01"), ("America/Sao_Paulo", "2018-11-05")]
)
def test_a_day_is_shorter_when_the_clocks_go_forward(zone: str, day: str) -> None:
    period = period_of("yesterday", datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)))
    assert period.end.astimezone(UTC) - period.start.astimezone(UTC) == timedelta(hours=23)


def test_offset_is_zero_only_inside() -> None:
    period = period_of("on 30 March 2024")
    assert period.offset(period.start) == timedelta(0)
    assert period.offset(period.end) > timedelta(0)
    assert period.offset(local("2024-03-29")) == timedelta(days=-1)
    assert period.offset(local("2024-04-01")) == timedelta(hours=23)


def test_a_yearless_period_matches_the_nearest_year() -> None:
    december = period_of("in December")
    assert december.offset(local("2019-12-31 23:00")) == timedelta(0)
    assert december.offset(local("2020-01-03")) == timedelta(days=2)
    assert december.offset(local("2020-11-30")) == timedelta(days=-1)
    assert period_of("on 29 February").offset(local("2021-03-01")) == timedelta(days=365)


def test_a_long_query_is_read_to_its_end() -> None:
    assert period_of("may 2 days " * 2_000 + " " * 50_000 + "; yesterday").relative


FRAGMENTS = [word for phrase, _, _ in RELATIVE + ABSOLUTE + YEARLESS for word in phrase.split()]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*FRAGMENTS, "0", "31", "9999", "十十"]), max_size=6).map(" ".join),
    st.datetimes(timezones=st.just(BERLIN)),
)
def test_never_raises(query: str, moment: datetime) -> None:
    for now in (NOW, moment):
        if period := find_period(query, now):
            assert period.start < period.end
            assert 0 <= period.span[0] < period.span[1] <= len(query)
    if period := find_period(query, NOW):
        period.offset(moment)
