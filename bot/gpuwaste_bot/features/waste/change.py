"""Renders the answer to `/gpu-waste change [team] [period]`."""

from gpuwaste import formatting as fmt
from gpuwaste.usage.reports.waste import WasteReport
from gpuwaste_bot.ui import blocks, usage_text
from gpuwaste_bot.ui.blocks import Message
from gpuwaste_bot.ui.change_text import cause, largest_cause, movement, signed
from gpuwaste_bot.ui.usage_text import during

_METHOD = (
    "Workloads are those that are new or gone. For the rest, hours are counted at the old price, "
    "and price on the new hours. The three add up to the change."
)


def change_answer(report: WasteReport) -> Message:
    who = usage_text.scope_name(report.scope)
    if not (comparison := report.comparison):
        return blocks.say(
            f"I cannot compare {usage_text.scope_in_sentence(report.scope)} "
            f"{during(report.period)}: that needs a whole day of priced telemetry, and about as "
            "many days before it. Try a shorter or an earlier period."
        )
    body = []
    for what, change in (("Waste", comparison.wasted), ("Spend", comparison.spent)):
        parts = {
            "Workloads": change.workloads_usd,
            "Hours": change.hours_usd,
            "Price": change.price_usd,
        }
        lines = [
            fmt.dotted(*(f"{name} {signed(usd)}" for name, usd in parts.items())),
            *(f"{rank}. {cause(each, what)}" for rank, each in enumerate(change.causes, 1)),
        ]
        title = f"{what}: {fmt.dollars(change.before_usd)} → {fmt.dollars(change.usd)}"
        body += blocks.titled(title, lines)
    is_simulated = usage_text.is_simulated(report.quality)
    moved = largest_cause(comparison) or movement("Waste", comparison.wasted, comparison)
    notes = (
        usage_text.SIMULATED if is_simulated else None,
        _METHOD,
        usage_text.basis(report.quality),
    )
    return blocks.answer(
        f"{who}, {usage_text.during(comparison.period)}: {moved}",
        *body,
        *blocks.context(notes),
        is_simulated=is_simulated,
    )
