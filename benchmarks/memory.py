"""Peak memory on small inputs whose few rows stand for very many minutes."""

import json
import sys
import time

from sqlalchemy import insert

from benchmarks.processes import held_and_peak_mib, measure
from gpuwaste.clock import DAY, SECOND, from_ms, to_ms, utc_now
from gpuwaste.store.database import Database
from gpuwaste.store.rows import table_of
from gpuwaste_quizzes.tables import PointsEntry
from tests.support.logs import ACTIVE, H100, IDLE, PARKED, smi_log
from tests.support.routes import TOKEN, as_polls, post, steady
from tests.support.server import GPUWASTE, Server, batches_waiting
from tests.support.slack import FakeSlack

MEMORY_MIB, SERVER_MIB, MAX_GROWTH = 500, 600, 1.25
LEDGER_ENTRIES = 349_000
REPORT_ON_LOG = """
import pathlib, sys
from gpuwaste.clock import utc_now
from gpuwaste.settings import Settings
from gpuwaste_bot.features.diagnose.logs import report_on_log
report_on_log(pathlib.Path(sys.argv[1]).read_bytes(), "pods.csv", Settings(), utc_now())
"""


def first_ms(days):
    return (to_ms(utc_now()) // DAY - days) * DAY


def daily_readings(days):
    return [(ACTIVE, PARKED, IDLE)[day % 3] for day in range(days)]


def daily_log(gpus, days):
    start = from_ms(first_ms(days))
    return smi_log(*[daily_readings(days)] * gpus, start=start, step_s=DAY // SECOND)


def shared_gpu_log(pods, days):
    lines = ["timestamp,index,name,namespace,pod,utilization.gpu,memory.used,power.draw"]
    for day, (utilization, memory, power) in enumerate(daily_readings(days)):
        at = f"{from_ms(first_ms(days) + day * DAY):%Y/%m/%d %H:%M:%S}"
        lines += (f"{at},0,{H100},ml,app{n}x,{utilization},{memory},{power}" for n in range(pods))
    return "\n".join(lines) + "\n"


def daily_batch(gpus, days):
    readings, start = daily_readings(days), first_ms(days) // SECOND
    samples = [each for gpu in range(gpus) for each in steady(readings, start, gpu, DAY // SECOND)]
    return json.dumps({"version": 1, "polls": list(as_polls(samples, interval_ms=DAY))}).encode()


def imported_mib(folder, gpus, days):
    (log := folder / "daily.csv").write_text(daily_log(gpus, days))
    url = f"sqlite:///{folder}/{gpus}-{days}.db"
    return measure([*GPUWASTE, "import", log], GPUWASTE_DATABASE_URL=url).peak_mib


def uploaded_mib(folder, pods, days):
    (log := folder / "pods.csv").write_text(shared_gpu_log(pods, days))
    return measure([sys.executable, "-c", REPORT_ON_LOG, log]).peak_mib


def posted(gpus, days):
    """Return the server's peak MiB, and the status and seconds of each other post meanwhile."""
    slack, others = FakeSlack(), []
    other = list(as_polls(steady([IDLE], first_ms(1) // SECOND), host="another"))
    with Server(slack, GPUWASTE_AGENT_TOKEN=TOKEN) as server:
        assert post(server, daily_batch(gpus, days))[0] == 202
        while batches_waiting():
            began = time.perf_counter()
            others.append((post(server, other)[0], time.perf_counter() - began))
            time.sleep(5)
        _, peak = held_and_peak_mib(server.process)
    slack.close()
    return peak, others


def ledger_mib(folder):
    url = f"sqlite:///{folder}/ledger.db"
    entry = {"team": "team-x", "kind": "answer", "points": 10, "reason": "A right answer"}
    with Database(url).write() as db:
        rows = [
            {**entry, "key": f"answer {n}", "user": f"U{n % 500:04}", "at_ms": first_ms(1) + n}
            for n in range(LEDGER_ENTRIES)
        ]
        db.execute(insert(table_of(PointsEntry)), rows)
    done = measure([*GPUWASTE, "points", "--json"], GPUWASTE_DATABASE_URL=url)
    assert len(json.loads(done.output)) == LEDGER_ENTRIES
    return done.peak_mib


def verdict(name, mib, target=MEMORY_MIB):
    return f"{name}: {mib:.0f} MiB, target {target}", mib < target


def run(folder):
    year = imported_mib(folder, 8, 365)
    yield verdict("importing 8 GPUs, daily for a year", year)
    for how, size in {"long": (8, 3650), "wide": (80, 365)}.items():
        growth = imported_mib(folder, *size) / year
        yield (
            f"...ten times as {how}: {growth:.2f} times the memory, target {MAX_GROWTH}",
            growth <= MAX_GROWTH,
        )
    log = uploaded_mib(folder, 40, 200)
    yield verdict("a log in Slack of 40 pods on a GPU, daily for 200 days", log)
    yield verdict(f"points --json with {LEDGER_ENTRIES:,} entries", ledger_mib(folder))
    batch, others = posted(64, 365)
    yield verdict(
        "an agent's batch of 64 GPUs, daily for a year, on a whole server", batch, SERVER_MIB
    )
    refused = sum(status != 202 for status, _ in others)
    slowest = max(seconds for _, seconds in others)
    yield (
        f"...while {refused} of {len(others)} other batches were refused, and the slowest took "
        f"{slowest:.1f} s",
        not refused,
    )
