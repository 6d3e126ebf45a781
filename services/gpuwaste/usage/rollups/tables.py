"""The tables of the accounting. They hold rollups by day, hour and minute, and no raw samples."""

from datetime import date

from sqlalchemy import BigInteger, Column, Double, Index, Text, UniqueConstraint, text
from sqlmodel import Field, SQLModel

from gpuwaste.store.rows import ID, table_of
from gpuwaste.usage.rollups.measures import MEASURES


class GpuRow(SQLModel, table=True):
    """A physical GPU."""

    __tablename__ = "gpu"
    id: int | None = Field(default=None, primary_key=True, sa_type=ID)
    uuid: str | None = Field(default=None, unique=True, sa_type=Text)
    model: str | None = Field(default=None, sa_type=Text)
    coolest_c: float | None = Field(default=None, sa_type=Double)
    # The GPU that this record turned out to duplicate, once a source linked their names.
    same_as: int | None = Field(default=None, sa_type=BigInteger, index=True)
    # `identity.PhysicalGpu` describes these.
    lowest_w: float | None = Field(default=None, sa_type=Double)
    lowest_loaded_w: float | None = Field(default=None, sa_type=Double)
    energy_mj: float | None = Field(default=None, sa_type=Double)
    readings_hash: int | None = Field(default=None, sa_type=BigInteger)
    unchanged_since_ms: int | None = Field(default=None, sa_type=BigInteger)
    unheld_work_ms: int | None = Field(default=None, sa_type=BigInteger)


class ParkedPower(SQLModel, table=True):
    """What a GPU model draws in this fleet while it holds memory and runs nothing."""

    __tablename__ = "parked_power"

    gpu_model: str = Field(primary_key=True, sa_type=Text)
    watts: float = Field(sa_type=Double)
    gpu_hours: float = Field(sa_type=Double)


class LabelledCluster(SQLModel, table=True):
    """A cluster whose exporters have named the pod or job that holds a GPU."""

    __tablename__ = "labelled_cluster"

    name: str = Field(primary_key=True, sa_type=Text)  # empty for a cluster with no name


class GpuSlot(SQLModel, table=True):
    """The GPU that was last seen at an index of a host."""

    __tablename__ = "gpu_slot"
    host: str = Field(primary_key=True, sa_type=Text)
    slot: str = Field(primary_key=True, sa_type=Text)
    gpu_id: int = Field(foreign_key="gpu.id", sa_type=BigInteger, index=True)


class LabelSet(SQLModel, table=True):
    """One distinct set of labels, stored once and referred to by its ID."""

    __tablename__ = "label_set"
    id: int | None = Field(default=None, primary_key=True, sa_type=ID)
    digest: str = Field(unique=True, sa_type=Text)
    labels: str = Field(sa_type=Text)  # labels.Labels, as JSON


class SpanRow(SQLModel, table=True):
    """A span of time that is already counted for a GPU. The spans of one GPU never overlap."""

    __tablename__ = "span"
    __table_args__ = (  # each has all that its queries need, since `last_poll` makes rows wide
        Index("span_by_end", "end_ms", "start_ms", "gpu_id", "host"),
        Index("span_by_host", "host", "end_ms"),
    )
    gpu_id: int = Field(primary_key=True, foreign_key="gpu.id", sa_type=BigInteger)
    start_ms: int = Field(primary_key=True, sa_type=BigInteger)
    end_ms: int = Field(sa_type=BigInteger)
    host: str = Field(sa_type=Text)
    last_poll: str | None = Field(default=None, sa_type=Text)  # spans.LastPoll, as JSON


class DayTotal(SQLModel, table=True):
    """One day's totals for a host, workload and label set. These are kept for ever.

    `measures` says what each figure means, and how two rows combine.
    """

    __tablename__ = "day_total"
    __table_args__ = (
        UniqueConstraint("day", "host", "workload", "label_set_id", name="day_total_place"),
        Index("day_total_by_labels", "label_set_id", "day"),
        Index("day_total_by_workload", "workload", "day"),
        {"sqlite_autoincrement": True},  # buttons hold these IDs, so none may be used twice
    )
    id: int | None = Field(default=None, primary_key=True, sa_type=ID)
    day: date
    host: str = Field(sa_type=Text)
    workload: str = Field(sa_type=Text)
    label_set_id: int = Field(foreign_key="label_set.id", sa_type=BigInteger)
    gpu_ids: str = Field(sa_type=Text)  # with commas between


class HourTotal(SQLModel, table=True):
    """One hour of a recent day total, so that a period such as `24h` reads few minutes."""

    __tablename__ = "hour_total"
    day_total_id: int = Field(
        primary_key=True, foreign_key="day_total.id", ondelete="CASCADE", sa_type=BigInteger
    )
    hour_ms: int = Field(primary_key=True, sa_type=BigInteger, index=True)
    gpu_ids: str = Field(sa_type=Text)


class GpuHour(SQLModel, table=True):
    """The minute records of one GPU for one hour and day total, packed as `minutes` describes."""

    __tablename__ = "gpu_hour"
    __table_args__ = (
        Index(
            "gpu_hour_may_stall",
            "day_total_id",
            "hour_ms",
            sqlite_where=text("may_stall = 1"),
            postgresql_where=text("may_stall"),
        ),
    )
    day_total_id: int = Field(
        primary_key=True, foreign_key="day_total.id", ondelete="CASCADE", sa_type=BigInteger
    )
    hour_ms: int = Field(primary_key=True, sa_type=BigInteger)
    gpu_id: int = Field(primary_key=True, sa_type=BigInteger)
    stored_on: date = Field(index=True)
    may_stall: bool  # lets the search for stalls skip nearly every hour of a healthy job
    minutes: bytes


GPUS, SLOTS, LABEL_SETS, SPANS = map(table_of, (GpuRow, GpuSlot, LabelSet, SpanRow))
PARKED_POWER, LABELLED_CLUSTERS = map(table_of, (ParkedPower, LabelledCluster))
DAY_TOTALS, HOUR_TOTALS, GPU_HOURS = map(table_of, (DayTotal, HourTotal, GpuHour))
for _name in MEASURES:
    DAY_TOTALS.append_column(Column(_name, Double))
    HOUR_TOTALS.append_column(Column(_name, Double))
