"""What is known about each series in an import: its GPU, holder, thresholds and dimensions."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from enum import IntFlag
from functools import cache, partial

import polars as pl
from sqlalchemy import Connection

from gpuwaste.catalog.gpus import find_gpu, model_name
from gpuwaste.catalog.machines import find_machine
from gpuwaste.settings import Settings
from gpuwaste.telemetry.fields import Caveat, Series
from gpuwaste.telemetry.hosts import is_same_machine, with_host_facts
from gpuwaste.telemetry.kubernetes import tags_in, with_workload
from gpuwaste.telemetry.slurm_job import node_name
from gpuwaste.telemetry.spool import Spool
from gpuwaste.telemetry.workloads import controller_of, guessed_name, workload_of
from gpuwaste.usage.holders.aliases import Alias
from gpuwaste.usage.holders.jobs import JobsById, jobs_between, node_sizes
from gpuwaste.usage.ingest.identity import physical_gpus_of
from gpuwaste.usage.ingest.label_sets import label_set_ids
from gpuwaste.usage.ingest.parked_power import ParkedWatts
from gpuwaste.usage.rollups.hosts import facts_of
from gpuwaste.usage.rollups.labels import UNSLICED, DimensionKey, Labels
from gpuwaste.usage.rollups.states import StateThresholds, state_thresholds_for

Dimensions = tuple[str, str, Labels]  # a host, a workload, and labels that are not stored yet


class Variant(IntFlag):
    """What can differ between the samples of one series, and so changes their dimensions."""

    SHARED = 1
    MIXED_SLICES = 2
    UNSLICED = 4  # the rest of a GPU that is partly sliced
    VACANT = 8
    QUIET_TIME_ONLY = 16


class SeriesIndex:
    """The series of one import, by number.

    `table` has a row for each series. `dimension_keys` grows as samples need new keys.
    """

    def __init__(self, db: Connection, settings: Settings, spool: Spool) -> None:
        self._db, self._phases = db, spool.pod_phases
        jobs = jobs_between(db, *spool.span)
        self.series = _described(db, spool, JobsById(jobs))
        self.gpus = physical_gpus_of(db, self.series)
        self.released = {
            number: self._add(number, each.without_holder())
            for number, each in enumerate(list(self.series))
            if self._phases.get((each.namespace, each.pod))
        }
        sizes = node_sizes(db, jobs)
        self.holdings = [*spool.holdings, *(each for job in jobs for each in job.holdings(sizes))]
        self.if_held = self._add_series_for_holdings()
        held = {(_replica(each), b.id) for each, b in zip(self.series, self.gpus, strict=True)}
        self._gpus_held = Counter(holder for holder, _ in held)
        self.dimension_keys: list[DimensionKey] = []
        self._key_numbers: dict[DimensionKey, int] = {}
        self._label_ids: dict[Labels, int] = {}
        self.parked_watts = ParkedWatts(db)
        self._thresholds = cache(partial(state_thresholds_for, settings=settings))
        self._models = [self._model(number) for number in range(len(self.series))]
        self._reported: dict[int, tuple[float | None, float | None]] = {}
        self.table = self._table()

    def _add(self, like: int, series: Series) -> int:
        """Add a series of the same GPU as another, and return its number."""
        self.series.append(series)
        self.gpus.append(self.gpus[like])
        return len(self.series) - 1

    def _add_series_for_holdings(self) -> pl.DataFrame:
        """Return the series that each series with no holder becomes, `held` by each `holding`."""
        unheld, pairs = defaultdict(list), []
        for number, each in enumerate(self.series):
            if each.host and not (each.holder or each.mig_id or _has_tenants(each)):
                for name in {each.host, node_name(each.host)}:
                    unheld[name].append(number)
        for position, holding in enumerate(self.holdings):
            holder = holding.holder
            for number in unheld.get(holder.host or "", ()):
                gpu = self.series[number]
                is_elsewhere = holder.pod and len({gpu.cluster, holder.cluster} - {None}) > 1
                if holder.index in (None, gpu.index) and not is_elsewhere:
                    pairs.append((number, position, self._add(number, gpu.held_by(holder))))
        schema = dict.fromkeys(("series", "holding", "held"), pl.UInt32)
        return pl.DataFrame(pairs, schema, orient="row")

    @property
    def aliases(self) -> set[Alias]:
        named = (each for each in self.series if each.pod or each.workload)
        return {Alias(workload_of(each), each.cluster or "", guessed_name(each)) for each in named}

    def column(self, name: str) -> pl.Expr:
        """Return an expression that looks up a column of `table` by each row's `series`."""
        return pl.lit(self.table[name]).gather(pl.col("series")).alias(name)

    def report_limits(self, limits: Iterable[tuple[int, float | None, float | None]]) -> None:
        """Record each GPU's default and enforced power limits, and update its thresholds."""
        for gpu_id, default, in_force in limits:
            earlier = self._reported.get(gpu_id, (None, None))
            self._reported[gpu_id] = default or earlier[0], in_force or earlier[1]
        self._update_thresholds()

    def learn_parked_watts(self, rows: pl.DataFrame) -> bool:
        """Learn from the rows' parked samples, and return whether any threshold has changed."""
        models = set(self._models)
        before = list(map(self.parked_watts.of, models))
        self.parked_watts.learn(rows.with_columns(self.column("model")))
        if has_changed := before != list(map(self.parked_watts.of, models)):
            self._update_thresholds()
        return has_changed

    def _update_thresholds(self) -> None:
        thresholds = [vars(self.thresholds(number)) for number in range(len(self.series))]
        schema = dict.fromkeys(thresholds[0], pl.Float32)
        self.table = self.table.with_columns(pl.DataFrame(thresholds, schema))

    def thresholds(self, number: int) -> StateThresholds:
        default, in_force = self._reported.get(self.gpus[number].id, (None, None))
        model = self._models[number]
        for_limit = partial(self._thresholds, model, learned_parked_w=self.parked_watts.of(model))
        thresholds = for_limit(default and round(default, 2))
        # The limit in force may be a cap, so it stands in only where nothing else is known.
        if thresholds.limit_w is None and in_force:
            return for_limit(round(in_force, 2))
        return thresholds

    def dimensions(self, number: int, variant: int) -> Dimensions:
        """Return the host, workload and labels of a series.

        It needs no database, so it can run on another thread than `key_numbers_of`.
        """
        series = self.series[number]
        workload = "" if variant & Variant.UNSLICED.value else workload_of(series)
        return series.host or "", workload, self._labels(number, Variant(variant))

    def key_numbers_of(self, dimensions: Sequence[Dimensions]) -> pl.Series:
        """Store any new labels, and return the index in `dimension_keys` of each entry."""
        new = (labels for _, _, labels in dimensions if labels not in self._label_ids)
        self._label_ids |= label_set_ids(self._db, new)
        keys = (
            DimensionKey(host, workload, self._label_ids[labels])
            for host, workload, labels in dimensions
        )
        return pl.Series(list(map(self.number_of, keys)), dtype=pl.UInt32)

    def number_of(self, key: DimensionKey) -> int:
        if key not in self._key_numbers:
            self._key_numbers[key] = len(self.dimension_keys)
            self.dimension_keys.append(key)
        return self._key_numbers[key]

    def _table(self) -> pl.DataFrame:
        pairs = list(zip(self.series, self.gpus, strict=True))
        cards = list(map(find_gpu, self._models))
        return pl.DataFrame(
            {
                "gpu_id": [gpu.id for gpu in self.gpus],
                "unit": _numbered((gpu.id, each.mig_id) for each, gpu in pairs),
                "holder": _numbered(each.holder for each in self.series),
                "slices": [_compute_slices(each) for each in self.series],
                "gpu_slices": [card and card.mig_slices for card in cards],
                "model": pl.Series(self._models, dtype=pl.Categorical),
                "card_mib": [card and card.memory_mib for card in cards],
                "fraction": list(map(_requested_fraction, self.series)),
                "slot": [_slot_name(each) for each in self.series],
            },
            schema_overrides=dict.fromkeys(("slices", "gpu_slices", "fraction"), pl.Float64)
            | {"card_mib": pl.Float32},
        ).with_columns(is_slice=pl.col("slices").is_not_null())

    def _model(self, number: int) -> str | None:
        series = self.series[number]
        instance = find_machine(series.instance_type)
        name = series.model or self.gpus[number].model or (instance and instance.gpu_model)
        return model_name(name) if name else None

    def _labels(self, number: int, variant: Variant) -> Labels:
        series = self.series[number]
        if Variant.UNSLICED in variant:
            series = replace(series.without_holder(), mig_profile=UNSLICED)
        conditions = {
            Caveat.SHARED: Variant.SHARED in variant,
            Caveat.QUIET_TIME_ONLY: Variant.QUIET_TIME_ONLY in variant,
            Caveat.MIXED_SLICES: Variant.MIXED_SLICES in variant,
            Caveat.POD_MAY_HAVE_ENDED: series.scheduled
            and series.pod
            and (series.namespace, series.pod) not in self._phases,
        }
        caveats = {*series.caveats, *(caveat for caveat, applies in conditions.items() if applies)}
        is_one_holder = series.pod or series.job or series.container
        gpus_seen = self._gpus_held[_replica(series)] if is_one_holder else None
        return Labels(
            rule=self.thresholds(number),
            team=series.team,
            namespace=series.namespace,
            user=series.user,
            cluster=series.cluster,
            node_pool=series.node_pool,
            tags=series.tags,
            gpu_model=self._models[number],
            mig_profile=series.mig_profile,
            instance_type=series.instance_type,
            account=series.account,
            region=series.region,
            zone=series.zone if series.purchase == "spot" else None,
            purchase=series.purchase,
            controller=controller_of(series),
            holder_gpus=series.holder_gpus or gpus_seen,
            vacant=bool(variant & (Variant.VACANT | Variant.UNSLICED)),
            caveats=tuple(sorted(map(str, caveats))),
            kind=series.kind,
            managed_by=series.managed_by,
            min_replicas=series.min_replicas,
            slurm_account=series.slurm_account,
        )


