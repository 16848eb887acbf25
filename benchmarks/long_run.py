"""The pace of a long `hullsong index`, on a GPU and on all the cores.

Usage: python -m benchmarks.long_run [HOURS [DEVICE...]]

The command is timed from start to exit on some hours of noise, and on four hours of it. The
difference gives the pace, without the time that the workers take to start. The files have just
been written, so the system may have them in memory. The default of 80 hours takes 18 GB of disk.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import measure
from benchmarks.noise_files import write_noise
from hullsong.cores import core_count

_FILE_MIN, _SHORT_HOURS, _HOURS_A_YEAR = 10, 4, 24 * 365


def index(files: list[Path], hours: float, device: str) -> tuple[float, float]:
    with TemporaryDirectory() as scratch:
        chosen = files[: round(60 * hours / _FILE_MIN)]
        return measure("index", *chosen, "--archive", Path(scratch, "archive"), "--device", device)


def main(hours: str = "80", *devices: str) -> None:
    with TemporaryDirectory() as scratch:
        audio = write_noise(Path(scratch), round(60 * float(hours) / _FILE_MIN), _FILE_MIN)
        files = sorted(audio.iterdir())
        for device in devices or ("cuda", "cpu"):
            index(files, _FILE_MIN / 60, device)  # The first run may have to build a graph.
            short_s, _ = index(files, _SHORT_HOURS, device)
            long_s, peak_gb = index(files, float(hours), device)
            s_an_hour = (long_s - short_s) / (float(hours) - _SHORT_HOURS)
            print(
                f"{device}, {core_count()} cores: {_SHORT_HOURS} h in {short_s:.1f} s, {hours} h "
                f"in {long_s:.1f} s and {peak_gb:.1f} GB; {3600 / s_an_hour:,.0f}× real time, or "
                f"a year in {_HOURS_A_YEAR * s_an_hour / 60:.0f} min"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
