"""Stored levels, calibrated by the site's sensitivity as it is now."""

from typing import Any

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from hullsong.audio.levels import Decibels, band_name, band_number, broadband_db
from hullsong.audio.sensitivity import full_scale_db
from hullsong.db.tables import ClipRow, RecordingRow, SiteRow
from hullsong.index.results import Levels

_FLOAT = "<f4"


def packed_levels(levels_dbfs: Decibels) -> bytes:
    return levels_dbfs.astype(_FLOAT).tobytes()


def calibrated(packed: bytes, offsets_db: Decibels) -> Decibels:
    levels_dbfs = np.frombuffer(packed, _FLOAT)
    return levels_dbfs + offsets_db[: len(levels_dbfs)]


def level_unit(site: SiteRow) -> str:
    return "dB re 1 µPa" if site.sensitivity else "dB re full scale"


def levels_of(packed: bytes, site: SiteRow) -> Levels:
    levels_db = calibrated(packed, full_scale_db(site.sensitivity))
    return Levels(
        unit=level_unit(site),
        broadband_db=round(broadband_db(levels_db), 2),
        bands_db={band_name(n): db for n, db in enumerate(levels_db[:-1].round(2).tolist())},
    )


def clip_levels_db(session: Session, clips: Select[Any], band_hz: float | None) -> dict[int, float]:
    """Broadband, or in the band that holds `band_hz`, for those clips that reach that high."""
    sites = session.execute(select(SiteRow.id, SiteRow.sensitivity))
    offsets_db = {site_id: full_scale_db(curve) for site_id, curve in sites}
    rows = session.execute(
        select(ClipRow.id, ClipRow.band_levels, RecordingRow.site_id)
        .join(RecordingRow)
        .where(ClipRow.id.in_(clips))
    )
    spectra = ((id_, calibrated(packed, offsets_db[site])) for id_, packed, site in rows)
    if band_hz is None:
        return {clip_id: broadband_db(levels_db) for clip_id, levels_db in spectra}
    band = band_number(band_hz)
    return {id_: float(levels_db[band]) for id_, levels_db in spectra if band < len(levels_db) - 1}
