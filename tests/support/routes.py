"""One recording, as each route would carry it. A sample is (seconds, GPU index, reading)."""

import json
import time
from datetime import UTC, datetime
from itertools import groupby

from tests.support.logs import H100, HEADER, smi_rows
from tests.support.net import fetch

TOKEN = "agent-test-token"
DCGM = ("DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_POWER_USAGE")
CLOUDWATCH = ("nvidia_smi_utilization_gpu", "nvidia_smi_memory_used", "nvidia_smi_power_draw")


def hours_ago(hours):
    return int(time.time()) // 3600 * 3600 - hours * 3600


def steady(readings, start, gpu=0, step_s=60):
    return [(start + n * step_s, gpu, reading) for n, reading in enumerate(readings)]


def as_file(samples):
    rows = (
        next(smi_rows([reading], datetime.fromtimestamp(at - 0.004 * gpu, UTC), index=gpu))
        for at, gpu, reading in samples
    )
    return "\n".join([HEADER, *rows]) + "\n"


def as_dcgm(samples, host="node-1", **labels):
    for at, gpu, reading in samples:
        own = {
            "gpu": gpu,
            "UUID": f"GPU-{host}-{gpu}",
            "modelName": H100,
            "Hostname": host,
        } | labels
        yield from ((name, own, at, value) for name, value in zip(DCGM, reading, strict=True))


def as_cloudwatch(samples, **dimensions):
    for at, gpu, reading in samples:
        own = {"index": gpu, "name": H100, "arch": "Hopper"} | dimensions
        yield from ((name, own, at, value) for name, value in zip(CLOUDWATCH, reading, strict=True))


def as_polls(samples, host="node-1", interval_ms=60_000):
    for at, own in groupby(sorted(samples), key=lambda sample: sample[0]):
        gpus = [
            {
                "uuid": f"GPU-{host}-{gpu}",
                "index": gpu,
                "model": H100,
                "readings": dict(
                    zip(("utilization", "memory_used", "power"), reading, strict=True)
                ),
            }
            for _, gpu, reading in own
        ]
        yield {
            "time": round(at * 1000),
            "interval_ms": interval_ms,
            "host": {"name": host},
            "gpus": gpus,
        }


def post(server, polls, token=TOKEN):
    body = (
        polls if isinstance(polls, bytes) else json.dumps({"version": 1, "polls": polls}).encode()
    )
    return fetch(f"{server.url}/v1/samples", body, {"Authorization": f"Bearer {token}"})
