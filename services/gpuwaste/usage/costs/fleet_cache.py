"""Caches each recent day's totals with their owners and prices, until any of the three changes.

A month of a large fleet takes seconds to read and to price, and nearly all of it is as it was at
the last question. The server also stores these days, for its next start, for other replicas and
for the terminal.
"""

import io
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from math import nan

import polars as pl
from sqlalchemy import Text, delete, func, select
from sqlmodel import Field, SQLModel

from gpuwaste.periods import Period, days, parse_period
from gpuwaste.store.rows import table_of, upsert
from gpuwaste.usage.costs.cache import digest_of, program_version
from gpuwaste.usage.costs.fetched_prices import MARKET_PRICES
from gpuwaste.usage.costs.prices import Price, PriceSource
from gpuwaste.usage.costs.scope import FLEET, Scope
from gpuwaste.usage.costs.session import ReadSession, SessionFactory, Usage
from gpuwaste.usage.costs.standby import STANDBY
from gpuwaste.usage.rollups.day_versions import day_versions_between
from gpuwaste.usage.rollups.measures import MEASURES
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPUS

DAYS_STORED = 62  # this month, and the month before it
ROWS_AT_ONCE = 10_000
_SEPARATOR = "\t"  # between the parts of a price's text


class FleetDay(SQLModel, table=True):
    """One day's priced totals, as an Arrow file. They can always be worked out again."""

    __tablename__ = "fleet_day"
    day: date = Field(primary_key=True)
    version: str = Field(sa_type=Text)
    totals: bytes


FLEET_DAYS = table_of(FleetDay)


@dataclass(frozen=True)
class _Day:
    """One day's cached totals. Each row's `price` is the text of its purchase, source and basis."""

    version: str  # of everything that it was worked out from
    rows: pl.DataFrame


_reading = threading.Lock()


def cached_usage(session: ReadSession, period: Period, scope: Scope = FLEET) -> Usage:
    """Return what `session.usage` does, from the cache where possible.

    Its `prices` say only where a price is from. Each amount is in a row's `usd`.
    """
    if scope.gpu or not period.is_whole_days:
        return session.usage(period, scope)
    versions = _versions(session, period)
    known = _read(session, versions) if scope == FLEET else _in_memory(session, versions)
    if not known:
        return session.usage(period, scope)
    parts = [_within(session, pl.concat(day.rows for day in known.values()), scope)]
    if rest := versions.keys() - known.keys():
        parts.append(_as_cached(session.usage(period, scope, DAY_TOTALS.c.day.in_(rest))))
    rows = pl.concat(parts, rechunk=scope != FLEET)
    rows = rows if rows["day"].is_sorted() else rows.sort("day", maintain_order=True)
    texts = rows["price"].unique().drop_nulls().sort()
    rows = rows.with_columns(pl.col("price").cast(pl.Enum(texts)).to_physical().cast(pl.Int64))
    usage = Usage(period, rows, session.labels, list(map(_price_from, texts)))
    return usage.bought_as(scope.purchase)


