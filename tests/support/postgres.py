"""A real PostgreSQL server on loopback, in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.net import free_port


def find_binaries():
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else []
    found += sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    return found[0].parent if found else None


class Postgres:
    def __init__(self, binaries):
        self._binaries, self.port = binaries, free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="gpuwaste-pg-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run(
            "initdb",
            "--auth=trust",
            "--username=test",
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C",
        )
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c fsync=off"
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", str(self._folder / "log"))

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://test@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._binaries / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, check=True, capture_output=True, user=self._user, cwd=self._folder)
