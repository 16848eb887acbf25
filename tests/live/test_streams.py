import errno
import io
import logging
import os
import shutil
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
import soundfile

from hullsong.audio.recording import read_header
from hullsong.errors import HullsongError
from hullsong.live.streams import (
    check_stream_address,
    hls,
    hls_source,
    icecast,
    record_stream,
    recording,
    saving,
)
from hullsong.live.streams.saving import Saver, is_saved_stream
from hullsong.live.streams.wav import HEADER_BYTES, read_saved_file
from hullsong.live.trouble import Trouble
from tests.live.stream_servers import DEADLINE_S, HlsSegment, HlsServer, IcecastServer, wait_until

RATE_HZ = 8000
SEGMENT_FRAMES = 8 * 1024
START = datetime(2024, 5, 1, 23, 57, 30, 123000, tzinfo=UTC)
START_S = Fraction(1714607850123, 1000)


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(hls, "POLL_S", 0.01)
    monkeypatch.setattr(icecast, "SETTLE_S", 0.1)
    monkeypatch.setattr(icecast, "GATHER_S", 0.01)
    monkeypatch.setattr(recording, "FIRST_PAUSE_S", 0.01)
    monkeypatch.setattr(recording, "LONGEST_PAUSE_S", 0.04)
    # A busy machine must not pass for a gap.
    monkeypatch.setattr(hls, "LATE_S", DEADLINE_S)
    monkeypatch.setattr(icecast, "LATE_S", DEADLINE_S)


class Recorder:
    def __init__(self, url, folder):
        self.folder, self.log, self._stop = folder, [], threading.Event()
        self.trouble = Trouble("Stream", self.log.append)
        self._thread = threading.Thread(
            target=record_stream, args=(url, folder, self._stop, self.trouble)
        )

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join(DEADLINE_S)
        assert not self._thread.is_alive()

    def wait_for(self, frames):
        wait_until(lambda: saved_frames(self.folder) >= frames, f"{frames} frames")

    def wait_for_problem(self):
        return wait_until(lambda: self.trouble.problem, "a problem")


def files_in(folder):
    return sorted(folder.glob("*/*.wav"))


def saved_frames(folder):
    return sum(read_saved_file(path).frames for path in files_in(folder))


def saved(folder):
    return np.concatenate([soundfile.read(path, always_2d=True)[0] for path in files_in(folder)])


def spans(folder):
    """Each file's start and end as `index` reads them, which must never overlap."""
    headers = [read_header(path) for path in files_in(folder)]
    found = [(h.start.timestamp(), h.start.timestamp() + h.duration_s) for h in headers]
    assert all(end_s <= start_s + 1e-6 for (_, end_s), (start_s, _) in pairwise(found))
    return found


def noise(frames, channels=1, seed=0):
    samples = np.random.default_rng(seed).integers(-4000, 4000, (frames, channels)) / 32768
    return samples.astype(np.float32)


def decoded(content):
    """FFmpeg's reading of the stream as one file."""
    with av.open(io.BytesIO(content)) as container:
        to_float = av.AudioResampler("fltp")
        frames = [part for frame in container.decode(audio=0) for part in to_float.resample(frame)]
    return np.concatenate([frame.to_ndarray() for frame in frames], axis=1).T


def hls_server(**options):
    return HlsServer(**{"segment_s": 1.024, "window": 20, **options})


def segments_of(server, count, channels=1, seed=0):
    return server.encode(noise(count * SEGMENT_FRAMES + 1024, channels, seed))


def audio_of(server, segments):
    return decoded(server.files.get("/live/init.mp4", b"") + b"".join(s.content for s in segments))


def assert_saved(folder, expected):
    np.testing.assert_allclose(saved(folder), expected, atol=1e-6)


