"""The levels of each second, the sea around a hydrophone, and what is derived from them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def _owner(name: str, table: str) -> sa.Column[int]:
    key = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer(), key, primary_key=True, nullable=False)


def _columns(kind: Any, names: str, *, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind(), nullable=nullable) for name in names.split()]


def _by_site_and_time(table: str, time: str, *columns: sa.Column[Any]) -> None:
    key: sa.Column[float] = sa.Column(time, sa.Double(), primary_key=True)
    op.create_table(table, _owner("site_id", "sites"), key, *columns)


def upgrade() -> None:
    op.add_column("deployments", sa.Column("water_depth_m", sa.Double()))
    op.add_column("deployments", sa.Column("seabed", sa.String()))
    for table, name in (("recordings", "lacks_levels"), ("outdated", "only_labels")):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.execute(
        sa.table("recordings", sa.column("lacks_levels")).update().values(lacks_levels=sa.true())
    )
    op.create_index("ix_recordings_lacks_levels", "recordings", ["lacks_levels"])
    op.create_table(
        "clip_levels",
        _owner("clip_id", "clips"),
        *_columns(sa.LargeBinary, "seconds spans spectra"),
    )
    op.create_table(
        "blade_rates", _owner("clip_id", "clips"), sa.Column("blade_rate_hz", sa.Double())
    )
    levels = "source_level_db radiated_noise_level_db excess_db source_depth_m fitted_angle_deg"
    op.create_table(
        "source_levels",
        _owner("passage_id", "passages"),
        *_columns(sa.Boolean, "usable"),
        *_columns(sa.JSON, "reasons"),
        *_columns(sa.Double, f"{levels} blade_rate_hz", nullable=True),
        *_columns(sa.JSON, "source_bands_db excess_bands_db"),
    )
    _by_site_and_time("outdated_noise", "start_s")
    _by_site_and_time(
        "soundscapes",
        "start_s",
        *_columns(sa.Double, "end_s"),
        *_columns(sa.LargeBinary, "totals histograms spectra"),
    )
    _by_site_and_time(
        "unexplained", "peak_s", *_columns(sa.Double, "start_s end_s level_db excess_db")
    )
    _by_site_and_time("lookouts", "start_s", *_columns(sa.Double, "watched_s noticeable_s"))
