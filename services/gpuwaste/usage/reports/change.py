"""Splits a rise or fall in dollars into workloads, hours and price. The parts add up to it."""

from dataclasses import dataclass, replace
from datetime import date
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


def compared_periods(period: Period, before: Period, today: date) -> tuple[Period, Period]:
    """Return the parts of a period and of the one before that are compared.

    A period that is not over has its whole days compared with as many of the period before.
    """
    if not period.is_whole_days or period.last_day < today:
        return period, before
    last = min(before.first_day + (today - ONE_DAY - period.first_day), before.last_day)
    return (
        days(period.first_day, today - ONE_DAY, period.zone),
        days(before.first_day, last, before.zone, f"the same days of {before.name}"),
    )


class Spend:
    """Each workload's priced hours and dollars in a period. Its parts are added in turn."""

    def __init__(self, period: Period) -> None:
        self.period, self.days = period, 0
        self.by_subject = pl.DataFrame()

    def add(self, usage: Usage) -> None:
        is_workload = pl.col("workload") != ""
        quiet = (pl.col("idle_s") + pl.col("parked_s")) * ~pl.col("is_standby")
        hours = {"wasted": (quiet + pl.col("stalled_s")) / 3600, "spent": GPU_SECONDS / 3600}
        is_compared = (pl.col("day") <= self.period.last_day) & pl.col("usd").is_not_null()
        rows = (
            usage.rows.lazy()
            .filter(is_compared)
            .select(
                "day",
                *(each.alias(f"{use}_hours") for use, each in hours.items()),
                *((each * pl.col("usd")).alias(f"{use}_usd") for use, each in hours.items()),
                name=pl.when(is_workload).then("workload").otherwise("host"),
                cluster=pl.when(is_workload).then(usage.cluster).otherwise(pl.lit("")),
            )
            .collect()
        )
        self.days += rows["day"].n_unique()
        both = pl.concat([self.by_subject, rows.drop("day")], how="diagonal")
        self.by_subject = both.group_by(_SUBJECT).sum()

    @property
    def hours(self) -> float:
        return float(self.by_subject["spent_hours"].sum())


def compare(new: Spend, old: Spend) -> Comparison | None:
    """Return the changes, or None if the earlier period has too little telemetry."""
    if not old.days >= COMPARABLE_SPAN * new.days > 0 or old.hours < COMPARABLE_HOURS * new.hours:
        return None
    both = new.by_subject.join(old.by_subject, _SUBJECT, "full", coalesce=True, suffix="_before")
    both = both.sort(_SUBJECT)
    return Comparison(new.period, old.period, _change(both, "wasted"), _change(both, "spent"))


def _change(both: pl.DataFrame, use: str) -> CostChange:
    """Return how the `wasted` or the `spent` dollars changed, from each subject's two periods."""
    hours, hours_before = pl.col(f"{use}_hours"), pl.col(f"{use}_hours_before")
    usd, before = pl.col(f"{use}_usd").fill_null(0), pl.col(f"{use}_usd_before").fill_null(0)
    is_repriced = (hours > 0) & (hours_before > 0)
    price = pl.when(is_repriced).then(usd - hours * before / hours_before).otherwise(0)
    cause = (
        pl.when(hours_before.is_null())
        .then(pl.lit(Cause.NEW.value))
        .when(hours.is_null())
        .then(pl.lit(Cause.ENDED.value))
        .otherwise(pl.lit(Cause.HOURS.value))
    )
    parts = both.select(*_SUBJECT, cause=cause, usd=usd - before - price, price=price)
    is_hours = pl.col("cause") == Cause.HOURS.value
    of_workloads, of_hours, of_price = parts.select(
        workloads=pl.col("usd").filter(~is_hours).sum(),
        hours=pl.col("usd").filter(is_hours).sum(),
        price=pl.col("price").sum(),
    ).row(0)
    was, now = (float(both[name].sum()) for name in (f"{use}_usd_before", f"{use}_usd"))
    change = CostChange(was, now, of_workloads, of_hours, of_price, [])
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
