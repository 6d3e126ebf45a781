"""Summarizes a subject's minutes, a host and a few days at a time, so that memory is bounded."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from sqlalchemy import Connection

from gpuwaste.advice.subjects.grid import Array, Grid, read_grid
from gpuwaste.clock import HOUR, MINUTE
from gpuwaste.usage.rollups.minutes import Flag
from gpuwaste.usage.rollups.states import State

USUAL = 0.98  # a rarer burst does not count as use
ROUNDING = 0.01  # of a GPU: shares of a minute add up to a hair over the whole
_GPU_HOURS_AT_ONCE = 1_000  # each takes about 10 KiB on its way
NOT_KEPT = "their minutes are no longer kept"

DayTotalIds = Mapping[str, list[int]]  # the IDs of day totals, by host

_WORKING = (State.ACTIVE, State.UNKNOWN)  # in doubt, nobody is accused
_COUNTS = ("held", "working", "stalled", "idle", "parked", "demand")
_BUSIEST = ("utilization", "effective", "tensor", "bandwidth", "video", "memory")
_POWERS = ("power", "power_peak")
_HOSTS = pl.Schema(
    {"host": pl.String(), **dict.fromkeys(("size", "usually", "hours", "peak"), pl.Float64())}
)


@dataclass(frozen=True)
class History:
    """A subject's activity by minute, by host and by GPU.

    Counts are in GPUs, where a MIG slice or a pod on a shared GPU counts as its share of one.

    `minutes`, in order: the GPUs `held`, and those `working`, `stalled`, `idle` and `parked`;
    `demand`, the sum of their utilization; the busiest one's `utilization`, `effective` use,
    `tensor`, `bandwidth`, `video` and `memory`; and their mean `power` and `power_peak`.

    `hosts`: the `size` in GPUs over its `hours`, and how many are in use `usually` and at the
    `peak`. A GPU is in use if it works, holds memory or has another tenant.

    `physical_gpus`: the hours `running`, those slowed by `heat` or `hardware`; the `hottest` °C.
    """

    minutes: pl.DataFrame
    hosts: pl.DataFrame
    physical_gpus: pl.DataFrame


def scalar(frame: pl.DataFrame, one_value: pl.Expr) -> float:
    """Return the one number that an expression gives.

    It is 0 for no rows, so check first that there are any.
    """
    return float(frame.select(one_value).item() or 0)


def since(minutes: pl.DataFrame, start_ms: float) -> pl.DataFrame:
    return minutes.filter(pl.col("minute_ms") >= start_ms)


def read_history(
    db: Connection,
    subject_ids: DayTotalIds,
    others: DayTotalIds,
    start: int,
    end: int,
    gpus_of_a_host: float,
) -> History | None:
    """Return the history of a subject's day totals, or None if their minutes have expired."""
    axis = np.arange(start // MINUTE, (end - 1) // MINUTE + 1)
    step = max(round(_GPU_HOURS_AT_ONCE / gpus_of_a_host), 1) * HOUR
    parts = list(pairwise([start, *range(start // HOUR * HOUR + step, end, step), end]))
    minutes, hosts, physical_gpus = _Minutes(axis), [], []
    for host in sorted({*subject_ids, *others}):
        use = np.zeros((2, len(axis)))
        for part in parts:
            if grid := read_grid(db, others.get(host, ()), *part):
                use[:, grid.minutes - axis[0]] = grid.by_minute(grid.shares)
            if grid := read_grid(db, subject_ids.get(host, ()), *part):
                use[:, grid.minutes - axis[0]] += _use_of(grid)
                minutes.add(grid)
                physical_gpus.append(_gpu_totals(host, grid))
        if use.any():
            hosts.append((host, *_host(use)))
    if not physical_gpus:
        return None
    each_gpu = pl.concat(physical_gpus).group_by("host", "gpu_id", maintain_order=True)
    return History(
        minutes.frame(),
        pl.DataFrame(hosts, _HOSTS, orient="row"),
        each_gpu.agg(
            pl.col("running", "heat", "hardware").sum(), pl.col("hottest", "last_slowed_ms").max()
        ),
    )


class _Minutes:
    """The subject's figures for each minute, summed over its hosts as each is added."""

    def __init__(self, axis: Array) -> None:
        self._axis = axis
        self._counts = np.zeros((len(_COUNTS), len(axis)))
        self._busiest = np.full((len(_BUSIEST), len(axis)), np.nan)
        self._watts, self._gpus_read = np.zeros((2, len(_POWERS), len(axis)))

    def add(self, grid: Grid) -> None:
        at = _as_index(grid.minutes - self._axis[0])
        self._counts[:, at] += _counts(grid)
        self._busiest[:, at] = np.fmax(self._busiest[:, at], _busiest(grid))
        powers = grid.means(grid.read("power")), grid.peaks(grid.read("power_peak"))
        self._watts[:, at] += [np.fmax(each, 0).sum(axis=0, dtype=float) for each in powers]
        self._gpus_read[:, at] += [(~np.isnan(each)).sum(axis=0) for each in powers]

    def frame(self) -> pl.DataFrame:
        with np.errstate(invalid="ignore"):
            values = (*self._counts, *self._busiest, *self._watts / self._gpus_read)
        columns = dict(zip((*_COUNTS, *_BUSIEST, *_POWERS), values, strict=True))
        minutes = pl.DataFrame({"minute_ms": self._axis * MINUTE, **columns}, nan_to_null=True)
        return minutes.filter(pl.col("held") > 0)


def _as_index(ascending: Array) -> Array | slice:
    """Return the indexes as a slice if they have no hole, since slicing copies nothing."""
    whole = slice(ascending[0], ascending[-1] + 1)
    return whole if whole.stop - whole.start == len(ascending) else ascending


def _counts(grid: Grid) -> list[Array]:
    width = len(grid.minutes)
    cells = grid.states * np.int64(width) + grid.columns
    each = np.bincount(cells, grid.shares, len(State) * width).reshape(-1, width)
    percent = np.where(np.isnan(grid.utilization), 100, grid.utilization)
    return [
        each.sum(axis=0),
        each[list(_WORKING)].sum(axis=0),
        *each[[State.STALLED, State.IDLE, State.PARKED]],
        grid.by_minute(grid.shares * (percent * ~grid.is_in(State.STALLED)) / 100),
    ]


def _busiest(grid: Grid) -> list[Array]:
    dram = grid.read("dram")
    bandwidth = np.where(np.isnan(dram), grid.read("memory_activity"), dram)
    means = grid.utilization, grid.read("effective"), grid.read("tensor"), bandwidth
    physical_gpus = (
        *map(grid.means, (*means, grid.read("video"))),
        grid.peaks(grid.read("memory_used_peak")),
    )
    return [np.fmax.reduce(each) for each in physical_gpus]


def _use_of(grid: Grid) -> list[Array]:
    """Return two GPU counts for each minute: those held, and those not empty throughout."""
    is_used = grid.anywhere_in_cell(~grid.is_in(State.IDLE))
    return [grid.by_minute(grid.shares), grid.by_minute(grid.shares * is_used)]


def _host(use: Array) -> tuple[object, ...]:
    size, used = use[:, use[0] > 0]
    return pl.Series(size).median(), pl.Series(used).quantile(USUAL), len(size) / 60, used.max()


def _gpu_totals(host: str, grid: Grid) -> pl.DataFrame:
    count, flags = len(grid.gpu_ids), grid.packed["flags"]
    hours = grid.shares * grid.is_in(State.ACTIVE, State.STALLED) / 60
    causes = {"heat": Flag.THROTTLED_THERMAL, "hardware": Flag.THROTTLED_HARDWARE}
    slowed = np.flatnonzero((flags & (causes["heat"] | causes["hardware"]).value) != 0)
    last_slowed_ms = np.full(count, np.nan)
    np.fmax.at(last_slowed_ms, grid.rows[slowed], grid.minutes[grid.columns[slowed]] * MINUTE)
    columns = {
        "host": [host] * count,
        "gpu_id": grid.gpu_ids,
        "running": np.bincount(grid.rows, hours),
        "hottest": np.fmax.reduce(grid.peaks(grid.read("temperature_peak")), axis=1),
        "last_slowed_ms": last_slowed_ms,
    }
    for cause, flag in causes.items():
        slowed_hours = hours[slowed] * ((flags[slowed] & flag.value) != 0)
        columns[cause] = np.bincount(grid.rows[slowed], slowed_hours, count).astype(float)
    return pl.DataFrame(columns, nan_to_null=True)
