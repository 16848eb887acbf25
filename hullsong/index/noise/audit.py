"""Compare the stored noise tables with what would be worked out now. Nothing is written."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from hullsong.acoustics.packing import STEP_DB
from hullsong.db import Session, noise_store
from hullsong.db.clip_store import Values
from hullsong.db.noise_store import BLOCK_S
from hullsong.db.site_store import Site
from hullsong.db.tables import SoundscapeRow
from hullsong.index.noise.soundscape import Soundscape
from hullsong.index.noise.update import measured_parts, rows_of

# Two machines may round a level to neighbouring steps.
_TOLERANCE_DB = 1.5 * STEP_DB
# It is read from the audio, which a check leaves alone.
_UNCHECKED = "blade_rate_hz"


def is_block_true(session: Session, site: Site, start_s: float) -> bool:
    for table, built in rows_of(measured_parts(session, site, start_s)).items():
        rows = noise_store.load_rows(session, table, site.id, start_s, start_s + BLOCK_S)
        stored = [row._asdict() for row in rows]
        if len(stored) != len(built):
            return False
        is_same = _is_same_soundscape if table is SoundscapeRow else _is_close
        if not all(map(is_same, stored, _in_stored_order(built))):
            return False
    return True


def _in_stored_order(rows: Sequence[Values]) -> list[Values]:
    return sorted(rows, key=lambda row: row.get("passage_id") or row.get("peak_s", row["start_s"]))


def _is_close(stored: Any, built: Any) -> bool:
    if isinstance(stored, dict):
        names = (stored.keys() | built.keys()) - {_UNCHECKED}
        return all(_is_close(stored.get(name), built.get(name)) for name in names)
    if isinstance(stored, float) and built is not None:
        return bool(abs(stored - built) <= _TOLERANCE_DB)
    return bool(stored == built)


def _is_same_soundscape(stored: Values, built: Values) -> bool:
    try:
        old, new = map(Soundscape.from_row, (stored, built))
    except (ValueError, IndexError, zlib.error):
        return False
    return _exact_parts(old) == _exact_parts(new) and all(
        np.allclose(*pair, rtol=0, atol=_TOLERANCE_DB, equal_nan=True)
        for pair in zip(_levels_db(old), _levels_db(new), strict=True)
    )


def _exact_parts(hour: Soundscape) -> tuple[object, ...]:
    counts = hour.states_s.tolist(), hour.histograms.counts.sum(axis=1).tolist()
    return hour.start_s, hour.end_s, hour.is_calibrated, counts, hour.densities_db.shape


def _levels_db(hour: Soundscape) -> tuple[Any, ...]:
    counts = hour.histograms.counts
    mean_db = counts @ hour.histograms.levels_db / np.maximum(counts.sum(axis=1), 1)
    return 10 * np.log10(np.maximum(hour.energy, 1e-30)), mean_db, hour.densities_db
