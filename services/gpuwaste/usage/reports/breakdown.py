"""Groups usage by any of its dimensions, for `gpuwaste report` and for showback."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

import polars as pl

from gpuwaste.periods import Period, days, month_of
from gpuwaste.usage.costs.cached_usage import UsageInParts, usage_before, usage_in_parts
from gpuwaste.usage.costs.figures import UsageSummary, summarize, summarize_by, summed, together
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.reports.change import Comparison
from gpuwaste.usage.reports.data_quality import (
    DataQuality,
    coverage_of,
    missing_days,
)
from gpuwaste.usage.reports.failed_jobs import JobsCost, failed_jobs
from gpuwaste.usage.reports.report_sums import ReportSums
from gpuwaste.usage.reports.services import ServiceCost, ServiceSums
from gpuwaste.usage.reports.showback import shared_unallocated
from gpuwaste.usage.reports.subjects import with_subjects
from gpuwaste.usage.reports.waste import NoData, no_data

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

    def joined(self, other: "RowBasis") -> "RowBasis":
        """Return the basis of a group that has time in two parts of its period."""
        usd = None if self.shared_usd is None else self.shared_usd + (other.shared_usd or 0)
        price_bases = sorted({*self.price_bases, *other.price_bases})
        return replace(self, price_bases=price_bases, shared_usd=usd)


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
    usage = (_with_shares if shares_unallocated else usage_in_parts)(session, period, scope)
    earlier = usage_before(session, usage.period, scope)
    common = ReportSums(session, scope, usage.period, earlier.period, now)
    services, sums, shared_usd = ServiceSums(session, scope), [], 0.0
    bases: dict[Values, RowBasis] = {}
    asked = keys
    if "workload" in keys and "cluster" not in keys:
        keys = [*keys, "cluster"]
    for part in usage.parts:
        keyed = _with_keys(part, asked)
        sums.append(summed(keyed, keys))
        common.add(part)
        services.add(part)
        shared_usd += float(part.rows["shared"].sum()) if shares_unallocated else 0
        for values, basis in _bases(session, keyed, usage.period, keys, now):
            bases[values] = bases[values].joined(basis) if values in bases else basis
    for part in earlier.parts:
        common.add_earlier(part)
        services.add_earlier(part)
    groups, quality = together(sums), common.quality()
    for values, basis in bases.items():
        if basis.period == usage.period:
            bases[values] = replace(basis, coverage=quality.coverage)
    return Breakdown(
        scope=scope,
        period=usage.period,
        keys=keys,
        total=summarize(groups),
        groups=summarize_by(groups, keys) if keys else {},
        bases=bases,
        shared_usd=round(shared_usd, 6) if shares_unallocated else None,
        unpriced_models=common.unpriced_models(),
        quality=quality,
        missing_days=missing_days(session, usage.period, now),
        seconds=groups.rows.select(pl.col("^.*_s$").sum()).row(0, named=True),
        no_data=no_data(session, scope, period, now) if groups.rows.is_empty() else None,
        failed_jobs=failed_jobs(session, scope, usage.period),
        comparison=common.comparison() if usage.period.is_whole_days else None,
        services=services.costs(),
    )


def _with_shares(session: ReadSession, period: Period, scope: Scope) -> UsageInParts:
    team, fleet = Scope(scope.only_team()), usage_in_parts(session, period)
    parts = (
        replace(part, rows=part.rows.with_columns(shared_unallocated(part))).of(team)
        for part in fleet.parts
    )
    return replace(fleet, parts=parts)


def _with_keys(usage: Usage, keys: Sequence[str]) -> Usage:
    usage = with_subjects(usage)
    columns = {name: usage.label(name) for name in _LABEL_KEYS if name in keys} | {
        "cluster": usage.cluster,
        "purchase": usage.purchase,
        "month": pl.col("day").dt.strftime("%Y-%m"),
    }
    return replace(
        usage, rows=usage.rows.with_columns(**{k: columns[k] for k in keys if k in columns})
    )


def _bases(
    session: ReadSession, usage: Usage, whole: Period, keys: Sequence[str], now: datetime
) -> Iterator[tuple[Values, RowBasis]]:
    """Yield the basis of each group in a part. One of the `whole` period has no coverage yet."""
    if not keys:
        return
    shared = pl.col("shared").sum() if "shared" in usage.rows.columns else pl.lit(None)
    groups = usage.rows.group_by(keys).agg(
        first=pl.col("day").min(), prices=pl.col("price").drop_nulls().unique(), shared_usd=shared
    )
    coverages: dict[Period, float | None] = {whole: None}
    for *values, first_day, prices, shared_usd in groups.iter_rows():
        period = _period_of_row(whole, keys, first_day)
        if period not in coverages:
            own = usage.where(pl.col("day").is_between(period.first_day, period.last_day))
            coverages[period] = coverage_of(session, replace(own, period=period), now)
        price_bases = sorted({usage.prices[number].basis for number in prices})
        yield tuple(values), RowBasis(period, coverages[period], price_bases, shared_usd)


def _period_of_row(whole: Period, keys: Sequence[str], day: date) -> Period:
    if "day" not in keys and "month" not in keys:
        return whole
    return days(*((day, day) if "day" in keys else month_of(day)), whole.zone).within(whole)
