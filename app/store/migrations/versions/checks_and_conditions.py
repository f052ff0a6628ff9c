"""Checks, closing questions, viewing conditions, and what the dashboard needs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    """Add two tables, and columns in place: rebuilding a table in SQLite would cascade to the answers."""
    for table, name, column_type, earlier in [
        ("study", "uid", sa.Text, ""),
        ("study", "paused", sa.Boolean, sa.false()),
        ("study", "sign_in_minute", sa.Integer, "0"),
        ("study", "sign_in_attempts", sa.Integer, "0"),
        ("visits", "understood", sa.Boolean, sa.true()),
        ("calibrations", "reason", sa.Text, "first"),
        ("calibrations", "card", sa.Boolean, sa.true()),
        ("calibrations", "blind_spot", sa.Text, "off"),
        ("calibrations", "blind_spot_mm", sa.JSON, "[]"),
        ("calibrations", "full_screen", sa.Boolean, sa.false()),
        ("calibrations", "screen_left_px", sa.Integer, "0"),
        ("calibrations", "screen_top_px", sa.Integer, "0"),
    ]:
        op.add_column(table, sa.Column(name, column_type, nullable=False, server_default=earlier))  # type: ignore[arg-type]
    op.add_column("answers", sa.Column("target_m", sa.Double))
    op.add_column("visits", sa.Column("released", sa.String(32)))
    op.execute("UPDATE visits SET released = 'turned away' WHERE turned_away")
    op.drop_column("visits", "turned_away")
    op.create_index("ix_visits_started_at", "visits", ["started_at"])

    tables: list[tuple[str, str, dict[str, Any]]] = [
        ("comprehension", "attempt", {"attempt": sa.Integer, "choice": sa.Text, "correct": sa.Boolean}),
        ("replies", "question", {"question": sa.Text, "reply": sa.Text}),
    ]
    for table, key, columns in tables:
        op.create_table(
            table,
            sa.Column("visit_id", sa.Integer, nullable=False),
            *(sa.Column(name, column_type, nullable=False) for name, column_type in columns.items()),
            sa.PrimaryKeyConstraint("visit_id", key, name=f"pk_{table}"),
            sa.ForeignKeyConstraint(["visit_id"], ["visits.id"], name=f"fk_{table}_visits", ondelete="CASCADE"),
        )
