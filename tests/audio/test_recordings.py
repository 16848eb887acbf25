import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile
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


@given(
    st.integers(20, 96_000),
    st.lists(st.floats(0.1, 200), min_size=1, max_size=6),
    st.floats(1, 120),
)
def test_no_clip_spans_a_pause_and_each_keeps_its_segments_clock(rate_hz, lengths_s, clip_s):
    edges = np.cumsum([0, *(round(s * rate_hz) for s in [*lengths_s, 1])]).tolist()
    segments = tuple(Segment(at, NOON + timedelta(hours=n)) for n, at in enumerate(edges[:-1]))
    recording = Recording(Path("a.x.wav"), rate_hz, 1, edges[-1], segments, False, ())
    heard = [0] * len(segments)
    for clip in cut_clips(recording, Cutting(1, clip_s)):
        number, into_s = divmod((clip.start - NOON).total_seconds(), 3600)
        assert round(clip.offset_s * rate_hz) == edges[int(number)] + heard[int(number)]
        assert round(into_s * rate_hz) == heard[int(number)]
        heard[int(number)] += round(clip.duration_s * rate_hz)
    assert all(0 <= left < rate_hz for left in np.diff(edges) - heard)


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


def overwrite(path, after, distance, content):
    whole = bytearray(path.read_bytes())
    at = whole.index(after) + distance
    whole[at : at + len(content)] = content
    path.write_bytes(whole)
    return path


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [(b"RIFF", 4, b"\x24\0\0\0"), (b"data", 4, bytes(4))]),
        ({"endian": "BIG"}, [(b"data", 4, bytes(4))]),
        ({"format": "RF64"}, [(b"ds64", 8, bytes(24))]),
        ({"format": "AIFF"}, [(b"COMM", 10, bytes(4)), (b"SSND", 4, (8).to_bytes(4))]),
    ],
    ids=["WAV", "RIFX", "RF64", "AIFF"],
)
def test_a_file_that_declares_no_data_is_read_and_left_alone(tmp_path, options, sizes):
    path = write(tmp_path / "a.wav", tone(3), **options)
    (whole,) = read_file(path)
    for size in sizes:
        broken = overwrite(path, *size).read_bytes()
    assert np.array_equal(next(read_file(path)).samples, whole.samples)
    assert "declares no audio" in read_header(path).warnings[0]
    assert path.read_bytes() == broken


def test_audio_past_the_declared_length_is_warned_of_and_a_trailing_chunk_is_not(tmp_path):
    path = write(tmp_path / "a.wav", tone(30))
    path.write_bytes(path.read_bytes() + b"wamd" + (4000).to_bytes(4, "little") + bytes(4000))
    assert not read_header(path).warnings
    overwrite(path, b"data", 4, (32_000).to_bytes(4, "little"))
    assert "452,008 bytes after the 2 s" in read_header(path).warnings[0]


def test_an_mp3_that_does_not_declare_its_length_is_read_to_its_end(tmp_path):
    path = write(tmp_path / "a.mp3", np.zeros(80_000), noise(20))
    assert read_header(path).duration_s == pytest.approx(30, abs=0.01)
    recording = read_header(overwrite(path, b"Xing", 0, bytes(4)))
    assert (recording.duration_s, recording.warnings) == (pytest.approx(30, abs=0.3), ())


def test_a_wav_that_cannot_be_sought_says_so(tmp_path):
    with pytest.raises(UnusableFileError, match="GSM610, cannot be read in parts"):
        read_header(write(tmp_path / "a.wav", tone(3), subtype="GSM610"))


def test_a_recorders_log_that_disagrees_with_the_audio_is_not_believed(tmp_path):
    path = write(tmp_path / "67416073.240301120000.wav", noise(40))
    path.with_suffix(".log.xml").write_text(
        '<ST><CFG><FS UNIT="Hz">96000</FS></CFG><WavFileHandler SampleCount="960000" '
        'SamplingStopTimeUTC="2024-03-01T12:00:10"/></ST>'
    )
    assert find_audio(tmp_path) == [path]
    clips = cut_clips(read_header(path), Cutting())
    assert [((c.start - NOON).seconds, c.duration_s) for c in clips] == [(0, 30), (30, 10)]


@pytest.mark.parametrize(
    "name", ["A.MP3", "b ü/海 1.FLAC", "a.raw", "/".join(["d" * 200] * 6) + ".wav"], ids=range(4)
)
def test_neither_a_name_nor_a_macos_twin_stops_a_file_from_being_read(tmp_path, name):
    if len(name) > os.pathconf(tmp_path, "PC_PATH_MAX") // 2:
        pytest.skip("this system has no paths so long")
    (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        soundfile.write(file, tone(2, 300), 8000, format="MP3" if "MP3" in name else "FLAC")
    path.with_name(f"._{path.name}").write_bytes(b"\0\x05\x16\x07" + bytes(4092))
    assert pitch_hz(next(read_file(path))) == 300


def test_a_name_that_is_not_utf_8_is_refused_in_words(tmp_path):
    path = write(tmp_path / "a.wav", tone(2)).rename(tmp_path / os.fsdecode(b"\xe5.wav"))
    with pytest.raises(UnusableFileError, match="rename it"):
        read_header(path)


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


def test_a_walk_neither_climbs_out_through_a_link_nor_enters_the_recycle_bin(tmp_path, audio):
    wanted = write(audio / "a.wav", noise(1))
    write(tmp_path / "another site" / "b.wav", noise(1))
    write(audio / "$RECYCLE.BIN" / "$R1.wav", noise(1))
    (audio / "up").symlink_to(tmp_path)
    assert find_audio(audio) == [wanted]


def test_a_folder_that_cannot_be_listed_is_not_passed_over_in_silence(audio, monkeypatch):
    write(audio / "locked" / "a.wav", noise(1))

    # A real lock would not stop the superuser.
    def scandir(folder, real=os.scandir):
        if Path(folder).name == "locked":
            raise PermissionError(13, "Permission denied", folder)
        return real(folder)

    monkeypatch.setattr(os, "scandir", scandir)
    assert find_audio(audio) == [audio / "locked"]


def test_a_careless_folder_is_indexed_and_its_faults_listed(archive, audio):
    folder = audio / "Mars 2024 – 海"
    write(folder / "20240301_120000.WAV", noise(2), format="WAV")
    write(folder / "silent.wav", np.zeros(16_000))
    write(folder / "not numbers.wav", np.tile([np.nan, np.inf], 8000), subtype="FLOAT")
    overwrite(write(folder / "unfinished.wav", noise(2, 1)), b"data", 4, bytes(4))
    write_harp(folder / "a.x.wav", [(NOON + timedelta(hours=n), noise(2, n)) for n in (1, 2)])
    cut = write(folder / "cut.flac", noise(40))
    cut.write_bytes(cut.read_bytes()[:200_000])
    (folder / "._silent.wav").write_bytes(bytes(4096))
    (folder / "loop.wav").symlink_to("loop.wav")
    (folder / "back").symlink_to(audio)
    report = archive.index(audio, model="tiny")
    assert {Path(each.path).name: each.reason[:8] for each in report.skipped} == {
        "cut.flac": "cut shor",
        "loop.wav": "too many",
    }
    assert any("unfinished.wav declares no audio" in warning for warning in report.warnings)
    hits = archive.search("dropouts", clips=True).hits
    assert (len(hits), np.isfinite([hit.score for hit in hits]).all()) == (6, True)
    assert sorted(hit.start.hour for hit in hits if hit.start) == [12, 13, 14]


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
