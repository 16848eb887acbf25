import resource

import numpy as np
import pytest
import xarray as xr
from sqlalchemy import delete

import hullsong
from hullsong import Conditions, HullsongError
from hullsong.db.tables import ClipLevelsRow
from tests.making import HERE, RATE_HZ, noise, write

# Of `noise`, whose power is spread evenly up to half the sample rate.
DENSITY_DBFS = 10 * np.log10(0.05**2 / (RATE_HZ / 2))


def export(archive, folder, **options):
    told = []
    count = archive.export(folder / "a.nc", on_progress=told.append, **options)
    spectra = xr.load_dataset(folder / "a.nc")
    assert spectra.sizes["time"] == count
    return spectra, " ".join(each.warning or "" for each in told).strip()


def minutes(spectra):
    return spectra.time.dt.strftime("%m-%d %H:%M").to_numpy().tolist()


@pytest.fixture(scope="module")
def two_sites(tmp_path_factory):
    """Haro's second recording has a silent minute, and runs from one month into the next."""
    folder = tmp_path_factory.mktemp("spectra")
    write(folder / "haro/a_20240301_120030.wav", noise(90))
    write(folder / "haro/a_20240331_235800.wav", noise(60, 1), np.zeros(60 * RATE_HZ), noise(60, 2))
    write(folder / "haro/a_20240401_060000.wav", noise(30, rate_hz=2000), rate_hz=2000)
    write(folder / "lime/b_20240501_120000.wav", noise(30, 3))
    with hullsong.Archive(folder / "archive") as archive:
        known = {"at": HERE, "sensitivity": -170, "depth_m": 20, "water_depth_m": 25}
        archive.index(folder / "haro", site="Haro", model="tiny", **known)
        archive.index(folder / "lime", site="Lime Kiln")
        yield archive


def test_each_minute_with_usable_audio_has_its_calibrated_density(two_sites, tmp_path):
    spectra, told = export(two_sites, tmp_path, query="at Haro")
    assert (spectra.psd.dims, spectra.psd.units, told) == (
        ("time", "frequency"),
        "dB re 1 µPa²/Hz",
        "",
    )
    assert minutes(spectra) == [
        *("03-01 12:00", "03-01 12:01", "03-31 23:58", "04-01 00:00", "04-01 06:00")
    ]
    assert spectra.effort.to_numpy().tolist() == [30, 60, 60, 60, 30]
    for band in (slice(10, 400), slice(500, 4000)):
        means_db = spectra.psd[:4].sel(frequency=band).mean("frequency")
        np.testing.assert_allclose(means_db, DENSITY_DBFS + 170, atol=0.25)
    is_reached = spectra.frequency_bounds[:, 1] <= 1000
    np.testing.assert_array_equal(spectra.psd[4].notnull(), is_reached)
    place = [spectra[name].item() for name in ("latitude", "longitude", "depth", "water_depth")]
    assert (place, set(spectra.sensitivity.to_numpy())) == ([*HERE, 20, 25], {-170})
    assert (spectra.calibrated, spectra.simulated, spectra.site) == ("true", "false", "Haro")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"query": "in April"}, ["04-01 00:00", "04-01 06:00"]),
        ({"query": "not at Lime Kiln on Sundays"}, ["03-31 23:58"]),
        ({"where": Conditions(after="2024-03-01T12:00:10", before="2024-03-02")}, ["03-01 12:01"]),
    ],
)
def test_dates_choose_the_minutes_and_the_only_site_with_audio(
    two_sites, tmp_path, options, expected
):
    assert minutes(export(two_sites, tmp_path, **options)[0]) == expected


def test_a_site_with_no_sensitivity_is_marked_as_relative(two_sites, tmp_path):
    spectra, told = export(two_sites, tmp_path, where=Conditions(sites=["lime kiln"]))
    assert (spectra.psd.units, spectra.calibrated) == ("dB re full scale/Hz", "false")
    assert ("relative" in spectra.title, "relative to full scale" in told) == (True, True)
    assert ("sensitivity" in spectra, np.isnan(spectra.latitude.item())) == (False, True)
    assert spectra.psd.mean().item() == pytest.approx(DENSITY_DBFS, abs=0.2)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "Haro, Lime Kiln each have audio"),
        ({"where": Conditions(sites=["Nowhere"])}, "no site 'Nowhere'"),
        ({"query": "tankers at Haro"}, '"type tanker"'),
        ({"query": "at Haro at night"}, '"at night'),
        ({"query": "rain at Haro"}, "by a sound"),
        ({"query": "at Haro", "top": 3}, "in order of time"),
        ({"query": "at Haro", "passages": True}, "holds spectra"),
        ({"query": "at Haro in May"}, "No minute on those dates"),
    ],
)
def test_a_refused_export_leaves_what_was_there(two_sites, tmp_path, options, reason):
    (out := tmp_path / "a.nc").write_text("earlier")
    with pytest.raises(HullsongError, match=reason):
        two_sites.export(out, **options)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("a.nc", "earlier")]


@pytest.mark.parametrize("room_bytes", [100, 40_000, 70_000])
def test_a_disk_that_fills_is_one_error_and_leaves_no_file(two_sites, tmp_path, room_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, limits[1]))

    try:
        with pytest.raises(HullsongError, match="make room"):
            two_sites.export(tmp_path / "a.nc", query="at Haro", on_progress=fill_the_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []


def test_deployments_keep_their_own_facts_and_units_are_not_mixed(archive, audio, tmp_path):
    for day in (1, 2, 3):
        write(audio / f"a_2024030{day}_120000.wav", noise(30, day))
    archive.index(audio, model="tiny")
    archive.index(deployed="2024-03-02", sensitivity=-170, depth_m=10)
    archive.index(deployed="2024-03-03", sensitivity=-160, depth_m=20)
    spectra, told = export(archive, tmp_path)
    assert (minutes(spectra), "1 minute are left out" in told) == (
        ["03-02 12:00", "03-03 12:00"],
        True,
    )
    assert spectra.depth[spectra.deployment_index].to_numpy().tolist() == [10, 20]
    relative_db = (spectra.psd + spectra.sensitivity[spectra.deployment_index]).mean("frequency")
    np.testing.assert_allclose(relative_db, DENSITY_DBFS, atol=0.2)
    assert export(archive, tmp_path, query="on 1 March 2024")[0].calibrated == "false"


def test_recordings_with_no_spectra_or_no_time_are_warned_of(archive, audio, tmp_path):
    for name in ("a_20240301_120000", "a_20240302_120000", "undated"):
        write(audio / f"{name}.wav", noise(30, sum(name.encode())))
    archive.index(audio, model="tiny")
    with archive._store.database.writing() as session:
        session.execute(delete(ClipLevelsRow).filter_by(clip_id=1))
    spectra, told = export(archive, tmp_path)
    assert (minutes(spectra), "check --repair" in told) == (["03-02 12:00"], True)
    assert "1 recording of default with no start time" in told
    with pytest.raises(HullsongError, match="check --repair"):
        archive.export(tmp_path / "a.nc", query="on 1 March 2024")


def test_simulated_audio_is_marked(archive, tmp_path):
    hullsong.simulate(tmp_path / "harbour", hours=0.2, rate_hz=2000, duty_cycle=0.1)
    archive.index(tmp_path / "harbour/audio", model="tiny")
    spectra, _ = export(archive, tmp_path)
    assert (spectra.simulated, "simulated" in spectra.title) == ("true", True)
