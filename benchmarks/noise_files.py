"""Recordings to time things on. What they hold does not change the cost."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile

_RMS = 0.05 * 2**15
_BLOCK_S = 30


def write_noise(folder: Path, files: int, minutes_each: float, rate_hz: int = 32_000) -> Path:
    """16-bit WAV files that follow one another. No two, in any call, hold the same audio."""
    start = datetime(2025, 6, 1, tzinfo=UTC)
    folder.mkdir(parents=True, exist_ok=True)

    def write(number: int) -> None:
        random = np.random.default_rng()
        name = f"noise_{start + timedelta(minutes=number * minutes_each):%Y%m%d_%H%M%S}.wav"
        seconds = round(60 * minutes_each)
        with soundfile.SoundFile(folder / name, "w", rate_hz, 1, "PCM_16") as file:
            for done_s in range(0, seconds, _BLOCK_S):
                frames = min(_BLOCK_S, seconds - done_s) * rate_hz
                file.write((_RMS * random.standard_normal(frames, np.float32)).astype(np.int16))

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(files)))
    return folder
