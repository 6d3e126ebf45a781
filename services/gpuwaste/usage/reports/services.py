"""Works out each inference service's requests, tokens and cost for each million output tokens."""

from dataclasses import dataclass

import polars as pl
from sqlalchemy import func, select

from gpuwaste.store.rows import among
from gpuwaste.telemetry.hosts import SERVICE_COUNTS
from gpuwaste.usage.costs.scope import FLEET, Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.rollups.measures import GPU_SECONDS
from gpuwaste.usage.rollups.services import service_days
from gpuwaste.usage.rollups.tables import DAY_TOTALS

_SERVICE = ["workload", "cluster"]
_WHOLE_DAY = 0.98  # of the GPUs' time: two exporters are not scraped at the same moments


@dataclass(frozen=True)
class ServiceCost:
    """What a workload's servers did in a period. A figure that is not known is None."""

    workload: str
    cluster: str
    requests: float | None
    input_tokens: float | None
    output_tokens: float | None
    usd: float | None  # of all its GPUs, in the time that the servers' metrics cover
    usd_per_million_output_tokens: float | None
    usd_per_million_output_tokens_before: float | None  # in the period before


def service_costs(
    session: ReadSession, scope: Scope, usage: Usage, earlier: Usage | None
) -> list[ServiceCost]:
    """Return the services among a scope's workloads, the costliest first.

    `earlier` is the scope's usage in the period before, if that has been read.
    """
    period, workloads = usage.period, set(usage.rows["workload"].unique())
    if (days := service_days(session.db, period, workloads)).is_empty():
        return []
    workloads = set(days["workload"].unique())
    served = usage
    if not (earlier and _has_all_of(session, workloads, scope, usage, earlier)):
        is_served = among(session.db, DAY_TOTALS.c.workload, workloads)
        served = session.usage(period, FLEET, is_served)
        earlier = session.usage(period.before(), FLEET, is_served)
    before = _totals(service_days(session.db, earlier.period, workloads), earlier)
    here = usage.rows.lazy().select("workload", cluster=usage.cluster).unique()
    both = (
        _totals(days, served)
        .join(here, _SERVICE, "semi")
        .join(before.select(*_SERVICE, before="per_million"), _SERVICE, "left")
        .sort("usd", *_SERVICE, descending=[True, False, False], nulls_last=True)
    )
    return [ServiceCost(*row) for row in both.collect().iter_rows()]


def _has_all_of(
    session: ReadSession, workloads: set[str], scope: Scope, usage: Usage, earlier: Usage
) -> bool:
    """True if none of the workloads' GPU time in the two periods lies outside the scope."""
    if scope == FLEET or scope.gpu:
        return scope == FLEET
    during = DAY_TOTALS.c.day.between(earlier.period.first_day, usage.period.last_day)
    stored = select(func.count()).where(among(session.db, DAY_TOTALS.c.workload, workloads), during)
    ids = pl.concat([usage.rows["id", "workload"], earlier.rows["id", "workload"]])
    read = ids.filter(pl.col("workload").is_in(workloads))["id"].n_unique()
    return read == session.db.scalar(stored)


def with_cost(days: pl.LazyFrame, day_totals: pl.LazyFrame) -> pl.LazyFrame:
    """Add to services' days the `usd` of their GPUs, for the part of the day that has metrics.

    In multi-node serving only the leader reports, so all of the workload's GPUs count.
    """
    usd = GPU_SECONDS * pl.col("usd") / 3600
    costs = day_totals.group_by(*_SERVICE, "day").agg(
        start=pl.col("first_ms").min(),
        end=pl.col("last_ms").max(),
        usd=pl.when(usd.null_count() == 0).then(usd.sum()),
    )
    overlap = pl.min_horizontal("last_ms", "end") - pl.max_horizontal("first_ms", "start")
    share = (overlap / (pl.col("end") - pl.col("start")).clip(1)).clip(0, 1)
    covered = pl.when(share >= _WHOLE_DAY).then(1).otherwise(share)
    return days.join(costs, [*_SERVICE, "day"]).with_columns(pl.col("usd") * covered)


def _totals(days: pl.DataFrame, usage: Usage) -> pl.LazyFrame:
    is_served = pl.col("workload").is_in(set(days["workload"].unique()))
    rows = usage.rows.lazy().with_columns(cluster=usage.cluster).filter(is_served)
    usd, tokens = pl.col("usd"), pl.col("output_tokens")
    is_priced = usd.null_count() == 0
    per_million = usd.filter(tokens.is_not_null()).sum() / tokens.sum() * 1e6
    return (
        with_cost(days.lazy(), rows)
        .group_by(_SERVICE)
        .agg(
            *(
                pl.when(pl.col(name).count() > 0).then(pl.col(name).sum())
                for name in SERVICE_COUNTS
            ),
            usd=pl.when(is_priced).then(usd.sum()),
            per_million=pl.when(is_priced & (tokens.sum() > 0)).then(per_million),
        )
    )
