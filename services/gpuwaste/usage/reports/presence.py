"""Works out when each GPU reported, and tells lost telemetry from a scale-down."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, literal_column, select

from gpuwaste.clock import HOUR, MINUTE
from gpuwaste.store.rows import among
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.rollups import spans
from gpuwaste.usage.rollups.hosts import downtime_ms, facts_of
from gpuwaste.usage.rollups.tables import SPANS

SILENT_AFTER_MS = 2 * HOUR
MISSED_AFTER_MS = 5 * MINUTE  # a workload is gone once its host has reported this long without it


class SeenGpu(NamedTuple):
    """A GPU's first and last moment in a period, and how long it reported between them."""

    host: str
    first_ms: int
    last_ms: int
    reported_ms: int


def gpus_seen(
    session: ReadSession, gpu_ids: Collection[int], start: int, end: int
) -> list[SeenGpu]:
    since = case((SPANS.c.start_ms < start, start), else_=SPANS.c.start_ms)
    until = case((SPANS.c.end_ms > end, end), else_=SPANS.c.end_ms)
    figures = func.min(since), func.max(until), func.sum(until - since)
    is_near: ColumnElement[bool]
    if len(gpu_ids) >= spans.MANY_GPUS:
        is_near = (SPANS.c.end_ms > start) & (SPANS.c.start_ms < end)
    else:
        is_near = spans.touching(session.db, gpu_ids, start + 1, end - 1)
    gpu = (SPANS.c.gpu_id + literal_column("0")).label("gpu")  # so that no index is used to group
    query = select(gpu, func.max(SPANS.c.host), *figures).where(is_near).group_by(gpu)
    wanted = set(gpu_ids)
    return [
        SeenGpu(host, first, last, int(ms))
        for number, host, first, last, ms in session.db.execute(query).all()
        if number in wanted
    ]


def early_leavers(session: ReadSession, seen: Sequence[SeenGpu]) -> tuple[int, int]:
    """Count the GPUs that stopped reporting before the rest, other than in a scale-down.

    The first count is of those whose host ran on. The second is of those whose host vanished for
    no known reason, from a fleet that does not otherwise change.
    """
    end_ms = max((gpu.last_ms for gpu in seen), default=0)
    if not (early := [gpu for gpu in seen if end_ms - gpu.last_ms > SILENT_AFTER_MS]):
        return 0, 0
    on_host = defaultdict(list)
    for gpu in seen:
        on_host[gpu.host].append(gpu)
    facts = facts_of(session.db, {gpu.host for gpu in early})
    starts = [gpu.first_ms for gpu in seen]
    has_grown = max(starts) - min(starts) > SILENT_AFTER_MS
    silent = vanished = 0
    for gpu in early:
        later_ms, host = gpu.last_ms + SILENT_AFTER_MS, facts.get(gpu.host)
        # A new machine can take an old one's name, so a neighbour must have been there before.
        has_neighbour = any(
            n.first_ms < gpu.last_ms and later_ms < n.last_ms for n in on_host[gpu.host]
        )
        is_running = host and host.state == "running" and (host.listed_ms or 0) > later_ms
        if has_neighbour or (is_running and host and (host.launched_ms or 0) < gpu.last_ms):
            silent += 1
        elif not (has_grown or (host and (host.listed_by or host.node_pool))):
            vanished += 1
    return silent, vanished


def are_off(db: Connection, hosts: Collection[str], since_ms: int, now_ms: int) -> bool:
    """True if an inventory has listed each of the hosts as off since that time."""
    off = downtime_ms(db, hosts, since_ms, now_ms + 1)  # a listing of this moment too
    return bool(hosts) and all(off.get(host) for host in hosts)


def last_reports(db: Connection, hosts: Collection[str]) -> dict[str, int]:
    """Return when each of the hosts last reported."""
    ends = select(SPANS.c.host, func.max(SPANS.c.end_ms).label("end_ms")).group_by(SPANS.c.host)
    return {row.host: row.end_ms for row in db.execute(ends.where(among(db, SPANS.c.host, hosts)))}


def have_reported_since(reports: Mapping[str, int], hosts: Collection[str], last_ms: int) -> bool:
    """True if any of the hosts went on reporting for a while after that time."""
    return any(reports.get(host, 0) > last_ms + MISSED_AFTER_MS for host in hosts)
