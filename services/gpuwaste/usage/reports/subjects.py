"""Names the subject of each day total, and finds the subjects that waste most.

A subject is a workload on all its hosts, or the time of one host that has no workload.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl
from sqlalchemy import ColumnElement

from gpuwaste.usage.costs.figures import UsageSummary, mean_gpus_held, summarize_by
from gpuwaste.usage.costs.session import Usage
from gpuwaste.usage.rollups.tables import DAY_TOTALS

SUBJECT = ["subject", "is_workload", "cluster"]
SUBJECT_OF_TEAM = ["team", *SUBJECT]


@dataclass(frozen=True)
class TopWaster:
    """One team's time in a subject that wasted much."""

    team: str
    name: str
    is_workload: bool
    gpu_models: list[str]
    day_total_id: int  # any one of its rows, by which a button can find it again
    mean_gpus: float
    figures: UsageSummary
    cluster: str = ""  # of a workload


def with_subjects(usage: Usage) -> Usage:
    """Add the SUBJECT columns."""
    is_workload = pl.col("workload") != ""
    name = pl.when(is_workload).then("workload").otherwise("host")
    cluster = pl.when(is_workload).then(usage.cluster).otherwise(pl.lit(""))
    rows = usage.rows.with_columns(subject=name, is_workload=is_workload, cluster=cluster)
    return replace(usage, rows=rows)


def is_subject_among(names: Collection[str]) -> ColumnElement[bool]:
    """Return a SQL filter for the day totals of the subjects that have these few names."""
    totals = DAY_TOTALS.c
    return totals.workload.in_(names) | ((totals.workload == "") & totals.host.in_(names))


def top_wasters(usage: Usage, count: int) -> list[TopWaster]:
    """Describe the subjects that waste most, of the few in a usage that is `with_subjects`."""
    keys, labels = SUBJECT_OF_TEAM, usage.label_index.without_holders
    groups = usage.rows.group_by(keys).agg(pl.col("label_set_id").unique(), pl.col("id").last())
    about = groups.join(mean_gpus_held(usage.rows, keys), keys).rows_by_key(keys, unique=True)
    wasters = []
    for key, figures in islice(summarize_by(usage, keys, worst_first=True).items(), count):
        (team, name, is_workload, cluster), (label_set_ids, day_total_id, gpus) = key, about[key]
        models = sorted({labels[number].gpu_model or "" for number in label_set_ids})
        if figures.hours.wasted:
            wasters.append(
                TopWaster(team, name, is_workload, models, day_total_id, gpus, figures, cluster)
            )
    return wasters
