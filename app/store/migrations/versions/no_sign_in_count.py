"""Wrong passwords are counted for each address, in memory, and no longer for the whole study."""

from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    """Drop the study's two columns that counted attempts to sign in."""
    with op.batch_alter_table("study") as study:
        study.drop_column("sign_in_minute")
        study.drop_column("sign_in_attempts")
