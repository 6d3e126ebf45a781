"""Stores each host's CPU and memory load by the minute, for as long as GPUs' minutes are kept."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Connection, Text, delete, func, select
from sqlmodel import Field, SQLModel

from gpuwaste.clock import HOUR, MINUTE
from gpuwaste.store.rows import among, table_of, upsert
from gpuwaste.usage.rollups.read import DETAIL_DAYS

_HOSTS_AT_ONCE = 50


class HostHour(SQLModel, table=True):
    """One hour of a host's load.

    `minutes` is 60 bytes of CPU and 60 of memory: twice the percentage plus 1, or 0 for no reading.
    """

    __tablename__ = "host_hour"
    host: str = Field(primary_key=True, sa_type=Text)
    hour_ms: int = Field(primary_key=True, sa_type=BigInteger)
    stored_on: date = Field(index=True)
    minutes: bytes


HOST_HOURS = table_of(HostHour)
_PERCENTS = np.arange(201) / 2


@dataclass(frozen=True)
class HostLoad:
    """Histograms of some hosts' CPU and memory load: the minutes that were read at each half
    percent.
    """

    cpu: NDArray[np.int64]
    memory: NDArray[np.int64]
    cpu_high: float | None  # the busiest host's 99.5th percentile
    span_ms: int

    @property
    def cpu_mean(self) -> float | None:
        return float(np.average(_PERCENTS, weights=self.cpu)) if self.cpu.any() else None

    @property
    def cpu_peak(self) -> float | None:
        return _quantile(self.cpu, 1)

    @property
    def memory_peak(self) -> float | None:
        return _quantile(self.memory, 1)

    def cpu_share_over(self, percent: float) -> float:
        return float(self.cpu[percent < _PERCENTS].sum() / (self.cpu.sum() or 1))

    def memory_share_over(self, percent: float) -> float:
        return float(self.memory[percent < _PERCENTS].sum() / (self.memory.sum() or 1))


def record_load(db: Connection, load: pl.DataFrame, today: date) -> None:
    """Store hosts' load.

    The higher of two readings of a minute stays, so a repeat changes nothing.
    """
    load = load.with_columns(pl.col("cpu", "memory").fill_nan(None).clip(0, 100))
    hour, minute = pl.col("time") // HOUR * HOUR, pl.col("time") % HOUR // MINUTE
    minutes = load.group_by("host", hour_ms=hour, minute=minute).agg(
        pl.col("cpu").mean(), pl.col("memory").max()
    )
    if minutes.is_empty():
        return
    times = int(minutes["hour_ms"].sort()[0]), int(load["time"].sort()[-1]) + 1
    found = _hours(db, minutes["host"].unique(), *times)
    stored = {(host, hour_ms): packed for host, hour_ms, packed in found}
    packed = (pl.col("cpu", "memory") * 2 + 1).round().fill_null(0).cast(pl.UInt8)
    hours = minutes.with_columns(packed).group_by("host", "hour_ms").agg("minute", "cpu", "memory")
    rows = []
    for host, hour_ms, at, cpu, memory in hours.iter_rows():
        old = stored.get((host, hour_ms), bytes(120))
        merged = np.frombuffer(old, np.uint8).reshape(2, 60).copy()
        merged[:, at] = np.maximum(merged[:, at], [cpu, memory])
        rows.append(
            {"host": host, "hour_ms": hour_ms, "stored_on": today, "minutes": merged.tobytes()}
        )
    upsert(db, HOST_HOURS, rows)
    db.execute(delete(HOST_HOURS).where(HOST_HOURS.c.stored_on < today - timedelta(DETAIL_DAYS)))


def load_of(db: Connection, hosts: Collection[str], start_ms: int, end_ms: int) -> HostLoad:
    """Return the load of some hosts, over the minutes that begin in the time range."""
    counts: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.zeros((2, 202), np.int64))
    read: list[int] = []
    names = list(hosts)
    batches = (
        _hours(db, names[first : first + _HOSTS_AT_ONCE], start_ms, end_ms)
        for first in range(0, len(names), _HOSTS_AT_ONCE)
    )
    for host, rows in groupby(chain.from_iterable(batches), itemgetter(0)):
        _, hours_ms, stored = zip(*rows, strict=True)
        at = np.add.outer(hours_ms, np.arange(60) * MINUTE).ravel()
        minutes = np.frombuffer(b"".join(stored), np.uint8).reshape(-1, 2, 60)
        both = minutes.swapaxes(0, 1).reshape(2, -1) * (at > start_ms - MINUTE) * (at < end_ms)
        counts[host] += [np.bincount(readings, minlength=202) for readings in both]
        if (seen := at[both.any(axis=0)]).size:
            read += [seen.min(), seen.max() + MINUTE]
    cpu, memory = sum(counts.values(), np.zeros((2, 202), np.int64))[:, 1:]
    highs = [high for row in counts.values() if (high := _quantile(row[0, 1:], 0.995)) is not None]
    return HostLoad(cpu, memory, max(highs, default=None), int(np.ptp(read)) if read else 0)


def hours_with_load(db: Connection, start_ms: int, end_ms: int) -> dict[str, tuple[int, int, int]]:
    """Return, for each host, its first moment, its last, and how many hours have a reading."""
    hour = HOST_HOURS.c.hour_ms
    query = select(HOST_HOURS.c.host, func.min(hour), func.max(hour) + HOUR, func.count())
    rows = db.execute(query.where(hour >= start_ms, hour < end_ms).group_by(HOST_HOURS.c.host))
    return {host: (first, last, count) for host, first, last, count in rows}


def _quantile(counts: NDArray[np.int64], share: float) -> float | None:
    below = counts.cumsum()
    return float(_PERCENTS[below.searchsorted(below[-1] * share)]) if below[-1] else None


def _hours(
    db: Connection, hosts: Collection[str], start_ms: int, end_ms: int
) -> Sequence[Sequence[Any]]:
    """Return the `host`, `hour_ms` and `minutes` of the hours in a time range, host by host."""
    table = HOST_HOURS.c
    near = among(db, table.host, hosts), table.hour_ms > start_ms - HOUR, table.hour_ms < end_ms
    query = select(table.host, table.hour_ms, table.minutes).where(*near)
    return db.execute(query.order_by(table.host)).all()
