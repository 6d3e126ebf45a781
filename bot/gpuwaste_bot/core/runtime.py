"""The database, settings and clock of a running bot, and the transactions that features work in."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection

from gpuwaste.clock import Clock, to_ms
from gpuwaste.periods import Period, parse_period
from gpuwaste.queries import Queries
from gpuwaste.settings.model import Settings
from gpuwaste.settings_file import question_folders
from gpuwaste.store.database import Database
from gpuwaste.usage.costs.session import SessionFactory
from gpuwaste_bot.core.answering import AnswersInProgress
from gpuwaste_quizzes.question_bank import Bank, BankLoader

_MIGRATING = threading.Lock()  # Alembic keeps the migration that it is running in a global


@dataclass(frozen=True)
class Transaction:
    """One database transaction, with the settings and the time that hold throughout it."""

    db: Connection  # for the bot's and the quiz's own tables
    queries: Queries  # for telemetry, costs, findings and hardware
    settings: Settings
    now: datetime

    @property
    def now_ms(self) -> int:
        return to_ms(self.now)

    def period(self, text: str) -> Period:
        """Return the period that words such as "7d" or "last month" mean at this time."""
        return parse_period(text, self.now, self.settings.zone)


class Runtime:
    """What every feature and job needs. It follows edits to the settings and the question files."""

    def __init__(self, database: Database, settings: Callable[[], Settings], clock: Clock) -> None:
        self.database, self.settings, self.clock = database, settings, clock
        self._sessions = SessionFactory(database, settings())
        self._bank_loader = BankLoader()
        self.answers = AnswersInProgress()

    @property
    def sessions(self) -> SessionFactory:
        """The services' own access to the database, for the jobs that they run themselves."""
        if (settings := self.settings()) is not self._sessions.settings:
            self._sessions = SessionFactory(self.database, settings)
        return self._sessions

    def question_bank(self) -> Bank:
        return self._bank_loader.bank(question_folders(self.settings()))

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """Open a read-only transaction, which sees one snapshot of the database."""
        with self.database.read() as db:
            yield self._transaction(db)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Open a write transaction. Writers take turns, so one can read, decide and then write."""
        with self.database.write() as db:
            yield self._transaction(db)

    def _transaction(self, db: Connection) -> Transaction:
        session, now = self.sessions.on(db), self.clock()
        return Transaction(db, Queries(session, now), session.settings, now)


@contextmanager
def temporary_database() -> Iterator[Database]:
    """Open an empty database that is deleted afterwards, for the demo and for pasted readings."""
    with tempfile.TemporaryDirectory(prefix="gpuwaste-") as folder:
        with _MIGRATING:
            database = Database(f"sqlite:///{Path(folder, 'temporary.db')}")
        with closing(database):
            yield database
