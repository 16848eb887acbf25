"""What a vessel, or the sea alone, is expected to sound like, and how it may depart from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from hullsong.acoustics.jomopans import SOURCE_DEPTH_M, ship_class_of, source_bands_db
from hullsong.acoustics.mixture import SILENT_DB, Source, power_of
from hullsong.acoustics.octaves import STEP_S, Minutes
from hullsong.acoustics.propagation import Waveguide, propagation_loss_db
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats, direction
from hullsong.ais.tracks import Run
from hullsong.taxonomy.vessels import Vessel

_UNKNOWN_LENGTH_M = 40.0
# Slower than this, a vessel's machinery drowns its propeller.
_SLOWEST_KN = 4.0
# The time of a fit grows faster than the count of its sources.
_MOST_VESSELS = 70

# These are standard deviations. The first two make up the scatter of ships about JOMOPANS-ECHO.
_HULL_DB, _HULL_BAND_DB = 6.0, 3.0
_PER_DECADE_DB, _FORE_AND_AFT_DB, _PER_DECADE_OF_SPEED_DB = 2.5, 1.0, 25.0
_ANTENNA_LAG_S, _CLOCK_LAG_S = 8.0, 30.0
_SEA_DB, _SEA_STRETCH_DB, _SEA_ASPECT_DB = 8.0, 3.0, 2.0
_BACKGROUND_DB, _BACKGROUND_BAND_DB = 8.0, 2.0
_CROWD_DB, _CROWD_S = 2.0, 1200
_NEGLIGIBLE_DB = 0.5
# The loss may be wrong by a different amount over each stretch between these ranges.
_STRETCHES_KM = np.array([0.1, 0.3, 0.6, 1, 2, 3, 4.5, 6, 8, 10, 11, 12, 14, 30])
SEA_TERMS = len(_STRETCHES_KM) + 4
# A known vessel's kind is the number of these ranges that it lies beyond.
_KINDS_KM = np.array([0.6, 1.5, 3, 5, 9.5])


class Kind(IntEnum):
    """The other kinds of source, each of which has errors of its own."""

    BACKGROUND = len(_KINDS_KM) + 1
    RAIN = BACKGROUND + 1
    HIDDEN_NEAR = RAIN + 1
    HIDDEN_FAR = HIDDEN_NEAR + 1


@dataclass(frozen=True)
class _Background:
    kind: Kind
    # The shape of its octave levels, at `_BACKGROUND_HZ`.
    spectrum_db: tuple[float, ...]
    # By how much it may wander, in dB, for each time scale in seconds.
    wander_db: dict[int, float]


_BACKGROUND_HZ = (31.5, 125, 500, 1000, 4000)
_SHIPPING = _Background(Kind.BACKGROUND, (0, 0, -12, -18, -32), {3600: 3.0})
_WIND = _Background(Kind.BACKGROUND, (-25, -10, 0, 0, -3), {3600: 3.0, 720: 1.0})
_RAIN = _Background(Kind.RAIN, (-40, -25, -8, -2, 0), {480: 8.0})
# If no octave lies above this, showers are not heard, and would only soak up hidden vessels.
_LOWEST_RAIN_HZ = 400
# The rain's place among the sources.
RAIN_SOURCE = 0


@dataclass(frozen=True)
class Listener:
    """A hydrophone, and the minutes in which it has levels."""

    minutes: Minutes
    waveguide: Waveguide
    # Added to a level in dB re 1 µPa, this gives one in the unit of `minutes`.
    offset_db: float = 0.0

    def sources(self, vessels: Sequence[tuple[Vessel, Run]]) -> list[Source]:
        """Rain, wind, distant shipping and then the vessels. Their runs have a row a minute."""
        known = [self._vessel(*each) for each in vessels]
        if len(known) > _MOST_VESSELS:
            known.sort(key=lambda source: -source.expected_db.mean(axis=0).max())
            known[_MOST_VESSELS:] = [_as_one(known[_MOST_VESSELS:], self.minutes.time_s)]
        rain = _RAIN if self.minutes.hz[-1] > _LOWEST_RAIN_HZ else replace(_RAIN, wander_db={})
        return [*map(self._background, (rain, _WIND, _SHIPPING)), *known]

    def _vessel(self, vessel: Vessel, track: Run) -> Source:
        range_km, ahead, closing = _geometry(track)
        shapes_db = np.array(
            [
                _PER_DECADE_DB * np.log10(range_km / range_km.min()),
                _FORE_AND_AFT_DB * ahead,
                _ANTENNA_LAG_S * closing,
                _PER_DECADE_OF_SPEED_DB * np.log10(_speeds_kn(track) / _usual_kn(track)),
            ]
        )
        expected_db, sea_shapes_db = self.received_db(vessel, track)
        matters = abs(shapes_db * track.is_moving).max(axis=1) > _NEGLIGIBLE_DB
        shapes_db = np.vstack([np.full(len(range_km), _HULL_DB), shapes_db[matters]])
        kinds = _KINDS_KM.searchsorted(range_km)
        return Source(expected_db, shapes_db, _HULL_BAND_DB, sea_shapes_db, kinds)

    def received_db(self, vessel: Vessel, track: Run) -> tuple[Floats, Floats]:
        """Its class's level at the hydrophone, and the ways in which the sea may change that."""
        length_m, speed_kn = vessel.length_m or _UNKNOWN_LENGTH_M, _usual_kn(track)
        bands_db = source_bands_db(
            ship_class_of(vessel.type, speed_kn, length_m), speed_kn, length_m
        )
        source_db = 10 * np.log10(power_of(bands_db[self.minutes.bands]).sum(axis=1))
        # A hull draws about a twentieth of its length.
        depth_m = min(0.7 * (vessel.draught_m or length_m / 20), 2 * SOURCE_DEPTH_M)
        range_km, ahead, closing = _geometry(track)
        loss_db = propagation_loss_db(self.waveguide, depth_m, 1000 * range_km, self.minutes.hz).T
        speed_db = 60 * np.log10(_speeds_kn(track) / speed_kn)
        levels_db = source_db[:, None] + speed_db - loss_db + self.offset_db
        return np.where(track.is_moving, levels_db, SILENT_DB), _sea(range_km, ahead, closing)

    def _background(self, background: _Background) -> Source:
        """It is expected to lie a little below the quietest minutes."""
        time_s, hz = self.minutes.time_s, self.minutes.hz
        quiet_db = np.nanpercentile(self.minutes.levels_db, 3, axis=1)
        levels_db = np.interp(np.log(hz), np.log(_BACKGROUND_HZ), background.spectrum_db)
        levels_db += (quiet_db - levels_db).min() - 3
        wanders_db = (db * _tents(time_s, every_s) for every_s, db in background.wander_db.items())
        return Source(
            np.repeat(levels_db[:, None], len(time_s), axis=1),
            np.vstack([np.full(len(time_s), _BACKGROUND_DB), *wanders_db]),
            _BACKGROUND_BAND_DB,
            np.zeros((SEA_TERMS, len(time_s))),
            np.full(len(time_s), background.kind),
        )


