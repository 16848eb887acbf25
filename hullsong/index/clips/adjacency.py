"""When one clip follows another without a break."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SEAM_S = 0.1
# Names give times to the second, and a recorder may lose a second or two between files.
FILE_SEAM_S = 3.0
# The fields that `follows` reads.
FIELDS = ("recording_id", "site_id", "channel", "offset_s", "duration_s", "start_s")
Clips = dict[str, NDArray[Any]]


def follows(earlier: Clips, later: Clips) -> NDArray[np.bool_]:
    """Pair by pair. A start of NaN is unknown, and such a clip has neighbours only in its file."""
    pause_s = np.abs(later["start_s"] - earlier["start_s"] - earlier["duration_s"])
    skipped_s = np.abs(later["offset_s"] - earlier["offset_s"] - earlier["duration_s"])
    # Neighbours in a duty-cycled file need not be neighbours in time.
    in_one_file = (skipped_s <= _SEAM_S) & ~(pause_s > _SEAM_S)
    is_one_stream = (earlier["site_id"] == later["site_id"]) & (
        earlier["channel"] == later["channel"]
    )
    is_one_file = earlier["recording_id"] == later["recording_id"]
    return np.where(is_one_file, in_one_file, is_one_stream & (pause_s <= FILE_SEAM_S))


def each_follows(clips: Clips) -> NDArray[np.bool_]:
    """For every clip but the first, whether it follows the one before it."""
    earlier = {name: values[:-1] for name, values in clips.items()}
    return follows(earlier, {name: values[1:] for name, values in clips.items()})
