"""Each host's CPU and memory by the minute, kept for as long as the GPUs' detail."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Connection, Text, delete, select
from sqlmodel import Field, SQLModel

from gpuwaste.clock import HOUR, MINUTE
from gpuwaste.store.rows import among, table_of, upsert
from gpuwaste.usage.stored import DETAIL_DAYS


class HostHour(SQLModel, table=True):
    """`minutes` is 60 bytes of CPU and 60 of memory: twice the percentage plus 1, or 0 for none."""

    __tablename__ = "host_hour"
    host: str = Field(primary_key=True, sa_type=Text)
    hour_ms: int = Field(primary_key=True, sa_type=BigInteger)
    stored_on: date = Field(index=True)
    minutes: bytes


HOST_HOURS = table_of(HostHour)


@dataclass(frozen=True)
class Load:
    """In percent."""

    cpu_mean: float | None
    cpu_peak: float | None
    memory_peak: float | None


def record_load(db: Connection, load: pl.DataFrame, today: date) -> None:
    """Of two readings of a minute the higher stays, so a repeat changes nothing."""
    load = load.with_columns(pl.col("cpu", "memory").fill_nan(None).clip(0, 100))
    hour, minute = pl.col("time") // HOUR * HOUR, pl.col("time") % HOUR // MINUTE
    minutes = load.group_by("host", hour_ms=hour, minute=minute).agg(
        pl.col("cpu").mean(), pl.col("memory").max()
    )
    if minutes.is_empty():
        return
    stored = _hours(
        db,
        minutes["host"].unique(),
        int(minutes["hour_ms"].sort()[0]),
        int(load["time"].sort()[-1]) + 1,
    )
    packed = (pl.col("cpu", "memory") * 2 + 1).round().fill_null(0).cast(pl.UInt8)
    hours = minutes.with_columns(packed).group_by("host", "hour_ms").agg("minute", "cpu", "memory")
    rows = []
    for host, hour_ms, at, cpu, memory in hours.iter_rows():
        merged = stored.get((host, hour_ms), np.zeros((2, 60), np.uint8)).copy()
        merged[:, at] = np.maximum(merged[:, at], [cpu, memory])
        rows.append(
            {"host": host, "hour_ms": hour_ms, "stored_on": today, "minutes": merged.tobytes()}
        )
    upsert(db, HOST_HOURS, rows)
    db.execute(delete(HOST_HOURS).where(HOST_HOURS.c.stored_on < today - timedelta(DETAIL_DAYS)))


def load_of(db: Connection, hosts: Collection[str], start_ms: int, end_ms: int) -> Load:
    """Over the hours that the time touches."""
    hours = np.array(list(_hours(db, hosts, start_ms, end_ms).values())).reshape(-1, 2, 60)
    cpu, memory = ((own[own > 0] - 1) / 2 for own in (hours[:, 0], hours[:, 1]))
    return Load(
        cpu_mean=float(cpu.mean()) if cpu.size else None,
        cpu_peak=float(cpu.max()) if cpu.size else None,
        memory_peak=float(memory.max()) if memory.size else None,
    )


def _hours(
    db: Connection, hosts: Collection[str], start_ms: int, end_ms: int
) -> dict[tuple[str, int], NDArray[np.uint8]]:
    table = HOST_HOURS.c
    near = among(db, table.host, hosts), table.hour_ms > start_ms - HOUR, table.hour_ms < end_ms
    return {
        (row.host, row.hour_ms): np.frombuffer(row.minutes, np.uint8).reshape(2, 60)
        for row in db.execute(select(HOST_HOURS).where(*near))
    }
