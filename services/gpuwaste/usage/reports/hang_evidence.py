"""Weighs the evidence for a hang: where one cannot be seen, and which rank the others wait for."""

from enum import Enum, auto
from typing import TypeVar

import polars as pl

from gpuwaste.usage.costs.session import Usage
from gpuwaste.usage.rollups.labels import Labels
from gpuwaste.usage.rollups.measures import GPU_SECONDS

T = TypeVar("T")

_LACKS_POWER = pl.col("draw_s") < GPU_SECONDS / 2
_LACKS_MEMORY_ACTIVITY = pl.max_horizontal("memory_activity_s", "dram_s") < GPU_SECONDS / 2


class HiddenBy(Enum):
    """The reason why a hang would pass for work."""

    NO_LIMIT = auto()
    NO_POWER = auto()
    MIG = auto()
    NO_MEMORY_ACTIVITY = auto()


def hidden_by(labels: Labels, has_power: bool, has_memory_activity: bool) -> HiddenBy | None:
    """Return why a hang cannot be seen on a GPU with these labels and readings, if it cannot."""
    causes = {
        HiddenBy.MIG: labels.mig_profile,
        HiddenBy.NO_POWER: not has_power,
        HiddenBy.NO_LIMIT: not labels.rule.limit_w,
        HiddenBy.NO_MEMORY_ACTIVITY: labels.rule.can_hide_a_hang and not has_memory_activity,
    }
    return next((cause for cause, applies in causes.items() if applies), None)


def hidden_hangs(usage: Usage) -> dict[HiddenBy, set[str]]:
    """Return the GPU models whose active time may hold a hang, by the reason."""
    kinds = usage.rows.select(
        "label_set_id", "active_s", power=~_LACKS_POWER, memory_activity=~_LACKS_MEMORY_ACTIVITY
    )
    kinds = kinds.filter(pl.col("active_s") > 0).drop("active_s")
    models: dict[HiddenBy, set[str]] = {}
    alike = usage.label_index.without_holders
    distinct = {(alike[n], power, memory) for n, power, memory in kinds.unique().iter_rows()}
    for labels, has_power, has_memory_activity in distinct:
        if cause := hidden_by(labels, has_power, has_memory_activity):
            models.setdefault(cause, set()).add(labels.gpu_model or "")
    return models


def hours_stalled_by_power_alone(usage: Usage) -> float:
    return (
        float(usage.rows.select(pl.col("stalled_s").filter(_LACKS_MEMORY_ACTIVITY).sum()).item())
        / 3600
    )


def awaited_ranks(stalled: int, parked: list[T], idle: list[T]) -> list[T]:
    """Return the quiet GPUs of a job that its `stalled` GPUs probably wait for.

    Those are the ones that still hold memory. An empty GPU may never have been used, so it is a
    suspect only if it is the one quiet GPU beside several that are stalled.
    """
    suspects = parked or (idle if len(idle) == 1 < stalled else [])
    return suspects if len(suspects) <= stalled else []
