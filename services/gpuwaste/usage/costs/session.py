"""Reads rollups, with the current owners and prices applied."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import polars as pl
from sqlalchemy import ColumnElement, Connection, func, or_, select

from gpuwaste.clock import to_ms
from gpuwaste.errors import UserError, did_you_mean, excerpt
from gpuwaste.periods import Period, all_time, days, month_of
from gpuwaste.settings import Settings
from gpuwaste.settings.model import UNALLOCATED, UNASSIGNED
from gpuwaste.store.database import Database
from gpuwaste.store.rows import among
from gpuwaste.telemetry.hosts import HostFacts
from gpuwaste.usage.billing.rates import BilledRates
from gpuwaste.usage.costs.cache import VersionedCache, digest_of
from gpuwaste.usage.costs.fetched_prices import FetchedPrices
from gpuwaste.usage.costs.label_index import LabelIndex, label_index
from gpuwaste.usage.costs.owners import Owners
from gpuwaste.usage.costs.prices import Price, Prices, price_labels
from gpuwaste.usage.costs.scope import FLEET, Scope
from gpuwaste.usage.costs.standby import DeclaredStandby
from gpuwaste.usage.holders.aliases import Aliases
from gpuwaste.usage.rollups import read
from gpuwaste.usage.rollups.hosts import running_gpu_instances
from gpuwaste.usage.rollups.hour_totals import minute_totals, totals_between
from gpuwaste.usage.rollups.labels import Labels
from gpuwaste.usage.rollups.measures import MEASURES
from gpuwaste.usage.rollups.tables import DAY_TOTALS, GPU_HOURS


@dataclass(frozen=True)
class Usage:
    """Day totals, each with its `team`, `is_standby`, `usd` and `price` (an index in `prices`)."""

    period: Period
    rows: pl.DataFrame
    label_index: LabelIndex
    prices: list[Price]

    @property
    def labels(self) -> dict[int, Labels]:
        return self.label_index.labels

    @property
    def labels_without_holders(self) -> set[Labels]:
        """The rows' few distinct labels, once their namespaces and users are left out."""
        labels = self.label_index.without_holders
        return {labels[number] for number in self.rows["label_set_id"].unique().to_list()}

    def where(self, test: pl.Expr) -> "Usage":
        return replace(self, rows=self.rows.filter(test))

    def of(self, scope: Scope) -> "Usage":
        """Return the rows of the scope's team and purchase option, which no stored column has."""
        usage = self.where(pl.col("team") == scope.team) if scope.team else self
        if not (wanted := scope.purchase):
            return usage
        prices = [n for n, each in enumerate(self.prices) if wanted in (each.kind, each.purchase)]
        return usage.where(pl.col("price").is_in(prices))

    def label(self, name: str) -> pl.Expr:
        """Return an expression for one of each row's labels, which is empty where it has none."""
        values = {
            n: getattr(self.labels[n], name) or "" for n in self.rows["label_set_id"].unique()
        }
        return pl.col("label_set_id").replace_strict(values, default="", return_dtype=pl.String)

    @cached_property
    def cluster(self) -> pl.Expr:
        """Each row's cluster. A row from before its cluster was named takes that of its host."""
        names = {labels.cluster or "" for labels in self.labels_without_holders}
        if len(names) == 1:
            return pl.lit(names.pop())
        named = self.label("cluster").replace("", None)
        return pl.coalesce(named, named.max().over("host"), pl.lit(""))

    @property
    def purchase(self) -> pl.Expr:
        """Each row's purchase option, as its price has it. It is empty where there is no price."""
        purchases = dict(enumerate(price.purchase for price in self.prices))
        return pl.col("price").replace_strict(purchases, default="", return_dtype=pl.String)

    @property
    def labels_used(self) -> list[Labels]:
        return [self.labels[number] for number in sorted(self.rows["label_set_id"].unique())]

    @property
    def prices_used(self) -> list[Price]:
        return [self.prices[number] for number in self.rows["price"].drop_nulls().unique().sort()]

    @property
    def gpu_ids(self) -> list[int]:
        return self.rows["gpu_ids"].explode().drop_nulls().unique().to_list()


