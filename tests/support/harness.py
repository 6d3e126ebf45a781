"""The bot in this process, on a clock that the test moves, behind Bolt and the loopback Slack."""

import itertools
import os
import threading
from concurrent.futures import Executor
from datetime import UTC, datetime, timedelta

from prometheus_client.parser import text_string_to_metric_families
from slack_bolt import BoltRequest

from gpuwaste.advice.runner import review_if_quick
from gpuwaste.settings_file import parse_settings
from gpuwaste.store.database import Database
from gpuwaste_bot.core.runtime import Runtime
from gpuwaste_bot.router import Bot
from gpuwaste_bot.server.http import http_app
from gpuwaste_bot.server.jobs import Jobs
from gpuwaste_bot.server.metrics import Metrics
from gpuwaste_bot.slack.app import build_app
from gpuwaste_bot.slack_api.client import SlackApi
from gpuwaste_bot.slack_api.credentials import Credentials
from tests.support.block_kit import buttons_in
from tests.support.slack import BOT_TOKEN

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
CHANNEL = "C0TEAMX"
_numbers = itertools.count(1)


def message(text, kind="app_mention", user="U0ADA", channel=CHANNEL, **more):
    ts = f"1.{next(_numbers):06}"
    return {"type": kind, "user": user, "channel": channel, "text": text, "ts": ts, **more}


def direct(text, user="U0ADA", **more):
    return message(text, "message", user, f"D{user[1:]}", channel_type="im", **more)


class _AtOnce(Executor):
    def submit(self, work, *arguments):
        work(*arguments)


class _Listeners(Executor):
    """Bolt waits for a listener's acknowledgement, and a test for its end."""

    def __init__(self):
        self.threads = []

    def submit(self, work, *arguments):
        thread = threading.Thread(target=work, args=arguments)
        thread.start()
        self.threads.append(thread)


class BotHarness:
    def __init__(self, slack, settings, now=MONDAY):
        self.slack, self.workspace, self.now = slack, slack.workspace, now
        self.workspace.now = lambda: self.now.timestamp()
        self.sets(settings)
        self.restart()

    def sets(self, settings):
        self.settings = parse_settings(settings, "settings")

    def restart(self):
        self.bot, self.jobs = self.replica()
        self.database, self._listeners = self.bot.runtime.database, _Listeners()
        self.runtime = self.bot.runtime
        self._app = build_app(self.bot, self._credentials, _AtOnce(), _AtOnce())
        self._app.listener_runner.listener_executor = self._listeners

    def replica(self):
        database = Database(os.environ["GPUWASTE_DATABASE_URL"])
        runtime = Runtime(database, lambda: self.settings, lambda: self.now)
        self.metrics = Metrics(runtime)
        slack = SlackApi(self._credentials.client())
        return Bot(runtime), Jobs(runtime, slack, self.metrics.rules_failed)

    @property
    def _credentials(self):
        return Credentials(BOT_TOKEN, "", "", f"{self.slack.url}/api/")

    def tick(self, **later):
        """Move the clock, and run each job once. Tests feed in telemetry themselves."""
        self.now += timedelta(**later)
        for job in runs_of(self.jobs):
            job()

    def send(self, payload):
        """Returns the private reply, if there is one."""
        if payload.get("type") not in ("block_actions", "view_submission"):
            # A server reviews every few seconds, so it has done so by the time anybody types.
            review_if_quick(self.runtime.sessions, self.now)
        assert self._app.dispatch(BoltRequest(body=payload, mode="socket_mode")).status == 200
        for thread in list(self._listeners.threads):
            thread.join()
        inbox = payload.get("response_url", "").removeprefix(self.slack.url)
        return self.slack.next(inbox) if self.slack.has(inbox) else None

    def types(self, line, user="U0ADA", channel=CHANNEL):
        return self.send(self.slack.command(line, channel, user))

    def presses(self, message, label, user="U0ADA", nth=0, **answers):
        """With the answers to the dialog, if it opens one."""
        button = [one for one in buttons_in(message) if one["text"]["text"] == label][nth]
        where = message.get("channel", CHANNEL), message.get("thread_ts")
        return self.clicks(button, user, *where, **answers)

    def clicks(self, button, user="U0ADA", channel=CHANNEL, thread=None, **answers):
        click, views = self.slack.click(button, channel, user, thread), len(self.workspace.views)
        reply = self.send(click)
        if self.workspace.views[views:]:
            submission = self.slack.submit(self.workspace.views[-1], user, **answers)
            reply = self.send(submission | {"response_url": click["response_url"]})
        self.jobs.sender.deliver()
        return reply or (self._ephemeral() if thread else None)

    def hears(self, event, **envelope):
        """Return what is then posted, or shown to that person alone."""
        before = len(self.workspace.messages)
        self.send(self.slack.event(event, **envelope))
        self.jobs.sender.deliver()
        return self._ephemeral() or next(iter(self.workspace.messages[before:]), None)

    def tells(self, text, user="U0ADA", **more):
        """Send a direct message."""
        return self.hears(direct(text, user, **more))

    def replies(self, post, text, user="U0ADA"):
        """Write in a post's thread, with no mention of the bot."""
        return self.hears(message(text, "message", user, post["channel"], thread_ts=post["ts"]))

    def _ephemeral(self):
        return (
            self.slack.next("chat.postEphemeral") if self.slack.has("chat.postEphemeral") else None
        )

    def scrape(self):
        return series_in(self.metrics.text())

    def http(self):
        """Return a client of the server's HTTP routes, in this process."""
        return http_app(self.runtime, self.metrics, []).test_client()

    def posts(self, channel=CHANNEL):
        return self.workspace.posts(channel)


def together(*jobs):
    """Runs them from one moment, and raises what any of them did."""
    from concurrent.futures import ThreadPoolExecutor

    start = threading.Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: (start.wait(), job())[1], jobs))


def runs_of(jobs):
    """Return the function of each job, but for those that bring in telemetry or free memory."""
    left_out = "collect", "count_batches", "free_memory"
    return [job.run for job in jobs.all if job.name not in left_out]


def series_in(text):
    """Parse Prometheus' text format into values by name and labels."""
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return {(s.name.removeprefix("gpuwaste_"), *s.labels.values()): s.value for s in samples}


def settle(harness, **later):
    """Move the clock, and run the jobs until what one has queued has been seen by the others."""
    harness.tick(**later)
    for _ in range(3):
        harness.tick(seconds=2)
