"""Find the passages of sound in a block that the vessels in AIS do not explain."""

import numpy as np

from hullsong.acoustics.lookout import Lookout, Surroundings, look_out
from hullsong.acoustics.octaves import STEP_S
from hullsong.acoustics.unexplained import Unexplained
from hullsong.ais.reckoning import visits_during
from hullsong.ais.traffic import Traffic
from hullsong.db.clip_store import Values
from hullsong.db.noise_store import REACH_S
from hullsong.db.vessel_store import load_histories
from hullsong.index.noise.block import Block
from hullsong.index.noise.soundscape import HOUR_S

# The fit takes in this much beyond the block, so that a passage at its edge is whole.
MARGIN_S = 3600


def unexplained_rows(block: Block) -> tuple[list[Values], list[Values]]:
    """Return the block's rows of `unexplained` and of `lookouts`."""
    if block.traffic is None:
        return [], []
    if not block.seconds.during(block.from_s - STEP_S, block.to_s + STEP_S).is_usable.any():
        return [], []
    seconds = block.seconds.during(block.from_s - MARGIN_S, block.to_s + MARGIN_S)
    is_calibrated = bool(block.deployment.sensitivity)
    # A clip that began in the deployment before may be in another unit.
    kept = seconds.is_usable & (seconds.is_calibrated == is_calibrated)
    surroundings = _surroundings(block, block.traffic)
    lookout = look_out(seconds.start_s[kept], seconds.bands_db[kept], is_calibrated, surroundings)
    if lookout is None:
        return [], []
    rows = [_passage_row(block, passage) for passage in lookout.passages]
    by_peak = {row["peak_s"]: row for row in rows if block.from_s <= row["peak_s"] < block.to_s}
    return list(by_peak.values()), _lookout_rows(block, lookout)


def _surroundings(block: Block, traffic: Traffic) -> Surroundings:
    visits = list(visits_during(traffic, block.from_s - REACH_S, block.to_s + REACH_S))
    histories = load_histories(block.session, block.site.id, {visit.mmsi for visit in visits})
    vessels = [histories[visit.mmsi].at(visit.closest_s) for visit in visits]
    kept_km, waveguide = block.deployment.ais_kept_km or 0, block.deployment.waveguide
    return Surroundings(traffic, list(zip(vessels, visits, strict=True)), kept_km, waveguide)


def _passage_row(block: Block, passage: Unexplained) -> Values:
    """Its figures are rounded, so that two machines store the same."""
    minute_s = passage.loudest_s // STEP_S * STEP_S
    broadband_db = block.seconds.during(minute_s, minute_s + STEP_S).broadband_db
    return {
        "site_id": block.site.id,
        "peak_s": passage.peak_s,
        "start_s": passage.start_s,
        "end_s": passage.end_s,
        "level_db": round(float(np.nanmedian(broadband_db)), 1),
        "excess_db": round(passage.excess_db, 1),
    }


def _lookout_rows(block: Block, lookout: Lookout) -> list[Values]:
    time_s, effort_s = lookout.minutes.time_s, lookout.minutes.effort_s
    is_inside, hours = (block.from_s <= time_s) & (time_s < block.to_s), time_s // HOUR_S
    return [
        {
            "site_id": block.site.id,
            "start_s": float(max(hour * HOUR_S, block.from_s)),
            "watched_s": float(effort_s[is_inside & (hours == hour)].sum()),
            "noticeable_s": float(
                effort_s[is_inside & (hours == hour) & lookout.is_noticeable].sum()
            ),
        }
        for hour in np.unique(hours[is_inside])
    ]
