"""A period that cuts a day is summed from hour totals, and must equal the sum of its minutes."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pytest import approx
from sqlalchemy import delete, func, select

from gpuwaste.clock import HOUR, to_ms
from gpuwaste.periods import parse_period
from gpuwaste.usage.rollups.tables import GPU_HOURS, HOUR_TOTALS
from tests.support.logs import ACTIVE, IDLE, NOON, PARKED, smi_log
from tests.support.stored import database

READINGS = [ACTIVE] * 100 + [PARKED] * 130 + [IDLE] * 130  # six hours from noon
CUT = "--since", "2026-04-22T12:20Z", "--until", "2026-04-22T17:15Z"
IN_CUT = {"active": 80, "parked": 130, "idle": 85}


@pytest.fixture
def user(user, database_url):
    user.now = NOON + timedelta(days=1)
    return user


def deletes(table, *filters):
    with database().write() as db:
        assert db.execute(delete(table).where(*filters)).rowcount


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu"])
def test_hours_and_minutes_give_the_same_figures(user, zone):
    user.sets(f"timezone: {zone}")
    user.imports(smi_log(READINGS[:150]), "--tz", "UTC")
    user.imports(smi_log(READINGS), "--tz", "UTC")  # which adds to an hour that is stored
    assert user.minutes(*CUT) == IN_CUT
    from_hours = user.report(*CUT)
    deletes(HOUR_TOTALS)
    from_minutes = user.report(*CUT)
    for name in ("gpus", "gpu_hours", "kwh", "memory_mib", "utilization", "coverage"):
        assert from_hours[name] == approx(from_minutes[name], rel=1e-3)


def test_the_minutes_of_whole_hours_are_not_read(user):
    user.imports(smi_log(READINGS))
    deletes(GPU_HOURS, GPU_HOURS.c.hour_ms.between(to_ms(NOON) + HOUR, to_ms(NOON) + 4 * HOUR))
    assert user.minutes(*CUT) == IN_CUT


def test_a_day_that_was_begun_before_an_upgrade_is_summed_from_its_minutes(user):
    user.imports(smi_log(READINGS[:150]))
    deletes(HOUR_TOTALS)
    user.imports(smi_log(READINGS))
    assert user.minutes(*CUT) == IN_CUT


def test_hour_totals_expire_after_a_week_and_the_figures_stay(user):
    user.imports(smi_log(READINGS))
    user.now += timedelta(days=9)
    user.imports(smi_log([IDLE] * 10, start=user.now - timedelta(hours=1)))
    with database().read() as db:
        assert db.scalar(select(func.count()).select_from(HOUR_TOTALS)) == 1
    assert user.minutes(*CUT) == IN_CUT


@pytest.mark.parametrize(("text", "end"), [("24h", "21 14:00"), ("6h", "22 08:37")])
def test_the_period_before_a_day_or_more_ends_on_the_hour(text, end):
    zone = ZoneInfo("Asia/Kathmandu")
    period = parse_period(text, datetime(2026, 4, 22, 14, 37, tzinfo=zone), zone)
    before = period.before()
    assert f"{before.end.astimezone(zone):%d %H:%M}" == end
    assert before.end - before.start == period.end - period.start
