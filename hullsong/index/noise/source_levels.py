"""Measure the source levels of the passages that come closest in a block."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics import jomopans
from hullsong.acoustics import source_levels as method
from hullsong.acoustics.propagation import Waveguide
from hullsong.acoustics.seabed import SeabedFit
from hullsong.ais.geodesy import Floats
from hullsong.audio.levels import CENTRES_HZ, band_name
from hullsong.db import blade_rate_store
from hullsong.db.clip_store import Values
from hullsong.errors import HullsongError
from hullsong.index.clips.describe import read_sound
from hullsong.index.noise import reasons
from hullsong.index.noise.block import Block
from hullsong.index.noise.departures import settle_seabed
from hullsong.index.noise.passing import Passing, load_passings
from hullsong.index.noise.seconds import Seconds
from hullsong.index.noise.surroundings import Surroundings, class_power, predicted, received_power

# Which of two vessels is the louder hardly depends on the depths, so these do when none is known.
_ANY_WATERS = Waveguide(hydrophone_depth_m=40, water_depth_m=50)
_WITHIN_6_DB = 10**-0.6
_PREDICTIONS = 21
# The bands with a value must be this many, and hold this share of the power of its class.
_FEWEST_BANDS, _LEAST_SHARE = 5, 2 / 3
# Closer than this, the range along the surface is no guide to the slant range.
_NEAREST_WITHOUT_DEPTH_M = 200


def source_level_rows(block: Block) -> list[Values]:
    if not (passings := load_passings(block)):
        return []
    surroundings = Surroundings(block)
    seabed = settle_seabed(surroundings)
    rates_hz = blade_rate_store.load_blade_rates(block.session, [p.clip_id for p in passings])
    return [
        _Measure(each, surroundings, seabed).row(rates_hz.get(each.clip_id)) for each in passings
    ]


def measure_blade_rates(block: Block) -> None:
    """Store those that the block's passages lack. A clip that cannot be read is left for later."""
    clip_ids = sorted({each.clip_id for each in load_passings(block)})
    known, found = blade_rate_store.load_blade_rates(block.session, clip_ids), {}
    for clip_id in (each for each in clip_ids if each not in known):
        from hullsong.audio import narrowband  # Brings in SciPy's filters.

        with suppress(HullsongError, OSError):
            sound = read_sound(block.session, clip_id)
            beat_hz = narrowband.strongest_beat_hz(*narrowband.demon(sound), sound.duration_s)
            found[clip_id] = beat_hz and round(beat_hz, 2)
    blade_rate_store.add_blade_rates(block.session, found)


