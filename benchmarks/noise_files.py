"""Recordings to time things on. What they hold does not change the cost."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile


def write_noise(folder: Path, files: int, minutes_each: float, rate_hz: int = 32_000) -> Path:
    """16-bit WAV files that follow one another. No two, in any call, hold the same audio."""
    random, start = np.random.default_rng(), datetime(2025, 6, 1, tzinfo=UTC)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        name = f"noise_{start + timedelta(minutes=number * minutes_each):%Y%m%d_%H%M%S}.wav"
        with soundfile.SoundFile(folder / name, "w", rate_hz, 1, "PCM_16") as file:
            for _ in range(round(60 * minutes_each)):
                file.write(0.05 * random.standard_normal(rate_hz, np.float32))
    return folder
