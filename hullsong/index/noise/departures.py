"""Settle how sound travels in a block, from its seabed and the ships that passed close by."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hullsong.acoustics.propagation import Waveguide
from hullsong.acoustics.seabed import FARTHEST_START_DEPTHS, Departure, fit_seabeds
from hullsong.acoustics.source_levels import known_mean, source_depth_m
from hullsong.audio.levels import CENTRES_HZ
from hullsong.db.noise_store import REACH_S
from hullsong.index.noise.passing import Passing, load_passings
from hullsong.index.noise.surroundings import (
    BACKGROUND_REACH_S,
    Surroundings,
    predicted,
    received_power,
)

# The farthest usable range in water depths, where no ship, one ship or more have shown the seabed.
_FARTHEST_DEPTHS = 2.5, 8, 25
_FARTHEST_RATIO = 5
_LONGEST_DEPARTURE_S = 1800
_STEPS_PER_DOUBLING = 3
_LOWEST_HZ, _HIGHEST_HZ = 19, 1001
_CLEAR_RATIO = 4


@dataclass(frozen=True)
class Propagation:
    """`farthest_m` is the closest approach beyond which the seabed is too little known."""

    waveguide: Waveguide
    farthest_m: float
    fitted_angle_deg: float | None = None


def settle_propagation(surroundings: Surroundings) -> Propagation | None:
    """None without both depths.

    A seabed that was given is used whatever the fit, as a constant error spoils no comparison.
    """
    block = surroundings.block
    if (assumed := block.deployment.waveguide) is None:
        return None
    if not block.deployment.sensitivity:
        return Propagation(assumed, math.inf)
    departures = [
        _departure(surroundings, assumed, each)
        for each in load_passings(block, REACH_S - BACKGROUND_REACH_S)
        if each.slant_range_m <= FARTHEST_START_DEPTHS * assumed.water_depth_m
    ]
    fits = fit_seabeds(assumed, list(filter(None, departures)))
    # A vessel with no AIS can only make a sound seem to carry farther, so a tie goes to the softer.
    waveguide = fits[(len(fits) - 1) // 2] if fits else assumed
    fitted_angle_deg = waveguide.critical_angle_deg if fits else None
    if block.deployment.seabed:
        return Propagation(assumed, math.inf, fitted_angle_deg)
    depths = _FARTHEST_DEPTHS[min(len(fits), len(_FARTHEST_DEPTHS) - 1)]
    return Propagation(waveguide, depths * assumed.water_depth_m, fitted_angle_deg)


def _departure(
    surroundings: Surroundings, waveguide: Waveguide, passing: Passing
) -> Departure | None:
    """Only astern, because the hull shades the propeller from ahead."""
    steps, background = _steady_steps_s(passing), surroundings.background(passing)
    if not steps or background is None:
        return None
    heard = [received_power(surroundings.block.seconds.during(*step)) for step in steps]
    if not (heard := [(time_s, power) for time_s, power in heard if len(time_s)]):
        return None
    middle_s = np.array([time_s.mean() for time_s, _ in heard])
    power, range_m = np.array([known_mean(each) for _, each in heard]), passing.range_m(middle_s)
    own = predicted(passing.vessel, passing.speed_kn, range_m, waveguide)
    is_clear = own >= _CLEAR_RATIO * surroundings.others(passing, waveguide, middle_s)
    is_clear &= power >= _CLEAR_RATIO * background
    levels_db = 10 * np.log10(np.where(is_clear, power - background, np.nan))
    bands = (max(_LOWEST_HZ, waveguide.cut_off_hz) <= CENTRES_HZ) & (CENTRES_HZ <= _HIGHEST_HZ)
    vessel = passing.vessel
    depth_m = source_depth_m(vessel.draught_m, vessel.length_m, waveguide.water_depth_m)
    return Departure(depth_m, range_m, CENTRES_HZ[bands], levels_db[:, bands])


def _steady_steps_s(passing: Passing) -> list[tuple[float, float]]:
    """Cut its departure at equal ratios of range, for as long as it holds its course and speed."""
    time_s = passing.closest_s + np.arange(_LONGEST_DEPARTURE_S, dtype=np.float64)
    slant_m = np.hypot(np.maximum.accumulate(passing.range_m(time_s)), passing.hydrophone_depth_m)
    time_s = time_s[slant_m <= _FARTHEST_RATIO * slant_m[0]]
    steps = (_STEPS_PER_DOUBLING * np.log2(slant_m / slant_m[0])).astype(int)[: len(time_s)]
    bounds_s = [*time_s[np.unique(steps, return_index=True)[1]], *time_s[-1:] + 1]
    return [
        (from_s, to_s)
        for from_s, to_s in pairwise(bounds_s)
        if not passing.track_faults(passing.closest_s, to_s)
    ]
