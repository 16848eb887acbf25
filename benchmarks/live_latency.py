"""How soon after a clip's end an alert reaches its webhook, and what an idle watcher costs.

    python -m benchmarks.live_latency [--clips 1000000] [--minutes 10]

Ten sites send made-up 48 kHz audio in real time: four by HLS in 2 s segments, two by Icecast, and
four as growing WAV files. Their clips all end together, which is the worst case. Each has its own
AIS feed, with a busy day behind it. Every other clip is loud, and fires three alerts.
"""

import argparse
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.large_archive import large_archive
from benchmarks.made_up_traffic import FIRST_MMSI, Voyage, made_up_voyages, store_traffic
from benchmarks.watching import running_watcher
from hullsong import Archive
from hullsong.ais.geodesy import Position
from hullsong.db.site_store import Deployment, Site, store_site
from tests.live.ais_servers import TcpFeed, particulars, position
from tests.live.receiver import Receiver
from tests.live.stream_servers import HlsServer, IcecastServer

_KINDS = ["hls"] * 4 + ["icecast"] * 2 + ["folder"] * 4
_RATE_HZ, _CLIP_S, _FILE_S, _REPORT_S, _PASSAGE_EVERY_S, _IDLE_S = 48_000, 30, 300, 10, 400, 60
_LOUD = "level above 140 dB"
_ALERTS = {
    "a level": (_LOUD, None),
    "a described sound": (f"rain, {_LOUD}", 1e-4),
    "a vessel": (f"{_LOUD} while a tanker is within 4 km", None),
}
# What to do, and how many seconds after the start.
Step = tuple[float, Callable[[], object]]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--clips", type=int, default=1_000_000)
    parser.add_argument("--minutes", type=int, default=10)
    given = parser.parse_args()
    built = large_archive(given.clips)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=built.parent)))
        archive = stack.enter_context(Archive(shutil.copytree(built, folder / "archive")))
        hook = stack.enter_context(Receiver())
        for name, (query, least) in _ALERTS.items():
            archive.alerts.add(name, query, to=hook.url, quiet_minutes=0.1, min_probability=least)
        sites = [_Site(stack, folder, *pair, 60 * given.minutes) for pair in enumerate(_KINDS)]
        for site in sites:
            site.store_earlier_traffic(archive)
        watcher = stack.enter_context(running_watcher(archive, [s.settings for s in sites], {}))
        _play(sites, watcher)
        _report(hook, len(sites) * given.minutes)
        time.sleep(_IDLE_S)
        print(f"Idle, with every feed silent: {watcher.cpu_percent(_IDLE_S):.2f}% of a core.")


