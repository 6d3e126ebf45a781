"""What the fleet has beside its GPUs' rollups: hosts, their load, a bill, and inference metrics."""

from datetime import timedelta
from random import Random

import numpy as np
import polars as pl

from benchmarks.large_fleet.days import START_MS, work
from benchmarks.large_fleet.layout import ACCOUNT, CLUSTER, REGION, host_of, instance_id_of, slots
from gpuwaste.catalog.machines import find_machine
from gpuwaste.clock import DAY, HOUR, MINUTE, from_ms
from gpuwaste.settings import Settings
from gpuwaste.telemetry.bills.columns import USED
from gpuwaste.telemetry.hosts import HostFacts, ServiceActivity
from gpuwaste.usage.billing.store import store_bill
from gpuwaste.usage.billing.tables import LINE_SCHEMA
from gpuwaste.usage.rollups.host_load import HOST_HOURS
from gpuwaste.usage.rollups.hosts import record_hosts
from gpuwaste.usage.rollups.services import SERVICE_DAYS, SERVICE_HOURS, record_services

BILL_LAG_DAYS = 2
_SERVERS = ("serving", "light")


def insert(db, table, rows):
    if rows:
        marks = ", ".join("?" * len(rows[0]))
        statement = f"INSERT INTO {table.name} ({', '.join(rows[0])}) VALUES ({marks})"
        db.exec_driver_sql(statement, [tuple(row.values()) for row in rows])


def _types():
    return {node: slot.instance_type for slot in slots() for node in slot.nodes}


def write_hosts(db, start_ms, end_ms):
    """Each host's facts, and a steady load between those times."""
    where = {"account": ACCOUNT, "region": REGION, "cluster": CLUSTER}
    hosts = {
        host_of(node): HostFacts(instance_id_of(node), instance_type, **where)
        for node, instance_type in _types().items()
    }
    record_hosts(db, hosts, end_ms)
    random = np.random.default_rng(1)
    for hour_ms in range(start_ms, end_ms, HOUR):
        is_past = np.arange(hour_ms, hour_ms + HOUR, MINUTE) < end_ms
        load = (random.integers(101, 141, (2, 60), np.uint8) * is_past).tobytes()
        hour = {"hour_ms": hour_ms, "stored_on": str(from_ms(hour_ms).date()), "minutes": load}
        insert(db, HOST_HOURS, [{"host": host, **hour} for host in hosts])


def write_bill(db, days):
    """A line for each instance and day, at list price less a made-up discount.

    Every other instance has a discount of its own each day, as where a Savings Plan moves about.
    """
    random, lines = Random(1), []
    for node, instance_type in _types().items():
        _, listed = find_machine(instance_type).list_price("on-demand", REGION)
        about = {"resource": instance_id_of(node), "instance_type": instance_type, "hours": 24}
        for day in days[:-BILL_LAG_DAYS]:
            discount = random.uniform(0, 0.1) if node % 2 else 0
            lines.append({**about, "day": day, "usd": 24 * listed * (1 - discount)})
    same = {"account": ACCOUNT, "region": REGION, "payer": ACCOUNT, "reservation": ""}
    same |= {"status": USED, "purchase": "on-demand", "gpu_hours": 0.0}
    bill = pl.DataFrame(lines, LINE_SCHEMA).with_columns(
        period=pl.col("day").dt.strftime("%Y-%m"), **{k: pl.lit(v) for k, v in same.items()}
    )
    store_bill(db, bill, Settings().zone)


def write_services(db, days, detail_from_ms, end_ms):
    """One day's traffic goes through the real code, and is copied to each service and day."""
    times = np.arange(START_MS, START_MS + DAY, MINUTE)
    busy, _ = work("serving", times % DAY / HOUR, np.random.default_rng(1))
    counts = {"requests": busy, "input_tokens": 500 * busy, "output_tokens": 200 * busy}
    gauges = {"running": busy / 10, "waiting": 0 * busy, "kv_cache": busy / 200}
    minutes = pl.DataFrame({"minute_ms": times, **counts, **gauges})
    record_services(db, [ServiceActivity("", CLUSTER, None, minutes)], Settings().zone, days[0])
    holders = (slot.holder(0) for slot in slots() if slot.kind in _SERVERS)
    names = [f"ns-{team}/{name}" for team, name in holders]
    for table in (SERVICE_DAYS, SERVICE_HOURS):
        rows = db.execute(table.delete().returning(table)).mappings().all()
        for day in days:
            shift = (day - from_ms(START_MS).date()) // timedelta(milliseconds=1)
            moved = [_on(day, shift, row) for row in rows]
            kept = [
                row | {"last_ms": min(row["last_ms"], end_ms)}
                for row in moved
                if detail_from_ms <= row.get("hour_ms", detail_from_ms) and row["first_ms"] < end_ms
            ]
            insert(db, table, [row | {"workload": name} for name in names for row in kept])


def _on(day, shift, row):
    times = {name: row[name] + shift for name in row if name.endswith("_ms")}
    return {**row, **times, **{name: str(day) for name in ("day", "stored_on") if name in row}}
