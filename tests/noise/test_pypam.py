"""Exported spectra against pypam's, on a real SoundTrap file. Add -s to see the differences."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import hullsong

pytestmark = pytest.mark.oracles
ROOT = Path(__file__).parents[2]
SENSITIVITY_DB = -172.8
FILES = [
    "recorders/67416073.210610033655.flac",
    "sea/pypam/67416073.210610034155.flac",
    "sea/pypam/67416073.210610034655.flac",
]


@pytest.fixture(scope="module", params=FILES)
def recording(request, samples):
    return samples / request.param


@pytest.fixture(scope="module")
def oracle(recording, tmp_path_factory):
    answer, script = tmp_path_factory.mktemp("pypam") / "a.npz", "pypam_oracle.py"
    command = ROOT / ".venv/pypam/bin/python", Path(__file__).with_name(script)
    subprocess.run([*command, recording, str(SENSITIVITY_DB), answer], check=True)
    return dict(np.load(answer))


def exported(recording, folder):
    with hullsong.Archive(folder / "archive") as archive:
        archive.index(recording, model="tiny", sensitivity=SENSITIVITY_DB)
        archive.export(folder / "a.nc")
    return xr.load_dataset(folder / "a.nc")


def differences_db(spectra, oracle):
    """From 2 Hz up, as pypam leaves in the file's offset from zero, which leaks into 1 Hz.

    Its last row is left out, because that runs on to the end of the file.
    """
    ours_db = spectra.psd.sel(time=oracle["time"][:-1]).to_numpy()[:, 1:]
    gaps_db = abs(ours_db - oracle["psd_db"][:-1, 2 : 2 + ours_db.shape[1]])
    print(
        f"{gaps_db.shape}: median {np.median(gaps_db):.2f} dB, largest {gaps_db.max():.2f} dB, "
        f"{(gaps_db > 0.5).sum()} over 0.5 dB"
    )
    return gaps_db


def test_bands_and_minutes_agree_within_half_a_decibel(recording, oracle, tmp_path):
    spectra = exported(recording, tmp_path)
    # pypam also has a band at 0 Hz, and the part of one that half the sample rate cuts.
    np.testing.assert_allclose(spectra.frequency, oracle["centres_hz"][1:-1])
    np.testing.assert_allclose(spectra.frequency_bounds, oracle["edges_hz"][1:-1])
    assert differences_db(spectra, oracle).max() < 0.5
