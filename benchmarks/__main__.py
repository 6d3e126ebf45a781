"""Runs every benchmark, or those named, and fails if a target is missed."""

import compileall
import os
import platform
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

VERDICTS = {True: "ok  ", False: "MISS", None: "    "}
NAMES = (
    "serving", "postgresql", "memory", "week", "collecting", "rules", "recording_rules", "promql",
    "history", "holders", "bill", "importing", "start", "acknowledge", "quiz", "agent", "findings",
    "recordings", "sizing",
)  # fmt: skip

for name in [name for name in os.environ if name.startswith(("SLACK_", "GPUWASTE_"))]:
    if name != "GPUWASTE_ENCODER":
        del os.environ[name]
os.environ["no_proxy"] = "127.0.0.1"
for source in ("bot", "services"):  # as in an installed wheel, and in the baselines' libraries
    compileall.compile_dir(source, quiet=1)
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
missed = 0
for name in sys.argv[1:] or NAMES:
    with tempfile.TemporaryDirectory(prefix="gpuwaste-bench-") as folder:
        os.environ["GPUWASTE_DATABASE_URL"] = f"sqlite:///{folder}/gpuwaste.db"
        os.environ["GPUWASTE_CONFIG"] = os.devnull
        print(f"\n{name}")
        try:
            for result, is_met in import_module(f"benchmarks.{name}").run(Path(folder)):
                print(f"  {VERDICTS[is_met]} {result}", flush=True)
                missed += is_met is not None and not is_met
        except Exception:  # the others take an hour, and still have something to say
            traceback.print_exc()
            missed += 1
sys.exit(missed > 0)
