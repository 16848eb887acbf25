"""Flags for the faults that make a prediction about a clip unreliable."""

from typing import Literal

import numpy as np

from hullsong.audio.faults import is_clipped
from hullsong.audio.sound import Sound

Flag = Literal["silent", "clipped", "short", "low sample rate"]
_SHORTEST_S = 5
_LOWEST_RATE_HZ = 4_000
# This is less than one step of 24-bit audio.
_SILENT_RMS = 1e-7


def is_wholly_silent(sound: Sound) -> bool:
    return bool(sound.deviation < _SILENT_RMS)


def flags_of(sound: Sound) -> list[Flag]:
    # A dropout leaves a run of one value, whatever the rest of the clip holds.
    is_silent = is_wholly_silent(sound) or _is_mostly_flat(sound)
    faults: dict[Flag, bool] = {
        "silent": is_silent,
        "clipped": not is_silent and is_clipped(sound.samples),
        "short": sound.duration_s < _SHORTEST_S,
        "low sample rate": sound.rate_hz < _LOWEST_RATE_HZ,
    }
    return [flag for flag, is_present in faults.items() if is_present]


def _is_mostly_flat(sound: Sound) -> bool:
    size = min(max(2, sound.rate_hz // 4), len(sound.samples))
    quarters = sound.samples[: len(sound.samples) // size * size].reshape(-1, size)
    # Comparing their ends rules out nearly every clip, without reading all of it.
    if (quarters[:, 0] == quarters[:, -1]).mean() <= 0.5:
        return False
    return bool((np.ptp(quarters, axis=1) == 0).mean() > 0.5)
