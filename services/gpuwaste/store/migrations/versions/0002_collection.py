"""Hosts, fetched prices, and what collection remembers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "host",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("instance_id", sa.Text, index=True),
        sa.Column("facts", sa.Text, nullable=False),
        sa.Column("seen_ms", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "workload_software",
        sa.Column("host", sa.Text, primary_key=True),
        sa.Column("workload", sa.Text, primary_key=True),
        sa.Column("software", sa.Text, nullable=False),
        sa.Column("seen_ms", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "host_hour",
        sa.Column("host", sa.Text, primary_key=True),
        sa.Column("hour_ms", sa.BigInteger, primary_key=True),
        sa.Column("stored_on", sa.Date, nullable=False, index=True),
        sa.Column("minutes", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "market_price",
        sa.Column("instance_type", sa.Text, primary_key=True),
        sa.Column("location", sa.Text, primary_key=True),
        sa.Column("purchase", sa.Text, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("usd_per_hour", sa.Double, nullable=False),
    )
    op.create_table(
        "source_cursor",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("until_ms", sa.BigInteger, nullable=False),
        sa.Column("ran_ms", sa.BigInteger, nullable=False),
        sa.Column("failing_since_ms", sa.BigInteger),
    )
    op.create_table(
        "source_gap",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("start_ms", sa.BigInteger, primary_key=True),
        sa.Column("end_ms", sa.BigInteger, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("due_ms", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "agent_batch",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("is_set_aside", sa.Boolean, nullable=False),
    )
