"""How many windows a front end cuts from a clip, which is known without reading the audio."""

import math
from dataclasses import dataclass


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