class _Site:
    def __init__(
        self, stack: ExitStack, folder: Path, number: int, kind: str, seconds: int
    ) -> None:
        self._number, self._kind, self._seconds = number, kind, seconds
        self._at, self._folder = Position(40 + number, -130), folder / str(number)
        self._folder.mkdir()
        self._ais, address = stack.enter_context(TcpFeed()), str(self._folder)
        if kind == "hls":
            self._server = stack.enter_context(HlsServer(_RATE_HZ, segment_s=2))
            self._segments = [s for each in self._sound() for s in self._server.encode(each)]
        elif kind == "icecast":
            self._server = stack.enter_context(IcecastServer(_RATE_HZ, kind="mp3"))
            self._parts = [self._server.encode(each) for each in self._sound()]
        now_s = time.time()
        self._voyages = made_up_voyages(now_s - 86_400, now_s + 7200, _PASSAGE_EVERY_S, number)
        self.settings = {"site": f"Site {number}", "at": [self._at.lat, self._at.lon]}
        self.settings |= {"paths": address if kind == "folder" else self._server.url}
        self.settings |= {"ais": self._ais.url, "sensitivity": -170}

    def _sound(self) -> Iterator[np.ndarray]:
        """A second at a time. A loud clip is quiet at its ends, so that none spills over."""
        random = np.random.default_rng(self._number)
        for second in range(self._seconds + 4):
            is_loud = _CLIP_S + 3 <= second % (2 * _CLIP_S) < 2 * _CLIP_S - 3
            yield random.normal(0, 0.15 if is_loud else 0.003, _RATE_HZ)

    def store_earlier_traffic(self, archive: Archive) -> None:
        now_s = time.time()
        past = [each for each in self._voyages if each.closest_s + each.reach_s < now_s]
        with archive._store.writing() as session:
            deployment = Deployment(position=self._at, ais_kept_km=10)
            site = store_site(session, Site(self.settings["site"], deployments=(deployment,)))
            store_traffic(session, site.id, self._at, past, (now_s - 86_400, now_s))

    def steps(self, start_s: float) -> Iterator[Step]:
        yield from self._ais_steps(start_s)
        if self._kind == "hls":
            elapsed_s = 0.0
            for segment in self._segments:
                dated = replace(segment, start_s=start_s + elapsed_s)
                yield (
                    (elapsed_s := elapsed_s + segment.duration_s),
                    partial(self._server.add, dated),
                )
        elif self._kind == "icecast":
            for second, part in enumerate(self._parts, 1):
                yield second, partial(self._server.send_bytes, part)
        else:
            sound = self._sound()
            for second in range(self._seconds + 4):
                yield second + 1, partial(self._record, start_s, second, sound)

    def _record(self, start_s: float, second: int, sound: Iterator[np.ndarray]) -> None:
        began = datetime.fromtimestamp(start_s + second // _FILE_S * _FILE_S, UTC)
        path = self._folder / f"rec_{began:%Y%m%d_%H%M%S}.wav"
        opening = ("r+",) if path.exists() else ("w", _RATE_HZ, 1)
        with soundfile.SoundFile(path, *opening) as file:
            file.seek(0, soundfile.SEEK_END)
            file.write(next(sound))

    def _ais_steps(self, start_s: float) -> Iterator[Step]:
        slow = Voyage(FIRST_MMSI - 1, start_s + self._seconds / 2, 1, 5, 90, True, False)
        yield 0, partial(self._ais.send, particulars(slow.mmsi, "SLOW TANKER"))
        for second in range(self._seconds + 10):
            now_s, lines = start_s + second, []
            for each in (slow, *self._voyages):
                if (second - each.mmsi) % _REPORT_S == 0 and abs(
                    now_s - each.closest_s
                ) < each.reach_s:
                    lat, lon = self._at.from_plane(each.place_km(np.array([now_s])))
                    motion = {"speed_kn": each.speed_kn, "course_deg": each.course_deg}
                    lines.append(position(each.mmsi, lat[0], lon[0], **motion))
            yield second, partial(self._ais.send, lines)


def _play(sites: list[_Site], watcher: psutil.Process) -> None:
    start_s = int(time.time()) + 20
    steps = sorted((step for site in sites for step in site.steps(start_s)), key=lambda s: s[0])
    time.sleep(start_s - time.time())
    watcher.cpu_percent()
    for elapsed_s, act in steps:
        time.sleep(max(0, start_s + elapsed_s - time.time()))
        act()
    resident_gb = watcher.memory_info().rss / 1e9
    print(f"At work: {watcher.cpu_percent():.0f}% of a core, and {resident_gb:.2f} GB resident.")
    time.sleep(20)


def _report(hook: Receiver, expected: int) -> None:
    delays_s = defaultdict(list)
    for post in hook.posts:
        if (message := post.json)["kind"] == "match":
            hit = message["hit"]
            start_s = datetime.fromisoformat(hit["run_start"]).timestamp()
            delays_s[message["alert"]].append(post.arrived_s - start_s - _CLIP_S)
    delays_s["all"] = [each for own in delays_s.values() for each in own]
    print(f"Each alert should fire {expected} times.")
    for name, own in delays_s.items():
        median, high, most = np.percentile(own, [50, 95, 100])
        print(
            f"{name}: {len(own)} alerts, median {median:.1f} s, 95% {high:.1f} s, most {most:.1f} s"
        )


if __name__ == "__main__":
    main()
