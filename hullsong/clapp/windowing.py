"""The windows that a front end cuts from a clip. Their number is known without the audio."""

import math
from dataclasses import dataclass

import numpy as np

from hullsong.audio.sound import Samples


@dataclass(frozen=True)
class Windowing:
    """A clip up to `stretch` times `window_s` long is one window.

    A longer clip gets `fixed_count` windows, or by default as few as cover it.
    """

    window_s: int
    stretch: float = 1
    fixed_count: int | None = None

    def count(self, duration_s: float) -> int:
        if duration_s <= self.stretch * self.window_s:
            return 1
        return self.fixed_count or math.ceil(duration_s / self.window_s)


# A few samples over 30 s are not worth a second pass through the tower.
MOSAIC_WINDOWING = Windowing(30, stretch=1.01)


def spread_windows(samples: Samples, size: int, count: int | None = None) -> Samples:
    """Cut (windows, size) evenly from the samples, by default as few as cover them all.

    Audio shorter than a window is looped: silence in its place would tell the tower its length.
    """
    if len(samples) <= size:
        return np.resize(samples, size)[None]
    starts = np.linspace(0, len(samples) - size, count or -(-len(samples) // size))
    return np.stack([samples[at : at + size] for at in starts.astype(int)])
