"""A database of release 0.2.0 opens whole, with each kind of data that the first release lacked."""

import gzip
import json
from datetime import timedelta

import pytest
from pytest import approx

from tests.fixtures.write_release import SETTINGS
from tests.support.block_kit import text_of
from tests.support.harness import MONDAY, BotHarness
from tests.support.stored import RELEASE, points, savings


@pytest.fixture
def file(user):
    user.now = MONDAY + timedelta(21)
    user.sets(SETTINGS)
    packed = RELEASE.with_name("release-0.2.0.db.gz").read_bytes()
    return user.saves(gzip.decompress(packed), "release.db")


def assert_is_whole(user, slack):
    report = user.report("team-x")
    assert report["usd"] == approx(report["usd"] | {"spent": 8586.24, "wasted": 5118.72})
    assert [(each["workload"], each["output_tokens"]) for each in report["services"]] == [
        ("x/train", 900)
    ]
    assert user.report()["failed_jobs"]["failed"]["gpu_hours"] == 4
    cut = "--since", "2026-03-20T08:15", "--until", "2026-03-20T10:30"
    assert user.minutes("team-x", *cut) == {"active": 135, "parked": 135}
    assert json.loads(user.succeeds("bill", "reconcile", "2026-03", "--json"))["billed_usd"] == 24
    assert savings() == [("x/eval", 5022, "U0ADA")]
    assert [who for who, _ in points(user)] == ["U0ADA", "U0ADA", "U0BOB"]
    harness = BotHarness(slack, SETTINGS, user.now)
    assert "x/train" in text_of(harness.types("/gpu-waste watches"))
    assert "x/eval" in text_of(harness.types("/gpu-waste me"))
    assert "$9,000" in text_of(harness.types("/gpu-waste budget team-x"))


def test_it_opens(user, slack, file, monkeypatch):
    monkeypatch.setenv("GPUWASTE_DATABASE_URL", f"sqlite:///{file}")
    assert_is_whole(user, slack)


def test_it_restores(user, slack, file, database_url):
    user.succeeds("restore", file)
    assert_is_whole(user, slack)
