"""The server's CPU time and added memory for a usual request, and for one ten times as large.

Each is the median of three requests, after one of every kind to warm up. Linux only.
"""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from hullsong import Archive
from tests.making import noise, write
from tests.serving import client, serving

RATE_HZ, REPEATS = 16_000, 3


def requests(api: httpx.Client, scratch: Path) -> dict[str, tuple[int, Callable[[int], object]]]:
    """The usual size of each, and how to make one of any size."""

    def recording(seconds: int) -> tuple[str, tuple[str, bytes]]:
        path = write(scratch / "sent.wav", noise(seconds, rate_hz=RATE_HZ), rate_hz=RATE_HZ)
        return "file", (path.name, path.read_bytes())

    def search(**query: object) -> object:
        return api.get("/search", params=query).raise_for_status()

    def post(path: str, files: list, **form: object) -> object:
        return api.post(path, files=files, data=form).raise_for_status()

    def labels(count: int) -> list[str]:
        return [f"the sound of whale number {number}" for number in range(count)]

    return {
        "Upload, MB": (50, lambda n: post("/uploads", [("file", ("a.wav", bytes(n * 10**6)))])),
        "Recording to classify, minutes": (2, lambda n: post("/classify", [recording(60 * n)])),
        "Example to search by, minutes": (2, lambda n: post("/search", [recording(60 * n)])),
        "Files of 10 s to classify": (5, lambda n: post("/classify", [recording(10)] * n)),
        "Labels": (20, lambda n: post("/classify", [recording(10)], label=labels(n))),
        "Query, characters": (100, lambda n: search(q=("low hum in March, " * n)[:n])),
        "Hits": (10, lambda n: search(q="rain", top=n, clips=True)),
        "Values of a condition": (100, lambda n: search(q="rain", not_names=labels(n))),
    }


def cost(process: Path, request: Callable[[int], object], size: int) -> tuple[float, float]:
    """Seconds, and the megabytes by which the peak passed what was resident before."""

    def cpu_s() -> float:
        return sum(map(int, (process / "stat").read_text().split()[13:15])) / os.sysconf(
            "SC_CLK_TCK"
        )

    def memory_mb(field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", (process / "status").read_text())[0]) / 977

    (process / "clear_refs").write_text("5")  # Resets the peak.
    before_s, before_mb = cpu_s(), memory_mb("VmRSS")
    request(size)
    return cpu_s() - before_s, memory_mb("VmHWM") - before_mb


def main(model: str = "starter") -> None:
    # Freed memory goes back to the system, so that one request's peak does not hide the next's.
    os.environ["MALLOC_TRIM_THRESHOLD_"] = os.environ["MALLOC_MMAP_THRESHOLD_"] = str(1 << 20)
    with TemporaryDirectory() as name:
        scratch = Path(name)
        with Archive(scratch / "archive") as archive:
            archive.index(write(scratch / "a.wav", noise(100)), clip_s=1, model=model)
        with serving(scratch / "archive") as url, client(url) as api:
            api.timeout = None
            (pid,) = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
            process = Path("/proc", pid)
            kinds = requests(api, scratch)
            for usual, request in kinds.values():
                request(usual)
            for what, (usual, request) in kinds.items():
                for size in (usual, 10 * usual):
                    costs = [cost(process, request, size) for _ in range(REPEATS)]
                    cpu_s, added_mb = np.median(costs, axis=0)
                    print(f"{what}, {size:,}: {cpu_s:.2f} s, {added_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
