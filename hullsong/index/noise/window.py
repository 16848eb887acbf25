"""The sound of a passage's window, and how much of it is the ship's.

Powers are in the decidecade bands from 10 Hz, and are NaN where a band has no value.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics import jomopans
from hullsong.acoustics import source_levels as method
from hullsong.acoustics.propagation import Waveguide
from hullsong.ais.geodesy import Floats
from hullsong.audio.levels import CENTRES_HZ
from hullsong.index.noise.departures import Propagation
from hullsong.index.noise.passing import Passing
from hullsong.index.noise.seconds import Seconds
from hullsong.index.noise.surroundings import Surroundings, class_power, predicted, received_power

# Which of two vessels is the louder hardly depends on the depths, so these do when none is known.
_ANY_WATERS = Waveguide(hydrophone_depth_m=40, water_depth_m=50)
_PREDICTIONS = 21


@dataclass
class Window:
    """Without calibration its powers are relative, and serve only to judge the passage."""

    passing: Passing
    surroundings: Surroundings
    propagation: Propagation | None

    @property
    def waveguide(self) -> Waveguide:
        return self.propagation.waveguide if self.propagation else _ANY_WATERS

    @cached_property
    def seconds(self) -> Seconds:
        return self.surroundings.block.seconds.during(*self.passing.window_s)

    @cached_property
    def background(self) -> Floats | None:
        return self.surroundings.background(self.passing)

    @cached_property
    def received(self) -> Floats:
        return method.known_mean(self._each_second[1])

    @cached_property
    def is_audible(self) -> NDArray[np.bool_]:
        """The bands that the audio reaches and the water carries."""
        cut_off_hz = self.propagation.waveguide.cut_off_hz if self.propagation else 0
        return np.isfinite(self.received) & (cut_off_hz <= CENTRES_HZ)

    @cached_property
    def expected(self) -> Floats:
        return class_power(self.passing.vessel, self.passing.speed_kn)

    @cached_property
    def radiated(self) -> Floats:
        time_s, power = self._each_second
        slant_m = np.hypot(self.passing.range_m(time_s), self.passing.hydrophone_depth_m)
        return method.radiated_power(power, slant_m) * self._share

    @property
    def source_depth_m(self) -> float:
        vessel, water_depth_m = self.passing.vessel, self.waveguide.water_depth_m
        return method.source_depth_m(vessel.draught_m, vessel.length_m, water_depth_m)

    @cached_property
    def source(self) -> Floats:
        return self._source_at(self.source_depth_m)

    @cached_property
    def source_at_6_m(self) -> Floats:
        return self._source_at(jomopans.SOURCE_DEPTH_M)

    @property
    def excess_db(self) -> float | None:
        """Over JOMOPANS-ECHO, in the bands that have a value."""
        has_value = np.isfinite(self.source_at_6_m)
        return method.summed_db(self.source_at_6_m[has_value] / self.expected[has_value].sum())

    def predicted(self, from_s: float, to_s: float) -> tuple[Floats, Floats]:
        """The mean power that would be received from this vessel, and from all the others."""
        passing, time_s = self.passing, np.linspace(from_s, to_s, _PREDICTIONS)
        own = predicted(passing.vessel, passing.speed_kn, passing.range_m(time_s), self.waveguide)
        others = self.surroundings.others(passing, self.waveguide, time_s)
        return own.mean(axis=0), others.mean(axis=0)

    def as_source(self, received: Floats) -> float:
        """The source power that this would have given, had it been received in the window."""
        return float(np.nansum(received * self.source / self.received))

    def _source_at(self, depth_m: float) -> Floats:
        time_s, power = self._each_second
        range_m = self.passing.range_m(time_s)
        return method.source_power(power, range_m, self.waveguide, depth_m) * self._share

    @cached_property
    def _each_second(self) -> tuple[Floats, Floats]:
        return received_power(self.seconds)

    @cached_property
    def _share(self) -> Floats:
        """With no background to go by, all of the sound is taken for the ship's."""
        share = 1 if self.background is None else method.ship_share(self.received, self.background)
        return np.where(self.is_audible, share, np.nan)
