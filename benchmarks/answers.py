"""How long the large fleet's answers take: from a server, and in the terminal."""

import sys
from statistics import median

from benchmarks.asking import p95, seconds_to_answer
from benchmarks.large_fleet.layout import CLUSTER, TEAMS
from benchmarks.processes import measure
from gpuwaste.clock import utc_now
from gpuwaste.usage.rollups.day_versions import bump_day_versions

QUICK_S, FLEET_S, ROUNDS = 0.2, 1, 100
MONTH = "/gpu-waste all 30d"
# Each question, with a part of its answer.
QUICK = {
    "/gpu-waste team-{n} 30d": " wasted $",
    "/gpu-waste team-{n} 30d h100": " on H100s ",
    f"/gpu-waste team-{{n}} 30d in {CLUSTER}": f" in {CLUSTER} wasted $",
    "/gpu-waste team-{n} 30d on-demand": " on on-demand instances wasted $",
    "/gpu-waste me": "You have ",
    "/gpu-waste free": "Yes: ",
}
# Runs the command line, and prints the seconds from when it has its settings and its database.
_AFTER_STARTING = """
import time
from gpuwaste_bot.cli import chat, main
began, first_step = [], chat.review_if_quick
chat.review_if_quick = lambda *given: began.append(time.perf_counter()) or first_step(*given)
try:
    main()
finally:
    print(time.perf_counter() - began[0])
"""


def first_answer(server):
    took = seconds_to_answer(server, MONTH)
    return f"{MONTH}, first after a restart: {took * 1000:.0f} ms, target 1000", took < FLEET_S


def in_the_terminal(environment):
    command = [sys.executable, "-c", _AFTER_STARTING, "ask", MONTH]
    runs = [measure(command, **environment) for _ in range(5)]
    assert all(" wasted $" in run.output for run in runs)
    took = median(float(run.output.split()[-1]) for run in runs)
    whole = median(run.seconds for run in runs)
    return (
        f"{MONTH} in the terminal: {took * 1000:.0f} ms, target 1000 "
        f"({whole:.1f} s for the whole process)",
        took < FLEET_S,
    )


def answers(server, database):
    def seconds(line, expected=" wasted $", team=0):
        with (
            database.write() as db
        ):  # as on a live fleet, today has changed since the last question
            bump_day_versions(db, [utc_now().date()])
        return seconds_to_answer(server, line.format(n=team), expected, user=f"U0{team:04}")

    # Taken in turn, so that each question meets the server's periodic jobs as often as the others.
    rounds = [
        [seconds(line, expected, team) for line, expected in QUICK.items()]
        for team in range(0, TEAMS, TEAMS // ROUNDS)
    ]
    for line, took in zip(QUICK, zip(*rounds, strict=True), strict=True):
        yield (
            f"{line.format(n='x')}: 95% within {p95(took) * 1000:.0f} ms, target 200 (the median: "
            f"{median(took) * 1000:.0f})",
            p95(took) < QUICK_S,
        )
    for line in (MONTH, "/gpu-waste all 24h"):
        took = [seconds(line) for _ in range(9)]
        yield (
            f"{line}: {median(took) * 1000:.0f} ms, target 1000 (the slowest of 9: "
            f"{max(took) * 1000:.0f})",
            median(took) < FLEET_S,
        )
