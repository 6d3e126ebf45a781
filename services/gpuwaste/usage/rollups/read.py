"""Reads day totals and minute records into frames."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, Connection, exists, select

from gpuwaste.clock import HOUR
from gpuwaste.store.rows import among, frame_of
from gpuwaste.usage.rollups import minutes
from gpuwaste.usage.rollups.labels import Labels, labels_from
from gpuwaste.usage.rollups.measures import MEASURES
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPU_HOURS, GPUS, LABEL_SETS

DIMENSIONS = ("host", "workload", "label_set_id")
ORDER = ("day", *DIMENSIONS)  # of day totals, so that a question always sums to the same last digit
DETAIL_DAYS = 35
GPU_IDS_FROM_TEXT = pl.col("gpu_ids").str.split(",").cast(pl.List(pl.Int64))
GPU_IDS_AS_TEXT = pl.col("gpu_ids").list.sort().cast(pl.List(pl.String)).list.join(",")
_HOURS_AT_ONCE = 2_000  # more is no faster, and takes 30 MiB for each thousand
KEYS = pl.Schema(
    {
        "id": pl.Int64,
        "day": pl.Date,
        "host": pl.String,
        "workload": pl.String,
        "label_set_id": pl.Int64,
        "gpu_ids": pl.String,
    }
)


def day_totals(
    db: Connection, *filters: ColumnElement[bool], measures: Sequence[str] = MEASURES
) -> pl.DataFrame:
    schema = pl.Schema([*KEYS.items(), *((name, pl.Float64()) for name in measures)])
    query = select(*(DAY_TOTALS.c[name] for name in schema)).where(*filters)
    return frame_of(db, query, schema).with_columns(GPU_IDS_FROM_TEXT)


def minute_records(
    db: Connection, day_total_ids: Collection[int], start: int, end: int, *only: ColumnElement[bool]
) -> Iterator[pl.DataFrame]:
    """Yield the records of the minutes that begin in the range, with their day total's `id`."""
    for hours in stored_minutes(db, day_total_ids, start, end, *only):
        yield minutes.decode(hours, start, end)


def stored_minutes(
    db: Connection, day_total_ids: Collection[int], start: int, end: int, *only: ColumnElement[bool]
) -> Iterator[minutes.StoredHours]:
    """Yield the GPU-hours that overlap the range, a few thousand at a time and still packed."""
    query = select(*GPU_HOURS.c["day_total_id", "hour_ms", "gpu_id", "minutes"])
    query = query.where(*_overlapping(db, day_total_ids, start, end), *only)
    schema = dict.fromkeys(("id", "hour_ms", "gpu_id"), pl.Int64)
    # Without `yield_per`, PostgreSQL's driver would hold the whole result.
    batches = query.execution_options(yield_per=_HOURS_AT_ONCE)
    for rows in db.execute(batches).partitions() if len(day_total_ids) else ():
        *keys, packed = zip(*rows, strict=True)
        yield pl.DataFrame(keys, schema, orient="col"), packed


def packed_hours(
    db: Connection, day_total_ids: Collection[int], start: int, end: int, *only: ColumnElement[bool]
) -> Sequence[Sequence[Any]]:
    """Return the `hour_ms`, `gpu_id` and `minutes` of the GPU-hours that overlap the range."""
    query = select(GPU_HOURS.c.hour_ms, GPU_HOURS.c.gpu_id, GPU_HOURS.c.minutes)
    return db.execute(query.where(*_overlapping(db, day_total_ids, start, end), *only)).all()


def _overlapping(
    db: Connection, day_total_ids: Collection[int], start: int, end: int
) -> tuple[ColumnElement[bool], ...]:
    hour = GPU_HOURS.c.hour_ms
    return among(db, GPU_HOURS.c.day_total_id, day_total_ids), hour > start - HOUR, hour < end


def ids_with_detail(db: Connection, day_total_ids: Collection[int]) -> set[int]:
    ids = DAY_TOTALS.c.id
    has_minutes = exists().where(GPU_HOURS.c.day_total_id == ids)
    return set(db.scalars(select(ids).where(among(db, ids, day_total_ids), has_minutes)))


def label_sets(db: Connection, *filters: ColumnElement[bool]) -> dict[int, Labels]:
    rows = db.execute(select(LABEL_SETS.c.id, LABEL_SETS.c.labels).where(*filters)).all()
    return {number: labels_from(text) for number, text in rows}


def duplicate_gpus(db: Connection) -> dict[int, int]:
    """Map each GPU record that turned out to be a duplicate to the ID of its original."""
    rows = db.execute(select(GPUS.c.id, GPUS.c.same_as).where(GPUS.c.same_as.is_not(None)))
    return {row.id: row.same_as for row in rows}
