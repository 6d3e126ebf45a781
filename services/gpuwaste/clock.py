"""Instants, durations and zones. Stored times are milliseconds since the Unix epoch."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

from gpuwaste.errors import UserError, did_you_mean, excerpt

SECOND = 1_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

Clock = Callable[[], datetime]

_UNITS = {"ms": 1, "s": SECOND, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY}


def utc_now() -> datetime:
    return datetime.now(UTC)


def to_ms(moment: datetime) -> int:
    return round(moment.timestamp() * SECOND)


def length_ms(length: timedelta) -> int:
    return length // timedelta(milliseconds=1)


def from_ms(ms: float) -> datetime:
    return datetime.fromtimestamp(ms / SECOND, UTC)


def midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones(), "Use a name such as Europe/Berlin.")
        raise UserError(f"There is no time zone {excerpt(name)}. {hint}") from None


def parse_duration(text: str) -> timedelta:
    found = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?(ms|s|min|m|h|d)", text.strip().lower())
    if not found or (ms := float(found[1]) * _UNITS[found[2]]) < 1:
        raise UserError(
            f"{excerpt(text)} is not a length of time. Write it as 100ms, 30s, 5m, 1h or 30d."
        )
    return timedelta(milliseconds=ms)


def spell_duration(ms: float) -> str:
    """A length of time, roughly, as people say it."""
    for unit, name in ((DAY, "days"), (HOUR, "h"), (MINUTE, "min")):
        if ms >= 2 * unit:
            return f"{round(ms / unit)} {name}"
    return f"{ms / SECOND:.0f} s" if ms >= 10 * SECOND else f"{ms / SECOND:.2g} s"
