"""From the band levels that a passing ship gave at a hydrophone to those at its source.

Powers are mean squares in decidecade bands from 10 Hz, and are NaN where a band has no value.
"""

import math

import numpy as np

from hullsong.acoustics.jomopans import SOURCE_DEPTH_M
from hullsong.acoustics.propagation import Waveguide, propagation_loss_db
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats
from hullsong.audio.levels import CENTRES_HZ

_HALF_ANGLE_RAD = math.radians(30)
_HALF_WINDOW_LIMITS_S = 5, 1200
_LEAST_DB, _CLEAN_DB = 3, 10
_QUIET_SHARE = 0.1
_DEPTH_PER_DRAUGHT = 0.7
_DRAUGHT_PER_ROOT_LENGTH = 0.55
# A draught this many times more or less than is usual for the length is taken for a mistake.
_ODD_DRAUGHT_RATIO = 5


def half_window_s(slant_range_m: float, speed_kn: float) -> float:
    """How long a ship takes from its closest approach to 30° beyond (ISO 17208-1)."""
    speed_m_s = 1000 * KM_PER_S_PER_KNOT * max(speed_kn, 0.1)
    half_s = slant_range_m * math.tan(_HALF_ANGLE_RAD) / speed_m_s
    return float(np.clip(half_s, *_HALF_WINDOW_LIMITS_S))


def source_depth_m(draught_m: float | None, length_m: float | None, water_depth_m: float) -> float:
    """0.7 of the draught (ISO 17208-2), or of the draught that is usual for the length."""
    if length_m:
        usual_m = _DRAUGHT_PER_ROOT_LENGTH * math.sqrt(length_m)
        if not draught_m or max(draught_m / usual_m, usual_m / draught_m) > _ODD_DRAUGHT_RATIO:
            draught_m = usual_m
    depth_m = _DEPTH_PER_DRAUGHT * draught_m if draught_m else SOURCE_DEPTH_M
    return min(depth_m, _DEPTH_PER_DRAUGHT * water_depth_m)


def known_mean(values: Floats, axis: int = 0) -> Floats:
    """Leaves out NaN, and is NaN where there is nothing else."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis, dtype=float) / np.isfinite(values).sum(axis=axis)


def quiet_power(power: Floats) -> Floats:
    """The power that a tenth of the stretches are below, from (stretches, bands)."""
    ranks = (_QUIET_SHARE * np.isfinite(power).sum(axis=0)).astype(int)
    return np.sort(power, axis=0)[ranks, np.arange(power.shape[1])]


def ship_share(received: Floats, background: Floats) -> Floats:
    """The share of each band that is the ship's: none under 3 dB above, and all over 10 dB."""
    above_db = 10 * np.log10(received / background)
    share = np.where(above_db > _CLEAN_DB, 1, 1 - background / received)
    return np.where(above_db >= _LEAST_DB, share, np.nan)


def radiated_power(received: Floats, slant_range_m: Floats) -> Floats:
    """From (seconds, bands), as if the sound had spread in a sphere."""
    return known_mean(received * slant_range_m[:, None] ** 2)


def source_power(received: Floats, range_m: Floats, waveguide: Waveguide, depth_m: float) -> Floats:
    """From (seconds, bands), for a point source at that depth."""
    hz = CENTRES_HZ[: received.shape[1]]
    return known_mean(received * 10 ** (propagation_loss_db(waveguide, depth_m, range_m, hz) / 10))


def summed_db(power: Floats) -> float | None:
    """Of the bands that have a value."""
    has_value = np.isfinite(power)
    return round(10 * math.log10(power[has_value].sum()), 2) if has_value.any() else None
