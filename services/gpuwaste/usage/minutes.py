"""A minute record: what one board did in one place, minute and state. Both tiers start here.

A GPU-hour is stored as one byte that names the layout, then its records, deflated.
"""

import zlib
from collections.abc import Sequence
from enum import IntFlag

import numpy as np
import polars as pl

from gpuwaste.clock import MINUTE


class Flag(IntFlag):
    CLOCK_REASONS_KNOWN = 1
    THROTTLED_POWER_CAP = 2
    THROTTLED_THERMAL = 4
    THROTTLED_HARDWARE = 8
    WARM = 16  # no power reading, and well above its idle temperature
    EFFECTIVE_FROM_SM = 32
    EFFECTIVE_FROM_POWER = 64


# Each figure's stored type and what one step is worth. The type's largest value means missing.
_PERCENT, _WATTS, _MIB, _DEGREES = ("u1", 0.5), ("<u2", 0.1), ("<u2", 8.0), ("u1", 1.0)
MEANS = {
    "utilization": _PERCENT,
    "video": _PERCENT,
    "effective": _PERCENT,
    "tensor": _PERCENT,
    "dram": _PERCENT,
    "memory_activity": _PERCENT,
    "power_share": ("u1", 1.0),
    "power": _WATTS,
    "draw": _WATTS,  # from the energy counter where there is one
    "memory_used": _MIB,
    "temperature": _DEGREES,
}
PEAKS = {
    "sm": _PERCENT,
    "tensor": _PERCENT,
    "dram": _PERCENT,
    "memory_activity": _PERCENT,
    "power": _WATTS,
    "memory_used": _MIB,
    "memory_total": _MIB,
    "temperature": _DEGREES,
}
FIGURES = MEANS | {f"{name}_peak": stored for name, stored in PEAKS.items()}

_LAYOUT = b"\x01"
_KEYS = [("minute", "u1"), ("state", "u1"), ("flags", "u1"), ("gpu_ms", "<u2")]
_RECORD = np.dtype(_KEYS + [(name, kind) for name, (kind, _) in FIGURES.items()])
RECORD_BYTES = _RECORD.itemsize


def encode(records: pl.DataFrame) -> bytes:
    """The records, RECORD_BYTES each. They need `hour_ms`, which their `minute_ms` counts from."""
    packed = np.empty(records.height, _RECORD)
    packed["minute"] = (records["minute_ms"] - records["hour_ms"]) // MINUTE
    packed["state"], packed["flags"] = records["state"], records["flags"]
    packed["gpu_ms"] = records["gpu_ms"].round().clip(0, MINUTE)
    for name, (kind, step) in FIGURES.items():
        missing, steps = np.iinfo(kind).max, records[name] / step
        # A peak never rounds down: advice must not find room that was not there.
        steps = steps.ceil() if name == "memory_used_peak" else steps.round()
        packed[name] = steps.clip(0, missing - 1).fill_null(missing)
    return packed.tobytes()


def appended(stored: bytes | None, encoded: bytes) -> bytes:
    return _LAYOUT + zlib.compress((zlib.decompress(stored[1:]) if stored else b"") + encoded, 1)


def decode(hours: pl.DataFrame, stored: Sequence[bytes]) -> pl.DataFrame:
    """The records in `stored`, each beside its row of `hours`, which has `hour_ms`."""
    plain = [zlib.decompress(blob[1:]) for blob in stored]
    packed = np.frombuffer(b"".join(plain), _RECORD)
    counts = np.array([len(blob) // RECORD_BYTES for blob in plain], np.int64)
    columns = {str(name): np.ascontiguousarray(packed[name]) for name in _RECORD.names or ()}
    records = hours[np.repeat(np.arange(hours.height), counts)].hstack(pl.DataFrame(columns))
    minute_ms = pl.col("hour_ms") + pl.col("minute").cast(pl.Int64) * MINUTE
    return records.with_columns(
        *(
            pl.when(pl.col(name) != np.iinfo(kind).max).then(pl.col(name).cast(pl.Float32) * step)
            for name, (kind, step) in FIGURES.items()
        ),
        gpu_ms=pl.col("gpu_ms").cast(pl.Float64),
        minute_ms=minute_ms,
        start=minute_ms,
        end=minute_ms + MINUTE,
    ).drop("minute")


def has(flag: Flag) -> pl.Expr:
    return (pl.col("flags") & flag.value) != 0
