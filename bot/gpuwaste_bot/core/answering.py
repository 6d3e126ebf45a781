"""Counts the answers that are being worked out, so that a long job can let them go first."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# An answer gives up the interpreter's lock at each of its hundreds of calls to Polars or the
# database, and would wait out a job's whole turn each time. But short turns slow the jobs.
_SHORT_TURN_S, _USUAL_TURN_S = 0.0005, sys.getswitchinterval()
MAX_PAUSE_S = 0.25  # at each step of a job, so that it still ends on a server that is never quiet


class AnswersInProgress:
    """The answers that people are waiting for. Python runs one thread at a time."""

    def __init__(self) -> None:
        self._count, self._changed = 0, threading.Condition()

    @contextmanager
    def one_more(self) -> Iterator[None]:
        """Count an answer as in progress for the length of a `with` block."""
        self._add(1)
        try:
            yield
        finally:
            self._add(-1)

    def give_way(self) -> None:
        """Wait until no answer is in progress, or for MAX_PAUSE_S."""
        with self._changed:
            self._changed.wait_for(lambda: not self._count, MAX_PAUSE_S)

    def _add(self, count: int) -> None:
        with self._changed:
            self._count += count
            sys.setswitchinterval(_SHORT_TURN_S if self._count else _USUAL_TURN_S)
            self._changed.notify_all()
