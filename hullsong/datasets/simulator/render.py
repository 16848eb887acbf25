"""The pressure at the hydrophone, for any whole seconds of a harbour.

Randomness is keyed by the time, so a stretch sounds the same however it is cut.
"""

import numpy as np
import scipy.fft
import soxr

from hullsong.ais.geodesy import Floats
from hullsong.audio.sound import Samples, Sound
from hullsong.datasets.simulator import ambient, ship_noise
from hullsong.datasets.simulator.schedule import EDGE_KM, Harbour, Voyage
from hullsong.datasets.simulator.whale import render_upcalls

FULL_SCALE_DB = 170.0  # re 1 µPa
_LINE_RATE_HZ = 2_000


def render(harbour: Harbour, start_s: int, duration_s: int, rate_hz: int) -> Sound:
    """Synthesise a stretch of the harbour's sound. A sample of 1 stands for `FULL_SCALE_DB`."""
    frames_s, hz = _grid(start_s, duration_s, rate_hz)
    weather = harbour.weather
    swell = 1 + 0.15 * np.sin(0.8 * frames_s + 2 * np.sin(0.13 * frames_s))
    wind_m_s = np.interp(frames_s, weather.time_s, weather.wind_m_s) * swell
    sea = ambient.steady_density(hz) + ambient.wind_density(wind_m_s, hz)
    sea += ambient.rain_density(np.interp(frames_s, weather.time_s, weather.rain_mm_h), hz)
    pressure = _noise(sea, frames_s, (harbour.seed, 0))
    for number, voyage in enumerate(harbour.voyages, 1):
        arrives_s, leaves_s = voyage.inside(EDGE_KM)
        if arrives_s < start_s + duration_s and leaves_s > start_s:
            pressure += render_voyage(
                voyage, (harbour.seed, number), start_s, duration_s, rate_hz
            ).samples
    if harbour.upcalls:
        pressure += render_upcalls(harbour.upcalls, start_s, duration_s, rate_hz)
    return Sound((pressure / np.float32(10 ** (FULL_SCALE_DB / 20))).clip(-1, 1), rate_hz)


def render_voyage(
    voyage: Voyage, key: tuple[int, int], start_s: int, duration_s: int, rate_hz: int
) -> Sound:
    """Synthesise the sound of one ship alone, in µPa. `key` seeds its noise."""
    frames_s, hz = _grid(start_s, duration_s, rate_hz)
    source = ship_noise.source_density(voyage, hz).astype(np.float32)
    pressure = _noise(source * ship_noise.path_gain(voyage, frames_s, hz), frames_s, key)
    pressure *= ship_noise.cavitation_envelope(voyage, start_s + np.arange(len(pressure)) / rate_hz)
    # A second's margin on each side keeps the resampler's edges out of the result.
    lines = soxr.resample(_lines(voyage, start_s - 1, duration_s + 2), _LINE_RATE_HZ, rate_hz)
    return Sound(pressure + lines[rate_hz:][: len(pressure)], rate_hz)


def _grid(start_s: int, duration_s: int, rate_hz: int) -> tuple[Floats, Floats]:
    """Return the times of the frames and the frequencies of their bins.

    Frames last a second and overlap by half, so bins fall on whole hertz.
    """
    frames_s = np.arange(2 * start_s, 2 * (start_s + duration_s) + 1) / 2
    return frames_s, np.maximum(np.arange(rate_hz // 2 + 1.0), 3)


def _noise(density: Floats, frames_s: Floats, key: tuple[int, int]) -> Samples:
    """Gaussian noise whose spectrum follows `density`: (frames, bins a hertz apart)."""
    bins = density.shape[1]
    size = 2 * (bins - 1)
    white = np.stack(
        [
            np.random.default_rng([*key, round(2 * at_s)]).standard_normal(2 * bins, np.float32)
            for at_s in frames_s
        ]
    ).view(np.complex64)
    frames = scipy.fft.irfft(white * np.sqrt(density, dtype=np.float32)) * (size / 2)
    frames *= np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size)
    return (frames[:-1, size // 2 :] + frames[1:, : size // 2]).ravel()


def _lines(voyage: Voyage, start_s: int, duration_s: int) -> Samples:
    """Machinery lines, with their Doppler shift and a slow hunting of the engine's speed."""
    hz, power = ship_noise.source_lines(voyage)
    seconds_s = start_s + np.arange(duration_s + 1.0)
    amplitudes = np.sqrt(2 * power * ship_noise.path_gain(voyage, seconds_s, hz), dtype=np.float32)
    # Each row is a second, over which an amplitude changes evenly.
    within_s = np.arange(_LINE_RATE_HZ) / _LINE_RATE_HZ
    time_s, share = seconds_s[:-1, None] + within_s, within_s.astype(np.float32)
    delay_s = 1000 * abs(voyage.place_km(time_s)) / ship_noise.SOUND_SPEED_M_S
    sent_s = time_s - delay_s + 0.004 * np.sin(0.7 * time_s + voyage.hull.seed % 7)
    total = np.zeros(time_s.shape, np.float32)
    for number, (line_hz, amplitude) in enumerate(zip(hz, amplitudes.T[..., None], strict=True)):
        turns = line_hz * sent_s + 0.618 * number**2
        wave = np.sin(2 * np.pi * (turns - np.floor(turns)).astype(np.float32))
        total += (amplitude[:-1] + np.diff(amplitude, axis=0) * share) * wave
    return total.ravel()
