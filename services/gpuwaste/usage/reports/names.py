"""Finds the scope that a name or a button stands for."""

import re
from datetime import date, timedelta
from itertools import chain

from sqlalchemy import func, select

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


def recent_subjects(session: ReadSession) -> set[str]:
    """Return the hosts and workloads of the last days that have telemetry."""
    if not (latest := session.db.scalar(select(func.max(DAY_TOTALS.c.day)))):
        return set()
    first, before = latest - timedelta(DETAIL_DAYS - 1), latest - ONE_DAY
    versions = day_versions_between(session.db, first, before)
    past = session.cache.get(recent_subjects, versions, lambda: _subjects(session, first, before))
    return past | _subjects(session, latest, latest)


def _subjects(session: ReadSession, first: date, last: date) -> set[str]:
    totals = DAY_TOTALS.c
    query = select(totals.host, totals.workload).where(totals.day.between(first, last))
    return set(chain.from_iterable(session.db.execute(query).all())) - {""}
