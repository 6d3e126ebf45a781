"""Parses the periods of time that people ask about, such as "7d" or "last month"."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from gpuwaste.clock import midnight, parse_duration
from gpuwaste.errors import UserError, excerpt

SPELLINGS = (
    "24h, 7d, 30d, today, yesterday, this week, last week, this month, last month, "
    "2026-04, 2026-04-22 or 2026-04-01..2026-04-30"
)
EARLIEST = datetime(2000, 1, 2, tzinfo=UTC)
LATEST = datetime(2200, 1, 1, tzinfo=UTC)
ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """A period of time, from `start` up to but not including `end`."""

    start: datetime
    end: datetime
    zone: ZoneInfo
    name: str

    @property
    def first_day(self) -> date:
        return self.start.astimezone(self.zone).date()

    @property
    def last_day(self) -> date:
        return (self.end - timedelta(milliseconds=1)).astimezone(self.zone).date()

    @property
    def is_whole_days(self) -> bool:
        edges = midnight(self.first_day, self.zone), midnight(self.last_day + ONE_DAY, self.zone)
        return (self.start, self.end) == edges

    def within(self, other: "Period") -> "Period":
        """Return the part of this period that lies in another one."""
        return replace(self, start=max(self.start, other.start), end=min(self.end, other.end))

    def before(self) -> "Period":
        """Return the period of the same length that ends where this one starts.

        It is named to fit a sentence such as "down from 38% the week before". Before `24h` or
        more, it ends on the hour, so that it can be read from totals and not from minutes.
        """
        if not self.is_whole_days:
            length, end = self.end - self.start, self.start
            if length >= ONE_DAY and not length % timedelta(hours=1):
                end = end.astimezone(self.zone).replace(minute=0, second=0, microsecond=0)
            end = end.astimezone(UTC)
            return Period(end - length, end, self.zone, "the period before")
        last = self.first_day - ONE_DAY
        if (self.first_day, self.last_day) == month_of(self.first_day):
            return days(*month_of(last), self.zone, "the month before")
        count = (self.last_day - last).days
        unit = {1: "day", 7: "week"}.get(count, f"{count} days")
        return days(last - timedelta(days=count - 1), last, self.zone, f"the {unit} before")


def days(first: date, last: date, zone: ZoneInfo, name: str = "") -> Period:
    spelled = str(first) if first == last else f"{first}..{last}"
    return Period(midnight(first, zone), midnight(last + ONE_DAY, zone), zone, name or spelled)


def all_time(zone: ZoneInfo) -> Period:
    return days(EARLIEST.date(), LATEST.date(), zone, "all time")


def parse_period(text: str, now: datetime, zone: ZoneInfo) -> Period:
    words = " ".join(text.lower().split())
    today = now.astimezone(zone).date()
    if span := _named_days(today).get(words):
        return days(*span, zone, words)
    if found := re.fullmatch(r"(?:last |past )?([1-9]\d{0,3}) ?(h|hours?|d|days?)", words):
        count = int(found[1])
        if found[2][0] == "h":
            return Period(now - timedelta(hours=count), now, zone, _last(count, "hour"))
        return days(today - timedelta(days=count - 1), today, zone, _last(count, "day"))
    if re.fullmatch(r"\d{4}-\d\d", words):
        return days(*month_of(_date(words + "-01", text)), zone, words)
    first, dots, last = words.partition("..")
    start, end = _date(first, text), _date(last if dots else first, text)
    if start > end:
        raise UserError(f"{excerpt(text)} ends before it starts. Write it as {end}..{start}.")
    return days(start, end, zone)


def between(since: str | None, until: str | None, now: datetime, zone: ZoneInfo) -> Period:
    """Return the period that `--since` and `--until` give.

    A date as `--until` includes that day.
    """
    if not since and not until:
        return parse_period("7d", now, zone)
    start = parse_time(since, now, zone) if since else all_time(zone).start
    last = until or now.astimezone(zone).date().isoformat()
    end = parse_time(last, now, zone)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", last.strip()):
        end = midnight(end.astimezone(zone).date() + ONE_DAY, zone)
    if start >= end:
        raise UserError(f"--since {since} is not before {last}. Give an earlier --since.")
    name = f"{since} to {until}" if since and until else f"since {since}" if since else f"to {last}"
    return Period(start, end, zone, name)


def parse_time(text: str, now: datetime, zone: ZoneInfo) -> datetime:
    """Parse an ISO date, a date and time, or a time ago. `30d` is whole days, including today."""
    try:
        if re.fullmatch(r"[1-9]\d{0,3}d", text.strip()):
            return parse_period(text, now, zone).start
        if re.fullmatch(r"[\d.]+ ?[a-z]+", text.strip()):
            moment = now - parse_duration(text)
        else:
            moment = datetime.fromisoformat(text.strip())
        moment = moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
        if EARLIEST <= moment <= LATEST:
            return moment
    except (ValueError, OverflowError, UserError):
        pass
    raise UserError(
        f"{excerpt(text)} is not a time since 2000. Write 2026-04-22, 2026-04-22T14:30 or 30d."
    )


def _named_days(today: date) -> dict[str, tuple[date, date]]:
    monday = today - timedelta(days=today.weekday())
    return {
        "today": (today, today),
        "yesterday": (today - ONE_DAY, today - ONE_DAY),
        "this week": (monday, monday + 6 * ONE_DAY),
        "last week": (monday - 7 * ONE_DAY, monday - ONE_DAY),
        "this month": month_of(today),
        "last month": month_of(today.replace(day=1) - ONE_DAY),
    }


def month_of(day: date) -> tuple[date, date]:
    first = day.replace(day=1)
    return first, (first + 31 * ONE_DAY).replace(day=1) - ONE_DAY


def _last(count: int, unit: str) -> str:
    return f"last {unit}" if count == 1 else f"last {count} {unit}s"


def _date(text: str, whole: str) -> date:
    try:
        day = date.fromisoformat(text.strip())
        if EARLIEST.date() <= day <= LATEST.date():
            return day
    except ValueError:
        pass
    raise UserError(f"{excerpt(whole)} is not a period. Try {SPELLINGS}.")
