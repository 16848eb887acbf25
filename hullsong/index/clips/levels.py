"""Stored levels, calibrated by the site's sensitivity as it is now."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from hullsong.audio.levels import Decibels, band_name, band_number, total_db
from hullsong.audio.sensitivity import full_scale_db
from hullsong.db.tables import ClipRow, RecordingRow, SiteRow
from hullsong.records.results import Levels

_FLOAT = "<f4"
_PAGE = 10_000


def packed_levels(levels_dbfs: Decibels) -> bytes:
    return levels_dbfs.astype(_FLOAT).tobytes()


def calibrated_blocks(packed: Sequence[bytes], offsets_db: Decibels) -> Iterator[Decibels]:
    """In order, as one (clips, bands) for each run of clips that have the same bands."""
    for _, run in groupby(packed, len):
        alike = list(run)
        levels_dbfs = np.frombuffer(b"".join(alike), _FLOAT).reshape(len(alike), -1)
        yield levels_dbfs + offsets_db[: levels_dbfs.shape[1]]


def level_unit(site: SiteRow) -> str:
    return "dB re 1 µPa" if site.sensitivity else "dB re full scale"


def levels_of(packed: bytes, site: SiteRow) -> Levels:
    ((levels_db,),) = calibrated_blocks([packed], full_scale_db(site.sensitivity))
    return Levels(
        unit=level_unit(site),
        broadband_db=round(float(total_db(levels_db)), 2),
        bands_db={band_name(n): db for n, db in enumerate(levels_db[:-1].round(2).tolist())},
    )


def clip_levels_db(session: Session, clips: Select[Any], band_hz: float | None) -> dict[int, float]:
    """Broadband, or in the band that holds `band_hz`, for those clips that reach that high."""
    sites = session.execute(select(SiteRow.id, SiteRow.sensitivity))
    offsets_db = {site_id: full_scale_db(curve) for site_id, curve in sites}
    statement = (
        select(ClipRow.id, ClipRow.band_levels, RecordingRow.site_id)
        .join(RecordingRow)
        .where(ClipRow.id.in_(clips.correlate(None)))
    )
    found: dict[int, float] = {}
    for page in session.connection().execute(statement).partitions(_PAGE):
        for (site_id, _), alike in groupby(page, lambda row: (row[2], len(row[1]))):
            ids, packed, _ = zip(*alike, strict=True)
            (levels_db,) = calibrated_blocks(packed, offsets_db[site_id])
            if band_hz is None:
                found.update(zip(ids, total_db(levels_db).tolist(), strict=True))
            elif (band := band_number(band_hz)) < levels_db.shape[1] - 1:
                found.update(zip(ids, levels_db[:, band].tolist(), strict=True))
    return found
