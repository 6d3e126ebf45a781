"""Keeps the fleet's recent days with their owners and prices, in memory and in the database.

A month of a large fleet takes seconds to read and to price, and nearly all of it is as it was at
the last question. The stored days serve the server's next start, other replicas and the terminal.
"""

import io
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from math import nan
from typing import NamedTuple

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
from gpuwaste.usage.rollups.day_versions import day_versions_between, labels_version
from gpuwaste.usage.rollups.measures import MEASURES
from gpuwaste.usage.rollups.read import KEYS, ORDER
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPUS

DAYS_KEPT = 62  # this month, and the month before it
ROWS_AT_ONCE = 10_000
_OWNER_AND_PRICE = ("team", "is_standby", "price", "usd")
_COLUMNS = (*KEYS, *MEASURES, *_OWNER_AND_PRICE)
_SEPARATOR = "\t"  # between the parts of a price's text, and between the names of equal columns


class FleetDay(SQLModel, table=True):
    """One day's priced totals, as an Arrow file. They can always be worked out again."""

    __tablename__ = "fleet_day"
    day: date = Field(primary_key=True)
    version: str = Field(sa_type=Text)
    totals: bytes


FLEET_DAYS = table_of(FleetDay)


class Version(NamedTuple):
    """The versions of everything that a priced day is worked out from."""

    pricing: str  # of what decides its owners and prices
    totals: str

    @property
    def text(self) -> str:
        return " ".join(self)


@dataclass(frozen=True)
class PricedDay:
    """One day's totals. Each row's `price` is the text of its purchase, source and basis."""

    version: Version
    rows: pl.DataFrame


Versions = Mapping[date, Version]
_pricing = threading.Lock()


def versions_in(session: ReadSession, period: Period) -> dict[date, Version]:
    """Return the present version of each of the period's days that has telemetry."""
    db, fetched = session.db, MARKET_PRICES.c
    usd = func.sum(func.round(fetched.usd_per_hour * 1e6))  # whole numbers add up in any order
    by_day = select(fetched.day, func.count(), usd).group_by(fetched.day)
    prices = db.execute(by_day.order_by(fetched.day)).all()
    standby = db.execute(select(STANDBY).order_by(STANDBY.c.id)).all()
    of_every_day = digest_of(
        program_version(),
        session.settings_version,
        labels_version(db),
        db.scalar(select(func.sum(GPUS.c.same_as)).where(GPUS.c.same_as.is_not(None))),
        sorted((name, sorted(each)) for name, each in session.aliases_in_use.items()),
        _bill_version(session),
    )

    def pricing(day: date) -> str:
        declared = [row.id for row in standby if row.first_day <= day <= row.last_day]
        return digest_of(of_every_day, [row for row in prices if row[0] <= day], declared)

    totals = day_versions_between(db, period.first_day, period.last_day)
    return {day: Version(pricing(day), version) for day, version in totals.items()}


def _bill_version(session: ReadSession) -> str:
    bill = session.prices.billed
    return session.cache.get(
        _bill_version,
        bill.instances_version(),
        lambda: digest_of(bill.version, bill.billed_instances()),
    )


def priced_rows(session: ReadSession, period: Period, scope: Scope) -> pl.DataFrame:
    """Return the scope's totals of the period's whole days, as a PricedDay has them.

    Only a question about the fleet brings the kept days up to date, since that is slow.
    """
    versions = versions_in(session, period)
    known = _up_to_date(session, versions) if scope == FLEET else _in_memory(session, versions)
    current = [each.rows for day, each in known.items() if each.version == versions[day]]
    if (outdated := _outdated(known, versions)) or not current:
        current.append(_read_anew(session, period, scope, outdated, known))
    rows = pl.concat(current, rechunk=False)
    if scope != FLEET:
        rows = rows.filter(team=scope.team).rechunk() if scope.team else rows
        rows = rows.filter(session.is_within(scope))
    return rows if rows["day"].is_sorted() else rows.sort("day", maintain_order=True)


def as_usage(session: ReadSession, period: Period, rows: pl.DataFrame) -> Usage:
    """Return `priced_rows` as a Usage, whose prices say only where they are from."""
    texts = rows["price"].unique().drop_nulls().sort()
    rows = rows.with_columns(pl.col("price").cast(pl.Enum(texts)).to_physical().cast(pl.Int64))
    prices = [
        Price(nan, purchase, PriceSource[source], basis)
        for purchase, source, basis in (text.split(_SEPARATOR, 2) for text in texts)
    ]
    return Usage(period, rows, session.label_index, prices)


def store_recent_days(sessions: SessionFactory, now: datetime) -> None:
    """Price the fleet's last two months before anybody asks."""
    with sessions.open() as session:
        recent = _up_to_date(session, _recent_versions(session, now))
        stored = set(map(tuple, session.db.execute(select(*FLEET_DAYS.c["day", "version"]))))
    rows = [
        {"day": day, "version": each.version.text, "totals": _packed(each.rows)}
        for day, each in recent.items()
        if (day, each.version.text) not in stored
    ]
    if rows or len(stored) > len(recent):
        with sessions.database.write() as db:
            db.execute(delete(FLEET_DAYS).where(FLEET_DAYS.c.day.not_in(recent)))
            upsert(db, FLEET_DAYS, rows)


