"""Finds whole runs of workloads, from start to end, with what each cost."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

import polars as pl
from sqlalchemy import ColumnElement, func, select, true

from gpuwaste.clock import HOUR, MINUTE, from_ms, to_ms
from gpuwaste.periods import Period, all_time
from gpuwaste.store.rows import among, frame_of
from gpuwaste.telemetry.fields import Caveat
from gpuwaste.telemetry.slurm_job import SlurmJob
from gpuwaste.telemetry.workloads import slurm_job_id
from gpuwaste.usage.costs.figures import (
    UsageSummary,
    mean_gpus_held,
    summarize,
    summarize_by,
)
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.holders.aliases import ALIASES
from gpuwaste.usage.holders.jobs import JOBS, jobs_where
from gpuwaste.usage.reports.current import CURRENT_WITHIN_MS
from gpuwaste.usage.reports.names import workloads_with_capitals
from gpuwaste.usage.reports.presence import are_off, have_reported_since, last_reports
from gpuwaste.usage.reports.subjects import SUBJECT, is_subject_among, with_subjects
from gpuwaste.usage.rollups.measures import GPU_SECONDS
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPU_HOURS

MAX_RUNS = 10
NEW_RUN_AFTER_MS = HOUR  # without the workload
_LAST_MS = pl.col("last_ms").max()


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
    recent = with_subjects(session.usage(period, scope, only))
    subjects = recent.rows.group_by(SUBJECT).agg(_LAST_MS).top_k(MAX_RUNS, by="last_ms")
    is_named = is_subject_among(set(subjects["subject"]))
    whole = with_subjects(session.usage(all_time(period.zone), scope, only, is_named))
    spans = _latest_spans(session, whole.rows, period).with_row_index("run")
    ids = spans.filter(is_shared=False).select("run", "id").explode("id").unique()
    parts = [whole.rows.join(ids, "id", maintain_order="left")]
    # A run that shares a day with another has only its own minutes of that day.
    for span in spans.filter("is_shared").iter_rows(named=True):
        start, end = from_ms(span["first_ms"] // MINUTE * MINUTE), from_ms(span["last_ms"])
        is_its = among(session.db, DAY_TOTALS.c.id, span["id"])
        own = with_subjects(session.usage(Period(start, end, period.zone, ""), scope, is_its))
        parts.append(own.rows.with_columns(run=pl.lit(span["run"], pl.UInt32)))
    numbered = replace(whole, rows=pl.concat(parts))
    return Runs(list(_described(session, numbered, to_ms(now))), summarize(recent))


def _latest_spans(session: ReadSession, rows: pl.DataFrame, period: Period) -> pl.DataFrame:
    """Return the times and day totals of the last runs that touch the period, the latest first."""
    gap = pl.col("first_ms") - pl.col("last_ms").cum_max().shift()
    number = (gap >= NEW_RUN_AFTER_MS).fill_null(False).cum_sum().over(SUBJECT)
    return (
        _stretches(session, rows)
        .lazy()
        .sort("first_ms")
        .with_columns(number=number)
        .with_columns(is_shared=pl.col("number").n_unique().over("id") > 1)
        .group_by(*SUBJECT, "number")
        .agg("id", pl.col("first_ms").min(), _LAST_MS, pl.col("is_shared").any())
        .filter(pl.col("last_ms") > to_ms(period.start), pl.col("first_ms") < to_ms(period.end))
        .sort("last_ms", "subject", descending=[True, False])
        .head(MAX_RUNS)
        .collect()
    )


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
        *SUBJECT,
        first_ms=pl.max_horizontal("first_ms", "hour"),
        last_ms=pl.min_horizontal("last_ms", pl.col("hour") + HOUR),
    )


def _owned_by(session: ReadSession, owner: Owner) -> ColumnElement[bool]:
    people = session.label_index.by_person.items()
    ids = [number for name, theirs in people if name.lower() in owner.names for number in theirs]
    aliased = select(ALIASES.c.workload).where(func.lower(ALIASES.c.alias).in_(owner.names))
    # An owner's names are in lower case, and comparing with `lower(workload)` could use no index.
    capitalized = (name for name in workloads_with_capitals(session) if name.lower() in owner.names)
    workload = DAY_TOTALS.c.workload
    is_named = workload.in_([*owner.names, *capitalized, *session.db.scalars(aliased)])

    is_theirs = among(session.db, DAY_TOTALS.c.label_set_id, ids) | is_named
    return is_theirs & workload.not_in(owner.disowned)


def _described(session: ReadSession, usage: Usage, now_ms: int) -> Iterator[Run]:
    """Yield a Run for each number in the `run` column of some usage, in that order."""
    at_end = pl.col("host").filter(pl.col("last_ms") > _LAST_MS - 15 * MINUTE).unique()
    about = usage.rows.group_by("run").agg(
        pl.col(SUBJECT).first(), pl.col("label_set_id").unique(), hosts=at_end
    )
    held, summaries = mean_gpus_held(usage.rows, ["run"]), summarize_by(usage, ["run"])
    reports = last_reports(session.db, set(about["hosts"].explode().drop_nulls()))
    for row in about.join(held, "run").sort("run").iter_rows(named=True):
        figures, hosts = summaries[row["run"],], set(row["hosts"])
        first_ms, last_ms = int(figures.first_ms or 0), int(figures.last_ms or 0)
        labels = [usage.labels[number] for number in row["label_set_id"]]
        models = {each.gpu_model or "" for each in labels}
        yield Run(
            name=row["subject"],
            cluster=row["cluster"],
            is_workload=row["is_workload"],
            state=_state(session, reports, hosts, last_ms, now_ms),
            first_ms=first_ms,
            last_ms=last_ms,
            gpus=min(figures.gpus, row["gpus"]),
            gpu_model=models.pop() if len(models) == 1 else None,
            figures=figures,
            is_simulated=any(Caveat.SIMULATED in each.caveats for each in labels),
            job=_slurm_job(session, row["subject"], first_ms, last_ms),
            hosts=hosts,
        )


def _slurm_job(session: ReadSession, name: str, first_ms: int, last_ms: int) -> SlurmJob | None:
    job_id, during = slurm_job_id(name), (JOBS.c.start_ms < last_ms, JOBS.c.end_ms >= first_ms)
    jobs = jobs_where(session.db, JOBS.c.group_id == job_id, *during) if job_id else []
    return max(jobs, key=lambda job: job.end_ms, default=None)


def _state(
    session: ReadSession, reports: Mapping[str, int], hosts: set[str], last_ms: int, now_ms: int
) -> RunState:
    if have_reported_since(reports, hosts, last_ms) or are_off(session.db, hosts, last_ms, now_ms):
        return RunState.ENDED
    return RunState.RUNNING if now_ms - last_ms <= CURRENT_WITHIN_MS else RunState.SILENT
