"""Sums priced usage into the summaries that people read. A figure that is not known is None."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import polars as pl

from gpuwaste.usage.costs.session import Usage
from gpuwaste.usage.rollups.measures import BASES, GPU_SECONDS, THROTTLES, combine
from gpuwaste.usage.rollups.states import QUIET, WASTED, State

STANDBY = "standby"
USES = (*(state.label for state in State), STANDBY)
WASTES = tuple(state.label for state in WASTED)
_JOULES_IN_KWH = 3.6e6
_ROWS_AT_ONCE = 15_000

# The columns that `with_amounts` adds to day totals.
_HOURS, _USD = ({use: f"{use}_{unit}" for use in USES} for unit in ("hours", "usd"))
_OTHER_AMOUNTS = ("priced_rows", "unpriced_hours", "unpriced_wasted_hours", "wasted_joules")
_AMOUNTS = pl.col(*_HOURS.values(), *_USD.values(), *_OTHER_AMOUNTS)


@dataclass(frozen=True)
class StateBreakdown:
    """An amount, of GPU-hours or of dollars, by what the GPUs did."""

    active: float
    idle: float
    parked: float
    stalled: float
    unknown: float
    standby: float

    @property
    def wasted(self) -> float:
        return self.idle + self.parked + self.stalled

    @property
    def total(self) -> float:
        return self.active + self.wasted + self.unknown + self.standby

    @property
    def wasted_share(self) -> float | None:
        """The share of the total that was wasted, or None if the state of all of it is unknown."""
        return self.wasted / self.total if self.total > self.unknown else None


@dataclass(frozen=True)
class UsageSummary:
    """The figures for some GPU time: its hours and dollars by state, and its mean readings."""

    gpus: int
    hours: StateBreakdown
    usd: StateBreakdown | None
    unpriced_hours: float
    unpriced_wasted_hours: float
    utilization: float | None  # shares are 0 to 1
    effective_use: float | None
    effective_use_bases: dict[str, float]  # the share of the time on each basis, largest first
    power_utilization: float | None
    mean_watts: float | None
    memory_activity: float | None
    dram_activity: float | None
    kwh: float | None
    wasted_kwh: float | None
    power_coverage: float | None
    memory_mib: float | None
    memory_peak_mib: float | None
    temperature: float | None
    temperature_peak: float | None
    throttled_hours: dict[str, float] | None
    warm_hours: float
    warm_quiet_hours: float
    first_ms: float | None
    last_ms: float | None
    last_active_ms: float | None
    last_kernel_ms: float | None  # light use counts here

    @staticmethod
    def empty() -> "UsageSummary":
        return _summary({})

    @property
    def effective_use_basis(self) -> str | None:
        return next(iter(self.effective_use_bases), None)

    @property
    def effective_use_at_most(self) -> float | None:
        """The top of the range of effective use. An estimate from power can read far too low."""
        if self.effective_use is None or "power" not in self.effective_use_bases:
            return self.effective_use
        return max(self.effective_use, self.utilization or 0)

    @property
    def amounts(self) -> StateBreakdown:
        """The breakdown in dollars, or in GPU-hours if none of the time has a price above zero."""
        return self.usd if self.usd and self.usd.total else self.hours

    @property
    def is_in_dollars(self) -> bool:
        return self.amounts is self.usd

    @property
    def weight(self) -> tuple[float, float]:
        """The sort key for ranking by waste: wasted dollars, then wasted GPU-hours."""
        return self.usd.wasted if self.usd else 0, self.hours.wasted


def summarize(usage: Usage) -> UsageSummary:
    return summarize_by(usage, [])[()] if usage.rows.height else UsageSummary.empty()


def summarize_by(
    usage: Usage, keys: Sequence[str], worst_first: bool = False
) -> dict[tuple[Any, ...], UsageSummary]:
    """Return a summary for each value of the keys: in the keys' order, or the most waste first."""
    sums = summed(usage, keys).rows
    sums = _worst_first(sums, keys) if worst_first else sums
    # Counted here, since a list of each group's GPUs is slow to hand to Python.
    rows = sums.with_columns(pl.col("gpu_ids").list.len()).iter_rows(named=True)
    return {tuple(row[key] for key in keys): _summary(row) for row in rows}


def summed(usage: Usage, keys: Sequence[str]) -> Usage:
    """Return one row for each value of the keys, from which several summaries are quick to make."""
    rows = with_amounts(usage.rows)
    if keys and rows.height > _ROWS_AT_ONCE:  # grouping makes a copy of all that it is given
        slices = rows.iter_slices(_ROWS_AT_ONCE)
        rows = pl.concat(combine(each, keys, _AMOUNTS.sum()) for each in slices)
    sums = combine(rows, keys, _AMOUNTS.sum())
    return replace(usage, rows=sums.sort(keys) if keys else sums)