def test_files_last_five_minutes_and_are_dated_exactly_while_they_grow(tmp_path):
    saver, samples = Saver(tmp_path), noise(301 * 441 + 1, channels=3)
    saver.write(START_S, samples[:1000], 441)
    saver.write(START_S + Fraction(1000, 441), samples[1000:], 441)
    first, second = files_in(tmp_path)
    assert first == tmp_path / "2024-05-01" / "20240501T235730.123Z.wav"
    assert second == tmp_path / "2024-05-02" / "20240502T000230.123Z.wav"
    headers = [read_header(first), read_header(second)]
    assert [(h.start, h.frames, h.warnings) for h in headers] == [
        (START, 300 * 441, ()),
        (START + timedelta(minutes=5), 442, ()),
    ]
    assert np.array_equal(saved(tmp_path), samples)
    assert [read_saved_file(path).is_open_ended for path in (first, second)] == [False, True]
    saver.stop()
    assert int.from_bytes(second.read_bytes()[HEADER_BYTES - 4 : HEADER_BYTES], "little") == 442 * 9


def test_only_the_very_file_that_was_saved_has_the_mark(tmp_path):
    theirs = tmp_path / "2024-05-01" / "20240501T235730.123Z.wav"
    theirs.parent.mkdir()
    soundfile.write(theirs, noise(500), RATE_HZ, "PCM_24")
    before = theirs.read_bytes()
    saver = Saver(tmp_path)
    saver.find_end()
    saver.write(START_S, noise(100), RATE_HZ)
    (ours,) = set(files_in(tmp_path)) - {theirs}
    assert theirs.read_bytes() == before
    assert read_header(ours).start == START
    (tmp_path / ours.name).symlink_to(ours)
    others = [theirs, shutil.copy(ours, tmp_path / "kept.wav"), tmp_path / ours.name, tmp_path]
    assert is_saved_stream(ours)
    assert not any(map(is_saved_stream, [*others, tmp_path / "absent.wav"]))


def test_saving_goes_on_when_the_growing_file_is_deleted(tmp_path):
    saver = Saver(tmp_path / "site")
    saver.write(START_S, noise(RATE_HZ), RATE_HZ)
    shutil.rmtree(saver.folder)
    saver.write(START_S + 1, noise(RATE_HZ), RATE_HZ)
    assert spans(saver.folder) == [pytest.approx((START_S + 1, START_S + 2), abs=1e-4)]


@pytest.mark.parametrize(
    "url",
    [
        "file:///etc/hostname",
        "rtsp://user:secret@host/a",
        "http://",
        "http://user:secret@host:99999/",
        "http://user:secret/x@host/",
        "http://user:12#secret@host/",
        "http://user:secret",
        "http://a host/secret",
    ],
)
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(HullsongError, match="address") as raised:
        check_stream_address(url)
    assert "secret" not in str(raised.value)
    assert raised.value.__context__ is None


def test_usual_addresses_are_accepted():
    for url in ("HTTPS://host/i/a_1@34/master.m3u8", "http://me:p%2F@ss@[::1]:8000/a?token=1"):
        check_stream_address(url)


@pytest.mark.parametrize("kind", ["ts", "aac", "mp4"])
def test_segments_join_as_if_they_were_one_file_from_the_live_edge(tmp_path, kind):
    with hls_server(kind=kind, channels=2, start_s=float(START_S)) as server:
        segments = segments_of(server, 6, channels=2)
        server.add(*segments[:2])
        with Recorder(server.url, tmp_path) as recorder:
            for segment in segments[2:]:
                server.wait_for_listener()
                server.add(segment)
            recorder.wait_for(4 * SEGMENT_FRAMES)
    assert_saved(tmp_path, audio_of(server, segments)[2 * SEGMENT_FRAMES :])
    (path,) = files_in(tmp_path)
    assert read_header(path).start == START + timedelta(seconds=2.048)
    assert recorder.log == []


