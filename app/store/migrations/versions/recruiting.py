"""The recruiter's listing and submissions, and the ledger of payments."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    """Create the tables `challenges`, `listing` and `payments`, and add the columns that recruiting needs."""
    op.add_column("study", sa.Column("drafting_since", sa.DateTime))
    op.add_column("study", sa.Column("fetched_at", sa.DateTime))
    op.add_column("identities", sa.Column("submission", sa.Text))
    _create("challenges", ["word"], word=sa.Text)
    _create(
        "listing",
        ["platform"],
        platform=sa.Text,
        id=sa.Text,
        block_id=sa.Text,
        reward_cents=sa.Integer,
        codes=sa.JSON,
        stopped=sa.Boolean,
    )
    _create(
        "payments",
        ["submission", "number"],
        submission=sa.Text,
        number=sa.Integer,
        cents=sa.Integer,
        bonus_total_cents=sa.Integer,
        state=sa.String(16),
        reference=sa.Text,
        made_at=sa.DateTime,
    )


def _create(table: str, key: list[str], **columns: Any) -> None:
    op.create_table(
        table,
        *(sa.Column(name, column_type, nullable=False, autoincrement=False) for name, column_type in columns.items()),
        sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"),
    )
