"""Reports what each GPU is doing in the latest telemetry."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from enum import Enum, auto
from functools import cache
from math import inf

import polars as pl
from sqlalchemy import select

from gpuwaste.clock import DAY, MINUTE, midnight, to_ms
from gpuwaste.periods import ONE_DAY
from gpuwaste.settings.model import UNALLOCATED
from gpuwaste.store.rows import among
from gpuwaste.telemetry.fields import Caveat
from gpuwaste.telemetry.hosts import PendingRequest
from gpuwaste.usage.costs.prices import Price
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.holders.queue import waiting_at
from gpuwaste.usage.ingest.rollups import local_time
from gpuwaste.usage.reports.data_quality import STALE_AFTER_MS
from gpuwaste.usage.reports.hang_evidence import HiddenBy, awaited_ranks, hidden_by
from gpuwaste.usage.rollups.hosts import facts_of
from gpuwaste.usage.rollups.labels import UNSLICED, Labels
from gpuwaste.usage.rollups.minutes import Flag
from gpuwaste.usage.rollups.spans import LastPoll, latest_polls
from gpuwaste.usage.rollups.states import NEAR_LIMIT, QUIET, WASTED, State, state_thresholds_for
from gpuwaste.usage.rollups.tables import SPANS

_THROTTLED = Flag.THROTTLED_POWER_CAP | Flag.THROTTLED_THERMAL | Flag.THROTTLED_HARDWARE
CURRENT_WITHIN_MS = 50 * MINUTE  # CloudWatch's latest can be that far behind an agent's
_HOLDER = pl.when(pl.col("workload") == "").then("host").otherwise("workload")
_MAY_BE_FREE = (pl.col("state") == State.IDLE.value) & (pl.col("workload") == "")

_Part = tuple[int, int]  # a GPU's ID, and the number of a part of its last poll


class Diagnosis(Enum):
    """A GPU's state, refined by what the readings leave open. The most urgent comes first."""

    STALLED = auto()
    AWAITED = auto()  # quiet, while the other GPUs of its job are stalled
    PARKED = auto()
    IDLE = auto()
    IDLE_OR_PARKED = auto()
    UNSLICED = auto()
    FROZEN = auto()
    CONTRADICTORY = auto()
    ACTIVE_OR_STALLED = auto()
    UNREAD = auto()
    STANDBY = auto()
    LOW_POWER_WORK = auto()
    HELD_BACK = auto()
    VIDEO = auto()
    ACTIVE = auto()


