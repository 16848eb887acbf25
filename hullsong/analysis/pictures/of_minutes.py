"""A site's last minutes, from the stored levels of each second. No audio file is read."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from PIL import Image

from hullsong.acoustics.measuring import ClipSeconds, State
from hullsong.ais.geodesy import Floats
from hullsong.analysis.pictures import RECENT_S
from hullsong.audio.levels import NOMINAL_HZ
from hullsong.db import Session, clip_store
from hullsong.db.level_store import load_clip_levels
from hullsong.db.site_store import load_sites, site_named
from hullsong.errors import NotFoundError

# The shades span at least this much, so that a steady sea does not look eventful.
_LEAST_RANGE_DB, _MOST_RANGE_DB = 25, 55


def minutes_picture(session: Session, site_name: str, end_s: float) -> bytes:
    """Each pixel is a second of a decidecade band. A second without audio is transparent."""
    if (site := site_named(load_sites(session).values(), site_name)) is None:
        raise NotFoundError(f"There is no site {site_name[:80]!r}: see the archive's status.")
    during = clip_store.overlapping(site.id, end_s - RECENT_S, end_s)
    levels_db = _levels_db(load_clip_levels(session, during, with_spectra=False), end_s - RECENT_S)
    image = Image.fromarray(matplotlib.colormaps["magma"](_shades(levels_db)[::-1], bytes=True))
    image.save(content := io.BytesIO(), "PNG", compress_level=3)
    return content.getvalue()


def _levels_db(clips: Sequence[Any], from_s: float) -> Floats:
    """(bands, seconds). A gap is NaN and silence is -inf. The lowest channel covers the others."""
    levels_db, top = np.full((len(NOMINAL_HZ), RECENT_S), np.nan), 1
    for clip in sorted((c for c in clips if c.seconds), key=lambda c: (-c.channel, c.start_s)):
        seconds = ClipSeconds.unpacked(clip.seconds)
        bands_db = np.where(seconds.states == State.SILENT, -np.inf, seconds.bands_dbfs.T)[:-1]
        # Both ends are rounded, so that clips which meet leave no gap between them.
        first, end = (round(clip.start_s - from_s + at_s) for at_s in (0, clip.duration_s))
        columns = np.arange(max(first, 0), min(end, RECENT_S))
        own = np.minimum(columns - first, bands_db.shape[1] - 1)
        levels_db[: len(bands_db), columns] = bands_db[:, own]
        top = max(top, len(bands_db))
    return levels_db[:top]


def _shades(levels_db: Floats) -> Floats:
    heard_db = levels_db[np.isfinite(levels_db)]
    low_db, high_db = np.percentile(heard_db, [2, 99.9]) if len(heard_db) else (0, 0)
    low_db = max(low_db, high_db - _MOST_RANGE_DB)
    return np.clip((levels_db - low_db) / max(high_db - low_db, _LEAST_RANGE_DB), 0, 1)