def clock_lag_s(sea_weights: Floats) -> float:
    """How far the recorder's clock seems to be behind that of AIS, if that is not far."""
    return float(_CLOCK_LAG_S * sea_weights[:, -1].mean())


def _as_one(vessels: Sequence[Source], time_s: Floats) -> Source:
    """A crowd's level wanders as one vessel after another is the loudest in it."""
    powers = power_of(np.array([each.expected_db for each in vessels]))
    shares = powers.mean(axis=1) / powers.mean(axis=1).sum(axis=0)
    return Source(
        10 * np.log10(powers.sum(axis=0)),
        np.vstack([np.full(len(time_s), _HULL_DB), _CROWD_DB * _tents(time_s, _CROWD_S)]),
        _HULL_BAND_DB,
        np.einsum("vs,vts->ts", shares, [each.sea_shapes_db for each in vessels]),
        np.full(len(time_s), len(_KINDS_KM)),
    )


def _speeds_kn(track: Run) -> Floats:
    return track.speed_kn.clip(_SLOWEST_KN)


def _usual_kn(track: Run) -> float:
    """Its speed where it is nearest while under way."""
    return float(_speeds_kn(track)[np.where(track.is_moving, track.range_km, np.inf).argmin()])


def _geometry(track: Run) -> tuple[Floats, Floats, Floats]:
    """The range; the cosine of the angle off the bow; and the rise in level, in dB a second."""
    km_per_s = track.speed_kn * KM_PER_S_PER_KNOT
    # The median of the minute of closest approach is the level a quarter of a minute from it.
    range_km = np.hypot(track.range_km, (km_per_s * STEP_S / 4).clip(0.02))
    ahead = np.nan_to_num((-track.place_km * direction(track.course_deg).conj()).real) / range_km
    return range_km, ahead, 15 / np.log(10) * ahead * km_per_s / range_km


def _sea(range_km: Floats, ahead: Floats, closing: Floats) -> Floats:
    """Errors that all vessels share: in the level, the loss, the directivity and the clock."""
    edges = np.log(_STRETCHES_KM)[:, None]
    stretches = ((np.log(range_km) - edges[:-1]) / np.diff(edges, axis=0)).clip(0, 1)
    # The loss at 2 km is left to the first term.
    stretches -= _STRETCHES_KM[1:, None] <= 2
    aspects = np.cos(np.arange(1, 4)[:, None] * np.arccos(ahead.clip(-1, 1)))
    level = np.full(len(range_km), _SEA_DB)
    return np.vstack(
        [level, _SEA_STRETCH_DB * stretches, _SEA_ASPECT_DB * aspects, _CLOCK_LAG_S * closing]
    )


def _tents(time_s: Floats, every_s: int) -> Floats:
    """The weights of straight-line interpolation between knots: (knots, times)."""
    knots = np.unique([time_s // every_s, time_s // every_s + 1])
    return (1 - abs(time_s / every_s - knots[:, None])).clip(0)
