"""Visits, their assignments, calibrations and answers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    """Create the first tables, and the study's one row."""
    op.create_table(
        "study",
        *_required(sa.Integer, "id", "enrolments"),
        *_required(sa.JSON, "design"),
        sa.PrimaryKeyConstraint("id", name="pk_study"),
    )
    op.execute("INSERT INTO study (id, enrolments, design) VALUES (1, 0, '{}')")
    op.create_table(
        "visits",
        *_required(sa.Integer, "id", "screens", "screens_saved"),
        *_required(sa.String(16), "kind"),
        *_required(sa.Boolean, "turned_away"),
        *_required(sa.DateTime, "started_at", "seen_at"),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("completion_code", sa.Text),
        *_required(sa.Text, "token", "consent"),
        *_required(sa.JSON, "plan"),
        sa.PrimaryKeyConstraint("id", name="pk_visits"),
        sa.UniqueConstraint("token", name="uq_visits_token"),
    )
    _create_per_visit(
        "identities",
        [],
        *_required(sa.Text, "identity"),
        sa.UniqueConstraint("identity", name="uq_identities_identity"),
    )
    _create_per_visit("places", ["image"], *_required(sa.Text, "image"))
    _create_per_visit(
        "calibrations",
        ["key"],
        *_required(sa.Text, "key", "layout"),
        *_required(
            sa.Double, "px_per_mm", "viewing_distance_cm", "picture_width_px", "visual_angle_deg", "pixel_ratio"
        ),
        *_required(sa.Integer, "screen_width_px", "screen_height_px", "window_width_px", "window_height_px"),
        *_required(sa.DateTime, "saved_at"),
    )
    _create_per_visit(
        "answers",
        ["screen", "label"],
        *_required(sa.Integer, "screen"),
        *_required(sa.String(1), "label"),
        *_required(sa.String(16), "phase"),
        *_required(sa.Text, "image", "point"),
        *_required(sa.Double, "distance_m"),
        *_required(sa.Text, "typed", "unit", "method", "calibration"),
        *_required(sa.Integer, "response_ms", "screen_ms"),
        *_required(sa.DateTime, "saved_at"),
        sa.ForeignKeyConstraint(
            ["visit_id", "calibration"],
            ["calibrations.visit_id", "calibrations.key"],
            name="fk_answers_calibrations",
            ondelete="CASCADE",
        ),
    )


def _required(column_type: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, column_type, nullable=False, autoincrement=False) for name in names]


def _create_per_visit(table: str, key: list[str], *parts: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        *_required(sa.Integer, "visit_id"),
        *parts,
        sa.PrimaryKeyConstraint("visit_id", *key, name=f"pk_{table}"),
        sa.ForeignKeyConstraint(["visit_id"], ["visits.id"], name=f"fk_{table}_visits", ondelete="CASCADE"),
    )
