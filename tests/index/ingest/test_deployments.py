import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from hullsong import Conditions, HullsongError
from tests.making import HERE, NOON, tone, voyage, write, write_ais

# The tone is 13.5 dB under full scale.
AT_170, AT_160, AT_150 = 156.5, 146.5, 136.5


def record(audio, year):
    return write(audio / str(year) / f"rec_{year}0301_120000.wav", tone(10, seed=year)).parent


def levels_db(archive):
    hits = archive.search(where=Conditions(min_level_db=-99), clips=True).hits
    return {hit.start.year: round(hit.levels.broadband_db, 1) for hit in hits}


def dates(archive):
    (site,) = archive.status().sites
    return [(d.start and d.start.year, d.end and d.end.year) for d in site.deployments]


def test_a_new_hydrophone_leaves_earlier_years_alone(archive, audio):
    archive.index(record(audio, 2023), site="Haro", sensitivity=-170, depth_m=20, model="tiny")
    report = archive.index(record(audio, 2024), site="Haro", sensitivity=-160)
    assert "from 2024-03-01 12:00 UTC are a new deployment" in report.warnings[0]
    assert archive.index(record(audio, 2025), site="Haro").warnings == []
    assert levels_db(archive) == {2023: AT_170, 2024: AT_160, 2025: AT_160}
    assert dates(archive) == [(None, 2024), (2024, None)]
    assert [each.depth_m for each in archive.status().sites[0].deployments] == [20, 20]
    assert [hit.start.year for hit in archive.search("louder than 150 dB").hits] == [2023]


def test_indexing_the_whole_folder_again_and_again_gives_each_year_its_own(archive, audio):
    for year, sensitivity in ((2023, -170), (2024, -160), (2025, -150)):
        record(audio, year)
        for _ in range(2):
            archive.index(audio, site="Haro", sensitivity=sensitivity, model="tiny")
    assert levels_db(archive) == {2023: AT_170, 2024: AT_160, 2025: AT_150}


def test_a_first_sensitivity_is_for_the_recordings_that_it_comes_with(archive, audio):
    archive.index(record(audio, 2023), site="Haro", model="tiny")
    archive.index(record(audio, 2024), site="Haro", sensitivity=-160)
    assert levels_db(archive) == {2023: -13.5, 2024: AT_160}
    record(audio, 2025)
    archive.index(audio, site="Haro", sensitivity=-160)
    assert set(levels_db(archive).values()) == {AT_160}


def test_an_earlier_year_that_is_added_later_leaves_the_later_one_alone(archive, audio):
    archive.index(record(audio, 2024), site="Haro", sensitivity=-160, model="tiny")
    archive.index(record(audio, 2023), site="Haro", sensitivity=-170)
    assert levels_db(archive) == {2023: AT_170, 2024: AT_160}


def test_years_on_both_sides_leave_the_one_between_alone(archive, audio):
    archive.index(record(audio, 2023), site="Haro", sensitivity=-170, model="tiny")
    archive.index([record(audio, 2022), record(audio, 2024)], site="Haro", sensitivity=-160)
    assert levels_db(archive) == {2022: AT_160, 2023: AT_170, 2024: AT_160}


def test_a_copied_or_moved_file_is_not_taken_for_a_new_one(archive, audio):
    shutil.copytree(record(audio, 2023), audio / "backup")
    archive.index(audio, site="Haro", sensitivity=-170, model="tiny")
    record(audio, 2024)
    archive.index(audio, site="Haro", sensitivity=-160)
    record(moved := audio.rename(audio.with_name("moved")), 2025)
    archive.index(moved, site="Haro", sensitivity=-150)
    assert levels_db(archive) == {2023: AT_170, 2024: AT_160, 2025: AT_150}


def test_a_file_with_no_time_does_not_recalibrate_the_rest(archive, audio):
    archive.index(record(audio, 2023), site="Haro", sensitivity=-170, model="tiny")
    archive.index(write(audio / "test.wav", tone(10)), site="Haro", sensitivity=-150)
    assert [round(archive.clip(n).levels.broadband_db, 1) for n in (1, 2)] == [AT_170, AT_150]
    with pytest.raises(HullsongError, match="site of its own"):
        archive.index(write(audio / "other.wav", tone(9)), site="Haro", sensitivity=-160)


