"""The Vessel and Report tabs."""

import zipfile

import pytest
from playwright.sync_api import expect

from hullsong import Archive
from tests.noise.port import BOLD, BOLD_NAME, TWIN_NAME, TWINS, UNHEARD, index_port
from tests.webui.browser.accessibility import faults_of
from tests.webui.browser.steps import (
    control,
    download,
    field,
    fill,
    go_back,
    mistakes,
    press,
    reload,
    settle,
    visit,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("port")
    with Archive(folder / "archive") as archive:
        index_port(archive, folder)
    return folder


def findings(page):
    page.wait_for_selector(".findings")
    return page.locator(".findings li").all_inner_texts()


def test_a_vessel_is_reached_from_wherever_it_is_named_and_leads_to_its_clips(page, url):
    visit(page, f"{url}/?q=")
    press(page, "ships with source level above 185 dB")
    expect(page.locator(".source").first).to_contain_text(f"{BOLD_NAME}: Source level 19")
    for steps in ([], ["Search", "Details"], ["Overview"]):
        for words in (*steps, BOLD_NAME):
            press(page, words)
        expect(page.locator("#vessel h2")).to_have_text(BOLD_NAME)
    reload(page)
    assert page.locator("#page b").count() == 0
    expect(page.locator("#vessel .answer")).to_contain_text("dB re 1 µPa m at 12.0 kn")
    widths_px = page.locator("#vessel img").evaluate_all("all => all.map(e => e.naturalWidth)")
    assert widths_px == [784, 784]
    verdicts = page.locator("td.wrapped").all_inner_texts()
    assert verdicts[1:] == ["Yes"] * 5
    assert "not calibrated" in verdicts[0]
    assert "--" not in verdicts[0]
    assert len(download(page, "its passages")) == 6
    press(page, "2024-03-01 14:00")
    expect(page.locator("#clip")).to_contain_text("10.0 kn")
    go_back(page)
    expect(page.locator("#vessel h2")).to_have_text(BOLD_NAME)


def test_a_name_is_typed_and_two_vessels_that_share_it_are_offered(page, url):
    visit(page, f"{url}/?tab=vessel")
    press(page, "Show")
    assert mistakes(page) == {"vessel": "Give an MMSI or a name."}
    fill(page, vessel="lat"), press(page, "Show")
    expect(page.locator("#vessel .warning")).to_contain_text("try LATE")
    fill(page, vessel="late"), press(page, "Show")
    expect(page.locator("#vessel .answer")).to_contain_text("no source level")
    assert page.locator("#vessel img").count() == 0
    fill(page, vessel=TWIN_NAME.lower()), press(page, "Show")
    page.get_by_role("link", name=f"MMSI {TWINS[1]}").click()
    settle(page)
    expect(page.locator("#vessel h2")).to_have_text(TWIN_NAME)


def test_a_report_is_asked_for_reloaded_read_and_downloaded(page, url, folder):
    visit(page, f"{url}/?tab=report")
    fill(page, after="2024-03-01 17:00", before="2024-03-01", compare_after="1 March 2024")
    press(page, "Make the report")
    assert mistakes(page).keys() == {"before", "compare_before"}
    fill(page, before="", compare_before="2024-03-01 17:00")
    press(page, "Make the report")
    found = findings(page)
    assert BOLD_NAME in "".join(found)
    with Archive(folder / "archive") as archive:
        period = {"after": "2024-03-01T17:00", "compare": "2024-03-01/2024-03-01T17:00"}
        assert found == archive.report(site="Haro", **period).findings
    reload(page)
    assert findings(page) == found
    assert field(page, "Compare before (UTC)").input_value() == "2024-03-01 17:00"
    assert page.locator("#page b").count() == 0

    refusals = []
    page.context.on("console", lambda message: refusals.append(message.text))
    with page.context.expect_page() as opening:
        control(page, "Read the report").click()
    expect(opening.value.locator("body")).to_contain_text(found[-1])
    assert opening.value.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert [text for text in refusals if "Content Security Policy" in text] == []
    for words, ending in (("Download it", ".html"), ("Download it with its tables", ".zip")):
        with page.expect_download() as downloading:
            control(page, words).click()
        assert downloading.value.suggested_filename == f"hullsong-report{ending}"
    assert (
        "hullsong-report-level_changes.csv" in zipfile.ZipFile(downloading.value.path()).namelist()
    )
    press(page, BOLD_NAME)
    expect(page.locator("#vessel h2")).to_have_text(BOLD_NAME)


def test_an_empty_period_or_a_damaged_link_keeps_the_form(page, url):
    for address, words in (("after=2030", "no audio"), ("compare=x", "START/END")):
        visit(page, f"{url}/?tab=report&site=Haro&{address}")
        expect(page.locator("#report .warning")).to_contain_text(words)
        expect(control(page, "Make the report")).to_be_visible()


def test_the_form_refuses_a_sea_that_makes_no_sense(page, url):
    visit(page, f"{url}/?tab=library")
    page.locator("#more-settings summary").click()
    for typed, name, words in (
        ({"seabed": "mud"}, "seabed", "not a known seabed"),
        ({"seabed": "Silt", "water_depth_m": "0"}, "water_depth_m", "over 0"),
        ({"water_depth_m": "60"}, "water_depth_m", "give both “Depth” and “Water depth”"),
    ):
        fill(page, site="Haro", **typed), press(page, "Add to the archive")
        assert words in mistakes(page)[name]
    fill(page, site="Kiln", depth_m="50"), press(page, "Add to the archive")
    page.wait_for_selector(".tag.done")
    visit(page, f"{url}/?tab=library&site=Kiln")
    expect(page.locator("#library")).to_contain_text("50 m deep, in 60 m of water, over silt")


@pytest.mark.parametrize(("theme", "width_px"), [("light", 1280), ("dark", 360)])
def test_neither_tab_has_a_serious_fault_or_is_wider_than_the_screen(
    new_page, url, theme, width_px
):
    page, faults = new_page(color_scheme=theme, viewport={"width": width_px, "height": 800}), []
    vessels = (f"tab=vessel&vessel={each}" for each in (BOLD, UNHEARD, TWIN_NAME))
    for address in (*vessels, "tab=report&site=Haro"):
        visit(page, f"{url}/?{address}")
        page.wait_for_selector("[role=tabpanel] h2")
        page.evaluate("document.querySelectorAll('#page details').forEach(e => e.open = true)")
        faults += [(address, fault) for fault in faults_of(page)]
    assert faults == []
