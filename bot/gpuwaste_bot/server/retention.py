"""Deletes the rows that are too old to be read again, whether or not new data arrives."""

from collections.abc import Callable
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Table, Text, cast, delete, exists, select, tuple_

from gpuwaste.clock import DAY, to_ms
from gpuwaste.settings import Settings
from gpuwaste.usage.holders.queue import QUEUE
from gpuwaste.usage.rollups.host_load import HOST_HOURS
from gpuwaste.usage.rollups.hour_totals import has_expired
from gpuwaste.usage.rollups.read import DETAIL_DAYS
from gpuwaste.usage.rollups.services import SERVICE_HOURS
from gpuwaste.usage.rollups.tables import GPU_HOURS, HOUR_TOTALS
from gpuwaste_bot.core.runtime import Runtime
from gpuwaste_bot.core.subscriptions import subscriptions
from gpuwaste_bot.features.chat.memory import CONVERSATIONS, KEPT_MS, MISSED
from gpuwaste_bot.features.findings.buttons import EDITED_FOR_MS
from gpuwaste_bot.features.nudges.alerts import ALERTS
from gpuwaste_bot.features.watches.store import WATCHES
from gpuwaste_bot.outbox.checkpoints import CHECKPOINTS
from gpuwaste_bot.outbox.posts import POSTS
from gpuwaste_bot.outbox.uploads import UPLOADS
from gpuwaste_quizzes.tables import ANSWERS, REDEMPTIONS, REPORTS, ROUNDS, RedemptionState

BATCH = 2_000  # rows of one table in one transaction, so that other writers soon get a turn
# An idempotency key must outlive the time in which its post can fall due: a week for a digest or a
# round, a month for the month's end, and the rules' window for a stall.
KEYS_MS = EDITED_FOR_MS + 30 * DAY
UPLOADS_MS = 80 * DAY  # a workspace on Slack's free plan hides files after 90 days
HEARD_MS = 7 * DAY  # Slack gives up on an event within a day
PRACTICE_MS = 7 * DAY  # so that a late click is still told that the round has closed


def drop_expired(runtime: Runtime, should_stop: Callable[[], bool]) -> None:
    """Delete every expired row, in batches that are each a transaction of their own."""
    database, now = runtime.database, runtime.clock()
    while not should_stop():
        with database.read() as db:
            expired = expired_rows(db, runtime.settings(), now).items()
            due = [(table, old) for table, old in expired if db.scalar(select(exists().where(old)))]
        if not due:
            return
        for table, old in due:
            batch = select(*table.primary_key).where(old).limit(BATCH).correlate(None)
            with database.write() as db:
                db.execute(delete(table).where(tuple_(*table.primary_key).in_(batch)))


def expired_rows(
    db: Connection, settings: Settings, now: datetime
) -> dict[Table, ColumnElement[bool]]:
    """Return, for each table whose rows expire, a SQL filter for those that have."""
    now_ms, first_day = to_ms(now), now.date() - timedelta(DETAIL_DAYS)
    return {
        GPU_HOURS: GPU_HOURS.c.stored_on < first_day,
        HOUR_TOTALS: has_expired(now),
        HOST_HOURS: HOST_HOURS.c.stored_on < first_day,
        SERVICE_HOURS: SERVICE_HOURS.c.stored_on < first_day,
        QUEUE: QUEUE.c.until_ms < now_ms - DETAIL_DAYS * DAY,
        POSTS: _settled_posts(now_ms),
        CHECKPOINTS: _stale_checkpoints(db, settings, now_ms),
        ALERTS: ALERTS.c.ended_ms < now_ms - KEYS_MS,
        ROUNDS: _unanswered_practice(now_ms),
        REPORTS: REPORTS.c.at_ms < now_ms - KEYS_MS,
        UPLOADS: UPLOADS.c.at_ms < now_ms - UPLOADS_MS,
        CONVERSATIONS: CONVERSATIONS.c.at_ms < now_ms - KEPT_MS,
        MISSED: MISSED.c.at_ms < now_ms - KEPT_MS,
        WATCHES: WATCHES.c.expires_ms <= now_ms,
    }


def _settled_posts(now_ms: int) -> ColumnElement[bool]:
    """Return a filter for old, finished posts.

    A thread's first post outlasts its replies, which need it.
    """
    replies = POSTS.alias()
    parents = select(replies.c.parent_id).where(replies.c.parent_id.is_not(None))
    is_open_request = exists().where(
        REDEMPTIONS.c.state == RedemptionState.ASKED.value,
        POSTS.c.key.like("redemption " + cast(REDEMPTIONS.c.id, Text) + " %"),
    )
    is_settled = POSTS.c.due_ms.is_(None) & (POSTS.c.queued_ms < now_ms - KEYS_MS)
    return is_settled & POSTS.c.id.not_in(parents) & ~is_open_request


def _stale_checkpoints(db: Connection, settings: Settings, now_ms: int) -> ColumnElement[bool]:
    """Return a filter for the checkpoints of the kinds that are known to lapse.

    Those of a fix's news stay as long as the fix: if it is undone, even years later, all its news
    is looked at again.
    """
    key, at_ms = CHECKPOINTS.c.key, CHECKPOINTS.c.at_ms
    digests = subscriptions(db, settings)
    wanted = [name for digest in digests for name in (digest.checkpoint_key, digest.covered_key)]
    is_past = key.startswith("month ") | (key.startswith("digests ") & key.not_in(wanted))
    is_heard = key.startswith("heard ") & (at_ms < now_ms - HEARD_MS)
    return is_heard | (is_past & (at_ms < now_ms - KEYS_MS))


def _unanswered_practice(now_ms: int) -> ColumnElement[bool]:
    """Return a SQL filter for the quiz rounds to delete: old practice rounds with no answer.

    Rounds that were posted in a channel are kept, so that its questions are not repeated.
    """
    is_answered = exists().where(ANSWERS.c.round_id == ROUNDS.c.id)
    return ROUNDS.c.channel.is_(None) & (ROUNDS.c.closes_ms < now_ms - PRACTICE_MS) & ~is_answered
