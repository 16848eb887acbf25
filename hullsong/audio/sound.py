"""A stretch of one channel, in memory."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from hullsong.lazy import lazy

Samples = NDArray[np.float32]
LOW_BAND_RATE_HZ = 4_000
# No model hears above 14 kHz, for which the first rate is just enough. Up to the second,
# resampling would cost more than it saves.
WIDE_BAND_RATE_HZ, _HIGHEST_KEPT_RATE_HZ = 30_000, 48_000


def to_frames(seconds: float, rate_hz: float) -> int:
    return round(seconds * rate_hz)


@dataclass(frozen=True)
class Sound:
    """What several front ends derive from it is worked out once, so leave its samples alone."""

    samples: Samples
    rate_hz: int

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    @lazy
    def centred(self) -> "Sound":
        """Without its constant offset, which can be a hundred times the signal."""
        return Sound(self.samples - self.samples.mean(), self.rate_hz)

    @lazy
    def deviation(self) -> float:
        samples = self.centred.samples
        return float(np.sqrt(samples @ samples / len(samples)))

    def levelled(self, rms: float) -> "Sound":
        """Centred and scaled, so that neither offset nor gain matters. Silence stays silent."""
        return Sound(self.centred.samples * self._gain_to(rms), self.rate_hz)

    @lazy
    def wide_band(self) -> "Sound":
        """What the models hear, once centred. Audio at a high rate is decimated only here."""
        if self.rate_hz <= _HIGHEST_KEPT_RATE_HZ:
            return self.centred
        return self.centred.resampled(WIDE_BAND_RATE_HZ)

    @lazy
    def low_band(self) -> "Sound":
        """What lies below 2 kHz, once levelled to 1."""
        decimated = self.wide_band.resampled(LOW_BAND_RATE_HZ)
        return Sound(decimated.samples * self._gain_to(1), LOW_BAND_RATE_HZ)

    def _gain_to(self, rms: float) -> np.float32:
        return np.float32(rms / self.deviation if self.deviation > 1e-18 else 0)

    def resampled(self, rate_hz: int) -> "Sound":
        if rate_hz == self.rate_hz:
            return self
        return Sound(soxr.resample(self.samples, self.rate_hz, rate_hz), rate_hz)
