"""A vessel and the report, from Python, the command and HTTP."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from hullsong import Archive, HullsongError
from hullsong.acoustics.jomopans import source_bands_db
from hullsong.analysis.vessel import profile_of
from hullsong.audio.levels import band_number
from hullsong.records.periods import read_period
from tests.making import noise, write
from tests.noise.port import BOLD, BOLD_NAME, SPEEDS_KN, TWINS, UNHEARD, index_port
from tests.serving import client, serving, wait_for

TOKEN = "correct-horse-battery"
LATER = {"site": "Haro", "after": "2024-03-01T17:00", "compare": "2024-03-01/2024-03-01T17:00"}


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder = tmp_path_factory.mktemp("port")
    with Archive(folder / "archive") as archive:
        index_port(archive, folder)
        yield archive


@pytest.fixture
def ask(run, port):
    return lambda *arguments: run(*arguments, "--archive", port.folder)


@pytest.fixture(scope="module")
def api(port):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with serving(port.folder, token=TOKEN) as url, client(url, headers=headers) as opened:
        yield opened


def test_a_vessel_is_summed_up_from_its_usable_passages_at_every_site(port):
    vessel = port.vessel(BOLD)
    assert (vessel.sites, vessel.passage_count, vessel.usable_count) == (["Haro", "Kiln"], 6, 5)
    assert [each.speed_kn for each in vessel.passages[1:]] == list(SPEEDS_KN[::-1])
    middle = vessel.passages[3]
    assert (vessel.speed_kn, vessel.source_level_db) == (12, middle.source_level_db)
    assert any("not calibrated" in reason for reason in vessel.reasons)
    trend = vessel.speed_trend
    assert trend.slope_low_db < trend.slope_db < trend.slope_high_db
    assert trend.slope_db == pytest.approx(60, abs=3)  # As the recordings were made.
    assert port.vessel(BOLD, limit=2, offset=1).passages == vessel.passages[1:3]


def test_its_spectrum_is_compared_with_its_class_at_6_m_and_at_one_speed(port):
    vessel = port.vessel(BOLD)
    band, middle = vessel.spectrum["63"], vessel.passages[3]
    class_db = source_bands_db("tanker", 12, 180)[band_number(63)]
    assert band.class_db == pytest.approx(class_db, abs=0.01)
    excess_db = np.median([each.excess_bands_db["63"] for each in vessel.passages[1:]])
    assert band.at_6_m_db - band.class_db == pytest.approx(excess_db, abs=0.02)
    assert band.source_level_db == middle.source_bands_db["63"]
    # As measured, its passages differ by 18 dB.
    assert band.highest_at_6_m_db - band.lowest_at_6_m_db < 2


def test_the_expected_slope_is_not_given_out_as_a_fitted_one(port):
    passages = port.vessel(BOLD).passages[1:]
    flat = [each.model_copy(update={"source_level_db": 180.0}) for each in passages]
    assert profile_of(flat).speed_trend.slope_db == 0
    assert profile_of(passages[:3]).speed_trend.slope_db is None
    assert profile_of([passages[0]] * 9).speed_trend.slope_db is None


def test_a_vessel_with_no_length_or_a_new_name_keeps_what_is_known(port):
    old, *_ = passages = port.vessel(BOLD).passages[1:]
    unsized = [each.model_copy(update={"length_m": None}) for each in passages]
    band = profile_of(unsized).spectrum["63"]
    assert (band.passages, band.class_db, band.at_6_m_db) == (5, None, None)
    new = old.model_copy(update={"name": "NEW", "closest": old.closest + timedelta(days=9)})
    renamed = profile_of([new, *passages])
    assert (renamed.name, renamed.other_names, renamed.last) == ("NEW", [BOLD_NAME], new.closest)


def test_the_command_shows_a_vessel_by_name_or_number(ask, port):
    assert ask("vessel", " <B>X</b>", "--json").json == port.vessel(BOLD).model_dump(mode="json")
    shown = ask("vessel", "MMSI", BOLD, "--limit", 2).out
    assert shown.startswith(f"{BOLD_NAME}\n")
    assert (shown.count(", usable\n"), shown.count("No source level, not usable")) == (1, 1)
    unheard = ask("vessel", UNHEARD).out
    assert "no source level" in unheard
    assert "not usable: the audio has a gap" in unheard
    assert "dB re 1 µPa m" in ask("search", "how many tankers").out


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("m/v twin", f"2 vessels are called M/V TWIN: give the MMSI of one ({TWINS[0]}, "),
        ("lat", "try LATE"),
        ("9" * 40, "check its MMSI or its name"),
        ("<>", "check its MMSI or its name"),
        (" ", "Give a vessel's MMSI"),
    ],
)
def test_a_vessel_that_is_not_one_gets_a_sentence(ask, typed, words):
    outcome = ask("vessel", typed)
    assert (outcome.code, outcome.out) == (1, "")
    assert words in outcome.err


def test_an_archive_without_ais_has_no_vessel(run, audio):
    assert "is empty" in run("vessel", BOLD).err
    run("index", write(audio / "a.wav", noise(2)), "--model", "tiny")
    assert "--ais" in run("vessel", BOLD).err


def test_the_command_writes_the_report_and_says_what_it_found(ask, port, tmp_path):
    options = [word for name, value in LATER.items() for word in (f"--{name}", value)]
    made = ask("report", tmp_path / "march.html", *options, "--json").json
    assert made == port.report(**LATER).model_dump(mode="json") | {"files": made["files"]}
    assert made["comparison"]["period"]["end"] == made["period"]["start"] == "2024-03-01T17:00:00Z"
    assert sorted(made["files"]) == sorted(map(str, tmp_path.glob("march*")))
    shown = ask("report", tmp_path / "march.html", *options).out
    assert all(finding in shown for finding in made["findings"])
    assert "march-levels.csv" in shown


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *((["--compare", bad], "START/END") for bad in ("March", "2024-03-01", "2024/03/01", "")),
        (["--compare", "2024-03-01/"], "START/END"),
        (["--compare", "2024-03-02/2024-03-01"], "earlier than its end"),
        (["--after", "soon"], "write a date"),
        (["--after", "2030"], "no audio"),
        (["--site", "Nowhere"], "no site"),
    ],
)
def test_a_bad_period_or_site_writes_no_report(ask, tmp_path, options, words):
    outcome = ask("report", tmp_path / "out" / "r.html", *options)
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert words in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_period_may_be_written_as_other_times_are():
    period = datetime(2024, 2, 1, tzinfo=UTC), datetime(2024, 3, 1, tzinfo=UTC)
    written = "2024-02/2024-03", "2024/02/01/2024/03/01", " 20240201 / 2024-3-1T01:00+01:00"
    for given in (*written, period, ["2024-02-01", period[1].replace(tzinfo=None)]):
        assert read_period(given) == period
    for given in (period[:1], (period[0], None), 2024):
        with pytest.raises(HullsongError, match="START/END"):
            read_period(given)


def test_the_command_exports_spectra_and_a_map(ask, tmp_path):
    spectra = ask("export", tmp_path / "a", "--format", "netcdf", "--query", "at site Haro")
    assert " minutes to " in spectra.out, spectra.err
    assert (tmp_path / "a").read_bytes().startswith(b"\x89HDF")
    shown = ask("export", out := tmp_path / "a.geojson").out
    assert f"Wrote {len(json.loads(out.read_text())['features'])} features" in shown
    assert ask("export", out, "--reviews", "--format", "geojson").code == 2


def test_the_route_gives_a_vessel_as_python_does(api, port):
    expected = port.vessel(BOLD, limit=2).model_dump(mode="json")
    for name in (BOLD, BOLD_NAME):
        assert api.get(f"/vessels/{name}", params={"limit": 2}).json() == expected
    paths = "M/V TWIN", "nobody", "", f"{BOLD}?limit=0"
    assert [api.get(f"/vessels/{path}").status_code for path in paths] == [400, 404, 400, 400]


def test_the_route_gives_the_report_as_json_a_page_or_a_zip(api, port):
    assert api.get("/report", params=LATER).json() == port.report(**LATER).model_dump(mode="json")
    page = api.get("/report", params=LATER | {"format": "html"})
    assert page.headers["content-type"].startswith("text/html")
    assert page.headers["content-disposition"].startswith("inline")
    assert page.headers["content-security-policy"].startswith("default-src 'none';")
    assert BOLD_NAME not in page.text
    assert "&lt;b&gt;x&lt;/b&gt;" in page.text
    packed = zipfile.ZipFile(io.BytesIO(api.get("/report?format=zip").content))
    assert packed.namelist()[:2] == ["hullsong-report.html", "hullsong-report-levels.csv"]
    scratch = port.folder.with_suffix(".tmp")
    assert str(scratch) not in page.text
    wait_for(lambda: not list(scratch.glob("*/hullsong-report*")))


def test_the_route_refuses_what_is_wrong_and_writes_nowhere(api, tmp_path):
    asked = "compare=March", "after=2030", "site=Nowhere", "format=pdf", "format=zip&before=1999"
    assert [api.get(f"/report?{each}").status_code for each in asked] == [400, 400, 404, 422, 400]
    assert api.get("/report", params={"out": str(tmp_path / "r.html")}).json()["files"] == []
    assert not (tmp_path / "r.html").exists()
    for path in ("/report?format=html", f"/vessels/{BOLD}"):
        assert api.get(path, headers={"Authorization": ""}).status_code == 401
    refused = api.post("/jobs", json={"site": "Haro", "seabed": "mud"})
    assert (refused.status_code, api.get("/jobs").json()) == (400, [])


@pytest.mark.parametrize(("form", "name"), [("netcdf", "spectra.nc"), ("geojson", "es.geojson")])
def test_the_route_exports_spectra_and_a_map(api, form, name):
    response = api.get("/export", params={"format": form, "sites": "Haro"})
    assert response.headers["content-disposition"].endswith(f'{name}"'), response.text
