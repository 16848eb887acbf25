"""A deployment's depths and seabed, from the command and in corrections."""

import math

import pytest

from hullsong import HullsongError, JobRequest
from tests.noise.port import BOLD, index_haro
from tests.upkeep.correcting import every_row, record


def seas(archive, site=0):
    deployments = archive.status().sites[site].deployments
    return [(each.depth_m, each.water_depth_m, each.seabed) for each in deployments]


def test_depths_that_come_later_give_source_levels_and_a_seabed_changes_them(
    archive, run, tmp_path
):
    index_haro(archive, tmp_path, sensitivity=-170)
    assert "(index with --water-depth-m)" in run("vessel", BOLD).out
    assert archive.vessel(BOLD).source_level_db is None
    assert run("index", "--depth-m", 70).code == run("index", "--water-depth-m", 80).code == 0
    levels_db = []
    for seabed in (" GRAVEL ", "Clay"):
        assert run("index", "--seabed", seabed, "--json").json["embedded_clips"] == 0
        first = archive.passages()[0]
        assert first.usable
        levels_db.append(first.source_level_db)
    # Clay traps no sound, so the same received level takes a louder ship.
    assert levels_db[1] > levels_db[0] + 3
    assert "70 m deep, in 80 m of water, over clay" in run("status").out

    archive.library.rename_site("Haro", "Strait")
    archive.index(site="Other", at=(10, 10), paths=record(tmp_path / "other", 9000))
    archive.library.merge_sites("Strait", "Other")
    assert archive.passages()[0].source_level_db == levels_db[1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"depth_m": 90, "water_depth_m": 80}, r"\(90 m\) would be deeper than the water \(80 m"),
        *(({"water_depth_m": bad}, "water's depth") for bad in (0, -5, math.nan, math.inf, "deep")),
        *(({"seabed": bad}, "gravel, sand, silt or clay") for bad in ("mud", "", 3)),
    ],
)
def test_a_sea_that_makes_no_sense_is_refused_before_an_archive_is_made(
    archive, audio, options, words
):
    with pytest.raises(HullsongError, match=words):
        archive.index(record(audio, 0), model="tiny", **options)
    assert not archive.folder.exists()


def test_a_job_with_such_a_sea_is_not_started(archive):
    for options in ({"seabed": "mud"}, {"depth_m": 9, "water_depth_m": 8}):
        with pytest.raises(HullsongError, match=r"known seabed|deeper than the water"):
            archive.start_job(JobRequest(site="Haro", **options))
    assert not archive.folder.exists()


@pytest.mark.parametrize("order", [1, -1])
def test_depths_from_separate_runs_must_agree_too(archive, audio, run, order):
    first, second = [("--depth-m", 90), ("--water-depth-m", 80)][::order]
    assert run("index", *record(audio, 0), "--model", "tiny", *first).code == 0
    rows = every_row(archive)
    for more in ([], record(audio, 10), ["--deployed", "2025-01-01"]):
        outcome = run("index", *more, *second)
        assert outcome.code == 1
        assert "(90 m) would be deeper than the water (80 m)" in outcome.err
    assert every_row(archive) == rows
    assert run("index", "--depth-m", 80, "--water-depth-m", 80).code == 0
    assert seas(archive) == [(80, 80, None)]


def test_a_merge_fills_in_what_agrees_and_puts_no_hydrophone_below_the_seabed(archive, audio):
    archive.index(record(audio / "a", 0), site="A", depth_m=90, model="tiny")
    archive.index(record(audio / "b", 10), site="B", water_depth_m=80)
    archive.index(record(audio / "c", 20), site="C", seabed="silt")
    archive.library.merge_sites("B", "A")
    assert seas(archive) == [(90, None, None), (None, 80, None)]
    change = archive.library.merge_sites("C", "A")
    assert seas(archive)[-1] == (None, 80, "silt")
    assert change.warnings == ["The water depth of 1 recording of C goes from unknown to 80 m."]
