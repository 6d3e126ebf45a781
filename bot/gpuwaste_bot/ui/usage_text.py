"""Words usage figures as the sentences that Slack's answers and `gpuwaste report` share."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby

from gpuwaste import formatting as fmt
from gpuwaste.clock import spell_duration
from gpuwaste.formatting import count, dollars, dotted, first_few, gib, gpu_hours, number, percent
from gpuwaste.periods import Period, month_of
from gpuwaste.queries import Scope
from gpuwaste.telemetry.fields import Caveat
from gpuwaste.usage.costs.figures import UsageSummary
from gpuwaste.usage.reports.data_quality import BlindSpot, DataQuality
from gpuwaste.usage.reports.failed_jobs import JobsCost
from gpuwaste.usage.reports.hang_evidence import HiddenBy

DISAGREE_FROM = 0.10
MEMORY_ACTIVITY = "memory activity (utilization.memory, or DCGM_FI_DEV_MEM_COPY_UTIL)"
SIMULATED = "Simulated data: these GPUs and teams do not exist."
BASES = {
    "sm_activity": "measured SM activity",
    "power": "estimated from power",
    "utilization": "plain utilization",
}
_STEADY = 0.95  # of the GPUs seen
_MUCH_OF_WASTE = 0.1
_THROTTLES = {"power_cap": "the power cap", "thermal": "heat", "hardware": "hardware slowdown"}
_CAVEATS = {
    Caveat.SIMULATED: SIMULATED,
    Caveat.AVERAGED: "Approximate: part of this comes from means, which hide short waste.",
    Caveat.NOT_LAUNCHED: "Idle time includes reserved capacity that no instance was launched in.",
    Caveat.SHARED: "Some GPUs are shared. Their cost is split among the tenants that are named, "
    "which is an estimate.",
    Caveat.GUESSED: "Some workloads are guessed from their pods' names. kube-state-metrics would "
    "give their real owners.",
    Caveat.TENANTS_UNKNOWN: "A scheduler's placeholder pod holds some GPUs, so their tenants are "
    "unknown.",
    Caveat.QUIET_TIME_ONLY: "The exporter names no pods on some nodes that several workloads "
    "share. Those workloads have their quiet time, and their work has no owner.",
    Caveat.MIXED_SLICES: "Some boards have MIG slices of mixed sizes, whose activity can read too "
    "low, so effective use is less certain.",
}


_HIDDEN_BY = {
    HiddenBy.NO_LIMIT: "whose power limit is unknown. Record power.limit, "
    "or set it under `gpu_models`",
    HiddenBy.NO_POWER: "without a power reading",
    HiddenBy.MIG: "in a MIG slice, which has no power reading of its own",
    HiddenBy.NO_MEMORY_ACTIVITY: f"without {MEMORY_ACTIVITY}",
}


_FOR_OPERATORS = (Caveat.GUESSED, Caveat.MIXED_SLICES)  # these change no figure of waste


def scope_name(scope: Scope) -> str:
    """Name all that a scope selects, as the subject of a sentence."""
    subject = scope.gpu.name if scope.gpu else scope.workload or scope.host
    who = subject or (f"User {scope.user}" if scope.user else scope.team)
    parts = (
        scope.namespace and f"in the namespace {scope.namespace}",
        scope.cluster and f"in {scope.cluster}",
        scope.gpu_model and f"on {fmt.gpus(None, scope.gpu_model)}",
        scope.purchase and f"on {scope.purchase} instances",
    )
    return " ".join(map(fmt.name, filter(None, (who or "The fleet", *parts))))


def scope_in_sentence(scope: Scope) -> str:
    """Return `scope_name` for the middle of a sentence."""
    return re.sub(r"^(The fleet|User )", lambda start: start[0].lower(), scope_name(scope))


def during(period: Period) -> str:
    """Name a period as the end of a sentence, such as "in the last 7 days" or "on Dec 20"."""
    name, bracket, remark = period.name.partition(" (")
    if remark and period.is_whole_days:
        return f"{during(replace(period, name=name))}{bracket}{remark}"
    if re.fullmatch(r"last (\d+ \w+|hour|day)", period.name):
        return f"in the {period.name}"
    if not period.is_whole_days or re.fullmatch(r"(this|last) \w+|\w+day", period.name):
        return period.name
    first, last = period.first_day, period.last_day
    if (first, last) == month_of(first):
        return f"in {first:%B %Y}"
    if first == last:
        return f"on {first:%a, %b} {first.day}, {first.year}"
    year = f", {first.year}" if first.year != last.year else ""
    return f"from {first:%b} {first.day}{year} to {last:%b} {last.day}, {last.year}"


def wasted(who: str, figures: UsageSummary, when: str) -> str:
    """Word what somebody wasted, as a sentence without its full stop."""
    split, total = figures.amounts, amount(figures.amounts.total, figures)
    if split.wasted_share is None:
        return f"{who} held {total} of GPU time {when}, and I cannot tell how much was wasted"
    share = percent(split.wasted_share)
    return f"{who} wasted {amount(split.wasted, figures)} of {total} ({share}) {when}"


def gpus_held(figures: UsageSummary, quality: DataQuality) -> str:
    """Word the number of GPUs: the mean held, where GPUs came and went."""
    if figures.gpus == 1 or quality.mean_gpus + quality.silent_gpus >= _STEADY * figures.gpus:
        return count(figures.gpus, "GPU")
    mean = round(quality.mean_gpus, 1 if quality.mean_gpus < 10 else 0)
    return f"{number(mean)} GPU{'' if mean == 1 else 's'} on average"


def effective_use(figures: UsageSummary) -> str:
    """Word effective use, as a range where it is estimated."""
    ends = figures.effective_use or 0, figures.effective_use_at_most or 0
    return " to ".join(dict.fromkeys(map(percent, ends)))


def amount(value: float, figures: UsageSummary) -> str:
    """Format a part of `figures.amounts`, as dollars or as GPU-hours."""
    return dollars(value) if figures.is_in_dollars else gpu_hours(value)


def headline(figures: UsageSummary) -> str:
    split = figures.amounts
    if split.wasted_share is None:
        return f"Cannot tell what was wasted of {amount(split.total, figures)}"
    return f"{amount(split.wasted, figures)} wasted of {amount(split.total, figures)}"


def split(figures: UsageSummary) -> str:
    parts = figures.amounts
    if parts.wasted_share is None:
        return "No sample had an activity reading that could be believed."
    uses = {
        "idle with memory held (parked)": parts.parked,
        "idle and empty": parts.idle,
        "busy at idle power (stalled)": parts.stalled,
        "on standby, which is not waste": parts.standby,
        "unknown, which is not counted as waste": parts.unknown,
    }
    listed = [f"{amount(value, figures)} was {use}" for use, value in uses.items() if value]
    return f"{fmt.joined(listed)}." if listed else "The GPUs worked throughout."


def insight(figures: UsageSummary) -> str | None:
    """Return a sentence on effective use, if it is far enough below utilization to matter."""
    read, real, basis = figures.utilization, figures.effective_use, figures.effective_use_basis
    if read is None or real is None or read - real < DISAGREE_FROM:
        return None
    witness = "SM activity says" if basis == "sm_activity" else "power suggests less:"
    return (
        f"Utilization reads {percent(read)}, but {witness} the GPUs did "
        f"{effective_use(figures)} of the work they can."
    )


def readings(figures: UsageSummary) -> list[str]:
    return [dotted(*_use(figures)), dotted(*_energy(figures), *_condition(figures))]


def caveats(
    figures: UsageSummary,
    quality: DataQuality,
    unpriced_models: Sequence[str] = (),
    can_import: bool = True,
) -> Iterator[str]:
    """Yield the limits of the data that could change what an answer says was wasted."""
    yield from (
        words
        for caveat, words in _CAVEATS.items()
        if caveat in quality.caveats and caveat not in _FOR_OPERATORS
    )
    if (unknown := figures.amounts.unknown) and figures.amounts.wasted_share is not None:
        yield f"I cannot tell the state of {amount(unknown, figures)}, and count none as waste."
    if figures.unpriced_hours:
        models = first_few(model or "model unknown" for model in unpriced_models)
        hours, wasted = gpu_hours(figures.unpriced_hours), number(figures.unpriced_wasted_hours)
        left_out = f"{hours} ({wasted} wasted) are unpriced and not in the dollars"
        yield (
            f"{left_out if figures.is_in_dollars else 'These GPUs are unpriced'}"
            f"{f' ({models})' if models else ''}. Set `prices` in the settings"
            + (", or import with --instance-type or --gpu-model." if can_import else ".")
        )
    if figures.warm_hours:
        quiet = f" {number(figures.warm_quiet_hours)} of them read as quiet, so may not be waste."
        yield (
            f"With no power reading, temperature was well above idle for "
            f"{gpu_hours(figures.warm_hours)}, which is a sign of work."
            + (quiet if figures.warm_quiet_hours else "")
        )
    if quality.hours_after_pods:
        yield (
            f"Uncertain: up to {gpu_hours(quality.hours_after_pods)} of idle time may have come "
            "after its pod finished, since the exporter keeps old labels."
        )
    if quality.hours_stalled_by_power_alone > _MUCH_OF_WASTE * figures.hours.wasted:
        yield (
            "Hangs are judged from power alone, and slow work can look the same. "
            f"Recording {MEMORY_ACTIVITY} would tell them apart."
        )
    for cause, names in quality.hidden_hangs.items():
        models = first_few(model or "a GPU of unknown model" for model in sorted(names))
        yield f"A hang cannot be seen on {models}, {_HIDDEN_BY[cause]}."
    if quality.silent_gpus:
        yield f"{count(quality.silent_gpus, 'GPU')} stopped reporting on hosts that ran on."
    if quality.vanished_gpus:
        yield (
            f"The hosts of {count(quality.vanished_gpus, 'GPU')} were last seen before the rest. "
            "They may have been removed, or have lost their exporter."
        )
    if quality.failing_sources:
        yield (
            f"Collection from {count(quality.failing_sources, 'source')} is failing, so the latest "
            "figures may be stale. `gpuwaste doctor` says why."
        )


def operator_notes(quality: DataQuality) -> list[str]:
    """Return the caveats that belong in the details, since they change no figure of waste."""
    return [_CAVEATS[caveat] for caveat in _FOR_OPERATORS if caveat in quality.caveats]


def warnings(quality: DataQuality) -> Iterator[str]:
    """Yield the warnings that are too important for the small print: stale data and blind spots."""
    if quality.is_stale:
        yield f"This is stale: the latest telemetry is from {ago(quality.age_ms or 0)}."
    if quality.blind_spots:
        yield blind(quality.blind_spots)


def blind(spots: Sequence[BlindSpot]) -> str:
    usd = sum(spot.usd_per_hour or 0 for spot in spots)
    bound = "at least " if any(spot.usd_per_hour is None for spot in spots) else ""
    cost = f"costing {bound}{dollars(usd)} an hour" if usd else "unpriced"
    names = first_few(
        f"{spot.instance_id} ({spot.instance_type or 'type unknown'})" for spot in spots
    )
    return (
        f"Blind spot: {count(len(spots), 'running GPU instance')} with no GPU metrics, {cost}, "
        f"and not in any figure: {names}. To get metrics, check its exporter, run `gpuwaste agent` "
        "there, or add `nvidia_gpu` to the CloudWatch agent's settings."
    )


def basis(quality: DataQuality) -> str:
    covers = None if quality.coverage is None else f"covers {percent(quality.coverage)}"
    latest = None if quality.age_ms is None else f"latest {ago(quality.age_ms)}"
    telemetry = "Telemetry " + ", ".join(filter(None, (covers, latest)))
    return dotted(telemetry if covers else None, "; ".join(quality.price_bases[:4]))


def missing_days(days: Sequence[date]) -> str:
    runs = [
        [day for _, day in run]
        for _, run in groupby(enumerate(days), lambda n: n[1].toordinal() - n[0])
    ]
    spelled = first_few(" to ".join(dict.fromkeys(map(str, (run[0], run[-1])))) for run in runs)
    return f"The figures leave out {count(len(days), 'day')} with no telemetry: {spelled}."


def failed_jobs(costs: Mapping[str, JobsCost]) -> list[str]:
    """Return a sentence on what Slurm's failed and timed-out jobs cost, if there were any."""

    def held(cost: JobsCost) -> str:
        hours = gpu_hours(cost.gpu_hours)
        at_least = "at least " if cost.unpriced_gpu_hours else ""
        return hours if cost.usd is None else f"{hours} ({at_least}{dollars(cost.usd)})"

    parts = [
        f"{count(cost.jobs, 'job')} that {name.replace('_', ' ')} held {held(cost)}"
        for name, cost in costs.items()
    ]
    return [f"{', and '.join(parts)}. Work in such jobs is not counted as waste."] if parts else []


