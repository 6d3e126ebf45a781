"""Stores what is known about each host. The record outlives the host, which EC2's does not."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, Text, func, insert, select
from sqlmodel import Field, SQLModel

from gpuwaste.catalog.machines import find_machine, may_have_gpus
from gpuwaste.clock import HOUR
from gpuwaste.settings import Settings
from gpuwaste.store.rows import among, table_of, upsert
from gpuwaste.telemetry.fields import Series
from gpuwaste.telemetry.hosts import HostFacts, Software
from gpuwaste.usage.rollups.labels import Labels
from gpuwaste.usage.rollups.states import state_thresholds_for

MAX_STOPS = 40  # a month of nights
GONE_AFTER_MS = 2 * HOUR


class HostRow(SQLModel, table=True):
    """The facts of a host.

    An EC2 instance is stored under its ID, and its other names point there.
    """

    __tablename__ = "host"
    name: str = Field(primary_key=True, sa_type=Text)
    instance_id: str | None = Field(default=None, sa_type=Text, index=True)
    facts: str = Field(sa_type=Text)  # HostFacts
    seen_ms: int = Field(sa_type=BigInteger, index=True)


class WorkloadSoftware(SQLModel, table=True):
    """The software that a workload was last seen to use on a host."""

    __tablename__ = "workload_software"
    host: str = Field(primary_key=True, sa_type=Text)
    workload: str = Field(primary_key=True, sa_type=Text)
    software: str = Field(sa_type=Text)  # Software
    seen_ms: int = Field(sa_type=BigInteger)


class HostInstance(SQLModel, table=True):
    """An instance that has had a host's name. Clusters reuse names, and the bill has only IDs."""

    __tablename__ = "host_instance"
    host: str = Field(primary_key=True, sa_type=Text)
    instance_id: str = Field(primary_key=True, sa_type=Text)


HOSTS, SOFTWARE, INSTANCES = map(table_of, (HostRow, WorkloadSoftware, HostInstance))


def record_instances(db: Connection, series: Iterable[Series]) -> None:
    pairs = {(each.host, each.instance_id) for each in series if each.host and each.instance_id}
    query = select(INSTANCES).where(among(db, INSTANCES.c.host, {host for host, _ in pairs}))
    new = pairs - set(map(tuple, db.execute(query))) if pairs else set()
    if new:
        db.execute(insert(INSTANCES), [{"host": host, "instance_id": id_} for host, id_ in new])


def record_hosts(db: Connection, hosts: Mapping[str, HostFacts], seen_ms: int) -> None:
    """Store facts about hosts. Newer facts win, so that a backfill cannot undo the present ones."""
    stored = {
        row.name: row for row in db.execute(select(HOSTS).where(among(db, HOSTS.c.name, hosts)))
    }
    rows = []
    for name, facts in hosts.items():
        old = stored.get(name)
        dated = [(old.seen_ms, json.loads(old.facts))] if old else []
        known = _known_fields(facts) | ({"listed_ms": seen_ms} if facts.listed_by else {})
        dated = sorted([*dated, (seen_ms, known)], key=lambda pair: pair[0])
        earlier, (latest_ms, later) = dated[0][1], dated[-1]
        ids = {earlier.get("instance_id"), later.get("instance_id")} - {None}
        is_resized = len({earlier.get("instance_type"), later.get("instance_type")} - {None}) > 1
        is_new_machine = len(ids) > 1 or (is_resized and not ids and "platform" in later)
        merged = later if is_new_machine else earlier | later
        if is_resized:
            merged["resized_ms"] = latest_ms
        if stops := _stops(merged, latest_ms):
            merged["stops"] = stops
        row = {"name": name, "instance_id": merged.get("instance_id"), "seen_ms": latest_ms}
        rows.append(row | {"facts": json.dumps(merged)})
    upsert(db, HOSTS, rows)


def _stops(facts: dict[str, Any], seen_ms: int) -> list[list[int | None]]:
    stops: list[list[int | None]] = facts.get("stops", [])
    is_off, was_off = facts.get("state") not in (None, "running"), stops and not stops[-1][1]
    if is_off and not was_off:
        return [*stops[-MAX_STOPS:], [seen_ms, None]]
    return [*stops[:-1], [stops[-1][0], seen_ms]] if was_off and not is_off else stops


def record_software(
    db: Connection, found: Mapping[tuple[str, str], Software], seen_ms: int
) -> None:
    rows = [
        {
            "host": host,
            "workload": workload,
            "software": json.dumps(vars(software)),
            "seen_ms": seen_ms,
        }
        for (host, workload), software in found.items()
    ]
    upsert(db, SOFTWARE, rows)