def _described(db: Connection, spool: Spool, jobs: JobsById) -> list[Series]:
    """Return the spool's series, with what is stored about their hosts and their Slurm jobs."""
    hosts = facts_of(db, {each.host for each in spool.series if each.host})
    instances = facts_of(db, {each.instance_id for each in spool.series if each.instance_id})
    span, described = spool.span, []
    for series in spool.series:
        facts = hosts.get(series.host or "")
        if facts and not is_same_machine(series, facts):
            facts = instances.get(series.instance_id or "")
        series = with_host_facts(series, facts)
        if job := jobs.find(series.job, series.host or "", series.cluster, *span):
            series = series.held_by(replace(job.holder, user=job.user or series.user))
        elif series.pod and series.tags and not series.workload:  # labels that an exporter reports
            labels = dict(series.tags)
            series = replace(
                with_workload(series, None, labels), tags=tuple(tags_in(labels).items())
            )
        described.append(series)
    return described


def _replica(series: Series) -> Hashable:
    """Return what identifies a series' holder, or its group of pods where they make one replica."""
    holder = (series.namespace, series.workload, series.replica) if series.replica else None
    return series.cluster, holder or series.holder


def _has_tenants(series: Series) -> bool:
    return Caveat.TENANTS_UNKNOWN in series.caveats


def _numbered(values: Iterable[Hashable]) -> list[int]:
    """Return a number for each value. Equal values get equal numbers, and None gets 0."""
    numbers: dict[Hashable, int] = {None: 0}
    return [numbers.setdefault(value, len(numbers)) for value in values]


def _compute_slices(series: Series) -> float | None:
    """Return the compute slices of a MIG profile: 3 for `3g.40gb`.

    Only that part is reliable, since drivers write 7g.79gb for 7g.80gb.
    """
    if series.mig_id is None:
        return None
    found = re.search(r"([1-8])g\.", series.mig_profile or "")
    return int(found[1]) if found else float("nan")


def _requested_fraction(series: Series) -> float | None:
    """Return the share of a GPU that a pod asked for, if a `gpu_fraction` label gives one."""
    text = dict(series.tags).get("gpu_fraction", "")
    return float(text) or None if re.fullmatch(r"0?\.[0-9]+|1(\.0*)?", text) else None


def _slot_name(series: Series) -> str:
    gpu = series.index or (series.uuid or "0")[:12]
    return f"{gpu}.{series.mig_id}" if series.mig_id else gpu
