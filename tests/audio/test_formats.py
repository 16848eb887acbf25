import gzip
import zipfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile

from hullsong.audio.clips import Clip, Cutting, cut_clips, read_clips, read_file
from hullsong.audio.discovery import find_audio
from hullsong.audio.excerpt import copy_excerpt
from hullsong.audio.recording import read_header
from hullsong.errors import UnusableFileError
from tests.audio.making import counts, encode, miniseed, saved
from tests.audio.test_recordings import overwrite, pitch_hz
from tests.making import NOON, noise, tone, write

JUNK = np.random.default_rng(0).bytes(4000)


def timeline(path, channel=1):
    clips = cut_clips(read_header(path, channel=channel), Cutting(channel))
    return [((clip.start - NOON).total_seconds(), clip.duration_s) for clip in clips]


def whole(path, channel=1):
    return np.concatenate([sound.samples for sound in read_file(path, channel)])


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.ts", "aac"),
        ("a.m4a", "aac"),
        ("a.m4a", "alac"),
        ("a.aac", "aac"),
        ("a.mkv", "flac"),
        ("a.wv", "wavpack"),
        ("a.opus", "libopus"),
        ("a.oga", "flac"),
    ],
)
def test_a_compressed_file_gives_each_of_its_channels(tmp_path, name, codec):
    path = encode(tmp_path / name, np.stack([tone(2, 300), tone(2, 700)], axis=1), codec)
    sounds = [next(read_file(path, channel)) for channel in (1, 2)]
    assert [pitch_hz(sound) for sound in sounds] == pytest.approx([300, 700], abs=1)
    assert sounds[0].duration_s == pytest.approx(2, abs=0.2)
    assert sounds[0].deviation == pytest.approx(tone(2).std(), rel=0.1)
    assert not read_header(path).warnings
    with pytest.raises(UnusableFileError, match="no channel 3: it has 2"):
        list(read_file(path, 3))


@pytest.mark.parametrize("name", ["a.ts", "a.m4a", "a.aac", "a.mp3", "a.flac"])
def test_a_part_from_anywhere_in_a_compressed_file_is_that_part_of_the_whole(tmp_path, name, capfd):
    path, samples = tmp_path / name, noise(35)
    if name == "a.flac":
        overwrite(write(path, samples), b"fLaC", 22, bytes(4))
    else:
        encode(path, samples, "libmp3lame" if name == "a.mp3" else "aac")
    everything = whole(path)
    for offset_s, sound in zip(
        (31, 1, 25, 26), read_clips(path, [Clip(s, 2) for s in (31, 1, 25, 26)]), strict=True
    ):
        assert sound.samples == pytest.approx(everything[offset_s * 8000 :][:16_000], abs=1e-4)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.aiff"])
def test_every_16_bit_sample_has_the_value_that_libsndfile_gives_it(tmp_path, name):
    every = np.arange(-(2**15), 2**15).astype(np.int16)
    soundfile.write(path := tmp_path / name, np.stack([every[::-1], every], 1), 8000, "PCM_16")
    (sound,) = read_file(path, 2)
    expected = soundfile.read(path, dtype="float32")[0][:, 1]
    np.testing.assert_array_equal(sound.samples, expected, strict=True)


def test_a_valid_mp3_is_read_clip_by_clip_with_no_decoder_errors(tmp_path, capfd):
    samples = tone(6, 300, rate_hz=22_050)
    path = write(tmp_path / "a.mp3", samples, rate_hz=22_050)
    clips = cut_clips(read_header(path), Cutting(clip_s=1))
    decoded = np.concatenate([sound.samples for sound in read_clips(path, clips)])
    assert np.abs(decoded - samples)[2000:-2000].max() < 0.1
    assert capfd.readouterr().err == ""


def test_a_flac_of_unstated_length_is_read_exactly_even_if_it_was_never_closed(tmp_path):
    path = write(tmp_path / "a.flac", noise(5), subtype="PCM_24")
    expected = whole(path)
    overwrite(path, b"fLaC", 22, bytes(4))
    assert np.array_equal(whole(path), expected)
    assert not read_header(path).warnings
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    assert np.array_equal(whole(path)[:24_000], expected[:24_000])


def test_joined_segments_keep_the_gap_between_them_or_say_that_time_steps_back(tmp_path):
    first, later = (encode(tmp_path / f"{s}.ts", noise(4, s), stamp_s=s) for s in (10, 70))
    joined = saved(tmp_path / "20240301_120000.ts", [first.read_bytes(), later.read_bytes()])
    assert np.array(timeline(joined)) == pytest.approx(np.array([(0, 4), (60, 4)]), abs=0.3)
    saved(joined, [later.read_bytes(), first.read_bytes(), first.read_bytes()])
    assert "steps back" in read_header(joined).warnings[0]


def test_a_cut_m4a_is_refused(tmp_path):
    path = encode(tmp_path / "a.m4a", noise(8), options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnusableFileError, match="cut short"):
        read_header(path)


def test_a_playlist_under_a_recordings_name_is_not_followed(tmp_path):
    encode(tmp_path / "real.ts", noise(2))
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.ts\n#EXT-X-ENDLIST\n"
    for name, text in ("a.m3u8", playlist), ("a.ts", "ffconcat version 1.0\nfile real.ts\n"):
        (tmp_path / name).write_text(text)
        with pytest.raises(UnusableFileError, match="not audio"):
            read_header(tmp_path / name)


