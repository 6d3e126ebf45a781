"""Decides when to review the fleet, so that findings stay current at a small cost in time."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, func, select

from gpuwaste.advice.findings.tables import REVIEW
from gpuwaste.advice.review import Pause, ReviewResult, review, store_review
from gpuwaste.advice.subjects.build import latest_data_ms, window
from gpuwaste.advice.verification.recheck import check_fixes, end_choices
from gpuwaste.clock import SECOND, from_ms, to_ms
from gpuwaste.hardware.scores import OWN_SCORES
from gpuwaste.store.database import LONG_LOCK_TIMEOUT_S, DatabaseUnavailable
from gpuwaste.store.rows import upsert
from gpuwaste.usage.costs.cache import digest_of
from gpuwaste.usage.costs.session import ReadSession, SessionFactory
from gpuwaste.usage.costs.standby import STANDBY
from gpuwaste.usage.holders.jobs import JOBS
from gpuwaste.usage.holders.queue import QUEUE
from gpuwaste.usage.rollups.day_versions import day_versions_between
from gpuwaste.usage.rollups.host_load import HOST_HOURS
from gpuwaste.usage.rollups.hosts import HOSTS, SOFTWARE
from gpuwaste.usage.rollups.tables import GPUS

PAUSE_FACTOR = 20  # the server pauses this many times as long as its last review took
QUICK_MS = 3 * SECOND  # the longest review that may delay an answer in the terminal
ESTIMATED_MS_PER_GPU = 10  # used until a review has been timed
LOCK_WAIT_S = 10
LOCK_NAME = "review"


@dataclass(frozen=True)
class LastReview:
    """When the rules last ran, for how long, and the end of the telemetry that they saw."""

    began_ms: int
    took_ms: int
    data_ms: int | None


def last_review(db: Connection) -> LastReview | None:
    row = db.execute(select(REVIEW.c.began_ms, REVIEW.c.took_ms, REVIEW.c.data_ms)).first()
    return LastReview(*row) if row else None


def review_if_due(
    sessions: SessionFactory, now: datetime, pause: Pause = lambda: None
) -> Counter[str]:
    """Run `review_if_changed`, unless the last review was too recent for how long it took.

    This is the server's job. The pause between reviews leaves time for answers, and so
    does `pause`, which is called before each subject.
    """
    with sessions.database.read() as db:
        last = last_review(db)
    if last and abs(to_ms(now) - last.began_ms) < PAUSE_FACTOR * last.took_ms:
        return Counter()
    return review_if_changed(sessions, now, LOCK_WAIT_S, pause)


def review_if_quick(sessions: SessionFactory, now: datetime) -> None:
    """Review before an answer in the terminal. A large fleet gets its last review instead."""
    with sessions.database.read() as db:
        last, gpus = last_review(db), db.scalar(select(func.count()).select_from(GPUS)) or 0
    if (last.took_ms if last else gpus * ESTIMATED_MS_PER_GPU) <= QUICK_MS:
        with suppress(DatabaseUnavailable):  # a database that takes no writes can still be read
            review_if_changed(sessions, now, LOCK_WAIT_S)


def review_if_changed(
    sessions: SessionFactory,
    now: datetime,
    wait_s: float = LONG_LOCK_TIMEOUT_S,
    pause: Pause = lambda: None,
) -> Counter[str]:
    """Review the fleet if the rules' inputs have changed, and return the failures by rule name.

    Expired choices are ended and due fixes are checked either way. If another process is
    reviewing, this one waits for up to `wait_s` seconds and then leaves the review to it.
    """
    with sessions.database.read() as db:
        # A clock that stepped back would hide the latest data, and its findings would look fixed.
        now = max(now, from_ms(db.scalar(select(REVIEW.c.data_ms)) or 0))
    end_choices(sessions, now)
    with sessions.open() as session:
        is_current = _is_reviewed(session, _fingerprint(session, latest_data_ms(session, now), now))
    failures: Counter[str] = Counter()
    if not is_current:
        with sessions.database.try_lock(LOCK_NAME, wait_s) as has_lock:
            if has_lock:
                failures = _review_and_store(sessions, now, pause).failures
    check_fixes(sessions, now)
    return failures


def _review_and_store(sessions: SessionFactory, now: datetime, pause: Pause) -> ReviewResult:
    began, now_ms, result = time.perf_counter(), to_ms(now), ReviewResult()
    with sessions.open() as session:
        data_ms = latest_data_ms(session, now)
        fingerprint = _fingerprint(session, data_ms, now)
        if _is_reviewed(session, fingerprint):  # by the process that held the lock before
            return result
        if data_ms:
            # The inventory counts too, so that time moves on after the last host has stopped.
            inventory_ms = session.db.scalar(select(func.max(HOSTS.c.seen_ms))) or 0
            result = review(session, min(max(data_ms, inventory_ms), now_ms), now, pause)
    row = {"id": 1, "fingerprint": fingerprint, "began_ms": now_ms, "data_ms": data_ms}
    took_ms = round((time.perf_counter() - began) * SECOND)
    with sessions.database.write() as db:
        # If the lock was lost with its connection, a later review may have finished first.
        if not now_ms < (db.scalar(select(REVIEW.c.began_ms)) or 0) <= now_ms + took_ms:
            store_review(db, result, now, now.astimezone(sessions.settings.zone).date())
            upsert(db, REVIEW, [row | {"took_ms": took_ms}])
    return result


def _is_reviewed(session: ReadSession, fingerprint: str) -> bool:
    return fingerprint in session.db.scalars(select(REVIEW.c.fingerprint)).all()


def _fingerprint(session: ReadSession, data_ms: int | None, now: datetime) -> str:
    """Return a hash that changes whenever the data or the settings that the rules read do."""
    queries = (
        select(func.count(), func.max(HOST_HOURS.c.hour_ms)),
        select(func.count(), func.max(HOSTS.c.seen_ms)),
        select(func.count(), func.max(SOFTWARE.c.seen_ms)),
        select(func.count(), func.max(QUEUE.c.until_ms)),
        select(func.count(), func.max(JOBS.c.end_ms)),
        select(STANDBY).order_by(STANDBY.c.id),
        select(OWN_SCORES).order_by(*OWN_SCORES.primary_key),
    )
    rows = [list(map(tuple, session.db.execute(query))) for query in queries]
    first_day = window(session, data_ms or to_ms(now)).first_day
    versions = day_versions_between(session.db, first_day, date.max)
    inputs = rows, versions, session.prices.billed.version, data_ms, now.date(), session.settings
    return digest_of(*inputs)
