"""A simulated harbour's band levels and AIS tracks, with no audio rendered and no log written."""

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.ais.traffic import Traffic, Waters
from hullsong.audio.levels import EDGES_HZ
from hullsong.datasets.simulator import ambient, ship_noise
from hullsong.datasets.simulator.render import FULL_SCALE_DB
from hullsong.datasets.simulator.schedule import EDGE_KM, SITE, Harbour, Voyage
from hullsong.index.clips.levels import BAND_COUNT
from hullsong.taxonomy.vessels import SMALL_CRAFT

_EVERY_S, _POINTS_A_BAND = 5, 4
_LOST_SHARE, _GPS_DEVIATION_KM = 0.08, 0.003
# Gaussian noise clips in most seconds once its level is this near full scale.
_CREST_DB = 11
_FADING_S = 90


def band_levels_db(harbour: Harbour, rate_hz: int, fading_db: float = 0) -> Floats:
    """(seconds, BAND_COUNT), from the simulator's densities and lines, with a second's scatter.

    `fading_db` makes each vessel's level wander by that much, which the simulator itself does not.
    """
    random = np.random.default_rng([harbour.seed, 3])
    edges_hz = EDGES_HZ[rate_hz / 2 >= EDGES_HZ]
    fine_hz = np.geomspace(edges_hz[0], edges_hz[-1], (len(edges_hz) - 1) * _POINTS_A_BAND + 1)
    hz, time_s = np.sqrt(fine_hz[1:] * fine_hz[:-1]), np.arange(0, harbour.duration_s, _EVERY_S)
    into_bands = _membership(hz, edges_hz) * np.diff(fine_hz)[:, None]
    weather, middle_s = harbour.weather, time_s + _EVERY_S / 2
    sea = ambient.wind_density(np.interp(middle_s, weather.time_s, weather.wind_m_s), hz)
    sea += ambient.rain_density(np.interp(middle_s, weather.time_s, weather.rain_mm_h), hz)
    power = (sea + ambient.steady_density(hz)) @ into_bands
    for voyage in harbour.voyages:
        rows = slice(*middle_s.searchsorted(voyage.inside(EDGE_KM)))
        if rows.start < rows.stop:
            own = _received(voyage, middle_s[rows], hz, into_bands, edges_hz)
            power[rows] += own * 10 ** (fading_db * _fading(own.shape, random) / 10)
    power = np.repeat(power.astype(np.float32), _EVERY_S, axis=0)
    widths_hz = np.diff(edges_hz).astype(np.float32)
    power *= random.standard_gamma(widths_hz, power.shape, np.float32) / widths_hz
    levels_db = np.full((len(power), BAND_COUNT), np.nan, np.float32)
    levels_db[:, : len(widths_hz)] = 10 * np.log10(power)
    levels_db[10 * np.log10(power.sum(axis=1)) > FULL_SCALE_DB - _CREST_DB] = np.nan
    return levels_db


def traffic_of(harbour: Harbour) -> Traffic:
    random, points = np.random.default_rng([harbour.seed, 4]), {}
    for voyage in (each for each in harbour.voyages if each.ais_on):
        every_s = 30 if voyage.hull.design.label == SMALL_CRAFT else 10
        time_s = _received_s(harbour, np.arange(*voyage.inside(EDGE_KM), every_s), random)
        error_km = random.normal(0, _GPS_DEVIATION_KM, (len(time_s), 2)) @ [1, 1j]
        lat, lon = SITE.from_plane(voyage.place_km(time_s) + error_km)
        motion = np.full((len(time_s), 2), [voyage.speed_kn, voyage.course_deg])
        if len(time_s):
            points[voyage.hull.vessel.mmsi] = np.column_stack([time_s, lat, lon, motion])
    heard_s = _received_s(harbour, np.arange(-120, harbour.duration_s + 120, 10.0), random)
    return Traffic.from_points(Waters(SITE), points, heard_s)


def _received_s(harbour: Harbour, time_s: Floats, random: np.random.Generator) -> Floats:
    in_gap = np.searchsorted(np.ravel(harbour.ais_gaps_s), time_s, "right") % 2 == 1
    is_on = (time_s >= -120) & (time_s < harbour.duration_s + 120) & ~in_gap
    return time_s[is_on & (random.random(len(time_s)) >= _LOST_SHARE)]


def _received(
    voyage: Voyage, time_s: Floats, hz: Floats, into_bands: Floats, edges_hz: Floats
) -> Floats:
    density = ship_noise.source_density(voyage, hz) * ship_noise.path_gain(voyage, time_s, hz)
    lines_hz, powers = ship_noise.source_lines(voyage)
    lines = powers * ship_noise.path_gain(voyage, time_s, lines_hz)
    return density @ into_bands + lines @ _membership(lines_hz, edges_hz)


def _membership(hz: Floats, edges_hz: Floats) -> Floats:
    return 1.0 * ((edges_hz[:-1] <= hz[:, None]) & (hz[:, None] < edges_hz[1:]))


def _fading(shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """Half of its variance is common to all bands. The rest differs from octave to octave."""
    place = np.arange(shape[0]) * _EVERY_S / _FADING_S
    knots = random.standard_normal((int(place[-1]) + 2, shape[1] // 3 + 3))
    knots = np.sqrt(0.5) * (knots[:, :1] + knots[:, 1 + (np.arange(shape[1]) + 2) // 3])
    before, angle = place.astype(int), (place % 1)[:, None] * np.pi / 2
    return knots[before] * np.cos(angle) + knots[before + 1] * np.sin(angle)
