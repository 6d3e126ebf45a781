"""Evaluates the whole fleet, then opens, renews and closes the stored findings to match."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cache

from sqlalchemy import Connection, func, select

from gpuwaste.advice import earlier_outcomes
from gpuwaste.advice.earlier_outcomes import EarlierOutcomes, Outcomes, store_outcomes
from gpuwaste.advice.evaluate import enabled_rules, evaluate
from gpuwaste.advice.findings import decisions, fixes, store
from gpuwaste.advice.findings.renaming import FindingKey, carry_over
from gpuwaste.advice.findings.store import DISMISSALS
from gpuwaste.advice.findings.tables import Choice, Finding, TeamReview, Unevaluated
from gpuwaste.advice.model import Advice, Subject, SubjectSnapshot
from gpuwaste.advice.subjects.build import build_profiles
from gpuwaste.advice.subjects.profile import Presence
from gpuwaste.clock import to_ms
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.rollups.tables import GPUS

log = logging.getLogger(__name__)

Pause = Callable[[], None]

_WORTH_A_NOTE = 0.98
_NO_RULE = ""  # in place of a rule's name, for what concerns the subject as a whole
_SILENT = "their telemetry stopped over a day before the rest"


@dataclass
class ReviewResult:
    """What one review of the fleet found, before any of it is stored."""

    advice: dict[FindingKey, Advice] = field(default_factory=dict)
    snapshots: dict[FindingKey, SubjectSnapshot] = field(default_factory=dict)
    # Every subject that is not gone, with what each rule that could not tell lacked.
    unevaluated: dict[Subject, dict[str, str]] = field(default_factory=dict)
    failed: set[FindingKey] = field(default_factory=set)  # the rule raised an exception
    outcomes: dict[str, Outcomes] = field(default_factory=dict)  # by the subject's version

    @property
    def failures(self) -> Counter[str]:
        """The number of subjects on which each rule raised an exception."""
        return Counter(rule for _, rule in self.failed)


def review(session: ReadSession, end_ms: int, now: datetime, pause: Pause) -> ReviewResult:
    """Evaluate every subject on the telemetry up to `end_ms`, and write nothing."""

    @cache  # read only if a rule fails
    def open_advice() -> dict[FindingKey, Advice]:
        stored = store.findings_to_review(session.db, [])
        return {(old.subject, old.rule): old.advice for old in stored if not old.closed_ms}

    result, enabled = ReviewResult(), enabled_rules(session.settings)
    advised_hosts: set[str] = set()  # whose bill some finding already lowers
    logged_rules: set[str] = set()
    spend: dict[str, float] = {}  # each team's, a month
    gpus = session.db.scalar(select(func.count()).select_from(GPUS)) or 0
    earlier = EarlierOutcomes(session) if gpus >= earlier_outcomes.FROM_GPUS else None
    for profile in build_profiles(session, end_ms, now):
        pause()
        if not profile.totals and advised_hosts.intersection(profile.hosts):
            continue
        team = profile.subject.team
        spend.setdefault(team, profile.fleet.day_totals.monthly_usd.get(team, 0))
        spend[team] += 0 if profile.totals else profile.monthly_usd or 0
        version, known = earlier.of(profile) if earlier else (None, {})
        evaluation = evaluate(profile, enabled, lambda *key: open_advice().get(key), known)
        if version and evaluation.outcomes:
            result.outcomes[version] = evaluation.outcomes
        subject, snapshot = profile.subject, profile.snapshot()
        result.snapshots.setdefault((subject, _NO_RULE), snapshot)
        for rule, advice in evaluation.advice.items():
            result.advice[subject, rule], result.snapshots[subject, rule] = advice, snapshot
        for rule, error in evaluation.errors.items():
            if rule not in logged_rules:
                log.error("The rule %s failed on %r.", rule, subject.title, exc_info=error)
            logged_rules.add(rule)
            result.failed.add((subject, rule))
        if any(advice.worth.cash for advice in evaluation.advice.values()):
            advised_hosts.update(profile.hosts)
        if profile.presence is not Presence.GONE:
            is_silent = profile.presence is Presence.SILENT
            reasons = {_NO_RULE: _SILENT} if is_silent else evaluation.unevaluated
            result.unevaluated.setdefault(subject, {}).update(reasons)
    result.advice |= _within_spend(result.advice, spend)
    return result


def _within_spend(
    advice: dict[FindingKey, Advice], spend: dict[str, float]
) -> dict[FindingKey, Advice]:
    """Scale down the savings of each team that would otherwise save more than it now spends."""
    proposed: dict[str, float] = defaultdict(float)
    for (subject, _), each in advice.items():
        proposed[subject.team] += 0 if each.worth.is_upper_bound else each.worth.usd
    scaled = {}
    for (subject, rule), each in advice.items():
        claimed = each.worth.usd if each.worth.is_upper_bound else proposed[subject.team]
        if each.worth.usd and (share := spend[subject.team] / claimed) < 1 - 1e-9:
            note = "Its saving is scaled down to what the team spends at its present rate."
            scaled[subject, rule] = replace(
                each,
                worth=each.worth.times(share),
                at_rate_seen=each.at_rate_seen or each.worth,
                evidence=[*each.evidence, note] if share < _WORTH_A_NOTE else each.evidence,
            )
    return scaled


def store_review(db: Connection, result: ReviewResult, now: datetime, today: date) -> None:
    """Write a review's findings, and for each team what the rules could not evaluate."""
    _store_findings(db, result, now, today)
    store_outcomes(db, result.outcomes)
    teams: dict[str, dict[Subject, dict[str, str]]] = defaultdict(dict)
    for subject, reasons in sorted(result.unevaluated.items()):
        teams[subject.team][subject] = reasons
    reviews = (
        TeamReview(team=team, subjects=len(subjects), unjudged=_by_reason(subjects))
        for team, subjects in teams.items()
    )
    store.replace_team_reviews(db, reviews)


