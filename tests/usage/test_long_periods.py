"""A period with many day totals is summed a month at a time. Its answers must be the same."""

from dataclasses import is_dataclass
from datetime import UTC, datetime

import polars as pl
import pytest

from gpuwaste.clock import MINUTE, to_ms
from gpuwaste.periods import parse_period
from gpuwaste.queries import FLEET, Queries, Scope
from gpuwaste.telemetry.hosts import ServiceActivity
from gpuwaste.usage.costs import cached_usage
from gpuwaste.usage.rollups.services import record_services
from tests.support.cluster import SimulatedCluster
from tests.support.harness import BotHarness
from tests.support.logs import ACTIVE, IDLE, PARKED, STALLED

pytestmark = pytest.mark.slow

START = datetime(2026, 1, 20, tzinfo=UTC)
SETTINGS = """
teams: {team-x: {match: {namespaces: [x]}}, team-y: {match: {namespaces: [y]}}}
prices: [{instance_type: p5.4xlarge, from: 2026-03-10, discount_percent: 50}]
"""


@pytest.fixture
def harness(slack, database_url):
    """Eighty days, in which the workloads, a price and the waste all change."""
    harness = BotHarness(slack, SETTINGS, START)
    cluster = SimulatedCluster(harness)
    node = cluster.add("a", "p5.48xlarge", ("x/eval", PARKED), ("y/job", STALLED))
    cluster.add("b", "p5.4xlarge", ("x/api", lambda hour: ACTIVE if hour < 9 else IDLE))
    cluster.run(days=50, every_hours=50 * 24)
    node.gpus[:3] = ("x/train", ACTIVE), ("y/job", IDLE), ("x/late", PARKED)
    cluster.run(days=30, hours=5, every_hours=31 * 24)
    times = range(to_ms(START), to_ms(harness.now), 90 * MINUTE)
    minutes = pl.DataFrame({"minute_ms": times, "requests": 3.0, "output_tokens": 900.0})
    with harness.database.write() as db:
        activity = ServiceActivity(workload="x/api", cluster="", model=None, minutes=minutes)
        record_services(db, [activity], harness.settings.zone, harness.now.date())
    return harness


def plain(value):
    """The value with its floats rounded, since they are added up in another order."""
    if is_dataclass(value):
        return plain(vars(value))
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, float):
        return f"{value + 0:.8g}" if abs(value) > 1e-6 else "0"
    return value.tolist() if hasattr(value, "tolist") else value


def test_every_report_is_the_same_month_by_month(harness, monkeypatch):
    def answers():
        with harness.runtime.sessions.open() as session:
            queries = Queries(session, harness.now)
            for text in ("40d", "1001h"):
                period = parse_period(text, harness.now, harness.settings.zone)
                yield queries.team_summaries(period)
                for scope in (FLEET, Scope("team-x")):
                    parts.append(
                        len(list(cached_usage.usage_in_parts(session, period, scope).parts))
                    )
                    yield queries.waste(scope, period)
                    yield queries.explain(scope, period)
                    yield queries.breakdown(scope, period, ["workload"])
                    yield queries.breakdown(scope, period, ["month", "team"], True)
                    yield queries.breakdown(scope, period, ["team"], True)

    parts = []
    whole = list(answers())
    monkeypatch.setattr(cached_usage, "MAX_ROWS", 1)
    for split, expected in zip(answers(), whole, strict=True):
        assert plain(split) == plain(expected)
    assert parts == [1, 1, 1, 1, 2, 2, 3, 3]
    report = whole[6]  # so that the comparison above is of something
    assert report.comparison.wasted.price_usd < 0 < report.comparison.wasted.usd
    assert report.services[0].usd_per_million_output_tokens_before
    assert [each.name for each in report.top_wasters] == ["x/late", "x/api", "x/eval"]
