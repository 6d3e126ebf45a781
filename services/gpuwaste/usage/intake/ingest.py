"""Accounts for a spool of samples, inside the caller's one transaction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import polars as pl
from sqlalchemy import Connection, delete

from gpuwaste.ahead import ahead
from gpuwaste.clock import HOUR, MINUTE, midnight, to_ms
from gpuwaste.settings import Settings
from gpuwaste.store.rows import among, upsert
from gpuwaste.telemetry.samples import Tally
from gpuwaste.telemetry.spool import Spool
from gpuwaste.usage import spans
from gpuwaste.usage.intake import seams, timeline
from gpuwaste.usage.intake.fields import joined_fields
from gpuwaste.usage.intake.judge import judged
from gpuwaste.usage.intake.polls import polls_of
from gpuwaste.usage.intake.rollups import add_records, local_time, records_of
from gpuwaste.usage.intake.roster import Roster
from gpuwaste.usage.states import State
from gpuwaste.usage.stored import DETAIL_DAYS
from gpuwaste.usage.tables import DAY_TOTALS, GPU_HOURS, GPUS, SPANS

_REACH_MS = timeline.GAP_FROM_STEPS * timeline.LONGEST_STEP_MS


@dataclass
class Receipt:
    gpus: int = 0
    stored_hours: float = 0
    unknown_hours: float = 0
    covered_hours: float = 0  # skipped, since they were counted already
    replaced_days: int = 0
    has_lone_snapshots: bool = False
    lacks_limits: bool = False
    tally: Tally = field(default_factory=Tally)


def ingest(
    db: Connection,
    settings: Settings,
    spool: Spool,
    now: datetime,
    lone_ms: int | None = None,
    replace: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> Receipt:
    """`lone_ms` is what a lone snapshot stands for."""
    receipt = Receipt()
    if not spool.rows:
        return receipt
    roster = Roster(db, settings, spool.series, spool.pod_phases)
    receipt.gpus = len({board.id for board in roster.boards})
    if replace:
        receipt.replaced_days = _clear_days(db, settings, spool, roster)
    for polls, share_done in ahead(_polls(spool, roster, receipt.tally)):
        polls = judged(polls, roster, receipt.tally)
        _store(db, settings, polls, roster, lone_ms, now.date(), receipt)
        progress(share_done)
    coolest = {b.id: b.coolest_c for b in roster.boards if b.coolest_c is not None}
    upsert(db, GPUS, [{"id": gpu_id, "coolest_c": c} for gpu_id, c in coolest.items()])
    expired = GPU_HOURS.c.stored_on < now.date() - timedelta(days=DETAIL_DAYS)
    db.execute(delete(GPU_HOURS).where(expired))
    return receipt


def _polls(spool: Spool, roster: Roster, tally: Tally) -> Iterator[tuple[pl.DataFrame, float]]:
    """Window after window. A board with too few polls to show its step waits for the next."""
    waiting: list[pl.DataFrame] = []
    for window in spool.windows():
        rows = joined_fields(window.frames, roster)
        rows = rows.filter(pl.col("time").is_between(window.start, window.end, closed="left"))
        rows, waiting = pl.concat([*waiting, rows], how="diagonal"), []
        if not window.is_last:
            counts = rows.group_by("series").len().with_columns(roster.column("gpu_id"))
            few = counts.filter(pl.col("len").max().over("gpu_id") < timeline.POLLS_FOR_A_STEP)
            waits = pl.col("series").is_in(few["series"].to_list())
            rows, waiting = (
                (rows.filter(~waits), [rows.filter(waits)]) if few.height else (rows, [])
            )
        if rows.height:
            yield polls_of(rows, roster, spool.pod_phases, tally), window.share_done


def _store(
    db: Connection,
    settings: Settings,
    polls: pl.DataFrame,
    roster: Roster,
    lone_ms: int | None,
    today: date,
    receipt: Receipt,
) -> None:
    first, last = polls.select(a=pl.col("time").min(), z=pl.col("time").max()).row(0)
    counted = spans.spans_between(db, polls["gpu_id"].unique(), first - _REACH_MS, last + _REACH_MS)
    polls = timeline.with_steps(polls, counted, lone_ms)
    joined = seams.with_last_polls(polls, counted, roster)
    free = timeline.stretches(joined, counted, lone_ms or MINUTE)
    receipt.covered_hours += free.skipped_ms / HOUR
    receipt.has_lone_snapshots |= polls["step"].has_nulls()
    if "power" in polls.columns:
        unlimited = pl.col("power").is_not_null() & roster.column("limit_w").is_null()
        receipt.lacks_limits |= polls.select(unlimited.any()).item()
    if not free.rows.height:
        return
    lots = ahead(records_of(pieces, settings.zone) for pieces in timeline.by_minute(free.rows))
    spans.rewrite(db, counted, spans.joined([*counted, *seams.spans_of(free.rows, roster)]))
    for records in lots:
        add_records(db, records, roster.places, today)
        receipt.stored_hours += float(records["gpu_ms"].sum()) / HOUR
        unknown = records.filter(pl.col("state") == State.UNKNOWN.value)
        receipt.unknown_hours += float(unknown["gpu_ms"].sum()) / HOUR


def _clear_days(db: Connection, settings: Settings, spool: Spool, roster: Roster) -> int:
    """Forgets each day that the samples touch, for the hosts that they touch it on."""
    hosts_by_day: dict[date, set[str]] = {}
    day = local_time(pl.col("time"), settings.zone).dt.date()
    for frame in (frame for window in spool.windows() for frame in window.frames):
        for touched, number in frame.select(day, "series").unique().iter_rows():
            hosts_by_day.setdefault(touched, set()).add(roster.series[number].host or "")
    cleared = 0
    for touched, hosts in hosts_by_day.items():
        totals = delete(DAY_TOTALS).where(DAY_TOTALS.c.day == touched)
        cleared += db.execute(totals.where(among(db, DAY_TOTALS.c.host, hosts))).rowcount > 0
        start, end = (to_ms(midnight(touched + timedelta(n), settings.zone)) for n in (0, 1))
        overlapping = SPANS.c.end_ms > start, SPANS.c.start_ms < end
        old = spans.spans_where(db, among(db, SPANS.c.host, hosts), *overlapping)
        spans.rewrite(db, old, spans.without(old, start, end))
    return cleared
