"""Reading a made-up day of NOAA's size and layout: 8.5 million rows, unsorted, in Zstandard."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.measuring import measure

ROWS, VESSELS, BLOCKS = 8_500_000, 16_000, 34
SITE = (29.35, -94.75)


def write_day(path: Path) -> None:
    """One vessel in a hundred is within about 10 km of the site, as at a busy port."""
    random = np.random.default_rng(0)
    spread_deg = np.where(np.arange(VESSELS) % 100, 8, 0.05)
    homes = SITE + random.standard_normal((VESSELS, 2)) * spread_deg[:, None]
    names = np.array([f"VESSEL NUMBER {number}" for number in range(VESSELS)])
    with pa.CompressedOutputStream(path, "zstd") as file:
        for block in range(BLOCKS):
            vessel = random.integers(VESSELS, size=(count := ROWS // BLOCKS))
            second = random.integers(86_400, size=count)
            wander_deg = 0.03 * np.sin(second / 1500 + vessel)
            columns = {
                "mmsi": 366_000_000 + vessel,
                "base_date_time": np.datetime64("2025-06-01T00:00:00") + second,
                "longitude": (homes[vessel, 1] + wander_deg).round(5),
                "latitude": (homes[vessel, 0] + wander_deg).round(5),
                "sog": random.uniform(0, 15, count).round(1),
                "cog": random.uniform(0, 360, count).round(1),
                "heading": random.integers(360, size=count),
                "vessel_name": names[vessel],
                "imo": np.full(count, "IMO9000001"),
                "call_sign": np.full(count, "WDX1234"),
                "vessel_type": 30 + vessel % 60,
                "status": vessel % 15,
                "length": 10 + vessel % 290,
                "width": 3 + vessel % 40,
                "draft": vessel % 120 / 10,
                "cargo": 30 + vessel % 60,
                "transceiver": np.full(count, "A"),
            }
            options = pyarrow.csv.WriteOptions(include_header=block == 0, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns), file, options)


def main() -> None:
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "day.csv.zst")
        # In another process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_day, path).result()
        joining = [
            "index",
            "--ais",
            path,
            "--at",
            "{},{}".format(*SITE),
            "--archive",
            Path(scratch, "a"),
        ]
        for arguments in (["ais", path], joining):
            seconds, peak_gb = measure(*arguments)
            print(f"hullsong {arguments[0]}: {seconds:.0f} s, {peak_gb:.2f} GB")


if __name__ == "__main__":
    main()
