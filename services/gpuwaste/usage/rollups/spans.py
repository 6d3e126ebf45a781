"""Records the spans of time already counted for each GPU, so that no time is counted twice."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, and_, bindparam, delete, exists, func, select

from gpuwaste.store.rows import among, frame_of, upsert
from gpuwaste.usage.rollups.labels import DimensionKey
from gpuwaste.usage.rollups.tables import GPUS, SPANS

MANY_GPUS = 2_000  # from here, a search by time is quicker than one for each GPU
_WRITTEN_AT_ONCE = 5_000
_PARSED_AT_ONCE = 1_000  # polls, which take 4 MiB meanwhile
_OTHERS = SPANS.alias().c  # the spans that a subquery compares one with
_PLACE = pl.Struct({"host": pl.String, "workload": pl.String, "label_set_id": pl.Int64})
_PART = pl.Struct({"share": pl.Float64, "state": pl.UInt8, "place": _PLACE})
_POLL = pl.Struct({"at": pl.Int64, "parts": pl.List(_PART)})


@dataclass(frozen=True)
class PollPart:
    """What one MIG slice or one holder of a GPU read in a poll, or else the whole GPU."""

    key: DimensionKey
    slot: str
    share: float
    state: int
    flags: int
    figures: dict[str, float]  # only those that were read

    @property
    def columns(self) -> dict[str, Any]:
        named = {"slot": self.slot, "share": self.share, "state": self.state, "flags": self.flags}
        return named | self.figures


@dataclass(frozen=True)
class LastPoll:
    """The last classified poll of a span.

    It says what the GPU is doing now, and stands for the time until the next import's first sample.
    """

    at: int
    step: int | None
    parts: list[PollPart]

    def to_json(self) -> str:
        parts = [part.columns | {"place": vars(part.key)} for part in self.parts]
        return json.dumps(vars(self) | {"parts": parts}, separators=(",", ":"))

    @staticmethod
    def from_json(text: str) -> "LastPoll":
        poll, parts = from_json(text), []
        for part in poll["parts"]:
            key, slot = DimensionKey(**part.pop("place")), part.pop("slot")
            share, state, flags = part.pop("share"), part.pop("state"), part.pop("flags", 0)
            parts.append(PollPart(key, slot, share, state, flags, figures=part))
        return LastPoll(poll["at"], poll["step"], parts)


@dataclass(frozen=True)
class Span:
    """A range of time that is already counted for one GPU on one host."""

    gpu_id: int
    start_ms: int
    end_ms: int
    host: str
    last_poll: str | None

    @property
    def poll(self) -> LastPoll | None:
        return LastPoll.from_json(self.last_poll) if self.last_poll else None


def spans_between(db: Connection, gpu_ids: Collection[int], start: int, end: int) -> list[Span]:
    return spans_where(db, touching(db, gpu_ids, start, end))


def touching(db: Connection, gpu_ids: Collection[int], start: int, end: int) -> ColumnElement[bool]:
    """Return a SQL filter for the spans of these GPUs that touch the time range.

    Spans never overlap, so the search can skip all but the last one that begins before `start`.
    """
    before = _OTHERS.gpu_id == GPUS.c.id, _OTHERS.start_ms < start
    floor = select(func.max(_OTHERS.start_ms)).where(*before).scalar_subquery()
    return and_(
        among(db, GPUS.c.id, gpu_ids),
        SPANS.c.gpu_id == GPUS.c.id + 0,  # each sum keeps the planner off a slower index
        SPANS.c.start_ms.between(func.coalesce(floor, start), end),
        SPANS.c.end_ms + 0 >= start,
    )


def latest_end(db: Connection, gpu_ids: Collection[int]) -> int | None:

    ends_of_gpu = select(SPANS.c.end_ms).where(SPANS.c.gpu_id == GPUS.c.id)
    last = ends_of_gpu.order_by(SPANS.c.start_ms.desc()).limit(1).scalar_subquery()
    ends = select(func.max(last)).select_from(GPUS).where(among(db, GPUS.c.id, gpu_ids))
    latest: int | None = db.scalar(ends)
    return latest


def spans_where(db: Connection, *filters: ColumnElement[bool]) -> list[Span]:
    query = select(SPANS).where(*filters).order_by(SPANS.c.gpu_id, SPANS.c.start_ms)
    return [Span(*row) for row in db.execute(query)]


def latest_polls(db: Connection, since_ms: int, *filters: ColumnElement[bool]) -> pl.DataFrame:
    """Return a row for each part of the last poll of each GPU that has reported since then.

    It has only what is needed to choose among thousands of GPUs. The rest is in `last_poll`, under
    the number `part`.
    """
    columns = SPANS.c["gpu_id", "end_ms", "last_poll"]
    has_later = exists().where(
        _OTHERS.gpu_id == SPANS.c.gpu_id, _OTHERS.start_ms > SPANS.c.start_ms
    )
    query = select(*columns).where(SPANS.c.end_ms >= since_ms, ~has_later, *filters)
    schema = pl.Schema({"gpu_id": pl.Int64, "until": pl.Int64, "last_poll": pl.String})
    latest = frame_of(db, query, schema).drop_nulls().sort("gpu_id")
    polls = [
        latest["last_poll"][first : first + _PARSED_AT_ONCE].str.json_decode(_POLL)
        for first in range(0, latest.height + 1, _PARSED_AT_ONCE)
    ]
    return (
        latest.with_columns(poll=pl.concat(polls))
        .lazy()
        .unnest("poll")
        .with_columns(part=pl.int_ranges(pl.col("parts").list.len()))
        .explode("parts", "part")
        .unnest("parts")
        .unnest("place")
        .collect()
    )


def joined(spans: Iterable[Span], apart: Collection[Span] = ()) -> list[Span]:
    """Join spans that touch, except that those in `apart` keep their start.

    Spans of different hosts stay apart, since `--replace` works by host.
    """
    result: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.gpu_id, span.start_ms)):
        last = result[-1] if result and result[-1].gpu_id == span.gpu_id else None
        if last and span.end_ms <= last.end_ms:
            continue
        if last and span.start_ms <= last.end_ms and span.host == last.host and span not in apart:
            result[-1] = replace(span, start_ms=last.start_ms)
        else:
            result.append(replace(span, start_ms=max(span.start_ms, last.end_ms)) if last else span)
    return result


def without(spans: Iterable[Span], start: int, end: int) -> list[Span]:
    result = []
    for span in spans:
        if span.start_ms < start:
            is_cut = span.end_ms > start
            result.append(replace(span, end_ms=start, last_poll=None) if is_cut else span)
        if span.end_ms > end:
            result.append(replace(span, start_ms=max(span.start_ms, end)))
    return result


def rewrite(db: Connection, old: Collection[Span], new: Collection[Span]) -> None:
    kept = {(span.gpu_id, span.start_ms) for span in new}
    gone = [{"g": s.gpu_id, "s": s.start_ms} for s in old if (s.gpu_id, s.start_ms) not in kept]
    if gone:
        key = SPANS.c.gpu_id == bindparam("g"), SPANS.c.start_ms == bindparam("s")
        db.execute(delete(SPANS).where(*key), gone)
    changed = list(set(new) - set(old))
    for start in range(0, len(changed), _WRITTEN_AT_ONCE):
        upsert(db, SPANS, [vars(span) for span in changed[start : start + _WRITTEN_AT_ONCE]])
