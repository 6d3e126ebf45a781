"""Finds the scope that a name or a button stands for."""

import re
from collections.abc import Hashable
from datetime import date, timedelta
from itertools import chain
from typing import Any

from sqlalchemy import Select, func, select

from gpuwaste.errors import UserError, did_you_mean, excerpt
from gpuwaste.periods import ONE_DAY
from gpuwaste.usage.costs.scope import FLEET, NamedGpu, Scope
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.rollups.day_versions import day_versions_between
from gpuwaste.usage.rollups.read import DETAIL_DAYS
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPUS, SLOTS


def scope_of_top_waster(session: ReadSession, day_total_id: int, team: str | None) -> Scope:
    if not (row := session.db.execute(select(DAY_TOTALS).filter_by(id=day_total_id)).first()):
        raise UserError("That answer's data has since been replaced. Ask /gpu-waste again.")
    if not row.workload:
        return Scope(team, host=row.host, workload="")
    return workload_scope(session, team, row.workload, session.labels[row.label_set_id].cluster)


def workload_scope(session: ReadSession, team: str | None, name: str, cluster: str | None) -> Scope:
    """Return a workload's scope, which names its cluster only if another has the same name."""
    is_shared = len(_clusters_with(session, name)) > 1
    return Scope(team, cluster=cluster or None if is_shared else None, workload=name)


def _clusters_with(session: ReadSession, workload: str) -> list[str]:
    ids = session.db.scalars(
        select(DAY_TOTALS.c.label_set_id).filter_by(workload=workload).distinct()
    )
    return sorted(filter(None, {session.labels[number].cluster for number in ids}))


def resolve(session: ReadSession, name: str) -> Scope:
    """Return the scope of a workload, a host, `host:3`, a UUID or a team.

    A workload may lack its namespace, and may be followed by `in CLUSTER`.
    """
    if name.lower() == "all":
        return FLEET
    workloads = set(session.db.scalars(select(DAY_TOTALS.c.workload).distinct())) - {""}
    hosts = set(session.db.scalars(select(DAY_TOTALS.c.host).distinct()))
    wanted = name.casefold()
    found = [Scope(workload=w) for w in sorted(workloads) if w.casefold() == wanted]
    found = found or [Scope(host=h) for h in sorted(hosts) if h.casefold() == wanted]
    short = (w for w in sorted(workloads) if w.partition("/")[2].casefold() == wanted)
    found = found or [Scope(workload=w) for w in short] or _gpus_named(session, name)
    if not found and (team := session.find_team(name)):
        return Scope(team)
    if not found and (real := session.aliases.workload_behind(name)):
        found = [Scope(workload=real)]
    if not found and (beside := re.fullmatch(r"(.+?) (?:in (.+)|\((.+)\))", name)):
        cluster, bare = beside[2] or beside[3], beside[1].casefold()
        named = (
            w for w in sorted(workloads) if bare in (w.casefold(), w.partition("/")[2].casefold())
        )
        found = [
            Scope(cluster=cluster, workload=w)
            for w in named
            if cluster in _clusters_with(session, w)
        ]
    if len(found) == 1:
        return found[0]
    if found:
        options = " or ".join(scope.name for scope in found[:5])
        raise UserError(f"{excerpt(name)} fits more than one. Did you mean {options}?")
    known = {*hosts, *workloads, *(w.partition("/")[2] for w in workloads)} - {""}
    hint = did_you_mean(name, known, "Name a workload, a host, a GPU as host:0, or its UUID.")
    raise UserError(f"There is no host, workload or GPU {excerpt(name)}. {hint}")


def _gpus_named(session: ReadSession, name: str) -> list[Scope]:
    if slot := re.fullmatch(r"(.+?)(?:\s+gpu\s*|[:/\s])(\d+)", name, re.IGNORECASE):
        here = func.lower(SLOTS.c.host) == slot[1].lower(), SLOTS.c.slot == slot[2]
        slots = session.db.execute(select(SLOTS).where(*here))
        return [Scope(gpu=NamedGpu(row.gpu_id, f"{row.host}:{row.slot}")) for row in slots]
    start = name.lower().removeprefix("gpu-")
    query = select(GPUS).where(GPUS.c.uuid.startswith(f"GPU-{start}", autoescape=True)).limit(5)
    gpus = session.db.execute(query).all() if len(start) >= 4 else []
    return [Scope(gpu=NamedGpu(row.id, row.uuid)) for row in gpus]


def recent_subjects(session: ReadSession) -> frozenset[str]:
    """Return the hosts and workloads of the last days that have telemetry."""
    names = select(DAY_TOTALS.c.host, DAY_TOTALS.c.workload)
    return _stored_names(session, recent_subjects, names, DETAIL_DAYS)


def workloads_with_capitals(session: ReadSession) -> frozenset[str]:
    """Return the few workloads whose names have capital letters."""
    workload = DAY_TOTALS.c.workload
    names = select(workload).where(workload != func.lower(workload)).distinct()
    return _stored_names(session, workloads_with_capitals, names)


def _stored_names(
    session: ReadSession, cache_key: Hashable, names: Select[Any], days: int | None = None
) -> frozenset[str]:
    """Return the names that a query finds in the day totals of the last `days`, or of all days.

    They are cached until a day total is added, and those before the latest day for longer.
    """
    db, day = session.db, DAY_TOTALS.c.day

    def between(first: date, last: date) -> set[str]:
        rows = db.execute(names.where(day.between(first, last))).all()
        return set(chain.from_iterable(rows)) - {""}

    if not (latest := db.scalar(select(func.max(day)))):
        return frozenset()
    past = latest - timedelta(days - 1) if days else date.min, latest - ONE_DAY
    versions, last_id = (
        day_versions_between(db, *past),
        db.scalar(select(func.max(DAY_TOTALS.c.id))),
    )
    earlier = session.cache.get((cache_key, "past"), versions, lambda: between(*past))
    return session.cache.get(
        cache_key, (versions, last_id), lambda: frozenset(earlier | between(latest, latest))
    )
