"""Replies of Prometheus' HTTP API, from instant and range queries."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from gpuwaste.errors import UserError, excerpt
from gpuwaste.telemetry.metrics import POINTS, Metric, MetricReader, is_useful
from gpuwaste.telemetry.samples import Samples
from gpuwaste.telemetry.text.log import Log

FORMAT = "Prometheus JSON"
MAX_BYTES = 128 << 20  # JSON is parsed whole
MAX_CONTAINERS = 8_000_000
_DOCUMENT = re.compile(
    r"[{\[]"
)  # whatever stands between documents, such as a date, is passed over


def recognises(log: Log) -> bool:
    return bool(re.match(r'\s*(\[\s*)*(\{\s*"|\[\[)', log.head)) or '"resultType"' in log.head


def read(log: Log) -> Iterator[Samples]:
    reader = MetricReader()
    for reply in _replies(log):
        metrics, points = metrics_in(reply)
        if len(log.hints.columns) == 1:
            metrics = [Metric(m.name or log.hints.columns[0], m.labels) for m in metrics]
        if metrics and not any(is_useful(metric.name) for metric in metrics):
            name = metrics[0].name
            raise UserError(
                f"Its metric, {excerpt(name)}, is not one that gpuwaste reads. Query raw series, "
                "such as DCGM_FI_DEV_GPU_UTIL."
                if name
                else "Its series have no __name__. Name the metric with --columns, such as "
                "--columns DCGM_FI_DEV_GPU_UTIL."
            )
        log.tally.rows += points.height
        yield from reader.samples(metrics, points)


def metrics_in(reply: Any) -> tuple[list[Metric], pl.DataFrame]:
    """The series of one reply, and their points."""
    if isinstance(reply, dict) and reply.get("status") == "error":
        raise UserError(f"Prometheus refused the query: {excerpt(str(reply.get('error')), 300)}.")
    try:
        results = reply if isinstance(reply, list) else reply.get("data", reply)["result"]
        labels = [{str(k): str(v) for k, v in result["metric"].items()} for result in results]
        pairs = [
            result["values"] if "values" in result else [result["value"]] for result in results
        ]
        points = pl.DataFrame(
            {
                "metric": [number for number, own in enumerate(pairs) for _ in own],
                "time": [round(float(at) * 1000) for own in pairs for at, _ in own],
                "value": [float(value) for own in pairs for _, value in own],
            },
            POINTS,
        )
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        raise UserError(
            "It is not a reply from Prometheus' /api/v1/query or /api/v1/query_range, which has "
            "series under data.result. Save that reply as it comes."
        ) from None
    return [Metric(own.get("__name__", ""), own) for own in labels], points


def _replies(log: Log) -> Iterator[Any]:
    """A script that appends each reply to one file writes several documents."""
    content, containers = bytearray(), 0
    for piece in log.pieces:
        content += piece
        containers += piece.count(b"[") + piece.count(b"{")
        if len(content) > MAX_BYTES or containers > MAX_CONTAINERS:
            raise UserError(
                f"It is over {MAX_BYTES >> 20} MiB or {MAX_CONTAINERS:,} points of JSON. "
                "Query shorter ranges, or set Prometheus as a source and run `gpuwaste collect`."
            )
    text, place = content.decode(errors="replace"), 0
    while found := _DOCUMENT.search(text, place):
        try:
            reply, place = json.JSONDecoder().raw_decode(text, found.start())
        except RecursionError:
            raise UserError("Its JSON nests too deep. Import Prometheus' own reply.") from None
        except ValueError as error:
            raise UserError(f"It is not valid JSON ({error}). Save the reply again.") from None
        yield reply