def _within(session: ReadSession, rows: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    named = {name: getattr(scope, name) for name in ("team", "host", "workload")}
    if named := {name: value for name, value in named.items() if value is not None}:
        rows = rows.filter(**named)
    if not scope.labels:
        return rows
    ids = [n for n in rows["label_set_id"].unique() if scope.covers(session.labels[n])]
    return rows.filter(pl.col("label_set_id").is_in(ids))


def with_period_before(session: ReadSession, period: Period, scope: Scope) -> tuple[Usage, Usage]:
    """Return the `cached_usage` of a period, and that of the period before."""
    if not period.is_whole_days:
        usage = session.usage(period, scope)
        return usage, _usage_before(session, usage.period, scope)
    before = period.before()
    both = cached_usage(session, replace(period, start=before.start), scope)
    cut = int((both.rows["day"] < period.first_day).sum())
    return (
        replace(both, period=period, rows=both.rows[cut:]),
        replace(both, period=before, rows=both.rows[:cut]),
    )


def _usage_before(session: ReadSession, period: Period, scope: Scope) -> Usage:
    """Return the usage of the period before.

    The fleet's is cached, since the period before `24h` moves only once an hour.
    """
    before = period.before()
    if scope != FLEET:
        return session.usage(before, scope)
    version = before, _versions(session, before)
    return session.cache.get(_usage_before, version, lambda: session.usage(before))


def store_recent_days(sessions: SessionFactory, now: datetime) -> None:
    """Price the fleet's last two months before anybody asks."""
    period = parse_period(f"{DAYS_STORED}d", now, sessions.settings.zone)
    with sessions.open() as session:
        recent = _read(session, _versions(session, period))
        _usage_before(session, parse_period("24h", now, period.zone), FLEET)
        stored = set(map(tuple, session.db.execute(select(*FLEET_DAYS.c["day", "version"]))))
    rows = [
        {"day": day, "version": each.version, "totals": _packed(each.rows)}
        for day, each in recent.items()
        if (day, each.version) not in stored
    ]
    if rows or len(stored) > len(recent):
        with sessions.database.write() as db:
            db.execute(delete(FLEET_DAYS).where(FLEET_DAYS.c.day.not_in(recent)))
            upsert(db, FLEET_DAYS, rows)


def load_stored_days(sessions: SessionFactory, now: datetime) -> None:
    """Read what was stored, so that a server's first answer is as quick as its later ones."""
    with sessions.open() as session:
        period = parse_period(f"{DAYS_STORED}d", now, session.settings.zone)
        for day, version in _versions(session, period).items():
            for each in _stored(session, {day: version}).values():
                _memory(session)[day] = _Day(version, _compact(each.rows))
        cached_usage(session, parse_period("today", now, period.zone))


def _memory(session: ReadSession) -> dict[date, _Day]:
    return session.cache.get(_Day, None, dict[date, _Day])


def _in_memory(session: ReadSession, versions: dict[date, str]) -> dict[date, _Day]:
    known = _memory(session).copy()  # another thread may change it
    return {d: known[d] for d in versions if d in known and known[d].version == versions[d]}


def _read(session: ReadSession, versions: dict[date, str]) -> dict[date, _Day]:
    """Return all of these days in order: from memory, else as stored, else priced now."""
    if len(known := _in_memory(session, versions)) == len(versions):
        return known
    with _reading:
        known = _in_memory(session, versions)
        known |= _stored(session, {day: versions[day] for day in versions if day not in known})
        for batch in _batches(session, [day for day in versions if day not in known]):
            known |= _priced(session, batch, versions)
        (memory := _memory(session)).update(known)
        for day in sorted(memory)[:-DAYS_STORED]:
            del memory[day]
    return dict(sorted(known.items()))


def _versions(session: ReadSession, period: Period) -> dict[date, str]:
    db, fetched = session.db, MARKET_PRICES.c
    usd = func.sum(func.round(fetched.usd_per_hour * 1e6))  # whole numbers add up in any order
    by_day = select(fetched.day, func.count(), usd).group_by(fetched.day)
    prices = db.execute(by_day.order_by(fetched.day)).all()
    standby = db.execute(select(STANDBY).order_by(STANDBY.c.id)).all()
    of_every_day = digest_of(
        program_version(),
        session.settings_version,
        db.scalar(select(func.sum(GPUS.c.same_as)).where(GPUS.c.same_as.is_not(None))),
        sorted((name, sorted(each)) for name, each in session.aliases_in_use.items()),
        session.prices.billed.version,
        session.prices.billed.billed_instances,
    )
    return {
        day: digest_of(
            of_every_day,
            day_version,
            [row for row in prices if row[0] <= day],
            [row.id for row in standby if row.first_day <= day <= row.last_day],
        )
        for day, day_version in day_versions_between(db, period.first_day, period.last_day).items()
    }


def _stored(session: ReadSession, versions: dict[date, str]) -> dict[date, _Day]:
    query = select(FLEET_DAYS).where(FLEET_DAYS.c.version.in_(versions.values()))
    stored = [row for row in session.db.execute(query) if row.version == versions.get(row.day)]
    frames = pl.collect_all(pl.scan_ipc(row.totals) for row in stored)
    return {row.day: _Day(row.version, rows) for row, rows in zip(stored, frames, strict=True)}


def _packed(frame: pl.DataFrame) -> bytes:
    frame.write_ipc(file := io.BytesIO(), compression="zstd")
    return file.getvalue()


def _batches(session: ReadSession, wanted: Sequence[date]) -> Iterator[list[date]]:
    if not wanted:
        return
    day, batch, size = DAY_TOTALS.c.day, [], 0
    counts = select(day, func.count().label("rows")).where(day.in_(wanted)).group_by(day)
    rows = {row.day: row.rows for row in session.db.execute(counts)}
    for wanted_day in wanted:
        batch.append(wanted_day)
        if (size := size + rows.get(wanted_day, 0)) >= ROWS_AT_ONCE or wanted_day == wanted[-1]:
            yield batch
            batch, size = [], 0


def _priced(session: ReadSession, batch: list[date], versions: dict[date, str]) -> dict[date, _Day]:
    period = days(batch[0], batch[-1], session.settings.zone)
    # In a session of its own, since a session keeps each price that it has worked out.
    usage = session.with_empty_price_cache().usage(period, FLEET, DAY_TOTALS.c.day.in_(batch))
    rows = _as_cached(usage)
    return {day: _Day(versions[day], _compact(rows.filter(day=day))) for day in batch}


def _compact(rows: pl.DataFrame) -> pl.DataFrame:
    """Let equal columns share their memory. Half of the measures are zero, or the whole time."""
    first: dict[bytes, pl.Series] = {}
    return rows.with_columns(
        first.setdefault(rows[name].to_numpy().tobytes(), rows[name]).alias(name)
        for name in MEASURES
    )


def _as_cached(usage: Usage) -> pl.DataFrame:
    texts = [
        _SEPARATOR.join((each.purchase, each.source.name, each.basis)) for each in usage.prices
    ]
    return usage.rows.with_columns(
        price=pl.Series(texts, dtype=pl.String).gather(usage.rows["price"])
    )


def _price_from(text: str) -> Price:
    purchase, source, basis = text.split(_SEPARATOR, 2)
    return Price(nan, purchase, PriceSource[source], basis)
