"""Peak memory of `hullsong index`, as the files grow in length, number and sample rate."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import measure
from benchmarks.noise_files import write_noise

# Files, minutes in each, and sample rate.
CASES = ((1, 10, 32_000), (1, 360, 32_000), (720, 0.5, 32_000), (1, 6, 256_000), (1, 120, 256_000))


def main(*options: str) -> None:
    for files, minutes, rate_hz in CASES:
        with TemporaryDirectory() as scratch:
            audio = write_noise(Path(scratch, "audio"), files, minutes, rate_hz)
            seconds, peak_gb = measure("index", audio, "--archive", Path(scratch, "a"), *options)
        print(
            f"{files} × {minutes} min at {rate_hz // 1000} kHz: {peak_gb:.2f} GB, "
            f"{60 * files * minutes / seconds:.0f}× real time",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
