"""Runs `gpuwaste serve` as an operator would: as a process of its own."""

import os
import subprocess
import sys
import tempfile

from sqlalchemy import func, select

from gpuwaste.store.database import Database, database_url
from gpuwaste.usage.collection.tables import BATCHES
from tests.support.net import fetch, free_port, wait_until

GPUWASTE = [sys.executable, "-m", "gpuwaste_bot"]


def batches_waiting():
    with Database(database_url()).read() as db:
        return db.scalar(select(func.count()).where(~BATCHES.c.is_set_aside))


class Server:
    def __init__(self, slack, mode="http", port=None, **environment):
        self.slack, self.mode = slack, mode
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        listen = {"GPUWASTE_LISTEN": f"127.0.0.1:{self.port}"}
        environment = os.environ | slack.environment(mode) | listen | environment
        self.process = subprocess.Popen(
            [*GPUWASTE, "serve"], env=environment, stdout=self._log, stderr=self._log
        )
        wait_until(self._is_ready, "the server")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def send(self, payload):
        """Returns once it is acknowledged. An acknowledgement must hold no placeholder."""
        if self.mode == "socket":
            assert "payload" not in self.slack.send_on_socket(payload)
        else:
            assert self.slack.post_signed(self.url, payload) == (200, "")
        return payload

    def ask(self, line, **who):
        return self.slack.answer_to(self.send(self.slack.command(line, **who)))

    def click(self, button, **who):
        return self.slack.answer_to(self.send(self.slack.click(button, **who)))

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        return fetch(f"{self.url}/readyz")[0] == 200
