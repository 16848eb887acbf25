"""Past a limit, a file is refused in words, having been read no further than the limit."""

import bz2
import gzip
import lzma
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from pyais import encode_dict

from hullsong import HullsongError, read_ais
from hullsong.ais.log import AisLog
from hullsong.audio.clips import read_file
from hullsong.audio.sensitivity import MAX_CURVE_BYTES, sensitivity_curve
from hullsong.datasets.readers.layouts import read_listing
from hullsong.datasets.readers.manifest_table import MAX_MANIFEST_BYTES
from hullsong.index.query import Vocabulary, parse_query
from tests.making import noise, write

HEADER, ROW = b"mmsi,time,lat,lon\n", b"257000001,2024-03-01T12:00:00,60.25,-5.5\n"
POSITION = encode_dict({"type": 1, "mmsi": 257000001, "lat": 60, "lon": 5})[0]
PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@contextmanager
def refused(cause, within_mb):
    tracemalloc.start()
    try:
        with pytest.raises(HullsongError, match=cause):
            yield
        assert tracemalloc.get_traced_memory()[1] < within_mb * 1e6
    finally:
        tracemalloc.stop()


def sparse(path, head, size_bytes):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(size_bytes)
    return path


@pytest.mark.parametrize("packer", PACKERS)
def test_a_small_file_that_unpacks_to_gigabytes_is_refused(tmp_path, packer):
    pack, padded = PACKERS[packer], ROW[:-1] + b",%s\n" % (b"x" * 10_000)
    (path := tmp_path / "log").write_bytes(pack(HEADER) + pack(padded * 100) * 4000)
    with refused("unpacks to over 200 times", within_mb=150):
        read_ais(path)


def test_nmea_is_refused_before_any_of_it_is_decoded(tmp_path):
    lines = b"!AIVDM,garbled\n" + f"{POSITION},1709294400\n".encode() * 20_000
    (path := tmp_path / "log").write_bytes(lzma.compress(lines) * 4000)
    with refused("unpacks to over", within_mb=20):
        (log := AisLog(path)).read_through()
    assert (log.position_count, log.skipped) == (0, {})


def test_a_zip_is_judged_by_its_members_together(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        for name in "abc":
            packed.writestr(name, HEADER + b"\n" * 10_000_000)
    with refused("unpacks to over", within_mb=20):
        read_ais(path)


def test_parquet_is_judged_by_its_rows(tmp_path):
    table = pa.table(dict.fromkeys(("mmsi", "time", "lat", "lon"), np.ones(2_000_000, np.int8)))
    pyarrow.parquet.write_table(table, path := tmp_path / "a.parquet", compression="zstd")
    with refused("unpacks to over", within_mb=20):
        read_ais(path)


def test_a_short_log_may_pack_as_well_as_it_likes(tmp_path):
    (path := tmp_path / "log").write_bytes(lzma.compress(content := HEADER + ROW * 20_000))
    assert len(content) > 1000 * path.stat().st_size
    assert read_ais(path).positions == 20_000


def test_a_line_of_a_gigabyte_is_refused(tmp_path):
    with refused("a line of over 16 MB", within_mb=100):
        read_ais(sparse(tmp_path / "log", HEADER + ROW, 10**9))


def test_megabytes_of_zeros_after_a_power_loss_cost_one_line(tmp_path):
    (path := tmp_path / "log").write_bytes(HEADER + ROW + bytes(3_000_000) + b"\n" + ROW)
    summary = read_ais(path)
    assert (summary.positions, summary.skipped) == (2, {"garbled line": 1})


def test_an_oversized_manifest_or_curve_is_refused_unread(tmp_path):
    with refused("over 100 MB", within_mb=5):
        read_listing(sparse(tmp_path / "m.csv", b"path,label\n", MAX_MANIFEST_BYTES + 1))
    with refused("over 10 MB", within_mb=5):
        sensitivity_curve(sparse(tmp_path / "c.csv", b"hz,db\n", MAX_CURVE_BYTES + 1))


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (24, (1).to_bytes(4, "little"), "a rate of 1 Hz"),
        (24, (2**31 - 1).to_bytes(4, "little"), "a rate of 2,147,483,647 Hz"),
        (22, (30_000).to_bytes(2, "little"), "not audio"),
        (40, (2**31 + 2).to_bytes(4, "little"), "cut short"),
    ],
)
def test_an_absurd_wav_header_is_refused(tmp_path, offset, value, cause):
    content = (path := write(tmp_path / "a.wav", noise(2))).read_bytes()
    path.write_bytes(content[:offset] + value + content[offset + len(value) :])
    with refused(cause, within_mb=5):
        list(read_file(path))


def test_a_flac_that_declares_years_is_refused(tmp_path):
    content = (path := write(tmp_path / "a.flac", noise(2), rate_hz=100)).read_bytes()
    path.write_bytes(content[:22] + b"\xff" * 4 + content[26:])
    with refused("over 100 days", within_mb=5):
        list(read_file(path))


@pytest.mark.parametrize(("rate_hz", "channels"), [(20, 1), (2_000_000, 1), (1000, 1024)])
def test_audio_at_the_limits_is_indexed(archive, audio, rate_hz, channels):
    samples = noise(1.5 * channels, rate_hz=rate_hz).reshape(-1, channels)
    write(audio / "a.wav", samples, rate_hz=rate_hz)
    assert archive.index(audio, channel=channels, model="tiny").clips == 1
    assert np.isfinite(archive.search("rain").hits[0].score)


@pytest.mark.parametrize("text", ["a" * 1001, "\ufdfa" * 100], ids=["letters", "ligatures"])
def test_a_long_query_is_refused(text):
    with refused("1,000 characters", within_mb=5):
        parse_query(text, Vocabulary())
