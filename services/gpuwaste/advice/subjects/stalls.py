"""Finds a subject's stalls, while reading few minutes other than the stalled ones."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

import numpy as np
import polars as pl
from sqlalchemy import Connection, exists, select

from gpuwaste.advice.model import Stall
from gpuwaste.advice.subjects.grid import Array, Grid, read_grid
from gpuwaste.advice.subjects.history import DayTotalIds
from gpuwaste.clock import HOUR, MINUTE
from gpuwaste.store.rows import among
from gpuwaste.usage.rollups.minutes import STALL_STREAK
from gpuwaste.usage.rollups.states import State
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPU_HOURS

# With nine minutes in ten stalled, a stall this long has this many in a row somewhere. Wherever
# an hour cuts them, one side has a streak, and so is marked `may_stall`.
MARKED_FROM_MS = (2 * STALL_STREAK - 1) * MINUTE
MAX_HOLE_MS = 2 * MINUTE  # one missed or odd sample does not end a stall
_SURELY_WORK_PERCENT = 1
UNBROKEN = 0.9  # of a stall's length that must be stalled


class StalledMinutes:
    """Reads the stalled minutes of any subject in the fleet, by the hours that are marked
    `may_stall`.

    Healthy jobs spin too, so the day totals alone would rule out few subjects.
    """

    def __init__(self, db: Connection, first_day: date) -> None:
        self._db, hours = db, GPU_HOURS.c
        self._marked: dict[int, set[int]] = defaultdict(set)
        query = select(hours.day_total_id, hours.hour_ms).where(hours.may_stall).distinct()
        for number, hour_ms in db.execute(query):
            self._marked[number].add(hour_ms)
        has_minutes = exists().where(hours.day_total_id == DAY_TOTALS.c.id)
        recent = select(DAY_TOTALS.c.id).where(DAY_TOTALS.c.day >= first_day)
        self.kept = set(db.scalars(recent.where(has_minutes)))  # the IDs that have minutes

    def are_kept(self, day_total_ids: DayTotalIds) -> bool:
        return any(not self.kept.isdisjoint(ids) for ids in day_total_ids.values())

    def read(
        self, day_total_ids: DayTotalIds, start: int, end: int, min_ms: float
    ) -> pl.DataFrame | None:
        """Return stalled minutes that include every stall of `min_ms` or longer, or None if there
        are none.
        """
        read = self._near_marks if min_ms >= MARKED_FROM_MS else self._all
        parts = [part for ids in day_total_ids.values() for part in read(ids, start, end)]
        return pl.concat(parts) if parts else None

    def _all(self, ids: list[int], start: int, end: int) -> Iterator[pl.DataFrame]:
        if grid := read_grid(self._db, ids, start, end):
            yield _stalled(grid)

    def _near_marks(self, ids: list[int], start: int, end: int) -> Iterator[pl.DataFrame]:
        """Yield the stalled minutes of the marked hours, and of each neighbouring hour that a stall
        may reach.
        """
        wanted = {hour for number in ids for hour in self._marked.get(number, ())}
        seen: set[int] = set()
        while wanted:
            only = among(self._db, GPU_HOURS.c.hour_ms, wanted)
            if not (grid := read_grid(self._db, ids, start, end, only)):
                return
            yield (stalled := _stalled(grid))
            seen |= wanted
            wanted = _neighbours(wanted, stalled["minute_ms"].to_numpy()) - seen


def _neighbours(hours_ms: set[int], minutes_ms: Array) -> set[int]:
    """Return the hours next to `hours_ms` that lie within MAX_HOLE_MS of one of these minutes."""
    starts = np.array(sorted(hours_ms))
    hour_starts = starts[starts.searchsorted(minutes_ms, "right") - 1]
    is_early = minutes_ms - hour_starts <= MAX_HOLE_MS
    is_late = minutes_ms + MINUTE + MAX_HOLE_MS >= hour_starts + HOUR
    return {*(hour_starts[is_early] - HOUR).tolist(), *(hour_starts[is_late] + HOUR).tolist()}


def _stalled(grid: Grid) -> pl.DataFrame:
    # Release 0.1.0 stored slow work as stalled too.
    memory_activity = np.fmax(grid.read("memory_activity"), grid.read("dram"))
    is_stalled = grid.is_in(State.STALLED) & ~(memory_activity >= _SURELY_WORK_PERCENT)
    held, stalled = grid.sums(grid.shares), grid.sums(grid.shares * is_stalled)
    rows, columns = cells = np.nonzero((stalled > 0) & (stalled >= held / 2))
    figures = {
        "gpu_id": grid.gpu_ids[rows],
        "minute_ms": grid.minutes[columns] * MINUTE,
        "held": held[cells],
        "stalled": stalled[cells],
        "power": grid.means(grid.read("power"))[cells].astype(float),
        "utilization": grid.means(grid.utilization)[cells].astype(float),
        "has_memory_activity": ~np.isnan(grid.means(memory_activity)[cells]),
    }
    return pl.DataFrame(figures, nan_to_null=True)


def stalls_in(minutes: pl.DataFrame, min_ms: float) -> list[Stall]:
    """Return the stalls in order.

    Each GPU must stall for `min_ms` by itself, and overlapping stalls merge.
    """
    at, start, end = pl.col("minute_ms"), pl.col("start"), pl.col("end")
    is_new = (at.diff() > MINUTE + MAX_HOLE_MS) | (pl.col("gpu_id").diff() != 0)
    each = minutes.sort("gpu_id", "minute_ms").group_by(run=is_new.fill_null(True).cum_sum())
    runs = each.agg(
        pl.col("gpu_id").first(),
        pl.col("power", "utilization").median(),
        pl.col("has_memory_activity").mean() > 0.5,
        start=at.min(),
        end=at.max() + MINUTE,
        ms=(pl.col("stalled") / pl.col("held")).sum() * MINUTE,
        hours=pl.col("stalled").sum() / 60,
    )
    long = runs.filter(
        pl.col("ms") >= min_ms - MINUTE / 2, pl.col("ms") >= UNBROKEN * (end - start)
    )
    is_apart = (start > end.cum_max().shift()).fill_null(True)
    together = long.sort("start").group_by(stall=is_apart.cum_sum(), maintain_order=True)
    stalls = together.agg(
        start_ms=start.min(),
        end_ms=end.max(),
        gpus=pl.col("gpu_id").n_unique(),
        gpu_hours=pl.col("hours").sum(),
        watts=pl.col("power").median(),
        utilization=pl.col("utilization").median(),
        has_memory_activity=pl.col("has_memory_activity").all(),
    )
    return [Stall(**row) for row in stalls.drop("stall").iter_rows(named=True)]


def states_during(
    db: Connection, day_total_ids: DayTotalIds, stall: Stall
) -> Iterator[tuple[str, int, State]]:
    """Yield the host, ID and usual state of each GPU that the subject held throughout a stall."""
    for host, ids in sorted(day_total_ids.items()):
        if not (grid := read_grid(db, ids, stall.start_ms, stall.end_ms)):
            continue
        minutes = np.array([np.bincount(grid.rows, grid.shares * grid.is_in(s)) for s in State])
        for gpu_id, own in zip(grid.gpu_ids, minutes.T, strict=True):
            if own.sum() * MINUTE >= stall.length_ms / 2:
                yield host, int(gpu_id), State(own.argmax())
