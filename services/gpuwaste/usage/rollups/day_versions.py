"""A version for each day, which changes with the day's totals, so that sums can be cached."""

import uuid
from collections.abc import Iterable
from datetime import date

from sqlalchemy import Connection, Text, select
from sqlmodel import Field, SQLModel

from gpuwaste.store.rows import table_of, upsert


class DayVersion(SQLModel, table=True):
    """The present version of one day's totals."""

    __tablename__ = "day_stamp"
    day: date = Field(primary_key=True)
    stamp: str = Field(sa_type=Text)  # random, so that a restored database shares none


DAY_VERSIONS = table_of(DayVersion)
_LABELS = date(1970, 1, 1)  # has no totals, so its row holds the version of the label sets


def bump_day_versions(db: Connection, days: Iterable[date]) -> None:
    upsert(db, DAY_VERSIONS, [{"day": day, "stamp": uuid.uuid4().hex} for day in sorted(set(days))])


def day_versions_between(db: Connection, first: date, last: date) -> dict[date, str]:
    rows = db.execute(
        select(DAY_VERSIONS)
        .where(DAY_VERSIONS.c.day.between(first, last))
        .order_by(DAY_VERSIONS.c.day)
    )
    return {row.day: row.stamp for row in rows}


def bump_labels_version(db: Connection) -> None:
    """Record that stored label sets were changed in place."""
    bump_day_versions(db, [_LABELS])


def labels_version(db: Connection) -> str | None:
    return day_versions_between(db, _LABELS, _LABELS).get(_LABELS)
