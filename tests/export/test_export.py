import io
import zipfile

import crowsetta
import numpy as np
import pandas as pd
import pytest
import soundfile

from hullsong import HullsongError
from tests.building import built_once
from tests.making import HERE, NOON, noise, read_table, tone, voyage, write, write_ais


@pytest.fixture
@built_once
def indexed(archive, audio, tmp_path):
    """One passage that runs through two files."""
    write(audio / "rec_20240301_120000.wav", noise(30), tone(30), subtype="PCM_24")
    write(audio / "rec_20240301_120100.wav", noise(45, 1), subtype="PCM_24")
    log = write_ais(tmp_path / "ais.csv", voyage(257000001, 1, name='=1+1 "X"'))
    archive.index(audio, ais=log, at=HERE, model="tiny", sensitivity=170)
    return archive


def test_parquet_has_the_csvs_columns_with_their_types_and_can_hold_vectors(indexed, tmp_path):
    indexed.review(2, "passenger", reviewer="Bo", note="=1+1")
    indexed.export(tmp_path / "a.csv"), indexed.export(tmp_path / "a.parquet", embeddings=True)
    rows, table = read_table(tmp_path / "a.csv"), pd.read_parquet(tmp_path / "a.parquet")
    assert list(table) == [*rows[0], "model", "embedding"]
    assert (rows[1]["note"], table["note"][1], table["start"][0]) == ("'=1+1", "=1+1", NOON)
    assert table["band_63_hz_db"][0] == indexed.clip(1).levels.bands_db["63"]
    scores = {hit.clip_id: hit.score for hit in indexed.search(like=1, clips=True).hits}
    cosines = np.stack(table["embedding"]) @ table["embedding"][0]
    assert cosines == pytest.approx([scores[clip_id] for clip_id in table["clip_id"]], abs=1e-3)
    indexed.export(tmp_path / "p.parquet", passages=True)
    assert pd.read_parquet(tmp_path / "p.parquet")["reviewed_as"][0].tolist() == ["passenger"]


def test_an_independent_reader_opens_one_raven_table_across_files(indexed, run, audio, tmp_path):
    out = tmp_path / "a.txt"
    assert run("export", out, "--format", "raven", "--passages").code == 0
    raven = crowsetta.formats.bbox.Raven.from_file(out)
    boxes = [(box.onset, box.offset, box.high_freq, box.label) for box in raven.to_bbox()]
    assert boxes == [(0, 60, 4000, "cargo or tanker"), (60, 105, 4000, "cargo or tanker")]
    table = pd.read_csv(out, sep="\t")
    assert table["Begin Path"].tolist() == sorted(map(str, audio.iterdir()))
    assert (table["File Offset (s)"].tolist(), table["Description"][0][:5]) == ([0, 0], "'=1+1")
    assert indexed.export(out, format="raven", query="tanker", hits=True) == 2


def test_excerpts_hold_the_recordings_own_samples(indexed, audio, tmp_path):
    assert indexed.export(tmp_path / "a.zip", query="loudest", top=1) == 1
    with zipfile.ZipFile(tmp_path / "a.zip") as bundle:
        excerpt, _ = soundfile.read(io.BytesIO(bundle.read("0001_clip2.wav")))
    np.testing.assert_array_equal(excerpt, soundfile.read(min(audio.iterdir()))[0][240_000:])


def test_a_failed_export_leaves_what_was_there(indexed, audio, tmp_path):
    (out := tmp_path / "a.zip").write_text("earlier")
    recording = min(audio.iterdir())
    with pytest.raises(HullsongError, match=r"ending in \.parquet"):
        indexed.export(recording, format="parquet")
    recording.unlink()
    with pytest.raises(HullsongError, match="is missing"):
        indexed.export(out)
    assert out.read_text() == "earlier"
