"""Finds whole runs of workloads, from start to end, with what each cost."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import Enum, auto

import polars as pl
from sqlalchemy import ColumnElement, func, select, true

from gpuwaste.clock import HOUR, MINUTE, from_ms, to_ms
from gpuwaste.periods import ONE_DAY, Period, all_time
from gpuwaste.store.rows import among, frame_of
from gpuwaste.telemetry.fields import Caveat
from gpuwaste.telemetry.slurm_job import SlurmJob
from gpuwaste.telemetry.workloads import slurm_job_id
from gpuwaste.usage.costs.figures import UsageSummary, mean_gpus_held, summarize, with_amounts
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.holders.aliases import ALIASES
from gpuwaste.usage.holders.jobs import JOBS, jobs_where
from gpuwaste.usage.reports.current import CURRENT_WITHIN_MS
from gpuwaste.usage.reports.presence import are_off, have_reported_since
from gpuwaste.usage.reports.waste import models_in, with_waster_names
from gpuwaste.usage.rollups.day_versions import day_versions_between
from gpuwaste.usage.rollups.measures import GPU_SECONDS
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPU_HOURS

MAX_RUNS = 10
NEW_RUN_AFTER_MS = HOUR  # without the workload
_SUBJECT = ["subject", "is_workload", "cluster"]


class RunState(Enum):
    """Whether a run goes on."""

    RUNNING = auto()
    ENDED = auto()  # its hosts report without it, or are off
    SILENT = auto()  # its hosts stopped reporting, so it may have ended or lost its exporter


@dataclass(frozen=True)
class Owner:
    """The names by which one person is found in the telemetry."""

    names: frozenset[str]  # of users, e-mail addresses and workloads, in lower case
    disowned: frozenset[str] = frozenset()  # workloads that they say are not theirs


@dataclass(frozen=True)
class Run:
    """An unbroken stretch of one workload, or of a person's processes on one host."""

    name: str
    cluster: str
    is_workload: bool
    state: RunState
    first_ms: int
    last_ms: int
    gpus: float  # held on average
    gpu_model: str | None  # None if it had several
    figures: UsageSummary
    is_simulated: bool
    job: SlurmJob | None
    hosts: set[str]  # at its end


@dataclass(frozen=True)
class Runs:
    """The latest runs that touch a period, each in full, and the usage within that period."""

    latest: list[Run]  # the latest first
    in_period: UsageSummary


