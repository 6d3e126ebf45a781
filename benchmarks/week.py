"""A server's memory while agents send it a week of 200 GPUs, and people ask it questions."""

import os
from statistics import median

from benchmarks.asking import use_chat_and_pictures
from benchmarks.large_fleet.layout import host_of, settings_text
from benchmarks.processes import held_and_peak_mib
from benchmarks.serving import TARGET_MIB, TOKEN, batches, ingest
from gpuwaste.clock import DAY, HOUR, MINUTE, to_ms, utc_now
from gpuwaste.store.database import Database
from tests.support.server import Server
from tests.support.slack import FakeSlack

NODES, STRETCH_MS, STRETCHES_IN_A_DAY, MAX_GROWTH = 25, 6 * HOUR, 4, 1.1


def run(folder):
    (settings := folder / "settings.yaml").write_text(settings_text())
    slack, database = FakeSlack(), Database(os.environ["GPUWASTE_DATABASE_URL"])
    end_ms, held = to_ms(utc_now()) // MINUTE * MINUTE, []
    with Server(slack, GPUWASTE_AGENT_TOKEN=TOKEN, GPUWASTE_CONFIG=str(settings)) as server:
        for start_ms in range(end_ms - 7 * DAY, end_ms, STRETCH_MS):
            ingest(server, database, list(batches(start_ms, STRETCH_MS, MINUTE, NODES)))
            use_chat_and_pictures(server, host_of(len(held) % NODES))
            held.append(held_and_peak_mib(server.process)[0])
        _, peak = held_and_peak_mib(server.process)
    slack.close()
    starts = range(0, len(held), STRETCHES_IN_A_DAY)
    days = [median(held[start : start + STRETCHES_IN_A_DAY]) for start in starts]
    yield f"peak {peak:.0f} MiB, target {TARGET_MIB}", peak < TARGET_MIB
    yield (
        f"the last day holds {days[-1] / days[1]:.2f} times the second, target {MAX_GROWTH}; each "
        f"day: {' '.join(f'{mib:.0f}' for mib in days)}",
        days[-1] / days[1] <= MAX_GROWTH,
    )