def together(sums: Sequence[Usage]) -> Usage:
    """Return what `summed` gave for each part of a period, as one usage to summarize."""
    return replace(sums[0], rows=pl.concat(each.rows for each in sums))


def wastes_by(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Return only the wasted dollars and hours for each value of the keys, the most waste first.

    The rows are day totals with their amounts, or earlier results of this function.
    """
    wastes = [columns[use] for columns in (_USD, _HOURS) for use in WASTES]
    return _worst_first(rows.select(*keys, *wastes).group_by(keys).sum(), keys)


def _worst_first(sums: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    waste = [pl.sum_horizontal(columns[use] for use in WASTES) for columns in (_USD, _HOURS)]
    return sums.sort(*waste, *keys, descending=[True, True, *[False] * len(keys)])


def mean_gpus_held(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Return the mean `gpus` held for each value of the keys, within each day's samples."""
    mean = (pl.col("gpu_ms").sum() / pl.col("held_ms").sum()).fill_nan(0)
    return time_held(rows, *keys).group_by(keys).agg(gpus=mean)


def time_held(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Return each day's `gpu_ms`, and the `held_ms` from its first sample to its last."""
    return rows.group_by(*keys, "day").agg(
        gpu_ms=GPU_SECONDS.sum() * 1000, held_ms=pl.col("last_ms").max() - pl.col("first_ms").min()
    )


def with_amounts(rows: pl.DataFrame) -> pl.DataFrame:
    """Add their hours and dollars by state to day totals, unless they have them already."""
    return rows if "priced_rows" in rows.columns else rows.with_columns(_amounts())


@cache
def _amounts() -> list[pl.Expr]:
    is_standby, is_unpriced = pl.col("is_standby"), pl.col("usd").is_null()
    hours = {state.label: pl.col(f"{state.label}_s") / 3600 for state in State}
    hours[STANDBY] = pl.sum_horizontal(hours[state.label] for state in QUIET) * is_standby
    for state in QUIET:
        hours[state.label] *= ~is_standby
    amounts = {
        **{_HOURS[use]: amount for use, amount in hours.items()},
        **{_USD[use]: amount * pl.col("usd") for use, amount in hours.items()},
        "priced_rows": ~is_unpriced,
        "unpriced_hours": pl.sum_horizontal(hours.values()) * is_unpriced,
        "unpriced_wasted_hours": pl.sum_horizontal(hours[use] for use in WASTES) * is_unpriced,
        "wasted_joules": pl.col("quiet_joules") * ~is_standby + pl.col("stalled_joules"),
    }
    return [amount.alias(name) for name, amount in amounts.items()]


def _summary(row: dict[str, Any]) -> UsageSummary:
    def total(name: str) -> float:
        return row.get(name) or 0.0

    def mean(name: str, scale: float = 1) -> float | None:
        return total(f"{name}_sum") / total(f"{name}_s") * scale if total(f"{name}_s") else None

    hours = StateBreakdown(*map(total, _HOURS.values()))
    on_basis = {basis: s for basis in BASES if (s := total(f"effective_{basis}_s"))}
    measured_s = sum(on_basis.values())
    effective = sum(total(f"effective_{basis}_sum") for basis in BASES)
    throttled = {reason: total(f"throttled_{reason}_s") / 3600 for reason in THROTTLES}
    has_power = bool(total("draw_s"))
    return UsageSummary(
        gpus=row.get("gpu_ids", 0),
        hours=hours,
        usd=StateBreakdown(*map(total, _USD.values())) if total("priced_rows") else None,
        unpriced_hours=total("unpriced_hours"),
        unpriced_wasted_hours=total("unpriced_wasted_hours"),
        utilization=mean("utilization", 0.01),
        effective_use=effective / measured_s / 100 if measured_s else None,
        effective_use_bases={
            basis: on_basis[basis] / measured_s
            for basis in sorted(on_basis, key=lambda b: -on_basis[b])
        },
        power_utilization=mean("power_share", 0.01),
        mean_watts=mean("draw"),
        memory_activity=mean("memory_activity", 0.01),
        dram_activity=mean("dram", 0.01),
        kwh=total("draw_sum") / _JOULES_IN_KWH if has_power else None,
        wasted_kwh=total("wasted_joules") / _JOULES_IN_KWH if has_power else None,
        power_coverage=total("draw_s") / 3600 / hours.total if hours.total else None,
        memory_mib=mean("memory_used"),
        memory_peak_mib=row.get("memory_used_peak"),
        temperature=mean("temperature"),
        temperature_peak=row.get("temperature_peak"),
        throttled_hours=throttled if total("clock_reasons_s") else None,
        warm_hours=total("warm_s") / 3600,
        warm_quiet_hours=total("warm_quiet_s") / 3600,
        first_ms=row.get("first_ms"),
        last_ms=row.get("last_ms"),
        last_active_ms=row.get("last_active_ms"),
        last_kernel_ms=row.get("last_kernel_ms"),
    )
