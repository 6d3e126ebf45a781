"""Renders the picture that `why` offers: each GPU's state over time, with its power."""

from gpuwaste import formatting as fmt
from gpuwaste.clock import from_ms
from gpuwaste.periods import Period
from gpuwaste.queries import Scope
from gpuwaste.usage.reports.timelines import GpuTimelines
from gpuwaste_bot.pictures.block import picture_block
from gpuwaste_bot.ui import blocks, usage_text
from gpuwaste_bot.ui.blocks import Message
from gpuwaste_quizzes.charts import GpuStates, GpuStrip

_MAX_NAME = 40


def states_picture(timelines: GpuTimelines, scope: Scope, period: Period) -> Message:
    start, end = timelines.start_ms, timelines.end_ms
    first, middle, last = (
        f"{from_ms(ms).astimezone(period.zone):%b %d, %H:%M}"
        for ms in (start, (start + end) // 2, end)
    )
    rows = [
        GpuStrip.model_validate(
            {
                "name": fmt.name(gpu.name)[-_MAX_NAME:],
                "states": [None if state is None else state.label for state in gpu.states],
                "watts": [None if each is None else round(each) for each in gpu.readings["power"]],
            }
        )
        for gpu in timelines.gpus
    ]
    picture = GpuStates(
        title=f"Each GPU's state and power{' (simulated)' if timelines.is_simulated else ''}",
        times=(first, middle, last),
        top_w=max(watts or 0 for row in rows for watts in row.watts),
        gpus=rows,
    )
    more = f"These wasted most, and {timelines.gpus_left_out:,} more are left out."
    notes = [
        f"Times are in {period.zone.key}. A blank has no telemetry.",
        more if timelines.gpus_left_out else None,
    ]
    return blocks.answer(
        f"This is what {usage_text.scope_in_sentence(scope)} did {usage_text.during(period)}, "
        "GPU by GPU.",
        picture_block(picture),
        *blocks.context(notes),
        is_simulated=timelines.is_simulated,
    )
