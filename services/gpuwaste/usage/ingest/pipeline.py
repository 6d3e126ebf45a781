"""Ingests a spool of samples into the rollups, inside the caller's transaction."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import polars as pl
from sqlalchemy import Connection, delete

from gpuwaste.clock import HOUR, MINUTE
from gpuwaste.prefetch import prefetch
from gpuwaste.settings import Settings
from gpuwaste.store.rows import upsert
from gpuwaste.telemetry.samples import ReadStats
from gpuwaste.telemetry.spool import Spool
from gpuwaste.usage.holders.aliases import record_aliases
from gpuwaste.usage.ingest import boundaries, durations
from gpuwaste.usage.ingest.classify import classified
from gpuwaste.usage.ingest.merge_fields import joined_fields
from gpuwaste.usage.ingest.replace import clear_days
from gpuwaste.usage.ingest.rollups import add_records, records_of
from gpuwaste.usage.ingest.schemas import CLASSIFIED, INTERVALS, MINUTE_RECORDS, POLLS, conforming
from gpuwaste.usage.ingest.series_index import Dimensions, SeriesIndex
from gpuwaste.usage.ingest.shares import polls_of
from gpuwaste.usage.ingest.unallocated import labelled_clusters
from gpuwaste.usage.rollups import spans
from gpuwaste.usage.rollups.hosts import record_instances
from gpuwaste.usage.rollups.hour_totals import has_expired
from gpuwaste.usage.rollups.read import DETAIL_DAYS
from gpuwaste.usage.rollups.spans import Span
from gpuwaste.usage.rollups.states import State
from gpuwaste.usage.rollups.tables import GPU_HOURS, GPUS, HOUR_TOTALS

MINUTES_AT_ONCE = 40_000  # each takes about 1 KiB on its way into the rollups
_REACH_MS = durations.GAP_FROM_STEPS * durations.MAX_STEP_MS


@dataclass
class IngestResult:
    """What one ingest stored and skipped, for the summary that the user sees."""

    gpus: int = 0
    stored_hours: float = 0
    unknown_hours: float = 0
    covered_hours: float = 0  # skipped, since they were counted already
    replaced_days: int = 0
    minutes: int = 0  # the work that it took, as `durations.minutes_in` counts it
    is_finished: bool = True  # false if `max_minutes` left some time uncounted
    has_single_samples: bool = False
    lacks_limits: bool = False
    stats: ReadStats = field(default_factory=ReadStats)


def ingest(
    db: Connection,
    settings: Settings,
    spool: Spool,
    now: datetime,
    single_sample_ms: int | None = None,
    replacing: Collection[str] | None = None,
    progress: Callable[[float], None] = lambda _: None,
    from_ms: int = 0,
    max_minutes: int | None = None,
) -> IngestResult:
    """Classify the samples and add them to the rollups.

    `single_sample_ms` is the time that a GPU's only sample stands for. Samples before `from_ms` are
    not stored. To replace stored days, pass as `replacing` the hosts, if any, whose names were
    assumed.

    `max_minutes` keeps the transaction short. Until the result `is_finished`, ingest the same
    samples again: the stored spans say where to go on.
    """
    result = IngestResult()
    if not spool.rows:
        return result
    series_index = SeriesIndex(db, settings, spool)
    result.gpus = len({gpu.id for gpu in series_index.gpus})
    if replacing is not None:
        result.replaced_days = clear_days(db, spool, series_index, settings.zone, replacing)
    windows = _classified_polls(
        spool, series_index, labelled_clusters(db, spool.series), result.stats
    )
    for polls, dimensions, share_done in prefetch(windows):
        polls = polls.with_columns(
            dimension_key=series_index.key_numbers_of(dimensions).gather(polls["dimension_key"])
        )
        rows, counted = _uncounted(db, polls, series_index, single_sample_ms, from_ms, result)
        if max_minutes is not None and rows.height:
            left = max(max_minutes - result.minutes, 1)
            parts = durations.in_parts(rows, left)
            rows, result.is_finished = next(parts), next(parts, None) is None
        if rows.height:
            _store(db, settings, rows, counted, series_index, now.date(), result)
        if not result.is_finished:
            return result  # with nothing learned, so that the rest is classified as this part was
        progress(share_done)
    upsert(db, GPUS, list({gpu.id: vars(gpu) for gpu in series_index.gpus}.values()))
    series_index.parked_watts.save(db)
    record_aliases(db, series_index.aliases)
    record_instances(db, series_index.series)
    expired = GPU_HOURS.c.stored_on < now.date() - timedelta(days=DETAIL_DAYS)
    db.execute(delete(GPU_HOURS).where(expired))
    db.execute(delete(HOUR_TOTALS).where(has_expired(now)))
    return result


def _classified_polls(
    spool: Spool, series_index: SeriesIndex, clusters: set[str], stats: ReadStats
) -> Iterator[tuple[pl.DataFrame, list[Dimensions], float]]:
    """Yield the classified polls of each window of time.

    A GPU with too few polls to show its sampling interval waits for the next window.
    """
    waiting: list[pl.DataFrame] = []
    for window in spool.windows():
        rows = joined_fields(window.frames, series_index)
        rows = rows.filter(pl.col("time").is_between(window.start, window.end, closed="left"))
        rows, waiting = pl.concat([*waiting, rows], how="diagonal"), []
        if not window.is_last:
            counts = rows.group_by("series").len().with_columns(series_index.column("gpu_id"))
            few = counts.filter(pl.col("len").max().over("gpu_id") < durations.POLLS_FOR_A_STEP)
            if few.height:
                waits = pl.col("series").is_in(few["series"].to_list())
                rows, waiting = rows.filter(~waits), [rows.filter(waits)]
        if rows.height:
            polls = conforming(polls_of(rows, series_index, spool.pod_phases, stats), POLLS)
            yield *classified(polls, series_index, clusters, stats), window.share_done


def _uncounted(
    db: Connection,
    polls: pl.DataFrame,
    series_index: SeriesIndex,
    single_sample_ms: int | None,
    from_ms: int,
    result: IngestResult,
) -> tuple[pl.DataFrame, list[Span]]:
    """Return the polls' intervals that are not counted yet, and the stored spans near them."""
    first, last = polls.select(a=pl.col("time").min(), z=pl.col("time").max()).row(0)
    counted = spans.spans_between(db, polls["gpu_id"].unique(), first - _REACH_MS, last + _REACH_MS)
    polls = durations.with_steps(conforming(polls, CLASSIFIED), counted, single_sample_ms)
    joined = boundaries.with_last_polls(polls, counted, series_index)
    free = durations.intervals(joined, counted, single_sample_ms or MINUTE)
    result.covered_hours += free.skipped_ms / HOUR
    result.has_single_samples |= polls["step"].has_nulls()
    if "power" in polls.columns:
        unlimited = pl.col("power").is_not_null() & series_index.column("limit_w").is_null()
        result.lacks_limits |= polls.select(unlimited.any()).item()
    rows = free.rows.filter(pl.col("time") >= from_ms) if from_ms else free.rows
    return conforming(rows, INTERVALS), counted


def _store(
    db: Connection,
    settings: Settings,
    rows: pl.DataFrame,
    counted: list[Span],
    series_index: SeriesIndex,
    today: date,
    result: IngestResult,
) -> None:
    result.minutes += durations.minutes_in(rows)
    batches = prefetch(
        records_of(durations.by_minute(part), settings.zone)
        for part in durations.in_parts(rows, MINUTES_AT_ONCE)
    )
    # The starts of stored spans bound the intervals, so the rest must find them where they were.
    apart = set() if result.is_finished else set(counted)
    new = boundaries.spans_of(rows, series_index)
    spans.rewrite(db, counted, spans.joined([*counted, *new], apart))
    for records in batches:
        add_records(db, conforming(records, MINUTE_RECORDS), series_index.dimension_keys, today)
        result.stored_hours += float(records["gpu_ms"].sum()) / HOUR
        unknown = records.filter(pl.col("state") == State.UNKNOWN.value)
        result.unknown_hours += float(unknown["gpu_ms"].sum()) / HOUR
