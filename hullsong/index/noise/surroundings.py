"""What else was to be heard while a ship passed: the background, and the other vessels in AIS."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hullsong.acoustics import jomopans
from hullsong.acoustics.propagation import Waveguide, propagation_loss_db
from hullsong.acoustics.source_levels import known_mean, quiet_power
from hullsong.ais.geodesy import Floats
from hullsong.ais.particulars import VesselHistory
from hullsong.ais.tracks import Run
from hullsong.audio.levels import CENTRES_HZ, Decibels
from hullsong.db.vessel_store import load_histories
from hullsong.index.noise.block import Block
from hullsong.index.noise.passing import Passing
from hullsong.index.noise.seconds import Seconds, power_of
from hullsong.taxonomy.vessels import Vessel

BACKGROUND_REACH_S = 3600
_STRETCH_S, _SHORTEST_STRETCH_S = 30, 10
# Quiet time is when the ship itself is at least this many times as far off as at its closest.
_QUIET_RANGE_RATIO = 4
_USUAL_LENGTH_M = {"bulker": 180, "container": 250, "tanker": 180, "recreational": 12}
_OTHER_LENGTH_M = 40


@dataclass
class Surroundings:
    """Powers are in the decidecade bands from 10 Hz, and NaN where the audio does not reach."""

    block: Block
    _histories: dict[int, VesselHistory] = field(default_factory=dict)

    def background(self, passing: Passing) -> Floats | None:
        """The quiet tenth of the time around it. None if there is no audio with the ship away."""
        middle_s, power = self._stretches
        reach_s = passing.closest_s - BACKGROUND_REACH_S, passing.closest_s + BACKGROUND_REACH_S
        rows = slice(*middle_s.searchsorted(np.add(reach_s, [_STRETCH_S / 2, -_STRETCH_S / 2])))
        is_away = passing.range_m(middle_s[rows]) >= _QUIET_RANGE_RATIO * passing.slant_range_m
        return quiet_power(power[rows][is_away]) if is_away.any() else None

    def others(self, passing: Passing, waveguide: Waveguide, time_s: Floats) -> Floats:
        """The power predicted from all other vessels under way: (times, bands)."""
        total = np.zeros((len(time_s), len(CENTRES_HZ)))
        heard = list(self._runs_heard(passing, time_s))
        if new := {mmsi for mmsi, _ in heard} - self._histories.keys():
            self._histories |= load_histories(self.block.session, self.block.site.id, new)
        for mmsi, then in heard:
            vessel, rows = self._histories[mmsi].at(passing.closest_s), self._is_heard(then, time_s)
            range_m = 1000 * then.range_km[rows]
            total[rows] += predicted(vessel, then.speed_kn[rows].mean(), range_m, waveguide)
        return total

    def _runs_heard(self, passing: Passing, time_s: Floats) -> Iterator[tuple[int, Run]]:
        if traffic := self.block.traffic:
            runs = traffic.runs_during(time_s, time_s + 1)
            for mmsi, run, _ in sorted(runs, key=lambda found: found[0]):
                if run is not passing.run and self._is_heard(then := run.at(time_s), time_s).any():
                    yield mmsi, then

    def _is_heard(self, then: Run, time_s: Floats) -> np.typing.NDArray[np.bool_]:
        """Tracks are sure to have been kept only within the clear radius."""
        return (
            (then.time_s == time_s) & then.is_moving & (then.range_km <= self.block.site.clear_km)
        )

    @cached_property
    def _stretches(self) -> tuple[Floats, Floats]:
        """The middle and the mean power of each half minute of the clock that has audio."""
        seconds = self.block.seconds
        first_s = np.ceil(seconds.start_s[0] / _STRETCH_S) * _STRETCH_S
        count = max(0, int((seconds.start_s[-1] + 1 - first_s) // _STRETCH_S))
        seconds = seconds.during(first_s, first_s + count * _STRETCH_S)
        has_audio = seconds.is_usable.reshape(count, _STRETCH_S).sum(axis=1) >= _SHORTEST_STRETCH_S
        bands_db = seconds.bands_db.reshape(count, _STRETCH_S, len(CENTRES_HZ))[has_audio]
        middle_s = seconds.start_s[::_STRETCH_S][has_audio] + _STRETCH_S / 2
        return middle_s, known_mean(_power(bands_db), axis=1)


def received_power(seconds: Seconds) -> tuple[Floats, Floats]:
    """The middle of each usable second, and its power: (seconds, bands)."""
    kept = seconds.is_usable
    return seconds.start_s[kept] + 0.5, _power(seconds.bands_db[kept])


def class_power(vessel: Vessel, speed_kn: float) -> Floats:
    """JOMOPANS-ECHO's source power. A vessel that gives no length is taken to have a usual one."""
    ship_class = jomopans.ship_class_of(vessel.type, speed_kn, vessel.length_m or 0)
    length_m = vessel.length_m or _USUAL_LENGTH_M.get(ship_class, _OTHER_LENGTH_M)
    return _power(jomopans.source_bands_db(ship_class, speed_kn, length_m))


def predicted(vessel: Vessel, speed_kn: float, range_m: Floats, waveguide: Waveguide) -> Floats:
    """The power that would be received from it: (ranges, bands)."""
    loss_db = propagation_loss_db(waveguide, jomopans.SOURCE_DEPTH_M, range_m, CENTRES_HZ)
    return class_power(vessel, speed_kn) * _power(-loss_db)


def _power(levels_db: Decibels) -> Floats:
    return np.asarray(power_of(levels_db.astype(float)), np.float64)
