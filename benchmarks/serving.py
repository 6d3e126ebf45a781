"""One server with the large fleet: its answers, its ingest from 1,250 agents, and its memory."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product
from statistics import median

import numpy as np
from sqlalchemy import delete, func, select, update

from benchmarks.answers import answers, first_answer, in_the_terminal
from benchmarks.asking import seconds_to_answer, use_chat_and_pictures, wait_for_review
from benchmarks.large_fleet.days import EMPTY, readings
from benchmarks.large_fleet.layout import NODES, host_of, slots
from benchmarks.large_fleet.live import live_fleet
from benchmarks.processes import held_and_peak_mib
from gpuwaste.advice.earlier_outcomes import SUBJECT_REVIEWS
from gpuwaste.advice.findings.tables import REVIEW
from gpuwaste.clock import HOUR, MINUTE, SECOND, from_ms, to_ms, utc_now
from gpuwaste.store.database import Database
from gpuwaste.usage.collection.tables import BATCHES
from gpuwaste.usage.rollups.states import State
from gpuwaste.usage.rollups.tables import DAY_TOTALS, SPANS
from tests.support.net import fetch
from tests.support.server import Server
from tests.support.slack import FakeSlack

TOKEN = "a-token-for-the-benchmark"
STEP_MS, STRETCH_MS, STRETCHES = 30 * SECOND, 10 * MINUTE, 3
TARGET_TIMES, TARGET_MIB = 60, 600
SLACK_WAITS_S = 3


def batches(start_ms, length_ms=STRETCH_MS, step_ms=STEP_MS, node_count=NODES):
    """A stretch of each node's polls, as its agent would send them to catch up."""
    times = np.arange(start_ms, start_ms + length_ms, step_ms)
    random = np.random.default_rng(start_ms)
    nodes = {node: [[] for _ in times] for node in range(node_count)}
    types = {}
    for slot in (slot for slot in slots() if slot.nodes[0] in nodes):
        team, name = slot.holder(from_ms(start_ms).toordinal())
        rows = readings(slot.kind, slot.instance_type, times, random).drop("time").to_dicts()
        for node, index in product(nodes.keys() & set(slot.nodes), slot.indexes):
            types[node] = slot.instance_type
            process = {"namespace": f"ns-{team}", "pod": f"{name}-{node}"}
            about = {
                "uuid": f"GPU-{8 * node + index + 1:08x}",
                "index": index,
                "processes": [] if slot.kind == EMPTY else [process],
            }
            for poll, row in zip(nodes[node], rows, strict=True):
                poll.append(about | {"readings": row})
    for node, polls in nodes.items():
        host = {
            "name": host_of(node),
            "cpu": 60.0,
            "memory": 60.0,
            "facts": {"instance_type": types[node]},
        }
        body = [
            {"time": int(at), "interval_ms": step_ms, "host": host, "gpus": gpus}
            for at, gpus in zip(times, polls, strict=True)
        ]
        yield json.dumps({"version": 1, "polls": body}).encode()


def ingest(server, database, bodies):
    """Returns how long it took, and the slowest acknowledgement of a command meanwhile."""
    headers = {"Authorization": f"Bearer {TOKEN}"}

    def send(body):
        while (reply := fetch(f"{server.url}/v1/samples", body, headers))[0] == 503:
            time.sleep(0.1)
        assert reply[0] == 202, reply

    def is_counted():
        with database.read() as db:
            return not db.scalar(select(func.count()).select_from(BATCHES))

    began, acknowledged = time.perf_counter(), []
    with ThreadPoolExecutor(4) as agents:
        sent = [agents.submit(send, body) for body in bodies]
        while not (all(one.done() for one in sent) and is_counted()):
            asked = time.perf_counter()
            server.send(server.slack.command(f"/gpu-waste team-{len(acknowledged)}"))
            acknowledged.append(time.perf_counter() - asked)
            time.sleep(0.5)
    for one in sent:
        one.result()
    return time.perf_counter() - began, max(acknowledged)


def stored_hours(database):
    seconds = sum(DAY_TOTALS.c[f"{state.label}_s"] for state in State)
    with database.read() as db:
        return db.scalar(select(func.sum(seconds))) / 3600


def ingesting(server, database):
    with database.read() as db:
        start_ms = db.scalar(select(func.max(SPANS.c.end_ms)))
    starts, before = count(start_ms, STRETCH_MS), stored_hours(database)

    def stretch():
        seconds, slowest = ingest(server, database, list(batches(next(starts))))
        seconds_to_answer(server, "/gpu-waste all 30d")
        return STRETCH_MS / SECOND / seconds, slowest

    def review_everything():
        with database.write() as db:
            db.execute(delete(REVIEW))
            db.execute(delete(SUBJECT_REVIEWS))

    times, slowest = zip(*(stretch() for _ in range(STRETCHES)), strict=True)
    sent_hours = 8 * NODES * STRETCHES * STRETCH_MS / HOUR
    is_whole = abs(stored_hours(database) - before - sent_hours) < 1
    yield (
        f"ingest: {median(times):.0f} times real time, target {TARGET_TIMES}",
        median(times) >= TARGET_TIMES,
    )
    yield (
        f"...the slowest acknowledgement took {max(slowest) / SLACK_WAITS_S:.2f} of Slack's limit, "
        f"and {'all' if is_whole else 'NOT all'} of it was counted",
        max(slowest) < SLACK_WAITS_S and is_whole,
    )
    review_everything()
    wait_for_review(server, database.url.render_as_string(hide_password=False))
    _, peak = held_and_peak_mib(server.process)
    yield f"memory, after those and a review: peak {peak:.0f} MiB, target 600", peak < TARGET_MIB
    review_everything()
    beside, _ = stretch()
    _, peak = held_and_peak_mib(server.process)
    yield f"...with all three at once: {peak:.0f} MiB, and {beside:.0f} times real time", None


def served(url, settings):
    slack, database = FakeSlack(), Database(url)
    environment = {"GPUWASTE_DATABASE_URL": url, "GPUWASTE_CONFIG": settings}
    with database.write() as db:  # the answers are timed in the pause between two reviews
        db.execute(update(REVIEW).values(began_ms=to_ms(utc_now())))
    os.sync()  # or the kernel would be writing out the gigabytes just copied
    yield in_the_terminal(environment)
    with Server(slack, GPUWASTE_AGENT_TOKEN=TOKEN, **environment) as server:
        yield first_answer(server)
        use_chat_and_pictures(server, host_of(0))
        yield from answers(server, database)
        yield from ingesting(server, database)
    slack.close()
    database.close()


def run(folder):
    file, settings = live_fleet()
    yield f"90 days of totals and 14 of minutes take {file.stat().st_size / 2**30:.1f} GiB", None
    yield from served(f"sqlite:///{shutil.copy(file, folder)}", settings)
