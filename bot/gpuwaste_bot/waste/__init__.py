"""`/gpu-waste`: what a team wastes, why, and what its GPUs are doing now."""

from gpuwaste_bot.request import Feature
from gpuwaste_bot.waste import buttons, handlers

FEATURE = Feature(
    commands={"/gpu-waste": handlers.gpu_waste},
    actions={buttons.SHARE: handlers.share, buttons.WHY: handlers.why_clicked},
)
