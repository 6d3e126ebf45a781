"""Lists the probable hangs in any scope and period, as the rule for stalled jobs sees them."""

from collections import defaultdict
from dataclasses import dataclass

import polars as pl

from gpuwaste.advice.model import Stall
from gpuwaste.advice.rules import stalled_job
from gpuwaste.advice.subjects.stalls import MAX_HOLE_MS, StalledMinutes, stalls_in
from gpuwaste.clock import MINUTE, to_ms
from gpuwaste.periods import Period
from gpuwaste.usage.costs.cached_usage import usage_in_parts
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.reports.subjects import with_subjects
from gpuwaste.usage.rollups.services import service_minutes

_COLUMNS = ("id", "host", "subject", "cluster", "last_ms", "usd", "stalled_s")


@dataclass(frozen=True)
class Hang:
    """One stall of a workload or a host that was too long for a healthy job."""

    name: str
    cluster: str
    stall: Stall
    usd: float | None
    is_latest: bool  # it lasted to the subject's last sample in the period


def hangs(session: ReadSession, scope: Scope, period: Period) -> list[Hang] | None:
    """Return the hangs, the latest first, or None if the period has no minutes to look in."""
    minutes = StalledMinutes(session.db, period.first_day)
    rows = pl.concat(
        with_subjects(part).rows.select(_COLUMNS).filter(pl.col("id").is_in(minutes.kept))
        for part in usage_in_parts(session, period, scope).parts
    )
    if rows.is_empty():
        return None
    limits = stalled_job.Limits.model_validate(
        session.settings.rules.get(stalled_job.RULE.name, {})
    )
    min_ms, found = limits.least_minutes * MINUTE, []
    subjects = rows.group_by("subject", "cluster").agg(
        "host", "id", pl.col("last_ms").max(), pl.col("usd").mean(), pl.col("stalled_s").sum()
    )
    stalled = subjects.filter(pl.col("stalled_s") * 1000 >= min_ms / 2).drop("stalled_s")
    for name, cluster, hosts, ids, last_ms, price in stalled.iter_rows():
        ids_by_host = defaultdict(list)
        for host, number in zip(hosts, ids, strict=True):
            ids_by_host[host].append(number)
        read = minutes.read(ids_by_host, to_ms(period.start), to_ms(period.end), min_ms)
        found += [
            Hang(
                name,
                cluster,
                stall,
                None if price is None else price * stall.gpu_hours,
                stall.end_ms >= last_ms - MAX_HOLE_MS,
            )
            for stall in ([] if read is None else stalls_in(read, min_ms))
            for served in [service_minutes(session.db, name, cluster, stall.start_ms, stall.end_ms)]
            if not stalled_job.served_late_in(stall, served)
        ]
    return sorted(found, key=lambda hang: (-hang.stall.end_ms, hang.name))
