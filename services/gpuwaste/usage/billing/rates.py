"""Finds the rate that the bill shows for a host on a day, or else for its instance type."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, CompoundSelect, Connection, exists, func, select

from gpuwaste.catalog.machines import find_machine
from gpuwaste.store.rows import among
from gpuwaste.telemetry.bills.columns import RESERVATION, UNUSED, USED
from gpuwaste.usage.billing.capacity_blocks import BLOCK
from gpuwaste.usage.billing.tables import LINES, bill_version
from gpuwaste.usage.rollups.hosts import HOSTS, INSTANCES
from gpuwaste.usage.rollups.labels import Labels
from gpuwaste.usage.rollups.tables import SLOTS

_USUAL_LAG = timedelta(3)  # of a bill. Earlier lines are read only for hosts that need them.
OWN_RATE_DAYS = 35  # for which an instance's last rate stands in, before its type's does
_ALIKE_DAYS = 20  # hosts whose days begin and end in the same blocks of this many share a query
_LOOK_BACKS = [timedelta(days) for days in range(OWN_RATE_DAYS + 1)]
# A reservation's unused hours are in the telemetry too, as a host that has its ID.
_IS_OF_HOST = (LINES.c.status == USED) | (
    (LINES.c.status == UNUSED) & LINES.c.resource.startswith(RESERVATION)
)


class _Line(NamedTuple):
    """The columns of a bill's line that a rate needs."""

    day: date
    resource: str
    instance_type: str
    purchase: str
    usd: float
    hours: float
    gpu_hours: float
    gpus: float | None


_LINES = select(*(LINES.c[name] for name in _Line._fields))


class BilledRate(NamedTuple):
    """The amortised cost of one GPU for an hour, or of an instance that has none."""

    usd: float
    purchase: str  # that most of the cost was under
    day: date
    resources: tuple[str, ...] = ()  # empty for a type's rate


