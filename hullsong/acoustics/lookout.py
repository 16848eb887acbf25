"""Keep a lookout for hidden vessels in a stretch of levels, wherever AIS can vouch for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.expected import Listener, clock_lag_s
from hullsong.acoustics.mixture import power_of
from hullsong.acoustics.octaves import STEP_S, Minutes, in_minutes
from hullsong.acoustics.propagation import Waveguide
from hullsong.acoustics.straight_runs import Fit
from hullsong.acoustics.unexplained import (
    Unexplained,
    is_noticeable,
    rough_fit,
    unexplained_in,
    with_passages,
)
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats
from hullsong.ais.reckoning import Visit
from hullsong.ais.tracks import Run
from hullsong.ais.traffic import NEAR_KM, Traffic
from hullsong.audio.levels import Decibels
from hullsong.taxonomy.vessels import Vessel

# The fit corrects the loss, so a guess at a coastal sea will do.
_ASSUMED_WAVEGUIDE = Waveguide(hydrophone_depth_m=40, water_depth_m=50)
_FEWEST_MINUTES = 6
_CLOCK_TRIES, _HARMLESS_LAG_S = 4, 30
# A peak needs levels on both sides of it, within this time.
_FLANK_S = 1200
# A vessel that is too far off to be in the tracks makes a wide peak, even at this speed.
_FASTEST_KN, _WIDTHS_A_PASSAGE = 30, 3
# Without calibration, this many known vessels must come near to set the scale.
_FEWEST_TO_SCALE = 3


@dataclass(frozen=True)
class Surroundings:
    """What is known of the waters around a hydrophone. The tracks are complete to `kept_km`."""

    traffic: Traffic
    visits: Sequence[tuple[Vessel, Visit]]
    kept_km: float
    waveguide: Waveguide | None = None

    def is_known(self, time_s: Floats) -> NDArray[np.bool_]:
        """Tell in which minutes AIS was received, and placed each of its vessels that was near."""
        is_known = self.traffic.is_alive(time_s - STEP_S / 2, time_s + STEP_S / 2)
        for _, visit in self.visits:
            is_known &= ~visit.is_unheard_within(self.traffic.waters.clear_km, time_s)
        return is_known

    def vessels_at(self, time_s: Floats) -> list[tuple[Vessel, Run]]:
        """Those that are ever under way inside the tracks' radius, or just outside it."""
        tracks = ((vessel, visit.at(time_s)) for vessel, visit in self.visits)
        return [each for each in tracks if _nearest_km(each[1]) < 1.15 * self.kept_km]


@dataclass(frozen=True)
class Lookout:
    """The minutes that were watched, in which of them a vessel would have shown, and what did."""

    minutes: Minutes
    is_noticeable: NDArray[np.bool_]
    passages: list[Unexplained]


def look_out(
    start_s: Floats, bands_db: Decibels, is_calibrated: bool, surroundings: Surroundings
) -> Lookout | None:
    """`bands_db` is (seconds, decidecade bands). None if no minute has both levels and AIS."""
    numbers, minute_of = np.unique(start_s // STEP_S, return_inverse=True)
    is_known = surroundings.is_known((numbers + 0.5) * STEP_S)[minute_of]
    if (minutes := in_minutes(start_s[is_known], bands_db[is_known])) is None:
        return None
    if len(minutes.time_s) < _FEWEST_MINUTES:
        return Lookout(minutes, np.zeros(len(minutes.time_s), bool), [])
    vessels = surroundings.vessels_at(minutes.time_s)
    listener = Listener(minutes, surroundings.waveguide or _ASSUMED_WAVEGUIDE)
    if not is_calibrated:
        listener = replace(listener, offset_db=_offset_db(listener, vessels))
    fit = with_passages(_in_step_with_ais(listener, surroundings))
    near_count = sum(_nearest_km(track) <= NEAR_KM for _, track in vessels)
    has_scale = is_calibrated or near_count >= _FEWEST_TO_SCALE
    passages = [each for each in unexplained_in(fit) if _is_certain(each, minutes, surroundings)]
    passages.sort(key=lambda each: each.run.peak_s)
    return Lookout(minutes, is_noticeable(fit) & has_scale, passages)


def _in_step_with_ais(listener: Listener, surroundings: Surroundings) -> Fit:
    """A clock that has drifted would part each vessel from its sound, so the tracks are moved."""
    time_s = listener.minutes.time_s
    for _ in range(_CLOCK_TRIES):
        fit = rough_fit(listener, listener.sources(surroundings.vessels_at(time_s)))
        if abs(lag_s := clock_lag_s(fit.mixture.sea_weights)) < _HARMLESS_LAG_S:
            break
        time_s = time_s + lag_s
    return fit


def _nearest_km(track: Run) -> float:
    return float(track.range_km[track.is_moving].min(initial=np.inf))


def _offset_db(listener: Listener, vessels: Sequence[tuple[Vessel, Run]]) -> float:
    """Guess the calibration from the minutes in which the known vessels should be loudest."""
    levels_db = listener.minutes.levels_db
    if not vessels:
        return 0.0
    expected_db = 10 * np.log10(sum(power_of(listener.received_db(*each)[0]) for each in vessels))
    loudness_db = expected_db.mean(axis=0)
    is_loud = loudness_db >= max(np.percentile(loudness_db, 75), loudness_db.max() - 30)
    return float(np.nanmedian((levels_db - expected_db)[:, is_loud]))


def _is_certain(passage: Unexplained, minutes: Minutes, surroundings: Surroundings) -> bool:
    """Whether it was heard to rise and fall, and no vessel that AIS missed could have made it."""
    peak_s, width_s = passage.run.peak_s, passage.run.width_s
    lags_s = (minutes.time_s - peak_s)[abs(minutes.time_s - peak_s) <= _FLANK_S]
    has_flanks = (lags_s < -STEP_S).any() and (lags_s > STEP_S).any()
    far_s = surroundings.kept_km / (_FASTEST_KN * KM_PER_S_PER_KNOT)
    is_near = width_s < far_s and passage.end_s - passage.start_s < _WIDTHS_A_PASSAGE * far_s
    around_s = peak_s + max(STEP_S, width_s / 2) * np.linspace(-1, 1, 17)
    return bool(has_flanks and is_near and surroundings.is_known(around_s).all())
