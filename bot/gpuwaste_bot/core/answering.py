"""Counts the answers that are being worked out, so that a long job can let them go first."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_PAUSE_S = 0.25  # at each step of a job, so that it still ends on a server that is never quiet


class AnswersInProgress:
    """The answers that people are waiting for. Python runs one thread at a time."""

    def __init__(self) -> None:
        self._count, self._changed = 0, threading.Condition()

    @contextmanager
    def one_more(self) -> Iterator[None]:
        self._add(1)
        try:
            yield
        finally:
            self._add(-1)

    def give_way(self) -> None:
        """Wait until there is none, or for MAX_PAUSE_S."""
        with self._changed:
            self._changed.wait_for(lambda: not self._count, MAX_PAUSE_S)

    def _add(self, count: int) -> None:
        with self._changed:
            self._count += count
            self._changed.notify_all()
