"""Builds the waste report: one plain result, which Slack and the terminal each render."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date, datetime

import polars as pl

from gpuwaste.periods import Period
from gpuwaste.usage.costs.figures import (
    UsageSummary,
    mean_gpus_held,
    summarize,
    summarize_by,
    summed,
    with_amounts,
    worst_groups,
)
from gpuwaste.usage.costs.fleet_cache import with_period_before
from gpuwaste.usage.costs.scope import FLEET, Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.reports.change import Comparison, compare
from gpuwaste.usage.reports.cpu_instances import CpuSpend, cpu_spend
from gpuwaste.usage.reports.data_quality import BlindSpot, DataQuality, blind_spots, data_quality_of
from gpuwaste.usage.reports.failed_jobs import JobsCost, failed_jobs
from gpuwaste.usage.reports.services import ServiceCost, service_costs

MAX_TOP_WASTERS = 5


@dataclass(frozen=True)
class TopWaster:
    """A workload on all its hosts, or the time of one host that has no workload."""

    team: str
    name: str
    is_workload: bool
    gpu_models: list[str]
    day_total_id: int  # any one of its rows, by which a button can find it again
    mean_gpus: float
    figures: UsageSummary
    cluster: str = ""  # of a workload


@dataclass(frozen=True)
class WasteReport:
    """What a team or the fleet wasted in a period, beside the period before."""

    scope: Scope
    period: Period
    figures: UsageSummary
    before: UsageSummary
    days: dict[date, UsageSummary]
    teams: dict[str, UsageSummary]  # the most waste first
    top_wasters: list[TopWaster]
    unpriced_models: list[str]
    quality: DataQuality
    failed_jobs: dict[str, JobsCost]
    comparison: Comparison | None
    services: list[ServiceCost]  # unless it is the fleet's report


@dataclass(frozen=True)
class NoData:
    """The answer for a period with no GPU telemetry. It says which days do have some."""

    scope: Scope
    period: Period
    data_from: Period | None
    blind_spots: list[BlindSpot]
    cpu_spend: CpuSpend | None


def waste_report(
    session: ReadSession, scope: Scope, period: Period, now: datetime
) -> WasteReport | NoData:
    usage, earlier = with_period_before(session, period, scope)
    if usage.rows.is_empty():
        return no_data(session, scope, period, now)
    usage = replace(usage, rows=with_amounts(usage.rows))  # once, for all of the summaries
    with ThreadPoolExecutor(1, "sums") as pool:  # these need no database, so they run meanwhile
        comparison = pool.submit(compare, usage, earlier, now.astimezone(period.zone).date())
        wasters = pool.submit(top_wasters, usage, MAX_TOP_WASTERS)
        sums = pool.submit(summed, usage, ["day", "team"])
        quality = data_quality_of(session, usage, scope, now)
    daily = sums.result()
    teams = summarize_by(daily, ["team"], worst_first=True)
    return WasteReport(
        scope=scope,
        period=usage.period,
        figures=summarize(daily),
        before=summarize(earlier),
        comparison=comparison.result(),
        days={day: figures for (day,), figures in summarize_by(daily, ["day"]).items()},
        teams={str(team): summary for (team,), summary in teams.items()},
        top_wasters=wasters.result(),
        unpriced_models=unpriced_models(usage),
        quality=quality,
        failed_jobs=failed_jobs(session, scope, usage.period),
        services=[] if scope == FLEET else service_costs(session, scope, usage, earlier),
    )


def no_data(session: ReadSession, scope: Scope, period: Period, now: datetime) -> NoData:
    stored = session.days_with_data(scope)
    cpus = None if scope.is_narrower_than_team else cpu_spend(session, scope.team, period)
    return NoData(scope, period, stored, blind_spots(session, scope, now), cpus)


def with_waster_names(usage: Usage) -> Usage:
    is_workload = pl.col("workload") != ""
    name = pl.when(is_workload).then("workload").otherwise("host")
    cluster = pl.when(is_workload).then(usage.cluster).otherwise(pl.lit(""))
    rows = usage.rows.with_columns(subject=name, is_workload=is_workload, cluster=cluster)
    return replace(usage, rows=rows)


def top_wasters(usage: Usage, count: int) -> list[TopWaster]:
    keys = ["team", "subject", "is_workload", "cluster"]
    usage = worst_groups(with_waster_names(usage), keys, count)
    groups = usage.rows.partition_by(keys, as_dict=True)
    wasters = []
    for key, figures in summarize_by(usage, keys, worst_first=True).items():
        (team, name, is_workload, cluster), own = key, replace(usage, rows=groups[key])
        about = models_in(own), own.rows["id"][-1], mean_gpus_held(own)
        if figures.hours.wasted:
            wasters.append(TopWaster(team, name, is_workload, *about, figures, cluster))
    return wasters


def unpriced_models(usage: Usage) -> list[str]:
    return models_in(usage.where(pl.col("usd").is_null()))


def models_in(usage: Usage) -> list[str]:
    return sorted({labels.gpu_model or "" for labels in usage.labels_used})
