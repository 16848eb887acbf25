"""Ambient noise, with no ship near, as power spectral densities in µPa²/Hz."""

import numpy as np

from hullsong.ais.geodesy import Floats


def steady_density(hz: Floats) -> Floats:
    """Turbulence and distant shipping, from the usual fits to Wenz's curves."""
    khz = hz / 1000
    turbulence_db = 17 - 30 * np.log10(khz)
    shipping_db = 40 + 26 * np.log10(khz) - 60 * np.log10(khz + 0.03)
    return 10 ** (turbulence_db / 10) + 10 ** (shipping_db / 10)


def wind_density(wind_m_s: Floats, hz: Floats) -> Floats:
    """Wind noise, from the usual fit to Wenz's curves. The shape is (winds, frequencies)."""
    khz = hz / 1000
    shape_db = 44 + 20 * np.log10(khz) - 40 * np.log10(khz + 0.4)
    return np.outer(10 ** (0.75 * np.sqrt(wind_m_s)), 10 ** (shape_db / 10))


def rain_density(rain_mm_h: Floats, hz: Floats) -> Floats:
    """Rain noise: a broad hiss that grows with the rate of rain, and drizzle's 15 kHz peak.

    The shape is (rates, frequencies).
    """
    khz = hz / 1000
    hiss = 10**4.25 * (khz / 5) ** -0.6 / (1 + (0.7 / khz) ** 3)
    peak = 10**5.0 * np.exp(-((np.log(khz / 15) / 0.3) ** 2))
    return np.outer(rain_mm_h**1.54, hiss) + np.outer(np.minimum(rain_mm_h, 3), peak)
