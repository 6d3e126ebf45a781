"""Names the subject of each day total, and finds the subjects that waste most.

A subject is a workload on all its hosts, or the time of one host that has no workload.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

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
    groups = usage.rows.partition_by(SUBJECT_OF_TEAM, as_dict=True)
    wasters = []
    for key, figures in list(summarize_by(usage, SUBJECT_OF_TEAM, worst_first=True).items())[
        :count
    ]:
        (team, name, is_workload, cluster), own = key, replace(usage, rows=groups[key])
        about = models_in(own), own.rows["id"][-1], mean_gpus_held(own)
        if figures.hours.wasted:
            wasters.append(TopWaster(team, name, is_workload, *about, figures, cluster))
    return wasters


def models_in(usage: Usage) -> list[str]:
    return sorted({labels.gpu_model or "" for labels in usage.labels_without_holders})
