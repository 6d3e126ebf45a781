"""Stores what each workload's inference servers did: by the minute for a while, and by the day."""

import zlib
from collections.abc import Collection, Sequence
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, Connection, Double, Text, func, select
from sqlmodel import Field, SQLModel

from gpuwaste.clock import HOUR, MINUTE, from_ms, to_ms
from gpuwaste.periods import Period
from gpuwaste.store.rows import among, frame_of, table_of, upsert
from gpuwaste.telemetry.hosts import SERVICE_COUNTS, SERVICE_FIGURES, ServiceActivity


class _ServiceTotals(SQLModel):
    """The counts of a workload in some time. One that its servers do not report is null."""

    workload: str = Field(primary_key=True, sa_type=Text)
    cluster: str = Field(primary_key=True, sa_type=Text)
    model: str | None = Field(default=None, sa_type=Text)
    first_ms: int = Field(sa_type=BigInteger)
    last_ms: int = Field(sa_type=BigInteger)
    requests: float | None = Field(default=None, sa_type=Double)
    input_tokens: float | None = Field(default=None, sa_type=Double)
    output_tokens: float | None = Field(default=None, sa_type=Double)


class ServiceHour(_ServiceTotals, table=True):
    """One hour. `minutes` is 60 rows of the SERVICE_FIGURES as doubles, deflated. NaN is a gap."""

    __tablename__ = "service_hour"
    hour_ms: int = Field(primary_key=True, sa_type=BigInteger)
    day: date = Field(index=True)
    stored_on: date = Field(index=True)
    minutes: bytes


class ServiceDay(_ServiceTotals, table=True):
    """One day. These are kept for ever."""

    __tablename__ = "service_day"
    day: date = Field(primary_key=True, index=True)


SERVICE_HOURS, SERVICE_DAYS = table_of(ServiceHour), table_of(ServiceDay)
DAYS = pl.Schema(
    {
        **dict.fromkeys(("workload", "cluster", "model"), pl.String()),
        "day": pl.Date(),
        **dict.fromkeys(("first_ms", "last_ms"), pl.Int64()),
        **dict.fromkeys(SERVICE_COUNTS, pl.Float64()),
    }
)
_SHAPE = 60, len(SERVICE_FIGURES)


def record_services(
    db: Connection, services: Sequence[ServiceActivity], zone: ZoneInfo, today: date
) -> None:
    """Store services' minutes.

    The higher of two readings of a minute stays, so a repeat changes nothing, and a minute that
    one fetch cut short is completed by the next.
    """
    rows = [row for service in services for row in _merged_hours(db, service, zone)]
    upsert(db, SERVICE_HOURS, [row | {"stored_on": today} for row in rows])
    if rows:
        _sum_days(db, {service.workload for service in services}, {row["day"] for row in rows})


def service_minutes(
    db: Connection, workload: str, cluster: str, start_ms: int, end_ms: int
) -> pl.DataFrame:
    """Return the minutes with a reading, in order, with `minute_ms` and the SERVICE_FIGURES."""
    hours = _hours(db, workload, cluster, start_ms, end_ms)
    figures = np.vstack([np.empty((0, _SHAPE[1])), *hours.values()])
    times = np.add.outer(np.array(list(hours), np.int64), np.arange(60) * MINUTE).ravel()
    columns = {"minute_ms": times, **dict(zip(SERVICE_FIGURES, figures.T, strict=True))}
    return pl.DataFrame(columns, nan_to_null=True).filter(
        pl.col("minute_ms").is_between(start_ms, end_ms, "left"),
        pl.any_horizontal(pl.col(SERVICE_FIGURES).is_not_null()),
    )


def requests_in(minutes: pl.DataFrame) -> float:
    """Return the requests that were answered, or 1 if one was only seen to run or to wait."""
    was_seen = pl.max_horizontal("running", "waiting", "output_tokens").max() > 0
    answered = pl.max_horizontal(pl.col("requests").sum(), was_seen.cast(pl.Float64))
    return float(minutes.select(answered).item())


