"""The profile of one subject: all that a rule can know about it.

The day totals are cheap and always there. The rest is read only if a rule asks for it.
"""

from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import Enum, auto
from functools import cached_property
from typing import TypedDict, cast
from zoneinfo import ZoneInfo

import polars as pl
from sqlalchemy import select

from gpuwaste import formatting as fmt
from gpuwaste.advice.model import (
    MONTH_HOURS,
    CannotTell,
    EstimatedSavings,
    MeasuredWaste,
    Subject,
    SubjectSnapshot,
)
from gpuwaste.advice.subjects.day_totals import SubjectDayTotals
from gpuwaste.advice.subjects.history import NOT_KEPT, DayTotalIds, History, read_history
from gpuwaste.advice.subjects.stalls import StalledMinutes
from gpuwaste.catalog.gpu_scores import WorkKind
from gpuwaste.catalog.gpus import GpuModel, find_gpu
from gpuwaste.catalog.instances import InstanceType, find_instance
from gpuwaste.clock import DAY, HOUR, MINUTE, to_ms
from gpuwaste.hardware.scores import Scores
from gpuwaste.settings.model import RightsizingSettings
from gpuwaste.telemetry.fields import Caveat
from gpuwaste.telemetry.hosts import HostFacts, PendingRequest
from gpuwaste.telemetry.slurm_job import SlurmJob, node_name
from gpuwaste.telemetry.workloads import slurm_job_id
from gpuwaste.usage.costs.prices import Price
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.holders.jobs import JOBS, jobs_between, jobs_where
from gpuwaste.usage.holders.queue import waiting_at
from gpuwaste.usage.reports.current import CURRENT_WITHIN_MS, GpuReading, empty_gpus
from gpuwaste.usage.reports.services import with_cost
from gpuwaste.usage.rollups.host_load import HostLoad, hours_with_load, load_of
from gpuwaste.usage.rollups.hosts import facts_of, with_instance_ids
from gpuwaste.usage.rollups.labels import Labels
from gpuwaste.usage.rollups.measures import BASES
from gpuwaste.usage.rollups.services import service_days, service_minutes
from gpuwaste.usage.rollups.spans import spans_between
from gpuwaste.usage.rollups.states import State
from gpuwaste.usage.rollups.tables import SLOTS

_MUCH = 0.1  # of its time
_GPUS_SAMPLED = 8
_SIZING_SLACK_MS = 2 * HOUR  # a week's log seldom begins on the hour
_MIN_SIZING_HOURS = 24
_MAX_SNAPSHOT_HOSTS = 64
_WORK_LABELS = {
    "training": WorkKind.TRAINING,
    "batched": WorkKind.BATCHED,
    "serving": WorkKind.SERVING,
    "single-stream": WorkKind.SINGLE_STREAM,
}
_WORK_OF_CONTROLLER = {
    **dict.fromkeys(("PyTorchJob", "TFJob", "JAXJob", "PaddleJob", "TrainJob"), WorkKind.TRAINING),
    "LeaderWorkerSet": WorkKind.SERVING,
}


class Presence(Enum):
    """Whether a subject is still running, known to be gone, or no longer reporting."""

    HERE = auto()
    GONE = auto()  # by the word of its nodes, or of the inventory
    SILENT = auto()  # its telemetry stopped, which shows nothing


@dataclass(frozen=True)
class FleetContext:
    """The facts that all profiles of one review share."""

    session: ReadSession
    scores: Scores
    last_day: date  # with telemetry
    today: date
    end_ms: int  # of its latest telemetry
    cards: list[Labels]  # one for each card that is not rented as an EC2 type
    day_totals: SubjectDayTotals
    # the price of each instance type, worked out once
    quotes: dict[object, float | None] = field(default_factory=dict)

    @cached_property
    def stalled_minutes(self) -> StalledMinutes:
        first_day = self.last_day - timedelta(self.session.settings.rightsizing.days - 1)
        return StalledMinutes(self.session.db, first_day)

    @cached_property
    def services(self) -> dict[tuple[str, ...], pl.DataFrame]:
        """The days of each inference service, with their cost, by its workload and cluster."""
        days = service_days(self.session.db, self.day_totals.period)
        priced = with_cost(days.lazy(), self.day_totals.rows.lazy()).sort("day").collect()
        return priced.partition_by("workload", "cluster", as_dict=True)

    @cached_property
    def waiting(self) -> list[PendingRequest]:
        """The pods and jobs that waited for GPUs at the latest telemetry."""
        return waiting_at(self.session.db, self.end_ms)

    @cached_property
    def empty_gpus(self) -> list[GpuReading]:
        """The GPUs that nothing held or used at the latest telemetry."""
        return empty_gpus(self.session, self.last_day, self.end_ms - CURRENT_WITHIN_MS)

    @cached_property
    def load_begins(self) -> dict[str, int]:
        """The first hour that has each host's load, in the days that the rules look at."""
        hours = hours_with_load(self.session.db, to_ms(self.day_totals.period.start), self.end_ms)
        return {host: first_ms for host, (first_ms, _, _) in hours.items()}

    @cached_property
    def slurm_nodes(self) -> set[tuple[str, str]]:
        """The cluster and the name of each node that a job has lately run on."""
        since_ms = self.end_ms - self.session.settings.rightsizing.days * DAY
        jobs = jobs_between(self.session.db, since_ms, self.end_ms)
        return {(job.cluster, host) for job in jobs for host in job.hosts}


