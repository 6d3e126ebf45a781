"""Reads and writes the stored findings, and the choice that is in force on each."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, true, update

from gpuwaste.advice.findings.tables import (
    DECISIONS,
    FINDINGS,
    REVIEW,
    TEAM_REVIEWS,
    Choice,
    Finding,
    TeamReview,
    Unevaluated,
)
from gpuwaste.advice.model import Advice, Subject, SubjectSnapshot
from gpuwaste.store.rows import among, models_where, upsert
from gpuwaste.usage.reports.presence import (
    MISSED_AFTER_MS,
    are_off,
    have_reported_since,
    last_reports,
)

DISMISSALS = (Choice.SNOOZED, Choice.INTENTIONAL, Choice.WRONG)


def of_team(team: str | None) -> ColumnElement[bool]:
    """Return a SQL filter for one team's findings, or for every team's."""
    return FINDINGS.c.team == team if team else true()


@dataclass(frozen=True)
class FindingsReport:
    """A team's open findings, and the subjects that the rules could not evaluate."""

    team: str | None
    findings: list[Finding]  # by worth
    subjects: int
    unjudged: list[Unevaluated]
    data_ms: int | None


def findings_report(db: Connection, team: str | None) -> FindingsReport:
    reviews = models_where(db, TeamReview, TEAM_REVIEWS.c.team == team if team else true())
    rules: dict[str, dict[str, None]] = defaultdict(dict)
    subjects: dict[str, list[str]] = defaultdict(list)
    for gap in (gap for review in reviews for gap in review.unjudged):
        rules[gap.reason] |= dict.fromkeys(gap.rules)
        subjects[gap.reason] += gap.subjects
    return FindingsReport(
        team=team,
        findings=open_findings(db, team),
        subjects=sum(row.subjects for row in reviews),
        unjudged=[Unevaluated(reason, list(rules[reason]), subjects[reason]) for reason in rules],
        data_ms=db.scalar(select(REVIEW.c.data_ms)),
    )


def reviewed_team(db: Connection, name: str) -> str | None:
    """Find a team by name among those last reviewed, which include teams with only CPU hosts."""
    teams = db.scalars(select(TEAM_REVIEWS.c.team))
    return next((team for team in teams if team.casefold() == name.casefold()), None)


def open_findings(db: Connection, team: str | None, *only: ColumnElement[bool]) -> list[Finding]:
    is_live = FINDINGS.c.choice.is_(None) | (FINDINGS.c.choice == Choice.TAKEN)
    found = findings_where(db, FINDINGS.c.closed_ms.is_(None), is_live, of_team(team), *only)
    return sorted(found, key=lambda finding: finding.advice.weight, reverse=True)


def set_aside_findings(db: Connection, team: str | None) -> list[Finding]:
    """Return the findings that were dismissed, or marked as done and are still being checked."""
    is_aside = FINDINGS.c.closed_ms.is_(None) & (FINDINGS.c.choice != Choice.TAKEN)
    return findings_where(db, is_aside | (FINDINGS.c.choice == Choice.INTENTIONAL), of_team(team))


def has_stopped(db: Connection, finding: Finding, now_ms: int) -> bool:
    """True if an inventory has the subject's hosts as off, or they report on without it."""
    basis = finding.basis
    is_reviewed = (basis.reviewed_to_ms or 0) > basis.last_ms + MISSED_AFTER_MS
    return are_off(db, basis.hosts, basis.last_ms, now_ms) or (
        is_reviewed
        and have_reported_since(last_reports(db, basis.hosts), basis.hosts, basis.last_ms)
    )


def findings_to_review(db: Connection, teams: Collection[str]) -> list[Finding]:
    """Return every finding that is open or has a choice, and the closed ones of these teams."""
    is_live = FINDINGS.c.closed_ms.is_(None) | FINDINGS.c.choice.is_not(None)
    return findings_where(db, is_live | among(db, FINDINGS.c.team, teams))


def open_finding(
    db: Connection,
    subject: Subject,
    rule: str,
    advice: Advice,
    basis: SubjectSnapshot,
    now_ms: int,
    **choice: Any,
) -> None:
    """Store the first finding of this rule about this subject."""
    row = {"rule": rule, "advice": advice, "basis": basis, **choice}
    db.execute(insert(FINDINGS), {**vars(subject), **row, "opened_ms": now_ms})


def update_finding(db: Connection, finding: Finding, **values: Any) -> None:
    """Set the given columns of a stored finding. The `finding` object is left as it was read."""
    db.execute(update(FINDINGS).where(FINDINGS.c.id == finding.id), values)


def replace_team_reviews(db: Connection, reviews: Iterable[TeamReview]) -> None:
    """Store these reviews in place of all earlier ones."""
    db.execute(delete(TEAM_REVIEWS))
    upsert(
        db,
        TEAM_REVIEWS,
        [{name: getattr(r, name) for name in TeamReview.model_fields} for r in reviews],
    )


def record_choice(
    db: Connection,
    finding: Finding,
    choice: Choice | None,
    now_ms: int,
    user: str | None = None,
    reason: str = "",
    until_ms: int | None = None,
    taken_by: str | None = None,
) -> None:
    """Put a choice in force on a finding. With no `user`, the bot is ending or extending one."""
    chosen = {"choice": choice and choice.value, "reason": reason}
    if user:
        author = {"finding_id": finding.id, "user": user, "at_ms": now_ms}
        db.execute(insert(DECISIONS), author | chosen)
    people = {"chosen_by": (user or finding.chosen_by) if choice else None, "taken_by": taken_by}
    terms = {"until_ms": until_ms, "cost_then": finding.basis.cost(finding.advice)}
    update_finding(db, finding, changed_ms=now_ms, **chosen, **people, **terms)


def finding_by_id(db: Connection, number: int) -> Finding | None:
    return next(iter(findings_where(db, FINDINGS.c.id == number)), None)


def findings_where(db: Connection, *filters: ColumnElement[bool]) -> list[Finding]:
    return models_where(db, Finding, *filters)