class BilledRates:
    """The rates in the stored bill. Each is read when it is first needed."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._loaded: dict[str, tuple[date, date]] = {}
        self._resources: dict[str, set[str]] = {}  # of each host
        self._lines: dict[str, dict[date, list[_Line]]] = {}  # by host and day
        self._identified: set[str] = set()
        self._of_types: dict[tuple[Any, ...], BilledRate | None] = {}

    @cached_property
    def version(self) -> tuple[str, ...]:
        return bill_version(self._db)

    def load(self, days: Mapping[str, tuple[date, date]]) -> None:
        """Read at once the lines that many hosts will need, each from a first day to a last."""
        if not self.version:
            return
        self._read({host: (first - _USUAL_LAG, last) for host, (first, last) in days.items()})
        self._read(
            {
                host: (first - _LOOK_BACKS[-1], last)
                for host, (first, last) in days.items()
                if min(self._lines[host], default=date.max) > first
            }
        )

    def _read(self, days: Mapping[str, tuple[date, date]]) -> None:
        """Read the lines of the hosts' days, in a query for each group of similar ranges."""
        wanted = {host: each for host, each in days.items() if not self._has(host, *each)}
        self._find_resources(wanted.keys() - self._resources.keys())
        groups = defaultdict(list)
        for host, (first, last) in wanted.items():
            groups[first.toordinal() // _ALIKE_DAYS, last.toordinal() // _ALIKE_DAYS].append(host)
        for hosts in groups.values():
            firsts, lasts = zip(*(wanted[host] for host in hosts), strict=True)
            self._read_between(hosts, min(firsts), max(lasts))

    def _read_between(self, hosts: Iterable[str], first: date, last: date) -> None:
        hosts_by_resource = defaultdict(list)
        for host in hosts:
            self._loaded[host], self._lines[host] = (first, last), defaultdict(list)
            for resource in self._resources[host]:
                hosts_by_resource[resource].append(host)
        is_theirs = among(self._db, LINES.c.resource, hosts_by_resource), _IS_OF_HOST
        query = _LINES.where(LINES.c.day.between(first, last), *is_theirs)
        for line in map(_Line._make, self._db.execute(query).all()):
            for host in hosts_by_resource[line.resource]:
                self._lines[host][line.day].append(line)

    def instances_version(self) -> tuple[object, ...]:
        """Return what changes whenever `billed_instances` may, and is much quicker to read."""
        if not self.version:
            return ()
        present = func.aggregate_strings(HOSTS.c.name + " " + HOSTS.c.instance_id, " ")
        earlier = select(func.count()).select_from(INSTANCES).scalar_subquery()
        return self.version, *self._db.execute(select(present, earlier)).one()

    def billed_instances(self) -> list[tuple[str, str]]:
        """Each host and instance ID that the bill has a line for. Rates change with them."""
        known = _instances(self._db).subquery()
        is_billed = exists().where(LINES.c.resource == func.lower(known.c.instance_id))
        rows = self._db.execute(select(known).where(is_billed)).all() if self.version else ()
        return sorted((row[0], row[1]) for row in rows)

    def has_instance_id(self, host: str) -> bool:
        return host in self._identified

    def of_host(self, host: str, labels: Labels, day: date) -> BilledRate | None:
        """Return the rate of a host's instance on that day, or else the last that it had."""
        if not self.version:
            return None
        own_type = (labels.instance_type or "").lower()
        for look_back in _LOOK_BACKS:
            billed_day = day - look_back
            if not self._has(host, billed_day, day):
                self._read({host: (day - _LOOK_BACKS[-1], day)})
            lines = self._lines[host].get(billed_day, ())
            if own := [
                each for each in lines if each.instance_type in ("", own_type) or not own_type
            ]:
                resources = tuple(sorted({line.resource for line in own}))
                return self._rate(own, labels, billed_day, resources, host)
            if not self._lines[host] and self._has(host, day - _LOOK_BACKS[-1], day):
                break
        return None

    def of_type(self, labels: Labels, day: date) -> BilledRate | None:
        """Return the rate that the bill last showed for a type, account and purchase option."""
        if not (labels.instance_type and self.version):
            return None
        key = labels.instance_type.lower(), labels.account, labels.region, labels.purchase, day
        if key not in self._of_types:
            filters = LINES.c.instance_type == key[0], LINES.c.status == USED, *_alike(labels)
            last = select(func.max(LINES.c.day)).where(
                *filters, LINES.c.usd > 0, LINES.c.day <= day
            )
            query = _LINES.where(*filters, LINES.c.day == last.correlate(None).scalar_subquery())
            lines = list(map(_Line._make, self._db.execute(query)))
            is_block = labels.purchase == BLOCK
            # A block's hours are on lines that cost nothing, and its fee on others.
            lines = [line for line in lines if is_block or line.usd]
            self._of_types[key] = self._rate(lines, labels, lines[0].day) if lines else None
        return self._of_types[key]

    def _has(self, host: str, first: date, last: date) -> bool:
        since, until = self._loaded.get(host, (date.max, date.min))
        return since <= first and last <= until

    def _find_resources(self, hosts: Collection[str]) -> None:
        """Find the names under which the bill may list each of the hosts."""
        if not hosts:
            return
        self._resources |= {host: set(_own_names(host)) for host in hosts}
        for host, instance_id in self._db.execute(_instances(self._db, hosts)).all():
            if instance_id:
                self._resources[host].add(instance_id.lower())
                self._identified.add(host)

    def _rate(
        self,
        lines: list[_Line],
        labels: Labels,
        day: date,
        resources: tuple[str, ...] = (),
        host: str | None = None,
    ) -> BilledRate | None:
        """Return the rate of one day's lines. A cost of 0 is no price."""
        costs: dict[str, float] = defaultdict(float)
        hours = gpu_hours = 0.0
        for line in lines:
            costs[line.purchase] += line.usd
            hours, gpu_hours = hours + line.hours, gpu_hours + line.gpu_hours
        usd, gpu_hours = (
            sum(costs.values()),
            gpu_hours or hours * self._gpus(lines[0], labels, host),
        )
        if usd <= 0 or gpu_hours <= 0:
            return None
        purchase = max(costs, key=costs.__getitem__)
        return BilledRate(round(usd / gpu_hours, 10), purchase, day, resources)

    def _gpus(self, line: _Line, labels: Labels, host: str | None) -> float:
        if machine := find_machine(line.instance_type or labels.instance_type):
            return machine.devices
        if line.gpus:
            return max(float(line.gpus), 1)
        return self._gpus_by_host.get(host or "", 0)

    @cached_property
    def _gpus_by_host(self) -> dict[str, int]:
        counts = select(SLOTS.c.host, func.count().label("gpus")).group_by(SLOTS.c.host)
        return {row.host: row.gpus for row in self._db.execute(counts)}


def _instances(db: Connection, hosts: Collection[str] | None = None) -> CompoundSelect[Any, Any]:
    """Return a query for the present and earlier instance IDs of some hosts, or of all."""
    present, earlier = select(HOSTS.c.name, HOSTS.c.instance_id), select(INSTANCES)
    if hosts is not None:
        present = present.where(among(db, HOSTS.c.name, hosts))
        earlier = earlier.where(among(db, INSTANCES.c.host, hosts))
    return present.union(earlier)


@lru_cache(maxsize=16_384)
def _own_names(host: str) -> frozenset[str]:
    name = re.split(r"[./]", host.lower())[0]  # without a domain, or an endpoint's variant
    scale_set = re.sub(r"(?<=-vmss)[0-9a-z]{6}$", "", name)
    return frozenset({host.lower(), name, scale_set} - {""})


def _alike(labels: Labels) -> list[ColumnElement[bool]]:
    """Return filters for the lines that were bought as these labels say, as far as both know.

    A Savings Plan shows in no label. So lines that name no instance count as on demand too.
    """
    purchase = LINES.c.purchase
    is_alike = {
        "spot": purchase == "spot",
        "committed": purchase == "committed",
        BLOCK: (purchase == BLOCK) | (LINES.c.usd == 0),
    }
    on_demand = (purchase == "on-demand") | ((purchase == "committed") & (LINES.c.resource == ""))
    known = (LINES.c.account, labels.account), (LINES.c.region, labels.region)
    return [
        is_alike.get(labels.purchase or "", on_demand),
        *(column.in_([value, ""]) for column, value in known if value),
    ]
