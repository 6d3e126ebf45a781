"""Renders the answer to `/gpu-waste me`, and the start of the Home tab."""

from collections.abc import Sequence

from gpuwaste import formatting as fmt
from gpuwaste.advice.analysis.demand import described
from gpuwaste.periods import Period
from gpuwaste.queries import FLEET, Scope
from gpuwaste.usage.reports.current import GpuReading
from gpuwaste.usage.reports.runs import Owner, Run, Runs, RunState
from gpuwaste_bot.core.claims import owner_for
from gpuwaste_bot.core.request import Request
from gpuwaste_bot.features.findings.buttons import APART, View, with_controls
from gpuwaste_bot.features.mine import run_text
from gpuwaste_bot.features.mine.claiming import HOW_TO_CLAIM, likely_names
from gpuwaste_bot.ui import blocks, reading_text, usage_text
from gpuwaste_bot.ui.blocks import Block, Message

LOOK_BACK = "35d"
MAX_FINDINGS, MAX_ENDED, MAX_WAITING = 2, 5, 3


def own_runs(request: Request, scope: Scope = FLEET, period: Period | None = None) -> Runs:
    return request.queries.runs(scope, period or request.period(LOOK_BACK), _owner(request))


def show_mine(request: Request, scope: Scope = FLEET, view: View = APART) -> Message:
    """Show the caller's jobs that run or wait, with their findings, and their last few runs."""
    owner, runs = _owner(request), own_runs(request, scope).latest
    hosts = {host for run in runs if run.state is RunState.RUNNING for host in run.hosts}
    now = request.queries.current(scope, hosts) if owner.names else None
    waiting = [
        f"{described(each, now.at_ms)}."
        for each in (now.waiting if now else ())
        if now and not owner.names.isdisjoint(((each.user or "").lower(), each.workload.lower()))
    ]
    if not now or not (runs or waiting):
        return _none_found(request, owner, request.period(LOOK_BACK))
    running = {
        number: [each for each in now.readings if _is_of(run, each, owner)]
        for number, run in enumerate(runs)
        if run.state is RunState.RUNNING
    }
    ended = [run for run in runs if run.state is not RunState.RUNNING][:MAX_ENDED]
    names = {(runs[n].name, runs[n].cluster) for n in running}
    found = request.queries.open_findings_about({name for name, _ in names})
    findings = [each for each in found if (each.subject.name, each.subject.cluster) in names]
    return _answer(
        _headline(list(running.values()), len(waiting)),
        runs,
        *blocks.paragraph(_line(runs[n], readings) for n, readings in running.items()),
        *blocks.paragraph(waiting[:MAX_WAITING]),
        *with_controls(request.queries, findings[:MAX_FINDINGS], view),
        *blocks.titled("Your last runs", (_line(run, []) for run in ended)),
    )


def show_run_cost(request: Request, scope: Scope, period: Period | None) -> Message:
    """Show what the caller's latest run cost from start to end, or all their runs in a period."""
    runs = own_runs(request, scope, period)
    if not runs.latest:
        return _none_found(request, _owner(request), period or request.period(LOOK_BACK))
    latest, *earlier = runs.latest
    if period:
        total = usage_text.wasted("Your jobs", runs.in_period, usage_text.during(period))
        lines = blocks.titled("The latest, in full", (_line(run, []) for run in runs.latest))
        return _answer(f"{total}.", runs.latest, *lines)
    return _answer(
        f"Your latest run, {run_text.title(latest)}, {run_text.cost(latest)}",
        runs.latest,
        *run_text.details(latest),
        *blocks.titled("Your other runs", (_line(run, []) for run in earlier[:MAX_ENDED])),
    )


def _owner(request: Request) -> Owner:
    return owner_for(request, request.user_id, request.caller.email())


def _is_of(run: Run, reading: GpuReading, owner: Owner) -> bool:
    if run.is_workload:
        return (reading.workload, reading.labels.cluster or "") == (run.name, run.cluster)
    is_theirs = not owner.names.isdisjoint(map(str.lower, reading.labels.owners))
    return reading.host == run.name and is_theirs


def _headline(running: list[list[GpuReading]], waiting: int) -> str:
    queued = f" {fmt.count(waiting, 'job')} of yours {'is' if waiting == 1 else 'are'} queued."
    readings = [reading for job in running for reading in job]
    if not readings:
        return f"You have no job on a GPU now.{queued if waiting else ''}"
    cost = reading_text.cost(readings)
    return (
        f"You have {fmt.count(len(running), 'job')} on {reading_text.amounts(readings)} now"
        f"{f', at {fmt.price(cost)} an hour' if cost else ''}.{queued if waiting else ''}"
    )


def _line(run: Run, readings: Sequence[GpuReading]) -> str:
    doing = fmt.joined(reading_text.grouped(readings, reading_text.doing))
    first = f"{run_text.title(run)} is {doing}. It" if doing else run_text.title(run)
    return f"• {first} {run_text.cost(run)} {run_text.efficiency(run)}"


def _answer(sentence: str, runs: Sequence[Run], *body: Block) -> Message:
    is_simulated = any(run.is_simulated for run in runs)
    note = blocks.context([usage_text.SIMULATED if is_simulated else None])
    return blocks.answer(sentence, *body, *note, is_simulated=is_simulated)


def _none_found(request: Request, owner: Owner, period: Period) -> Message:
    names = fmt.first_few(sorted(owner.names))
    return blocks.answer(
        f"I found no GPU job of yours {usage_text.during(period)}."
        if names
        else "I do not know yet which jobs are yours.",
        blocks.section(f"{f'I looked for {names}. ' if names else ''}{HOW_TO_CLAIM}"),
        *likely_names(request, owner),
    )
