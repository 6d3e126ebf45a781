"""Every question that can be asked of the stored telemetry, findings and scores."""

from collections.abc import Collection, Sequence
from datetime import date, datetime

from sqlalchemy import func, select

from gpuwaste.advice import runner
from gpuwaste.advice.findings import feedback, fixes, savings, store
from gpuwaste.advice.findings.feedback import Feedback
from gpuwaste.advice.findings.savings import SavingsReport
from gpuwaste.advice.findings.store import FindingsReport
from gpuwaste.advice.findings.tables import FINDINGS, FIXES, Finding, Fix
from gpuwaste.advice.hangs import Hang, hangs
from gpuwaste.advice.model import Subject
from gpuwaste.advice.rule import Rank
from gpuwaste.advice.rules import rules
from gpuwaste.advice.runner import LastReview
from gpuwaste.advice.stopping import stop_commands
from gpuwaste.catalog.gpu_scores import WorkKind
from gpuwaste.catalog.gpus import covers_model, gpu_models
from gpuwaste.catalog.instances import InstanceType, instance_types
from gpuwaste.clock import to_ms
from gpuwaste.hardware import compare, family, fit
from gpuwaste.hardware.compare import HardwareComparison
from gpuwaste.hardware.family import Family
from gpuwaste.hardware.fit import Fit
from gpuwaste.hardware.names import Hardware
from gpuwaste.hardware.offers import PriceList
from gpuwaste.hardware.questions import PriceQuestion
from gpuwaste.hardware.quotes import Quotes, quotes
from gpuwaste.hardware.scores import Scores
from gpuwaste.periods import Period
from gpuwaste.usage.collection.freshness import Freshness, source_freshness
from gpuwaste.usage.collection.tables import BATCHES
from gpuwaste.usage.costs.cached_usage import usage_in_parts
from gpuwaste.usage.costs.figures import UsageSummary, summarize_by, summed, together
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.reports import current, data_quality, explain, names, waste
from gpuwaste.usage.reports.breakdown import Breakdown, breakdown
from gpuwaste.usage.reports.costly_idle import IdleGpus, IdleTime, idle_gpus, idle_time
from gpuwaste.usage.reports.cpu_instances import CpuSpend, cpu_spend
from gpuwaste.usage.reports.current import CurrentState, GpuReading
from gpuwaste.usage.reports.data_quality import BlindSpot
from gpuwaste.usage.reports.explain import Explanation
from gpuwaste.usage.reports.forecast import Forecast, forecast
from gpuwaste.usage.reports.reconciliation import Reconciliation, reconcile
from gpuwaste.usage.reports.runs import Owner, Runs, runs
from gpuwaste.usage.reports.timelines import GpuTimelines, gpu_timelines
from gpuwaste.usage.reports.unmatched import UnmatchedPattern, unmatched_patterns
from gpuwaste.usage.reports.waste import NoData, WasteReport
from gpuwaste.usage.rollups.labels import Labels

_IS_UNCLOSED = FINDINGS.c.closed_ms.is_(None)


