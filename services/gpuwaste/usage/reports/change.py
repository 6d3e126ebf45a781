"""Splits a rise or fall in dollars into workloads, hours and price. The parts add up to it."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum

import polars as pl

from gpuwaste.periods import ONE_DAY, Period, days
from gpuwaste.usage.costs.session import Usage
from gpuwaste.usage.rollups.measures import GPU_SECONDS

# The period before can be compared only with these shares of this one's days and GPU-hours.
COMPARABLE_SPAN, COMPARABLE_HOURS = 0.7, 0.2
MAX_CAUSES = 5
_SUBJECT = ["name", "cluster"]


class Cause(StrEnum):
    """Why a workload, or a host with none, costs more or less than it did."""

    NEW = "new"
    ENDED = "ended"
    HOURS = "hours"
    PRICE = "price"


@dataclass(frozen=True)
class Contribution:
    """One cause's part of a change. That of prices is for all workloads, and has no name."""

    cause: Cause
    name: str
    cluster: str
    usd: float


@dataclass(frozen=True)
class CostChange:
    """How some dollars differ between two periods."""

    before_usd: float
    usd: float
    workloads_usd: float  # those that are new, less those that ended
    hours_usd: float  # of the rest, at their old price
    price_usd: float  # of the rest, on their new hours
    causes: list[Contribution]  # the largest, first those that explain it

    @property
    def total_usd(self) -> float:
        return self.usd - self.before_usd


@dataclass(frozen=True)
class Comparison:
    """The changes in waste and in spend between two periods of the same kind."""

    period: Period
    before: Period
    wasted: CostChange
    spent: CostChange


def compare(usage: Usage, earlier: Usage, today: date) -> Comparison | None:
    """Return the changes, or None if the earlier period has too little telemetry.

    A period that is not over has its whole days compared with as many of the period before.
    """
    period, before = usage.period, earlier.period
    if period.is_whole_days and period.last_day >= today:
        if (length := (today - period.first_day).days) < 1:
            return None
        last = min(before.first_day + timedelta(length - 1), before.last_day)
        period = days(period.first_day, today - ONE_DAY, period.zone)
        before = days(before.first_day, last, before.zone, f"the same days of {before.name}")
    new, old = _priced_rows(usage, period), _priced_rows(earlier, before)
    has_days = old["day"].n_unique() >= COMPARABLE_SPAN * new["day"].n_unique() > 0
    if not has_days or old["spent_s"].sum() < COMPARABLE_HOURS * float(new["spent_s"].sum()):
        return None
    return Comparison(period, before, _change(old, new, "wasted_s"), _change(old, new, "spent_s"))


def _priced_rows(usage: Usage, period: Period) -> pl.DataFrame:
    is_workload = pl.col("workload") != ""
    quiet = (pl.col("idle_s") + pl.col("parked_s")) * ~pl.col("is_standby")
    rows = usage.rows.lazy().filter(pl.col("day") <= period.last_day, pl.col("usd").is_not_null())
    return rows.select(
        "day",
        "usd",
        wasted_s=quiet + pl.col("stalled_s"),
        spent_s=GPU_SECONDS,
        name=pl.when(is_workload).then("workload").otherwise("host"),
        cluster=pl.when(is_workload).then(usage.cluster).otherwise(pl.lit("")),
    ).collect()


def _change(old: pl.DataFrame, new: pl.DataFrame, seconds: str) -> CostChange:
    sums = {
        "hours": pl.col(seconds).sum() / 3600,
        "usd": (pl.col(seconds) * pl.col("usd")).sum() / 3600,
    }
    was, now = (rows.group_by(_SUBJECT).agg(**sums) for rows in (old, new))
    both = now.join(was, _SUBJECT, "full", coalesce=True, suffix="_before")
    usd, before = pl.col("usd").fill_null(0), pl.col("usd_before").fill_null(0)
    is_repriced = (pl.col("hours") > 0) & (pl.col("hours_before") > 0)
    at_old_price = pl.col("hours") * before / pl.col("hours_before")
    price = pl.when(is_repriced).then(usd - at_old_price).otherwise(0)
    cause = (
        pl.when(pl.col("hours_before").is_null())
        .then(pl.lit(Cause.NEW.value))
        .when(pl.col("hours").is_null())
        .then(pl.lit(Cause.ENDED.value))
        .otherwise(pl.lit(Cause.HOURS.value))
    )
    parts = both.select(*_SUBJECT, cause=cause, usd=usd - before - price, price=price).sort(
        _SUBJECT
    )
    is_hours = pl.col("cause") == Cause.HOURS.value
    of_workloads, of_hours, of_price = parts.select(
        workloads=pl.col("usd").filter(~is_hours).sum(),
        hours=pl.col("usd").filter(is_hours).sum(),
        price=pl.col("price").sum(),
    ).row(0)
    change = CostChange(
        float(was["usd"].sum()), float(now["usd"].sum()), of_workloads, of_hours, of_price, []
    )
    extremes = pl.concat([parts.top_k(MAX_CAUSES, by="usd"), parts.bottom_k(MAX_CAUSES, by="usd")])
    causes = {
        Contribution(Cause(r["cause"]), r["name"], r["cluster"], r["usd"])
        for r in extremes.iter_rows(named=True)
    }
    causes.add(Contribution(Cause.PRICE, "", "", change.price_usd))
    ranked = sorted(
        (each for each in causes if round(each.usd, 2)),
        key=lambda each: (each.usd * change.total_usd < 0, -abs(each.usd), each.name),
    )
    return replace(change, causes=ranked[:MAX_CAUSES])
