"""Builds the waste report: one plain result, which Slack and the terminal each render."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import NamedTuple

import polars as pl

from gpuwaste.periods import Period
from gpuwaste.usage.costs.cached_usage import with_period_before
from gpuwaste.usage.costs.figures import (
    UsageSummary,
    summarize,
    summarize_by,
    summed,
    together,
    wastes_by,
    with_amounts,
)
from gpuwaste.usage.costs.scope import FLEET, Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.reports.change import Comparison
from gpuwaste.usage.reports.cpu_instances import CpuSpend, cpu_spend
from gpuwaste.usage.reports.data_quality import BlindSpot, DataQuality, blind_spots
from gpuwaste.usage.reports.failed_jobs import JobsCost, failed_jobs
from gpuwaste.usage.reports.report_sums import ReportSums
from gpuwaste.usage.reports.services import ServiceCost, ServiceSums
from gpuwaste.usage.reports.subjects import (
    SUBJECT_OF_TEAM,
    TopWaster,
    is_subject_among,
    top_wasters,
    with_subjects,
)

MAX_TOP_WASTERS = 5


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


class _Sums(NamedTuple):
    """All that the report keeps of one part of its period."""

    days: dict[date, UsageSummary]
    teams: Usage
    wastes: pl.DataFrame  # of each team's subjects


def waste_report(
    session: ReadSession, scope: Scope, period: Period, now: datetime
) -> WasteReport | NoData:
    usage, earlier = with_period_before(session, period, scope)
    common = ReportSums(session, scope, usage.period, earlier.period, now)
    services = ServiceSums(session, scope)
    before: list[Future[Usage]] = []
    summing: list[Future[_Sums]] = []
    with ThreadPoolExecutor(1, "sums") as pool:  # the sums need no database, so they run meanwhile
        for part in usage.parts:
            if part.rows.is_empty():
                continue
            wait(summing)  # or parts would pile up in memory
            named = with_subjects(replace(part, rows=with_amounts(part.rows)))
            summing.append(pool.submit(_sums_of, named))
            common.add(part)
            if scope != FLEET:
                services.add(part)
        if not summing:
            return no_data(session, scope, period, now)
        for part in earlier.parts:
            wait(before)
            before.append(pool.submit(summed, part, []))
            common.add_earlier(part)
            services.add_earlier(part)
        quality = common.quality()
    sums = [each.result() for each in summing]
    worst = _worst_subjects(sums)
    if len(sums) > 1:  # only the last part is still at hand
        named = with_subjects(session.usage(usage.period, scope, is_subject_among(worst)))
    teams = together([each.teams for each in sums])
    by_team = summarize_by(teams, ["team"], worst_first=True)
    return WasteReport(
        scope=scope,
        period=usage.period,
        figures=summarize(teams),
        before=summarize(together([each.result() for each in before])),
        comparison=common.comparison(),
        days={day: figures for each in sums for day, figures in each.days.items()},
        teams={team: figures for (team,), figures in by_team.items()},
        top_wasters=top_wasters(named.where(pl.col("subject").is_in(worst)), MAX_TOP_WASTERS),
        unpriced_models=common.unpriced_models(),
        quality=quality,
        failed_jobs=failed_jobs(session, scope, usage.period),
        services=services.costs(),
    )


def _sums_of(named: Usage) -> _Sums:
    days = {day: figures for (day,), figures in summarize_by(named, ["day"]).items()}
    return _Sums(days, summed(named, ["team"]), wastes_by(named.rows, SUBJECT_OF_TEAM))


def _worst_subjects(sums: Sequence[_Sums]) -> set[str]:
    wastes = wastes_by(pl.concat(each.wastes for each in sums), SUBJECT_OF_TEAM)
    return set(wastes["subject"][:MAX_TOP_WASTERS])


def no_data(session: ReadSession, scope: Scope, period: Period, now: datetime) -> NoData:
    stored = session.days_with_data(scope)
    cpus = None if scope.is_narrower_than_team else cpu_spend(session, scope.team, period)
    return NoData(scope, period, stored, blind_spots(session, scope, now), cpus)