def service_days(
    db: Connection, period: Period, workloads: Collection[str] | None = None
) -> pl.DataFrame:
    """Return each service's days in the DAYS schema, cut to the period."""
    table = SERVICE_DAYS.c
    filters: list[ColumnElement[bool]] = [table.day.between(period.first_day, period.last_day)]
    filters += [] if workloads is None else [among(db, table.workload, workloads)]
    start, end, rows = to_ms(period.start), to_ms(period.end), []
    stored = frame_of(db, select(*(table[name] for name in DAYS)).where(*filters), DAYS)
    if period.is_whole_days:
        return stored
    for row in stored.iter_rows(named=True):
        first, last = row["first_ms"], row["last_ms"]
        if start <= first < last <= end:
            rows.append(row)
            continue
        part = service_minutes(
            db, row["workload"], row["cluster"], max(first, start), min(last, end)
        )
        if part.height:
            figures = part.select(SERVICE_FIGURES).to_numpy()
            rows.append(row | _totals(part["minute_ms"].to_numpy(), figures))
    return pl.DataFrame(rows, DAYS)


def _merged_hours(db: Connection, service: ServiceActivity, zone: ZoneInfo) -> list[dict[str, Any]]:
    """Return the rows of the hours that a service's minutes lie in. Hours are those of the zone."""
    absent = [name for name in SERVICE_FIGURES if name not in service.minutes.columns]
    minutes = service.minutes.with_columns(pl.lit(None).alias(name) for name in absent)
    times = minutes["minute_ms"].to_numpy()
    figures = minutes.select(pl.col(SERVICE_FIGURES).cast(pl.Float64)).to_numpy()
    on_the_hour = times[0] - from_ms(times[0]).astimezone(zone).minute * MINUTE
    starts = times - (times - on_the_hour) % HOUR
    stored = _hours(db, service.workload, service.cluster, int(times.min()), int(times.max()) + 1)
    rows = []
    for hour_ms in map(int, np.unique(starts)):
        merged, is_in = stored.get(hour_ms, np.full(_SHAPE, np.nan)).copy(), starts == hour_ms
        at = (times[is_in] - hour_ms) // MINUTE
        merged[at] = np.fmax(merged[at], figures[is_in])
        names = {"workload": service.workload, "cluster": service.cluster, "model": service.model}
        when = {"hour_ms": hour_ms, "day": from_ms(hour_ms).astimezone(zone).date()}
        totals = _totals(hour_ms + np.arange(60) * MINUTE, merged)
        rows.append(
            names | when | totals | {"minutes": zlib.compress(merged.astype("<f8").tobytes())}
        )
    return rows


def _totals(times: NDArray[np.int64], figures: NDArray[np.float64]) -> dict[str, float | None]:
    read = times[~np.isnan(figures).all(axis=1)]
    counts = {
        name: None if np.isnan(column).all() else float(np.nansum(column))
        for name, column in zip(SERVICE_COUNTS, figures.T, strict=False)
    }
    return {"first_ms": int(read.min()), "last_ms": int(read.max()) + MINUTE, **counts}


def _sum_days(db: Connection, workloads: Collection[str], days: Collection[date]) -> None:
    """Sum the hours of these days. A stored day stays if its hours have since partly expired."""
    hour, day = SERVICE_HOURS.c, SERVICE_DAYS.c
    keys = hour.workload, hour.cluster, hour.day
    sums = select(
        *keys,
        func.max(hour.model).label("model"),
        func.min(hour.first_ms).label("first_ms"),
        func.max(hour.last_ms).label("last_ms"),
        *(func.sum(hour[name]).label(name) for name in SERVICE_COUNTS),
    ).where(among(db, hour.workload, workloads), hour.day.in_(days))
    spans = select(day.workload, day.cluster, day.day, day.last_ms - day.first_ms)
    stored = {tuple(row[:3]): row[3] for row in db.execute(spans.where(day.day.in_(days)))}
    rows = db.execute(sums.group_by(*keys))
    whole = [row for row in rows if row.last_ms - row.first_ms >= stored.get(tuple(row[:3]), 0)]
    upsert(db, SERVICE_DAYS, [row._asdict() for row in whole])


def _hours(
    db: Connection, workload: str, cluster: str, start_ms: int, end_ms: int
) -> dict[int, NDArray[np.float64]]:
    table = SERVICE_HOURS.c
    query = select(table.hour_ms, table.minutes).where(
        table.workload == workload,
        table.cluster == cluster,
        table.hour_ms > start_ms - HOUR,
        table.hour_ms < end_ms,
    )
    return {
        hour_ms: np.frombuffer(zlib.decompress(minutes), "<f8").reshape(_SHAPE)
        for hour_ms, minutes in db.execute(query.order_by(table.hour_ms))
    }
