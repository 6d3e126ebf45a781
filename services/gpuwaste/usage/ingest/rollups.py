"""Sums intervals into minute records, and adds those to the rollups."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import polars as pl
from sqlalchemy import Connection, delete, insert, select

from gpuwaste.clock import MINUTE
from gpuwaste.store.rows import among, upsert
from gpuwaste.usage.rollups import minutes
from gpuwaste.usage.rollups.day_versions import bump_day_versions
from gpuwaste.usage.rollups.hour_totals import HOUR_TOTAL_DAYS, add_hours, stored_hours
from gpuwaste.usage.rollups.labels import DimensionKey
from gpuwaste.usage.rollups.measures import combine, totals_of
from gpuwaste.usage.rollups.read import DIMENSIONS, GPU_IDS_AS_TEXT, day_totals
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPU_HOURS

HOURS_AT_ONCE = 2_500  # GPU-hours, each of which can have a day total of its own
_RECORD = ("dimension_key", "gpu_id", "minute_ms", "state", "flags")
_HOUR = ("day_total_id", "hour_ms", "gpu_id")


def records_of(pieces: pl.DataFrame, zone: ZoneInfo) -> pl.DataFrame:
    """Sum the pieces of intervals into minute records, with their `day` and `hour_ms`.

    Hours are those of the zone, so that no hour lies in two days.
    """
    means = [name for name in minutes.MEANS if name in pieces.columns]
    peaks = [name for name in minutes.PEAKS if name in pieces.columns]
    gappy = [name for name in means if pieces[name].has_nulls()]
    weight = pl.col("gpu_ms")
    sums = pieces.lazy().with_columns(
        *((pl.col(name) * weight).alias(f"{name} sum") for name in means),
        *((pl.col(name).is_not_null() * weight).alias(f"{name} ms") for name in gappy),
    )
    records = sums.group_by(_RECORD).agg(
        pl.col("gpu_ms", "^.* (sum|ms)$").sum(),
        pl.col("start").min(),
        pl.col("end").max(),
        *(pl.col(name).max().alias(f"{name}_peak") for name in peaks),
    )
    figures = {name: pl.lit(None, pl.Float64) for name in minutes.FIGURES}
    figures |= {f"{name}_peak": pl.col(f"{name}_peak") for name in peaks}
    for name in means:
        read_ms = pl.col(f"{name} ms" if name in gappy else "gpu_ms")
        figures[name] = (pl.col(f"{name} sum") / read_ms).fill_nan(None)
    local = local_time(pl.col("minute_ms"), zone)
    return records.select(
        *_RECORD,
        "gpu_ms",
        "start",
        "end",
        day=local.dt.date(),
        hour_ms=pl.col("minute_ms") - local.dt.minute().cast(pl.Int64) * MINUTE,
        **figures,
    ).collect()


def local_time(ms: pl.Expr, zone: ZoneInfo) -> pl.Expr:
    utc = ms.cast(pl.Int64).cast(pl.Datetime("ms", "UTC"))
    return utc if zone.key == "UTC" else utc.dt.convert_time_zone(zone.key)


def add_records(
    db: Connection, records: pl.DataFrame, dimension_keys: Sequence[DimensionKey], today: date
) -> None:
    """Add minute records to the rollups, HOURS_AT_ONCE at a time."""
    keys = ["day", "dimension_key"]
    hour = *keys, "hour_ms", "gpu_id"
    records = records.sort(*hour, "minute_ms")
    is_first = pl.any_horizontal(pl.col(hour) != pl.col(hour).shift())
    firsts = records.select(is_first.fill_null(True).arg_true())
    for start, end in pairwise([*firsts.to_series()[::HOURS_AT_ONCE], records.height]):
        some = records[start:end]
        hours = totals_of(some, [*keys, "hour_ms"])
        totals = combine(hours, keys)
        named = pl.DataFrame([vars(dimension_keys[number]) for number in totals["dimension_key"]])
        bump_day_versions(db, totals["day"].unique())
        ids = _add_day_totals(db, totals.hstack(named))
        recent = hours.filter(pl.col("day") >= today - timedelta(HOUR_TOTAL_DAYS))
        add_hours(db, recent.join(ids, keys))
        _add_detail(db, some.join(ids, keys, maintain_order="left"), today)


def move_totals(
    db: Connection, totals: pl.DataFrame, dimension_keys: Sequence[DimensionKey]
) -> None:
    """Move stored day totals, with their hours and minutes, to their `dimension_key`."""
    keys = ["day", "dimension_key"]
    merged = combine(totals, keys)
    named = pl.DataFrame([vars(dimension_keys[number]) for number in merged["dimension_key"]])
    is_moved = among(db, GPU_HOURS.c.day_total_id, totals["id"])
    moved = db.execute(select(GPU_HOURS).where(is_moved)).all()
    hour_totals = stored_hours(db, totals["id"])
    db.execute(delete(DAY_TOTALS).where(among(db, DAY_TOTALS.c.id, totals["id"])))
    ids = _add_day_totals(db, merged.hstack(named))
    new_ids = dict(totals.join(ids, keys).select("id", "day_total_id").iter_rows())
    add_hours(db, hour_totals.with_columns(pl.col("day_total_id").replace(new_ids)))
    there = select(GPU_HOURS).where(among(db, GPU_HOURS.c.day_total_id, ids["day_total_id"]))
    hours = {(r.day_total_id, r.hour_ms, r.gpu_id): r._asdict() for r in db.execute(there)}
    for row in moved:
        key = new_ids[row.day_total_id], row.hour_ms, row.gpu_id
        new = row._asdict() | {"day_total_id": key[0]}
        if key in hours:
            records = minutes.unpack([row.minutes])[0].tobytes()
            new |= minutes.appended(hours[key]["minutes"], records)
        hours[key] = new
    upsert(db, GPU_HOURS, list(hours.values()))
    bump_day_versions(db, totals["day"].unique())


def _add_day_totals(db: Connection, new: pl.DataFrame) -> pl.DataFrame:
    """Add new totals to the stored ones, and return each `day` and `dimension_key` with its
    `day_total_id`.
    """
    keys = ["day", *DIMENSIONS]
    near = (
        DAY_TOTALS.c.day.in_(new["day"].unique().to_list()),
        among(db, DAY_TOTALS.c.host, new["host"].unique()),
        # Adding "" stops the planner from using the index for every workload on every host.
        among(db, DAY_TOTALS.c.workload + "", new["workload"].unique()),
    )
    old = day_totals(db, *near).join(new, keys, "semi")
    merged = combine(pl.concat([old, new], how="diagonal"), keys, pl.col("id").max())
    merged = merged.with_columns(GPU_IDS_AS_TEXT).sort(keys)
    upsert(db, DAY_TOTALS, merged.drop_nulls("id").to_dicts())
    if fresh := merged.filter(pl.col("id").is_null()).drop("id").to_dicts():
        db.execute(insert(DAY_TOTALS), fresh)
    ids = day_totals(db, *near, measures=())
    return new.join(ids, keys).select("day", "dimension_key", day_total_id="id")


def _add_detail(db: Connection, records: pl.DataFrame, today: date) -> None:
    """Append the records to their GPU-hours. Those of one hour must be together, and in order."""
    encoded = minutes.encode(records)
    query = select(*(GPU_HOURS.c[name] for name in (*_HOUR, "minutes"))).where(
        among(db, GPU_HOURS.c.day_total_id, records["day_total_id"].unique()),
        GPU_HOURS.c.hour_ms.between(records["hour_ms"].min(), records["hour_ms"].max()),
        # Adding 0 keeps the planner from using the index for every GPU.
        among(db, GPU_HOURS.c.gpu_id + 0, records["gpu_id"].unique()),
    )
    stored = {tuple(row[:3]): row.minutes for row in db.execute(query)}
    rows, start = [], 0
    for *key, count in records.group_by(_HOUR, maintain_order=True).len().iter_rows():
        end = start + count * minutes.RECORD_BYTES
        packed = minutes.appended(stored.get(tuple(key)), encoded[start:end])
        rows.append({**dict(zip(_HOUR, key, strict=True)), "stored_on": today, **packed})
        start = end
    upsert(db, GPU_HOURS, rows)
