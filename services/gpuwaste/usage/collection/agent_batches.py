"""Receives and ingests the batches that agents post.

Each batch is stored on arrival. Many are then ingested together, which costs little more than
ingesting one. A batch that arrives twice counts once, as any samples do. So a batch that stands
for too much time for one transaction stays stored, and is ingested again until all is counted.
"""

import json
import logging
import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import islice

from sqlalchemy import Connection, delete, func, insert, select, update

from gpuwaste.clock import DAY, from_ms, to_ms
from gpuwaste.errors import UserError
from gpuwaste.settings import Settings
from gpuwaste.store.database import Database, DatabaseUnavailable
from gpuwaste.telemetry.batch import check_batch, fetch_result_of, polls_in
from gpuwaste.telemetry.hosts import FetchResult
from gpuwaste.usage.collection.store import store_fetch_result
from gpuwaste.usage.collection.tables import BATCHES
from gpuwaste.usage.rollups.tables import SPANS

BYTES_AT_ONCE = 2 << 20  # parsed, they take ten times that
# These bound the time for which other writers wait. Each sampling interval is an ingest of its own.
MINUTES_PER_TRANSACTION = 250_000
INTERVALS_PER_TRANSACTION = 10
_PARSING = threading.Lock()  # one request at a time, so that their memory does not add up

log = logging.getLogger(__name__)


def receive(database: Database, body: bytes, now: datetime) -> None:
    try:
        _check(body, to_ms(now))
    except UserError:
        # An agent drops a refused batch, so a batch must not be refused because our own clock
        # stepped back. Stored data that is over a day ahead shows that it did.
        with database.read() as db:
            latest_ms = db.scalar(select(func.max(SPANS.c.end_ms))) or 0
        if latest_ms <= to_ms(now) + DAY:
            raise
        _check(body, latest_ms)
    with database.write() as db:
        db.execute(insert(BATCHES), {"body": body, "is_set_aside": False})


def _check(body: bytes, now_ms: int) -> None:
    with _PARSING:
        check_batch(body, now_ms)


def ingest_waiting(database: Database, settings: Settings, now: datetime) -> int:
    """Do one transaction's work on the oldest batches, and return their number.

    Call it until that is 0, with a pause for other writers.
    """
    waiting = select(BATCHES.c.id, func.length(BATCHES.c.body)).where(~BATCHES.c.is_set_aside)
    ids, size = [], 0
    with database.read() as db:
        for batch_id, length in db.execute(waiting.order_by(BATCHES.c.id).limit(2000)).all():
            if size < BYTES_AT_ONCE:
                ids.append(batch_id)
            size += length
    if ids:
        _ingest_or_set_aside(database, settings, ids, now)
    return len(ids)


def last_arrival(database: Database) -> int | None:
    """Return a number that changes when a batch arrives."""
    with database.read() as db:
        last: int | None = db.scalar(select(func.max(BATCHES.c.id)))
    return last


def _ingest_or_set_aside(
    database: Database, settings: Settings, ids: Sequence[int], now: datetime
) -> None:
    """Ingest the batches. One that raises an exception is set aside, so that it blocks no other."""
    try:
        _ingest(database, settings, ids, now)
    except DatabaseUnavailable:
        raise
    except Exception:
        if len(ids) > 1:
            for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :]):
                _ingest_or_set_aside(database, settings, half, now)
            return
        log.exception("Batch %d cannot be counted, and is set aside in agent_batch", ids[0])
        with database.write() as db:
            db.execute(update(BATCHES).where(BATCHES.c.id.in_(ids)).values(is_set_aside=True))


def _ingest(database: Database, settings: Settings, ids: Sequence[int], now: datetime) -> None:
    with database.read() as db:
        bodies = _bodies(db, ids)
    # Parsing is slow, so it comes before the write lock, for which other writers would wait.
    by_interval, intervals_of = _parsed(bodies)
    with database.write() as db:
        if _bodies(db, ids) != bodies:
            return  # A batch was changed meanwhile, as by `forget`. The next call parses it again.
        finished, minutes_left = set(), MINUTES_PER_TRANSACTION
        for interval_ms, fetched in by_interval.items():
            # Its times were checked on arrival, and the clock may have stepped back since.
            checked_at = max(now, from_ms(fetched.end_ms - DAY))
            result = store_fetch_result(db, settings, fetched, checked_at, minutes_left)
            if not result.is_finished:
                break
            finished.add(interval_ms)
            minutes_left -= result.minutes
        done = [batch_id for batch_id, own in intervals_of.items() if own <= finished]
        db.execute(delete(BATCHES).where(BATCHES.c.id.in_(done)))
        for batch_id, own in intervals_of.items():
            if own & finished and own - finished:
                _remove_polls(db, batch_id, bodies[batch_id], finished)


def _bodies(db: Connection, ids: Sequence[int]) -> dict[int, bytes]:
    query = select(BATCHES.c.id, BATCHES.c.body).where(BATCHES.c.id.in_(ids))
    return {row.id: row.body for row in db.execute(query.order_by(BATCHES.c.id)).all()}


def _parsed(bodies: Mapping[int, bytes]) -> tuple[dict[int, FetchResult], dict[int, set[int]]]:
    """Return one transaction's polls by their sampling interval, and each batch's intervals."""
    polls, intervals_of = defaultdict(list), defaultdict(set)
    for batch_id, body in bodies.items():
        for poll in polls_in(body):
            polls[poll["interval_ms"]].append(poll)
            intervals_of[batch_id].add(poll["interval_ms"])
    first = islice(polls.items(), INTERVALS_PER_TRANSACTION)
    return {interval_ms: fetch_result_of(alike) for interval_ms, alike in first}, intervals_of


def _remove_polls(
    db: Connection, batch_id: int, body: bytes, intervals_ms: Collection[int]
) -> None:
    """Remove the polls of these intervals from a stored batch, whose others are not counted yet."""
    batch = json.loads(body)
    batch["polls"] = [poll for poll in batch["polls"] if poll["interval_ms"] not in intervals_ms]
    db.execute(
        update(BATCHES).where(BATCHES.c.id == batch_id).values(body=json.dumps(batch).encode())
    )
