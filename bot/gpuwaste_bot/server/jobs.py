"""The server's scheduled jobs. Each asks the database what is due, so a restart forgets nothing."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from gpuwaste.advice.runner import review_if_due
from gpuwaste.periods import parse_period
from gpuwaste.store.isolation import run_isolated
from gpuwaste.usage.collection import agent_batches
from gpuwaste.usage.collection.collector import Collector
from gpuwaste.usage.collection.turn import CollectionResult
from gpuwaste.usage.costs.cached_usage import usage_before
from gpuwaste.usage.costs.priced_days import store_recent_days
from gpuwaste_bot.core.runtime import Runtime
from gpuwaste_bot.features.nudges import monthly, news, over_budget, urgent, urgent_idle, weekly
from gpuwaste_bot.features.nudges.alerts import UserWith
from gpuwaste_bot.features.quiz import hosting, prizes, reminders
from gpuwaste_bot.features.quiz.weekly import queue_standings
from gpuwaste_bot.features.watches import notices
from gpuwaste_bot.outbox.sender import OutboxSender
from gpuwaste_bot.server.retention import drop_expired
from gpuwaste_bot.server.scheduler import Job, ProblemLog
from gpuwaste_bot.server.source_alerts import SilenceWatch
from gpuwaste_bot.server.tuning import free_memory
from gpuwaste_bot.slack_api.client import AmbiguousFailure, SlackApi

AGENTS_TURN_S, MAX_TURNS_FOR_AGENTS = 0.02, 20


class Jobs:
    """The jobs of one server. They can all run side by side."""

    def __init__(
        self, runtime: Runtime, slack: SlackApi, rules_failed: Callable[[Mapping[str, int]], None]
    ) -> None:
        self._runtime, self._slack, self._rules_failed = runtime, slack, rules_failed
        self._collector = Collector(runtime.database, runtime.settings(), runtime.clock)
        self._stopping, self.problems = threading.Event(), ProblemLog()
        self.sender = OutboxSender(runtime.database, slack, runtime.clock)
        self.all = [
            Job("collect", 2, self.collect),
            Job("count_batches", 2, self.ingest_batches),
            Job("advise", 5, self.advise),
            Job("watch_costs", 300, self.watch_costs, first_after_s=3),
            Job("check_watches", 30, partial(notices.queue_notices, runtime)),
            Job("host_quizzes", 3, self.host_quizzes),
            Job(
                "encourage_players",
                300,
                partial(self._run_each, reminders.queue_reminders, queue_standings),
            ),
            Job("sum_days", 30, self.sum_days, first_after_s=3),
            Job("watch_sources", 30, SilenceWatch(runtime).watch_sources),
            Job("drop_old", 3600, partial(drop_expired, runtime, self._stopping.is_set)),
            Job("free_memory", 15, free_memory),
            Job("deliver", 1, self.sender.deliver),
        ]

    def stop(self) -> None:
        """Ask the long jobs to return after their present step."""
        self._stopping.set()
        self.sender.stop()

    def collect(self) -> None:
        self._collector.use(self._runtime.settings())
        self._collector.collect_due(self._stopping.is_set, self._while_collecting)

    def _while_collecting(self, ended: list[CollectionResult]) -> None:
        """Log problems and follow the settings, since a slow source can make one run last long."""
        self._collector.use(self._runtime.settings())
        for result in ended:
            failure = [f"{result.error} It will catch up when it is back."] if result.error else []
            problems = [f"{result.source.name}: {text}" for text in (*failure, *result.warnings)]
            self.problems.report(f"source {result.source.name}", problems)

    def ingest_batches(self) -> None:
        runtime = self._runtime
        while agent_batches.ingest_waiting(runtime.database, runtime.settings(), runtime.clock()):
            # Agents that wait for the database go first, since a few batches cost as much as many.
            for _ in range(MAX_TURNS_FOR_AGENTS):
                last = agent_batches.last_arrival(runtime.database)
                if self._stopping.wait(AGENTS_TURN_S):
                    return
                if agent_batches.last_arrival(runtime.database) == last:
                    break

    def advise(self) -> None:
        """Review the fleet and then queue the nudges, so that a digest has the latest findings."""
        self._run_each(
            self._review,
            news.announce_fixes,
            news.show_changes,
            weekly.queue_due_digests,
            urgent.end_urgent,
            news.report_failures,
            partial(self._with_owners, urgent.queue_urgent),
        )

    def _review(self, runtime: Runtime) -> None:
        failures = review_if_due(runtime.sessions, runtime.clock(), runtime.answers.give_way)
        self._rules_failed(failures)

    def watch_costs(self) -> None:
        self._run_each(
            over_budget.queue_budget_warnings,
            monthly.queue_summaries,
            notices.queue_summaries,
            urgent_idle.end_idle,
            partial(self._with_owners, urgent_idle.queue_idle),
        )

    def host_quizzes(self) -> None:
        self._run_each(
            hosting.post_due_rounds, hosting.update_rounds, prizes.pay_savings, prizes.end_month
        )

    def sum_days(self) -> None:
        """Work out what answers share, before anybody asks."""
        sessions, now = self._runtime.sessions, self._runtime.clock()
        store_recent_days(sessions, now)
        with sessions.open() as session:
            usage_before(session, parse_period("24h", now, session.settings.zone))
            session.label_index.by_team  # noqa: B018  (it is built when it is first read)

    def _with_owners(self, queue: Callable[[Runtime, UserWith], None], runtime: Runtime) -> None:
        with suppress(AmbiguousFailure):  # Slack is away, so the owner is looked up at the next run
            queue(runtime, self._slack.user_with)

    def _run_each(self, *steps: Callable[[Runtime], None]) -> None:
        run_isolated(partial(step, self._runtime) for step in steps)
