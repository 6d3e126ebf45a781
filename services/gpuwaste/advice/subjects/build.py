"""Groups the fleet's recent GPU time into subjects, and builds the profile of each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, cast

import polars as pl
from sqlalchemy import ColumnElement, func, select

from gpuwaste.advice.model import Subject
from gpuwaste.advice.subjects.cpu_hosts import cpu_host_profiles
from gpuwaste.advice.subjects.day_totals import KEY, SubjectDayTotals
from gpuwaste.advice.subjects.history import ROUNDING
from gpuwaste.advice.subjects.profile import FleetContext, Presence, Profile, Totals
from gpuwaste.catalog.machines import find_machine
from gpuwaste.clock import DAY, HOUR, SECOND, from_ms, to_ms
from gpuwaste.hardware.scores import Scores
from gpuwaste.periods import Period, days
from gpuwaste.settings.model import UNASSIGNED
from gpuwaste.telemetry.hosts import HostFacts
from gpuwaste.usage.costs.cached_usage import cached_usage
from gpuwaste.usage.costs.scope import FLEET
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.rollups.host_load import HOST_HOURS
from gpuwaste.usage.rollups.hosts import facts_of
from gpuwaste.usage.rollups.labels import Labels
from gpuwaste.usage.rollups.measures import combine
from gpuwaste.usage.rollups.tables import SPANS

GONE_AFTER_MS = 2 * HOUR
FILLS_FROM = 0.95  # of a host's GPU time: pods take a moment to start
_LATE_TIMES = 1.25  # its longest absence so far
_FIRST, _LAST, _SECONDS = pl.col("first_ms"), pl.col("last_ms"), pl.col("seconds")


def latest_data_ms(session: ReadSession, now: datetime) -> int | None:
    gpus = session.db.scalar(select(func.max(SPANS.c.end_ms)))
    hosts = session.db.scalar(select(func.max(HOST_HOURS.c.hour_ms)))
    latest = max(filter(None, (gpus, hosts)), default=None)
    return latest and min(latest, to_ms(now))


def window(session: ReadSession, end_ms: int) -> Period:
    zone = session.settings.zone
    last = from_ms(end_ms - 1).astimezone(zone).date()
    return days(last - timedelta(session.settings.rightsizing.days - 1), last, zone)


def build_profiles(
    session: ReadSession, end_ms: int, now: datetime, *only: ColumnElement[bool]
) -> Iterator[Profile]:
    period = window(session, end_ms)
    usage = session.usage(period, FLEET, *only) if only else cached_usage(session, period)
    day_totals = SubjectDayTotals(session, usage)
    rows = day_totals.rows
    fleet = FleetContext(
        session,
        Scores(session.db),
        period.last_day,
        now.date(),
        end_ms,
        _owned_gpu_models(session, usage),
        day_totals,
    )
    workloads = rows.filter(pl.col("kind") == "workload").select("id", "host", "last_ms")
    host_ends = dict(rows.group_by("host").agg(pl.col("last_ms").max()).iter_rows())
    facts = facts_of(session.db, host_ends)
    covered_hosts: set[str] = set()
    session.load_bill(rows.select("host", day=period.last_day))
    by_use = [number for number, price in enumerate(usage.prices) if price.is_billed_by_use]
    rows = rows.with_columns(is_billed_by_use=pl.col("price").is_in(by_use))
    for totals in _summaries(rows, session.labels).iter_rows(named=True):
        profile = _profile(fleet, totals)
        profile.presence = _presence(profile, host_ends, facts)
        if profile.subject.kind != "workload":
            others = workloads.filter(pl.col("host").is_in(profile.hosts))
            profile.neighbours = others if others.height else None
        if profile.fills_hosts and profile.presence is Presence.HERE:
            covered_hosts.update(profile.hosts)
        yield profile
    yield from cpu_host_profiles(fleet, period, covered_hosts, _sole_teams(rows))


def _summaries(rows: pl.DataFrame, labels: dict[int, Labels]) -> pl.DataFrame:
    """Return a row of totals for each subject.

    They are made at once, since a fleet has thousands.
    """
    last, number = pl.col("last_ms"), pl.col("label_set_id")
    holders = {n: labels[n].holder_gpus or 0 for n in rows["label_set_id"].unique()}
    rows = rows.with_row_index("subject").with_columns(
        pl.col("subject").min().over(KEY),
        is_latest=last > last.max().over(KEY) - GONE_AFTER_MS,
        holder_gpus=number.replace_strict(holders, return_dtype=pl.Int64),
    )
    latest = (
        rows.filter("is_latest")
        .group_by("subject")
        .agg(
            pl.col(*KEY, "label_set_id", "is_standby").get(pl.col("seconds").arg_max()),
            main_host=pl.col("host").get(pl.col("seconds").arg_max()),
            latest_hosts="host",
            **_latest_prices(),
            is_mixed=pl.col("shape").n_unique() > 1,
        )
    )
    rows = rows.filter(pl.col("is_latest").any().over("subject", "shape"))
    ids_and_hosts = pl.col("id"), pl.col("host")
    before = _SECONDS.filter(pl.col("day") < pl.col("day").max()).sum()
    more = pl.col("holder_gpus").max(), before.alias("seconds_before_last_day")
    totals = combine(rows, ["subject"], *_pricing(), *more, *ids_and_hosts)
    return pl.concat([latest, totals, _residency_of(rows)], how="align")


def _profile(fleet: FleetContext, totals: dict[str, Any]) -> Profile:
    labels, day_total_ids = fleet.session.labels[totals["label_set_id"]], defaultdict(list)
    for host, number in zip(totals["host"], totals["id"], strict=True):
        day_total_ids[host].append(number)
    # A log of one GPU of eight does not show that the rest can go.
    instance = find_machine(labels.instance_type)
    has_all_gpus = not instance or totals["fewest_gpus"] >= instance.devices
    return Profile(
        fleet=fleet,
        subject=Subject(*(totals[name] for name in KEY)),
        presence=Presence.HERE,
        labels=replace(
            labels,
            holder_gpus=totals["holder_gpus"] or None,
            cluster=totals["cluster"] or labels.cluster,
        ),
        first_ms=int(totals["first_ms"]),
        last_ms=int(totals["last_ms"]),
        hosts=totals["hosts"],
        hosts_now=totals["hosts_now"],
        host_hours=totals["host_hours"],
        day_total_ids=day_total_ids,
        totals=cast(Totals, totals),
        fills_hosts=totals["host_share"] >= FILLS_FROM and has_all_gpus,
        is_mixed=totals["is_mixed"],
        is_standby=totals["is_standby"],
    )


def _pricing() -> list[pl.Expr]:
    seconds, usd = pl.col("seconds"), pl.col("usd")
    return [
        (seconds * usd).sum().alias("usd_s"),
        (seconds * usd.is_not_null()).sum().alias("priced_s"),
    ]


def _latest_prices() -> dict[str, pl.Expr]:
    """Return the mean price of a subject's last day, and the share of it that is billed by use."""
    seconds = _SECONDS * (pl.col("day") == pl.col("day").max()) * pl.col("usd").is_not_null()
    cost = seconds * pl.col("usd")
    return {
        "latest_prices": pl.struct("price", "usd").filter(seconds > 0).n_unique(),
        "latest_usd": cost.sum() / seconds.sum(),
        "cash_share": ((cost * pl.col("is_billed_by_use")).sum() / cost.sum()).fill_nan(0),
    }


