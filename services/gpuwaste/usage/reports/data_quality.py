"""Measures how far a report can be trusted: its coverage, age, caveats and blind spots."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import polars as pl
from sqlalchemy import exists, select

from gpuwaste.catalog.machines import find_machine
from gpuwaste.clock import HOUR, MINUTE, to_ms
from gpuwaste.periods import EARLIEST, ONE_DAY, Period
from gpuwaste.telemetry.fields import Caveat
from gpuwaste.telemetry.hosts import HostFacts
from gpuwaste.telemetry.slurm_job import node_name
from gpuwaste.usage.collection.tables import CURSORS
from gpuwaste.usage.costs.figures import time_held
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.reports.hang_evidence import (
    HiddenBy,
    hidden_hangs,
    hours_stalled_by_power_alone,
)
from gpuwaste.usage.reports.presence import SeenGpu, early_leavers, gpus_seen
from gpuwaste.usage.rollups.day_versions import DAY_VERSIONS
from gpuwaste.usage.rollups.hosts import HOSTS, labels_of, present_gpu_nodes
from gpuwaste.usage.rollups.spans import latest_end
from gpuwaste.usage.rollups.tables import DAY_TOTALS

SILENT_MS = 2 * HOUR
STALE_AFTER_MS = HOUR
POD_LABEL_LINGERS_MS = 30 * MINUTE


@dataclass(frozen=True)
class BlindSpot:
    """A running GPU instance that no source has metrics for.

    It costs money, but is never called idle.
    """

    instance_id: str  # or the name of a node
    instance_type: str
    team: str
    usd_per_hour: float | None


def blind_spots(session: ReadSession, scope: Scope, now: datetime) -> list[BlindSpot]:
    """Return the blind spots of a team or the fleet, the most expensive first.

    A narrower scope has none, because it selects by telemetry, which blind spots lack.
    """
    if scope.is_narrower_than_team:
        return []
    now_ms, types = to_ms(now), {source.type for source in session.settings.sources}
    # With no inventory to renew it, what ran when it was last read says nothing of now.
    running = session.gpu_instances if "aws" in types else {}
    nodes = present_gpu_nodes(session.db, now_ms) if "prometheus" in types else {}
    running = running | {name: f for name, f in nodes.items() if f.instance_id not in running}
    if not running:
        return []
    table = DAY_TOTALS.c
    recent = table.day >= (now - timedelta(days=2)).date(), table.last_ms >= now_ms - SILENT_MS
    reporting = select(table.host).where(*recent).distinct()
    ids = select(HOSTS.c.instance_id).where(HOSTS.c.name.in_(reporting))
    hosts = set(session.db.scalars(reporting))
    watched = {*hosts, *map(node_name, hosts), *session.db.scalars(ids)} - {None}
    found = (
        _blind_spot(session, name, facts, now)
        for name, facts in running.items()
        if watched.isdisjoint((name, node_name(name), facts.instance_id))
    )
    in_scope = [spot for spot in found if scope.team in (None, spot.team)]
    return sorted(in_scope, key=lambda spot: (-(spot.usd_per_hour or 0), spot.instance_id))


def _blind_spot(session: ReadSession, name: str, facts: HostFacts, now: datetime) -> BlindSpot:
    instance = find_machine(facts.instance_type)
    today = now.astimezone(session.settings.zone).date()
    labels = labels_of(facts, session.settings)
    price = session.prices.price(labels, today, name)
    gpus = instance.devices if instance else facts.allocatable_gpus
    usd = price.usd * gpus if price and gpus else None
    return BlindSpot(name, facts.instance_type or "", session.owner(labels, name, "", today), usd)


@dataclass(frozen=True)
class DataQuality:
    """How complete and how fresh the telemetry behind a report is."""

    coverage: float | None
    age_ms: float | None  # of these GPUs' latest telemetry
    mean_gpus: float  # held at a time
    silent_gpus: int  # that stopped reporting while their hosts ran on
    vanished_gpus: int  # whose hosts stopped reporting, for no known reason
    is_stale: bool  # the period runs on, and the telemetry has stopped
    failing_sources: int
    blind_spots: list[BlindSpot]
    price_bases: list[str]
    caveats: set[str]
    hours_after_pods: float  # idle, and perhaps after their pod had finished
    hours_stalled_by_power_alone: float
    hidden_hangs: dict[HiddenBy, set[str]]  # GPU models


@dataclass
class UsageFacts:
    """What the quality of some usage rests on. Each part of a long period is added in turn."""

    gpu_ids: set[int] = field(default_factory=set)
    gpu_ms: float = 0
    held_ms: float = 0  # between each day's first and last sample
    price_bases: set[str] = field(default_factory=set)
    caveats: set[str] = field(default_factory=set)
    unsure_pods: list[pl.DataFrame] = field(default_factory=list)  # which may have ended
    hours_stalled_by_power_alone: float = 0
    hidden_hangs: dict[HiddenBy, set[str]] = field(default_factory=dict)

    def add(self, usage: Usage) -> None:
        held = time_held(usage.rows)
        caveats = {each for labels in usage.labels_without_holders for each in labels.all_caveats}
        self.gpu_ids.update(usage.gpu_ids)
        self.gpu_ms += float(held["gpu_ms"].sum())
        self.held_ms += float(held["held_ms"].sum())
        self.price_bases.update(price.basis for price in usage.prices_used)
        self.caveats |= caveats
        if Caveat.POD_MAY_HAVE_ENDED in caveats:
            self.unsure_pods.append(_pods_that_may_have_ended(usage))
        self.hours_stalled_by_power_alone += hours_stalled_by_power_alone(usage)
        for cause, models in hidden_hangs(usage).items():
            self.hidden_hangs.setdefault(cause, set()).update(models)


def data_quality_of(
    session: ReadSession, facts: UsageFacts, scope: Scope, period: Period, now: datetime
) -> DataQuality:
    """Return the quality of the data behind some usage.

    Coverage is the share of the period so far that the telemetry spans, times the share that each
    GPU reported for between its own first and last sample. So a hole lowers it, and a node that was
    rented for only an hour does not.
    """
    start, end = _so_far(period, now)
    seen = gpus_seen(session, facts.gpu_ids, start, end)
    coverage, mean_gpus = None, facts.gpu_ms / facts.held_ms if facts.held_ms else 0
    if seen:
        covered_ms = _covered_ms(seen)
        coverage = covered_ms / (end - start)
        # A hole in all of the telemetry is no time without GPUs.
        mean_gpus = max(mean_gpus, facts.gpu_ms / max(covered_ms, *(g.reported_ms for g in seen)))
    silent, vanished = early_leavers(session, seen)
    is_open, hidden = to_ms(period.end) >= to_ms(now), facts.hidden_hangs
    if is_open and seen:
        latest: int | None = max(gpu.last_ms for gpu in seen)
    else:
        latest = latest_end(session.db, facts.gpu_ids)
    age = None if latest is None else max(to_ms(now) - latest, 0)
    return DataQuality(
        is_stale=is_open and age is not None and age >= STALE_AFTER_MS,
        failing_sources=failing_sources(session),
        blind_spots=blind_spots(session, scope, now) if is_open else [],
        coverage=coverage,
        age_ms=age,
        mean_gpus=mean_gpus,
        silent_gpus=silent,
        vanished_gpus=vanished,
        price_bases=sorted(facts.price_bases),
        caveats=facts.caveats,
        hours_after_pods=_hours_after_pods(facts.unsure_pods),
        hours_stalled_by_power_alone=facts.hours_stalled_by_power_alone,
        hidden_hangs={cause: hidden[cause] for cause in HiddenBy if cause in hidden},
    )


def coverage_of(session: ReadSession, usage: Usage, now: datetime) -> float | None:
    start, end = _so_far(usage.period, now)
    seen = gpus_seen(session, usage.gpu_ids, start, end)
    return _covered_ms(seen) / (end - start) if seen else None


def _so_far(period: Period, now: datetime) -> tuple[int, int]:
    start = to_ms(period.start)
    return start, min(to_ms(period.end), max(to_ms(now), start + 1))


def _covered_ms(seen: list[SeenGpu]) -> float:
    span = max(gpu.last_ms for gpu in seen) - min(gpu.first_ms for gpu in seen)
    return (
        span
        * sum(gpu.reported_ms for gpu in seen)
        / sum(gpu.last_ms - gpu.first_ms for gpu in seen)
    )


def missing_days(session: ReadSession, period: Period, now: datetime) -> list[date]:
    """Return the period's days before today on which the whole fleet has no telemetry."""
    day = DAY_VERSIONS.c.day
    has_totals = exists().where(DAY_TOTALS.c.day == day)
    query = select(day).where(day.between(period.first_day, period.last_day), has_totals)
    stored = set(session.db.scalars(query))
    is_open_ended = period.first_day <= EARLIEST.date()
    first = min(stored, default=period.last_day) if is_open_ended else period.first_day
    last = min(period.last_day, now.astimezone(period.zone).date() - ONE_DAY)
    wanted = (first + timedelta(n) for n in range((last - first).days + 1))
    return [each for each in wanted if each not in stored]


