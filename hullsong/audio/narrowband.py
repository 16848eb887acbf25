"""A sonar analyst's two views: machinery lines (LOFAR), and the propeller's beat (DEMON)."""

import numpy as np
from scipy import ndimage, signal

from hullsong.audio.levels import Decibels
from hullsong.audio.sound import Sound

LOFAR_TOP_HZ, DEMON_TOP_HZ = 500, 150
_WINDOW_S = 4
_BACKGROUND_HZ = 10
# Cavitation is heard above the machinery and, at any distance, below this.
_CAVITATION_HZ = (500, 10_000)
_SLOWEST_BEAT_HZ, _CLEAR_BEAT_DB = 2, 8


def lofar(sound: Sound) -> tuple[Decibels, Decibels, Decibels]:
    """Frequencies, times, and (frequencies, times) of the level above the background."""
    rate_hz = min(sound.rate_hz, round(2.4 * LOFAR_TOP_HZ))
    samples = sound.levelled(1).resampled(rate_hz).samples
    size = min(len(samples) // 2, _WINDOW_S * rate_hz)
    hz, time_s, power = signal.spectrogram(samples, rate_hz, "hann", size, 7 * size // 8)
    background_db = _background_db(hz, power.mean(axis=1))
    kept = hz <= LOFAR_TOP_HZ
    return hz[kept], time_s, (_decibels(power) - background_db[:, None])[kept]


def demon(sound: Sound) -> tuple[Decibels, Decibels]:
    """Frequencies, and the level of the cavitation noise's envelope above its background."""
    sound = sound.levelled(1).resampled(min(sound.rate_hz, 2 * _CAVITATION_HZ[1]))
    low_hz = min(_CAVITATION_HZ[0], sound.rate_hz / 4)
    hiss = signal.sosfilt(
        signal.butter(6, low_hz, "highpass", fs=sound.rate_hz, output="sos"), sound.samples
    )
    envelope = Sound(np.abs(hiss).astype(np.float32), sound.rate_hz).centred
    samples = envelope.resampled(rate_hz := round(2.4 * DEMON_TOP_HZ)).samples
    size = min(len(samples), _WINDOW_S * rate_hz)
    hz, power = signal.welch(samples, rate_hz, nperseg=size, nfft=4 * size)
    kept = (hz >= 0.5) & (hz <= DEMON_TOP_HZ)
    return hz[kept], (_decibels(power) - _background_db(hz, power))[kept]


def strongest_beat_hz(hz: Decibels, excess_db: Decibels, duration_s: float) -> float | None:
    """Usually the blade rate. None unless it stands clear of what noise gives in that time."""
    excess_db = np.where(hz >= _SLOWEST_BEAT_HZ, excess_db, 0)
    is_clear = excess_db.max() >= _CLEAR_BEAT_DB * max(1, 30 / duration_s) ** 0.4
    return float(hz[excess_db.argmax()]) if is_clear else None


def _background_db(hz: Decibels, power: Decibels) -> Decibels:
    return ndimage.median_filter(_decibels(power), max(3, round(_BACKGROUND_HZ / hz[1])))


def _decibels(power: Decibels) -> Decibels:
    return 10 * np.log10(power + 1e-20)
