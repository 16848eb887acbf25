"""What programs rely on may grow, but never shrink. It is listed in contract.txt."""

import pytest

import hullsong
from tests.contract import breaches, read_pinned, read_surface
from tests.making import HERE, noise, read_table, voyage, write, write_ais

CLIP_COLUMNS = """
    clip_id path offset_s duration_s start site labels vessel_probability uncertainty mmsi caption
    shipping_level_dbfs channel labelled_by simulated heard_as model_uncertainty needs_review flags
    reviewer reviewed note level_unit broadband_db band_10_hz_db band_63_hz_db band_1000_hz_db
""".split()


@pytest.fixture
def log(archive, audio, tmp_path):
    path = write_ais(tmp_path / "ais.csv", voyage(257000001, 0))
    write(audio / "rec_20240301_120000.wav", noise(2))
    archive.index(audio, ais=path, at=HERE, model="tiny")
    return path


def test_nothing_public_is_gone_renamed_moved_or_newly_needed():
    assert list(breaches(read_pinned(), read_surface())) == []


@pytest.mark.parametrize(
    ("changed", "found"),
    [
        (lambda self, clip_id, context=0, *, speed=1, context_s=0, then=(), gain=1: b"", []),
        (lambda self, clip_id, *, context_s=0, then=(): b"", ["lost speed"]),
        (lambda self, clip_id, *, speed, context_s=0, then=(): b"", ["now needs speed!"]),
        (
            lambda self, site="", clip_id=1, *, speed=1, context_s=0, then=(): b"",
            ["lost 0.clip_id!"],
        ),
        (None, ["is gone"]),
    ],
    ids=["added", "removed", "needed", "moved", "gone"],
)
def test_adding_passes_and_any_other_change_is_caught(monkeypatch, changed, found):
    monkeypatch.setattr(hullsong.Archive, "audio", changed)
    assert list(breaches(read_pinned(), read_surface())) == [f"Archive.audio {f}" for f in found]


def test_commands_print_every_field_of_their_records(run, log, audio):
    pinned, (recording,) = read_pinned(), audio.iterdir()
    for arguments, record in [
        (["index", audio], "IndexReport"),
        (["status"], "Status"),
        (["search", "tanker"], "SearchResult"),
        (["classify", recording], "ClassifyResult"),
        (["ais", log], "AisSummary"),
        (["findings"], "Findings"),
        (["models"], "ModelList"),
        (["check"], "CheckReport"),
        (["move", audio, audio.with_name("moved")], "MoveReport"),
    ]:
        if record == "MoveReport":
            audio.rename(arguments[-1])
        assert run(*arguments, "--json").json.keys() >= fields(pinned[record]), record
    (hit,) = run("search", "tanker", "--json").json["hits"]
    assert hit.keys() >= fields(pinned["Hit"])
    assert hit["vessels"][0].keys() >= fields(pinned["Hit.vessels"])


def test_tables_keep_their_columns(run, log, tmp_path):
    out = tmp_path / "out.csv"

    def header(*arguments):
        assert run(*arguments, out).code == 0
        return list(read_table(out)[0])

    assert header("ais", log, "--positions")[:8] == (
        "mmsi time lat lon speed_kn course_deg type name".split()
    )
    assert (clips := header("export"))[:11] == CLIP_COLUMNS[:11]
    assert {*clips} >= {*CLIP_COLUMNS}
    assert {*header("export", "--query", "tanker")} >= {*CLIP_COLUMNS, "score", "matched_by"}
    not_columns = {"clip_ids", "source_bands_db", "excess_bands_db"}
    assert {*header("export", "--passages")} >= fields(read_pinned()["Passage"]) - not_columns


def fields(parts):
    return {part for part in parts if part.isidentifier()}
