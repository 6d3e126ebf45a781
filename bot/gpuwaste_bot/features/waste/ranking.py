"""Ranks teams, workloads or hosts, breaks a figure down, and sends the table as a CSV file."""

from collections.abc import Callable

from gpuwaste import formatting as fmt
from gpuwaste.errors import UserError
from gpuwaste.periods import Period
from gpuwaste.queries import Scope
from gpuwaste.usage.costs.figures import UsageSummary
from gpuwaste_bot.core.request import Request
from gpuwaste_bot.features.waste.answer import no_data
from gpuwaste_bot.ui import blocks, usage_text
from gpuwaste_bot.ui.blocks import Block, Message
from gpuwaste_bot.ui.csv_table import breakdown_csv
from gpuwaste_bot.ui.usage_text import amount, during, scope_in_sentence, scope_name

MAX_ROWS = 10
LEAST_GPU_HOURS = 1  # to be called the best
_NO_PEOPLE = "I do not rank people. Ask by workload or by team, or see your own with /gpu-waste me."
_NO_FILES = (
    "Slack did not let me send a file, so here is its start. Whoever runs gpuwaste can give the "
    "app the files:write scope, or run `gpuwaste report --csv`."
)
# What each order puts first, and the verb phrase for the winner.
_ORDERS: dict[str, tuple[Callable[[UsageSummary], tuple[float, ...]], str]] = {
    "waste": (lambda figures: figures.weight, "wasted the most"),
    "spend": (lambda f: (f.is_in_dollars, f.amounts.total), "cost the most"),
    "cheapest": (lambda f: (f.is_in_dollars, -f.amounts.total), "cost the least"),
    "hours": (lambda figures: (figures.hours.total,), "held the most GPU-hours"),
    "energy": (lambda figures: (figures.kwh or 0,), "used the most energy"),
    "worst": (lambda f: (f.amounts.wasted_share or 0, *f.weight), "was the least efficient"),
    "best": (
        lambda f: (-round(f.amounts.wasted_share or 0, 2), f.effective_use or 0),
        "was the most efficient",
    ),
}


def show_ranking(
    request: Request, scope: Scope, period: Period, by: str, order: str, export: Block
) -> Message:
    """Rank by one of `breakdown.KEYS`. Efficiency is the share of the cost that was not wasted."""
    if by == "user":
        raise UserError(_NO_PEOPLE)
    if order not in _ORDERS:
        raise UserError(f"I cannot rank by {order}. Ask what one service's {order} cost.")
    usage = request.queries.breakdown(scope, period, [by])
    if usage.no_data:
        return no_data(usage.no_data)
    key, won = _ORDERS[order]
    rows = [
        (fmt.name(fmt.in_cluster(str(name), next(iter(cluster), None))), figures)
        for (name, *cluster), figures in usage.groups.items()
        if name and (order not in ("best", "worst") or _can_be_judged(figures))
    ]
    if not rows:
        return blocks.say(f"{scope_name(scope)} has no {by.replace('_', ' ')} that I can rank.")
    ranked = sorted(rows, key=lambda row: key(row[1]), reverse=True)
    shown = rows[-MAX_ROWS:] if by in ("day", "month") else ranked[:MAX_ROWS]
    (first, figures), rest = ranked[0], len(rows) - len(shown)
    among = "" if scope == Scope() else f"For {scope_in_sentence(scope)}, "
    caveats = usage_text.caveats(usage.total, usage.quality, usage.unpriced_models)
    return blocks.answer(
        f"{among}{first} {won} {during(usage.period)}: {_figures(figures, order)}.",
        *map(blocks.section, usage_text.warnings(usage.quality)),
        *blocks.paragraph(
            [
                *(
                    f"{n}. {name}: {_figures(each, order)}"
                    for n, (name, each) in enumerate(shown, 1)
                ),
                f"…and {rest:,} more, which the CSV has" if rest else None,
            ]
        ),
        *blocks.context([*caveats, usage_text.basis(usage.quality)]),
        blocks.actions(export),
        is_simulated=usage_text.is_simulated(usage.quality),
    )


def send_csv(request: Request, scope: Scope, period: Period, by: str) -> Message:
    """Send the table to the caller alone, since a channel may have guests."""
    if by == "user":
        raise UserError(_NO_PEOPLE)
    usage = request.queries.breakdown(scope, period, [by])
    if usage.no_data:
        return no_data(usage.no_data)
    table, send = breakdown_csv(usage, 1), request.caller.send_file
    what = f"{scope_name(scope)} {during(usage.period)}, by {by.replace('_', ' ')}"
    name = f"gpuwaste-by-{by}-{usage.period.first_day}-to-{usage.period.last_day}.csv"
    missing = usage_text.missing_days(usage.missing_days) if usage.missing_days else None
    is_simulated = usage_text.is_simulated(usage.quality)
    notes = blocks.context([usage_text.SIMULATED if is_simulated else None, missing])
    if send and send(name, table):
        sent = f"{what}: I have sent you {fmt.count(len(usage.groups), 'row')} as a CSV file."
        return blocks.answer(sent, *notes, is_simulated=is_simulated)
    why = blocks.context([_NO_FILES if send else "`gpuwaste report --csv` prints a table in full."])
    return blocks.answer(f"{what}:", blocks.code(table), *notes, *why, is_simulated=is_simulated)


def _can_be_judged(figures: UsageSummary) -> bool:
    hours = figures.hours
    return hours.total - hours.unknown - hours.standby >= max(LEAST_GPU_HOURS, hours.total / 2)


def _figures(figures: UsageSummary, order: str) -> str:
    amounts, share = figures.amounts, figures.amounts.wasted_share
    if order == "energy":
        return "no power reading" if figures.kwh is None else f"{fmt.number(figures.kwh)} kWh"
    if share is None:
        return f"{amount(amounts.total, figures)}, with no reading of its use"
    total = (
        fmt.gpu_hours(figures.hours.total) if order == "hours" else amount(amounts.total, figures)
    )
    if order in ("waste", "worst"):
        return f"{amount(amounts.wasted, figures)} wasted of {total} ({fmt.percent(share)})"
    return f"{total}, of which {fmt.percent(share)} was wasted"
