"""Works out each inference service's requests, tokens and cost for each million output tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from sqlalchemy import func, select

from gpuwaste.store.rows import among
from gpuwaste.telemetry.hosts import SERVICE_COUNTS
from gpuwaste.usage.costs.scope import FLEET, Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.rollups.measures import GPU_SECONDS
from gpuwaste.usage.rollups.services import DAYS, service_days
from gpuwaste.usage.rollups.tables import DAY_TOTALS

_SERVICE = ["workload", "cluster"]
_NO_DAYS = pl.DataFrame(schema=DAYS).select(
    *_SERVICE, *SERVICE_COUNTS, usd=pl.lit(None, pl.Float64)
)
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


class ServiceSums:
    """The days of the services among a scope's workloads, with what their GPUs cost.

    Add each part of the period, and then each part of the period before.
    """

    def __init__(self, session: ReadSession, scope: Scope) -> None:
        self._session, self._scope = session, scope
        self._days: list[pl.DataFrame] = []
        self._days_before: list[pl.DataFrame] = []

    @property
    def is_empty(self) -> bool:
        return not self._days

    def add(self, usage: Usage) -> None:
        here = usage.rows.select("workload", cluster=usage.cluster)
        self._days += self._days_with_cost(usage, here)

    def add_earlier(self, usage: Usage) -> None:
        if self._days:
            self._days_before += self._days_with_cost(usage, pl.concat(self._days))

    def costs(self) -> list[ServiceCost]:
        """Return the services, the costliest first."""
        if not self._days:
            return []
        before = _totals(self._days_before).select(*_SERVICE, before="per_million")
        both = _totals(self._days).join(before, _SERVICE, "left")
        ranked = both.sort("usd", *_SERVICE, descending=[True, False, False], nulls_last=True)
        return [ServiceCost(*row) for row in ranked.collect().iter_rows()]

    def _days_with_cost(self, usage: Usage, wanted: pl.DataFrame) -> list[pl.DataFrame]:
        """Return a frame of the wanted services' days in the usage's period, if they have any."""
        session, period = self._session, usage.period
        days = service_days(session.db, period, set(wanted["workload"].unique()))
        if not (workloads := set(days["workload"].unique())):
            return []
        if not _has_all_of(session, workloads, self._scope, usage):
            usage = session.usage(
                period, FLEET, among(session.db, DAY_TOTALS.c.workload, workloads)
            )
        rows = usage.rows.lazy().with_columns(cluster=usage.cluster)
        priced = with_cost(
            days.lazy().join(wanted.lazy(), _SERVICE, "semi"),
            rows.filter(pl.col("workload").is_in(workloads)),
        )
        return [priced.select(_NO_DAYS.columns).collect()]


def _has_all_of(session: ReadSession, workloads: set[str], scope: Scope, usage: Usage) -> bool:
    """True if none of the workloads' GPU time in the usage's period lies outside the scope."""
    if scope == FLEET or scope.gpu:
        return scope == FLEET
    during = DAY_TOTALS.c.day.between(usage.period.first_day, usage.period.last_day)
    stored = select(func.count()).where(among(session.db, DAY_TOTALS.c.workload, workloads), during)
    return usage.rows["workload"].is_in(workloads).sum() == session.db.scalar(stored)


def _totals(days: Sequence[pl.DataFrame]) -> pl.LazyFrame:
    usd, tokens = pl.col("usd"), pl.col("output_tokens")
    is_priced = usd.null_count() == 0
    per_million = usd.filter(tokens.is_not_null()).sum() / tokens.sum() * 1e6
    counts = (pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in SERVICE_COUNTS)
    return (
        pl.concat([_NO_DAYS, *days])
        .lazy()
        .group_by(_SERVICE)
        .agg(
            *counts,
            usd=pl.when(is_priced).then(usd.sum()),
            per_million=pl.when(is_priced & (tokens.sum() > 0)).then(per_million),
        )
    )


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
