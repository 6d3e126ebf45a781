"""Changes stored labels, while each day's time keeps its team and its standby status.

Both are worked out from the labels at each answer, so a rule such as `users: [ada]` would stop
fitting. What such a rule decided is written down instead.
"""

import secrets
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from sqlalchemy import ColumnElement, Connection, insert, select, update

from gpuwaste.errors import UserError
from gpuwaste.settings import Settings
from gpuwaste.store.rows import among
from gpuwaste.usage.costs.cache import VersionedCache
from gpuwaste.usage.costs.owners import Owners
from gpuwaste.usage.costs.session import ReadSession
from gpuwaste.usage.costs.standby import STANDBY
from gpuwaste.usage.rollups.day_versions import bump_day_versions, bump_labels_version
from gpuwaste.usage.rollups.labels import Labels
from gpuwaste.usage.rollups.tables import DAY_TOTALS, LABEL_SETS

_NO_FINDING = 0


@dataclass(frozen=True)
class _Total:
    """A day total, with the team and standby status that its labels give it."""

    label_set_id: int
    day: date
    subject: tuple[str, str]  # the kind and the name by which standby is declared
    team: str
    is_standby: bool


def relabel(db: Connection, settings: Settings, new: Mapping[int, Labels]) -> None:
    is_changed = among(db, DAY_TOTALS.c.label_set_id, new)
    changed = _totals(db, settings, is_changed)
    # Declared standby can reach other people's time of that day, so that is checked too.
    near = is_changed | DAY_TOTALS.c.day.in_(
        {total.day for total in changed.values() if total.is_standby}
    )
    before = _totals(db, settings, near)
    for number, labels in new.items():
        db.execute(update(LABEL_SETS).where(LABEL_SETS.c.id == number).values(_row(labels)))
    near |= among(db, DAY_TOTALS.c.id, changed)  # which stays true of a total that changes its set
    _keep_teams(db, new, changed, _totals(db, settings, is_changed))
    _keep_standby(db, changed, _totals(db, settings, near))
    bump_labels_version(db)
    bump_day_versions(db, (total.day for total in changed.values()))
    for number, total in _totals(db, settings, near).items():
        if (total.team, total.is_standby) != (before[number].team, before[number].is_standby):
            raise UserError(
                f"Nothing was removed: without that label, the figures of {before[number].team} "
                f"for {total.day} would change. In its `match` or `standby`, name the workload or "
                "the host in place of a user or a tag, and try again."
            )


def _totals(db: Connection, settings: Settings, where: ColumnElement[bool]) -> dict[int, _Total]:
    """Return the team and standby status of each matching day total, the latest first."""
    session = ReadSession(db, settings, Owners(settings), VersionedCache())
    table, totals = DAY_TOTALS.c, {}
    query = select(table.id, table.label_set_id, table.host, table.workload, table.day).where(where)
    for number, label_set_id, host, workload, day in db.execute(
        query.order_by(table.last_ms.desc())
    ).all():
        labels = session.labels[label_set_id]
        team = session.owner(labels, host, workload, day)
        machine = ("pool", labels.node_pool) if labels.node_pool else ("host", host)
        subject = ("workload", workload) if workload else machine
        is_standby = session.is_standby(team, labels, host, workload, day)
        totals[number] = _Total(label_set_id, day, subject, team, is_standby)
    return totals


def _keep_teams(
    db: Connection, new: Mapping[int, Labels], before: dict[int, _Total], after: dict[int, _Total]
) -> None:
    """Write the team into each label set whose owner would change.

    A set whose time belonged to several teams is split. The latest team keeps its ID, which spans
    refer to.
    """
    moved = {old.label_set_id for number, old in before.items() if after[number].team != old.team}
    shares: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, old in before.items():
        shares[old.label_set_id][old.team].append(number)
    for label_set_id in moved:
        latest, *others = shares[label_set_id]
        row = _row(replace(new[label_set_id], team=latest))
        db.execute(update(LABEL_SETS).where(LABEL_SETS.c.id == label_set_id).values(row))
        for team in others:
            row = _row(replace(new[label_set_id], team=team))
            split = db.scalar(insert(LABEL_SETS).values(row).returning(LABEL_SETS.c.id))
            theirs = among(db, DAY_TOTALS.c.id, shares[label_set_id][team])
            db.execute(update(DAY_TOTALS).where(theirs).values(label_set_id=split))


def _keep_standby(db: Connection, before: dict[int, _Total], after: dict[int, _Total]) -> None:
    lost = (old for n, old in before.items() if old.is_standby and not after[n].is_standby)
    for team, (kind, name), day in {(total.team, total.subject, total.day) for total in lost}:
        row = {"team": team, "kind": kind, "name": name, "first_day": day, "last_day": day}
        db.execute(insert(STANDBY), {"finding_id": _NO_FINDING, **row})


def _row(labels: Labels) -> dict[str, str]:
    """Return a label set's row with a random digest.

    The old digest would confirm a guess at the name.
    """
    return {"labels": labels.to_json(), "digest": secrets.token_hex(32)}
