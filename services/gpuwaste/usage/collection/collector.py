"""Pulls from each source, newest time first. A source that fails stops no other."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection, select, update

from gpuwaste.clock import DAY, Clock, to_ms, utc_now
from gpuwaste.errors import UserError
from gpuwaste.settings import Settings
from gpuwaste.store.database import Database, DatabaseUnavailable
from gpuwaste.store.rows import upsert
from gpuwaste.telemetry.hosts import Haul
from gpuwaste.telemetry.sources import Source, sources_in
from gpuwaste.usage.collection.gaps import Gap, gaps_of, replace_between
from gpuwaste.usage.collection.hauls import store_haul
from gpuwaste.usage.collection.tables import CURSORS

FIRST_REACH_MS = 7 * DAY
TAKE_PARTIAL_AFTER_TRIES = 3
TURN_S = 45

log = logging.getLogger(__name__)

Progress = Callable[[float], None]


@dataclass
class Outcome:
    source: Source
    stored_hours: float = 0
    covered_hours: float = 0
    empty_ms: int = 0
    partial_ms: int = 0
    error: str | None = None
    warnings: list[str] = field(default_factory=list)


class Collector:
    def __init__(self, database: Database, settings: Settings, clock: Clock = utc_now) -> None:
        self._database, self.settings, self._clock = database, settings, clock
        # Raw samples go first, since the first stored wins.
        self.sources = sorted(sources_in(settings), key=lambda source: source.is_averaged)
        self._behind: set[str] = set()

    def collect(self, since_ms: int | None, progress: Progress) -> list[Outcome]:
        """Everything that is owed, whether or not it is due again."""
        outcomes = [self._surveyed(source, since_ms) for source in self.sources]
        for done, outcome in enumerate(outcomes):
            for share in self._filling(outcome, only_due=False):
                progress((done + share) / len(outcomes))
        return outcomes

    def collect_due(self, should_stop: Callable[[], bool]) -> list[Outcome]:
        """One turn for each source that is due or behind, so that a backfill holds up no other."""
        with self._database.read() as db:
            ran = {row.source: row.ran_ms for row in db.execute(select(CURSORS))}
        now_ms, outcomes = to_ms(self._clock()), []
        for source in self.sources:
            if not 0 <= now_ms - ran.get(source.name, 0) < source.every_ms:
                outcomes.append(self._surveyed(source, None))
            elif source.name in self._behind:
                outcomes.append(Outcome(source))
        self._behind = set()
        for outcome in outcomes:
            raw_is_behind = self._behind & {s.name for s in self.sources if not s.is_averaged}
            turn_s = 0 if outcome.source.is_averaged and raw_is_behind else TURN_S
            ends = time.monotonic() + turn_s
            for _ in self._filling(outcome, only_due=True):
                if should_stop() or time.monotonic() >= ends:
                    self._behind.add(outcome.source.name)
                    break
        return outcomes

    def _surveyed(self, source: Source, since_ms: int | None) -> Outcome:
        outcome, now_ms = Outcome(source), to_ms(self._clock())
        with self._database.write() as db:
            _owe(db, source, since_ms, now_ms)
        with _failure_in(outcome):
            haul = source.survey(now_ms)
            with self._database.write() as db:
                self._store(db, haul, outcome)
        return outcome

    def _filling(self, outcome: Outcome, only_due: bool) -> Iterator[float]:
        """Yields the share done before each fetch, so that the caller can stop there."""
        with self._database.read() as db:
            gaps = gaps_of(db, outcome.source.name)
        due = [gap for gap in gaps if not only_due or gap.due_ms <= to_ms(self._clock())]
        due.sort(key=lambda gap: (-gap.tries, gap.end_ms))
        total = _length(due)
        while due and not outcome.error:
            done = 1 - _length(due) / total
            yield done
            gap = due.pop()
            with _failure_in(outcome):
                due += self._fill_end_of(gap, outcome)
            if outcome.error and done:
                self._put_off(outcome.source.name, gap)
        self._note_health(outcome)

    def _fill_end_of(self, gap: Gap, outcome: Outcome) -> list[Gap]:
        """Returns what is left of the gap."""
        haul = outcome.source.fetch(gap.start_ms, gap.end_ms)
        # States are fixed when stored, so a reply that may lack a field waits for a whole one.
        is_taken = not haul.is_partial or gap.tries >= TAKE_PARTIAL_AFTER_TRIES
        # To ask CloudWatch again costs money, and a region may simply have no GPUs.
        is_missing = haul.is_empty and not any(load.height for load in haul.loads)
        again = (
            gap.tried(haul.start_ms, to_ms(self._clock())) if haul.is_partial or is_missing else []
        )
        with self._database.write() as db:
            if is_taken:
                self._store(db, haul, outcome)
            replace_between(db, outcome.source.name, haul.start_ms, gap.end_ms, again)
        outcome.partial_ms += (gap.end_ms - haul.start_ms) * haul.is_partial
        outcome.empty_ms += (gap.end_ms - haul.start_ms) * (haul.is_empty and not haul.is_partial)
        return [Gap(gap.start_ms, haul.start_ms, gap.tries)] if haul.start_ms > gap.start_ms else []

    def _put_off(self, name: str, gap: Gap) -> None:
        """The source works, but not for this time. Older time must not wait behind it."""
        start_ms = max(gap.start_ms, gap.end_ms - DAY)
        with self._database.write() as db:
            later = gap.tried(start_ms, to_ms(self._clock()))
            replace_between(db, name, start_ms, gap.end_ms, later)

    def _store(self, db: Connection, haul: Haul, outcome: Outcome) -> None:
        receipt = store_haul(db, self.settings, haul, self._clock())
        outcome.stored_hours += receipt.stored_hours
        outcome.covered_hours += receipt.covered_hours
        outcome.warnings = list(
            dict.fromkeys([*outcome.warnings, *haul.warnings, *receipt.tally.notes])
        )

    def _note_health(self, outcome: Outcome) -> None:
        own = update(CURSORS).where(CURSORS.c.source == outcome.source.name)
        with self._database.write() as db:
            if outcome.error:
                own = own.where(CURSORS.c.failing_since_ms.is_(None))
            db.execute(own.values(failing_since_ms=to_ms(self._clock()) if outcome.error else None))


def _owe(db: Connection, source: Source, since_ms: int | None, now_ms: int) -> None:
    """Moves the cursor to the present, and lists the time that it passed over as a gap."""
    cursor = db.scalar(select(CURSORS.c.until_ms).where(CURSORS.c.source == source.name))
    until = now_ms - source.lag_ms
    start = min(filter(None, (since_ms, cursor)), default=now_ms - FIRST_REACH_MS)
    if start < until:
        replace_between(db, source.name, start, until, [Gap(start, until)])
    upsert(db, CURSORS, [{"source": source.name, "until_ms": until, "ran_ms": now_ms}])


def _length(gaps: list[Gap]) -> int:
    return sum(gap.end_ms - gap.start_ms for gap in gaps)


@contextmanager
def _failure_in(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except DatabaseUnavailable:
        raise
    except UserError as error:
        outcome.error = str(error)
    except Exception as error:
        log.exception("Collecting from %s met a fault", outcome.source.name)
        outcome.error = f"Its reply met a fault in gpuwaste ({type(error).__name__}). Report it."
