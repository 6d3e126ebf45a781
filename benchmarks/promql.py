"""A week of 512 simulated GPUs: the running bot, against the same hours by PromQL."""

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
from gpuwaste.clock import DAY, MINUTE, midnight, to_ms, utc_now
from gpuwaste.settings import Settings
from gpuwaste.store.database import Database
from gpuwaste.telemetry.fields import Caveat, Series
from gpuwaste.telemetry.hosts import FetchResult
from gpuwaste.telemetry.samples import Samples
from gpuwaste.usage.collection.store import store_fetch_result
from tests.support.net import fetch
from tests.support.prometheus import Prometheus
from tests.support.server import GPUWASTE, Server
from tests.support.slack import FakeSlack

NODES, TEAMS, ROUNDS = 64, 8, 3
METRICS = {"utilization": "GPU_UTIL", "memory_used": "FB_USED", "power": "POWER_USAGE"}
STALLED_UP_TO_W = 179.8  # on an H100
WEEK = "10079m"  # both ends of a range count


def fill(file, start_ms):
    """The same samples go to the database and into Prometheus's text format."""
    database, random = Database(os.environ["GPUWASTE_DATABASE_URL"]), np.random.default_rng(1)
    times = np.arange(start_ms, start_ms + 7 * DAY, MINUTE)
    for node in range(NODES):
        fetched, team = FetchResult(start_ms, start_ms + 7 * DAY), f"team-{node % TEAMS}"
        for gpu in range(8):
            rows = readings(KINDS[node % len(KINDS)], "p5.48xlarge", times, random)
            is_empty = pl.lit(gpu == 7) & (pl.col("utilization") == 0)
            memory = pl.when(is_empty).then(0).otherwise("memory_used").round()
            rows = rows.select("time", "utilization", pl.col("power").round(), memory_used=memory)
            about = {"instance_type": "p5.48xlarge", "caveats": (Caveat.SIMULATED,)}
            series = Series(host=f"n{node}", index=str(gpu), team=team, **about)
            fetched.samples.append(Samples([series], rows.with_columns(series=0)))
            for reading, metric in METRICS.items():
                name = f'DCGM_FI_DEV_{metric}{{Hostname="n{node}",gpu="{gpu}",team="{team}"}}'
                lines = rows.select(
                    pl.lit(name), pl.col(reading).cast(pl.Int64), pl.col("time") // 1000
                )
                lines.write_csv(file, include_header=False, separator=" ", quote_style="never")
        with database.write() as db:
            store_fetch_result(db, Settings(), fetched, utc_now())
    file.write(b"# EOF\n")


def filled_prometheus(folder):
    """The file is far too large to go through the tests' own list of points."""
    load = "promtool tsdb create-blocks-from openmetrics --max-block-duration=162h samples.txt data"
    subprocess.run(load.split(), cwd=folder, check=True, capture_output=True)
    return Prometheus(folder, [("up", {}, time.time(), 1)])


def by_promql(prometheus, selector, end_ms):
    """Four queries, with no more joins than the states need."""
    busy, memory, power = (f"DCGM_FI_DEV_{name}{selector}" for name in METRICS.values())

    def hours(samples):
        query = urlencode(
            {"query": f"sum(count_over_time({samples}))", "time": (end_ms - MINUTE) / 1000}
        )
        status, text = fetch(f"{prometheus.url}/api/v1/query", query.encode())
        assert status == 200, text
        return sum(float(one["value"][1]) for one in json.loads(text)["data"]["result"]) / 60

    began = time.perf_counter()
    tests = (
        f"{busy} < 5",
        f"{busy} < 5 and {memory} >= 1024",
        f"{busy} >= 80 and {power} <= {STALLED_UP_TO_W}",
    )
    quiet, parked, stalled = (hours(f"({test})[{WEEK}:1m]") for test in tests)
    active = hours(f"{busy}[{WEEK}]") - quiet - stalled
    return time.perf_counter() - began, {
        "active": active,
        "idle": quiet - parked,
        "parked": parked,
        "stalled": stalled,
    }


def run(folder):
    today = utc_now().date()
    end_ms = to_ms(midnight(today, Settings().zone))
    first = today - timedelta(7)
    last = today - timedelta(1)
    with (folder / "samples.txt").open("wb") as file:
        fill(file, end_ms - 7 * DAY)
    slack = FakeSlack()
    with filled_prometheus(folder) as prometheus, Server(slack) as server:
        wait_for_review(server, os.environ["GPUWASTE_DATABASE_URL"])
        server.ask("/gpu-waste what can you do?")  # which waits until the classifier has trained
        for team, selector, target in (("all", "", 100), ("team-1", '{team="team-1"}', 10)):
            ours, theirs = [], []
            for _ in range(ROUNDS):
                seconds, hours = by_promql(prometheus, selector, end_ms)
                theirs.append(seconds)
                ours += [
                    seconds_to_answer(server, f"/gpu-waste {team} {first}..{last}")
                    for _ in range(5)
                ]
            report = json.loads(
                subprocess.check_output([*GPUWASTE, "report", team, "--all-time", "--json"])
            )
            is_equal = all(
                abs(report["gpu_hours"][state] - own) < 0.01 for state, own in hours.items()
            )
            times = median(theirs) / median(ours)
            yield (
                f"{team}: {times:.0f} times faster ({median(ours) * 1000:.0f} ms against "
                f"{median(theirs):.1f} s), "
                f"target {target}; the hours {'are equal' if is_equal else f'DIFFER: {hours}'}",
                times >= target and is_equal,
            )
    slack.close()
