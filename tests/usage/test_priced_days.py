"""Answers come from days that are kept with their prices. They must follow every change."""

import re
from dataclasses import asdict
from datetime import date, timedelta
from itertools import product

import pytest
from polars.testing import assert_frame_equal
from pytest import approx
from sqlalchemy import update

from gpuwaste.periods import parse_period
from gpuwaste.queries import FLEET, Scope
from gpuwaste.telemetry.hosts import FetchedPrice
from gpuwaste.usage.costs import priced_days
from gpuwaste.usage.costs.cached_usage import cached_usage
from gpuwaste.usage.costs.fetched_prices import record_prices
from gpuwaste.usage.costs.figures import summarize_by
from gpuwaste.usage.costs.priced_days import load_stored_days
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.reports.subjects import top_wasters, with_subjects
from gpuwaste.usage.reports.waste import waste_report
from gpuwaste.usage.rollups import spans
from gpuwaste.usage.rollups.day_versions import bump_day_versions
from gpuwaste.usage.rollups.tables import DAY_TOTALS
from tests.support.block_kit import text_of
from tests.support.cluster import SimulatedCluster
from tests.support.harness import MONDAY, BotHarness
from tests.support.logs import ACTIVE, IDLE, PARKED, STALLED, smi_log

SETTINGS = "teams: {team-x: {match: {namespaces: [x]}, standby: {workloads: [spare]}}}"


def wasted(harness):
    """As the bot gives it, once that is seen to agree with a reading of every row."""
    period = parse_period("30d", harness.now, harness.settings.zone)
    with harness.runtime.sessions.open() as session:
        report, usage = waste_report(session, FLEET, period, harness.now), session.usage(period)
    for (team,), figures in summarize_by(usage, ["team"]).items():
        kept = report.teams[team]
        assert (kept.gpus, asdict(kept.amounts)) == (figures.gpus, approx(asdict(figures.amounts)))
        assert kept.effective_use == approx(figures.effective_use)
    assert [spot.name for spot in report.top_wasters] == [
        spot.name for spot in top_wasters(with_subjects(usage), 5)
    ]
    return report.figures.usd.wasted


@pytest.fixture
def harness(slack, database_url):
    harness = BotHarness(slack, SETTINGS)
    harness.cluster = SimulatedCluster(harness)
    harness.cluster.add(
        "a", "p5.48xlarge", ("x/eval", PARKED), ("x/spare", PARKED), ("y/job", STALLED)
    )
    for number in range(25):
        harness.cluster.add(
            f"n{number}",
            "p5.4xlarge",
            (f"y/m{number}x", lambda hour, n=number: IDLE if hour < n else ACTIVE),
        )
    harness.cluster.run(days=3, every_hours=72)
    return harness


def test_each_kind_of_change_shows_in_the_next_answer(harness, user):
    def imports(readings, *flags):

        user.now = harness.now
        user.imports(smi_log(readings, start=MONDAY), "--instance-type", "p5.4xlarge", *flags)

    def fetches_a_price():
        with harness.database.write() as db:
            record_prices(db, [FetchedPrice("p5.48xlarge", "", "on-demand", date(2026, 3, 3), 80)])

    def declares_standby():
        answer = harness.types("/gpu-rightsize team-x")
        harness.presses(answer, "It's intentional", reason="a launch")

    changes = [
        lambda: harness.cluster.run(hours=1),
        lambda: imports([IDLE] * 60),
        lambda: imports([ACTIVE] * 60, "--replace"),
        fetches_a_price,
        declares_standby,
        lambda: harness.sets(SETTINGS + "\nprices: [{discount_percent: 50}]"),
    ]
    for change in changes:
        before = wasted(harness)
        change()
        assert wasted(harness) != approx(before), change


def test_a_day_that_has_only_grown_is_not_priced_again(harness, monkeypatch):
    harness.cluster.run(hours=1)
    priced, price = [], ReadSession.priced
    monkeypatch.setattr(
        ReadSession,
        "priced",
        lambda session, period, rows: priced.extend(rows["host"]) or price(session, period, rows),
    )
    monkeypatch.setattr(harness, "tick", lambda: None)
    harness.cluster.add("new", "p5.4xlarge", ("x/new", IDLE))
    harness.cluster.run(hours=1)
    period = parse_period("today", harness.now, harness.settings.zone)
    with harness.runtime.sessions.open() as session:
        kept = cached_usage(session, period)
        assert priced == ["new"]
        assert kept.rows.drop("price").equals(session.usage(period).rows.drop("price"))


