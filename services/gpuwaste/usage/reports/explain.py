"""Gathers the working behind a figure: enough for a sceptic to redo the sum."""

from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from gpuwaste.clock import HOUR, MINUTE, to_ms
from gpuwaste.errors import UserError
from gpuwaste.periods import Period
from gpuwaste.telemetry.hosts import Software
from gpuwaste.usage.costs.cached_usage import usage_before, usage_in_parts
from gpuwaste.usage.costs.figures import (
    UsageSummary,
    summarize,
    summarize_by,
    summed,
    together,
    wastes_by,
)
from gpuwaste.usage.costs.prices import Price
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.reports.data_quality import DataQuality, UsageFacts, data_quality_of
from gpuwaste.usage.reports.services import ServiceCost, ServiceSums
from gpuwaste.usage.rollups import read
from gpuwaste.usage.rollups.host_load import HostLoad, load_of
from gpuwaste.usage.rollups.hosts import software_of, with_instance_ids
from gpuwaste.usage.rollups.states import StateThresholds
from gpuwaste.usage.rollups.tables import GPU_HOURS

MAX_SUMS = 6
CHART_POINTS = 20
MAX_CHARTED_HOURS = 100_000  # GPU-hours, whose minutes take a few seconds to read
CHARTED = ("utilization", "video", "power_share", "power", "temperature")
_PLACE = ("team", *read.DIMENSIONS)
_STEPS_MS = [n * MINUTE for n in (1, 2, 5, 10, 15, 30)] + [n * HOUR for n in (1, 2, 3, 6, 12)]


@dataclass(frozen=True)
class Explanation:
    """The prices, thresholds and readings behind a scope's figures."""

    scope: Scope
    period: Period
    figures: UsageSummary
    teams: list[str]
    sums: list[tuple[Price | None, UsageSummary]]  # of the prices with the most waste, in order
    more_sums: int
    rules: list[tuple[str | None, bool, StateThresholds]]  # by GPU model, and whether it is sliced
    step_ms: int
    points: dict[int, dict[str, float | None]]  # the means of CHARTED, by the start of each step
    load: HostLoad  # of its hosts
    software: list[Software]
    quality: DataQuality
    services: list[ServiceCost]


def explain(session: ReadSession, scope: Scope, period: Period, now: datetime) -> Explanation:
    usage = usage_in_parts(session, period, scope, ReadSession.usage)  # with the prices' working
    facts, services, places, sums = UsageFacts(), ServiceSums(session, scope), [], []
    price_numbers: dict[Price, int] = {}
    for part in usage.parts:
        facts.add(part)
        services.add(part)
        places.append(part.rows.group_by(_PLACE, maintain_order=True).agg("id"))
        sums.append(summed(_with_prices_renumbered(part, price_numbers), ["price"]))
    if (where := pl.concat(places)).is_empty():
        raise UserError(f"{scope.name} has no telemetry for {period.name}. {_hint(session, scope)}")
    if not services.is_empty:
        for part in usage_before(session, usage.period, scope).parts:
            services.add_earlier(part)
    by_price = summed(together(sums), ["price"])
    figures, hosts = summarize(by_price), set(where["host"].unique())
    worst = _sums_with_most_waste(by_price, list(price_numbers))
    label_sets = (session.labels[number] for number in where["label_set_id"].unique().sort())
    rules = ((labels.gpu_model, bool(labels.mig_profile), labels.rule) for labels in label_sets)
    step_ms, points = _over_time(session, scope, usage.period, where["id"].explode(), figures)
    return Explanation(
        scope=scope,
        period=usage.period,
        figures=figures,
        teams=where["team"].unique().sort().to_list(),
        sums=worst,
        more_sums=by_price.rows.height - len(worst),
        rules=list(dict.fromkeys(rules)),
        step_ms=step_ms,
        points=points,
        load=load_of(
            session.db,
            with_instance_ids(session.db, hosts),
            int(figures.first_ms or 0),
            int(figures.last_ms or 0),
        ),
        software=software_of(session.db, set(where.select("host", "workload").iter_rows())),
        quality=replace(data_quality_of(session, facts, scope, usage.period, now), blind_spots=[]),
        services=services.costs(),
    )


def _with_prices_renumbered(part: Usage, numbers: dict[Price, int]) -> Usage:
    """Return a part whose rows use these `numbers`, to which its new prices are added.

    Each part of a period numbers its prices in its own way.
    """
    own = [numbers.setdefault(price, len(numbers)) for price in part.prices]
    renumbered = pl.Series(own, dtype=pl.Int64).gather(part.rows["price"])
    return replace(part, rows=part.rows.with_columns(price=renumbered))


def _sums_with_most_waste(
    by_price: Usage, prices: list[Price]
) -> list[tuple[Price | None, UsageSummary]]:
    worst = wastes_by(by_price.rows, ["price"])["price"][:MAX_SUMS]
    shown = by_price.where(pl.col("price").is_in(worst.implode(), nulls_equal=True))
    return [
        (None if number is None else prices[number], figures)
        for (number,), figures in summarize_by(shown, ["price"], worst_first=True).items()
    ]


def _hint(session: ReadSession, scope: Scope) -> str:
    """Say what to do about a period that has no telemetry."""
    if scope.gpu:
        return f"A single GPU's minutes are kept for {read.DETAIL_DAYS} days: try its host."
    if not scope.is_narrower_than_team:
        return "/gpu-waste with its name says when its data is from."
    if stored := session.days_with_data(replace(scope, team=None)):
        return f"Its data is from {stored.first_day}..{stored.last_day}: add that as the period."
    return "Check the name."


def _over_time(
    session: ReadSession, scope: Scope, period: Period, ids: pl.Series, figures: UsageSummary
) -> tuple[int, dict[int, dict[str, float | None]]]:
    """Return the length of a chart's step, and its points, from these day totals' minutes."""
    first, last = int(figures.first_ms or 0), int(figures.last_ms or 0)
    min_step = (last - first) / (CHART_POINTS - 1)
    step = next(
        (ms for ms in _STEPS_MS if ms >= min_step), (int(min_step // (24 * HOUR)) + 1) * 24 * HOUR
    )
    if figures.hours.total > MAX_CHARTED_HOURS:
        return step, {}
    origin = to_ms(period.start) // MINUTE * MINUTE
    start = origin + (pl.col("minute_ms") - origin) // step * step
    sums = [(pl.col(name) * pl.col("gpu_ms")).sum().alias(name) for name in CHARTED]
    sums += [(pl.col(n).is_not_null() * pl.col("gpu_ms")).sum().alias(f"{n} ms") for n in CHARTED]
    only = [GPU_HOURS.c.gpu_id.in_(session.ids_of_gpu(scope.gpu.id))] if scope.gpu else []
    records = read.minute_records(session.db, ids, to_ms(period.start), to_ms(period.end), *only)
    parts = [part.group_by(at=start).agg(sums) for part in records]
    if not parts:
        return step, {}
    means = ((pl.col(n).sum() / pl.col(f"{n} ms").sum()).fill_nan(None) for n in CHARTED)
    points = pl.concat(parts).group_by("at").agg(means).sort("at")
    return step, {row.pop("at"): row for row in points.iter_rows(named=True)}
