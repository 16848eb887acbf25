"""Find dropouts and clipping in samples."""

import numpy as np
from numpy.typing import NDArray

from hullsong.audio.sound import Samples

_CLIPPED_SHARE = 0.01
# Faint audio has only a few values, and often sits on its highest.
_FEWEST_LEVELS = 16


def flat_quarters(seconds: Samples) -> NDArray[np.bool_]:
    """Whether each quarter of (seconds, samples) holds only one value, as a dropout does."""
    size = max(1, seconds.shape[1] // 4)
    return (
        np.ptp(seconds[:, : seconds.shape[1] // size * size].reshape(len(seconds), -1, size), 2)
        == 0
    )


def is_clipped(samples: Samples) -> bool:
    """Compare with their own extremes, because a preamplifier may clip below full scale."""
    at_limit = np.count_nonzero((samples == samples.max()) | (samples == samples.min()))
    if at_limit <= max(2, _CLIPPED_SHARE * len(samples)):
        return False
    return len(np.unique(samples)) > _FEWEST_LEVELS or bool(np.ptp(samples) > 1)


def clipped_rows(rows: Samples) -> list[int]:
    """Only a row that reaches the extremes of them all can have been clipped."""
    highest, lowest = rows.max(axis=1), rows.min(axis=1)
    at_limit = np.flatnonzero((highest == highest.max()) | (lowest == lowest.min()))
    return [row for row in at_limit.tolist() if is_clipped(rows[row])]
