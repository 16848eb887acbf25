"""The report of three ships: its figures, its page and its files."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from sqlalchemy import delete, update

from hullsong import Archive, HullsongError
from hullsong.db.tables import DetectorRow, ScoreBlockRow
from tests.making import HERE, NOON, tone, voyage, write_ais
from tests.noise.reporting import NAMES, SITE, Page, index_ships, record, sea, ships_gain, table_of


@pytest.fixture(scope="module")
def ships(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ships")
    with Archive(folder / "archive") as archive:
        index_ships(archive, folder, sensitivity=-170, depth_m=70, water_depth_m=80, seabed="sand")
        yield archive


@pytest.fixture(scope="module")
def report(ships):
    return ships.report(ships.folder / "march.html", compare=(NOON, "2024-03-01 14:00"))


def test_ships_dominate_while_they_are_6_db_above_the_background(report):
    time_s = np.arange(3 * 3600)
    gains_db, is_about = 20 * np.log10(ships_gain(time_s)), abs(time_s % 3600 - 1800) <= 600
    is_loud = gains_db >= np.percentile(gains_db, 10) + 6
    traffic = report.traffic
    assert traffic.vessel_share == pytest.approx(is_about.mean(), abs=0.01)
    assert traffic.dominated_share == pytest.approx((is_loud & is_about).mean(), abs=0.01)
    assert traffic.loud_without_vessel_share == 0
    assert traffic.passages_by_class == {"tanker": 2, "bulker": 1}
    assert report.effort.with_ais_s == 3 * 3600


def test_ships_are_ranked_and_their_names_stay_text(report):
    assert tuple(each.name for each in report.loudest_ships) == NAMES
    levels_db = [each.source_level_db for each in report.loudest_ships]
    assert np.diff(levels_db) == pytest.approx([-6, -6], abs=0.5)
    tankers, _ = report.source_levels.by_class
    assert (tankers.ship_class, tankers.vessels) == ("tanker", 2)
    assert tankers.source_level_db == pytest.approx(np.mean(levels_db[:2]), abs=0.01)
    page = Page(report)
    assert all(name in page.text for name in (*NAMES, SITE))
    assert page.all("script") == []
    assert [row["name"] for row in table_of(report, "ships")] == [NAMES[0], "'=1+1", NAMES[2]]
    assert any("too few ships" in each.lower() for each in report.findings)
    assert "no classifier" in report.left_out["hidden_vessels"]


def test_periods_that_adjoin_share_no_passage(ships):
    middle = "2024-03-01 13:29"
    halves = ships.report(before=middle), ships.report(after=middle)
    assert [half.traffic.passages for half in halves] == [1, 2]


def test_without_depths_only_source_levels_are_left_out(archive, tmp_path):
    log = write_ais(tmp_path / "ais.csv", voyage(257000001, 0, 0.3))
    recording = record(tmp_path / "audio", -60, sea(120))
    archive.index(recording, ais=log, at=HERE, model="tiny", sensitivity=-170, depth_m=70)
    report = archive.report()
    assert report.left_out["source_levels"].endswith("index with --water-depth-m.")
    assert (report.loudest_ships, report.traffic.passages) == ([], 1)
    assert report.source_levels.unusable_passages == 1
    assert report.traffic.dominated_share is None  # Two minutes give no background.


def test_the_page_reads_on_a_phone_and_prints(report, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    address, requests = Path(report.files[0]).as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 375, "height": 700}, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: requests.append(message.text))
        page.goto(address)
        assert [each for each in requests if not each.startswith("data:")] == [address]
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        widths_px = page.evaluate("[...document.images].map(each => each.naturalWidth)")
        assert len(widths_px) == 8
        assert all(300 < width_px < 375 for width_px in widths_px)
        assert [each["id"] for each in Axe().run(page).response["violations"]] == []
        assert 4 <= page.pdf(format="A4").count(b"/Type /Page\n") <= 12


def test_a_second_run_leaves_no_stale_table_and_nothing_else_is_touched(archive, audio, tmp_path):
    archive.index(record(audio, 0, np.zeros(30_000), sea(30)), model="tiny")
    (folder := tmp_path / "reports").mkdir()
    (mine := folder / "out-ships.csv").write_text("my own ships")
    first = archive.report(folder / "out.html")
    older = folder / "out-days.csv"  # As a version with one column fewer wrote it.
    older.write_bytes(older.read_bytes().replace(b",level_unit\r\n", b"\r\n"))
    second = archive.report(folder / "out.html", before="2024-03-01 12:00:30")
    assert str(folder / "out-levels.csv") in set(first.files) - set(second.files)
    assert set(folder.iterdir()) == {mine, *map(Path, second.files)}

    (folder / "out-levels.csv").write_text("my own levels")
    (folder / "notes.html").write_text("my own page")
    (folder / "folder.html").mkdir()
    before = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    for name in ("out.html", "notes.html", "folder.html"):
        with pytest.raises(HullsongError, match="is there already"):
            archive.report(folder / name)
    with pytest.raises(HullsongError, match=r"ending in \.html"):
        archive.report(folder / "out.pdf")
    assert {path: path.read_bytes() for path in folder.iterdir() if path.is_file()} == before


def test_a_detector_that_cannot_be_updated_leaves_out_only_itself(archive, audio):
    for hour in range(3):
        calling = [tone(30, 200, hour, 1000)] if hour else []
        record(audio, 3600 * hour, *calling, sea(90, hour))
    archive.index(audio, model="tiny")
    for name in ("hum", "lost"):
        archive.teach(name, examples=[4], counter_examples=[1, 2])
    with archive._store.database.writing() as session:
        lost = session.query(DetectorRow).filter_by(name="lost").one()
        card = lost.card.replace('"trunk":"', '"trunk":"another').replace(
            '"trunk": "', '"trunk": "another'
        )
        session.execute(update(DetectorRow).filter_by(id=lost.id).values(card=card))
        session.execute(delete(ScoreBlockRow).filter_by(detector_id=lost.id))
    report = archive.report(audio / "out.html")
    assert report.presence == [archive.presence("hum", by="hour")]
    assert [row["present_s"] for row in table_of(report, "presence")] == ["0.0", "30.0", "30.0"]
    assert "another backbone" in report.left_out["presence of lost"]
    text = Page(report).text
    assert "The presence of lost is left out" in text
    assert "error rates have not been measured" in text