class Totals(TypedDict, total=False):
    """A subject's combined day totals, which are empty for a host with no GPU telemetry.

    It has all of the MEASURES. Those that rules read by name are declared here.
    """

    gpu_ids: list[int]
    gpus: float  # held at its end
    latest_hosts: list[str]
    absence_ms: float  # its longest
    usd_s: float  # GPU-seconds times their hourly price
    priced_s: float
    seconds_before_last_day: float
    main_host: str  # of most of its latest time
    latest_prices: int  # how many there were on its last day
    latest_usd: float
    cash_share: float
    last_active_ms: float | None
    memory_used_peak: float | None
    memory_total_peak: float | None
    draw_sum: float
    draw_s: float
    quiet_joules: float
    stalled_joules: float
    clock_reasons_s: float
    throttled_thermal_s: float
    throttled_hardware_s: float


@dataclass
class Profile:
    """A workload, host or pool, as the rules see it.

    It covers only the time spent on the kinds of hardware that the subject still uses.
    """

    fleet: FleetContext
    subject: Subject
    presence: Presence
    labels: Labels  # of most of its latest time
    first_ms: int
    last_ms: int
    hosts: list[str]  # the latest first
    hosts_now: list[str]
    host_hours: float
    day_total_ids: DayTotalIds = field(default_factory=dict)
    totals: Totals = field(default_factory=lambda: Totals())
    neighbours: pl.DataFrame | None = None  # of a host or pool: the workloads on it
    fills_hosts: bool = True
    is_mixed: bool = False  # it runs on several kinds of hardware
    is_standby: bool = False

    @property
    def settings(self) -> RightsizingSettings:
        return self.fleet.session.settings.rightsizing

    @property
    def zone(self) -> ZoneInfo:
        """The time zone of the subject's team."""
        return self.fleet.session.settings.zone_of(self.subject.team)

    @cached_property
    def card(self) -> GpuModel | None:
        return find_gpu(self.labels.gpu_model)

    @cached_property
    def instance(self) -> InstanceType | None:
        """The instance type that the subject rents.

        Owned hardware has none, whatever it is priced as.
        """
        is_owned = self.price and self.price.kind == "owned"
        return None if is_owned else find_instance(self.labels.instance_type)

    @cached_property
    def price(self) -> Price | None:
        host = self.totals.get("main_host") or self.hosts[0]
        return self.fleet.session.prices.price(self.labels, self.fleet.last_day, host)

    @property
    def cash_share(self) -> float:
        """The share of its cost that is billed by use. Each of its hosts has its own terms."""
        if self.totals.get("latest_prices", 0) > 1:
            return self.totals["cash_share"]
        return float(bool(self.price and self.price.is_billed_by_use))

    @property
    def is_billed_by_use(self) -> bool:
        """True if freeing its hosts lowers a bill."""
        return self.cash_share > 0

    @property
    def slurm_job(self) -> str | None:
        """The job's ID, if the subject is a Slurm job."""
        return slurm_job_id(self.subject.name) if self.subject.kind == "workload" else None

    @cached_property
    def slurm_runs(self) -> list[SlurmJob]:
        """The stored runs of the subject's Slurm job and of the rest of its array, oldest first."""
        if not (self.slurm_job and self.labels.kind):
            return []
        is_its = JOBS.c.group_id == self.slurm_job, JOBS.c.start_ms <= self.last_ms
        runs = jobs_where(self.fleet.session.db, *is_its)
        return [
            run for run in runs if not set(run.hosts).isdisjoint(map(node_name, self.hosts))
        ] or [run for run in runs if run.cluster == self.labels.cluster]

    @cached_property
    def host_facts(self) -> dict[str, HostFacts]:
        return facts_of(self.fleet.session.db, self.hosts_now)

    @property
    def platform(self) -> str | None:
        """What adds and removes the subject's hosts, if they are Kubernetes nodes."""
        return next((facts.platform for facts in self.host_facts.values() if facts.platform), None)

    @property
    def is_recurring(self) -> bool:
        """True if the subject is a CronJob or a workflow, whose pods come and go by design."""
        return self.labels.controller == "cronjob"

    @property
    def is_job(self) -> bool:
        """True if the subject is a Kubernetes Job or CronJob, or a Slurm job."""
        return self.labels.controller in ("job", "cronjob") or bool(self.slurm_job)

    @property
    def service_days(self) -> pl.DataFrame | None:
        """The days of the subject's inference servers, if it has any."""
        return self.fleet.services.get((self.subject.name, self.subject.cluster))

    @cached_property
    def service_minutes(self) -> pl.DataFrame | None:
        if self.service_days is None:
            return None
        names = self.subject.name, self.subject.cluster
        return service_minutes(self.fleet.session.db, *names, self.first_ms, self.last_ms)

    @property
    def work_kind(self) -> WorkKind | None:
        """The subject's kind of work, by its label, its servers' metrics or its controller."""
        label = dict(self.labels.tags).get("gpuwaste_work", "").lower()
        if label in _WORK_LABELS:
            return _WORK_LABELS[label]
        if (days := self.service_days) is not None:
            has_tokens = days["output_tokens"].count()
            return WorkKind.SERVING if has_tokens else WorkKind.BATCHED
        return _WORK_OF_CONTROLLER.get(self.labels.kind or "")

    @property
    def span_ms(self) -> int:
        return self.last_ms - self.first_ms

    @property
    def gpu_hours(self) -> float:
        return self.hours(*State)

    @property
    def gpus(self) -> int:
        """The number of GPUs that the subject held at its end."""
        return int(self.totals.get("gpus", 0))

    @property
    def hardware(self) -> str:
        model = " ".join(filter(None, (self.labels.gpu_model or "GPU", self.labels.mig_profile)))
        gpus = fmt.count(self.gpus, "GPU") if self.is_mixed else f"{self.gpus} × {model}"
        return gpus if self.gpus else self.labels.instance_type or "a host"

    @property
    def held(self) -> str:
        """The subject's GPUs as people say them, where the board's variant does not matter."""
        if self.is_mixed or self.labels.mig_profile or not self.gpus:
            return self.hardware
        return fmt.gpus(self.gpus, self.labels.gpu_model)

    def replicas(self, gpus: float) -> int:
        """Return how many of the subject's replicas hold that many GPUs."""
        return int(-(-gpus // (self.labels.holder_gpus or 1)))

    def hours(self, *states: State) -> float:
        return sum(self._measure(f"{state.label}_s") for state in states) / 3600

    def mean(self, name: str) -> float | None:
        seconds = self._measure(f"{name}_s")
        return self._measure(f"{name}_sum") / seconds if seconds else None

    def _measure(self, name: str) -> float:
        return cast(float | None, self.totals.get(name)) or 0.0

    def while_active(self, name: str) -> float | None:
        """Return a reading's mean over the active time, for a reading that is 0 while a GPU is
        quiet.
        """
        mean, active = self.mean(name), self.hours(State.ACTIVE)
        return None if mean is None or not active else min(mean * self.gpu_hours / active, 100)

    @property
    def effective_use_basis(self) -> str:
        """The least reliable basis that a tenth or more of the subject's effective use has."""
        seconds = {basis: self._measure(f"effective_{basis}_s") for basis in BASES}
        return [basis for basis in BASES if seconds[basis] >= _MUCH * sum(seconds.values())][-1]

    @property
    def effective_use(self) -> float | None:
        """The subject's effective use while it is active, in percent."""
        return self.while_active(f"effective_{self.effective_use_basis}")

    @cached_property
    def history(self) -> History:
        others = {}
        if self.neighbours is not None:
            others = dict(self.neighbours.group_by("host").agg("id").iter_rows())
        db = self.fleet.session.db
        times, gpus = (self.first_ms, self.last_ms), len(self.totals["gpu_ids"]) / len(self.hosts)
        if found := read_history(db, self.day_total_ids, others, *times, gpus):
            return found
        raise CannotTell(NOT_KEPT)

    @cached_property
    def load(self) -> HostLoad:
        db = self.fleet.session.db
        return load_of(db, with_instance_ids(db, self.hosts), self.first_ms, self.last_ms)

    @cached_property
    def step_ms(self) -> int:
        """The usual time between the subject's samples."""
        gpu_ids = self.totals["gpu_ids"][:_GPUS_SAMPLED]
        spans = spans_between(self.fleet.session.db, gpu_ids, self.first_ms, self.last_ms)
        steps = sorted(poll.step for span in spans if (poll := span.poll) and poll.step)
        return steps[len(steps) // 2] if steps else MINUTE

    @cached_property
    def last_work_of_others(self) -> dict[bool, int]:
        """When work under another name last ran on the subject's GPUs, by whether it had a holder.

        Work with no holder may be the subject's own. For a workload, other workloads do not count.
        """
        totals, gpu_ids = self.fleet.day_totals, self.totals["gpu_ids"]
        if Caveat.QUIET_TIME_ONLY in self.labels.caveats:
            gpu_ids = totals.gpus_of(self.hosts)
        found = totals.last_work_of_others(self.subject, gpu_ids)
        return {
            held: ms for held, ms in found.items() if not held or self.subject.kind != "workload"
        }

    def gpu_name(self, host: str, gpu_id: int) -> str:
        query = select(SLOTS.c.slot).where(SLOTS.c.host == host, SLOTS.c.gpu_id == gpu_id)
        slot = self.fleet.session.db.scalar(query)
        return f"{host}:{slot}" if slot else host

    def waste_in_window(self, gpu_hours: float) -> MeasuredWaste:
        """Return the cost of that many wasted GPU-hours, from the days that the rules look at."""
        price = self.usd_per_gpu_hour
        usd = None if price is None else price * gpu_hours
        return MeasuredWaste(self.first_ms, gpu_hours, usd, is_from_start=False)

    def monthly(self, amount: float, over_ms: float | None = None) -> float:
        """Scale an amount to a month, at the rate seen.

        Less than a day is treated as a whole day.
        """
        return amount * MONTH_HOURS * HOUR / max(over_ms or self.span_ms, DAY)

    @property
    def usd_per_gpu_hour(self) -> float | None:
        if self.is_mixed and self.totals.get("priced_s"):
            return float(self.totals["usd_s"] / self.totals["priced_s"])
        if self.totals.get("latest_prices", 0) > 1:
            return self.totals["latest_usd"]
        return self.price.usd if self.price else None

    @property
    def monthly_usd(self) -> float | None:
        usd = self.usd_per_gpu_hour
        return None if usd is None else usd * self.monthly(self.gpu_hours or self._device_hours)

    @property
    def _device_hours(self) -> float:
        return self.host_hours * (self.instance.devices if self.instance else 1)

    def freeing(self, gpu_hours: float, returns_hosts: bool) -> EstimatedSavings:
        """Return the saving from freeing that many GPU-hours a month.

        Only whole rented hosts are cash.
        """
        usd = self.usd_per_gpu_hour
        return self.saving(None if usd is None else usd * gpu_hours, returns_hosts, gpu_hours)

    def saving(
        self, usd: float | None, returns_hosts: bool, gpu_hours: float = 0
    ) -> EstimatedSavings:
        if usd is None:
            return EstimatedSavings(None, None, gpu_hours)
        cash = usd * self.cash_share if returns_hosts else 0.0
        return EstimatedSavings(cash, usd - cash, gpu_hours)

    def require_sizing_days(self, span_ms: int | None = None) -> None:
        days = self.settings.sizing_days
        is_short = (span_ms or self.span_ms) < days * DAY - _SIZING_SLACK_MS
        if is_short or self.host_hours < _MIN_SIZING_HOURS:
            raise CannotTell(f"sizing needs {days} days on the same hardware, and they have fewer")
        if self.is_mixed:
            raise CannotTell("they run on several kinds of hardware at once")

    def snapshot(self) -> SubjectSnapshot:
        """Return the facts about the subject that are stored with each of its findings."""
        labels = self.labels
        return SubjectSnapshot(
            first_ms=self.first_ms,
            last_ms=self.last_ms,
            hardware=self.hardware,
            monthly_usd=self.monthly_usd,
            price=self.price.basis if self.price else None,
            is_simulated=Caveat.SIMULATED in labels.caveats,
            gpus=self.gpus,
            usd_per_gpu_hour=self.usd_per_gpu_hour,
            is_billed_by_use=self.is_billed_by_use,
            gpu_model=labels.gpu_model,
            mig_profile=labels.mig_profile,
            instance_type=labels.instance_type,
            hosts=self.hosts_now[:_MAX_SNAPSHOT_HOSTS],
            owners=labels.owners,
            is_job=self.is_job,
            busy_percent=self.while_active("utilization"),
            reviewed_to_ms=self.fleet.end_ms,
            workload_kind=labels.kind and labels.kind.partition(".")[0],
            aliases=self.fleet.session.aliases.of(self.subject.name, self.subject.cluster),
        )
