import json
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
import soundfile

import hullsong
from hullsong.audio.levels import band_levels_dbfs, total_db
from hullsong.datasets.simulator import ship_noise
from hullsong.datasets.simulator.folder import passing_spans_s, write_files
from hullsong.datasets.simulator.render import render_voyage
from hullsong.datasets.simulator.schedule import START, plan_harbour
from hullsong.progress import quietly
from tests.making import read_table

PLAN = plan_harbour(7200, seed=5)


def test_the_true_source_level_is_that_of_the_sound_before_it_travels(monkeypatch):
    monkeypatch.setattr(ship_noise, "path_gain", lambda _, s, hz: np.ones((len(s), len(hz))))
    for voyage in PLAN.voyages[:4]:
        sound = render_voyage(voyage, (0, 1), round(voyage.closest_s) - 30, 60, 2000)
        true_db = total_db(ship_noise.source_bands_db(voyage, 2000))
        assert total_db(band_levels_dbfs(sound)[:-1]) == pytest.approx(true_db, abs=0.3)


def test_a_duty_cycled_harbour_gives_a_close_ships_true_level(archive, tmp_path):
    large = next(each for each in PLAN.voyages if each.hull.design.label == "cargo or tanker")
    voyage = replace(large, abeam_km=0.25, closest_s=2100, ais_on=True)
    harbour = replace(PLAN, duration_s=3600, voyages=[voyage], ais_gaps_s=[])
    write_files(
        folder := tmp_path / "h", harbour, 1, 2000, 0.05, quietly, passing_spans_s(harbour, 1)
    )
    site = json.loads((folder / "site.json").read_text())
    archive.index(
        folder / "audio",
        ais=folder / "ais.nmea",
        at=(site["lat"], site["lon"]),
        model="tiny",
        sensitivity=site["full_scale_db_re_1upa"],
        depth_m=site["depth_m"],
        water_depth_m=site["water_depth_m"],
    )
    (passage,), (truth,) = archive.passages(), read_table(folder / "truth.csv")
    assert (passage.usable, passage.reasons) == (True, [])
    assert passage.source_level_db == pytest.approx(float(truth["source_level_db"]), abs=3)
    assert passage.blade_rate_hz == pytest.approx(float(truth["blade_rate_hz"]), rel=0.03)


def test_close_passages_are_recorded_beside_the_duty_cycle(tmp_path):
    options = {"hours": 1.5, "seed": 1, "rate_hz": 2000, "duty_cycle": 0.002}
    hullsong.simulate(tmp_path, close_passages=True, **options)
    close = [row for row in read_table(tmp_path / "truth.csv") if float(row["closest_km"]) < 1]
    recorded = []
    for path in tmp_path.glob("audio/*"):
        start = datetime.strptime(f"{path.stem[-15:]}Z", "%Y%m%d_%H%M%S%z")
        recorded.append((start, start + timedelta(seconds=soundfile.info(path).duration)))
    times = [datetime.fromisoformat(row["closest"]) for row in close]
    times = [time for time in times if time < START + timedelta(hours=1.5)]
    assert times
    assert all(any(start <= time < end for start, end in recorded) for time in times)
