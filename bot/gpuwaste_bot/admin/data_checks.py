"""The doctor's checks of the telemetry: what is missing, unpriced or has no team."""

import json
from collections.abc import Iterator

from gpuwaste.catalog.gpus import covers_model
from gpuwaste.errors import did_you_mean, excerpt
from gpuwaste.formatting import count, first_few, gpu_hours, percent
from gpuwaste.periods import parse_period
from gpuwaste.queries import FLEET, Scope
from gpuwaste.settings.model import UNASSIGNED
from gpuwaste.settings.patterns import matcher
from gpuwaste.telemetry.hosts import FetchResult
from gpuwaste.telemetry.samples import readings_in
from gpuwaste.telemetry.sources import Source
from gpuwaste.usage.reports.breakdown import Breakdown
from gpuwaste_bot.admin.checks import Check
from gpuwaste_bot.core.runtime import Transaction
from gpuwaste_bot.ui.usage_text import amount, blind

MAX_LISTED = 5
# Each reading: the measure of its stored time, what it unlocks, and dcgm-exporter's field.
METRICS = {
    "memory_used": ("memory_used_s", "telling parked from idle", "DCGM_FI_DEV_FB_USED"),
    "power": ("draw_s", "hung jobs, energy and effective use", "DCGM_FI_DEV_POWER_USAGE"),
    "memory_activity": (
        "memory_activity_s",
        "telling a hang from slow work",
        "DCGM_FI_DEV_MEM_COPY_UTIL",
    ),
    "sm": ("effective_sm_activity_s", "measured effective use", "DCGM_FI_PROF_SM_ACTIVE"),
    "temperature": ("temperature_s", "temperature charts", "DCGM_FI_DEV_GPU_TEMP"),
    "clock_reasons": ("clock_reasons_s", "time throttled", "DCGM_FI_DEV_CLOCKS_EVENT_REASONS"),
}


def missing_metrics(source: Source, fetched: FetchResult) -> Iterator[Check]:
    frames = [samples.rows for samples in fetched.samples]
    read = {name for rows in frames for name in readings_in(rows) if rows[name].count()}
    for name, (_, unlocks, field) in METRICS.items():
        if name not in read:
            fix = "Run `gpuwaste agent`." if source.is_averaged else f"Add {field} to the exporter."
            yield Check(
                "note", source.name, f"It has no {name} reading, which unlocks {unlocks}. {fix}"
            )
    if not source.is_averaged and not any(load.height for load in fetched.loads):
        yield Check("note", source.name, "It has no host CPU or memory. Run node_exporter.")


def check_data(tx: Transaction) -> Iterator[Check]:
    if spots := tx.queries.blind_spots(FLEET):
        yield Check("note", "Telemetry", blind(spots))
    if not (stored := tx.queries.days_with_data(FLEET)):
        fix = "Run `gpuwaste collect`, `gpuwaste agent` or `gpuwaste import`."
        yield Check("note", "Telemetry", f"Nothing is stored yet. {fix}")
        return
    usage = tx.queries.breakdown(
        FLEET, parse_period("7d", min(tx.now, stored.end - stored.end.resolution), stored.zone)
    )
    figures = usage.total
    week = f"{count(figures.gpus, 'GPU')} in the 7 days to {usage.period.last_day}"
    yield Check("ok", "Telemetry", f"{gpu_hours(figures.hours.total)} of {week}.")
    if figures.hours.total:
        yield from _thin_metrics(usage, figures.hours.total)
    for model in usage.unpriced_models:
        fix = f"Add to `prices`: {{gpu_model: {json.dumps(model)}, usd_per_gpu_hour: ...}}"
        unknown = "GPUs of unknown model have no price. Import with --replace and --gpu-model."
        yield Check("note", "Unpriced", f"{model} has no price. {fix}" if model else unknown)
    for gap in tx.queries.findings(FLEET).unjudged[:MAX_LISTED]:
        rules = f" for {first_few(gap.rules)}" if gap.rules else ""
        yield Check(
            "note", "Rules", f"Could not check {first_few(gap.subjects)}{rules}: {gap.reason}."
        )
    yield from _unused_prices(tx)
    for unmatched in tx.queries.unmatched_patterns():
        hint = f"Did you mean {' or '.join(unmatched.nearest)}?" if unmatched.nearest else ""
        problem = (
            f"{excerpt(unmatched.pattern)} in {unmatched.setting} fits nothing that is stored."
        )
        yield Check("note", "Settings", f"{problem} {hint}".strip())
    yield from _unassigned(
        tx.queries.breakdown(Scope(UNASSIGNED), usage.period, ["subject", "is_workload"])
    )


def _thin_metrics(usage: Breakdown, hours: float) -> Iterator[Check]:
    for name, (measure, unlocks, field) in METRICS.items():
        missing = 1 - usage.seconds[measure] / 3600 / hours
        if missing > 0.1:
            lack = (
                f"{percent(missing)} of that time has no {name} reading, which unlocks {unlocks}."
            )
            yield Check("note", "Telemetry", f"{lack} Record {field}, or run `gpuwaste agent`.")


def _unused_prices(tx: Transaction) -> Iterator[Check]:
    """Note each price that matches no stored GPU.

    The settings accept any name, so a typo shows only here.
    """
    for key in ("gpu_model", "instance_type"):
        stored = tx.queries.label_values(key)
        for name in {getattr(price, key) for price in tx.settings.prices} - {None, *stored}:
            if key == "gpu_model" and any(covers_model(name, model) for model in stored):
                continue
            if key == "instance_type" and any(map(matcher([name]).match, stored)):
                continue
            hint = did_you_mean(name, stored, "Check its name.")
            yield Check("note", "Prices", f"The price for {name} fits no stored GPU. {hint}")


def _unassigned(usage: Breakdown) -> Iterator[Check]:
    groups = usage.groups.items()
    largest = sorted(groups, key=lambda s: (s[1].is_in_dollars, s[1].amounts.total), reverse=True)
    for (name, is_workload), figures in largest[:MAX_LISTED]:
        namespace = name.partition("/")[0] if is_workload and "/" in name else None
        key = "namespaces" if namespace else "workloads" if is_workload else "hosts"
        fix = (
            f"Add to a team's `match`: {key}: {json.dumps([namespace or name], ensure_ascii=False)}"
        )
        yield Check(
            "note", "Unassigned", f"{name} spent {amount(figures.amounts.total, figures)}. {fix}"
        )
