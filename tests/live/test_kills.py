"""The watcher, its feeds and its receiver are each killed at seeded points."""

import os
import threading
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
import soundfile

from hullsong import Archive
from tests.breaking import kill, run_broken
from tests.live.ais_servers import TcpFeed, particulars, position
from tests.live.receiver import Receiver, wait_until
from tests.live.stream_servers import HlsServer
from tests.live.watching import (
    LOUD,
    GrowingWav,
    loud,
    named,
    quiet,
    settings_for,
    shorten_pauses,
    watching,
)
from tests.making import HERE, NOON, contents, voyage

# A segment of the stream holds whole AAC packets. Here it is also one clip.
CLIP_S = 2.048
CLIPS_A_STEP, STEPS_A_FILE = 3, 4
STEP_S = CLIPS_A_STEP * CLIP_S
LIVES = int(os.environ.get("HULLSONG_TEST_LIVES", 12))
TANKERS = 316001234, 316005678


def _kill_after(cpu_s):
    """In processor time, so that a busy machine gets as far as a quiet one."""
    until_s = time.process_time() + cpu_s
    while time.process_time() < until_s:
        sum(range(20_000))  # An idle watcher would otherwise live long.
        time.sleep(0.002)
    kill()


def _watch_until_killed(sites, lifetime_s, archive, _):
    shorten_pauses(pytest.MonkeyPatch())
    timer = threading.Thread(target=_kill_after, args=[lifetime_s], daemon=True)
    archive.watch(settings_for(*sites), log=lambda line: "Watching" in line and timer.start())


def _sound_of(step):
    """Every other step has a loud clip, between two quiet ones."""
    middle = (loud if step % 2 else quiet)(CLIP_S, 3 * step)
    return np.concatenate([quiet(CLIP_S, 3 * step + 1), middle, quiet(CLIP_S, 3 * step + 2)])


def _sentences():
    for number, mmsi in enumerate(TANKERS):
        yield from particulars(mmsi, f"TANKER {number}", time_s=NOON.timestamp() - 600)
        for minute, row in enumerate(voyage(mmsi, 0, 1 + number / 2, minutes=(-10, 30)), -10):
            yield position(mmsi, *row[2:4], time_s=NOON.timestamp() + 60 * minute)


class _Sea:
    """A stream, a recorder that writes to a folder, and a receiver that repeats what it has."""

    def __init__(self, folder, hls, ais):
        self.folder, self.hls, self.ais, self.steps = folder, hls, ais, 0

    def step(self):
        if self.steps % STEPS_A_FILE == 0:
            self._wav = GrowingWav(self.folder / named(100 * self.steps))
        self._wav.append(_sound_of(self.steps))
        self.hls.publish(_sound_of(self.steps))
        self.steps += 1
        if self.steps % STEPS_A_FILE == 0:
            self._wav.close()


def _live_once(random, archive, sites, sea, servers):
    """The watcher dies at a write or at a time, whichever comes first."""
    work = partial(_watch_until_killed, sites, random.uniform(0.05, 1.5))
    life = threading.Thread(
        target=lambda at: endings.append(run_broken(work, archive.folder, kill, at)[0]),
        args=[int(random.integers(20, 300))],
    )
    endings, victim = [], servers[random.integers(len(servers))]
    connections = sea.ais.connection_count
    life.start()
    wait_until(lambda: endings or sea.ais.connection_count > connections)
    sentences = list(_sentences())
    count = random.integers(len(sentences))
    if sea.ais.connection_count > connections:
        sea.ais.send(sentences[:count])
    sea.step()
    life.join(random.uniform(0, 0.4))
    victim.stop()
    life.join(random.uniform(0, 0.4))
    victim.start()
    life.join()
    assert endings == ["killed"]


def _delivered(archive):
    events = archive.alerts.events(limit=1000)
    return {event.event_id for event in events if event.deliveries[0].delivered}


def test_kills_lose_no_audio_and_no_alert_and_double_nothing(archive, audio, tmp_path, monkeypatch):
    shorten_pauses(monkeypatch)
    random = np.random.default_rng(int(os.environ.get("HULLSONG_TEST_SEED", 0)))
    with ExitStack() as stack:
        hls = stack.enter_context(HlsServer(segment_s=CLIP_S, window=999, start_s=NOON.timestamp()))
        ais, hook = stack.enter_context(TcpFeed()), stack.enter_context(Receiver())
        archive.alerts.add("loud", LOUD, to=hook.url, quiet_minutes=0.05)
        archive.alerts.add("tanker", "tanker within 3 km", to=hook.url)
        sites = [
            {"site": "Stream", "paths": hls.url, "ais": ais.url, "at": HERE, "clip_s": CLIP_S},
            {"site": "Folder", "paths": audio, "clip_s": CLIP_S},
        ]
        sea, posts_when_delivered = _Sea(audio, hls, ais), {}
        with watching(archive, *sites):
            hls.wait_for_listener()
            sea.step(), sea.step()
            wait_until(lambda: len(_delivered(archive)) == 2)
        for _ in range(LIVES):
            _live_once(random, archive, sites, sea, [hls, ais, hook])
            for event_id in _delivered(archive):
                posts_when_delivered.setdefault(event_id, len(hook.posts))
        hls.publish(quiet(CLIP_S / 2, 0))  # The encoder holds back the last packet.
        ais.drop_clients()
        clips, louds = CLIPS_A_STEP * sea.steps, sea.steps // 2
        with watching(archive, *sites):
            ais.send(list(_sentences()))
            wait_until(lambda: len(_delivered(archive)) >= 2 * louds + len(TANKERS))
            wait_until(lambda: archive.status().clips >= 2 * clips)
            wait_until(lambda: not archive.index(audio).added)

    events = archive.alerts.events(limit=1000)
    assert Counter((event.alert, event.site) for event in events) == {
        ("loud", "Stream"): louds,
        ("loud", "Folder"): louds,
        ("tanker", "Stream"): len(TANKERS),
    }
    assert {each["event_id"] for each in hook.messages} == {event.event_id for event in events}
    for event_id, count in posts_when_delivered.items():
        assert event_id not in [post.json["event_id"] for post in hook.posts[count:]]
    print(f"{len(posts_when_delivered)} of {len(events)} were delivered before the last kill.")
    print(f"{len(hook.messages) - len(events)} were received twice.")
    saved = sorted(archive.folder.glob("streams/*/*/*.wav"))
    assert sum(soundfile.info(path).duration for path in saved) == pytest.approx(clips * CLIP_S)
    archive.index(saved)
    with Archive(tmp_path / "batch") as batch:
        logs = list(archive.folder.glob("ais/*/*"))
        batch.index(saved, ais=logs, at=HERE, site="Stream", clip_s=CLIP_S, model="tiny")
        batch.index(audio, site="Folder", clip_s=CLIP_S)
        assert contents(archive, tmp_path) == contents(batch, tmp_path)
    assert archive.check().problems == []
