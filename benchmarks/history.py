"""A month's answer from 90 days of the large fleet and from ten times as many, and a year's."""

from contextlib import ExitStack
from statistics import median

from benchmarks.asking import seconds_to_answer, wait_for_review
from benchmarks.large_fleet.build import build
from benchmarks.processes import measure
from tests.support.server import GPUWASTE, Server
from tests.support.slack import FakeSlack

ROUNDS = 30


def run(folder):
    with ExitStack() as running:
        servers = []
        for days in (90, 900):
            environment, slack = build(folder / str(days), days, detail_days=0), FakeSlack()
            running.callback(slack.close)
            servers.append(running.enter_context(Server(slack, **environment)))
            wait_for_review(servers[-1], environment["GPUWASTE_DATABASE_URL"])
        for who in ("team-{}", "all"):
            lines = [f"/gpu-waste {who.format(n)} 30d" for n in range(ROUNDS)]
            rounds = [[seconds_to_answer(server, line) for server in servers] for line in lines]
            short, long = map(median, zip(*rounds, strict=True))
            yield (
                f"{who.format('x')}: {long / short:.2f} times as long ({long * 1000:.0f} ms "
                f"against {short * 1000:.0f} ms), target 1.5",
                long / short <= 1.5,
            )
    year = measure([*GPUWASTE, "ask", "/gpu-waste all 365d"], **environment)
    yield (
        f"all 365d, in the terminal: {year.peak_mib:.0f} MiB in {year.seconds:.0f} s, target 600",
        year.peak_mib < 600 and " wasted $" in year.output,
    )
    size = (folder / "900/fleet.db").stat().st_size - (folder / "90/fleet.db").stat().st_size
    yield f"totals take {size / 810 * 365 / 10_000 / 1024:.0f} KiB for each GPU-year", None
