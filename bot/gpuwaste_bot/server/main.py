"""Runs the server: wires the bot to Slack, its HTTP routes and its jobs, until it is stopped."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from threading import Timer

from gpuwaste.environment import Variable
from gpuwaste.store.database import DatabaseUnavailable
from gpuwaste.usage.costs.priced_days import load_stored_days
from gpuwaste_bot.features.chat.classifier import classifier
from gpuwaste_bot.logs import start_logging
from gpuwaste_bot.router import Bot
from gpuwaste_bot.server.http import (
    add_slack_events,
    http_app,
    http_server,
    listen_address,
)
from gpuwaste_bot.server.jobs import Jobs
from gpuwaste_bot.server.metrics import Metrics
from gpuwaste_bot.server.scheduler import Scheduler
from gpuwaste_bot.slack import socket
from gpuwaste_bot.slack.app import build_app
from gpuwaste_bot.slack_api.client import SlackApi
from gpuwaste_bot.slack_api.credentials import slack_credentials
from gpuwaste_bot.wiring import Wiring

TRAIN_AFTER_S = 3  # for chat's classifier, so that questions that awaited the start go first
ANSWERERS = 6
SENDERS = 64  # these only wait for Slack, so many can hang before any answer is held up

log = logging.getLogger(__name__)


def serve(wiring: Wiring) -> None:
    redactor = start_logging()
    wiring.settings  # noqa: B018  (a broken file stops the start)
    credentials, address = slack_credentials(), listen_address()
    redactor.settings = lambda: wiring.settings
    _check_metrics_token(address)
    runtime = wiring.runtime
    runtime.question_bank()  # a broken question file stops the start
    with suppress(DatabaseUnavailable):  # /readyz reports it
        load_stored_days(runtime.sessions, runtime.clock())
    credentials.wait_for_slack()
    metrics = Metrics(runtime)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # Leaving the pools comes last, and finishes the answers that were acknowledged.
    with (
        ThreadPoolExecutor(SENDERS, "send") as senders,
        ThreadPoolExecutor(ANSWERERS, "answer") as answerers,
        ExitStack() as running,
    ):
        bolt = build_app(Bot(runtime), credentials, answerers, senders, metrics.answered)
        sockets: list[Callable[[], bool]] = []
        app = http_app(runtime, metrics, sockets)
        if credentials.signing_secret:
            add_slack_events(app, bolt, credentials.signing_secret)
        server = http_server(app, address)
        running.callback(server.close)
        if credentials.app_token:
            client = socket.connect(bolt, credentials).client
            sockets.append(client.is_connected)
            running.callback(client.close)
        jobs = Jobs(runtime, SlackApi(credentials.client()), metrics.rules_failed)
        training = Timer(TRAIN_AFTER_S, classifier)
        training.start()
        running.callback(training.cancel)
        scheduler = Scheduler(runtime.database, jobs.all, jobs.problems)
        mode = "Socket Mode" if credentials.app_token else "HTTP"
        log.info("Answering Slack over %s. Listening on %s.", mode, address)
        gc.freeze()  # or each full collection, during ingest, would walk every loaded library
        try:
            server.run()
        finally:
            jobs.stop()
            has_stopped = scheduler.stop()
    if not has_stopped:  # Python would wait for the job. The next start redoes its work.
        wiring.flush()
        os._exit(0)


def _check_metrics_token(address: str) -> None:
    if not Variable.GPUWASTE_METRICS_TOKEN.secret() and not address.startswith(
        ("127.", "localhost:", "[::1]:")
    ):
        log.warning(
            "Whoever can reach %s can read each team's spend at /metrics. Set "
            "GPUWASTE_METRICS_TOKEN to guard it.",
            address,
        )
