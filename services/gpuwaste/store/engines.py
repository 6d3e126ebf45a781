"""What differs between SQLite and PostgreSQL: connections, transactions and named locks."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakSet

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event, exc
from sqlalchemy.pool import ConnectionPoolEntry

WRITE_LOCK = 0x67707577  # PostgreSQL's advisory locks are named by number

# An answer holds one connection while it opens another, so a capped pool could deadlock. The
# number of threads is the cap.
_POOL = {"pool_size": 10, "max_overflow": -1, "hide_parameters": True}

# Each end drops the connection after half a minute of silence, where TCP would take two hours.
_CLIENT_LIMITS = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_HOLDING_A_LOCK = (
    "SET LOCAL tcp_keepalives_idle = 15; SET LOCAL tcp_keepalives_interval = 5; "
    "SET LOCAL tcp_keepalives_count = 3; SET LOCAL tcp_user_timeout = 30000; "
    "SET LOCAL idle_in_transaction_session_timeout = 0"
)
# A generic plan searches a long list of IDs once for each row, a day's sums outgrow the usual
# 4 MB, and starting parallel workers takes longer than most of an answer's queries do.
_READING = (
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; "
    "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL work_mem = '16MB'; "
    "SET LOCAL max_parallel_workers_per_gather = 0"
)


class Sqlite:
    """The SQLite backend, whose named locks are files beside the database."""

    def __init__(self, url: URL) -> None:
        self.engine = create_engine(url, connect_args={"isolation_level": None}, **_POOL)
        self._locks = Path(f"{Path(url.database or '').resolve()}-locks")
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "after_cursor_execute", _keep_cursor)
        event.listen(self.engine, "checkin", _close_cursors)

    def begin(self, db: Connection, is_writer: bool, wait_ms: int) -> None:
        db.exec_driver_sql(f"PRAGMA busy_timeout = {wait_ms}")
        db.exec_driver_sql("BEGIN IMMEDIATE" if is_writer else "BEGIN")

    def flush(self) -> None:
        """Move the write-ahead log into the database file, as far as other processes allow."""
        with self.engine.connect() as db:
            db.exec_driver_sql("PRAGMA busy_timeout = 0")
            db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def try_lock(self, name: str) -> Iterator[bool]:
        """Try to lock a file beside the database, and yield whether the lock was taken."""
        lock = FileLock(self._locks / name, blocking=False)
        try:
            with suppress(Timeout):
                lock.acquire()
        except OSError as error:
            raise exc.OperationalError(None, None, error) from None
        try:
            yield lock.is_locked
        finally:
            lock.release()


class Postgresql:
    """The PostgreSQL backend, whose named locks are advisory locks."""

    def __init__(self, url: URL) -> None:
        limits = {name: value for name, value in _CLIENT_LIMITS.items() if name not in url.query}
        self.engine = create_engine(url, connect_args=limits, pool_pre_ping=True, **_POOL)

    def begin(self, db: Connection, is_writer: bool, wait_ms: int) -> None:
        limit = f"SET LOCAL lock_timeout = {wait_ms}"
        db.exec_driver_sql(
            f"{limit}; {_HOLDING_A_LOCK}; SELECT pg_advisory_xact_lock({WRITE_LOCK})"
            if is_writer
            else f"{_READING}; {limit}"
        )

    @contextmanager
    def try_lock(self, name: str) -> Iterator[bool]:
        """Try to take an advisory lock, and yield whether it was taken.

        The lock belongs to a transaction, so no connection goes back to the pool holding one.
        """
        number = WRITE_LOCK << 32 | zlib.crc32(name.encode())
        with self.engine.connect() as db:
            is_taken = db.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({number})").scalar()
            db.exec_driver_sql(_HOLDING_A_LOCK)
            yield bool(is_taken)


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # Two first starts can race to switch to WAL, which does not wait. The switch is permanent.
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")


def _keep_cursor(db: Connection, cursor: sqlite3.Cursor, *_: object) -> None:
    db.info.setdefault("cursors", WeakSet()).add(cursor)


def _close_cursors(connection: sqlite3.Connection | None, entry: ConnectionPoolEntry) -> None:
    """Close the cursors of a connection that returns to the pool.

    A half-read result would outlive its transaction, and show the next one an old snapshot.
    """
    for cursor in list(entry.info.pop("cursors", ())) if connection else ():
        cursor.close()