class SessionFactory:
    """Opens read sessions on one database, with one version of the settings."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self.settings = database, settings
        self._owners, self._cache = Owners(settings), VersionedCache()

    @contextmanager
    def open(self) -> Iterator["ReadSession"]:
        with self.database.read() as db:
            yield self.on(db)

    def on(self, db: Connection) -> "ReadSession":
        """Return a session inside a transaction that the caller has already begun."""
        return ReadSession(db, self.settings, self._owners, self._cache)


class ReadSession:
    """One snapshot of the stored usage, so that the parts of an answer agree with each other."""

    def __init__(
        self, db: Connection, settings: Settings, owners: Owners, cache: VersionedCache
    ) -> None:
        self.db, self.settings, self.owners, self.cache = db, settings, owners, cache
        self.prices = Prices(settings, FetchedPrices(db), BilledRates(db))

    def with_empty_price_cache(self) -> "ReadSession":
        """Return a session on the same snapshot, which holds none of this one's prices."""
        session = copy(self)
        session.prices = Prices(self.settings, FetchedPrices(self.db), BilledRates(self.db))
        return session

    @property
    def settings_version(self) -> str:
        return self.cache.get(Settings, None, lambda: digest_of(self.settings.model_dump_json()))

    @cached_property
    def label_index(self) -> LabelIndex:
        return label_index(self.db, self.owners, self.cache)

    @property
    def labels(self) -> dict[int, Labels]:
        return self.label_index.labels

    @cached_property
    def teams(self) -> list[str]:
        labelled = self.label_index.teams
        tagged = (
            self.owners.spelled((facts.tags or {}).get("team"))
            for facts in self.gpu_instances.values()
        )
        named = filter(None, (*labelled, *tagged))
        return list(dict.fromkeys((*self.settings.teams, *named, UNASSIGNED, UNALLOCATED)))

    @cached_property
    def gpu_instances(self) -> dict[str, HostFacts]:
        """The GPU instances that were running when their inventory was last read."""
        return running_gpu_instances(self.db)

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases(self.db)

    @cached_property
    def aliases_in_use(self) -> dict[str, list[tuple[str, str]]]:
        """Each workload's clusters and guessed names that the settings or declared standby use."""
        in_use, declared = defaultdict(list), self._declared.names
        for each in self.aliases.all if self.owners.names_workloads or declared else ():
            if each.alias in declared or self.owners.names_workload(each.alias):
                in_use[each.workload].append((each.cluster, each.alias))
        return dict(in_use)

    def owner(self, labels: Labels, host: str, workload: str, day: date) -> str:
        return self.owners.owner(labels, host, self._names_of(workload, labels), day)

    def is_standby(self, team: str, labels: Labels, host: str, workload: str, day: date) -> bool:
        where = team, labels, host, self._names_of(workload, labels), day
        return self.owners.is_standby(*where) or self._declared.covers(*where)

    def _names_of(self, workload: str, labels: Labels | None = None) -> list[str]:
        aliases = self.aliases_in_use.get(workload, ())
        here = (
            name for cluster, name in aliases if not labels or cluster == (labels.cluster or "")
        )
        return [workload, *here]

    def find_team(self, name: str) -> str | None:
        if name in self.settings.teams:
            return name
        wanted = " ".join(name.split()).casefold()
        return next((t for t in self.teams if " ".join(t.split()).casefold() == wanted), None)

    def require_team(self, name: str) -> str:
        if team := self.find_team(name):
            return team
        known = "The teams are " + ", ".join(self.teams[:10]) + ("…." if self.teams[10:] else ".")
        raise UserError(
            f"There is no team {excerpt(name)}. {did_you_mean(name, self.teams, known)}"
        )

    def usage(self, period: Period, scope: Scope = FLEET, *only: ColumnElement[bool]) -> Usage:
        """Return the scope's day totals for the period, with owners and prices applied."""
        period, rows = self.cut_to(period, self.day_totals(period, scope, *only))
        if scope.gpu:  # day totals do not tell a host's GPUs apart, so this needs the minutes
            ids = self.ids_of_gpu(scope.gpu.id)
            rows = rows.filter(pl.col("gpu_ids").list.set_intersection(ids).list.len() > 0)
            times = to_ms(period.start), to_ms(period.end)
            parts = minute_totals(self.db, set(rows["id"]), *times, GPU_HOURS.c.gpu_id.in_(ids))
            rows = self._with_figures(rows, parts)
        return self.priced(period, rows).of(scope)

    def day_totals(self, period: Period, scope: Scope, *only: ColumnElement[bool]) -> pl.DataFrame:
        """Return the stored totals of the period's days that may be the scope's."""
        filters = self._filters(scope, _is_during(period), *only)
        return self._without_duplicate_gpus(read.day_totals(self.db, *filters))

    def count_by_day(self, period: Period, scope: Scope) -> dict[date, int]:
        """Return how many rows `day_totals` would give for each day that has any."""
        day, filters = DAY_TOTALS.c.day, self._filters(scope, _is_during(period))
        counts = select(day, func.count().label("rows")).where(*filters).group_by(day)
        return {row.day: row.rows for row in self.db.execute(counts.order_by(day))}

    def cut_to(self, period: Period, rows: pl.DataFrame) -> tuple[Period, pl.DataFrame]:
        """Cut day totals to a period that has partial days, by their hours and minutes.

        If those have expired, return the totals as they are, with the period of their whole days.
        """
        if period.is_whole_days:
            return period, rows
        start, end = to_ms(period.start), to_ms(period.end)
        near = rows.filter((pl.col("last_ms") > start) & (pl.col("first_ms") < end))
        is_cut = (pl.col("first_ms") < start) | (pl.col("last_ms") > end)
        cut = near.filter(is_cut)
        if len(read.ids_with_detail(self.db, cut["id"])) < cut.height:
            return _whole_days(period), rows
        cut = self._with_figures(cut, [totals_between(self.db, cut, start, end)])
        return period, pl.concat([near.filter(~is_cut), cut]).sort(read.ORDER)

    def priced(self, period: Period, rows: pl.DataFrame) -> Usage:
        """Apply the current owners and prices to day totals."""
        rows, prices = self._with_prices(self.with_owners(rows))
        return Usage(period, rows.sort(read.ORDER), self.label_index, prices)

    def is_within(self, scope: Scope) -> pl.Expr:
        """Return a test of whether a row has the scope's host, workload and labels."""
        names = {"host": scope.host, "workload": scope.workload}
        tests = [pl.col(column) == name for column, name in names.items() if name is not None]
        if scope.labels:
            tests.append(pl.col("label_set_id").is_in(self.label_index.covered_by(scope)))
        return pl.all_horizontal(True, *tests)

    def load_bill(self, rows: pl.DataFrame) -> None:
        """Read the bill for each `host` and `day` at once, before their prices are asked for."""
        if self.prices.billed.version:
            day = pl.col("day")
            ranges = rows.group_by("host").agg(first=day.min(), last=day.max()).iter_rows()
            self.prices.billed.load({host: (first, last) for host, first, last in ranges})

    def ids_of_gpu(self, gpu_id: int) -> list[int]:
        return [
            gpu_id,
            *(
                duplicate
                for duplicate, original in self._duplicate_gpus.items()
                if original == gpu_id
            ),
        ]

    def days_with_data(self, scope: Scope = FLEET) -> Period | None:
        """Return the period from the scope's first day with telemetry to its last."""
        if scope.gpu or scope.purchase:
            zone, rows = self.settings.zone, pl.DataFrame(schema={"day": pl.Date})
            for month in dict.fromkeys(map(month_of, self.count_by_day(all_time(zone), scope))):
                usage = self.with_empty_price_cache().usage(days(*month, zone), scope)
                rows = rows.vstack(usage.rows.select("day").unique())
        elif scope.team:
            keys = read.day_totals(self.db, *self._filters(scope), measures=())
            rows = self.with_owners(keys).filter(pl.col("team") == scope.team)
        else:
            # Asked together, SQLite would scan the table for the two.
            ends = (select(end(DAY_TOTALS.c.day)) for end in (func.min, func.max))
            filters = self._filters(scope)
            rows = pl.DataFrame({"day": [self.db.scalar(end.where(*filters)) for end in ends]})
        first, last = rows.select(first=pl.col("day").min(), last=pl.col("day").max()).row(0)
        return days(first, last, self.settings.zone) if first else None

    def activity_before(self, scope: Scope, end_ms: int) -> tuple[float | None, float]:
        """Return when the scope was first seen, and its active GPU-hours, in days begun by then."""
        totals = DAY_TOTALS.c
        query = select(func.min(totals.first_ms), func.sum(totals.active_s))
        filters = self._filters(scope, totals.first_ms < end_ms)
        first_ms, active_s = self.db.execute(query.where(*filters)).one()
        return first_ms, (active_s or 0) / 3600

    @cached_property
    def _declared(self) -> DeclaredStandby:
        return DeclaredStandby(self.db)

    def _filters(self, scope: Scope, *given: ColumnElement[bool]) -> list[ColumnElement[bool]]:
        """Return SQL filters that keep all of the scope's day totals, and few of other teams."""
        columns = (DAY_TOTALS.c.host, scope.host), (DAY_TOTALS.c.workload, scope.workload)
        filters = [*given, *(column == name for column, name in columns if name is not None)]
        if scope.team:
            return [*filters, self._team_prefilter(scope.team, scope, filters)]
        return [*filters, self._has_labels_of(scope)] if scope.labels else filters

    def _has_labels_of(self, scope: Scope, ids: Iterable[int] | None = None) -> ColumnElement[bool]:
        """Return a SQL filter for the label sets that fit the scope, among some or among all."""
        if ids is None:
            ids = self.label_index.covered_by(scope)
        elif scope.labels:
            ids = (number for number in ids if scope.covers(self.labels[number]))
        return among(self.db, DAY_TOTALS.c.label_set_id, list(ids))

    @cached_property
    def _duplicate_gpus(self) -> dict[int, int]:
        return read.duplicate_gpus(self.db)

    def _team_prefilter(
        self, team: str, scope: Scope, filters: list[ColumnElement[bool]]
    ) -> ColumnElement[bool]:
        """Return a SQL filter for the rows that may belong to this team, so that others are not
        read.
        """
        options = [self._has_labels_of(scope, self.label_index.by_team.get(team, []))]
        matches = self.settings.teams[team].match if team in self.settings.teams else []

        def add(column: ColumnElement[str], may_own: Callable[[str, str], bool]) -> None:
            names = self.db.scalars(select(column).where(*filters).distinct())
            is_named = among(self.db, column, [name for name in names if may_own(team, name)])
            options.append(is_named & self._has_labels_of(scope) if scope.labels else is_named)

        if any(match.hosts for match in matches):
            add(DAY_TOTALS.c.host, self.owners.may_own_host)
        if any(match.workloads for match in matches):
            add(DAY_TOTALS.c.workload, self._may_own_workload)
        return or_(*options)

    def _may_own_workload(self, team: str, workload: str) -> bool:
        return any(self.owners.may_own_workload(team, name) for name in self._names_of(workload))

    def _with_figures(self, rows: pl.DataFrame, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """Return the day totals with the figures of some parts of them, in place of their own."""
        keys = rows.drop("gpu_ids", *MEASURES)
        joined = (keys.join(part, "id").select(rows.columns) for part in parts)
        return self._without_duplicate_gpus(pl.concat([rows.clear(), *joined]))

    def _without_duplicate_gpus(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not (originals := self._duplicate_gpus):
            return rows
        return rows.with_columns(pl.col("gpu_ids").list.eval(pl.element().replace(originals)))

    def _with_prices(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[Price]]:
        """Add each row's `usd`, and its `price` as an index in the prices that are returned."""
        priced_alike: dict[Hashable, int] = {}
        alike = {
            number: priced_alike.setdefault(price_labels(self.labels[number]), number)
            for number in rows["label_set_id"].unique()
        }
        rows = rows.with_columns(priced_as=pl.col("label_set_id").replace(alike))
        on = ["priced_as", "day", *(["host"] if self.prices.billed.version else [])]
        keys = rows.select(on).unique()
        self.load_bill(rows)
        labels, numbers = self.labels, dict[Price, int]()
        prices = [self.prices.price(labels[n], *rest) for n, *rest in keys.iter_rows()]
        keys = keys.with_columns(
            price=pl.Series(
                [price and numbers.setdefault(price, len(numbers)) for price in prices],
                dtype=pl.Int64,
            ),
            usd=pl.Series([price and price.usd for price in prices], dtype=pl.Float64),
        )
        return rows.join(keys, on).drop("priced_as"), list(numbers)

    def with_owners(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add `team` and `is_standby` to rows that have the DIMENSIONS and a `day`."""
        owners, has_declared = self.owners, bool(self._declared)
        decides = {
            "label_set_id": True,
            "host": owners.names_hosts or has_declared,
            "workload": owners.names_workloads or has_declared,
            "day": owners.is_dated or has_declared,
        }
        on = [name for name in decides if decides[name]]
        keys = rows.select(*decides).unique(on)
        find = self._ownership_by_labels if on == ["label_set_id"] else self._ownership
        found = [find(*key) for key in keys.iter_rows()]
        owned = pl.DataFrame(found, {"team": pl.String, "is_standby": pl.Boolean}, orient="row")
        return rows.join(keys.select(on).hstack(owned), on, maintain_order="left")

    def _ownership(
        self, label_set_id: int, host: str, workload: str, day: date
    ) -> tuple[str, bool]:
        """Return the team of some GPU time, and whether it is standby."""
        where = self.labels[label_set_id], host, workload, day
        team = self.owner(*where)
        return team, self.is_standby(team, *where)

    def _ownership_by_labels(
        self, label_set_id: int, host: str, workload: str, day: date
    ) -> tuple[str, bool]:
        """Return `_ownership` where the labels alone decide it, so that sessions can share it."""
        known = self.label_index.owned_by
        if label_set_id not in known:
            known[label_set_id] = self._ownership(label_set_id, host, workload, day)
        return known[label_set_id]


def _is_during(period: Period) -> ColumnElement[bool]:
    return DAY_TOTALS.c.day.between(period.first_day, period.last_day)


def _whole_days(period: Period) -> Period:
    whole = days(period.first_day, period.last_day, period.zone)
    return replace(whole, name=f"{whole.name} (whole days, as minutes are no longer kept)")
