"""Vary a sound as if another recorder had caught the same source on another day."""

import numpy as np

from hullsong.audio.sound import Sound, to_frames
from hullsong.audio.spectra import filtered

_KNOTS_HZ = np.geomspace(5, 16_000, 12)
_FULL_RATE_HZ = 32_000
_SHORTEST_S = 4.0


def augment(sound: Sound, random: np.random.Generator) -> Sound:
    """Crop, detune, then vary the gain by band, the noise and the bandwidth.

    Front ends ignore overall gain, so only gain that differs between bands teaches anything.
    """
    samples = sound.levelled(1).samples
    if sound.duration_s > _SHORTEST_S and random.random() < 0.6:
        least_s = max(_SHORTEST_S, sound.duration_s / 3)
        count = to_frames(random.uniform(least_s, sound.duration_s), sound.rate_hz)
        samples = samples[random.integers(len(samples) - count + 1) :][:count]
    detuned = Sound(samples, round(sound.rate_hz * random.uniform(0.94, 1.06)))
    # Half of the narrow recordings get a full band of noise, so that width gives no class away.
    rate_hz = _FULL_RATE_HZ if random.random() < 0.5 else min(sound.rate_hz, _FULL_RATE_HZ)
    sound = filtered(detuned.resampled(rate_hz), _KNOTS_HZ, _colour_db(random, 0, 1)).levelled(1)
    if rate_hz > 1.1 * detuned.rate_hz or random.random() < 0.5:
        white = Sound(random.standard_normal(len(sound.samples), np.float32), rate_hz)
        noise = filtered(white, _KNOTS_HZ, _colour_db(random, -4.5, 1))
        sound = Sound(
            sound.samples + noise.levelled(10 ** (-random.uniform(8, 30) / 20)).samples, rate_hz
        )
    if random.random() < 0.2:
        sound = sound.resampled(min(rate_hz, int(random.choice([12_000, 16_000, 24_000]))))
    return sound


def _colour_db(
    random: np.random.Generator, slope_db: float, slope_deviation_db: float
) -> np.typing.NDArray[np.float64]:
    """Return a random gain at each of `_KNOTS_HZ`: a slope with ripples around it.

    The slope is in decibels per octave, and starts at 30 Hz.
    """
    octaves = np.log2(np.maximum(_KNOTS_HZ / 30, 1))
    return random.normal(slope_db, slope_deviation_db) * octaves + random.normal(
        0, 2.5, len(octaves)
    )