@dataclass
class _Measure:
    """One passage's window. Powers are in the decidecade bands, and NaN where there is no value."""

    passing: Passing
    surroundings: Surroundings
    seabed: SeabedFit | None

    def row(self, beat_hz: float | None) -> Values:
        faults = self._faults()
        return {
            "passage_id": self.passing.passage_id,
            "usable": not faults,
            "reasons": faults,
            "radiated_noise_level_db": self._radiated_db(),
            "blade_rate_hz": beat_hz if beat_hz and self._is_loudest_in_clip() else None,
            **self._source_fields(),
        }

    def _faults(self) -> list[str]:
        passing, (from_s, to_s) = self.passing, self.passing.window_s
        faults = {
            reasons.NO_SEABED: self.seabed and passing.closest_m > self.seabed.farthest_m,
            reasons.TOO_CLOSE: self.seabed
            and passing.slant_range_m < (passing.vessel.length_m or 0) / 2,
            reasons.OTHER_VESSEL: self._is_masked(),
            reasons.NO_BACKGROUND: self._is_audible.any() and self._background is None,
            reasons.TOO_QUIET: self._window.is_usable.any() and self._is_too_quiet(),
        }
        return [
            *reasons.deployment_faults(self.surroundings.block.deployment),
            *reasons.audio_faults(self._window, math.ceil(to_s) - math.ceil(from_s)),
            *passing.track_faults(from_s, to_s),
            *(reason for reason, applies in faults.items() if applies),
        ]

    def _radiated_db(self) -> float | None:
        passing, (time_s, power) = self.passing, self._received
        if not passing.hydrophone_depth_m and passing.closest_m < _NEAREST_WITHOUT_DEPTH_M:
            return None
        slant_m = np.hypot(passing.range_m(time_s), passing.hydrophone_depth_m)
        return method.summed_db(method.radiated_power(power, slant_m) * self._calibrated_share)

    def _source_fields(self) -> Values:
        vessel, depth_m = self.passing.vessel, None
        source = at_6_m = np.full(len(CENTRES_HZ), np.nan)
        if self.seabed and np.isfinite(self._calibrated_share).any():
            water_depth_m = self._waveguide.water_depth_m
            depth_m = method.source_depth_m(vessel.draught_m, vessel.length_m, water_depth_m)
            source = self._source_power(depth_m)
            at_6_m = self._source_power(jomopans.SOURCE_DEPTH_M) if vessel.length_m else at_6_m
        expected = class_power(vessel, self.passing.speed_kn)
        return {
            "source_level_db": method.summed_db(source),
            "excess_db": method.summed_db(at_6_m / (expected[np.isfinite(at_6_m)].sum() or 1)),
            "source_depth_m": depth_m and round(depth_m, 2),
            "source_bands_db": _by_band_db(source),
            "excess_bands_db": _by_band_db(at_6_m / expected),
        }

    def _source_power(self, depth_m: float) -> Floats:
        time_s, power = self._received
        source = method.source_power(power, self.passing.range_m(time_s), self._waveguide, depth_m)
        return source * self._calibrated_share

    def _is_masked(self) -> bool:
        """Judged on the shipping bands if there is no audio to say which bands count."""
        own, others = self._predicted(*self.passing.window_s)
        bands = self._is_audible if self._is_audible.any() else slice(None)
        return bool(others[bands].sum() >= _WITHIN_6_DB * own[bands].sum())

    def _is_too_quiet(self) -> bool:
        expected = class_power(self.passing.vessel, self.passing.speed_kn)
        has_value = np.isfinite(self._share)
        is_enough = expected[has_value].sum() >= _LEAST_SHARE * expected[self._is_audible].sum()
        return has_value.sum() < _FEWEST_BANDS or not is_enough

    def _is_loudest_in_clip(self) -> bool:
        """Otherwise the clip's beat may be another vessel's. Cavitation is heard above 500 Hz."""
        seconds = self.surroundings.block.seconds
        time_s = seconds.start_s[seconds.clip_ids == self.passing.clip_id]
        own, others = self._predicted(*time_s[[0, -1]] if len(time_s) else self.passing.window_s)
        bands = (CENTRES_HZ >= 500) & (CENTRES_HZ <= 10_000)
        return bool(own[bands].sum() > others[bands].sum())

    def _predicted(self, from_s: float, to_s: float) -> tuple[Floats, Floats]:
        """The mean power from this vessel, and from all the others."""
        passing, time_s = self.passing, np.linspace(from_s, to_s, _PREDICTIONS)
        own = predicted(passing.vessel, passing.speed_kn, passing.range_m(time_s), self._waveguide)
        others = self.surroundings.others(passing, self._waveguide, time_s)
        return own.mean(axis=0), others.mean(axis=0)

    @property
    def _waveguide(self) -> Waveguide:
        return self.seabed.waveguide if self.seabed else _ANY_WATERS

    @cached_property
    def _window(self) -> Seconds:
        return self.surroundings.block.seconds.during(*self.passing.window_s)

    @cached_property
    def _received(self) -> tuple[Floats, Floats]:
        return received_power(self._window)

    @cached_property
    def _background(self) -> Floats | None:
        return self.surroundings.background(self.passing)

    @cached_property
    def _is_audible(self) -> NDArray[np.bool_]:
        """The bands that the audio reaches and the water carries."""
        cut_off_hz = self.seabed.waveguide.cut_off_hz if self.seabed else 0
        return np.isfinite(self._received[1]).any(axis=0) & (cut_off_hz <= CENTRES_HZ)

    @cached_property
    def _share(self) -> Floats:
        """How much of each band is the ship's. With no background to go by, all of it is."""
        share = np.ones(len(CENTRES_HZ))
        if self._background is not None:
            share = method.ship_share(method.known_mean(self._received[1]), self._background)
        return np.where(self._is_audible, share, np.nan)

    @property
    def _calibrated_share(self) -> Floats:
        return self._share * (1 if self.surroundings.block.deployment.sensitivity else np.nan)


def _by_band_db(power: Floats) -> dict[str, float]:
    return {
        band_name(band): round(10 * math.log10(power[band]), 2)
        for band in np.flatnonzero(np.isfinite(power)).tolist()
    }
