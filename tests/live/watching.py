"""A watcher in a thread, with its pauses cut short, and the files that it follows."""

import struct
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from hullsong import WatchedSite, WatchSettings
from tests.live.receiver import wait_until
from tests.making import NOON, RATE_HZ, noise

_SHORT_PAUSES = {
    "hullsong.live.sources.POLL_S": 0.02,
    "hullsong.live.waiting.QUIET_S": 0.2,
    "hullsong.live.watcher.TICK_S": 0.02,
    "hullsong.live.watcher.RETRY_S": 0.1,
    "hullsong.live.watcher._HEALTH_EVERY_S": 0.05,
    "hullsong.live.streams.hls.POLL_S": 0.03,
    "hullsong.live.streams.recording.LONGEST_PAUSE_S": 0.1,
    "hullsong.live.ais.sockets.LONGEST_PAUSE_S": 0.1,
    "hullsong.live.site_watch.AIS_EVERY_S": 0.1,
    "hullsong.live.site_watch._AIS_SHARE": 1,
}
# In dB re full scale, between `quiet` and `loud`.
LOUD = "level above -20 dB"


def shorten_pauses(monkeypatch):
    for name, value in _SHORT_PAUSES.items():
        monkeypatch.setattr(name, value)


def quiet(seconds, seed):
    return noise(seconds, seed) / 10


def loud(seconds, seed):
    return 4 * noise(seconds, seed)


def named(seconds):
    return f"rec_{NOON + timedelta(seconds=seconds):%Y%m%d_%H%M%S}.wav"


class GrowingWav:
    """`declared_s` is the length that its header gives until it is closed. None leaves it open."""

    def __init__(self, path, declared_s=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        path.write_bytes(_header(0xFFFFFFFF if declared_s is None else 2 * RATE_HZ * declared_s))

    def append(self, samples):
        with self.path.open("ab") as file:
            file.write((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())

    def close(self):
        with self.path.open("r+b") as file:
            file.write(_header(self.path.stat().st_size - 44))


def _header(size):
    form = struct.pack("<IHHIIHH", 16, 1, 1, RATE_HZ, 2 * RATE_HZ, 2, 16)
    sizes = struct.pack("<I", min(size + 36, 0xFFFFFFFF)), struct.pack("<I", size)
    return b"RIFF" + sizes[0] + b"WAVEfmt " + form + b"data" + sizes[1]


@dataclass
class Heard:
    alerts: list = field(default_factory=list)
    lines: list = field(default_factory=list)


def settings_for(*sites, **settings):
    watched = [WatchedSite(**site) for site in sites]
    return WatchSettings(sites=watched, **{"model": "tiny", "ais_wait_s": 0.2} | settings)


@contextmanager
def watching(archive, *sites, **settings):
    stop, heard, errors = threading.Event(), Heard(), []

    def run():
        try:
            given = settings_for(*sites, **settings)
            archive.watch(given, stop=stop, on_alert=heard.alerts.append, log=heard.lines.append)
        except Exception as error:
            errors.append(error)

    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        wait_until(lambda: errors or any(line.startswith("Watching") for line in heard.lines))
        if not errors:
            yield heard
    finally:
        stop.set()
        thread.join(60)
        print(*heard.lines, sep="\n")
    if errors:
        raise errors[0]
    assert not thread.is_alive()


def wait_for_clips(archive, count):
    wait_until(lambda: archive.status().clips >= count)
    assert archive.status().clips == count
