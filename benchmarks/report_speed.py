"""Time `hullsong report` on a month and on a year, each from a fresh process.

    python -m benchmarks.report_speed [DAYS...]

The archives are made up by repeating two hours of really derived rows. repeated_archive.py says
what is made up in them. Each has one detector, and 100 passages a day.
"""

import resource
import sys
from datetime import timedelta
from pathlib import Path

from benchmarks.measuring import measure
from benchmarks.repeated_archive import repeated_archive
from hullsong.datasets.simulator.schedule import START


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_report(what: str, archive: Path, *options: str) -> None:
    before_s, out = _children_cpu_s(), archive / "report.html"
    wall_s, peak_gb = measure("report", out, "--archive", archive, *options)
    print(
        f"{what}: {wall_s:.1f} s, {_children_cpu_s() - before_s:.1f} s of CPU, {peak_gb:.2f} GB, "
        f"a page of {out.stat().st_size / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    for days in map(int, sys.argv[1:] or (31, 366)):
        archive = repeated_archive(days)
        time_report(f"{days} days", archive)
        first, middle = (f"{START + timedelta(days=n):%Y-%m-%d}" for n in (0, days // 2))
        if days > 62:
            end = f"{START + timedelta(days=days // 2 + 31):%Y-%m-%d}"
            time_report(f"31 of those {days}", archive, "--after", middle, "--before", end)
        halves = "--after", middle, "--compare", f"{first}/{middle}"
        time_report(f"Half of the {days} against the other half", archive, *halves)