def test_a_period_that_cuts_days_is_the_same_from_the_kept_days(harness):
    harness.cluster.run(hours=5)
    with harness.runtime.sessions.open() as session:
        for text, scope in product(("24h", "50h"), (FLEET, Scope("team-x"))):
            period = parse_period(text, harness.now - timedelta(minutes=83), harness.settings.zone)
            cached, read = cached_usage(session, period, scope), session.usage(period, scope)
            assert cached.period == read.period == period
            assert_frame_equal(
                cached.rows.drop("price", "gpu_ids"), read.rows.drop("price", "gpu_ids")
            )


def halve_the_stored_totals(harness):
    """Change them behind the cache's back, so that an answer shows which of the two it read."""
    with harness.database.write() as db:
        db.execute(update(DAY_TOTALS).values(parked_s=DAY_TOTALS.c.parked_s / 2))


def test_the_terminal_reads_the_days_that_the_server_stored_until_they_are_outdated(harness, user):
    user.now = harness.now
    user.sets(SETTINGS)
    parked = user.minutes()["parked"]
    halve_the_stored_totals(harness)
    assert user.minutes()["parked"] == parked
    user.sets(SETTINGS + "\nprices: [{discount_percent: 50}]")
    assert user.minutes()["parked"] == parked / 2


def test_a_restarted_server_answers_a_team_from_the_stored_days(harness):
    before = harness.types("/gpu-waste team-x")["text"]
    halve_the_stored_totals(harness)
    harness.restart()
    load_stored_days(harness.runtime.sessions, harness.now)
    assert harness.types("/gpu-waste team-x")["text"] == before


def test_days_that_another_version_of_the_program_stored_are_not_used(harness, user, monkeypatch):
    user.now = harness.now
    user.sets(SETTINGS)
    parked = user.minutes()["parked"]
    halve_the_stored_totals(harness)
    monkeypatch.setattr(priced_days, "program_version", lambda: "an upgrade")
    assert user.minutes()["parked"] == parked / 2


def test_each_filter_gives_the_same_rows_from_the_cache_as_from_the_database(harness):
    with harness.database.write() as db:  # so that one day in the middle is read anew
        bump_day_versions(db, [date(2026, 3, 3)])
    period = parse_period("30d", harness.now, harness.settings.zone)
    scopes = [
        Scope("team-x"),
        Scope("unassigned", gpu_model="H100"),
        Scope(namespace="y"),
        Scope(host="a", workload=""),
        Scope(workload="y/job"),
        Scope("team-x", purchase="on-demand"),
    ]
    with harness.runtime.sessions.open() as session:
        for scope in scopes:
            cached, read = cached_usage(session, period, scope), session.usage(period, scope)
            assert read.rows.height
            assert cached.rows.drop("price").equals(read.rows.drop("price"))
            assert {p.basis for p in cached.prices_used} == {p.basis for p in read.prices_used}
        for scope in (Scope("team-x", purchase="spot"), Scope("team-x", gpu_model="T4")):
            assert cached_usage(session, period, scope).rows.is_empty()


def test_a_command_takes_a_filter_and_does_not_keep_it_for_the_next(harness):
    assert "team-x on H100s wasted" in harness.types("/gpu-waste team-x 30d h100")["text"]
    assert "H100" not in harness.types("/gpu-waste team-x 30d on-demand")["text"]


def test_a_command_for_all_teams_takes_a_filter_whatever_was_asked_before(harness):
    for words, who in (("7d on-demand", "on on-demand instances"), ("30d h100", "on H100s")):
        harness.types("/gpu-waste was anything hung in the last 7 days?")
        assert f"The fleet {who} wasted $" in harness.types(f"/gpu-waste all {words}")["text"]
    assert "I cannot compare the fleet in" in harness.types("/gpu-waste change all 90d")["text"]


def test_free_names_the_largest_holders_and_counts_the_rest(harness):
    harness.cluster.add("big", "p5.48xlarge", *[("y/large", ACTIVE)] * 8)
    harness.cluster.run(hours=1)
    text = text_of(harness.types("/gpu-waste free"))
    assert "Yes: 5 H100s, on a GPU 3-7" in text
    holders = [line for line in text.splitlines() if re.match(r"[xy]/", line)]
    assert len(holders) == 8
    assert holders[0].startswith("y/large")
    assert "…and 21 more" in text  # of 29


def test_coverage_is_the_same_by_the_search_that_a_large_fleet_gets(harness, user, monkeypatch):
    harness.cluster.nodes["a"].is_reporting = False
    harness.cluster.run(hours=5)
    user.now = harness.now
    user.sets(SETTINGS)

    def qualities():
        period = parse_period("30h", harness.now, harness.settings.zone)
        with user.queries() as queries:
            return [queries.waste(scope, period).quality for scope in (FLEET, Scope("team-x"))]

    usual = qualities()
    monkeypatch.setattr(spans, "MANY_GPUS", 1)
    assert qualities() == usual
    assert usual[0].age_ms < usual[1].age_ms
