"""Renders the answer to `/gpu-waste [team | all] [period]`."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from math import ceil

from gpuwaste import formatting as fmt
from gpuwaste.advice.findings.tables import Finding
from gpuwaste.clock import DAY, HOUR, spell_duration
from gpuwaste.formatting import percent
from gpuwaste.queries import FLEET, Scope
from gpuwaste.usage.costs.figures import UsageSummary
from gpuwaste.usage.reports.change import COMPARABLE_HOURS, COMPARABLE_SPAN
from gpuwaste.usage.reports.cpu_instances import CpuSpend
from gpuwaste.usage.reports.subjects import TopWaster
from gpuwaste.usage.reports.waste import NoData, WasteReport
from gpuwaste_bot.features.waste.buttons import SHARE, WHY, ButtonQuery
from gpuwaste_bot.ui import blocks, change_text, usage_text
from gpuwaste_bot.ui.blocks import MAX_CHART_POINTS, Block, Message
from gpuwaste_bot.ui.finding_text import listed
from gpuwaste_bot.ui.service_text import service_lines
from gpuwaste_bot.ui.usage_text import during, scope_name

RANKED_TEAMS = 15
_LONG_QUIET_MS = 2 * HOUR
LISTED = 5  # findings and top wasters together
_DOING = {
    "parked": "held memory with little or no work",
    "idle": "sat empty",
    "stalled": "showed as busy but drew idle power",
}


def answer(
    report: WasteReport,
    findings: list[Finding],
    controls: Callable[[Finding], list[Block]] | None,
    measure: str | None = None,
    hint: str | None = None,
    shared_by: str | None = None,
) -> Message:
    """Show a waste report. That of an uploaded log has no `controls`, so it has all the details."""
    figures, quality = report.figures, report.quality
    question = ButtonQuery(report.scope, report.period)
    caveats = usage_text.caveats(figures, quality, report.unpriced_models, bool(controls))
    buttons = [question.button("Details", WHY)]
    buttons += [] if shared_by else [question.button("Share", SHARE)]
    details = usage_text.split(figures), usage_text.insight(figures), *usage_text.readings(figures)
    message = blocks.answer(
        lead(report, measure),
        *map(blocks.section, usage_text.warnings(quality)),
        *what_changed(report),
        *daily_chart(report.days, figures),
        *(_ranking(report) if report.scope == FLEET else []),
        *_findings_and_wasters(report, findings, controls),
        *blocks.paragraph(usage_text.failed_jobs(report.failed_jobs)),
        *blocks.paragraph(service_lines(report.services)[1 if measure == "tokens" else 0 :]),
        *([] if controls else blocks.paragraph(details)),
        *blocks.context([*caveats, hint, usage_text.basis(quality)]),
        *blocks.context_of(*([blocks.mention(shared_by, "Shared by ")] if shared_by else [])),
        *([blocks.actions(*buttons)] if controls else []),
        is_simulated=usage_text.is_simulated(quality),
    )
    return replace(message, is_public=bool(shared_by))


def lead(report: WasteReport, measure: str | None = None) -> str:
    """Return the sentence that answers for waste, or for spend, hours, energy or tokens."""
    figures, who, when = report.figures, scope_name(report.scope), during(report.period)
    hours, amounts = figures.hours, figures.amounts
    if measure == "tokens":
        unread = f"I have no token counts for {who} {when}. Name a service whose server I can read."
        return next(iter(service_lines(report.services)), unread)
    if measure == "energy":
        if figures.kwh is None or figures.wasted_kwh is None:
            return f"{who} has no power readings {when}, so I cannot tell its energy."
        used, wasted = fmt.number(figures.kwh), fmt.number(figures.wasted_kwh)
        read = figures.power_coverage or 0
        part = f" Power was read for {percent(read)} of the time." if read < 0.99 else ""
        return f"{who} used {used} kWh in its GPUs {when}, {wasted} of them for no work.{part}"
    if measure == "hours" and hours.wasted_share is not None:
        wasted = f"{fmt.number(hours.wasted)} ({percent(hours.wasted_share)})"
        return f"{who} held {fmt.gpu_hours(hours.total)} {when}, and wasted {wasted}."
    if measure == "spend" and amounts.wasted_share is not None:
        spent, wasted = (
            usage_text.amount(each, figures) for each in (amounts.total, amounts.wasted)
        )
        return f"{who} spent {spent} {when}, and wasted {wasted} ({percent(amounts.wasted_share)})."
    return f"{usage_text.wasted(who, figures, when)}{change(report)}."


def no_data(result: NoData) -> Message:
    blind = f"\n{usage_text.blind(result.blind_spots)}" if result.blind_spots else ""
    return blocks.say(_why_none(result) + blind)


def cpu_answer(
    result: NoData, findings: list[Finding], controls: Callable[[Finding], list[Block]]
) -> Message:
    """Show the spend and the findings of a team that has only instances with no GPU."""
    reply, body = no_data(result), []
    for rank, finding in enumerate(findings, 1):
        body += [listed(rank, finding, not result.scope.team), *controls(finding)]
    return Message(reply.summary, [*reply.blocks, *body])


def _cpu_spend(who: str, spend: CpuSpend, period: str) -> str:
    cost = "No price is known for" if spend.usd is None else f"It spent {fmt.dollars(spend.usd)} on"
    busy = (
        ""
        if spend.cpu_percent is None
        else f", at {percent(spend.cpu_percent / 100)} CPU on average"
    )
    unpriced = (
        f", and leaves out {spend.unpriced_hours:,.0f} with no price"
        if spend.unpriced_hours
        else ""
    )
    prices = f" Prices: {'; '.join(spend.price_bases)}." if spend.price_bases else ""
    return (
        f"{who} has no GPU time for {period}. {cost} {fmt.count(spend.instances, 'CPU instance')}"
        f"{busy}. That counts the {spend.hours:,.0f} instance-hours that have a load reading"
        f"{unpriced}.{prices}"
    )


def _why_none(result: NoData) -> str:
    scope, who = result.scope, scope_name(result.scope)
    if result.cpu_spend:
        gpus = f" Its GPU data is from {result.data_from.name}." if result.data_from else ""
        return _cpu_spend(who, result.cpu_spend, result.period.name) + gpus
    if not result.data_from and scope.gpu_model:
        owner = scope_name(replace(scope, gpu_model=None))
        return f"{owner} has no {fmt.gpus(None, scope.gpu_model)}."
    if not result.data_from and scope.is_narrower_than_team:
        return f"{who} has no GPU time in the telemetry."
    if not result.data_from:
        return f"{who} has no telemetry yet. `gpuwaste doctor` says what is missing."
    first, last = result.data_from.first_day, result.data_from.last_day
    when = f"{first}" if first == last else f"{first} to {last}"
    command = f": try /gpu-waste {fmt.name(scope.team or 'all')} {result.data_from.name}"
    return (
        f"{who} has no telemetry for {result.period.name}, so there is no figure to give. Its data "
        f"is from {when}{'.' if scope.is_narrower_than_team else command}"
    )


def comparable_share(figures: UsageSummary, before: UsageSummary) -> float | None:
    """Return the share that was wasted in the period before, if that period can be compared."""
    span, span_before = ((each.last_ms or 0) - (each.first_ms or 0) for each in (figures, before))
    hours, hours_before = (each.hours.total - each.hours.unknown for each in (figures, before))
    is_full = span_before >= COMPARABLE_SPAN * span and hours_before >= COMPARABLE_HOURS * hours
    is_like = before.is_in_dollars == figures.is_in_dollars
    return before.amounts.wasted_share if is_like and is_full else None


def change(report: WasteReport) -> str:
    """Word the change in the wasted share as the end of a sentence, if there is one to give."""
    now = report.figures.amounts.wasted_share
    before = comparable_share(report.figures, report.before)
    if now is None or before is None:
        return ""
    then = report.period.before().name
    if percent(now) == percent(before):
        return f", the same share as {then}"
    return f", {'down' if now < before else 'up'} from {percent(before)} {then}"


def what_changed(report: WasteReport) -> list[Block]:
    line = change_text.largest_cause(report.comparison)
    return [blocks.section(line)] if line else []


def daily_chart(days: dict[date, UsageSummary], whole: UsageSummary) -> list[Block]:
    """Return a bar chart of each day's use and waste.

    A day with no telemetry is left out, not drawn as zero.
    """
    first, last = min(days), max(days)
    width = 1 if len(days) <= MAX_CHART_POINTS else (last - first).days // MAX_CHART_POINTS + 1
    spelling = "%b %d" if (last - first).days < 300 else "%Y-%m-%d"
    bars: dict[str, list[float]] = {}
    for day, figures in days.items():
        if split := figures.usd if whole.is_in_dollars else figures.hours:
            label = (day - timedelta((day - first).days % width)).strftime(spelling)
            parts = split.active, split.wasted, split.standby, split.unknown
            bars[label] = [a + b for a, b in zip(bars.get(label, [0] * 4), parts, strict=True)]
    digits = 2 if whole.is_in_dollars else 3
    series = {
        name: [round(bar[index], digits) for bar in bars.values()]
        for index, name in enumerate(("Used", "Wasted", "Standby", "Unknown"))
        if index < 2 or any(bar[index] for bar in bars.values())
    }
    unit = "Dollars" if whole.is_in_dollars else "GPU-hours"
    title = f"{unit} a day" if width == 1 else f"{unit} in each {width} days"
    return [blocks.chart("bar", title, list(bars), series, unit)]


def _ranking(report: WasteReport) -> list[Block]:
    ranked = list(report.teams.items())
    lines = [
        f"{rank}. {fmt.name(team)}: {usage_text.headline(figures)}"
        + (f" ({percent(share)})" if (share := figures.amounts.wasted_share) is not None else "")
        for rank, (team, figures) in enumerate(ranked[:RANKED_TEAMS], 1)
    ]
    if rest := len(ranked[RANKED_TEAMS:]):
        lines.append(f"…and {rest:,} more, which `gpuwaste report --by team` lists")
    return blocks.titled("Teams, by waste", lines)


def _findings_and_wasters(
    report: WasteReport, findings: list[Finding], controls: Callable[[Finding], list[Block]] | None
) -> list[Block]:
    """List the findings, and then the top wasters that none of them is about."""
    body, with_team = [], not report.scope.team
    for rank, finding in enumerate(findings, 1):
        body += [listed(rank, finding, with_team), *(controls(finding) if controls else [])]
    others = [
        waster
        for waster in report.top_wasters
        if not any(_is_about(finding, waster) for finding in findings)
    ]
    for rank, waster in enumerate(others[: max(LISTED - len(findings), 0)], len(findings) + 1):
        question = ButtonQuery(Scope(waster.team), report.period, waster.day_total_id)
        why = question.button("Why?", WHY) if controls else None
        body.append(blocks.section(f"{rank}. {_top_waster(waster, with_team)}", why))
    return body


def _is_about(finding: Finding, waster: TopWaster) -> bool:
    is_same_kind = (finding.subject.kind == "workload") == waster.is_workload
    subject = finding.subject.team, finding.subject_name, finding.subject.cluster
    return is_same_kind and subject == (waster.team, waster.name, waster.cluster)


def _top_waster(waster: TopWaster, with_team: bool) -> str:
    figures, hours = waster.figures, waster.figures.hours
    state = max(_DOING, key=lambda state: getattr(hours, state))
    held = min(figures.gpus, max(ceil(waster.mean_gpus - 0.05), 1))
    gpus = fmt.gpus(held, waster.gpu_models[0] if len(waster.gpu_models) == 1 else None)
    is_team_clear = not with_team or waster.name.startswith(f"{waster.team}/")
    who = fmt.name(fmt.in_cluster(waster.name, waster.cluster))
    return (
        f"{who}{'' if is_team_clear else f' ({fmt.name(waster.team)})'} wasted "
        f"{usage_text.amount(figures.amounts.wasted, figures)} on {gpus}. It {_DOING[state]} for "
        f"{percent(getattr(hours, state) / hours.total)} of the time.{_without_work(figures, held)}"
    )


def _without_work(figures: UsageSummary, gpus: int) -> str:
    """Say how long some GPUs have gone without work, or with only light use."""
    first, last = figures.first_ms or 0, figures.last_ms or 0
    quiet_ms = last - (figures.last_active_ms or first)
    quiet_hours = (figures.hours.total - figures.hours.active) / gpus
    if quiet_ms < _LONG_QUIET_MS or quiet_hours * HOUR < 0.9 * quiet_ms:  # much was not observed
        return ""
    last_kernel = max(figures.last_kernel_ms or 0, figures.last_active_ms or first)
    # A stall has kernels too.
    silent_ms = quiet_ms if figures.hours.stalled > figures.hours.wasted / 2 else last - last_kernel
    if silent_ms >= max(_LONG_QUIET_MS, min(quiet_ms / 2, DAY)):
        return f" It did no work in its last {spell_duration(silent_ms)}."
    busy = "" if figures.hours.active else f": {percent(figures.utilization or 0)} busy"
    return f" It has been nearly idle for its last {spell_duration(quiet_ms)}{busy}."
