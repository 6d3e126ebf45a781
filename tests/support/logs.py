"""Writes small logs, in which the right figures are plain to see."""

import json
from datetime import UTC, datetime, timedelta

NOON = datetime(2026, 4, 22, 12, tzinfo=UTC)
H100 = "NVIDIA H100 80GB HBM3"
H100_USD = 6.88
HEADER = "timestamp, index, name, utilization.gpu [%], memory.used [MiB], power.draw [W]"

# Utilization, memory and power of an H100 in each state.
ACTIVE, IDLE, PARKED, STALLED = (100, 60000, 690), (0, 0, 70), (0, 40000, 120), (100, 60000, 125)
UNKNOWN = (0, 60000, 650)


def smi_rows(readings, start=NOON, step_s=60, index=0, model=H100):
    for poll, (utilization, memory, power) in enumerate(readings):
        time = start + timedelta(seconds=poll * step_s, milliseconds=4 * index)
        stamp = f"{time:%Y/%m/%d %H:%M:%S}.{time.microsecond // 1000:03}"
        yield f"{stamp}, {index}, {model}, {utilization} %, {memory} MiB, {power:.2f} W"


def smi_log(*gpus, **options):
    """Each argument is one GPU's readings."""
    rows = (row for n, own in enumerate(gpus) for row in smi_rows(own, index=n, **options))
    return "\n".join([HEADER, *sorted(rows)]) + "\n"


def dcgm(metric, value, minute=0, gpu=0, **labels):
    """One line of a scrape. The metric is named without DCGM_FI_."""
    labels = {
        "gpu": gpu,
        "UUID": f"GPU-aaaa-{gpu}",
        "modelName": H100,
        "Hostname": "node-1",
    } | labels
    named = ",".join(
        f"{k}={json.dumps(str(v), ensure_ascii=False)}" for k, v in labels.items() if v is not None
    )
    return f"DCGM_FI_{metric}{{{named}}} {value} {int((NOON.timestamp() + minute * 60) * 1000)}\n"


def dcgm_log(readings, first_minute=0, **labels):
    metrics = ("DEV_GPU_UTIL", "DEV_FB_USED", "DEV_POWER_USAGE")
    return "".join(
        dcgm(metric, value, minute, **labels)
        for minute, reading in enumerate(readings, first_minute)
        for metric, value in zip(metrics, reading, strict=True)
    )
