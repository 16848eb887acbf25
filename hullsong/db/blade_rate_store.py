"""The blade rates that have been measured in clips, to and from the database."""

from collections.abc import Mapping

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from hullsong.db.expressions import among
from hullsong.db.tables import BladeRateRow


def load_blade_rates(session: Session, clip_ids: list[int]) -> dict[int, float | None]:
    """By clip id. A clip that showed none has None, and one that was never measured is left out."""
    rows = select(BladeRateRow.clip_id, BladeRateRow.blade_rate_hz)
    found = session.connection().execute(rows.where(among(BladeRateRow.clip_id, clip_ids)))
    return {row.clip_id: row.blade_rate_hz for row in found}


def add_blade_rates(session: Session, rates_hz: Mapping[int, float | None]) -> None:
    if rows := [{"clip_id": clip_id, "blade_rate_hz": hz} for clip_id, hz in rates_hz.items()]:
        session.connection().execute(insert(BladeRateRow), rows)
