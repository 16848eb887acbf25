"""Find dropouts and clipping in samples."""

import numpy as np

from hullsong.audio.sound import Samples

_CLIPPED_SHARE = 0.01
# Faint audio has only a few values, and often sits on its highest.
_FEWEST_LEVELS = 16


def quarter_extremes(seconds: Samples) -> tuple[Samples, Samples]:
    """The lowest and the highest of (seconds, samples) in each quarter, as (seconds, 4)."""
    firsts = np.arange(4) * seconds.shape[1] // 4
    return np.minimum.reduceat(seconds, firsts, 1), np.maximum.reduceat(seconds, firsts, 1)


def is_clipped(samples: Samples) -> bool:
    """Compare with their own extremes, because a preamplifier may clip below full scale."""
    at_limit = sum(np.count_nonzero(samples == limit) for limit in {samples.min(), samples.max()})
    if at_limit <= max(2, _CLIPPED_SHARE * len(samples)):
        return False
    return len(np.unique(samples)) > _FEWEST_LEVELS or bool(np.ptp(samples) > 1)