def is_simulated(quality: DataQuality) -> bool:
    return Caveat.SIMULATED in quality.caveats


def ago(age_ms: float) -> str:
    return "just now" if age_ms < 10_000 else f"{spell_duration(age_ms)} ago"


def _use(figures: UsageSummary) -> Iterator[str]:
    if figures.utilization is not None:
        yield f"Utilization {percent(figures.utilization)}"
    if figures.effective_use is not None:
        shares = figures.effective_use_bases
        bases = (
            BASES[b] + (f" for {percent(s)}" if len(shares) > 1 else "") for b, s in shares.items()
        )
        yield f"Effective use {effective_use(figures)} ({', '.join(bases)})"
    if figures.power_utilization is not None:
        yield f"Power {percent(figures.power_utilization)} of the limit"


def _energy(figures: UsageSummary) -> Iterator[str]:
    if figures.kwh is not None and figures.wasted_kwh is not None:
        read = figures.power_coverage or 0
        part = f" (read for {percent(read)} of the time)" if read < 0.99 else ""
        is_known = figures.hours.wasted_share is not None
        wasted = f", {number(figures.wasted_kwh)} wasted" if is_known else ""
        yield f"{number(figures.kwh)} kWh used{wasted}{part}"


def _condition(figures: UsageSummary) -> Iterator[str]:
    if figures.memory_mib is not None and figures.memory_peak_mib is not None:
        yield f"Memory held {gib(figures.memory_mib)}, peak {gib(figures.memory_peak_mib)}"
    if figures.temperature is not None and figures.temperature_peak is not None:
        yield f"{figures.temperature:.0f} °C, peak {figures.temperature_peak:.0f} °C"
    if figures.throttled_hours is not None:
        lost = figures.throttled_hours.items()
        reasons = ", ".join(f"{gpu_hours(h)} by {_THROTTLES[why]}" for why, h in lost if h)
        yield f"Throttled {reasons}" if reasons else "No throttling seen"
