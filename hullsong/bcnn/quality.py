"""Flags for the faults that make a prediction about a clip unreliable."""

from typing import Literal

import numpy as np

from hullsong.audio.sound import Sound

Flag = Literal["silent", "clipped", "short", "low sample rate"]
_SHORTEST_S = 5
_LOWEST_RATE_HZ = 4_000
# This is less than one step of 24-bit audio.
_SILENT_RMS = 1e-7
_CLIPPED_SHARE = 0.01
# Faint audio has only a few values, and often sits on its highest.
_FEWEST_LEVELS = 16


def flags_of(sound: Sound) -> list[Flag]:
    # A dropout leaves a run of one value, whatever the rest of the clip holds.
    is_silent = sound.deviation < _SILENT_RMS or _is_mostly_flat(sound)
    faults: dict[Flag, bool] = {
        "silent": bool(is_silent),
        "clipped": not is_silent and _is_clipped(sound),
        "short": sound.duration_s < _SHORTEST_S,
        "low sample rate": sound.rate_hz < _LOWEST_RATE_HZ,
    }
    return [flag for flag, is_present in faults.items() if is_present]


def _is_mostly_flat(sound: Sound) -> bool:
    size = min(max(2, sound.rate_hz // 4), len(sound.samples))
    quarters = sound.samples[: len(sound.samples) // size * size].reshape(-1, size)
    return bool((np.ptp(quarters, axis=1) == 0).mean() > 0.5)


def _is_clipped(sound: Sound) -> bool:
    """Compare with the clip's own extremes, because a preamplifier may clip below full scale."""
    samples = sound.samples
    at_limit = np.count_nonzero((samples == samples.max()) | (samples == samples.min()))
    if at_limit <= _CLIPPED_SHARE * len(samples):
        return False
    return len(np.unique(samples)) > _FEWEST_LEVELS or bool(np.ptp(samples) > 1)
