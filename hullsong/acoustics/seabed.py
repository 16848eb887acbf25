"""Find a seabed's critical angle from how the sound of ships falls off as they sail away.

Close by, the direct path is the strongest, and it does not depend on the seabed. Farther off only
trapped sound is left. So a ship that is heard at both shows how much is trapped, however loud.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hullsong.acoustics.jomopans import SOURCE_DEPTH_M
from hullsong.acoustics.propagation import Waveguide, propagation_loss_db
from hullsong.acoustics.source_levels import known_mean
from hullsong.ais.geodesy import Floats

# In water depths. A ship that stays farther off is never heard by the direct path.
FARTHEST_START_DEPTHS = 6
_ANGLES_RAD = np.append(0, np.geomspace(0.04, 0.8, 48))
_LEAST_RANGE_RATIO, _FEWEST_BANDS = 3, 4
# A departure that fits no angle better than this holds some other sound.
_WORST_MISFIT_DB = 3.0
# The assumed seabed stands unless its misfit is this many times the best one.
_CLEARLY_WORSE = 1.15
_TYPICAL_DEPTHS, _TYPICAL_HZ = 10, 125.0


@dataclass(frozen=True)
class Departure:
    """A ship's received levels at growing ranges, from its closest approach on."""

    source_depth_m: float
    range_m: Floats
    hz: Floats
    levels_db: Floats  # (ranges, frequencies), and NaN where something else may have been heard.


def fit_seabeds(assumed: Waveguide, departures: Sequence[Departure]) -> list[Waveguide]:
    """One for each ship that was heard from close by to several times as far, the softest first."""
    lasting = filter(None, (_in_bands_that_last(assumed, each) for each in departures))
    fits = filter(None, (_best_fit(assumed, each) for each in lasting))
    return sorted(fits, key=lambda fit: fit.critical_angle_rad)


def fitted_change_db(given: Waveguide, fitted_angle_deg: float) -> float:
    """How much higher the fitted angle would put a typical ship's source level, some way off."""
    fitted = replace(given, fitted_angle_rad=float(np.radians(fitted_angle_deg)))
    range_m, hz = np.array([_TYPICAL_DEPTHS * given.water_depth_m]), np.array([_TYPICAL_HZ])
    new_db, old_db = (propagation_loss_db(w, SOURCE_DEPTH_M, range_m, hz) for w in (fitted, given))
    return (new_db - old_db).item()


def _best_fit(assumed: Waveguide, departure: Departure) -> Waveguide | None:
    rivals = [replace(assumed, fitted_angle_rad=angle_rad) for angle_rad in _ANGLES_RAD.tolist()]
    misfits_db = np.array([_misfit_db(rival, departure) for rival in rivals])
    if misfits_db.min() > _WORST_MISFIT_DB:
        return None
    is_refuted = _misfit_db(assumed, departure) > _CLEARLY_WORSE * misfits_db.min()
    return rivals[misfits_db.argmin()] if is_refuted else assumed


def _in_bands_that_last(waveguide: Waveguide, departure: Departure) -> Departure | None:
    """Keep the bands that have a level both close by and several times as far off."""
    slant_m = waveguide.slant_range_m(departure.range_m)[:, None]
    is_heard = np.isfinite(departure.levels_db)
    nearest_m = np.where(is_heard, slant_m, np.inf).min(axis=0, initial=np.inf)
    farthest_m = np.where(is_heard, slant_m, 0).max(axis=0, initial=0)
    lasts = farthest_m >= _LEAST_RANGE_RATIO * nearest_m
    lasts &= nearest_m <= FARTHEST_START_DEPTHS * waveguide.water_depth_m
    if not (is_heard[:, lasts].sum(axis=1) >= _FEWEST_BANDS).any():
        return None
    return replace(departure, hz=departure.hz[lasts], levels_db=departure.levels_db[:, lasts])


def _misfit_db(waveguide: Waveguide, departure: Departure) -> float:
    """How much the source level seems to change with range, as a root mean square."""
    sources_db = departure.levels_db + propagation_loss_db(
        waveguide, departure.source_depth_m, departure.range_m, departure.hz
    )
    return float(np.sqrt(np.nanmean((sources_db - known_mean(sources_db)) ** 2)))
