"""Packs and unpacks minute records: what one GPU did in one minute, state and dimension key.

A GPU-hour is stored as one byte that names the layout, then its records, deflated. The
format is zlib's, and ISA-L writes such small pieces several times faster than zlib does.
"""

from collections.abc import Sequence
from enum import IntFlag

import numpy as np
import polars as pl
from isal import isal_zlib
from numpy.typing import NDArray

from gpuwaste.clock import MINUTE
from gpuwaste.usage.rollups.states import State


class Flag(IntFlag):
    """The yes-or-no facts of a minute record. The bits are stored."""

    CLOCK_REASONS_KNOWN = 1
    THROTTLED_POWER_CAP = 2
    THROTTLED_THERMAL = 4
    THROTTLED_HARDWARE = 8
    WARM = 16  # no power reading, and well above its idle temperature
    EFFECTIVE_FROM_SM = 32
    EFFECTIVE_FROM_POWER = 64
    FROZEN = 128  # the exporter repeats its last readings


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
    "sm_clock": ("u1", 16.0),  # MHz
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

_FIRST_LAYOUT, _LAYOUT = b"\x01", b"\x02"  # the second adds `sm_clock`, as a record's last byte
_KEYS = [("minute", "u1"), ("state", "u1"), ("flags", "u1"), ("gpu_ms", "<u2")]
_STORED = sorted(FIGURES, key=lambda name: name == "sm_clock")
_RECORD = np.dtype(_KEYS + [(name, FIGURES[name][0]) for name in _STORED])
RECORD_BYTES = _RECORD.itemsize
_STATE_BYTE = 1
STALL_STREAK = 3  # minutes

Packed = NDArray[np.void]  # records as they are stored
StoredHours = tuple[pl.DataFrame, Sequence[bytes]]  # the keys of GPU-hours, and their bytes


def encode(records: pl.DataFrame) -> bytes:
    """Pack the records into RECORD_BYTES each. They need the `hour_ms` that their minute is in."""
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


def appended(stored: bytes | None, encoded: bytes) -> dict[str, bytes | bool]:
    """Return a stored GPU-hour's `minutes` and `may_stall`, with more records added."""
    plain = (_inflated(stored) if stored else b"") + encoded
    return {"minutes": _LAYOUT + isal_zlib.compress(plain, 1), "may_stall": _may_stall(plain)}


def _inflated(stored: bytes) -> bytes:
    """Return a stored GPU-hour's records, in the present layout."""
    plain = isal_zlib.decompress(stored[1:], bufsize=60 * RECORD_BYTES + 1)
    if stored[:1] != _FIRST_LAYOUT:
        return plain
    records = np.full((len(plain) // (RECORD_BYTES - 1), RECORD_BYTES), 255, np.uint8)
    records[:, :-1] = np.frombuffer(plain, np.uint8).reshape(-1, RECORD_BYTES - 1)
    return records.tobytes()


def _may_stall(plain: bytes) -> bool:
    """True if the GPU may have been mostly stalled for STALL_STREAK minutes in a row.

    Only a minute that was mostly in another state here rules that out, since the rest of a minute
    may be stored under another dimension key.
    """
    if State.STALLED not in plain[_STATE_BYTE::RECORD_BYTES]:
        return False
    packed = np.frombuffer(plain, _RECORD)
    is_stalled = packed["state"] == State.STALLED.value
    is_open = np.bincount(packed["minute"], packed["gpu_ms"] * ~is_stalled, 60) <= MINUTE / 2
    stalled, streak = np.bincount(packed["minute"], is_stalled, 60), np.ones(STALL_STREAK)
    is_streak = np.correlate(is_open, streak) == STALL_STREAK
    return bool(np.correlate(stalled, streak)[is_streak].any())


def unpack(stored: Sequence[bytes]) -> tuple[Packed, NDArray[np.int64]]:
    """Return the records of these stored GPU-hours, and how many records each hour has."""
    plain = list(map(_inflated, stored))
    counts = np.fromiter(map(len, plain), np.int64, len(plain)) // RECORD_BYTES
    return np.frombuffer(b"".join(plain), _RECORD), counts


def readings(packed: Packed, name: str) -> NDArray[np.float32]:
    """Return one figure of each record, with NaN where it is missing."""
    (kind, step), steps = FIGURES[name], packed[name].astype(np.float32)
    steps[steps == np.iinfo(kind).max] = np.nan
    steps *= step
    return steps


def decode(stored_hours: StoredHours, start: int, end: int) -> pl.DataFrame:
    """Return the records whose minute begins in the time range, each with its hour's keys."""
    hours, stored = stored_hours
    packed, counts = unpack(stored)
    rows = np.repeat(np.arange(hours.height), counts)
    minute_ms = hours["hour_ms"].to_numpy()[rows] + packed["minute"].astype(np.int64) * MINUTE
    if not (is_kept := (minute_ms >= start) & (minute_ms < end)).all():
        packed, rows, minute_ms = (each.compress(is_kept) for each in (packed, rows, minute_ms))
    columns = {name: np.ascontiguousarray(packed[name]) for name in ("state", "flags", *FIGURES)}
    columns |= {"gpu_ms": packed["gpu_ms"].astype(float), "minute_ms": minute_ms}
    return (
        hours[rows]
        .hstack(pl.DataFrame(columns))
        .with_columns(
            *(
                pl.when(pl.col(name) != np.iinfo(kind).max).then(
                    pl.col(name).cast(pl.Float32) * step
                )
                for name, (kind, step) in FIGURES.items()
            ),
            start="minute_ms",
            end=pl.col("minute_ms") + MINUTE,
        )
    )


def has(flag: Flag) -> pl.Expr:
    return (pl.col("flags") & flag.value) != 0
