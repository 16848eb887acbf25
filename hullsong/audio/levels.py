"""How loud a clip is."""

import numpy as np
import scipy.fft

from hullsong.audio.sound import Sound

# Above most flow noise and below most rain and shrimp.
SHIPPING_BAND_HZ = (40, 1000)
_FLOOR_DB = -200.0


def shipping_level_dbfs(sound: Sound) -> float:
    """Mean-square level in the band where ships are loudest, relative to full scale."""
    low_hz, high_hz = SHIPPING_BAND_HZ
    samples = sound.centred().samples
    seconds = samples[: len(samples) - len(samples) % sound.rate_hz]
    # One-second frames put each bin at a whole number of hertz.
    frames = seconds.reshape(-1, sound.rate_hz) if len(seconds) else samples[None]
    window = np.hanning(frames.shape[1]).astype(np.float32)
    band = scipy.fft.rfft(frames * window, sound.rate_hz)[:, low_hz:high_hz].astype(np.complex128)
    power = 2 * np.square(np.abs(band)).sum(axis=1).mean() / (sound.rate_hz * window @ window)
    return max(_FLOOR_DB, 10 * float(np.log10(power + 1e-30)))
