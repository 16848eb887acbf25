"""A stretch of one channel, in memory."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]


def to_frames(seconds: float, rate_hz: float) -> int:
    return round(seconds * rate_hz)


@dataclass(frozen=True)
class Sound:
    samples: Samples
    rate_hz: int

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def centred(self) -> "Sound":
        """Without its constant offset, which can be a hundred times the signal."""
        mean = np.float32(self.samples.mean(dtype=np.float64))
        return Sound(self.samples - mean, self.rate_hz)

    def levelled(self, rms: float) -> "Sound":
        """Centred and scaled, so that neither offset nor gain matters. Silence stays silent."""
        samples = self.centred().samples
        deviation = float(samples.std(dtype=np.float64))
        return Sound(
            samples * np.float32(rms / deviation if deviation > 1e-30 else 0), self.rate_hz
        )

    def resampled(self, rate_hz: int) -> "Sound":
        if rate_hz == self.rate_hz:
            return self
        return Sound(soxr.resample(self.samples, self.rate_hz, rate_hz), rate_hz)
