"""The agent's memory and CPU on 8 GPUs of the NVML stand-in, posting to a running server."""

import os
import subprocess
import time

import psutil

from tests.support.logs import ACTIVE
from tests.support.nvml import FakeGpus, compile_nvml
from tests.support.routes import TOKEN
from tests.support.server import GPUWASTE, Server
from tests.support.slack import FakeSlack

WATCH_S = 130  # two batches at the default interval


def run(folder):
    gpus, slack = FakeGpus(compile_nvml(folder), folder / "gpus.txt"), FakeSlack()
    gpus.set("h" * 8, ACTIVE, os.getpid())
    token = {"GPUWASTE_AGENT_TOKEN": TOKEN}
    with Server(slack, **token) as server:
        command = [*GPUWASTE, "agent", "--server", server.url, "--spool", folder / "spool"]
        agent = psutil.Popen(
            command, env=os.environ | gpus.environment | token, stderr=subprocess.DEVNULL
        )
        time.sleep(5)  # its start is paid once
        before, peak = sum(agent.cpu_times()[:2]), 0
        for _ in range(WATCH_S):
            time.sleep(1)
            peak = max(peak, agent.memory_info().rss / 2**20)
        share = (sum(agent.cpu_times()[:2]) - before) / WATCH_S
        agent.terminate()
        agent.wait()
        is_heard = "of 8 GPUs" in server.ask("/gpu-waste status")["text"]
    slack.close()
    yield "the server has all 8 GPUs", is_heard
    yield f"{peak:.0f} MiB (under 60)", peak < 60
    yield f"{share:.2%} of a core (under 1%)", share < 0.01
