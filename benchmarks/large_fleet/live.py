"""The large fleet as a running server leaves it: up to date, reviewed, and with its days stored."""

import tempfile
from functools import cache
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.asking import wait_for_review
from benchmarks.large_fleet.build import build
from gpuwaste.store.database import Database
from gpuwaste.usage.costs.priced_days import FLEET_DAYS
from tests.support.net import wait_until
from tests.support.server import Server
from tests.support.slack import FakeSlack

_FOLDER = tempfile.TemporaryDirectory(prefix="gpuwaste-bench-")  # until the run ends


@cache
def live_fleet():
    """Returns its file, which is built once in a run and must not be changed, and its settings."""
    folder, slack = Path(_FOLDER.name), FakeSlack()
    environment = build(folder, is_live=True)
    database = Database(environment["GPUWASTE_DATABASE_URL"])

    def has_stored_days():
        with database.read() as db:
            return db.scalar(select(func.count()).select_from(FLEET_DAYS))

    with Server(slack, **environment) as server:
        wait_for_review(server, environment["GPUWASTE_DATABASE_URL"])
        wait_until(has_stored_days, "the stored days", patience_s=300)
    slack.close()
    database.flush()
    return folder / "fleet.db", environment["GPUWASTE_CONFIG"]