def software_of(db: Connection, workloads: Collection[tuple[str, str]]) -> list[Software]:
    here = among(db, SOFTWARE.c.host, {host for host, _ in workloads})
    rows = db.execute(select(SOFTWARE).where(here).order_by(SOFTWARE.c.seen_ms.desc()))
    return [Software(**json.loads(r.software)) for r in rows if (r.host, r.workload) in workloads]


def facts_of(db: Connection, names: Collection[str]) -> dict[str, HostFacts]:
    """Return the facts of each known host, on top of those of its EC2 instance."""
    by_name = facts_where(db, among(db, HOSTS.c.name, names))
    ids = {facts.instance_id for facts in by_name.values() if facts.instance_id}
    instances = facts_where(db, among(db, HOSTS.c.name, ids))
    return {
        name: replace(instance, **_known_fields(facts))
        if (instance := instances.get(facts.instance_id or ""))
        else facts
        for name, facts in by_name.items()
    }


def with_instance_ids(db: Connection, hosts: Collection[str]) -> set[str]:
    """Return the hosts and their instance IDs, under which CloudWatch reports their load."""
    return {
        *hosts,
        *(
            facts_seen.instance_id
            for facts_seen in facts_of(db, hosts).values()
            if facts_seen.instance_id
        ),
    }


def running_gpu_instances(db: Connection) -> dict[str, HostFacts]:
    """Return the GPU instances that are running.

    One that no inventory has listed for a while is left out.
    """
    listed = HOSTS.c.name == HOSTS.c.instance_id
    latest = db.scalar(select(func.max(HOSTS.c.seen_ms)).where(listed)) or 0
    recent = facts_where(db, listed, HOSTS.c.seen_ms >= latest - GONE_AFTER_MS)
    return {
        name: facts
        for name, facts in recent.items()
        if facts.state == "running" and may_have_gpus(facts.instance_type or "")
    }


def present_gpu_nodes(db: Connection, now_ms: int) -> dict[str, HostFacts]:
    """Return the nodes with GPUs that Kubernetes has lately listed."""
    recent = facts_where(db, HOSTS.c.seen_ms >= now_ms - GONE_AFTER_MS)
    return {
        name: facts
        for name, facts in recent.items()
        if facts.is_present and facts.state in (None, "running")
        if facts.allocatable_gpus or may_have_gpus(facts.instance_type or "")
    }


def facts_where(db: Connection, *filters: ColumnElement[bool]) -> dict[str, HostFacts]:
    rows = db.execute(select(HOSTS.c.name, HOSTS.c.facts).where(*filters))
    return {name: _facts_from(text) for name, text in rows.all()}


@lru_cache(maxsize=4096)
def _facts_from(text: str) -> HostFacts:
    return HostFacts(**json.loads(text))


def labels_of(facts: HostFacts, settings: Settings) -> Labels:
    """Return the labels that decide the owner and price of a host with no GPU telemetry."""
    instance = find_machine(facts.instance_type)
    return Labels(
        rule=state_thresholds_for(None, None, settings),
        account=facts.account,
        cluster=facts.cluster,
        node_pool=facts.node_pool,
        tags=tuple(sorted((facts.tags or {}).items())),
        gpu_model=instance.gpu_model if instance else None,
        instance_type=facts.instance_type,
        region=facts.region,
        zone=facts.zone,
        purchase=facts.purchase,
    )


def _known_fields(facts: HostFacts) -> dict[str, Any]:
    return {name: value for name, value in vars(facts).items() if value is not None}


def downtime_ms(db: Connection, hosts: Collection[str], start: int, end: int) -> dict[str, int]:
    known, down = facts_of(db, hosts), {}
    read: dict[str | None, int] = {}  # when each inventory was last read
    long_ago = (db.scalar(select(func.max(HOSTS.c.seen_ms))) or 0) - GONE_AFTER_MS
    if any(0 < (facts.listed_ms or 0) <= long_ago for facts in known.values()):
        for other in facts_where(db, HOSTS.c.seen_ms >= start).values():
            read[other.listed_by] = max(read.get(other.listed_by, 0), other.listed_ms or 0)
    for name, facts in known.items():
        stops = [(since or 0, until or end) for since, until in facts.stops or ()]
        listed, later = facts.listed_ms, read.get(facts.listed_by, 0)
        if listed and later - listed >= GONE_AFTER_MS and facts.state in (None, "running"):
            stops.append((listed, later))
        down[name] = sum(max(min(until, end) - max(since, start), 0) for since, until in stops)
    return down