@dataclass(frozen=True)
class GpuReading:
    """The latest reading of one GPU, MIG slice or tenant, with the state that was stored for it."""

    gpu_id: int
    at: int
    until: int
    host: str
    slot: str
    workload: str
    team: str
    labels: Labels
    state: State
    is_standby: bool
    share: float
    price: Price | None
    figures: Mapping[str, float]  # only those that were read
    flags: Flag
    is_cordoned: bool = False
    is_awaited: bool = False

    @property
    def is_wasted(self) -> bool:
        return self.state in WASTED and not self.is_standby

    @property
    def is_free(self) -> bool:
        is_held = self.workload or self.labels.user or self.is_standby or self.is_awaited
        is_empty = self.state == State.IDLE and "memory_used" in self.figures  # unread is not empty
        return is_empty and not is_held and not self.unavailable_reason

    @property
    def unavailable_reason(self) -> str | None:
        """The reason why the GPU cannot take work, or None if it can."""
        if self.is_cordoned:
            return "cordoned"
        if xid := self.figures.get("xid"):
            return f"XID {xid:.0f}"
        if Caveat.NOT_LAUNCHED in self.labels.caveats:
            return "reserved, and not launched"
        return "not in any MIG slice" if self.labels.mig_profile == UNSLICED else None

    def is_in(self, scope: Scope) -> bool:
        purchases = (self.price.kind, self.price.purchase) if self.price else ()
        return (
            scope.team in (None, self.team)
            and scope.host in (None, self.host)
            and scope.workload in (None, self.workload)
            and (not scope.gpu or scope.gpu.id == self.gpu_id)
            and scope.purchase in (None, *purchases)
            and scope.covers(self.labels)
        )

    @property
    def usd_per_hour(self) -> float:
        return self.price.usd * self.share if self.price else 0

    @property
    def diagnosis(self) -> Diagnosis:
        if self.is_standby:
            return Diagnosis.STANDBY
        if self.labels.mig_profile == UNSLICED:
            return Diagnosis.UNSLICED
        if self.is_awaited:
            return Diagnosis.AWAITED
        if Flag.FROZEN in self.flags:
            return Diagnosis.FROZEN
        if self.state == State.UNKNOWN:
            return Diagnosis.CONTRADICTORY if "utilization" in self.figures else Diagnosis.UNREAD
        if self.state == State.IDLE and "memory_used" not in self.figures:
            return Diagnosis.IDLE_OR_PARKED
        return self._kind_of_active() if self.state == State.ACTIVE else Diagnosis[self.state.name]

    @property
    def has_memory_activity(self) -> bool:
        return "memory_activity" in self.figures or "dram" in self.figures

    @property
    def hang_hidden_by(self) -> HiddenBy | None:
        return hidden_by(self.labels, "power" in self.figures, self.has_memory_activity)

    def _kind_of_active(self) -> Diagnosis:
        rule, read = self.labels.rule, self.figures.get
        if read("video", 0) >= rule.quiet_below:
            return Diagnosis.VIDEO
        if read("utilization", 0) < rule.stalled_from:
            return Diagnosis.ACTIVE
        moves_memory = read("memory_activity", 0) >= (rule.memory_activity_from or inf) or read(
            "dram", 0
        ) >= (rule.dram_activity_from or inf)
        if self.labels.mig_profile or not rule.limit_w or "power" not in self.figures:
            return Diagnosis.ACTIVE if moves_memory else Diagnosis.ACTIVE_OR_STALLED
        if self.figures["power"] > max(rule.stalled_up_to_w or 0, rule.spinning_up_to_w or 0):
            return Diagnosis.ACTIVE
        if self.flags & _THROTTLED or read("power_share", 0) >= NEAR_LIMIT * 100:
            return Diagnosis.HELD_BACK
        return Diagnosis.LOW_POWER_WORK if moves_memory else Diagnosis.ACTIVE_OR_STALLED


@dataclass(frozen=True)
class CurrentState:
    """The latest readings of a scope's GPUs, and the free GPUs that its team could take."""

    scope: Scope
    readings: list[GpuReading] = field(default_factory=list)
    free_elsewhere: list[GpuReading] = field(default_factory=list)  # unallocated
    silent_gpus: int = 0
    age_ms: float | None = None
    waiting: list[PendingRequest] = field(default_factory=list)  # the longest wait first
    at_ms: int = 0
    # The holders that `max_holders` left out of the readings, and their GPUs.
    more_holders: int = 0
    more_gpus: float = 0

    @property
    def free(self) -> list[GpuReading]:
        return [*(reading for reading in self.readings if reading.is_free), *self.free_elsewhere]

    @property
    def is_stale(self) -> bool:
        return (self.age_ms or 0) >= STALE_AFTER_MS

    @property
    def is_simulated(self) -> bool:
        readings = *self.readings, *self.free_elsewhere
        return any(Caveat.SIMULATED in reading.labels.caveats for reading in readings)


