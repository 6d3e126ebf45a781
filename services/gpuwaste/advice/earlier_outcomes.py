"""Keeps what the rules made of each subject, so that a later review costs what has changed.

On a large fleet, a subject that goes on as it was is evaluated afresh after each hour of its
telemetry, and each day. The rules for hangs and for GPUs that others wait for run every time.
"""

import zlib
from collections.abc import Mapping

from sqlalchemy import Connection, Text, delete, insert, select
from sqlmodel import Field, SQLModel

from gpuwaste.advice.evaluate import Outcome
from gpuwaste.advice.subjects.profile import Profile
from gpuwaste.clock import HOUR, MINUTE
from gpuwaste.hardware.scores import OWN_SCORES
from gpuwaste.store.rows import JsonText, among, table_of
from gpuwaste.usage.costs.cache import digest_of, program_version
from gpuwaste.usage.costs.session import ReadSession

FROM_GPUS = 300  # a smaller fleet is reviewed whole in a few seconds
_STILL_AT_WORK_MS = 15 * MINUTE

Outcomes = dict[str, Outcome]  # by rule


class SubjectReview(SQLModel, table=True):
    """The rules' outcomes for one subject, under a hash of what they were worked out from."""

    __tablename__ = "subject_review"
    version: str = Field(primary_key=True, sa_type=Text)
    outcomes: Outcomes = Field(sa_type=JsonText(Outcomes))


SUBJECT_REVIEWS = table_of(SubjectReview)


class EarlierOutcomes:
    """The outcomes of the last review that still hold."""

    def __init__(self, session: ReadSession) -> None:
        db = session.db
        stored = db.execute(select(SUBJECT_REVIEWS))
        self._stored: dict[str, Outcomes] = {row.version: row.outcomes for row in stored}
        scores = db.execute(select(OWN_SCORES).order_by(*OWN_SCORES.primary_key)).all()
        bill = session.prices.billed.version
        self._of_fleet = digest_of(program_version(), session.settings_version, scores, bill)

    def of(self, profile: Profile) -> tuple[str, Outcomes]:
        """Return the subject's present version, and the outcomes that were stored under it."""
        totals, fleet = profile.totals, profile.fleet
        # Each subject's hour ends at another minute, so that they do not all fall due together.
        hour = (profile.last_ms + zlib.crc32(repr(profile.subject).encode())) // HOUR
        version = digest_of(
            self._of_fleet,
            (fleet.today, fleet.last_day, profile.first_ms, hour),
            (profile.subject, profile.presence, profile.is_standby, profile.fills_hosts),
            (profile.labels, profile.gpus, profile.hosts_now, profile.price),
            round(totals.get("seconds_before_last_day", 0)),  # which a backfill changes
            profile.last_ms - (totals.get("last_active_ms") or 0) < _STILL_AT_WORK_MS,
            profile.service_days is None,
            [fleet.load_begins.get(host) for host in profile.hosts_now],
        )
        return version, self._stored.get(version, {})


def store_outcomes(db: Connection, outcomes: Mapping[str, Outcomes]) -> None:
    """Replace the stored outcomes. Those whose version is stored already are left as they are."""
    versions = SUBJECT_REVIEWS.c.version
    stored = set(db.scalars(select(versions)))
    db.execute(delete(SUBJECT_REVIEWS).where(among(db, versions, stored - outcomes.keys())))
    if new := [{"version": v, "outcomes": outcomes[v]} for v in outcomes.keys() - stored]:
        db.execute(insert(SUBJECT_REVIEWS), new)