def runs(
    session: ReadSession, scope: Scope, period: Period, owner: Owner | None, now: datetime
) -> Runs:
    only = _owned_by(session, owner) if owner else true()
    recent = with_waster_names(session.usage(period, scope, only))
    first_ms, last_ms = pl.col("first_ms").min(), pl.col("last_ms").max()
    subjects = recent.rows.group_by(_SUBJECT).agg(last_ms).top_k(MAX_RUNS, by="last_ms")
    names, totals = set(subjects["subject"]), DAY_TOTALS.c
    is_named = totals.workload.in_(names) | ((totals.workload == "") & totals.host.in_(names))
    whole = with_waster_names(session.usage(all_time(period.zone), scope, only, is_named))
    whole = replace(whole, rows=with_amounts(whole.rows))  # once, for all of the runs
    gap = pl.col("first_ms") - pl.col("last_ms").cum_max().shift()
    number = (gap >= NEW_RUN_AFTER_MS).fill_null(False).cum_sum().over(_SUBJECT)
    spans = (
        _stretches(session, whole.rows)
        .sort("first_ms")
        .with_columns(run=number)
        .with_columns(is_shared=pl.col("run").n_unique().over("id") > 1)
        .group_by(*_SUBJECT, "run")
        .agg("id", first_ms, last_ms, pl.col("is_shared").any())
        .filter(pl.col("last_ms") > to_ms(period.start), pl.col("first_ms") < to_ms(period.end))
        .sort("last_ms", "subject", descending=[True, False])
        .head(MAX_RUNS)
    )
    latest = []
    positions = {number: row for row, number in enumerate(whole.rows["id"])}
    for ids, first, last, is_shared in spans.select(
        "id", "first_ms", "last_ms", "is_shared"
    ).rows():
        usage = replace(whole, rows=whole.rows[sorted({positions[number] for number in ids})])
        if is_shared:  # another run has a part of one of its days
            span = Period(from_ms(first // MINUTE * MINUTE), from_ms(last), period.zone, "")
            usage = with_waster_names(session.usage(span, scope, among(session.db, totals.id, ids)))
        latest.append(_run(session, usage, to_ms(now)))
    return Runs(latest, summarize(recent))


def _stretches(session: ReadSession, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the day totals' times. One with a long hole comes as its hours, if those are kept."""
    span_ms = pl.col("last_ms") - pl.col("first_ms")
    held_ms = GPU_SECONDS * 1000 / pl.col("gpu_ids").list.len()
    holed = among(
        session.db,
        GPU_HOURS.c.day_total_id,
        rows.filter(span_ms - held_ms >= NEW_RUN_AFTER_MS)["id"],
    )
    query = select(GPU_HOURS.c.day_total_id, GPU_HOURS.c.hour_ms).where(holed).distinct()
    hours = frame_of(session.db, query, pl.Schema({"id": pl.Int64, "hour": pl.Int64}))
    return rows.join(hours, "id", "left").select(
        "id",
        *_SUBJECT,
        first_ms=pl.max_horizontal("first_ms", "hour"),
        last_ms=pl.min_horizontal("last_ms", pl.col("hour") + HOUR),
    )


def _owned_by(session: ReadSession, owner: Owner) -> ColumnElement[bool]:
    people = session.label_index.by_person.items()
    ids = [number for name, theirs in people if name.lower() in owner.names for number in theirs]
    aliased = select(ALIASES.c.workload).where(func.lower(ALIASES.c.alias).in_(owner.names))
    capitalized = (name for name in _with_capitals(session) if name.lower() in owner.names)
    workload = DAY_TOTALS.c.workload
    is_named = workload.in_([*owner.names, *capitalized, *session.db.scalars(aliased)])

    is_theirs = among(session.db, DAY_TOTALS.c.label_set_id, ids) | is_named
    return is_theirs & workload.not_in(owner.disowned)


def _with_capitals(session: ReadSession) -> set[str]:
    """Return the few workloads whose names have capital letters.

    An owner's names are in lower case, and comparing with `lower(workload)` could use no index.
    """
    db, totals = session.db, DAY_TOTALS.c
    names = select(totals.workload).where(totals.workload != func.lower(totals.workload)).distinct()
    latest = db.scalar(select(func.max(totals.day))) or date.max
    versions = day_versions_between(db, date.min, latest - ONE_DAY)
    past = session.cache.get(_with_capitals, versions, lambda: set(db.scalars(names)))
    return past.union(db.scalars(names.where(totals.day == latest)))


def _run(session: ReadSession, usage: Usage, now_ms: int) -> Run:
    name, is_workload, cluster = (usage.rows[column][0] for column in _SUBJECT)
    figures, models = summarize(usage), models_in(usage)
    first_ms, last_ms = int(figures.first_ms or 0), int(figures.last_ms or 0)
    ends = zip(usage.rows["host"], usage.rows["last_ms"], strict=True)
    hosts = {host for host, end_ms in ends if end_ms > last_ms - 15 * MINUTE}
    job_id, during = slurm_job_id(name), (JOBS.c.start_ms < last_ms, JOBS.c.end_ms >= first_ms)
    jobs = jobs_where(session.db, JOBS.c.group_id == job_id, *during) if job_id else []
    return Run(
        name=name,
        cluster=cluster,
        is_workload=is_workload,
        state=_state(session, hosts, last_ms, now_ms),
        first_ms=first_ms,
        last_ms=last_ms,
        gpus=min(figures.gpus, mean_gpus_held(usage)),
        gpu_model=models[0] if len(models) == 1 else None,
        figures=figures,
        is_simulated=any(Caveat.SIMULATED in labels.caveats for labels in usage.labels_used),
        job=max(jobs, key=lambda job: job.end_ms, default=None),
        hosts=hosts,
    )


def _state(session: ReadSession, hosts: Collection[str], last_ms: int, now_ms: int) -> RunState:
    db = session.db
    if have_reported_since(db, hosts, last_ms) or are_off(db, hosts, last_ms, now_ms):
        return RunState.ENDED
    return RunState.RUNNING if now_ms - last_ms <= CURRENT_WITHIN_MS else RunState.SILENT
