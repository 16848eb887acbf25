"""Deployments, dated particulars, fuller reviews, flags on clips, and the derived tables.

The derived tables start empty. They are filled when the archive opens and finds no method named.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_PARTICULARS = {"name": sa.String, "type": sa.String, "length_m": sa.Double}


def upgrade() -> None:
    # No change is made in batch mode: that would drop a table, and every row that refers to it.
    _deployments()
    _particulars()
    _clips_and_reviews()
    _derived_tables()
    op.add_column("models", sa.Column("audio_fingerprint", sa.String()))
    op.create_index("ix_files_skip_reason", "files", ["skip_reason"])


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def _of_a_site(table: str, *columns: Any, key: list[str], **options: Any) -> None:
    op.create_table(
        table,
        sa.Column("site_id", sa.Integer(), nullable=False),
        *columns,
        sa.ForeignKeyConstraint(
            ["site_id"], ["sites.id"], name=f"fk_{table}_site_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"),
        **options,
    )


def _deployments() -> None:
    _of_a_site(
        "deployments",
        *_required(start_s=sa.Double),
        *_optional(lat=sa.Double, lon=sa.Double, depth_m=sa.Double),
        *_optional(sensitivity=sa.JSON, ais_kept_km=sa.Double),
        key=["site_id", "start_s"],
    )
    moved = "lat, lon, sensitivity, ais_kept_km"
    op.execute(
        f"INSERT INTO deployments (site_id, start_s, {moved}) SELECT id, -1e18, {moved} FROM sites"
    )
    for column in moved.split(", "):
        op.drop_column("sites", column)


def _particulars() -> None:
    _of_a_site(
        "particulars",
        *_required(mmsi=sa.Integer, day=sa.Integer, statements=sa.JSON),
        key=["site_id", "mmsi", "day"],
    )
    op.create_table(
        "vessel_names",
        *_required(name=sa.String),
        sa.PrimaryKeyConstraint("name", name="pk_vessel_names"),
    )
    op.execute("INSERT INTO vessel_names SELECT DISTINCT name FROM vessels WHERE name IS NOT NULL")
    op.drop_index("ix_contacts_range_km", "contacts")
    for column in _optional(**_PARTICULARS, draught_m=sa.Double):
        op.add_column("contacts", column)
    copied = ", ".join(_PARTICULARS)
    op.execute(
        f"UPDATE contacts SET ({copied}) = "
        f"(SELECT {copied} FROM vessels WHERE vessels.mmsi = contacts.mmsi)"
    )


def _clips_and_reviews() -> None:
    op.drop_index("ix_clips_review_id", "clips")
    op.drop_column("clips", "review_id")
    op.add_column("clips", sa.Column("flags", sa.JSON()))
    op.execute(
        "UPDATE clips SET flags = (SELECT flags FROM predictions WHERE clip_id = clips.id LIMIT 1)"
    )
    op.drop_column("predictions", "flags")
    op.drop_column("reviews", "has_vessel")
    for column in _optional(low_hz=sa.Double, high_hz=sa.Double, words=sa.JSON, part_of=sa.Integer):
        op.add_column("reviews", column)
    op.add_column(
        "reviews", sa.Column("present", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    op.create_index("ix_reviews_part_of", "reviews", ["part_of"])


def _derived_tables() -> None:
    op.create_table(
        "method", *_required(name=sa.String), sa.PrimaryKeyConstraint("name", name="pk_method")
    )
    _of_a_site(
        "outdated",
        *_required(id=sa.Integer, from_s=sa.Double, to_s=sa.Double, needs_join=sa.Boolean),
        key=["id"],
    )
    op.create_index("ix_outdated_site_id", "outdated", ["site_id"])
    _of_a_site(
        "passages",
        *_required(id=sa.Integer, mmsi=sa.Integer),
        *_optional(**_PARTICULARS, draught_m=sa.Double),
        *_required(start_s=sa.Double, closest_s=sa.Double, end_s=sa.Double),
        *_required(closest_km=sa.Double, bearing_deg=sa.Double, speed_kn=sa.Double),
        *_optional(course_deg=sa.Double),
        *_required(complete=sa.Boolean, simulated=sa.Boolean, clip_id=sa.Integer, clip_ids=sa.JSON),
        *_required(peak_level_db=sa.Double, level_unit=sa.String, reviewed_as=sa.JSON),
        *_optional(heard_as=sa.String, disagreeing_clip_ids=sa.JSON),
        key=["id"],
        sqlite_autoincrement=True,
    )
    op.create_index("ix_passages_span", "passages", ["site_id", "end_s", "start_s"])
    op.create_index("ix_passages_closest_s", "passages", ["closest_s"])
    op.create_index("ix_passages_heard_as", "passages", ["heard_as"])
    _of_a_site(
        "summaries",
        *_required(period_s=sa.Integer, start_s=sa.Double, effort_s=sa.Double),
        *_required(levels=sa.LargeBinary),
        key=["site_id", "period_s", "start_s"],
    )
    op.create_table(
        "column_blocks",
        sa.Column("number", sa.Integer(), nullable=False, autoincrement=False),
        *_required(revision=sa.String, is_stored=sa.Boolean),
        sa.PrimaryKeyConstraint("number", name="pk_column_blocks"),
    )
    op.create_table(
        "columns",
        *_required(name=sa.String, number=sa.Integer, data=sa.LargeBinary),
        sa.ForeignKeyConstraint(
            ["number"], ["column_blocks.number"], name="fk_columns_number", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("name", "number", name="pk_columns"),
    )
    op.create_index("ix_columns_number", "columns", ["number"])