def _presence(
    profile: Profile, host_ends: dict[str, float], facts: dict[str, HostFacts]
) -> Presence:
    """Return whether the subject is still there.

    A job that runs every night is not gone during the day.
    """
    usual_absence = max(profile.totals["absence_ms"], DAY if profile.is_recurring else 0)
    max_absence = max(GONE_AFTER_MS, _LATE_TIMES * usual_absence)
    away = profile.fleet.end_ms - profile.last_ms
    if away < max_absence:
        return Presence.HERE
    if all(
        host_ends[host] - profile.last_ms >= GONE_AFTER_MS / 2
        or (host in facts and facts[host].state not in (None, "running"))
        for host in profile.totals["latest_hosts"]
    ):
        return Presence.GONE
    return Presence.HERE if away < DAY else Presence.SILENT


def _sole_teams(rows: pl.DataFrame) -> dict[str, str]:
    """Return each GPU host's team, if all of its workloads belong to one team."""
    team = pl.col("team")
    used = team.filter(pl.col("kind") == "workload")
    sole = pl.when(used.n_unique() == 1).then(used.first()).otherwise(pl.lit(UNASSIGNED))
    return dict(rows.group_by("host").agg(team=sole).iter_rows())


def _owned_gpu_models(session: ReadSession, usage: Usage) -> list[Labels]:
    cards = {}
    for labels in usage.labels_used:
        price = session.prices.price(labels, usage.period.last_day)
        if price and not labels.mig_profile and (price.kind == "owned" or not labels.instance_type):
            cards[labels.gpu_model] = labels
    return list(cards.values())


def _residency_of(day_totals: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each `subject` on where it ran.

    The row has its `hosts` (the latest first) and `host_hours`, and its `hosts_now` and `gpus` at
    its end. For its last day it has its `host_share` of those hosts' GPU time, and the
    `fewest_gpus` that it had on any of them. It also has its longest `absence_ms`.
    """
    residency = day_totals.group_by("subject", "host", "day").agg(
        _SECONDS.sum(),
        pl.col("host_seconds", "last_ms").max(),
        _FIRST.min(),
        gpus_touched=pl.col("gpu_ids").explode().n_unique(),
    )
    before_end = _LAST.max().over("subject") - _LAST
    parts = (
        _at_end(residency.filter(before_end < HOUR / 4)),
        _lately(residency.filter(before_end < DAY)),
    )
    return pl.concat([_throughout(residency), *parts], how="align")


def _throughout(residency: pl.DataFrame) -> pl.DataFrame:
    latest_first = pl.col("host").sort_by("last_ms", "host", descending=[True, False])
    in_order = residency.sort("first_ms", "host")
    absence = (_FIRST - _LAST.cum_max().shift()).over("subject")
    return (
        in_order.with_columns(absence_ms=absence)
        .group_by("subject")
        .agg(
            pl.col("absence_ms").max().fill_null(0),
            hosts=latest_first.unique(maintain_order=True),
            host_hours=(_SECONDS / pl.col("gpus_touched")).sum() / 3600,
        )
    )


def _at_end(residency: pl.DataFrame) -> pl.DataFrame:
    """Return each subject's hosts and GPU count at its end.

    Pods that move touch more GPUs than they hold.
    """
    held = _SECONDS * SECOND / (_LAST - _FIRST).clip(1)
    at_once = pl.min_horizontal("gpus_touched", (held - ROUNDING).ceil().clip(1))
    hosts = (
        residency.with_columns(gpus=at_once).group_by("subject", "host").agg(pl.col("gpus").max())
    )
    return hosts.group_by("subject").agg(pl.col("gpus").sum(), hosts_now=pl.col("host").sort())


def _lately(residency: pl.DataFrame) -> pl.DataFrame:
    return residency.group_by("subject").agg(
        host_share=_SECONDS.sum() / pl.col("host_seconds").sum(),
        fewest_gpus=pl.col("gpus_touched").min(),
    )
