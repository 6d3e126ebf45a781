"""Opens SQLite or PostgreSQL, and hands out transactions."""

import os
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from gpuwaste.errors import UserError
from gpuwaste.store.migrate import is_current, migrate

WRITE_LOCK = 0x67707577  # PostgreSQL's advisory locks are named by number
WAIT_FOR_WRITER_S = 120


class DatabaseUnavailable(UserError):
    """The database cannot be reached, or cannot take a write. Trying later may help."""


class Database:
    """Readers see one snapshot, and writers take turns, in both kinds of database."""

    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self._is_sqlite = self.url.get_backend_name() == "sqlite"
        self._engine = _sqlite(self.url) if self._is_sqlite else _postgresql(self.url)
        self._writer = threading.Lock()
        with self.read() as connection:
            current = is_current(connection)
        if not current:
            with self.write() as connection:
                migrate(connection)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
        with self._transaction("BEGIN" if self._is_sqlite else snapshot) as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        # Taking the lock first is what lets a writer read, decide and then write.
        lock = f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
        with self._writer, self._transaction("BEGIN IMMEDIATE" if self._is_sqlite else lock) as db:
            yield db

    def close(self) -> None:
        self._engine.dispose()

    @property
    def name(self) -> str:
        """Where the database is, without credentials."""
        return self.url.set(query={}).render_as_string(hide_password=True)

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except exc.DBAPIError as error:
            # A plain DatabaseError is SQLite's "file is not a database".
            unavailable = isinstance(error, exc.OperationalError | exc.InterfaceError)
            if not unavailable and type(error) is not exc.DatabaseError:
                raise
            cause = re.sub(r"\s+", " ", str(error.orig).partition("\n")[0])
            raise DatabaseUnavailable(
                f"Cannot use the database at {self.name}: {cause}. Check GPUWASTE_DATABASE_URL, "
                "and that the database is up, writable and has room."
            ) from None


def database_url() -> str:
    if url := os.environ.get("GPUWASTE_DATABASE_URL"):
        return url
    folder = Path(platformdirs.user_data_dir("gpuwaste"))
    with suppress(OSError):  # opening the database says what is wrong
        folder.mkdir(parents=True, exist_ok=True)
    return URL.create("sqlite", database=str(folder / "gpuwaste.db")).render_as_string()


def _parse(text: str) -> URL:
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(text)
        # An unescaped @ in the password would put its tail in the host, and so in messages.
        if url.get_backend_name() in ("postgres", "postgresql") and "@" not in (url.host or ""):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url.set(drivername="sqlite")
    raise UserError(
        "GPUWASTE_DATABASE_URL is not the URL of a SQLite file or a PostgreSQL database. Write "
        "sqlite:///path/to/file.db or postgresql://user:password@host/name, with an @ in the "
        "password as %40."
    )


def _sqlite(url: URL) -> Engine:
    options = {"timeout": WAIT_FOR_WRITER_S, "isolation_level": None}
    engine = create_engine(url, connect_args=options, max_overflow=-1, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # Two first starts can race for the switch, which does not wait. It lasts once made.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA foreign_keys=ON")

    return engine


def _postgresql(url: URL) -> Engine:
    options = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
    return create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)
