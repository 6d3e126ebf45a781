"""Every table is accounted for by `gpuwaste forget` and by retention, so a new one is not missed.

To add a table, make `admin/forget` and `server/retention.py` handle it, or list it here as one
that needs neither.
"""

import inspect
import pkgutil
from importlib import import_module

from sqlalchemy import Table

from gpuwaste.settings import Settings
from gpuwaste_bot.admin import forget
from gpuwaste_bot.server.retention import expired_rows
from tests.support.stored import contents, database
from tests.support.user import NOW

NAMES_NO_PERSON = {
    *("alembic_version", "day_stamp", "gpu", "gpu_hour", "gpu_slot", "host_hour", "market_price"),
    *("own_score", "review", "source_cursor", "source_gap", "span", "team_review"),
    *("workload_software", "parked_power", "labelled_cluster", "workload_alias"),
    *("bill_file", "bill_line", "bill_period", "budget", "host_instance"),
    *("service_day", "service_hour", "upload", "hour_total", "fleet_day"),
}
# These are kept for ever, or their rows are replaced or deleted as they are used.
NEVER_EXPIRES = {
    *("agent_batch", "alembic_version", "day_stamp", "day_total", "decision", "finding", "fix"),
    *("gpu", "gpu_slot", "host", "label_set", "market_price", "own_score", "person"),
    *("points_entry", "quiz_schedule", "review", "source_cursor", "source_gap", "span"),
    *("standby", "subscription", "team_review", "workload_software", "quiz_answer", "redemption"),
    *("claim", "parked_power", "labelled_cluster", "slurm_job", "workload_alias", "service_day"),
    *("bill_file", "bill_line", "bill_period", "budget", "host_instance"),
    *("fleet_day", "subject_review"),
}


def tables_used_by(*modules):
    members = (value for module in modules for _, value in inspect.getmembers(module))
    return {value.name for value in members if isinstance(value, Table)}


def test_forget_handles_every_table_that_can_name_a_person():
    names = (f"{forget.__name__}.{each.name}" for each in pkgutil.iter_modules(forget.__path__))
    assert set(contents()) - tables_used_by(*map(import_module, names)) == NAMES_NO_PERSON


def test_retention_handles_every_table_that_is_not_kept_for_ever():
    with database().read() as db:
        expiring = {table.name for table in expired_rows(db, Settings(), NOW)}
    assert set(contents()) - expiring == NEVER_EXPIRES