def load_stored_days(sessions: SessionFactory, now: datetime) -> None:
    """Read what was stored, so that a server's first answer is as quick as its later ones."""
    with sessions.open() as session:
        _memory(session).update(_stored(session, _recent_versions(session, now)))
        today = parse_period("today", now, session.settings.zone)
        as_usage(session, today, priced_rows(session, today, FLEET))


def _recent_versions(session: ReadSession, now: datetime) -> Versions:
    return versions_in(session, parse_period(f"{DAYS_KEPT}d", now, session.settings.zone))


def _memory(session: ReadSession) -> dict[date, PricedDay]:
    return session.cache.get(PricedDay, None, dict[date, PricedDay])


def _in_memory(session: ReadSession, versions: Versions) -> dict[date, PricedDay]:
    """Return the days whose owners and prices still hold. Their totals may be outdated."""
    kept = _memory(session).copy()  # another thread may change it
    return {
        day: kept[day]
        for day, version in versions.items()
        if day in kept and kept[day].version.pricing == version.pricing
    }


def _stored(session: ReadSession, versions: Versions) -> dict[date, PricedDay]:
    """Return what `_in_memory` does, from the database."""
    found, files = {}, []
    for row in session.db.execute(select(FLEET_DAYS).where(FLEET_DAYS.c.day.in_(versions))):
        pricing, _, totals = row.version.partition(" ")
        if pricing == versions[row.day].pricing:
            found[row.day] = Version(pricing, totals)
            files.append(pl.scan_ipc(row.totals))
    frames = zip(found.items(), pl.collect_all(files), strict=True)
    return {day: PricedDay(version, _expanded(rows)) for (day, version), rows in frames}


def _outdated(known: Mapping[date, PricedDay], versions: Versions) -> list[date]:
    return [day for day in versions if day not in known or known[day].version != versions[day]]


def _up_to_date(session: ReadSession, versions: Versions) -> dict[date, PricedDay]:
    """Return all of these days in order: from memory, else as stored, else read now."""
    if not _outdated(known := _in_memory(session, versions), versions):
        return known
    with _pricing:
        known = _in_memory(session, versions)
        if missing := {day: versions[day] for day in versions if day not in known}:
            known |= _stored(session, missing)
        for batch in _batches(session, _outdated(known, versions)):
            period = days(batch[0], batch[-1], session.settings.zone)
            # In a session of its own, since a session keeps each price that it has worked out.
            rows = _read_anew(session.with_empty_price_cache(), period, FLEET, batch, known)
            for day in batch:
                known[day] = PricedDay(versions[day], _expanded(_distinct(rows.filter(day=day))))
        (memory := _memory(session)).update(known)
        for day in sorted(memory)[:-DAYS_KEPT]:
            del memory[day]
    return dict(sorted(known.items()))


def _batches(session: ReadSession, wanted: Sequence[date]) -> Iterator[list[date]]:
    if not wanted:
        return
    counts = session.count_by_day(days(wanted[0], wanted[-1], session.settings.zone), FLEET)
    batch, size = [], 0
    for day in wanted:
        batch.append(day)
        if (size := size + counts.get(day, 0)) >= ROWS_AT_ONCE or day == wanted[-1]:
            yield batch
            batch, size = [], 0


def _read_anew(
    session: ReadSession,
    period: Period,
    scope: Scope,
    wanted: Sequence[date],
    known: Mapping[date, PricedDay],
) -> pl.DataFrame:
    """Read some days' totals. One that has only grown keeps the owner and the price that it had."""
    rows = session.day_totals(period, scope, DAY_TOTALS.c.day.in_(wanted))
    if not (earlier := [known[day].rows for day in wanted if day in known]):
        return _priced(session, period, rows)
    had = pl.concat(earlier).select("id", *_OWNER_AND_PRICE)
    grown, new = rows.join(had, "id", maintain_order="left"), rows.join(had, "id", "anti")
    return pl.concat([grown, _priced(session, period, new)] if new.height else [grown]).sort(ORDER)


def _priced(session: ReadSession, period: Period, rows: pl.DataFrame) -> pl.DataFrame:
    usage = session.priced(period, rows)
    texts = [
        _SEPARATOR.join((each.purchase, each.source.name, each.basis)) for each in usage.prices
    ]
    return usage.rows.with_columns(
        price=pl.Series(texts, dtype=pl.String).gather(usage.rows["price"])
    )


def _distinct(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep one of each set of equal measures, under all of their names.

    Nearly half of the measures are zero, or the whole time.
    """
    names = defaultdict(list)
    for name in MEASURES:
        names[rows[name].to_numpy().tobytes()].append(name)
    measures = [rows[equal[0]].alias(_SEPARATOR.join(equal)) for equal in names.values()]
    return rows.drop(MEASURES).hstack(measures)


def _expanded(distinct: pl.DataFrame) -> pl.DataFrame:
    """Undo `_distinct`. The equal columns share their memory."""
    columns = {name: each for each in distinct for name in each.name.split(_SEPARATOR)}
    return pl.DataFrame([columns[name].alias(name) for name in _COLUMNS])


def _packed(frame: pl.DataFrame) -> bytes:
    _distinct(frame).write_ipc(file := io.BytesIO(), compression="zstd")
    return file.getvalue()
