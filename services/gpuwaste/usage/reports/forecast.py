"""Forecasts what a team or the fleet will have spent by the end of this month."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from statistics import fmean

import polars as pl

from gpuwaste.clock import DAY, HOUR, to_ms
from gpuwaste.periods import ONE_DAY, Period, days, parse_period
from gpuwaste.telemetry.fields import Caveat
from gpuwaste.usage.costs.cached_usage import cached_usage
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.rollups.measures import GPU_SECONDS

RATE_DAYS, RANGE_DAYS, MIN_DAYS = 7, 14, 3
_LOOK_BACK_DAYS = 45


@dataclass(frozen=True)
class Forecast:
    """A month's spend so far, and what it comes to at the recent daily rate."""

    month: Period
    spent_usd: float
    usd: float
    low_usd: float  # if each remaining day costs as little as the cheapest recent one
    high_usd: float
    usd_per_day: float
    rate_days: int
    missing_days: int  # that are past, have no telemetry, and are taken at the same rate
    is_simulated: bool


def forecast(session: ReadSession, team: str | None, now: datetime) -> Forecast | None:
    """Return the forecast, or None without enough recent days of priced telemetry.

    A day on which only other teams have telemetry cost this one nothing.
    """
    zone = session.settings.zone
    month, today = parse_period("this month", now, zone), now.astimezone(zone).date()
    fleet = cached_usage(session, days(today - timedelta(_LOOK_BACK_DAYS), today, zone))
    own = fleet.where(pl.col("team") == team) if team else fleet
    priced = own.rows.drop_nulls("usd").group_by("day").agg((GPU_SECONDS * pl.col("usd")).sum())
    costs = {day: usd_s / 3600 for day, usd_s in priced.iter_rows()}
    ends = pl.col("first_ms").min(), pl.col("last_ms").max()
    seen = {day: (a, z) for day, a, z in fleet.rows.group_by("day").agg(*ends).iter_rows()}
    whole = [day for day in sorted(seen) if _is_whole(day, seen, session) and day < today]
    recent = [costs.get(day, 0) for day in whole if today - day <= timedelta(RANGE_DAYS)]
    if not costs or len(recent) < MIN_DAYS:
        return None
    past = (month.first_day + timedelta(n) for n in range((today - month.first_day).days))
    last_ms = max(max(last for _, last in seen.values()), to_ms(month.start))
    missing = [day for day in past if day not in seen]
    days_left = (to_ms(month.end) - last_ms) / DAY + sum(day < max(seen) for day in missing)
    spent = sum(usd for day, usd in costs.items() if day >= month.first_day)
    rate = fmean(recent[-RATE_DAYS:])
    usd, low, high = (spent + days_left * each for each in (rate, min(recent), max(recent)))
    return Forecast(
        month=month,
        spent_usd=spent,
        usd=usd,
        low_usd=low,
        high_usd=high,
        usd_per_day=rate,
        rate_days=len(recent[-RATE_DAYS:]),
        missing_days=len(missing),
        is_simulated=any(Caveat.SIMULATED in labels.caveats for labels in own.labels_used),
    )


def _is_whole(day: date, seen: dict[date, tuple[float, float]], session: ReadSession) -> bool:
    """True unless the telemetry begins or ends in the middle of that day."""
    whole = days(day, day, session.settings.zone)
    first_ms, last_ms = seen[day]
    is_from_start = day - ONE_DAY in seen or first_ms <= to_ms(whole.start) + HOUR
    return is_from_start and (day + ONE_DAY in seen or last_ms >= to_ms(whole.end) - HOUR)
