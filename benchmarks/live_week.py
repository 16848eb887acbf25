"""Feed a simulated week to `hullsong watch` quickly, and compare the result with one `index`.

    python -m benchmarks.live_week [--model tiny] [--duty-cycle 1] [--days 7]

Each file is written in two parts. The AIS comes over TCP, and one part in ten comes an hour late.
"""

import argparse
import json
import re
import tempfile
import time
from bisect import bisect
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet

import hullsong
from benchmarks.watching import running_watcher
from hullsong.audio.recording import read_header
from tests.live.ais_servers import TcpFeed
from tests.live.receiver import Receiver, wait_until
from tests.making import contents

_DAY_S, _LATE_SHARE, _LATE_FILES, _FILES_AHEAD = 86_400, 0.1, 6, 12
_ALERTS = {"tanker": "tanker within 2 km", "loud": "level above 125 dB", "vessel": "engine noise"}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--model")
    parser.add_argument("--duty-cycle", type=float, default=0.05)
    parser.add_argument("--days", type=float, default=7)
    given = parser.parse_args()
    hours = 24 * given.days
    sea = Path(f"build/week-{hours:g}-hours-{given.duty_cycle:g}").absolute()
    if not (sea / "site.json").exists():
        hullsong.simulate(sea, hours=hours, seed=1, rate_hz=2000, duty_cycle=given.duty_cycle)
    site = json.loads((sea / "site.json").read_text())
    options = {"site": "Harbour", "at": (site["lat"], site["lon"]), "sensitivity": -170}
    with tempfile.TemporaryDirectory(dir=sea.parent) as scratch:
        folder = Path(scratch)
        with hullsong.Archive(folder / "live") as live, hullsong.Archive(folder / "batch") as batch:
            _watch(live, sea, folder / "audio", options, given.model)
            batch.index(folder / "audio", ais=sea / "ais.nmea", model=given.model, **options)
            _compare(live, batch, folder)


def _watch(
    archive: hullsong.Archive, sea: Path, audio: Path, site: dict, model: str | None
) -> None:
    audio.mkdir()
    with TcpFeed() as feed, Receiver() as hook:
        for name, query in _ALERTS.items():
            archive.alerts.add(name, query, to=hook.url)
        sites = [site | {"paths": str(audio), "ais": feed.url}]
        with running_watcher(archive, sites, {"model": model} if model else {}) as watcher:
            began_s = time.monotonic()
            _feed(archive, sea, audio, feed, watcher)
            print(f"Fed in {time.monotonic() - began_s:.0f} s.")
            while watcher.cpu_percent(interval=15) > 5:
                pass
        for name, query in _ALERTS.items():
            sent = sum(message["alert"] == name for message in hook.messages)
            print(f"{query}: {sent} sent, and {archive.alerts.preview(query).count} in a preview.")


def _feed(
    archive: hullsong.Archive, sea: Path, audio: Path, feed: TcpFeed, watcher: psutil.Process
) -> None:
    lines, times_s = _timed_lines(sea / "ais.nmea")
    files, late = sorted((sea / "audio").iterdir()), dict[int, list[str]]()
    random, sent, day, peak_mb = np.random.default_rng(0), 0, 0, 0.0
    first_s = read_header(files[0]).start.timestamp()
    for number, path in enumerate(files):
        recording, content = read_header(path), path.read_bytes()
        until = bisect(times_s, recording.start.timestamp() + 600)
        due = number + _LATE_FILES * (random.random() < _LATE_SHARE)
        late.setdefault(due, []).extend(lines[sent:until])
        sent, target = until, audio / f"{recording.start:%Y-%m-%d}" / path.name
        target.parent.mkdir(exist_ok=True)
        with target.open("wb", buffering=0) as file:
            file.write(content[: len(content) // 2])
            feed.send(late.pop(number, []))
            time.sleep(0.1)
            file.write(content[len(content) // 2 :])
        if number % _FILES_AHEAD == 0:
            _wait_for_recordings(archive, number - _FILES_AHEAD)
        peak_mb = max(peak_mb, _own_memory_mb(watcher))
        if recording.start.timestamp() + 600 >= first_s + (day + 1) * _DAY_S:
            print(f"Day {(day := day + 1)}: at most {peak_mb:.0f} MB of its own.", flush=True)
            peak_mb = 0
    feed.send([line for each in late.values() for line in each] + lines[sent:])
    _wait_for_recordings(archive, len(files))


def _own_memory_mb(process: psutil.Process) -> float:
    """Without mapped files, whose pages the system may drop and so hide a leak."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return sum(map(int, re.findall(r"(?:RssAnon|VmSwap):\s+(\d+)", status))) * 1024 / 1e6


def _wait_for_recordings(archive: hullsong.Archive, count: int) -> None:
    wait_until(lambda: archive.status().recordings >= count or time.sleep(0.5), within_s=600)


def _timed_lines(path: Path) -> tuple[list[str], list[float]]:
    lines, times_s = path.read_text().splitlines(), [0.0]
    for line in lines:
        stamp = re.search(r"c:(\d+)", line)
        times_s.append(max(times_s[-1], float(stamp[1]) if stamp else 0))
    return lines, times_s[1:]


def _compare(live: hullsong.Archive, batch: hullsong.Archive, folder: Path) -> None:
    def passages(archive: hullsong.Archive) -> list[dict]:
        archive.export(out := folder / "passages.parquet", passages=True)
        rows = pyarrow.parquet.read_table(out).to_pylist()
        return [{k: v for k, v in row.items() if not k.endswith(("_id", "_ids"))} for row in rows]

    for name, read in (
        ("clips", lambda archive: contents(archive, folder)),
        ("passages", passages),
    ):
        one, other = read(live), read(batch)
        pairs = [(a, b) for a, b in zip(one, other, strict=False) if a != b]
        fields = {key for a, b in pairs for key in a if a[key] != b[key]}
        print(f"{len(one):,} and {len(other):,} {name}, of which {len(pairs)} differ.", *fields)
    print(f"`check` finds {len(live.check().problems)} problems.")


if __name__ == "__main__":
    main()
