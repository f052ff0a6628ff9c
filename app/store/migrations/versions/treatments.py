"""Treatments, and timed exposure."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    """Whatever is already stored has no treatment, and was not timed."""
    for table in ("places", "answers"):
        op.add_column(table, sa.Column("treatment", sa.Text, nullable=False, server_default=""))
    op.add_column("answers", sa.Column("exposure_ms", sa.Double))
    op.add_column("answers", sa.Column("mistimed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "looks",
        sa.Column("visit_id", sa.Integer, nullable=False),
        sa.Column("screen", sa.Integer, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("saved_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("visit_id", "screen", "key", name="pk_looks"),
        sa.ForeignKeyConstraint(["visit_id"], ["visits.id"], name="fk_looks_visits", ondelete="CASCADE"),
    )