def _store_findings(db: Connection, result: ReviewResult, now: datetime, today: date) -> None:
    """Open, renew or close each finding. One whose rule failed stays exactly as it was."""
    now_ms, teams = to_ms(now), {subject.team for subject, _ in result.advice}
    present = {subject: result.snapshots[subject, _NO_RULE] for subject in result.unevaluated}
    dismissals = carry_over(db, store.findings_to_review(db, teams), present, result.advice, now_ms)
    stored = {(old.subject, old.rule): old for old in store.findings_to_review(db, teams)}
    for key in sorted(result.advice.keys() - stored.keys()):
        store.open_finding(
            db, *key, result.advice[key], result.snapshots[key], now_ms, **dismissals.get(key, {})
        )
    for key, finding in stored.items():
        if key in result.failed:
            continue
        advice = result.advice.get(key)
        snapshot = result.snapshots.get(key) or result.snapshots.get((finding.subject, _NO_RULE))
        if snapshot and decisions.has_doubled(finding, advice, snapshot):
            decisions.bring_back(db, finding, now, today)
        if advice and snapshot:
            if not finding.closed_ms:  # its start may have left the days that the rules look at
                first_ms = min(finding.first_seen_ms, advice.first_seen_ms or now_ms)
                advice = replace(advice, first_seen_ms=first_ms)
            store.update_finding(db, finding, advice=advice, basis=snapshot)
            if finding.closed_ms or _has_stalled_again(finding, advice):
                _reopen(db, finding, now_ms)
        elif not finding.closed_ms:
            _close(db, finding, now_ms)


def _has_stalled_again(finding: Finding, advice: Advice) -> bool:
    """True if a finding that somebody took or marked as done has a new, separate stall."""
    old, new = finding.advice.stall, advice.stall
    is_handled = finding.choice is not None and finding.choice not in DISMISSALS
    return bool(is_handled and old and new and new.start_ms > old.end_ms)


def _reopen(db: Connection, finding: Finding, now_ms: int) -> None:
    """Open a finding anew, undo its fixes, and clear a choice of taken or done."""
    store.update_finding(db, finding, opened_ms=now_ms, closed_ms=None, changed_ms=now_ms)
    fixes.undo(db, finding.id, now_ms)
    if finding.choice in (Choice.TAKEN, Choice.DONE):
        store.record_choice(db, finding, None, now_ms)


def _close(db: Connection, finding: Finding, now_ms: int) -> None:
    """Close a finding that its rule no longer reports, and start to check for a saving."""
    store.update_finding(db, finding, closed_ms=now_ms, changed_ms=now_ms)
    if finding.choice is not Choice.INTENTIONAL:
        fixes.begin(db, finding, now_ms, finding.taken_by, is_claimed=False)


def _by_reason(subjects: dict[Subject, dict[str, str]]) -> list[Unevaluated]:
    """Group the subjects and rules that could not be evaluated by the reason given."""
    groups: dict[str, Unevaluated] = {}
    for subject, reasons in subjects.items():
        for reason in dict.fromkeys(reasons.values()):
            group = groups.setdefault(reason, Unevaluated(reason, [], []))
            group.subjects.append(subject.title)
            rules = (rule for rule in reasons if rule != _NO_RULE and reasons[rule] == reason)
            group.rules.extend([rule for rule in rules if rule not in group.rules])
    return list(groups.values())
