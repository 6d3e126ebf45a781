"""The large fleet, moved to a PostgreSQL on this machine, and served from it."""

import subprocess
import sys
import time
from contextlib import closing

import psycopg

from benchmarks import serving
from benchmarks.large_fleet.live import live_fleet
from tests.support.postgres import Postgres, find_binaries


def seconds_to_run(url, *arguments):
    began, command = time.perf_counter(), [sys.executable, "-m", "gpuwaste_bot", *arguments]
    subprocess.run(command, env={"GPUWASTE_DATABASE_URL": url}, check=True, capture_output=True)
    return time.perf_counter() - began


def run(folder):
    if not (binaries := find_binaries()):
        yield "PostgreSQL is not installed (apt install postgresql)", False
        return
    (file, settings), backup = live_fleet(), folder / "backup.db"
    took = seconds_to_run(f"sqlite:///{file}", "backup", backup)
    yield f"backup from SQLite: {took:.0f} s for {backup.stat().st_size / 2**30:.1f} GiB", None
    with closing(Postgres(binaries)) as postgres:
        url = postgres.new_database()
        yield f"restore to PostgreSQL: {seconds_to_run(url, 'restore', backup):.0f} s", None
        with psycopg.connect(url, autocommit=True) as db:
            db.execute("VACUUM ANALYZE")  # as autovacuum would have, in a database of this age
        yield from serving.served(url, settings)
