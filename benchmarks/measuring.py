"""Time and peak memory of one run of the command. Linux only."""

import resource
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

COMMAND = Path(sys.executable).with_name("hullsong")
_LOOK_EVERY_S = 0.5


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds, and gigabytes resident at the peak, with any worker processes.

    Linux starts a process's peak at its parent's, so a small process goes between the two.
    """
    between = [sys.executable, "-P", __file__, *map(str, arguments)]
    run = subprocess.run(between, stdout=subprocess.PIPE, check=False)
    if run.returncode:
        raise SystemExit("The command failed.")
    seconds, peak_gb = map(float, run.stdout.split())
    return seconds, peak_gb


def _watch(pid: int, totals: list[int]) -> None:
    """Note the bytes that a process and its workers hold. What they share counts for each."""
    while True:
        time.sleep(_LOOK_EVERY_S)
        with suppress(psutil.Error):
            family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
            totals.append(sum(each.memory_info().rss for each in family))


if __name__ == "__main__":
    began_s = time.perf_counter()
    command, totals = subprocess.Popen([COMMAND, *sys.argv[1:]], stdout=subprocess.DEVNULL), []
    threading.Thread(target=_watch, args=[command.pid, totals], daemon=True).start()
    if command.wait():
        sys.exit(1)
    largest_kib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(time.perf_counter() - began_s, max([largest_kib * 1024, *totals]) / 1e9)