def current_state(
    session: ReadSession,
    scope: Scope,
    now: datetime,
    hosts: Collection[str] | None = None,
    max_holders: int | None = None,
) -> CurrentState:
    """Return the latest readings of a scope's GPUs.

    A GPU that stopped reporting before the others is counted, but not described. To describe all
    of a large fleet is slow, so it can be limited to some `hosts`, or to the GPUs that may be free
    and those of the `max_holders` largest holders.
    """
    known = session.days_with_data(Scope(scope.team)) or session.days_with_data()
    if not known:
        return CurrentState(scope)
    since = to_ms(midnight(known.last_day - ONE_DAY, session.settings.zone))
    fleet = _polls(session, since, hosts=hosts)
    if fleet.is_empty():
        return CurrentState(scope)
    of_team = fleet.filter(team=scope.team) if scope.team else fleet
    times = (of_team if of_team.height else fleet)["at"]
    latest = min(int(times.sort()[-1]), to_ms(now))  # a clock may run ahead
    is_current = pl.col("until") >= latest - CURRENT_WITHIN_MS
    current = of_team.filter(is_current)
    recent = _within(session, of_team.filter(pl.col("until") >= latest - DAY), scope)
    shown = recent.filter(is_current, pl.col("host").is_in(hosts) if hosts is not None else True)
    shown, more = _largest_holders(session, shown, max_holders)
    unallocated = fleet.filter(is_current, _MAY_BE_FREE, team=UNALLOCATED)
    takes_them = scope.team not in (None, UNALLOCATED)
    elsewhere = _described(session, _within(session, unallocated, scope)) if takes_them else []
    return CurrentState(
        scope=scope,
        readings=_described(session, shown, _awaited(session, current, shown)),
        free_elsewhere=[reading for reading in elsewhere if reading.is_free],
        silent_gpus=recent.join(current, "gpu_id", "anti")["gpu_id"].n_unique(),
        age_ms=max(to_ms(now) - latest, 0),
        waiting=[
            request
            for request in waiting_at(session.db, latest)
            if _waits_in(session, request, scope, known.last_day)
        ],
        at_ms=latest,
        more_holders=more.height,
        more_gpus=float(more["share"].sum()),
    )


