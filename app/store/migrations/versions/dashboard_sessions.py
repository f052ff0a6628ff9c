"""The dashboard's sessions, so that signing out ends one for good."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    """Create the table `dashboard_sessions`."""
    op.create_table(
        "dashboard_sessions",
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_dashboard_sessions"),
    )