def test_pointers_and_redirects_are_followed_and_the_password_stays_at_home(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with hls_server(login="me:secret") as home, hls_server() as cdn:
        home.files["/node/latest.txt"] = b"1714607850\n"
        home.files["/node/hls/1714607850/live.m3u8"] = (
            b'#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=9000,CODECS="a,b"\npoor.m3u8\n'
            b"#EXT-X-STREAM-INF:BANDWIDTH=64000\n../best\n"
        )
        home.redirects["/node/hls/best"] = cdn.url
        with Recorder(home.url_of("/node/latest.txt?token=secret"), tmp_path) as recorder:
            cdn.wait_for_listener()
            before_s = time.time()
            cdn.add(*segments_of(cdn, 3))
            recorder.wait_for(3 * SEGMENT_FRAMES)
    assert (home.logins_seen, cdn.logins_seen) == ({"me:secret"}, {""})
    assert "secret" not in caplog.text
    assert not any(b"secret" in path.read_bytes() for path in tmp_path.glob(".*"))
    ((_, end_s),) = spans(tmp_path)
    assert before_s - 0.01 <= end_s <= time.time()


@pytest.mark.parametrize("start_s", [None, float(START_S)])
@pytest.mark.parametrize("kind", ["ts", "aac"])
def test_rubbish_and_missing_segments_are_gaps_and_repeats_are_saved_once(tmp_path, kind, start_s):
    with hls_server(kind=kind, start_s=start_s) as server:
        a, b, c, d, e, f, g = segments_of(server, 7)
        with Recorder(server.url, tmp_path) as recorder:
            server.wait_for_listener()
            server.stall()
            server.add(a, b, a, b, c)
            server.add_rubbish(in_place_of=d)
            server.add(e, replace(f, content=None), g)
            server.resume()
            recorder.wait_for(5 * SEGMENT_FRAMES)
    found = np.array(spans(tmp_path))
    expected = 1.024 * np.array([(0, 3), (4, 5), (6, 7)])
    np.testing.assert_allclose(found - found[0, 0], expected, atol=0.002)
    np.testing.assert_allclose(
        saved(tmp_path)[: 3 * SEGMENT_FRAMES], audio_of(server, [a, b, c]), atol=1e-6
    )
    assert len(recorder.log) == 2


def test_silent_segments_that_are_alike_are_no_repeat(tmp_path):
    with hls_server(kind="aac") as server, Recorder(server.url, tmp_path) as recorder:
        server.wait_for_listener()
        segments = server.publish(np.zeros(5 * SEGMENT_FRAMES + 1024))
        assert segments[-1].content == segments[-2].content
        recorder.wait_for(5 * SEGMENT_FRAMES)
    assert len(spans(tmp_path)) == 1


def test_dates_that_go_back_lose_no_audio_and_a_date_far_ahead_is_ignored(tmp_path):
    with hls_server(start_s=time.time()) as server, Recorder(server.url, tmp_path) as recorder:
        server.wait_for_listener()
        a, b, c = segments = segments_of(server, 3)
        server.add(a, replace(b, start_s=a.start_s - 3600), replace(c, start_s=4e9))
        recorder.wait_for(3 * SEGMENT_FRAMES)
    assert_saved(tmp_path, audio_of(server, segments))
    assert len(spans(tmp_path)) == 1
    assert "dates went back" in recorder.log[0]


def test_real_segments_join_without_a_click(tmp_path, samples):
    folder = samples / "sea" / "orcasound_stream"
    contents = [(folder / f"unintelligible_live{n}.ts").read_bytes() for n in (1815, 1816)]
    expected = decoded(b"".join(contents))
    with HlsServer(segment_s=10) as server, Recorder(server.url, tmp_path) as recorder:
        server.wait_for_listener()
        server.add(*(HlsSegment(content, 10.0) for content in contents))
        recorder.wait_for(len(expected))
    assert_saved(tmp_path, expected.clip(-1, 1))
    assert len(spans(tmp_path)) == 1


def test_a_restarted_server_and_a_new_format_start_new_files(tmp_path):
    with hls_server(kind="mp4", start_s=float(START_S)) as server:
        with Recorder(server.url, tmp_path) as recorder:
            server.wait_for_listener()
            server.add(*segments_of(server, 2))
            recorder.wait_for(2 * SEGMENT_FRAMES)
            server.stop()
            recorder.wait_for_problem()
            server.restart_numbers()
            server.restart_encoder(RATE_HZ, 2, float(START_S) + 60)
            server.add(*segments_of(server, 3, channels=2))
            server.start()
            recorder.wait_for(5 * SEGMENT_FRAMES)
            server.restart_encoder(2 * RATE_HZ, 1, float(START_S) + 90)
            (last,) = segments_of(server, 2)
            server.add(replace(last, tags=("#EXT-X-DISCONTINUITY",)))
            server.has_ended = True
            recorder.wait_for(7 * SEGMENT_FRAMES)
            wait_until(lambda: len(recorder.log) >= 3)
        headers = [read_header(path) for path in files_in(tmp_path)]
    assert [((h.start - START).seconds, h.rate_hz, h.channels, h.duration_s) for h in headers] == [
        (0, 8000, 1, 2.048),
        (60, 8000, 2, 3.072),
        (90, 16000, 1, 1.024),
    ]
    assert recorder.log[1:3] == ["Stream: working again.", "Stream: The stream has ended."]


def test_a_stale_playlist_is_not_taken_for_a_restart(tmp_path):
    with hls_server() as server:
        segments = segments_of(server, 6)
        server.add(*segments[:3])
        with Recorder(server.url, tmp_path) as recorder:
            server.wait_for_listener()
            server.add(*segments[3:5])
            recorder.wait_for(2 * SEGMENT_FRAMES)
            server.restart_numbers()
            server.add(*segments[:4])
            server.wait_for_listener()
            server.add(*segments[4:])
            recorder.wait_for(3 * SEGMENT_FRAMES)
    assert_saved(tmp_path, audio_of(server, segments)[3 * SEGMENT_FRAMES :])
    assert len(spans(tmp_path)) == 1


def test_a_stalled_playlist_is_logged_once_and_what_follows_has_its_true_time(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(hls, "STALL_S", -1.9)
    monkeypatch.setattr(hls, "LATE_S", 0.1)
    with hls_server(segment_s=0.128) as server, Recorder(server.url, tmp_path) as recorder:
        first, second = server.encode(noise(3 * 1024))
        server.wait_for_listener()
        server.add(first)
        recorder.wait_for(1024)
        time.sleep(2.3)
        assert "stalled" in recorder.wait_for_problem()
        before_s = time.time()
        server.add(second)
        recorder.wait_for(2048)
    assert spans(tmp_path)[1][1] >= before_s - 0.01
    stalls = [line for line in recorder.log if "stalled" in line]
    assert len(stalls) <= recorder.log.count("Stream: working again.") + 1 <= 3


@pytest.mark.parametrize("drift", [-0.0009, 0.0009])
def test_clock_drift_is_followed_by_new_files_that_never_overlap(tmp_path, drift):
    with hls_server(segment_s=64, start_s=float(START_S)) as server:
        (silent,) = server.encode(np.zeros(65 * RATE_HZ))
        starts_s = [float(START_S) + 64 * number * (1 + drift) for number in range(11)]
        with Recorder(server.url, tmp_path):
            server.wait_for_listener()
            server.add(*(replace(silent, start_s=start_s) for start_s in starts_s))
            server.wait_for_listener()
    found = spans(tmp_path)
    assert len(found) == 3
    assert found[-1][1] == pytest.approx(starts_s[-1] + 64, abs=0.1)


@pytest.mark.parametrize(
    ("kind", "lost_bytes"),
    [("ts", 0), ("ts", 3 * SEGMENT_FRAMES), ("ts", 10_000), ("aac", 1), ("mp4", 10_001)],
)
def test_a_kill_in_the_middle_of_a_segment_loses_and_doubles_nothing(tmp_path, kind, lost_bytes):
    killed = tmp_path / "killed"
    with hls_server(kind=kind) as server:
        segments = segments_of(server, 5)
        with Recorder(server.url, tmp_path / "running") as recorder:
            server.wait_for_listener()
            server.add(*segments[:3])
            recorder.wait_for(3 * SEGMENT_FRAMES)
            shutil.copytree(recorder.folder, killed)
        (path,) = files_in(killed)
        os.truncate(path, path.stat().st_size - lost_bytes)
        assert read_header(path).frames == (9 * SEGMENT_FRAMES - lost_bytes) // 3
        server.add(*segments[3:])
        with Recorder(server.url, killed) as recorder:
            recorder.wait_for(5 * SEGMENT_FRAMES)
    assert_saved(killed, audio_of(server, segments))
    assert files_in(killed) == [path]
    assert not read_saved_file(path).is_open_ended


def test_a_full_disk_is_logged_once_and_loses_nothing_that_is_still_listed(tmp_path, monkeypatch):
    room = {"bytes": 10_000, "refusals": 0}

    def write_what_fits(file, content):
        room["bytes"] -= (count := file.write(content[: room["bytes"]]))
        if count < len(content):
            room["refusals"] += 1
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(saving, "_write_all", write_what_fits)
    with hls_server() as server, Recorder(server.url, tmp_path) as recorder:
        server.wait_for_listener()
        server.add(*(segments := segments_of(server, 4)))
        wait_until(lambda: room["refusals"] > 6)
        assert_saved(tmp_path, audio_of(server, segments)[: SEGMENT_FRAMES + 3333])
        room["bytes"] = 10**9
        recorder.wait_for(4 * SEGMENT_FRAMES)
    assert_saved(tmp_path, audio_of(server, segments))
    assert len(spans(tmp_path)) == 1
    assert "No space left" in recorder.log[0]
    assert recorder.log[1:] == ["Stream: working again."]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="k"\n#EXTINF:2,\n0.ts', "encrypted"),
        (b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nfile:///tmp/a.m3u8", "not an http"),
        (b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nbad", "point to each other"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:nan,\n0.ts", "cannot be read"),
        (b"#EXTM3U\n" + b"#" * (1 << 24), "has over"),
        (b"<html>Welcome to the hydrophone</html>", "not a live stream"),
        (None, "404"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_answer_is_logged_once_in_plain_words(tmp_path, body, words):
    with hls_server(login="me:secret") as server:
        server.files["/bad"] = body
        with Recorder(server.url_of("/bad"), tmp_path) as recorder:
            recorder.wait_for_problem()
            wait_until(lambda: server.requests["/bad"] > 2)
    (line,) = recorder.log
    assert words in line
    assert "secret" not in line


def test_a_local_file_and_an_oversized_segment_are_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(hls_source, "MOST_SEGMENT_BYTES", 20_000)
    with hls_server() as server:
        local, large, good = segments_of(server, 3)
        (tmp_path / "local.ts").write_bytes(local.content)
        server.files |= {"/large.ts": large.content * 10, "/all.ts": bytes(7) + good.content}
        server.files["/list"] = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n"
        with Recorder(server.url_of("/list"), tmp_path) as recorder:
            wait_until(lambda: server.requests["/list"] > 1)
            server.files["/list"] += (
                f"#EXTINF:1,\n{(tmp_path / 'local.ts').as_uri()}\n#EXTINF:1,\nlarge.ts\n"
                f"#EXTINF:1,\n#EXT-X-BYTERANGE:{len(good.content)}@7\nall.ts\n"
            ).encode()
            recorder.wait_for(SEGMENT_FRAMES)
    assert_saved(tmp_path, decoded(good.content))


@pytest.mark.parametrize("kind", [HlsServer, IcecastServer])
def test_stopping_hangs_up_on_a_stalled_server(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("hullsong.live.streams.web.TIMEOUT_S", 10 * DEADLINE_S)
    with kind() as server:
        server.stall()
        with Recorder(server.url, tmp_path) as recorder:
            wait_until(lambda: server.requests)
        wait_until(lambda: all(each.name != "hullsong-stream" for each in threading.enumerate()))
    assert recorder.log == []


@pytest.mark.parametrize("kind", ["wav", "mp3", "aac", "opus", "flac"])
def test_a_replayed_burst_is_saved_once_after_a_drop_and_after_a_restart(tmp_path, kind):
    rate_hz = 48_000 if kind == "opus" else 16_000
    parts = np.split(noise(12 * rate_hz, channels=2), 6)
    with IcecastServer(rate_hz, 2, kind=kind, burst=2) as server:
        sent = server.header + server.publish(parts[0]) + server.publish(parts[1])
        before_s = time.time()
        with Recorder(server.url, tmp_path) as recorder:
            recorder.wait_for(3 * rate_hz)
            after_s = time.time()
            sent += server.publish(parts[2])
            recorder.wait_for(5 * rate_hz)
            server.stop()
            recorder.wait_for_problem()
            sent += server.publish(parts[3])
            server.start()
            recorder.wait_for(7 * rate_hz)
        assert len(recorder.log) == 2
        sent += server.publish(parts[4])
        with Recorder(server.url, tmp_path) as recorder:
            recorder.wait_for(9 * rate_hz)
            server.stop()
            recorder.wait_for_problem()
    ((start_s, _),) = spans(tmp_path)
    assert before_s - 4.1 <= start_s <= after_s - 3
    np.testing.assert_allclose(
        saved(tmp_path), decoded(sent), atol=1e-3 if kind == "opus" else 1e-6
    )


def test_audio_that_was_missed_or_late_starts_a_file_at_its_true_time(tmp_path, monkeypatch):
    monkeypatch.setattr(icecast, "LATE_S", 0.3)
    parts = np.split(noise(3 * 65_536), 3)
    with IcecastServer(2_000_000) as server, Recorder(server.url, tmp_path) as recorder:
        server.wait_for_listener()
        sent_s = []
        for number, part in enumerate(parts, 1):
            sent_s.append(time.time())
            server.publish(part)
            recorder.wait_for(number * len(part))
            if number == 1:
                server.drop()
                server.wait_for_listener()
            time.sleep(0.1 if number != 2 else 0.6)
    assert_saved(tmp_path, np.concatenate(parts))
    ends_s = [end_s for _, end_s in spans(tmp_path)]
    assert all(end_s >= each_s - 0.01 for end_s, each_s in zip(ends_s, sent_s, strict=True))


def test_new_audio_that_starts_in_silence_is_not_taken_for_a_replay(tmp_path):
    first, second = noise(10 * 8192), noise(10 * 8192, seed=1)
    second[:4096] = 0
    with IcecastServer() as server, Recorder(server.url, tmp_path) as recorder:
        server.wait_for_listener()
        server.publish(first)
        recorder.wait_for(len(first))
        server.drop()
        server.wait_for_listener()
        server.publish(second)
        recorder.wait_for(len(first) + len(second) - 4096)
    assert len(spans(tmp_path)) == 2
    assert np.array_equal(saved(tmp_path)[-70_000:], second[-70_000:])


def ogg_vorbis(samples, rate_hz):
    soundfile.write(file := io.BytesIO(), samples, rate_hz, format="OGG")
    return file.getvalue()


def test_each_link_of_a_chained_ogg_is_saved_in_its_own_format(tmp_path):
    forms = [(8000, 1), (8000, 1), (16_000, 2)]
    links = [ogg_vorbis(noise(r, c, seed), r) for seed, (r, c) in enumerate(forms)]
    chain = b"".join(links)
    with IcecastServer() as server:
        server.header = b""
        server.files["/listen.m3u"] = server.url.encode() + b"\r\n"
        with Recorder(server.url_of("/listen.m3u"), tmp_path) as recorder:
            server.wait_for_listener()
            for first, end in pairwise([0, len(links[0]) + 3, len(chain)]):
                server.send_bytes(chain[first:end])
                time.sleep(0.05)
            recorder.wait_for(32_000)
    first, second = (soundfile.read(path, always_2d=True) for path in files_in(tmp_path))
    expected = np.concatenate([decoded(link) for link in links[:2]])
    np.testing.assert_allclose(first[0], expected, atol=1e-6)
    assert (second[0].shape, second[1]) == ((16_000, 2), 16_000)
    assert len(spans(tmp_path)) == 2


@pytest.mark.parametrize("kind", ["mp3", "aac", "flac"])
def test_rubbish_within_a_stream_is_left_out(tmp_path, kind):
    with IcecastServer(16_000, kind=kind) as server, Recorder(server.url, tmp_path) as recorder:
        server.wait_for_listener()
        server.publish(noise(48_000))
        recorder.wait_for(40_000)
        server.send_bytes(np.random.default_rng(1).bytes(30_000))
        server.publish(noise(160_000, seed=1))
        recorder.wait_for(150_000)
        server.stop()
        recorder.wait_for_problem()
    assert {(h.rate_hz, h.channels) for h in map(read_header, files_in(tmp_path))} == {(16_000, 1)}
    assert sum(end_s - start_s for start_s, end_s in spans(tmp_path)) < 13.2
    assert np.abs(saved(tmp_path)).max() < 0.4
