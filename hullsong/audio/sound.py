"""A stretch of one channel, in memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]
LOW_BAND_RATE_HZ = 4_000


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

    @cached_property
    def centred(self) -> "Sound":
        """Without its constant offset, which can be a hundred times the signal."""
        return Sound(self.samples - self.samples.mean(), self.rate_hz)

    @cached_property
    def deviation(self) -> float:
        return float(np.sqrt(np.square(self.centred.samples).mean()))

    def levelled(self, rms: float) -> "Sound":
        """Centred and scaled, so that neither offset nor gain matters. Silence stays silent."""
        gain = rms / self.deviation if self.deviation > 1e-18 else 0
        return Sound(self.centred.samples * np.float32(gain), self.rate_hz)

    @cached_property
    def low_band(self) -> "Sound":
        """What lies below 2 kHz, once levelled to 1."""
        return self.levelled(1).resampled(LOW_BAND_RATE_HZ)

    def resampled(self, rate_hz: int) -> "Sound":
        if rate_hz == self.rate_hz:
            return self
        return Sound(soxr.resample(self.samples, self.rate_hz, rate_hz), rate_hz)
