"""Measures whole processes."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

# A child starts with its parent's peak memory, so a small process starts the measured one.
_LAUNCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass
class Run:
    seconds: float
    peak_mib: float
    output: str


def measure(command, **environment):
    started = time.perf_counter()
    launch = [sys.executable, "-I", "-S", "-c", _LAUNCH, *map(str, command)]
    done = subprocess.run(launch, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    output, _, peak = done.stdout.rstrip().rpartition("\n")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Run(time.perf_counter() - started, int(peak) / unit, output)


def held_and_peak_mib(process):
    """The resident memory of a running process, now and at its highest."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return [int(status.partition(name)[2].split()[0]) / 1024 for name in ("VmRSS:", "VmHWM:")]
