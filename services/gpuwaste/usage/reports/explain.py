"""Gathers the working behind a figure: enough for a sceptic to redo the sum."""

from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from gpuwaste.clock import HOUR, MINUTE, to_ms
from gpuwaste.errors import UserError
from gpuwaste.periods import Period
from gpuwaste.telemetry.hosts import Software
from gpuwaste.usage.costs.figures import UsageSummary, summarize, summarize_by
from gpuwaste.usage.costs.prices import Price
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.reports.data_quality import DataQuality, data_quality_of
from gpuwaste.usage.reports.services import ServiceCost, service_costs
from gpuwaste.usage.rollups import read
from gpuwaste.usage.rollups.host_load import HostLoad, load_of
from gpuwaste.usage.rollups.hosts import software_of, with_instance_ids
from gpuwaste.usage.rollups.states import StateThresholds
from gpuwaste.usage.rollups.tables import GPU_HOURS

CHART_POINTS = 20
MAX_CHARTED_HOURS = 100_000  # GPU-hours, whose minutes take a few seconds to read
CHARTED = ("utilization", "video", "power_share", "power", "temperature")
_STEPS_MS = [n * MINUTE for n in (1, 2, 5, 10, 15, 30)] + [n * HOUR for n in (1, 2, 3, 6, 12)]


@dataclass(frozen=True)
class Explanation:
    """The prices, thresholds and readings behind a scope's figures."""

    scope: Scope
    period: Period
    figures: UsageSummary
    teams: list[str]
    sums: list[tuple[Price | None, UsageSummary]]
    rules: list[tuple[str | None, bool, StateThresholds]]  # by GPU model, and whether it is sliced
    step_ms: int
    points: dict[int, dict[str, float | None]]  # the means of CHARTED, by the start of each step
    load: HostLoad  # of its hosts
    software: list[Software]
    quality: DataQuality
    services: list[ServiceCost]


def explain(session: ReadSession, scope: Scope, period: Period, now: datetime) -> Explanation:
    usage = _usage(session, scope, period)
    by_price = summarize_by(usage, ["price"]).items()
    figures = summarize(usage)
    rules = (
        (labels.gpu_model, bool(labels.mig_profile), labels.rule) for labels in usage.labels_used
    )
    step_ms, points = _over_time(session, usage, scope, figures)
    hosts = set(usage.rows["host"])
    return Explanation(
        scope=scope,
        period=usage.period,
        figures=figures,
        teams=usage.rows["team"].unique().sort().to_list(),
        sums=[(None if n is None else usage.prices[n], part) for (n,), part in by_price],
        rules=list(dict.fromkeys(rules)),
        step_ms=step_ms,
        points=points,
        load=load_of(
            session.db,
            with_instance_ids(session.db, hosts),
            int(figures.first_ms or 0),
            int(figures.last_ms or 0),
        ),
        software=software_of(session.db, set(usage.rows.select("host", "workload").iter_rows())),
        quality=replace(data_quality_of(session, usage, scope, now), blind_spots=[]),
        services=service_costs(session, scope, usage, None),
    )


def _usage(session: ReadSession, scope: Scope, period: Period) -> Usage:
    usage = session.usage(period, scope)
    if not usage.rows.is_empty():
        return usage
    if scope.gpu:
        hint = f"A single GPU's minutes are kept for {read.DETAIL_DAYS} days: try its host."
    elif not scope.is_narrower_than_team:
        hint = "/gpu-waste with its name says when its data is from."
    elif stored := session.days_with_data(replace(scope, team=None)):
        hint = f"Its data is from {stored.first_day}..{stored.last_day}: add that as the period."
    else:
        hint = "Check the name."
    raise UserError(f"{scope.name} has no telemetry for {period.name}. {hint}")


def _over_time(
    session: ReadSession, usage: Usage, scope: Scope, figures: UsageSummary
) -> tuple[int, dict[int, dict[str, float | None]]]:
    first, last = int(figures.first_ms or 0), int(figures.last_ms or 0)
    min_step = (last - first) / (CHART_POINTS - 1)
    step = next(
        (ms for ms in _STEPS_MS if ms >= min_step), (int(min_step // (24 * HOUR)) + 1) * 24 * HOUR
    )
    if figures.hours.total > MAX_CHARTED_HOURS:
        return step, {}
    origin = to_ms(usage.period.start) // MINUTE * MINUTE
    start = origin + (pl.col("minute_ms") - origin) // step * step
    sums = [(pl.col(name) * pl.col("gpu_ms")).sum().alias(name) for name in CHARTED]
    sums += [(pl.col(n).is_not_null() * pl.col("gpu_ms")).sum().alias(f"{n} ms") for n in CHARTED]
    only = [GPU_HOURS.c.gpu_id.in_(session.ids_of_gpu(scope.gpu.id))] if scope.gpu else []
    span = to_ms(usage.period.start), to_ms(usage.period.end)
    records = read.minute_records(session.db, usage.rows["id"], *span, *only)
    parts = [part.group_by(at=start).agg(sums) for part in records]
    if not parts:
        return step, {}
    means = ((pl.col(n).sum() / pl.col(f"{n} ms").sum()).fill_nan(None) for n in CHARTED)
    points = pl.concat(parts).group_by("at").agg(means).sort("at")
    return step, {row.pop("at"): row for row in points.iter_rows(named=True)}
