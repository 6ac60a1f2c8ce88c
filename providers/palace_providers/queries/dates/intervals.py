"""Calendar arithmetic on the wall clock, where every day runs from midnight to midnight.

The zone is attached last, so a change to summer time cannot shift a boundary. Impossible
dates raise ValueError or OverflowError.
"""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

Unit = Literal["hour", "day", "week", "weekend", "month", "quarter", "year"]
DayPart = Literal["morning", "afternoon", "evening", "night"]

DAY = timedelta(days=1)
LEAP_YEAR = 2000
LONGEST_LEAP_GAP = 8

_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_HOURS_OF = {"morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)}
_SATURDAY = 5


@dataclass(frozen=True)
class Interval:
    """A half-open stretch of naive local time."""

    start: datetime
    end: datetime
    relative: bool = False
    yearless: bool = False

    def as_relative(self) -> "Interval":
        return replace(self, relative=True, yearless=False)

    def in_year(self, year: int) -> "Interval":
        """The same dates, starting in another year."""
        start = self.start.replace(year=year)
        if self.end - self.start == DAY:
            return replace(self, start=start, end=start + DAY)
        # Counting from the first of the month turns a missing 29 February into 1 March.
        end_month = self.end.replace(year=self.end.year + year - self.start.year, day=1)
        return replace(self, start=start, end=end_month + (self.end.day - 1) * DAY)

    def latest_by(self, limit: date) -> "Interval":
        """The latest yearly occurrence that starts no later than the given day."""
        for year in range(limit.year, limit.year - LONGEST_LEAP_GAP - 1, -1):
            if (year, self.start.month, self.start.day) > (limit.year, limit.month, limit.day):
                continue
            try:
                return self.in_year(year)
            except ValueError:
                continue
        raise ValueError("the date does not recur")


def days(first: date, count: int = 1) -> Interval:
    start = datetime.combine(first, time.min)
    return Interval(start, start + count * DAY)


def months(year: int, month: int, count: int = 1) -> Interval:
    """Whole months. A month outside 1 to 12 spills into the neighbouring years."""
    return Interval(_first_of(year, month), _first_of(year, month + count))


def dated(year: int | None, month: int, day: int | None, now: datetime) -> Interval:
    """A day or a month. Without a year, its latest occurrence."""
    first = date(LEAP_YEAR if year is None else year, month, 1 if day is None else day)
    interval = months(first.year, month) if day is None else days(first)
    return yearly(interval, now) if year is None else interval


def yearly(interval: Interval, now: datetime) -> Interval:
    return replace(interval, yearless=True).latest_by(now.date())


def part_of_day(part: DayPart, days_back: int, now: datetime) -> Interval:
    first_hour, last_hour = _HOURS_OF[part]
    if part == "night" and days_back == 0 and now.hour < last_hour - 24:
        days_back = 1  # In the small hours, tonight began yesterday.
    midnight = days(now.date() - days_back * DAY).start
    start, end = (midnight + timedelta(hours=hour) for hour in (first_hour, last_hour))
    return Interval(start, end, relative=True)


def calendar_unit(unit: Unit, back: int, now: datetime) -> Interval:
    """This week, month or year, or the one so many before it. Weeks begin on Monday."""
    if unit == "hour":
        return Interval(_hours_before(now, back + 1), _hours_before(now, back - 1), relative=True)
    if unit == "day":
        return days(now.date() - back * DAY).as_relative()
    if unit in ("week", "weekend"):
        monday = now.date() - (now.weekday() + 7 * back) * DAY
        found = days(monday, 7) if unit == "week" else days(monday + _SATURDAY * DAY, 2)
        return found.as_relative()
    length = _MONTHS_IN[unit]
    first_month = now.month - (now.month - 1) % length
    return months(now.year, first_month - back * length, length).as_relative()


def ago(unit: Unit, count: int, now: datetime) -> Interval:
    if unit == "week":
        # "Two weeks ago" means about fourteen days, wherever the Mondays fall.
        return days(now.date() - (7 * count + 3) * DAY, 7).as_relative()
    return calendar_unit(unit, count, now)


def past(unit: Unit, count: int, now: datetime) -> Interval:
    """From so many units ago up to and including today."""
    today = days(now.date())
    if unit == "weekend":
        start, end = calendar_unit(unit, count, now).start, calendar_unit(unit, 1, now).end
        return Interval(start, end, relative=True)
    if unit == "hour":
        start = _hours_before(now, count)
    elif unit in ("day", "week"):
        start = today.start - count * (7 if unit == "week" else 1) * DAY
    else:
        month = months(now.year, now.month - count * _MONTHS_IN[unit])
        start = min(month.start + (now.day - 1) * DAY, month.end - DAY)
    return Interval(start, today.end, relative=True)


def latest_weekday(weekday: int, limit: date) -> Interval:
    return days(limit - (limit.weekday() - weekday) % 7 * DAY).as_relative()


def weekday_of_week(weekday: int, weeks_back: int, now: datetime) -> Interval:
    return days(calendar_unit("week", weeks_back, now).start + weekday * DAY).as_relative()


def third_of(whole: Interval, index: int) -> Interval:
    """The early (0), middle (1) or late (2) part of a week, a month or a year."""
    length = (whole.end - whole.start).days
    if length >= 365:
        part = months(whole.start.year, whole.start.month + 4 * index, 4)
        return replace(whole, start=part.start, end=part.end)
    step = max(round(length / 3), 1) * DAY
    start = min(whole.start + index * step, whole.end - DAY)
    return replace(whole, start=start, end=whole.end if index == 2 else start + step)


def week_of(whole: Interval, index: int) -> Interval:
    """Seven days counted from the start, or the last seven for index -1."""
    start = whole.end - 7 * DAY if index < 0 else whole.start + 7 * index * DAY
    return replace(whole, start=start, end=start + 7 * DAY)


def _first_of(year: int, month: int) -> datetime:
    extra_years, month_index = divmod(month - 1, 12)
    return datetime.combine(date(year + extra_years, month_index + 1, 1), time.min)


def _hours_before(now: datetime, hours: int) -> datetime:
    moment = now.astimezone(UTC) - timedelta(hours=hours)
    return moment.astimezone(now.tzinfo).replace(tzinfo=None)