def _within(session: ReadSession, polls: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    """Return the polls that fit the scope, whatever its team is."""
    polls = polls.filter(session.is_within(scope))
    polls = polls.filter(gpu_id=scope.gpu.id) if scope.gpu else polls
    if not scope.purchase:
        return polls
    prices = (reading.price for reading in _described(session, polls))
    fits = [bool(price and scope.purchase in (price.kind, price.purchase)) for price in prices]
    return polls.filter(pl.Series(fits, dtype=pl.Boolean))


def _largest_holders(
    session: ReadSession, polls: pl.DataFrame, count: int | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the polls of the largest holders and of any with a free GPU, and the other holders."""
    if count is None:
        return polls, polls.clear()
    clusters = {n: session.labels[n].cluster or "" for n in polls["label_set_id"].unique()}
    polls = polls.with_columns(
        holder=_HOLDER,
        cluster=pl.col("label_set_id").replace_strict(clusters, default="", return_dtype=pl.String),
    )
    key = ["team", "holder", "cluster"]
    holders = polls.group_by(key).agg(pl.col("share").sum(), may_be_free=_MAY_BE_FREE.any())
    ranked = holders.filter(may_be_free=False).sort("share", *key, descending=[True, *[False] * 3])
    return polls.join(ranked[count:], key, "anti", maintain_order="left"), ranked[count:]


def _waits_in(session: ReadSession, request: PendingRequest, scope: Scope, day: date) -> bool:
    """True if a request is the scope's. One that names no type of GPU could take any model."""
    names = {name: getattr(request, name) for name in ("namespace", "user", "slurm_account")}
    labels = Labels(state_thresholds_for(None, None, session.settings), **names)
    labels = replace(labels, cluster=request.cluster)
    return (
        scope.team in (None, session.owner(labels, "", request.workload, day))
        and scope.workload in (None, request.workload)
        and replace(scope, gpu_model=None).covers(labels)
        and (not scope.gpu_model or request.takes(scope.gpu_model))
    )


def last_readings(session: ReadSession, today: date, since_ms: int = 0) -> list[GpuReading]:
    """Return the last reading of every GPU that has reported since then, at today's prices."""
    polls = _polls(session, since_ms, today)
    return _described(session, polls, _awaited(session, polls, polls))


def empty_gpus(session: ReadSession, today: date, since_ms: int) -> list[GpuReading]:
    """Return the GPUs that were free in their last reading since then, but for any cordon."""
    polls = _polls(session, since_ms, today)
    unheld = polls.filter(_MAY_BE_FREE)
    readings = _described(session, unheld, _awaited(session, polls, unheld))
    return [reading for reading in readings if replace(reading, is_cordoned=False).is_free]


def _awaited(session: ReadSession, polls: pl.DataFrame, wanted: pl.DataFrame) -> set[_Part]:
    """Return the GPUs that a stalled job probably waits for, in the jobs of the `wanted` polls.

    The GPUs of a host that names no holder are taken as one job.
    """
    stalled = polls.filter(state=State.STALLED.value).select(_HOLDER).to_series()
    holders = set(stalled) and set(stalled).intersection(wanted.select(_HOLDER).to_series())
    jobs: dict[object, dict[State, list[_Part]]] = defaultdict(lambda: defaultdict(list))
    for gpu in polls.filter(_HOLDER.is_in(holders)).iter_rows(named=True) if holders else ():
        labels, workload = session.labels[gpu["label_set_id"]], gpu["workload"]
        is_replica, state = labels.has_independent_pods, State(gpu["state"])
        is_standby = state in QUIET and gpu["is_standby"]
        if not (labels.vacant or is_standby or (is_replica and labels.holder_gpus == 1)):
            host = gpu["host"] if is_replica or not workload else None
            job = jobs[labels.cluster, workload, host, labels.user]
            job[state].append((gpu["gpu_id"], gpu["part"]))
    return {
        part
        for job in jobs.values()
        if not job[State.ACTIVE]
        for part in awaited_ranks(len(job[State.STALLED]), job[State.PARKED], job[State.IDLE])
    }


def _polls(
    session: ReadSession,
    since_ms: int,
    day: date | None = None,
    hosts: Collection[str] | None = None,
) -> pl.DataFrame:
    """Return `latest_polls`, with the owners of that `day` or of their own.

    Beside any `hosts`, it has the GPU that reported last, which shows how fresh the telemetry is.
    """
    newest = select(SPANS.c.gpu_id).order_by(SPANS.c.end_ms.desc()).limit(1).scalar_subquery()
    is_wanted = among(session.db, SPANS.c.host, hosts or ()) | (SPANS.c.gpu_id == newest)
    polls = latest_polls(session.db, since_ms, *([] if hosts is None else [is_wanted]))
    gone = set(polls["label_set_id"].unique()) - session.labels.keys()
    own_day = local_time(pl.col("at"), session.settings.zone).dt.date()
    polls = polls.filter(~pl.col("label_set_id").is_in(gone))
    return session.with_owners(polls.with_columns(day=pl.lit(day) if day else own_day))


def _described(
    session: ReadSession, polls: pl.DataFrame, awaited: Collection[_Part] = ()
) -> list[GpuReading]:
    """Return the whole reading of each of the polls, with its price."""
    if polls.is_empty():
        return []
    session.load_bill(polls)
    hosts = set(polls["host"])
    cordoned = {name for name, facts in facts_of(session.db, hosts).items() if facts.cordoned}
    price_of = cache(session.prices.price)
    readings = []
    columns = "gpu_id", "until", "last_poll", "part", "day", "team", "is_standby"
    for gpu_id, until, text, number, day, team, is_standby in polls.select(columns).iter_rows():
        poll = LastPoll.from_json(text)
        part = poll.parts[number]
        key, state = part.key, State(part.state)
        labels = session.labels[key.label_set_id]
        reading = GpuReading(
            gpu_id=gpu_id,
            at=poll.at,
            until=until,
            host=key.host,
            slot=part.slot.partition(".")[0] if labels.mig_profile == UNSLICED else part.slot,
            workload=key.workload,
            team=team,
            labels=labels,
            state=state,
            is_standby=state in QUIET and is_standby,
            share=part.share,
            price=price_of(labels, day, key.host),
            figures=part.figures,
            flags=Flag(part.flags),
            is_cordoned=key.host in cordoned,
            is_awaited=(gpu_id, number) in awaited,
        )
        readings.append(reading)
    return readings
