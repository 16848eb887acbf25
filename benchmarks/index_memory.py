"""Peak memory of `hullsong index` on ten minutes and on six hours of 32 kHz noise."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from benchmarks.measuring import measure

RATE_HZ = 32_000


def main(*options: str) -> None:
    random, peaks_gb = np.random.default_rng(0), []
    for minutes in (10, 360):
        with TemporaryDirectory() as scratch:
            path = Path(scratch, "noise_20240101_000000.wav")
            with soundfile.SoundFile(path, "w", RATE_HZ, 1, "PCM_16") as file:
                for _ in range(minutes):
                    file.write(0.05 * random.standard_normal(60 * RATE_HZ, np.float32))
            seconds, peak_gb = measure(
                "index", path, "--archive", Path(scratch, "archive"), *options
            )
        peaks_gb.append(peak_gb)
        print(f"{minutes} min: {peak_gb:.2f} GB, {60 * minutes / seconds:.0f}× real time")
    print(f"Growth: {peaks_gb[1] / peaks_gb[0] - 1:+.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
