"""30 days of 200 teams: the bot, against a Prometheus that has recorded each team's states."""

import json
import os
import subprocess
import time
from datetime import timedelta
from statistics import median
from urllib.parse import urlencode

import numpy as np
import polars as pl

from benchmarks.asking import seconds_to_answer, wait_for_review
from benchmarks.large_fleet.days import KINDS, readings
from benchmarks.promql import STALLED_UP_TO_W, filled_prometheus
from gpuwaste.clock import DAY, HOUR, MINUTE, to_ms, utc_now
from gpuwaste.settings import Settings
from gpuwaste.store.database import Database
from gpuwaste.telemetry.fields import Caveat, Series
from gpuwaste.telemetry.hosts import FetchResult
from gpuwaste.telemetry.samples import Samples
from gpuwaste.usage.collection.store import store_fetch_result
from tests.support.net import fetch
from tests.support.server import GPUWASTE, Server
from tests.support.slack import FakeSlack

TEAMS, DAYS, STEP_MS, ROUNDS = 200, 30, 5 * MINUTE, 15
FLEET_FASTER, TEAM_SLOWER = 8, 5
RECORDED = "team:gpus:count"
_IS_QUIET, _IS_LOADED = pl.col("utilization") < 5, pl.col("memory_used") >= 1024
_IS_STALLED = (pl.col("utilization") >= 80) & (pl.col("power") <= STALLED_UP_TO_W)
STATES = {
    "active": ~_IS_QUIET & ~_IS_STALLED,
    "idle": _IS_QUIET & ~_IS_LOADED,
    "parked": _IS_QUIET & _IS_LOADED,
    "stalled": _IS_STALLED,
}


def fill(file, start_ms):
    """Each team has one GPU. The bot gets its samples, and Prometheus what rules would record."""
    times, random = np.arange(start_ms, start_ms + DAYS * DAY, STEP_MS), np.random.default_rng(1)
    fetched = FetchResult(start_ms, start_ms + DAYS * DAY)
    for number in range(TEAMS):
        team, rows = f"team-{number}", readings(KINDS[number % 7], "p5.48xlarge", times, random)
        rows = rows.select("time", "utilization", "memory_used", pl.col("power").round())
        about = {"instance_type": "p5.48xlarge", "caveats": (Caveat.SIMULATED,)}
        series = Series(host=f"n{number}", index="0", team=team, **about)
        fetched.samples.append(Samples([series], rows.with_columns(series=0)))
        for state, test in STATES.items():
            name = pl.lit(f'{RECORDED}{{team="{team}",state="{state}"}}')
            lines = rows.select(name, test.cast(pl.Int8).alias("gpus"), pl.col("time") // 1000)
            lines.write_csv(file, include_header=False, separator=" ", quote_style="never")
    file.write(b"# EOF\n")
    with Database(os.environ["GPUWASTE_DATABASE_URL"]).write() as db:
        store_fetch_result(db, Settings(), fetched, utc_now())


def by_promql(prometheus, selector, end_ms):
    """One query gives each team's GPU-hours in each state."""
    hours = f"sum_over_time({RECORDED}{selector}[{DAYS}d]) * {STEP_MS / HOUR}"
    query = urlencode({"query": hours, "time": (end_ms - MINUTE) / 1000}).encode()
    began = time.perf_counter()
    status, text = fetch(f"{prometheus.url}/api/v1/query", query)
    took, by_state = time.perf_counter() - began, dict.fromkeys(STATES, 0)
    assert status == 200, text
    for one in json.loads(text)["data"]["result"]:
        by_state[one["metric"]["state"]] += float(one["value"][1])
    return took, by_state


def run(folder):
    today, end_ms = utc_now().date(), to_ms(utc_now()) // DAY * DAY
    period = f"{today - timedelta(DAYS)}..{today - timedelta(1)}"
    with (folder / "samples.txt").open("wb") as file:
        fill(file, end_ms - DAYS * DAY)
    slack = FakeSlack()
    with filled_prometheus(folder) as prometheus, Server(slack) as server:
        wait_for_review(server, os.environ["GPUWASTE_DATABASE_URL"])
        server.ask("/gpu-waste what can you do?")  # which waits until the classifier has trained

        def timed(team, selector):
            theirs, hours = by_promql(prometheus, selector, end_ms)
            return seconds_to_answer(server, f"/gpu-waste {team} {period}"), theirs, hours

        fleet = [timed("all", "") for _ in range(ROUNDS)]
        teams = [timed(f"team-{n}", f'{{team="team-{n}"}}') for n in range(ROUNDS)]
    slack.close()
    report = json.loads(subprocess.check_output([*GPUWASTE, "report", "--all-time", "--json"]))
    differ = max(abs(report["gpu_hours"][state] - own) for state, own in fleet[0][2].items())
    yield f"the fleet's hours differ by {differ:.3f} at most", differ < 0.01
    ours, theirs = (median(each[n] for each in fleet) * 1000 for n in (0, 1))
    yield (
        f"the fleet: {theirs / ours:.1f} times faster ({ours:.0f} ms against {theirs:.0f}), "
        f"target {FLEET_FASTER}",
        theirs / ours >= FLEET_FASTER,
    )
    ours, theirs = (median(each[n] for each in teams) * 1000 for n in (0, 1))
    yield (
        f"a team: {ours / theirs:.1f} times as long ({ours:.0f} ms against {theirs:.1f}), "
        f"target {TEAM_SLOWER}",
        ours / theirs <= TEAM_SLOWER,
    )
