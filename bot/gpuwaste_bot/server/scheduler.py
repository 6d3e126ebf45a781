"""Runs the server's jobs with APScheduler, each at its interval and on one replica at a time."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

from gpuwaste.clock import utc_now
from gpuwaste.errors import UserError
from gpuwaste.store.database import Database

CLOCK_CHECK_S = 5
PAUSE_AFTER_EXCEPTION_S = 30
STOP_WITHIN_S = 20  # longer than a call to Slack, and within the 30 s that Kubernetes allows

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """A function that the server runs at an interval."""

    name: str  # of its lock too, so it must stay the same for a rolling upgrade
    every_s: float
    run: Callable[[], object]
    first_after_s: float = 0  # so that a start's work is spread out


class ProblemLog:
    """Logs each lasting problem once, and not at every run or from every job that meets it."""

    def __init__(self) -> None:
        self._problems: dict[str, list[str]] = {}
        self._lock = threading.Lock()

    def report(self, subject: str, problems: list[str], error: Exception | None = None) -> None:
        """Set a subject's present problems, and log those that are new."""
        level = logging.ERROR if error else logging.WARNING
        with self._lock:
            for problem in problems:
                if not any(problem in known for known in self._problems.values()):
                    log.log(level, "%s", problem, exc_info=error)
            self._problems[subject] = problems


class _FromNow(IntervalTrigger):  # type: ignore[misc]
    """An interval that counts from the present, so that a clock that jumps ahead is no backlog."""

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime:
        return now + self.interval if previous else now


class Scheduler:
    """Runs jobs from the moment that it is made until it is stopped."""

    def __init__(self, database: Database, jobs: Sequence[Job], problems: ProblemLog) -> None:
        self._database, self._problems = database, problems
        self._paused_until: dict[str, float] = {}
        self._stopping = threading.Event()
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns of each run it skips
        pool = {"default": ThreadPoolExecutor(len(jobs))}
        self._scheduler = BackgroundScheduler(executors=pool, timezone=UTC)
        for job in jobs:
            trigger = _FromNow(seconds=job.every_s, timezone=UTC)
            first = utc_now() + timedelta(seconds=job.first_after_s)
            self._scheduler.add_job(
                self._run, trigger, [job], misfire_grace_time=None, next_run_time=first
            )
        self._scheduler.start()
        self._watcher = threading.Thread(target=self._watch_clock, daemon=True)
        self._watcher.start()

    def stop(self) -> bool:
        """Start no more runs, and return whether the running ones ended within STOP_WITHIN_S."""
        self._stopping.set()
        self._watcher.join(STOP_WITHIN_S)
        return not self._watcher.is_alive()

    def _watch_clock(self) -> None:
        """Reschedule the jobs if the clock steps back, since APScheduler would wait it out."""
        while not self._stopping.wait(CLOCK_CHECK_S):
            for job in self._scheduler.get_jobs():
                if job.next_run_time - utc_now() > job.trigger.interval:
                    job.modify(next_run_time=utc_now())
        self._scheduler.shutdown()

    def _run(self, job: Job) -> None:
        if time.monotonic() < self._paused_until.get(job.name, 0):
            return
        self._database.use_long_lock_timeout()
        try:
            with self._database.try_lock(job.name) as has_lock:
                if has_lock:
                    job.run()
                    self._problems.report(job.name, [])
        except UserError as error:
            self._problems.report(job.name, [str(error)])
        except Exception as error:
            problem = f"The job {job.name} met a fault: {_origin_of(error)}"
            self._problems.report(job.name, [problem], error)
            self._paused_until[job.name] = time.monotonic() + PAUSE_AFTER_EXCEPTION_S


def _origin_of(error: BaseException) -> str:
    """Return an exception's type and function. Its message could differ at each run."""
    if isinstance(error, BaseExceptionGroup):
        return ", ".join(sorted(set(map(_origin_of, error.exceptions))))
    return f"{type(error).__name__} in {traceback.extract_tb(error.__traceback__)[-1].name}"
