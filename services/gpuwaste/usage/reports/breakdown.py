"""Groups usage by any of its dimensions, for `gpuwaste report` and for showback."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

import polars as pl

from gpuwaste.periods import EARLIEST, Period, days, month_of
from gpuwaste.usage.costs.figures import UsageSummary, summarize, summarize_by
from gpuwaste.usage.costs.fleet_cache import cached_usage
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.reports.change import Comparison, compare
from gpuwaste.usage.reports.data_quality import (
    DataQuality,
    coverage_of,
    data_quality_of,
    missing_days,
)
from gpuwaste.usage.reports.failed_jobs import JobsCost, failed_jobs
from gpuwaste.usage.reports.services import ServiceCost, service_costs
from gpuwaste.usage.reports.showback import shared_unallocated
from gpuwaste.usage.reports.waste import NoData, no_data, unpriced_models, with_waster_names

_LABEL_KEYS = ("namespace", "user", "gpu_model", "slurm_account")
KEYS = ("team", "day", "month", "workload", "host", "cluster", *_LABEL_KEYS, "purchase")
Values = tuple[Any, ...]  # one for each key


@dataclass(frozen=True)
class RowBasis:
    """What the figures of one group rest on, and its share of the unallocated cost, if asked."""

    period: Period
    coverage: float | None  # of the whole scope, in that period
    price_bases: list[str]
    shared_usd: float | None


@dataclass(frozen=True)
class Breakdown:
    """The usage of a scope in a period, in total and for each value of the keys asked for."""

    scope: Scope
    period: Period
    keys: Sequence[str]
    total: UsageSummary
    groups: dict[Values, UsageSummary]
    bases: dict[Values, RowBasis]
    shared_usd: float | None
    unpriced_models: list[str]
    quality: DataQuality
    missing_days: list[date]
    seconds: dict[str, float]  # the GPU-seconds in each state, and with each reading
    no_data: NoData | None
    failed_jobs: dict[str, JobsCost]
    comparison: Comparison | None
    services: list[ServiceCost]


def breakdown(
    session: ReadSession,
    scope: Scope,
    period: Period,
    keys: Sequence[str],
    now: datetime,
    shares_unallocated: bool = False,
) -> Breakdown:
    """Return the usage by the keys. Workloads of one name in two clusters are always kept apart."""
    usage = (_with_shares if shares_unallocated else cached_usage)(session, period, scope)
    if "workload" in keys and "cluster" not in keys:
        usage, keys = _with_keys(usage, keys), [*keys, "cluster"]
    else:
        usage = _with_keys(usage, keys)
    quality, is_empty = data_quality_of(session, usage, scope, now), usage.rows.is_empty()
    has_past = (
        usage.period.is_whole_days and usage.period.first_day > EARLIEST.date() and not is_empty
    )
    earlier = cached_usage(session, usage.period.before(), scope) if has_past else None
    return Breakdown(
        scope=scope,
        period=usage.period,
        keys=keys,
        total=summarize(usage),
        groups=summarize_by(usage, keys) if keys else {},
        bases=_bases(session, usage, keys, quality.coverage, now) if keys else {},
        shared_usd=round(float(usage.rows["shared"].sum()), 6) if shares_unallocated else None,
        unpriced_models=unpriced_models(usage),
        quality=quality,
        missing_days=missing_days(session, usage.period, now),
        seconds=usage.rows.select(pl.col("^.*_s$").sum()).row(0, named=True),
        no_data=no_data(session, scope, period, now) if is_empty else None,
        failed_jobs=failed_jobs(session, scope, usage.period),
        comparison=compare(usage, earlier, now.astimezone(period.zone).date()) if earlier else None,
        services=service_costs(session, scope, usage, earlier),
    )


def _with_shares(session: ReadSession, period: Period, scope: Scope) -> Usage:
    team, fleet = scope.only_team(), cached_usage(session, period)
    fleet = replace(fleet, rows=fleet.rows.with_columns(shared_unallocated(fleet)))
    return fleet.where(pl.col("team") == team) if team else fleet


def _with_keys(usage: Usage, keys: Sequence[str]) -> Usage:
    usage = with_waster_names(usage)
    columns = {name: usage.label(name) for name in _LABEL_KEYS if name in keys} | {
        "cluster": usage.cluster,
        "purchase": usage.purchase,
        "month": pl.col("day").dt.strftime("%Y-%m"),
    }
    return replace(
        usage, rows=usage.rows.with_columns(**{k: columns[k] for k in keys if k in columns})
    )


def _bases(
    session: ReadSession, usage: Usage, keys: Sequence[str], coverage: float | None, now: datetime
) -> dict[Values, RowBasis]:
    shared = pl.col("shared").sum() if "shared" in usage.rows.columns else pl.lit(None)
    groups = usage.rows.group_by(keys).agg(
        first=pl.col("day").min(), prices=pl.col("price").drop_nulls().unique(), shared_usd=shared
    )
    coverages, bases = {usage.period: coverage}, {}
    for *values, first_day, prices, shared_usd in groups.iter_rows():
        period = _period_of_row(usage.period, keys, first_day)
        if period not in coverages:
            part = usage.where(pl.col("day").is_between(period.first_day, period.last_day))
            coverages[period] = coverage_of(session, replace(part, period=period), now)
        price_bases = sorted({usage.prices[number].basis for number in prices})
        bases[tuple(values)] = RowBasis(period, coverages[period], price_bases, shared_usd)
    return bases


def _period_of_row(whole: Period, keys: Sequence[str], day: date) -> Period:
    if "day" not in keys and "month" not in keys:
        return whole
    part = days(*((day, day) if "day" in keys else month_of(day)), whole.zone)
    return replace(part, start=max(part.start, whole.start), end=min(part.end, whole.end))
