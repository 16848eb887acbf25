from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hullsong.audio.clips import Cutting, cut_clips, read_clips, read_file
from hullsong.audio.discovery import find_audio
from hullsong.audio.levels import band_levels_dbfs, shipping_level_db
from hullsong.audio.recording import Recording, Segment, read_header
from hullsong.audio.sound import Sound
from hullsong.errors import UnusableFileError
from tests.making import NOON, noise, tone, write, write_harp


def pitch_hz(sound):
    return np.abs(np.fft.rfft(sound.samples)).argmax() / sound.duration_s


@pytest.mark.parametrize(
    ("name", "rate_hz", "options"),
    [
        ("a.wav", 1000, {"subtype": "PCM_16"}),
        ("a.wav", 576_000, {"subtype": "PCM_24"}),
        ("a.wav", 8000, {"subtype": "FLOAT", "endian": "BIG"}),
        ("a.wav", 8000, {"format": "RF64"}),
        ("a.flac", 96_000, {"subtype": "PCM_24"}),
        ("a.aiff", 8000, {}),
        ("a.mp3", 44_100, {}),
    ],
)
def test_every_container_gives_its_audio(tmp_path, name, rate_hz, options):
    (sound,) = read_file(
        write(tmp_path / name, tone(2, 300, rate_hz=rate_hz), rate_hz=rate_hz, **options)
    )
    assert (sound.duration_s, pitch_hz(sound)) == pytest.approx((2, 300), rel=0.02)


def test_channels_count_from_one(tmp_path):
    path = write(tmp_path / "a.wav", np.stack([tone(2, 300), tone(2, 700)], axis=1))
    assert [pitch_hz(next(read_file(path, channel))) for channel in (1, 2)] == [300, 700]
    with pytest.raises(UnusableFileError, match="no channel 3: it has 2"):
        list(read_file(path, 3))


@given(st.integers(1000, 576_000), st.floats(1, 4000), st.floats(1, 120), st.floats(0, 0.99))
def test_clips_tile_a_recording_but_for_a_remainder_under_a_second(
    rate_hz, duration_s, clip_s, skip_share
):
    recording = Recording(
        Path("a.wav"), rate_hz, 1, round(duration_s * rate_hz), (Segment(0, NOON),), False, ()
    )
    skip_s = int(skip_share * (duration_s - 1))
    clips = cut_clips(recording, Cutting(1, clip_s, skip_s))
    ends_s = [clip.offset_s + clip.duration_s for clip in clips]
    assert [clip.offset_s for clip in clips] == pytest.approx([skip_s, *ends_s[:-1]])
    assert -1e-6 < recording.duration_s - ends_s[-1] < 1
    assert min(clip.duration_s for clip in clips) >= 1
    assert (clips[-1].start - NOON).total_seconds() == pytest.approx(clips[-1].offset_s)


@pytest.mark.parametrize("version", [1, 2])
def test_a_duty_cycled_harp_file_gets_its_segments_times(tmp_path, version):
    later = NOON + timedelta(minutes=10, milliseconds=250)
    segments = [
        (NOON, tone(20, 300)),
        (NOON + timedelta(seconds=20), tone(20, 300)),
        (later, tone(35, 700)),
    ]
    path = write_harp(tmp_path / "HAT_240301_120000.x.wav", segments, version)
    clips = cut_clips(read_header(path), Cutting())
    assert [(clip.offset_s, clip.duration_s, clip.start) for clip in clips] == [
        (0, 30, NOON),
        (30, 10, NOON + timedelta(seconds=30)),
        (40, 30, later),
        (70, 5, later + timedelta(seconds=30)),
    ]
    assert [pitch_hz(sound) for sound in read_clips(path, clips)] == [300, 300, 700, 700]


def test_a_wav_that_declares_no_data_is_read_and_left_alone(tmp_path):
    path = write(tmp_path / "a.wav", tone(3))
    (whole,) = read_file(path)
    content = path.read_bytes()
    path.write_bytes(
        broken := content[:4] + (36).to_bytes(4, "little") + content[8:40] + bytes(4) + content[44:]
    )
    assert np.array_equal(next(read_file(path)).samples, whole.samples)
    assert "declares no audio" in read_header(path).warnings[0]
    assert path.read_bytes() == broken


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.aiff"])
def test_a_cut_file_is_refused(tmp_path, name):
    path = write(tmp_path / name, noise(40))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(UnusableFileError, match="cut short"):
        list(read_file(path))


def test_samples_that_are_not_numbers_become_silence(tmp_path):
    samples = tone(2) + 0.5
    samples[100:200] = np.nan
    (sound,) = read_file(write(tmp_path / "a.wav", samples, subtype="FLOAT"))
    assert sound.centred.samples[100:200] == pytest.approx(0, abs=1e-4)


def test_a_walk_takes_audio_once_and_passes_over_the_rest(tmp_path):
    wanted = [
        write(tmp_path / "b ü" / "海.WAV", noise(1), format="WAV"),
        write(tmp_path / "a.flac", noise(1)),
    ]
    for name in ("._a.flac", "a.log.xml", "a.sud"):
        (tmp_path / name).write_text("x")
    (tmp_path / "b ü" / "loop").symlink_to(tmp_path)
    assert sorted(find_audio(tmp_path)) == sorted(wanted)


def test_the_shipping_level_counts_only_its_band():
    samples = (tone(5, 200) + tone(5, 2000) + 0.4).astype(np.float32)
    assert shipping_level_db(band_levels_dbfs(Sound(samples, 8000))) == pytest.approx(
        10 * np.log10(0.3**2 / 2), abs=0.05
    )


def test_real_recorders_files_get_their_times_and_lengths(samples, archive):
    report = archive.index(samples / "recorders", model="tiny")
    found = {}
    for hit in archive.search("anything", top=100, clips=True).hits:
        start, duration_s = found.get(name := Path(hit.path).name, (None, 0))
        found[name] = hit.start if hit.offset_s == 0 else start, duration_s + hit.duration_s
    assert found == {
        "67416073.210610033655.flac": (datetime(2021, 6, 10, 3, 36, 55, tzinfo=UTC), 300),
        "sample_220925_223520.wav": (datetime(2022, 9, 25, 22, 35, 20, tzinfo=UTC), 10),
        "sample_220925_223530.wav": (datetime(2022, 9, 25, 22, 35, 30, tzinfo=UTC), 10),
        "metadata.wav": (datetime(2020, 4, 4, 10, 25, tzinfo=UTC), pytest.approx(14.969, abs=1e-3)),
        "Blue_whale.wav": (None, 11.168),
        "2min.wav": (None, 120),
    }
    assert 3600 * report.hours == pytest.approx(300.017 + 20 + 14.969 + 11.168 + 120.832, abs=0.01)
    assert {Path(each.path).name: each.reason.split(":")[0] for each in report.skipped} == {
        "DUB_20200623_000152_885.wav": "too short",
        "empty.wav": "empty",
        "empty_2c.wav": "empty",
        "test-44100Hz-2ch-32bit-float-be.wav": "too short",
        "test-44100Hz-le-1ch-4bytes-early-eof.wav": "cut short or damaged",
        "test-44100Hz-le-1ch-4bytes-rf64.wav": "too short",
        "test-48000Hz-2ch-64bit-float-le-wavex.wav": "too short",
        "test-8000Hz-le-3ch-5S-24bit-rf64.wav": "too short",
    }
    pamguard = read_header(samples / "recorders" / "DUB_20200623_000152_885.wav")
    assert pamguard.start == datetime(2020, 6, 23, 0, 1, 52, 885_000, tzinfo=UTC)