class Queries:
    """Answers from one snapshot of the database, so that the parts of an answer agree.

    Arguments and results are plain data, with no SQL type. A query that cannot honour a part of
    its scope raises a UserError, and never ignores that part.
    """

    def __init__(self, session: ReadSession, now: datetime) -> None:
        self._session, self._db, self._now = session, session.db, now
        self._today = now.astimezone(session.settings.zone).date()

    # Names

    def teams(self) -> list[str]:
        """Return every team: those in the settings, then those that only labels name."""
        return self._session.teams

    def find_team(self, name: str) -> str | None:
        """Return the team of that name, in any letter case. It may have only CPU instances."""
        return self._session.find_team(name) or store.reviewed_team(self._db, name)

    def require_team(self, name: str) -> str:
        """Return the team of that name, or raise a UserError that suggests the nearest."""
        return self.find_team(name) or self._session.require_team(name)

    def resolve(self, name: str) -> Scope:
        """Return the scope of a workload, host, GPU or team, by the name that somebody typed."""
        return names.resolve(self._session, name)

    def scope_of_top_waster(self, day_total_id: int, team: str | None) -> Scope:
        """Return the scope that a top waster's button stands for."""
        return names.scope_of_top_waster(self._session, day_total_id, team)

    def scope_of_subject(self, subject: Subject) -> Scope:
        """Return the scope of the workload or the host that a finding is about."""
        if subject.kind != "workload":
            return Scope(subject.team, host=subject.name)
        return names.workload_scope(self._session, subject.team, subject.name, subject.cluster)

    def recent_subjects(self) -> frozenset[str]:
        """Return the names of the hosts and workloads in recent telemetry."""
        return names.recent_subjects(self._session)

    def users(self) -> set[str]:
        """Return the user names and e-mail addresses in the stored telemetry."""
        return set(self._session.label_index.by_person)

    def label_sets(self) -> list[Labels]:
        """Return each distinct set of labels in the stored telemetry."""
        return list(self._session.labels.values())

    def label_values(self, name: str) -> set[str]:
        """Return the values that a label, such as `namespace`, has in the stored telemetry."""
        return set(filter(None, self._session.label_index.by_value(name)))

    # Usage and cost

    def days_with_data(self, scope: Scope) -> Period | None:
        """Return the period from the scope's first day with telemetry to its last."""
        return self._session.days_with_data(scope)

    def waste(self, scope: Scope, period: Period) -> WasteReport | NoData:
        """Return what was wasted in the period, by day and by team, with the top wasters."""
        return waste.waste_report(self._session, scope, period, self._now)

    def breakdown(
        self, scope: Scope, period: Period, by: Sequence[str] = (), shares_unallocated: bool = False
    ) -> Breakdown:
        """Return the usage in the period, grouped by any of `breakdown.KEYS`."""
        return breakdown(self._session, scope, period, by, self._now, shares_unallocated)

    def missing_days(self, period: Period) -> list[date]:
        """Return the period's past days on which the whole fleet has no telemetry."""
        return data_quality.missing_days(self._session, period, self._now)

    def forecast(self, scope: Scope) -> Forecast | None:
        """Return this month's spend at its end, or None without enough recent telemetry."""
        return forecast(self._session, scope.only_team(), self._now)

    def idle_gpus(self, since_ms: int) -> list[IdleGpus]:
        """Return the workloads and rented hosts that were quiet in their readings since then."""
        return list(idle_gpus(self._session, self._now, since_ms))

    def idle_time(self, idle: IdleGpus, wait_ms: int) -> IdleTime | None:
        """Return for how long those GPUs have had no work, if that is at least the wait."""
        return idle_time(self._session, idle, self._now, wait_ms)

    def aliases_of(self, workload: str, cluster: str) -> list[str]:
        """Return the guessed names of a workload."""
        return self._session.aliases.of(workload, cluster)

    def reconcile(self, period: Period) -> Reconciliation:
        """Return how the bill for GPU instances splits, by what the telemetry saw of them."""
        return reconcile(self._session, period)

    def team_summaries(self, period: Period) -> dict[str, UsageSummary]:
        """Return each team's usage."""
        sums = [summed(part, ["team"]) for part in usage_in_parts(self._session, period).parts]
        summaries = summarize_by(together(sums), ["team"])
        return {team: summary for (team,), summary in summaries.items()}

    def explain(self, scope: Scope, period: Period) -> Explanation:
        """Return the prices, thresholds and readings behind the scope's figures."""
        return explain.explain(self._session, scope, period, self._now)

    def gpu_timelines(self, scope: Scope, period: Period) -> GpuTimelines | None:
        """Return each GPU's state and readings over time, or None if no minutes are kept."""
        return gpu_timelines(self._session, scope, period)

    def labels_used(self, scope: Scope, period: Period) -> list[Labels]:
        """Return the labels of the scope's GPU time, which say what it runs and on what."""
        return list(self._session.usage(period, scope).labels_used)

    def cpu_spend(self, team: str, period: Period) -> CpuSpend | None:
        """Return what a team's instances with no GPU cost, or None if it has none."""
        return cpu_spend(self._session, team, period)

    def current(
        self, scope: Scope, hosts: Collection[str] | None = None, max_holders: int | None = None
    ) -> CurrentState:
        """Return what each GPU is doing in the latest telemetry, within any of these limits."""
        return current.current_state(self._session, scope, self._now, hosts, max_holders)

    def runs(self, scope: Scope, period: Period, owner: Owner | None = None) -> Runs:
        """Return the latest runs that touch the period, each from its start to its end."""
        return runs(self._session, scope, period, owner, self._now)

    def hangs(self, scope: Scope, period: Period) -> list[Hang] | None:
        """Return the probable hangs in the period, or None if its minutes are not kept."""
        return hangs(self._session, scope, period)

    def stop_commands(self, scope: Scope) -> dict[str, str]:
        """Return the command that stops a workload or a host, for each cluster that has it."""
        return stop_commands(self._session, scope, self._now)

    def last_readings(self) -> list[GpuReading]:
        """Return the last reading of every GPU, however old it is."""
        return current.last_readings(self._session, self._today)

    def blind_spots(self, scope: Scope) -> list[BlindSpot]:
        """Return the running GPU instances that have no telemetry."""
        return data_quality.blind_spots(self._session, Scope(scope.only_team()), self._now)

    def activity_before(self, scope: Scope, end_ms: int) -> tuple[float | None, float]:
        """Return when the scope was first seen, and its active GPU-hours until `end_ms`."""
        scope.require_only("host", "workload", "cluster")
        return self._session.activity_before(scope, end_ms)

    # Findings and savings

    def findings(self, scope: Scope) -> FindingsReport:
        """Return the open findings, and the subjects that the rules could not evaluate."""
        return store.findings_report(self._db, scope.only_team())

    def open_findings(self, scope: Scope) -> list[Finding]:
        """Return the findings that are neither closed nor set aside, the most valuable first."""
        return _within(scope, store.open_findings(self._db, scope.team))

    def open_findings_about(self, names: Collection[str]) -> list[Finding]:
        """Return the open findings of the workloads, hosts or pools of these names."""
        return store.open_findings(self._db, None, FINDINGS.c.name.in_(names))

    def set_aside_findings(self, scope: Scope) -> list[Finding]:
        """Return the findings that were dismissed, or marked done and not yet verified."""
        return _within(scope, store.set_aside_findings(self._db, scope.team))

    def finding(self, finding_id: int) -> Finding | None:
        return store.finding_by_id(self._db, finding_id)

    def findings_taken_by(self, user: str) -> list[Finding]:
        """Return the unclosed findings that a person has taken."""
        return store.findings_where(self._db, FINDINGS.c.taken_by == user, _IS_UNCLOSED)

    def findings_changed_since(self, since_ms: int) -> list[Finding]:
        """Return the findings that were opened, closed or decided after that time."""
        return store.findings_where(self._db, FINDINGS.c.changed_ms > since_ms)

    def ongoing_stalls(self) -> list[Finding]:
        """Return the undecided findings whose subject was still stalled at its last sample."""
        faults = [name for name, rule in rules().items() if rule.rank is Rank.FAULT]
        undecided = FINDINGS.c.rule.in_(faults), FINDINGS.c.choice.is_(None), _IS_UNCLOSED
        found = store.findings_where(self._db, *undecided)
        return [finding for finding in found if finding.advice.is_ongoing]

    def has_stopped(self, finding: Finding) -> bool:
        """True if the finding's subject is known to have stopped running."""
        return store.has_stopped(self._db, finding, to_ms(self._now))

    def latest_fix(self, finding: Finding) -> Fix | None:
        return fixes.latest_fix(self._db, finding)

    def fixes_changed_since(self, since_ms: int) -> list[Fix]:
        """Return the fixes that were checked or undone after that time."""
        is_recent = (FIXES.c.checked_ms > since_ms) | (FIXES.c.undone_ms > since_ms)
        return fixes.fixes_where(self._db, is_recent)

    def verified_fixes(self, scope: Scope, since_ms: int) -> list[Fix]:
        """Return the fixes that were verified after that time, including those since undone."""
        return fixes.verified(self._db, scope.only_team(), FIXES.c.settled_ms > since_ms)

    def verified_fixes_of(self, subject: Subject) -> list[Fix]:
        """Return every verified fix of a workload, host or pool, whichever team had it."""
        return fixes.verified_for(self._db, subject)

    def savings(self, scope: Scope) -> SavingsReport:
        """Return the savings that were proposed, taken and verified."""
        return savings.savings_report(self._db, scope.only_team())

    def feedback(self, scope: Scope) -> dict[str, Feedback]:
        """Return, for each rule, what people decided about its findings."""
        return feedback.feedback(self._db, scope.only_team())

    def muted_rules(self, team: str) -> set[str]:
        """Return the rules that the team has called wrong too often to be nudged about."""
        threshold = self._session.settings.nudges.mute_after_wrong
        return feedback.muted_rules(self._db, team, threshold, to_ms(self._now))

    # Hardware

    def scores(self) -> Scores:
        """Return the benchmark scores: the operator's own, on top of the shipped ones."""
        return Scores(self._db)

    def compare(
        self, first: Hardware, second: Hardware, kind: WorkKind | None
    ) -> HardwareComparison:
        """Return the price and speed of two instance types or two GPU models."""
        offers = compare.like_offers(self._price_list(), first, second)
        return compare.compare(offers[0], offers[1], self.scores(), kind)

    def family(self, sizes: list[InstanceType]) -> Family:
        """Return how the score for each vCPU changes across the sizes of an instance family."""
        return family.family(sizes, self.scores())

    def fit(self, mib: float) -> Fit:
        """Return the cheapest GPUs, MIG slices and instance types that hold that much memory."""
        offer = self._price_list().of
        instances = [
            offer(instance) for instance in instance_types().values() if instance.gpu_count
        ]
        since_ms = to_ms(self._now) - current.CURRENT_WITHIN_MS
        empty = current.empty_gpus(self._session, self._today, since_ms)
        free = [reading for reading in empty if reading.is_free]
        return fit.fit(mib, list(map(offer, gpu_models())), instances, free)

    def quotes(self, question: PriceQuestion) -> Quotes:
        """Return what some GPUs or machines cost for a time, at list and at the operator's rate."""
        return quotes(question, self._price_list())

    # The health of the installation

    def unmatched_patterns(self) -> list[UnmatchedPattern]:
        """Return the patterns of the teams' settings that fit no stored name."""
        return list(unmatched_patterns(self._session))

    def last_review(self) -> LastReview | None:
        return runner.last_review(self._db)

    def source_freshness(self) -> list[Freshness]:
        """Return how far each source's telemetry reaches."""
        return source_freshness(self._db, self._session.settings, to_ms(self._now))

    def agent_batches(self, is_set_aside: bool) -> int:
        """Return the number of agents' batches that wait to be ingested, or that were set aside."""
        query = select(func.count()).where(BATCHES.c.is_set_aside == is_set_aside)
        return self._db.scalar(query) or 0

    def _price_list(self) -> PriceList:
        return PriceList(self._session.prices, self._today)


def _within(scope: Scope, findings: list[Finding]) -> list[Finding]:
    scope.require_only("team", "cluster", "namespace", "workload", "host", "gpu", "gpu_model")
    if not scope.is_narrower_than_team:
        return findings
    wanted = set(filter(None, (scope.workload, scope.host, scope.gpu and scope.gpu.name)))
    return [
        finding
        for finding in findings
        if wanted <= {finding.subject.name, finding.subject_name, *finding.basis.hosts}
        if scope.cluster in (None, finding.subject.cluster)
        if not scope.namespace or finding.subject.name.startswith(f"{scope.namespace}/")
        if not scope.gpu_model or covers_model(scope.gpu_model, finding.basis.gpu_model)
    ]
