"""The figures of a day total: how each comes from minute records, and how two totals combine.

Time is in GPU-seconds (`_s`), so a slice or a tenant counts its share. A mean is kept as a sum
(`_sum`) over the time in which it was read (`_s`), so that a gap never passes for zero.
"""

from collections.abc import Sequence
from functools import cache

import polars as pl

from gpuwaste.usage.rollups.minutes import PEAKS, Flag, has
from gpuwaste.usage.rollups.states import QUIET, State

THROTTLES = {
    "power_cap": Flag.THROTTLED_POWER_CAP,
    "thermal": Flag.THROTTLED_THERMAL,
    "hardware": Flag.THROTTLED_HARDWARE,
}
LIGHT_USE_PERCENT = 1  # light requests read 1% to 4%, which is quiet time and still has users
GPU_SECONDS = pl.sum_horizontal(f"{state.label}_s" for state in State)  # of a day total
BASES = ("sm_activity", "power", "utilization")

_seconds = pl.col("gpu_ms") / 1000


def _in(*states: State) -> pl.Expr:
    return pl.col("state").is_in([state.value for state in states])


def _only(test: pl.Expr, value: pl.Expr) -> pl.Expr:
    return pl.when(test).then(value)


_known = ~_in(State.UNKNOWN)
_from = {
    "sm_activity": has(Flag.EFFECTIVE_FROM_SM),
    "power": has(Flag.EFFECTIVE_FROM_POWER),
    "utilization": ~has(Flag.EFFECTIVE_FROM_SM | Flag.EFFECTIVE_FROM_POWER),
}
_MEANS = {
    "utilization": _only(_known, pl.col("utilization")),
    **{f"effective_{b}": _only(_known & _from[b], pl.col("effective")) for b in BASES},
    **{name: pl.col(name) for name in ("tensor", "dram", "memory_activity", "power_share")},
    **{name: pl.col(name) for name in ("draw", "memory_used", "temperature")},
}
_SUMS = {
    **{f"{state.label}_s": _only(_in(state), _seconds) for state in State},
    **{f"{name}_sum": value * _seconds for name, value in _MEANS.items()},
    **{f"{name}_s": _only(value.is_not_null(), _seconds) for name, value in _MEANS.items()},
    "quiet_joules": _only(_in(*QUIET), pl.col("draw") * _seconds),
    "stalled_joules": _only(_in(State.STALLED), pl.col("draw") * _seconds),
    "clock_reasons_s": _only(has(Flag.CLOCK_REASONS_KNOWN), _seconds),
    **{f"throttled_{name}_s": _only(has(flag), _seconds) for name, flag in THROTTLES.items()},
    "warm_s": _only(has(Flag.WARM), _seconds),
    "warm_quiet_s": _only(has(Flag.WARM) & _in(*QUIET), _seconds),
}
HIGHEST = {
    **{f"{name}_peak": pl.col(f"{name}_peak") for name in PEAKS},
    "last_ms": pl.col("end"),
    "last_active_ms": _only(_in(State.ACTIVE, State.UNKNOWN), pl.col("end")),
    "last_kernel_ms": _only(pl.col("utilization") >= LIGHT_USE_PERCENT, pl.col("end")),
    "last_in_use_ms": _only(~_in(State.IDLE), pl.col("end")),
}
LOWEST = {"first_ms": pl.col("start")}

MEASURES = (*_SUMS, *HIGHEST, *LOWEST)
_OF_A_RECORD = [
    value.cast(pl.Float64).alias(name) for name, value in (_SUMS | HIGHEST | LOWEST).items()
]


def totals_of(records: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Sum minute records, which have a `gpu_id`, for each value of the keys."""
    rows = records.lazy().select(*keys, "gpu_id", *_OF_A_RECORD)
    return rows.group_by(keys).agg(*_combined(), gpu_ids=pl.col("gpu_id").unique()).collect()


def combine(totals: pl.DataFrame, keys: Sequence[str], *extra: pl.Expr) -> pl.DataFrame:
    """Merge the totals that have the same keys. With no keys, merge them all."""
    gpus = pl.col("gpu_ids").explode().drop_nulls().unique()
    if keys:
        return totals.group_by(keys).agg(*_combined(), gpus, *extra)
    merged = totals.select(*_combined(), gpus.implode(), *extra)
    return merged if totals.height else merged.clear()


@cache
def _combined() -> tuple[pl.Expr, ...]:
    return pl.col(list(_SUMS)).sum(), pl.col(list(HIGHEST)).max(), pl.col(list(LOWEST)).min()