def failing_sources(session: ReadSession) -> int:
    """Return the number of sources in the settings whose last fetch failed."""
    failing = select(CURSORS.c.source).where(CURSORS.c.failing_since_ms.is_not(None))
    named = {name for source in session.settings.sources for name in source.names}
    return len(named.intersection(session.db.scalars(failing)))


def _pods_that_may_have_ended(usage: Usage) -> pl.DataFrame:
    """Return the idle time and the last moments of the pods whose phase is unknown."""
    labels, ids = usage.label_index.without_holders, usage.rows["label_set_id"].unique()
    unsure = [number for number in ids if Caveat.POD_MAY_HAVE_ENDED in labels[number].caveats]
    rows = usage.rows.filter(pl.col("label_set_id").is_in(unsure) & ~pl.col("is_standby"))
    return _by_pod(rows.with_columns(gpus=pl.col("gpu_ids").list.len()))


def _by_pod(rows: pl.DataFrame) -> pl.DataFrame:
    highest = pl.col("last_ms", "last_in_use_ms", "gpus").max()
    return rows.group_by("host", "workload").agg(pl.col("idle_s").sum(), highest)


def _hours_after_pods(pods: Sequence[pl.DataFrame]) -> float:
    """Return the idle GPU-hours that follow those pods' last activity.

    The exporter may only have left a pod's label behind.
    """
    if not pods:
        return 0.0
    trailing_ms = (pl.col("last_ms") - pl.col("last_in_use_ms")).fill_null(0)
    after_ms = trailing_ms.clip(upper_bound=POD_LABEL_LINGERS_MS) * pl.col("gpus")
    idle_ms = pl.min_horizontal(pl.col("idle_s") * 1000, after_ms).sum()
    return float(_by_pod(pl.concat(pods)).select(idle_ms).item()) / HOUR
