"""Renders the answer to `/gpu-waste why` and to the Details button."""

from collections.abc import Iterator, Sequence

from gpuwaste import formatting as fmt
from gpuwaste.formatting import dollars, dotted
from gpuwaste.telemetry.fields import Caveat
from gpuwaste.usage.costs.figures import USES, WASTES, UsageSummary
from gpuwaste.usage.costs.prices import Price
from gpuwaste.usage.reports.explain import Explanation
from gpuwaste.usage.rollups.states import StateThresholds
from gpuwaste_bot.features.waste.buttons import PICTURE, ButtonQuery
from gpuwaste_bot.ui import blocks, usage_text
from gpuwaste_bot.ui.blocks import Block, Message
from gpuwaste_bot.ui.charts import charts
from gpuwaste_bot.ui.service_text import service_lines

MAX_RULES = 4
_ONE_LABEL = "On a time-sliced GPU the exporter may name only one pod, which then pays for all."


def why_answer(why: Explanation, findings: Sequence[Block] = ()) -> Message:
    """Show the working behind the figures. Any `findings` about the subject come before it."""
    figures, who = why.figures, usage_text.scope_name(why.scope)
    gpus = usage_text.gpus_held(figures, why.quality)
    more = why.more_sums + len(why.rules[MAX_RULES:])
    picture = ButtonQuery(why.scope, why.period).button("Show each GPU", PICTURE)
    return blocks.answer(
        f"{usage_text.wasted(who, figures, usage_text.during(why.period))}, on {gpus}.",
        *blocks.paragraph([usage_text.split(figures), usage_text.insight(figures)]),
        *findings,
        *map(blocks.section, usage_text.warnings(why.quality)),
        *map(blocks.section, service_lines(why.services)),
        *charts(why),
        *([blocks.actions(picture)] if why.points else []),
        *(block for price, part in why.sums for block in _sum(price, part)),
        blocks.markup("*The rule.* Each sample gets the first state that fits, until the next."),
        *(blocks.section(_rule(*rule)) for rule in why.rules[:MAX_RULES]),
        blocks.section(_deciding_readings(figures)),
        *blocks.context(
            [
                f"{more} more prices and rules apply. Ask why for one host." if more else None,
                _ONE_LABEL if Caveat.POD_MAY_HAVE_ENDED in why.quality.caveats else None,
                *usage_text.readings(figures),
                dotted(*_host(why)),
                *usage_text.caveats(figures, why.quality),
                *usage_text.operator_notes(why.quality),
                dotted(f"Counted for {fmt.first_few(why.teams)}", usage_text.basis(why.quality)),
            ]
        ),
        is_simulated=usage_text.is_simulated(why.quality),
    )


def _host(why: Explanation) -> Iterator[str]:
    if why.load.cpu_mean is not None:
        yield f"Host CPU {why.load.cpu_mean:.0f}%, peak {why.load.cpu_peak:.0f}%"
    if why.load.memory_peak is not None:
        yield f"Host memory peak {why.load.memory_peak:.0f}%"
    for latest in why.software[:1]:
        libraries = (f"{name} {version}" for name, version in sorted(latest.libraries.items()))
        yield f"Runs on {fmt.first_few(filter(None, (latest.runtime, *libraries)), 6)}"


def _sum(price: Price | None, figures: UsageSummary) -> list[Block]:
    def line(label: str, hours: float) -> str:
        cost = f" × ${price.usd:.5g} = {dollars(hours * price.usd)}" if price else ""
        return f"{label:<8} {hours:>11,.4f} h{cost}"

    hours = figures.hours
    wasted = [line(use, getattr(hours, use)) for use in WASTES]
    rest = [
        line(use, getattr(hours, use)) for use in USES if use not in WASTES and getattr(hours, use)
    ]
    table = [*wasted, line("= wasted", hours.wasted), *rest, line("= spent", hours.total)]
    source = f"${price.usd:.5g} a GPU-hour: {price.working}" if price else "Unpriced GPU-hours"
    return [
        blocks.section(fmt.clip(source, 300)),
        blocks.markup("```\n" + "\n".join(table) + "\n```"),
    ]


def _rule(model: str | None, is_slice: bool, rule: StateThresholds) -> str:
    card = fmt.name(model or "A GPU of unknown model")
    if is_slice:
        card = f"A MIG slice of {card}, judged by engine activity and counted as its share"
    elif rule.limit_w:
        learned = ", as measured in this fleet" if rule.is_parked_learned else ""
        card += f" (limit {rule.limit_w:g} W, parked {rule.parked_w:g} W{learned})"
    return "\n".join([card, *(f"• {test}" for test in _tests(rule, is_slice))])


def _tests(rule: StateThresholds, is_slice: bool) -> Iterator[str]:
    quiet, busy = f"activity under {rule.quiet_below:g}%", f"{rule.stalled_from:g}% or more"
    by_power = rule.limit_w and not is_slice
    work = f"over {rule.doubt_over_w:g} W" if by_power else "power that rises like work"
    yield "unknown: no activity reading, or frozen readings" + (
        "" if is_slice else f", or {quiet} at {work}"
    )
    yield f"parked: {quiet} with {rule.parked_from_mib:,g} MiB or more held"
    yield f"idle: {quiet}"
    if by_power and rule.memory_activity_from:
        yield (
            f"active: memory activity of {rule.memory_activity_from:g}% or more, DRAM activity of "
            f"{rule.dram_activity_from:g}% or more, or a power cap or slowdown in force"
        )
    if by_power:
        spin = (
            f" ({rule.spinning_up_to_w:g} W if memory is seen to be still)"
            if rule.can_hide_a_hang
            else ""
        )
        yield f"stalled: {busy} at {rule.stalled_up_to_w:g} W or less{spin}, with no video work"
    yield "active: anything else" + ("" if by_power else " (a stall cannot be seen here)")


def _deciding_readings(figures: UsageSummary) -> str:
    """Name the readings that the states were decided by, with their means, and those missing."""
    means = {
        "utilization": (figures.utilization, fmt.percent),
        "memory held": (figures.memory_mib, fmt.gib),
        "power": (figures.mean_watts, "{:.0f} W".format),
        "memory activity": (figures.memory_activity, fmt.percent),
        "DRAM activity": (figures.dram_activity, fmt.percent),
    }
    read = [f"{name} {spell(mean)}" for name, (mean, spell) in means.items() if mean is not None]
    unread = [name for name, (mean, _) in means.items() if mean is None]
    (unread if figures.throttled_hours is None else read).append("clock reasons")
    decided = f"The readings that decided, as means: {', '.join(read) or 'none'}."
    return f"{decided} Not read: {', '.join(unread)}." if unread else decided
