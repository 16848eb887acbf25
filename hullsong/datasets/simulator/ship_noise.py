"""What a ship radiates, and what the sea does to it on the way."""

import numpy as np

from hullsong.ais.geodesy import Floats, direction
from hullsong.audio.levels import EDGES_HZ
from hullsong.datasets.simulator.fleet import SHAPE_KNOTS_HZ, Design
from hullsong.datasets.simulator.schedule import EDGE_KM, Voyage

SOUND_SPEED_M_S = 1490.0
HIGHEST_LINE_HZ = 850.0
WATER_DEPTH_M, HYDROPHONE_DEPTH_M = 80.0, 70.0
_REFERENCE_LENGTH_M = 91.44
_BOTTOM_LOSS_DB_KM = 0.7
_BOW_SHADOW_DB = 7.0
_WAVE_HEIGHT_M = 0.25
_LOWEST_MODE_HZ = 12.0
_SHAFT_BEAT = 0.3


def jomopans_echo_db(design: Design, speed_kn: float, length_m: float, hz: Floats) -> Floats:
    """Source spectrum in dB re 1 µPa² m²/Hz (MacGillivray and de Jong 2021)."""
    peak_hz = 480 / design.reference_kn
    level_db = (
        191 - 20 * np.log10(peak_hz) - 10 * np.log10((1 - hz / peak_hz) ** 2 + design.damping**2)
    )
    if design.hump_damping is not None:
        hump_hz = 600 / design.reference_kn
        resonance = (1 - (hz / hump_hz) ** 2) ** 2 + design.hump_damping**2
        hump_db = 208 - 40 * np.log10(hump_hz) + 10 * np.log10(hz / resonance)
        level_db = np.where(hz < 100, hump_db, level_db)
    return (
        level_db
        + 60 * np.log10(speed_kn / design.reference_kn)
        + 20 * np.log10(length_m / _REFERENCE_LENGTH_M)
    )


def source_density(voyage: Voyage, hz: Floats) -> Floats:
    """This hull's broadband spectrum, in µPa² m²/Hz."""
    hull = voyage.hull
    level_db = jomopans_echo_db(hull.design, voyage.speed_kn, hull.vessel.length_m or 0, hz)
    return 10 ** (
        (level_db + np.interp(np.log(hz), np.log(SHAPE_KNOTS_HZ), hull.departure_db)) / 10
    )


def shaft_rate_hz(voyage: Voyage) -> float:
    return voyage.hull.shaft_hz * voyage.speed_kn / voyage.hull.service_kn


def blade_rate_hz(voyage: Voyage) -> float:
    return shaft_rate_hz(voyage) * voyage.hull.blades


def source_lines(voyage: Voyage) -> tuple[Floats, Floats]:
    """Frequencies of the shaft, blade, engine and generator lines, and their powers in µPa² m²."""
    hull, shaft_hz = voyage.hull, shaft_rate_hz(voyage)
    # Direct-drive engines are two-strokes; geared ones fire every other turn.
    firing_hz = shaft_hz * hull.gear_ratio * hull.cylinders / (1 if hull.gear_ratio == 1 else 2)
    # Each series: its fundamental, its harmonics, and its mean excess over 1 Hz of broadband.
    series = (
        (shaft_hz, 3, 6),
        (blade_rate_hz(voyage), 7, 13),
        (firing_hz, 7, 12),
        (hull.generator_hz, 7, 7),
    )
    random = np.random.default_rng(hull.seed)
    hz: Floats = np.concatenate([base_hz * np.arange(1, count + 1) for base_hz, count, _ in series])
    excess_db = np.concatenate(
        [random.normal(random.normal(mean_db, 3), 5, count) for _, count, mean_db in series]
    )
    audible = (hz > 5) & (hz < HIGHEST_LINE_HZ)
    return hz[audible], source_density(voyage, hz[audible]) * 10 ** (excess_db[audible] / 10)


def source_bands_db(voyage: Voyage, rate_hz: int) -> Floats:
    """Its true source level in each decidecade band that lies below half the sample rate."""
    edges_hz = EDGES_HZ[: EDGES_HZ.searchsorted(rate_hz / 2, "right")]
    hz = np.linspace(edges_hz[:-1], edges_hz[1:], 9)
    modulation = 1 + voyage.hull.modulation_depth**2 * (1 + _SHAFT_BEAT**2) / 2
    broadband = modulation * source_density(voyage, hz).mean(axis=0) * np.diff(edges_hz)
    line_hz, line_powers = source_lines(voyage)
    return 10 * np.log10(broadband + np.histogram(line_hz, edges_hz, weights=line_powers)[0])


def cavitation_envelope(voyage: Voyage, time_s: Floats) -> Floats:
    """Return the gain that modulates the broadband noise at the blade rate.

    A weaker beat at the shaft rate is added, because no two blades are quite alike.
    """
    shaft_turns = time_s * shaft_rate_hz(voyage)
    angle = (2 * np.pi * (shaft_turns - np.floor(shaft_turns))).astype(np.float32)
    beat = np.cos(voyage.hull.blades * angle) + _SHAFT_BEAT * np.cos(angle)
    return 1 + voyage.hull.modulation_depth * beat


def path_gain(voyage: Voyage, time_s: Floats, hz: Floats) -> Floats:
    """Received power over source power, in 1/m²: (times, frequencies)."""
    place_km = voyage.place_km(time_s)
    range_km = abs(place_km)[:, None]
    depth_m, khz = voyage.hull.source_depth_m, hz.astype(np.float32) / 1000
    wavenumber = 2 * np.pi * 1000 * khz / SOUND_SPEED_M_S
    slant_m = np.hypot(1000 * range_km, HYDROPHONE_DEPTH_M).astype(np.float32)
    grazing = HYDROPHONE_DEPTH_M / slant_m

    # Lloyd's mirror: the direct path against its echo from a rough surface.
    coherence = np.exp(-2 * (wavenumber * _WAVE_HEIGHT_M * grazing) ** 2)
    mirror = (2 - 2 * coherence * np.cos(2 * depth_m * wavenumber * grazing)) / slant_m**2
    # Paths by the bottom spread as 15 log r. A shallow source hardly feeds them at low frequency.
    feed = (0.3 * depth_m * wavenumber) ** 2
    trapped = feed / (1 + feed) / (1 + (_LOWEST_MODE_HZ / (1000 * khz)) ** 4)
    multipath = 0.3 * trapped / (slant_m**1.5 * WATER_DEPTH_M**0.5)

    thorp_db_km = 0.11 * khz**2 / (1 + khz**2) + 44 * khz**2 / (4100 + khz**2)
    ahead = (-place_km / direction(np.array(voyage.course_deg))).real[:, None] / range_km
    loss_db = (thorp_db_km + _BOTTOM_LOSS_DB_KM) * slant_m / 1000
    loss_db += _BOW_SHADOW_DB * ahead.clip(0) ** 2
    # Ships fade out over the last 2 km, as if behind a headland.
    fade = ((EDGE_KM - range_km) / 2).clip(0, 1).astype(np.float32) ** 2
    return (mirror + multipath) * np.exp(-np.float32(np.log(10) / 10) * loss_db) * fade
