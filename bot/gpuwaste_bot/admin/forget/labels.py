"""Replaces a Unix user or an e-mail address in the stored telemetry with a random placeholder."""

import json
import secrets
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection, delete, func, select, update

from gpuwaste.advice.earlier_outcomes import SUBJECT_REVIEWS
from gpuwaste.advice.findings.tables import FINDINGS, FIXES
from gpuwaste.settings import Settings
from gpuwaste.usage.collection.tables import BATCHES
from gpuwaste.usage.holders.jobs import JOBS
from gpuwaste.usage.holders.queue import QUEUE
from gpuwaste.usage.rollups import read
from gpuwaste.usage.rollups.hosts import HOSTS
from gpuwaste.usage.rollups.labels import Labels
from gpuwaste.usage.rollups.tables import LABEL_SETS
from gpuwaste_bot.admin.forget.relabelling import relabel
from gpuwaste_bot.admin.forget.texts import (
    Change,
    RemovalCounts,
    in_json,
    may_hold,
    pattern_of,
    rewrite,
)


def erase(db: Connection, settings: Settings, name: str) -> RemovalCounts:
    # One stand-in for all, so that the rules still see one owner. It is not made from the name.
    # A tag may end in the name, as the ARN of whoever launched an instance does.
    hide = partial(pattern_of([name], joined_by=".@-").sub, f"forgotten-{secrets.token_hex(4)}")
    named = read.label_sets(db, may_hold(LABEL_SETS.c.labels, [name]))
    hidden = {n: new for n, old in named.items() if (new := _in_labels(old, hide)) != old}
    relabel(db, settings, hidden)
    db.execute(delete(SUBJECT_REVIEWS))  # advice can name an owner, and is worked out again
    yield "sets of telemetry labels", len(hidden)
    yield "hosts' tags", rewrite(db, HOSTS.c.facts, [name], partial(_in_facts, hide))
    for table in (JOBS, QUEUE):
        is_theirs = func.lower(table.c.user) == name.lower()
        renamed = db.execute(update(table).where(is_theirs).values(user=hide(name)))
        yield "users of jobs", renamed.rowcount
    for column in (FINDINGS.c.basis, FIXES.c.before):
        yield "owners of findings", rewrite(db, column, [name], in_json(hide, "owners"))
    yield "agents' batches", _in_batches(db, in_json(hide, "user"))


def _in_labels(labels: Labels, hide: Change) -> Labels:
    tags = tuple(_in_tags(dict(labels.tags), hide).items())
    return replace(labels, user=labels.user and hide(labels.user), tags=tags)


def _in_facts(hide: Change, text: str) -> str:
    facts = json.loads(text)
    tags = facts.get("tags") or {}
    return text if (new := _in_tags(tags, hide)) == tags else json.dumps(facts | {"tags": new})


def _in_tags(tags: dict[str, str], hide: Change) -> dict[str, str]:
    """Hide the name in every tag but `team`, since a team keeps its name."""
    return {key: value if key == "team" else hide(value) for key, value in tags.items()}


def _in_batches(db: Connection, change: Change) -> int:
    changed = 0
    for number in db.scalars(select(BATCHES.c.id)).all():  # one at a time, since they are large
        body = db.execute(select(BATCHES.c.body).where(BATCHES.c.id == number)).scalar_one()
        if (new := change(body.decode()).encode()) != body:
            db.execute(update(BATCHES).where(BATCHES.c.id == number).values(body=new))
            changed += 1
    return changed
