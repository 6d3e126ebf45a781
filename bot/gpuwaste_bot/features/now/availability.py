"""Answers which GPUs are free, who holds the rest, who waits, and how many there are."""

from dataclasses import replace

from gpuwaste import formatting as fmt
from gpuwaste.advice.analysis.demand import described
from gpuwaste.queries import Scope
from gpuwaste.usage.reports.current import CurrentState, GpuReading
from gpuwaste_bot.core.request import Request
from gpuwaste_bot.ui import blocks, reading_text
from gpuwaste_bot.ui.blocks import Block, Message
from gpuwaste_bot.ui.reading_text import amounts, doing, grouped, model_of, places, share
from gpuwaste_bot.ui.usage_text import ago, scope_name

MAX_HOLDERS, MAX_WAITING = 8, 5


def show_free(now: CurrentState, wanted: int = 1, offer: Block | None = None) -> Message:
    """Say whether that many GPUs are free. The `offer` to watch is shown if they are not."""
    if not now.readings and not now.free:
        return _none(now)
    free, kind = now.free, fmt.gpus(None, now.scope.gpu_model)
    is_enough = len(free) >= wanted
    if now.is_stale:
        first = f"I cannot tell: the latest telemetry is from {ago(now.age_ms or 0)}. Free then:"
    else:
        first = "Yes:" if is_enough else "No: only" if free else "No:"
    models, total = grouped(free, model_of).values(), share(now.readings) + now.more_gpus
    where = f", on {places(free)}" if len(models) == 1 else ""
    none = "none" if now.is_stale else f"none of the {fmt.number(total)} {kind} is free"
    return _answer(
        now,
        f"{first} {amounts(free) + where if free else none}.",
        *blocks.paragraph(f"{amounts(gpus)}: {places(gpus)}" for gpus in models if not where),
        *blocks.titled("Who holds the rest" if free else "Who holds them", _holder_lines(now)),
        *blocks.titled("Waiting for GPUs", queue_lines(now)),
        *([blocks.actions(offer)] if offer and not is_enough else []),
    )


def show_holders(request: Request, now: CurrentState) -> Message:
    if not now.readings:
        return _none(now)
    held = [reading for reading in now.readings if not reading.is_free]
    if now.scope.workload:
        people = {name for reading in held for name in reading.labels.owners}
        teams = fmt.first_few(grouped(held, lambda reading: reading.team))
        run_by = f", and is run by {fmt.first_few(sorted(people))}" if people else ""
        listed = {name.lower(): user for name, user in request.settings.people.items()}
        members = {listed[n] for n in map(str.lower, (now.scope.workload, *people)) if n in listed}
        return _answer(
            now,
            f"{scope_name(now.scope)} belongs to {teams}{run_by}.",
            blocks.section(f"It holds {amounts(held)}: {places(held)}."),
            *blocks.context_of(*map(blocks.mention, sorted(members)[:5])),
        )
    whose = f"{fmt.gpus(share(now.readings), now.scope.gpu_model)}{_where(now.scope)}"
    if not held:
        return _answer(now, f"Nobody holds any of the {whose}.")
    teams = fmt.joined(
        f"{fmt.name(team)} has {fmt.number(share(gpus))}"
        for team, gpus in list(grouped(held, lambda reading: reading.team).items())[:3]
    )
    free = [reading for reading in now.readings if reading.is_free]
    return _answer(
        now,
        f"Of the {whose}, {teams}.",
        *blocks.paragraph([*_holder_lines(now), f"Free: {places(free)}" if free else None]),
    )


def show_queue(now: CurrentState) -> Message:
    if now.age_ms is None:
        return _none(now)
    whose = f"{fmt.gpus(None, now.scope.gpu_model)}{_where(now.scope)}"
    if not now.waiting:
        unseen = "I see a queue only where kube-state-metrics or Slurm is a source."
        return _answer(now, f"No: I see nothing that waits for {whose}.", *blocks.context([unseen]))
    gpus = fmt.count(sum(each.gpus for each in now.waiting), "GPU")
    jobs = f"{fmt.count(len(now.waiting), 'job')} {'waits' if len(now.waiting) == 1 else 'wait'}"
    return _answer(
        now,
        f"Yes: {jobs} for {gpus}{_where(now.scope)}.",
        *blocks.paragraph(queue_lines(now)),
        *blocks.paragraph([f"Free now: {amounts(now.free)}." if now.free else None]),
    )


def show_inventory(now: CurrentState) -> Message:
    if not now.readings:
        return _none(now)
    boards = {reading.gpu_id: reading for reading in now.readings}.values()
    hosts = fmt.count(len({reading.host for reading in boards}), "host")
    lines = [
        f"{fmt.name(model or 'Model unknown')}: {len({gpu.gpu_id for gpu in gpus}):,}, of which "
        + fmt.joined(
            f"{fmt.number(share(alike))} {state}"
            for state, alike in grouped(gpus, lambda r: "free" if r.is_free else doing(r)).items()
        )
        for model, gpus in grouped(now.readings, lambda reading: reading.labels.gpu_model).items()
    ]
    who = scope_name(replace(now.scope, gpu_model=None))
    total = fmt.gpus(len(boards), now.scope.gpu_model)
    return _answer(now, f"{who} has {total}, on {hosts}.", *blocks.paragraph(lines))


def queue_lines(now: CurrentState) -> list[str]:
    lines = [f"{described(each, now.at_ms)}." for each in now.waiting[:MAX_WAITING]]
    rest = now.waiting[MAX_WAITING:]
    more = f"{len(rest):,} more wait for {fmt.count(sum(each.gpus for each in rest), 'GPU')}."
    return [*lines, more] if rest else lines


def _answer(now: CurrentState, sentence: str, *body: Block) -> Message:
    notes = blocks.context(reading_text.notes(now))
    return blocks.answer(sentence, *body, *notes, is_simulated=now.is_simulated)


def _none(now: CurrentState) -> Message:
    if now.age_ms is None:
        return blocks.say("There is no telemetry yet. `gpuwaste doctor` says what is missing.")
    who = scope_name(replace(now.scope, gpu_model=None))
    return blocks.say(
        f"{who} has no {fmt.gpus(None, now.scope.gpu_model)} in the latest telemetry."
    )


def _where(scope: Scope) -> str:
    """Word the rest of a scope, beside the GPU model that a sentence has already named."""
    rest = replace(scope, gpu_model=None)
    return "" if rest == Scope() else f" ({scope_name(rest)})"


def _holder_lines(now: CurrentState) -> list[str]:
    held = [reading for reading in now.readings if not reading.is_free]
    groups = list(
        grouped(held, lambda r: (r.team, r.workload or r.host, r.labels.cluster)).values()
    )
    more = len(groups[MAX_HOLDERS:]) + now.more_holders
    rest = f"…and {more:,} more" if more else None
    return [*map(_holder, groups[:MAX_HOLDERS]), *filter(None, [rest])]


def _holder(gpus: list[GpuReading]) -> str:
    first = gpus[0]
    name = fmt.in_cluster(first.workload, first.labels.cluster) if first.workload else first.host
    team = None if name.startswith(f"{first.team}/") else first.team
    whose = ", ".join(map(fmt.name, filter(None, (team, *first.labels.owners[:1]))))
    states = fmt.joined(grouped(gpus, lambda reading: reading.unavailable_reason or doing(reading)))
    return f"{fmt.name(name)}{f' ({whose})' if whose else ''}: {amounts(gpus)}, {states}"
