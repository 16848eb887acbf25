"""Propagation and JOMOPANS-ECHO against uwacan, on the same numbers."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from hullsong.acoustics.jomopans import SHIP_CLASSES, source_spectrum_db
from hullsong.acoustics.propagation import SPEED_RATIOS, Waveguide, propagation_factor
from hullsong.audio.levels import CENTRES_HZ

pytestmark = pytest.mark.oracles
ROOT = Path(__file__).parents[2]
RANGE_M = np.array([0, 10, 100, 400, 1500, 8000.0])
# Of the source, the hydrophone and the water.
DEPTHS_M = (0.7, 5, 12), (6, 70, 80), (10, 170, 173), (3, 30, 2000)
# Knots and metres.
SHIPS = (2, 8), (9.5, 45), (14, 190), (24, 390)


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    question, answer = (tmp_path_factory.mktemp("uwacan") / "arrays.npz" for _ in range(2))
    given = {"range_m": RANGE_M, "depths_m": DEPTHS_M, "ships": SHIPS, "classes": [*SHIP_CLASSES]}
    np.savez(question, hz=CENTRES_HZ, **given)
    script = Path(__file__).with_name("uwacan_oracle.py")
    subprocess.run([ROOT / ".venv/uwacan/bin/python", "-I", script, question, answer], check=True)
    return dict(np.load(answer))


@pytest.mark.parametrize("seabed", SPEED_RATIOS)
def test_the_propagation_factor_is_the_same(oracle, seabed):
    factors = [
        propagation_factor(Waveguide(hydrophone_m, water_m, seabed), source_m, RANGE_M, CENTRES_HZ)
        for source_m, hydrophone_m, water_m in DEPTHS_M
    ]
    assert np.abs(10 * np.log10(factors / oracle[seabed])).max() < 0.1


@pytest.mark.parametrize("seabed", ["gravel", "sand", "silt"])
def test_the_cut_off_is_the_same(oracle, seabed):
    cut_offs_hz = [Waveguide(*depths_m[1:], seabed).cut_off_hz for depths_m in DEPTHS_M]
    assert cut_offs_hz == pytest.approx(oracle[f"{seabed}/cut_off"], rel=0.01)


@pytest.mark.parametrize("ship_class", SHIP_CLASSES)
def test_the_source_spectrum_is_the_same(oracle, ship_class):
    levels_db = [source_spectrum_db(ship_class, *ship, CENTRES_HZ) for ship in SHIPS]
    assert np.abs(levels_db - oracle[ship_class]).max() < 0.1
