from datetime import datetime

import numpy as np
import pytest
import scipy.signal

import hullsong
from hullsong.datasets.simulator.fleet import DESIGNS
from hullsong.datasets.simulator.render import render, render_voyage
from hullsong.datasets.simulator.schedule import START, plan_harbour
from hullsong.datasets.simulator.ship_noise import blade_rate_hz, jomopans_echo_db
from hullsong.taxonomy.vessels import CLASSES
from tests.making import read_table

PLAN = plan_harbour(8 * 3600, seed=3)


def every_clip(archive):
    return [archive.clip(clip_id) for clip_id in range(1, archive.status().clips + 1)]


def test_labels_agree_with_the_truth(harbour_archive):
    clips = every_clip(harbour_archive)
    for clip in clips:
        at_s = (clip.start - START).total_seconds() + clip.duration_s / 2
        ranges_km = [
            (abs(v.place_km(np.array(at_s))), v.hull.vessel.mmsi) for v in PLAN.voyages if v.ais_on
        ]
        near = {mmsi: km for km, mmsi in ranges_km if km < 4}
        if any(a - 60 < at_s < b + 60 for a, b in PLAN.ais_gaps_s):
            assert clip.labels is None or not any(
                a + 30 < at_s < b - 30 for a, b in PLAN.ais_gaps_s
            )
        elif all(abs(km - 4) > 0.02 for km, _ in ranges_km):
            assert {vessel.mmsi: vessel.range_km for vessel in clip.vessels} == pytest.approx(
                near, abs=0.02
            )
            assert clip.labels != ["no ship"] or min(ranges_km)[0] > 8
    assert {label for clip in clips for label in clip.labels or ()} == set(CLASSES)
    assert any(len(clip.vessels) > 1 for clip in clips)


def test_passages_agree_with_the_truth(harbour, harbour_archive):
    passages, checked = harbour_archive.passages(), 0
    truth = read_table(harbour / "truth.csv")
    assert {str(passage.mmsi) for passage in passages} <= {
        row["mmsi"] for row in truth if row["ais_on"] == "true"
    }
    assert any(row["ais_on"] == "false" for row in truth)
    for row in (row for row in truth if row["ais_on"] == "true"):
        start, closest, end = (
            datetime.fromisoformat(row[name]) for name in ("start", "closest", "end")
        )
        from_s, to_s = (start - START).total_seconds(), (end - START).total_seconds()
        if to_s > PLAN.duration_s or any(a < to_s and from_s < b for a, b in PLAN.ais_gaps_s):
            continue
        (passage,) = (p for p in passages if p.mmsi == int(row["mmsi"]) and start < p.closest < end)
        assert (passage.name, passage.type, passage.label) == (
            row["name"],
            row["type"],
            row["label"],
        )
        assert (passage.length_m, passage.speed_kn) == (
            float(row["length_m"]),
            float(row["speed_kn"]),
        )
        assert passage.closest_km == pytest.approx(float(row["closest_km"]), abs=0.012)
        assert abs(passage.closest - closest).total_seconds() < 60
        assert max(abs(passage.start - start), abs(passage.end - end)).total_seconds() < 15
        checked += 1
    assert checked >= 8


def test_a_clips_and_a_spans_passages_are_those_of_the_whole_list(harbour_archive):
    every = harbour_archive.passages()
    for clip_id in range(1, harbour_archive.status().clips + 1):
        assert harbour_archive.passages(clip_id=clip_id) == [
            passage for passage in every if clip_id in passage.clip_ids
        ]
    middle = every[len(every) // 2].closest
    later = harbour_archive.overview(after=middle)
    first_id = min(c.clip_id for c in every_clip(harbour_archive) if c.start >= middle)
    assert later.passages == [passage for passage in every if passage.clip_ids[-1] >= first_id]
    assert 0 < len(later.passages) < len(every)


def test_a_clock_two_hours_out_is_reported_and_can_be_mended(harbour, harbour_at, archive):
    wrong = archive.index(
        harbour / "audio", ais=harbour / "ais.nmea", at=harbour_at, timezone="UTC-2", model="tiny"
    )
    (warning,) = wrong.warnings
    assert "2 hours ahead of the AIS" in warning
    assert "--clock-shift -7200" in warning
    mended = archive.index(harbour / "audio", clock_shift_s=-7200)
    assert (mended.warnings, mended.embedded_clips) == ([], 0)


def test_all_that_is_simulated_says_so(harbour, harbour_archive):
    assert all(clip.simulated for clip in every_clip(harbour_archive))
    assert all(passage.simulated for passage in harbour_archive.passages())
    assert harbour_archive.search("ship").hits[0].caption.startswith("Simulated")
    assert "simulated" in harbour_archive.status().warnings[0]
    assert hullsong.read_ais(harbour / "ais.nmea").simulated


def test_a_seed_fixes_every_file(tmp_path):
    def contents(name, seed):
        hullsong.simulate(tmp_path / name, hours=0.01, seed=seed, rate_hz=2000)
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.*"))]

    assert contents("a", 1) == contents("b", 1) != contents("c", 2)
    with pytest.raises(hullsong.HullsongError, match="already holds"):
        contents("a", 1)


def test_a_stretch_sounds_the_same_however_it_is_cut():
    at_s = round(PLAN.voyages[0].closest_s)
    whole = render(PLAN, at_s, 8, 4000).samples
    pieces = np.concatenate([render(PLAN, at_s + offset_s, 4, 4000).samples for offset_s in (0, 4)])
    assert np.abs(whole - pieces).max() < 1e-3 * whole.std()


def test_source_level_follows_jomopans_echo():
    tanker, hz = (
        next(design for design in DESIGNS if design.type_code == 80),
        np.array([50.0, 1000.0]),
    )
    reference = jomopans_echo_db(tanker, 12.4, 91.44, hz)
    # By hand: 208 − 67.39 + 16.99 − 0.02, and 191 − 31.76 − 27.96.
    assert reference == pytest.approx([157.58, 131.28], abs=0.02)
    assert jomopans_echo_db(tanker, 24.8, 182.88, hz) - reference == pytest.approx(80 * np.log10(2))


def test_cavitation_beats_at_the_blade_rate():
    voyage = PLAN.voyages[0]
    samples = render_voyage(voyage, (0, 0), round(voyage.closest_s), 20, 8000).samples
    envelope = (
        scipy.signal.sosfilt(scipy.signal.butter(6, 1500, "high", fs=8000, output="sos"), samples)
        ** 2
    )
    hz, power = scipy.signal.periodogram(envelope, 8000)
    assert hz[hz > 1][power[hz > 1].argmax()] == pytest.approx(blade_rate_hz(voyage), abs=0.1)
