"""Time and peak memory of one run of the command. Linux only."""

import os
import subprocess
import sys
import time
from pathlib import Path

COMMAND = Path(sys.executable).with_name("hullsong")


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds, and gigabytes resident at the peak."""
    began_s = time.perf_counter()
    process = subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The command failed.")
    return time.perf_counter() - began_s, usage.ru_maxrss * 1024 / 1e9