def test_a_second_channel_cannot_bring_another_sensitivity(archive, audio):
    write(audio / "rec_20230301_120000.wav", np.stack([tone(10), tone(10, seed=1)], axis=1))
    archive.index(audio, site="Haro", sensitivity=-170, model="tiny")
    with pytest.raises(HullsongError, match="site of its own"):
        archive.index(audio, site="Haro", channel=2, sensitivity=-150)
    assert archive.index(audio, site="Haro", channel=2, sensitivity=-170).warnings == []
    assert "also applies to 1" in archive.index(audio, site="Haro", sensitivity=-160).warnings[0]


@pytest.mark.parametrize("shift_s", [-5, 8 * 3600])
def test_a_deployment_follows_a_correction_of_the_clock(archive, audio, shift_s):
    archive.index(record(audio, 2023), site="Haro", sensitivity=-170, model="tiny")
    archive.index(record(audio, 2024), site="Haro", sensitivity=-150)
    report = archive.index(site="Haro", clock_shift_s=shift_s)
    assert levels_db(archive) == {2023: AT_170, 2024: AT_150}
    assert report.sites[0].deployments[1].start == NOON + timedelta(seconds=shift_s)
    assert archive.check().problems == []


def test_a_wrong_sensitivity_is_corrected_by_its_recordings_or_its_date(archive, audio, run):
    for year in (2023, 2024, 2025):
        record(audio, year)
    archive.index(audio, site="Haro", sensitivity=-150, model="tiny")
    assert archive.index(audio, site="Haro", sensitivity=-170).warnings == []
    assert (set(levels_db(archive).values()), dates(archive)) == ({AT_170}, [(None, None)])
    assert archive.index(audio / "2024", site="Haro", sensitivity=-160).embedded_clips == 0
    assert levels_db(archive) == {2023: AT_170, 2024: AT_160, 2025: AT_170}
    assert "Only the latest" in archive.index(site="Haro", sensitivity=-150).warnings[0]
    options = "--deployed", "2024-03-01T12:00Z", "--sensitivity", "-170", "--depth-m", "31"
    assert "until 2025-03-01T12:00:00Z: no position, 31 m deep" in run("index", *options).out
    assert levels_db(archive) == {2023: AT_170, 2024: AT_170, 2025: AT_150}


def test_each_deployment_is_joined_to_ais_at_its_own_position(archive, audio, tmp_path):
    far = (HERE[0] + 0.3, HERE[1])
    write(audio / "rec_20240301_120000.wav", tone(10))
    write(audio / "rec_20240301_130000.wav", tone(10, seed=1))
    first = write_ais(tmp_path / "first.csv", voyage(257000001, 0, minutes=(-40, 65)))
    archive.index(audio, ais=first, at=HERE, site="Haro", model="tiny")
    assert archive.clip(2).labels == ["no ship"]

    write(audio / "rec_20240302_120000.wav", tone(10, seed=2))
    archive.index(audio, site="Haro", at=far, deployed="2024-03-02")
    second = voyage(257000002, 1440, abeam_km=2, at=far), voyage(257000003, 1440)
    archive.index(ais=write_ais(tmp_path / "second.csv", *second), site="Haro")
    assert [(p.mmsi, p.closest_km) for p in archive.passages()] == [(257000001, 1), (257000002, 2)]
    assert archive.clip(2).labels == ["no ship"]
    (site,) = archive.status().sites
    assert (site.lat, site.deployments[1].start) == (far[0], datetime(2024, 3, 2, tzinfo=UTC))


def test_a_move_to_where_the_kept_ais_does_not_reach_asks_for_the_logs(archive, audio, tmp_path):
    write(audio / "rec_20240301_120000.wav", tone(10))
    log = write_ais(tmp_path / "ais.csv", voyage(257000001, 0))
    archive.index(audio, ais=log, at=HERE, site="Haro", model="tiny")
    before = archive.status()
    with pytest.raises(HullsongError, match="give its logs again"):
        archive.index(site="Haro", at=(48.8, -123.2), deployed=NOON + timedelta(minutes=5))
    assert archive.status() == before


@pytest.mark.parametrize(
    "options", [{"deployed": "March"}, {"deployed": "0024-03-01"}, {"depth_m": -5}]
)
def test_a_deployment_that_makes_no_sense_is_refused(archive, options):
    with pytest.raises(HullsongError, match=r"deployment|depth"):
        archive.index(site="Haro", **options)
    assert not archive.folder.exists()
