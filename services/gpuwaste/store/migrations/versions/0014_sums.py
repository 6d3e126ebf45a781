"""What only saves time: recent hours' totals, priced days, the rules' outcomes and indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

MEASURES = """
    active_s idle_s parked_s stalled_s unknown_s utilization_sum effective_sm_activity_sum
    effective_power_sum effective_utilization_sum tensor_sum dram_sum memory_activity_sum
    power_share_sum draw_sum memory_used_sum temperature_sum utilization_s
    effective_sm_activity_s effective_power_s effective_utilization_s tensor_s dram_s
    memory_activity_s power_share_s draw_s memory_used_s temperature_s quiet_joules
    stalled_joules clock_reasons_s throttled_power_cap_s throttled_thermal_s
    throttled_hardware_s warm_s warm_quiet_s sm_peak tensor_peak dram_peak memory_activity_peak
    power_peak memory_used_peak memory_total_peak temperature_peak last_ms last_active_ms
    last_kernel_ms last_in_use_ms first_ms
"""


def upgrade() -> None:
    of_day = sa.ForeignKey("day_total.id", ondelete="CASCADE")
    op.create_table(
        "hour_total",
        sa.Column("day_total_id", sa.BigInteger, of_day, primary_key=True),
        sa.Column("hour_ms", sa.BigInteger, primary_key=True, index=True),
        sa.Column("gpu_ids", sa.Text, nullable=False),
        *(sa.Column(name, sa.Double) for name in MEASURES.split()),
    )
    op.create_index("day_total_by_workload", "day_total", ["workload", "day"])
    op.drop_index("ix_span_end_ms", "span")
    op.create_index("span_by_end", "span", ["end_ms", "start_ms", "gpu_id", "host"])
    op.create_index("span_by_host", "span", ["host", "end_ms"])
    op.create_table(
        "fleet_day",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("totals", sa.LargeBinary, nullable=False),
    )

    op.create_table(
        "subject_review",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("outcomes", sa.Text, nullable=False),
    )
