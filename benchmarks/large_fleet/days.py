"""One GPU's day of each kind of work, put through the real pipeline so that it can be copied."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
from sqlalchemy import select

from gpuwaste.catalog.gpus import require_gpu
from gpuwaste.catalog.instances import require_instance
from gpuwaste.clock import DAY, HOUR, MINUTE, from_ms, to_ms
from gpuwaste.settings import Settings
from gpuwaste.store.database import Database
from gpuwaste.telemetry.fields import Caveat, Series
from gpuwaste.telemetry.hosts import FetchResult
from gpuwaste.telemetry.samples import Samples
from gpuwaste.usage.collection.store import store_fetch_result
from gpuwaste.usage.rollups import read
from gpuwaste.usage.rollups.labels import Labels
from gpuwaste.usage.rollups.spans import LastPoll, spans_where
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPU_HOURS, HOUR_TOTALS

TYPES = ("p5.48xlarge", "g6e.48xlarge")
KINDS = ("training", "serving", "light", "parked", "office", "starved", "hung")
EMPTY = "empty"  # the kind of a node that nothing holds
START_MS = to_ms(datetime(2026, 1, 5, tzinfo=UTC))


@dataclass(frozen=True)
class Day:
    labels: Labels
    measures: dict
    hour_totals: list
    hours: list  # of gpu_hour
    last_poll: LastPoll


def work(kind, hour, random):
    """Utilization, and the share of the way from parked watts to the limit, for each minute."""
    chance, noise = random.random(len(hour)), random.normal(1, 0.03, len(hour))
    traffic = 0.7 + 0.25 * np.sin(hour / 24 * 2 * np.pi)
    is_spin = (chance < 0.02) | ((kind == "hung") & (hour > 3) & (hour < 6))
    training = np.where(chance > 0.99, 0, 100), np.where(is_spin | (chance > 0.99), 0.01, 0.9)
    in_office = (hour > 9) & (hour < 18) & (chance < 0.6)
    utilization, power = {
        "training": training,
        "hung": training,
        "serving": (100 * traffic * noise, 0.8 * traffic),
        "light": (14 * traffic * noise, 0.06 * traffic),
        "parked": (0 * hour, 0 * hour),
        EMPTY: (0 * hour, 0 * hour),
        "office": (90 * in_office, 0.7 * in_office),
        "starved": (np.where(chance < 0.5, 95, 20), np.where(chance < 0.5, 0.75, 0.08)),
    }[kind]
    return np.clip(utilization, 0, 100).round(), power * noise


def readings(kind, instance_type, times, random):
    card = require_gpu(require_instance(instance_type).gpu_model)
    utilization, share = work(kind, times % DAY / HOUR, random)
    return pl.DataFrame(
        {
            "time": times,
            "utilization": utilization,
            "power": card.parked_w
            + share * (card.limit_w - card.parked_w)
            + random.random(len(times)),
            "memory_used": card.memory_mib * {"light": 0.1, EMPTY: 0}.get(kind, 0.84),
            "temperature": np.round(30 + 40 * share),
            "tensor": np.round(50 * share),
            "dram": np.round(40 * share),
        }
    )


def sample_days(folder, length_ms=DAY):
    database, random = Database(f"sqlite:///{folder}/{length_ms}.db"), np.random.default_rng(1)
    fetched = FetchResult(START_MS, START_MS + length_ms, MINUTE)
    times = np.arange(START_MS, START_MS + length_ms, MINUTE)
    for instance_type in TYPES:
        for kind in (*KINDS, EMPTY):
            series = Series(host=f"{instance_type} {kind}", index="0", instance_type=instance_type)
            rows = readings(kind, instance_type, times, random).with_columns(series=0)
            fetched.samples.append(Samples([replace(series, caveats=(Caveat.SIMULATED,))], rows))
    with database.write() as db:
        store_fetch_result(db, Settings(), fetched, from_ms(START_MS + DAY))
        labels, polls = read.label_sets(db), {span.host: span.poll for span in spans_where(db)}

        def rows_of(table, number):
            return db.execute(select(table).filter_by(day_total_id=number)).mappings().all()

        return {
            tuple(row["host"].split()): Day(
                labels[row["label_set_id"]],
                dict(row),
                rows_of(HOUR_TOTALS, row["id"]),
                rows_of(GPU_HOURS, row["id"]),
                polls[row["host"]],
            )
            for row in db.execute(select(DAY_TOTALS)).mappings().all()
        }
