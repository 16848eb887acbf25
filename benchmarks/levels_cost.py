"""What the levels for noise reports add to the time of indexing, and to an archive's size.

Usage: python -m benchmarks.levels_cost [HOURS [ROUNDS]]

A simulated busy strait at 32 kHz is indexed with its AIS, calibration and depths, by the default
models. Runs with and without the noise work take turns, in one process that has its models loaded.
A run without it measures only each clip's band levels, and fills no noise table.
"""

import sqlite3
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hullsong import Archive
from hullsong.audio.levels import band_levels_dbfs
from hullsong.datasets.simulator.folder import write_files
from hullsong.datasets.simulator.render import FULL_SCALE_DB
from hullsong.datasets.simulator.schedule import SITE
from hullsong.datasets.simulator.strait import plan_strait
from hullsong.index.ingest.infer import ThisMachine
from hullsong.progress import quietly

_HOURS_A_YEAR = 24 * 365
_TABLES = "clip_levels", "soundscapes"
_WITHOUT_NOISE = {
    "hullsong.index.ingest.infer.measure_clip": lambda c, _: (band_levels_dbfs(c.sound), None),
    "hullsong.index.noise.update._fill_block": lambda *_: None,
}


def index_s(audio: Path, strait: Path, folder: Path, with_noise: bool) -> float:
    with Archive(folder) as archive, ExitStack() as patches:
        # Worker processes would not see the patches.
        patches.enter_context(patch("hullsong.index.ingest.run.EveryCore", ThisMachine))
        for name, replacement in () if with_noise else _WITHOUT_NOISE.items():
            patches.enter_context(patch(name, replacement))
        began_s = time.perf_counter()
        archive.index(
            audio,
            ais=strait / "ais.nmea",
            at=(SITE.lat, SITE.lon),
            sensitivity=FULL_SCALE_DB,
            depth_m=70,
            water_depth_m=80,
        )
        return time.perf_counter() - began_s


def table_bytes(folder: Path) -> dict[str, int]:
    with closing(sqlite3.connect(folder / "archive.sqlite")) as connection:
        return dict(connection.execute("SELECT name, sum(pgsize) FROM dbstat GROUP BY name"))


def main(hours: str = "2", rounds: str = "3") -> None:
    with TemporaryDirectory() as name:
        scratch, times_s = Path(name), {False: [], True: []}
        strait = scratch / "strait"
        write_files(strait, plan_strait(3600 * float(hours), 0), float(hours), 32_000, 1, quietly)
        index_s(min((strait / "audio").iterdir()), strait, scratch / "warm-up", True)
        for number in range(int(rounds)):
            for with_noise in (number % 2 == 1, number % 2 == 0):
                folder = scratch / f"{number}-{with_noise}"
                times_s[with_noise].append(index_s(strait / "audio", strait, folder, with_noise))
        sizes = table_bytes(scratch / "0-True")
    for with_noise, each in times_s.items():
        print(f"{'With' if with_noise else 'Without'}: {', '.join(f'{s:.1f} s' for s in each)}")
    print(f"The medians differ by {median(times_s[True]) / median(times_s[False]) - 1:.1%}")
    for table in _TABLES:
        print(f"{table}: {sizes[table] / float(hours) * _HOURS_A_YEAR / 1e9:.2f} GB a year")


if __name__ == "__main__":
    main(*sys.argv[1:])
