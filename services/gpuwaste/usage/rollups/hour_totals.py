"""Stores the totals of recent hours, and sums the part of a day that a period such as `24h` has.

They only save time. A day total whose hours do not add up to it, because it is old or an earlier
release stored it, is summed from its minutes instead.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import polars as pl
from sqlalchemy import ColumnElement, Connection, and_, func, select

from gpuwaste.clock import DAY, HOUR, MINUTE, to_ms
from gpuwaste.store.rows import among, frame_of, upsert
from gpuwaste.usage.rollups import read
from gpuwaste.usage.rollups.measures import (
    GPU_SECONDS,
    HIGHEST,
    LOWEST,
    MEASURES,
    combine,
    totals_of,
)
from gpuwaste.usage.rollups.minutes import decode
from gpuwaste.usage.rollups.states import State
from gpuwaste.usage.rollups.tables import GPU_HOURS, HOUR_TOTALS

HOUR_TOTAL_DAYS = 7
_HOURS = HOUR_TOTALS.c
_KEYS = ["day_total_id", "hour_ms"]
_FIGURES = {"gpu_ids": pl.String(), **dict.fromkeys(MEASURES, pl.Float64())}


def stored_hours(db: Connection, ids: Collection[int], *only: ColumnElement[bool]) -> pl.DataFrame:
    """Return the hour totals of these day totals."""
    schema = pl.Schema(dict.fromkeys(_KEYS, pl.Int64()) | _FIGURES)
    query = select(*(_HOURS[name] for name in schema))
    query = query.where(among(db, _HOURS.day_total_id, ids), *only)
    return frame_of(db, query, schema).with_columns(read.GPU_IDS_FROM_TEXT)


def add_hours(db: Connection, new: pl.DataFrame) -> None:
    """Add totals, each with its `day_total_id` and `hour_ms`, to the stored ones."""
    if new.height:
        is_near = _HOURS.hour_ms.between(new["hour_ms"].min(), new["hour_ms"].max())
        old = stored_hours(db, new["day_total_id"].unique(), is_near).join(new, _KEYS, "semi")
        merged = combine(pl.concat([old, new.select(old.columns)]), _KEYS).sort(_KEYS)
        upsert(db, HOUR_TOTALS, merged.with_columns(read.GPU_IDS_AS_TEXT).to_dicts())


def has_expired(now: datetime) -> ColumnElement[bool]:
    """Return a SQL filter for the hour totals to delete."""
    return _HOURS.hour_ms < to_ms(now) - (HOUR_TOTAL_DAYS + 1) * DAY


def totals_between(db: Connection, day_totals: pl.DataFrame, start: int, end: int) -> pl.DataFrame:
    """Return the day totals' figures, by `id`, for the minutes that begin in the time range."""
    start, end = (-(-time // MINUTE) * MINUTE for time in (start, end))
    near = _HOURS.hour_ms > start - HOUR, _HOURS.hour_ms < end
    is_near = and_(among(db, _HOURS.day_total_id, day_totals["id"].to_list()), *near)
    is_inside = (_HOURS.first_ms >= start) & (_HOURS.last_ms <= end)
    is_on_edge = (_HOURS.hour_ms < start) | (_HOURS.hour_ms > end - HOUR)
    cut: dict[int, list[int]] = defaultdict(list)
    for number, hour_ms in db.execute(
        select(_HOURS.day_total_id, _HOURS.hour_ms).where(is_near, is_on_edge, ~is_inside)
    ).all():
        cut[hour_ms].append(number)
    edges = [
        hours
        for hour_ms, ids in sorted(cut.items())
        for hours in read.stored_minutes(db, ids, start, end, GPU_HOURS.c.hour_ms == hour_ms)
    ]
    with ThreadPoolExecutor(1, "minutes") as pool:  # while the database sums the whole hours
        of_edges = pool.map(lambda hours: totals_of(decode(hours, start, end), ["id"]), edges)
        complete = _ids_with_all_hours(db, day_totals)
        of_hours = pl.concat([_summed(db, is_near, is_inside), *of_edges], how="diagonal")
    parts = [
        of_hours.filter(pl.col("id").is_in(complete)),
        *minute_totals(db, set(day_totals["id"]) - complete, start, end),
    ]
    return combine(pl.concat(parts, how="diagonal"), ["id"])


def minute_totals(
    db: Connection, ids: Collection[int], start: int, end: int, *only: ColumnElement[bool]
) -> Iterator[pl.DataFrame]:
    """Yield sums of the day totals' minutes. One `id` can be in several of the frames."""
    for records in read.minute_records(db, ids, start, end, *only):
        yield totals_of(records, ["id"])


def _ids_with_all_hours(db: Connection, day_totals: pl.DataFrame) -> set[int]:
    first, *others = (_HOURS[f"{state.label}_s"] for state in State)
    query = select(_HOURS.day_total_id, func.sum(sum(others, first)))
    first_ms, last_ms = day_totals.select(pl.min("first_ms"), pl.max("last_ms")).fill_null(0).row(0)
    during = _HOURS.hour_ms.between(int(first_ms) - HOUR, int(last_ms))  # which spares a scan
    query = query.where(among(db, _HOURS.day_total_id, day_totals["id"]), during)
    schema = pl.Schema({"id": pl.Int64, "in_hours": pl.Float64})
    sums = frame_of(db, query.group_by(_HOURS.day_total_id), schema)
    agree = (GPU_SECONDS - pl.col("in_hours")).abs() < 0.001
    return set(day_totals.join(sums, "id").filter(agree)["id"])


def _summed(db: Connection, *filters: ColumnElement[bool]) -> pl.DataFrame:
    combining = dict.fromkeys(HIGHEST, func.max) | dict.fromkeys(LOWEST, func.min)
    figures = (combining.get(name, func.sum)(_HOURS[name]) for name in MEASURES)
    query = select(_HOURS.day_total_id, func.aggregate_strings(_HOURS.gpu_ids, ","), *figures)
    query = query.where(*filters).group_by(_HOURS.day_total_id)
    schema = pl.Schema({"id": pl.Int64(), **_FIGURES})
    return frame_of(db, query, schema).with_columns(read.GPU_IDS_FROM_TEXT)
