"""Reads a period's usage from the priced days that are kept, and a long period month by month."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from gpuwaste.periods import Period, days, month_of
from gpuwaste.usage.costs.priced_days import as_usage, priced_rows, versions_in
from gpuwaste.usage.costs.scope import FLEET, Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.rollups.tables import DAY_TOTALS

MAX_ROWS = 80_000  # day totals in one part, unless one month has more. Each takes under 1 KiB.
_LONGEST_MONTH_DAYS = 31


@dataclass(frozen=True)
class UsageInParts:
    """A period's usage: in one part, or in one for each calendar month if it is too large.

    There is always a part, though it may have no rows. The parts can be gone through only once.
    """

    period: Period
    parts: Iterable[Usage]


def cached_usage(session: ReadSession, period: Period, scope: Scope = FLEET) -> Usage:
    """Return what `session.usage` does, from the kept days where possible.

    Its `prices` say only where a price is from. Each amount is in a row's `usd`.
    """
    if scope.gpu:
        return session.usage(period, scope)
    return as_usage(session, *session.cut_to(period, priced_rows(session, period, scope))).of(scope)


def usage_in_parts(
    session: ReadSession,
    period: Period,
    scope: Scope = FLEET,
    read: Callable[[ReadSession, Period, Scope], Usage] = cached_usage,
) -> UsageInParts:
    if not (months := _months_if_large(session, period, scope)):
        return _whole(read(session, period, scope))
    if not period.is_whole_days:  # it becomes whole days if the minutes at its ends have expired
        is_at_an_end = DAY_TOTALS.c.day.in_([period.first_day, period.last_day])
        period, _ = session.cut_to(period, session.day_totals(period, scope, is_at_an_end))
    # Each in a session of its own, since a session keeps each price that it has worked out.
    parts = (read(session.with_empty_price_cache(), each.within(period), scope) for each in months)
    return UsageInParts(period, parts)


def with_period_before(
    session: ReadSession, period: Period, scope: Scope
) -> tuple[UsageInParts, UsageInParts]:
    """Return the usage of a period, and that of the period before."""
    if not period.is_whole_days or _is_over_a_month(period):
        usage = usage_in_parts(session, period, scope)
        return usage, usage_before(session, usage.period, scope)
    before = period.before()
    both = cached_usage(session, replace(period, start=before.start), scope)  # quicker than two
    cut = int((both.rows["day"] < period.first_day).sum())
    return (
        _whole(replace(both, period=period, rows=both.rows[cut:])),
        _whole(replace(both, period=before, rows=both.rows[:cut])),
    )


def usage_before(session: ReadSession, period: Period, scope: Scope = FLEET) -> UsageInParts:
    """Return the usage of the period before.

    The fleet's is kept for a period such as `24h`, since it then moves only once an hour.
    """
    before = period.before()
    if scope != FLEET or before.is_whole_days or _is_over_a_month(before):
        return usage_in_parts(session, before, scope)
    version = before, versions_in(session, before)
    return _whole(session.cache.get(usage_before, version, lambda: cached_usage(session, before)))


def _whole(usage: Usage) -> UsageInParts:
    return UsageInParts(usage.period, [usage])


def _is_over_a_month(period: Period) -> bool:
    return (period.last_day - period.first_day).days >= _LONGEST_MONTH_DAYS


def _months_if_large(session: ReadSession, period: Period, scope: Scope) -> list[Period]:
    """Return the months that have day totals, or none if all of those can be held at once."""
    counts = session.count_by_day(period, scope) if _is_over_a_month(period) else {}
    months = dict.fromkeys(map(month_of, counts)) if sum(counts.values()) > MAX_ROWS else {}
    return [days(first, last, period.zone) for first, last in months]
