"""The tables of the bill."""

from datetime import date

import polars as pl
from sqlalchemy import BigInteger, ColumnElement, Connection, Double, Index, Text, select
from sqlmodel import Field, SQLModel

from gpuwaste.store.rows import ID, JsonText, frame_of, table_of


class BillPeriod(SQLModel, table=True):
    """One export of one billing period, which a restatement replaces whole."""

    __tablename__ = "bill_period"
    id: int | None = Field(default=None, primary_key=True, sa_type=ID)
    payer: str = Field(sa_type=Text)
    period: str = Field(sa_type=Text)  # such as 2026-04. It is empty for the fees that are spread.
    accounts: list[str] = Field(sa_type=JsonText(list[str]))
    usd: float = Field(sa_type=Double)
    digest: str = Field(sa_type=Text)  # of its lines


class BillLine(SQLModel, table=True):
    """What one resource cost on one day, under one purchase option. Unknown texts are empty."""

    __tablename__ = "bill_line"
    __table_args__ = (
        Index("bill_line_by_resource", "resource", "day"),
        Index("bill_line_by_type", "instance_type", "day"),
    )
    id: int | None = Field(default=None, primary_key=True, sa_type=ID)
    period_id: int = Field(
        foreign_key="bill_period.id", ondelete="CASCADE", sa_type=BigInteger, index=True
    )
    day: date = Field(index=True)
    resource: str = Field(sa_type=Text)
    instance_type: str = Field(sa_type=Text)
    account: str = Field(sa_type=Text)
    region: str = Field(sa_type=Text)
    status: str = Field(sa_type=Text)  # used, unused, or fee
    purchase: str = Field(sa_type=Text)
    reservation: str = Field(sa_type=Text)
    usd: float = Field(sa_type=Double)
    hours: float = Field(sa_type=Double)  # of instances
    gpu_hours: float = Field(sa_type=Double)  # where GPUs are billed by themselves
    gpus: float | None = Field(default=None, sa_type=Double)  # of one instance, if the bill says
    start_ms: int | None = Field(default=None, sa_type=BigInteger)  # of a fee's term
    end_ms: int | None = Field(default=None, sa_type=BigInteger)


class BillFileRow(SQLModel, table=True):
    """A file that a source has read, so that it is fetched again only when it is needed."""

    __tablename__ = "bill_file"
    name: str = Field(primary_key=True, sa_type=Text)
    version: str = Field(sa_type=Text)
    periods: list[str] = Field(sa_type=JsonText(list[str]))  # that no newer file restates


PERIODS, LINES, BILL_FILES = map(table_of, (BillPeriod, BillLine, BillFileRow))
LINE_SCHEMA = pl.Schema(
    {"day": pl.Date()}
    | dict.fromkeys(("resource", "instance_type", "account", "region"), pl.String())
    | dict.fromkeys(("status", "purchase", "reservation"), pl.String())
    | dict.fromkeys(("usd", "hours", "gpu_hours", "gpus"), pl.Float64())
    | dict.fromkeys(("start_ms", "end_ms"), pl.Int64())
)


def lines_where(db: Connection, *filters: ColumnElement[bool]) -> pl.DataFrame:
    query = select(*(LINES.c[name] for name in LINE_SCHEMA)).where(*filters).order_by(LINES.c.id)
    return frame_of(db, query, LINE_SCHEMA)


def bill_version(db: Connection) -> tuple[str, ...]:
    """Return what changes whenever the stored bill does. It is empty if there is no bill."""
    return tuple(db.scalars(select(PERIODS.c.digest).order_by(PERIODS.c.digest)))