@pytest.mark.parametrize("version", [2, 3])
def test_miniseed_has_its_own_times_and_gaps_whatever_the_order_of_its_records(tmp_path, version):
    before, after = counts(40), counts(10, 1)
    early = miniseed(NOON + timedelta(seconds=0.25), before, version=version)
    late = miniseed(NOON + timedelta(minutes=5), after, version=version)
    path = saved(tmp_path / "20200101_000000.mseed", late, early, early[:3])
    assert timeline(path) == [(0.25, 30), (30.25, 10), (300, 10)]
    assert np.array_equal(whole(path) * 2**23, np.concatenate([before, after]))
    assert "8,388,608 counts" in read_header(path).warnings[0]


def test_the_hydrophone_is_the_first_channel_of_miniseed_and_each_has_its_own_clock(tmp_path):
    ground = miniseed(NOON + timedelta(seconds=7), counts(5, 1, 100), "H_H_Z", 100)
    pressure = miniseed(NOON, samples := noise(3, rate_hz=200).astype(np.float32), "Y_D_H")
    path = saved(tmp_path / "XX.SEA.2024.061", ground, pressure)
    assert find_audio(tmp_path) == [path]
    assert [timeline(path, channel) for channel in (1, 2)] == [[(0, 3)], [(7, 5)]]
    assert np.array_equal(whole(path), samples)
    assert "1 is XX_SEA__Y_D_H, 2 is XX_SEA__H_H_Z" in read_header(path).warnings[0]


def test_miniseed_that_is_cut_or_has_an_odd_rate_says_so(tmp_path, capfd):
    path = saved(tmp_path / "a.mseed", records := miniseed(NOON, counts(10)), [records[0][:200]])
    assert timeline(path) == [(0, 10)]
    assert "last 200 bytes" in read_header(path).warnings[-1]
    for faulty, reason in (
        (miniseed(NOON, counts(9), rate_hz=62.5), "62.5 Hz is not a whole number"),
        (miniseed(NOON, counts(9), rate_hz=1), "a rate of 1 Hz"),
        ([*records, *miniseed(NOON.replace(hour=13), counts(9), rate_hz=50)], "rate changes"),
    ):
        with pytest.raises(UnusableFileError, match=reason):
            read_header(saved(path, faulty))
    assert capfd.readouterr().err == ""


def test_a_miniseed_record_that_decodes_wrongly_is_refused(tmp_path):
    first, *rest = map(bytearray, miniseed(NOON, counts(6)))
    first[203] ^= 1
    with pytest.raises(UnusableFileError, match="record at byte 0 is damaged"):
        whole(saved(tmp_path / "a.mseed", [first, *rest]))


def test_an_excerpt_of_miniseed_has_its_samples(tmp_path):
    path = saved(tmp_path / "a.mseed", miniseed(NOON, samples := counts(20)))
    copy_excerpt(path, Clip(3.5, 11), 1, tmp_path / "part.wav")
    assert np.array_equal(soundfile.read(tmp_path / "part.wav")[0] * 2**23, samples[700:2900])


def test_what_may_be_a_recording_is_listed_with_a_reason_and_side_files_are_not(archive, audio):
    write(audio / "77.240301120000.wav", noise(2))
    reasons = {
        "77.240301130000.sud": "unpack it",
        "a.m4a": "not audio",
        "a.mseed": "not audio",
        "a.ts": "not audio",
        "a.mp3": "not audio",
        "b.w4v": "Kaleidoscope",
        "a.DAT": "no header",
        "a.wav.gz": "unpack it",
        "a.hydro": "not audio",
        "audio.zip": "unpack it",
    }
    side = "77.240301120000.sud a.log.xml a.csv a.JPG a.m3u8 Thumbs.db a.xlsx a.csv.zst a.pdf"
    for name in (*reasons, *side.split()):
        (audio / name).write_bytes(JUNK)
    reasons[write(audio / "c.wav.part", noise(2, 1), format="WAV").name] = "unfinished"
    (audio / "README").write_text("Moored in March.\n")
    (audio / "depths.dat").write_text("1 2 3\n")
    (audio / "ais.nmea.gz").write_bytes(gzip.compress(b"!AIVDM"))
    for name, member in ("audio.zip", "day/a.wav"), ("ais.zip", "a.csv"):
        with zipfile.ZipFile(audio / name, "w") as packed:
            packed.writestr(member, JUNK)
    report = archive.index(audio, model="tiny")
    listed = {Path(each.path).name: each.reason for each in report.skipped}
    assert (report.added, listed.keys()) == (1, reasons.keys())
    assert all(words in listed[name] for name, words in reasons.items())


def test_the_new_formats_are_indexed_played_and_searched_by(archive, audio):
    paths = [
        encode(audio / "live001.ts", tone(2, 300)),
        encode(audio / "boat.m4a", noise(2)),
        saved(audio / "hour.mseed", miniseed(NOON, counts(2))),
    ]
    assert archive.index(audio, model="tiny").added == 3
    for path in paths:
        best = archive.search(like=path, clips=True).hits[0]
        assert Path(best.path).name == path.name
        assert archive.audio(best.clip_id).startswith(b"RIFF")
        assert archive.spectrogram(best.clip_id).startswith(b"\x89PNG")


def test_real_hls_segments_last_ten_seconds_and_have_no_date(samples):
    recordings = [read_header(path) for path in find_audio(samples / "sea" / "orcasound_stream")]
    assert [(round(r.duration_s), r.start, r.warnings) for r in recordings] == [(10, None, ())] * 12
