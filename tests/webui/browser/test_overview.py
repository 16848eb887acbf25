"""The Overview tab, for a recorder that runs for 6 s in every ten minutes."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from hullsong import Archive
from tests.making import HERE, NOON, noise, voyage, write, write_ais
from tests.webui.browser.steps import (
    HOSTILE_NAME,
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

# The record starts at 11:50, and lacks the hour from 15:00.
MINUTES = [minute for minute in range(-10, 360, 10) if not 180 <= minute < 240]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overview")
    for minute in MINUTES:
        start, samples = NOON + timedelta(minutes=minute), noise(6, minute + 10, rate_hz=1000)
        write(folder / f"rec_{start:%Y%m%d_%H%M%S}.wav", samples, rate_hz=1000)
    voyages = voyage(257000001, 60, name=HOSTILE_NAME), voyage(257000002, 300, name="LATER")
    with Archive(folder / "archive") as archive:
        archive.index(folder, ais=write_ais(folder / "ais.csv", *voyages), at=HERE, model="tiny")
    return folder


@pytest.fixture
def page(page, url):
    visit(page, f"{url}/?tab=overview")
    return page


def point(page, tick, right_px=0):
    """A place in the picture, above a label of the time axis."""
    label, picture = (
        each.bounding_box()
        for each in (page.get_by_text(tick, exact=True), page.locator(".spectra"))
    )
    return label["x"] + label["width"] / 2 + right_px, picture["y"] + 50


def ticks(page):
    return page.locator(".ticks span").all_inner_texts()


def test_ticks_are_round_and_a_click_opens_the_clip_at_that_time(page):
    assert ticks(page) == ["12:00", "13:00", "14:00", "15:00", "16:00", "17:00"]
    for tick, right_px in [("13:00", -4), ("14:00", 0), ("17:00", 4)]:
        page.mouse.click(*point(page, tick, right_px))
        expect(page.locator("#clip h2")).to_contain_text(f"{tick}:00")
        go_back(page)


def test_a_hole_is_hatched_and_the_regular_pauses_are_not(page):
    hole = "No audio from 2024-03-01 14:50:06 UTC to 2024-03-01 16:00:00 UTC"
    expect(gap := page.locator(".spectra .gap")).to_have_attribute("title", hole)
    assert "repeating-linear-gradient" in gap.evaluate("e => getComputedStyle(e).backgroundImage")
    page.mouse.click(*point(page, "15:00", 60))
    expect(page.locator("#banner")).to_contain_text(hole)


def test_a_drag_zooms_to_a_span_that_has_an_address_and_its_own_downloads(page, new_page):
    assert len(download(page, "passages")) == 2
    page.locator(".spectra").scroll_into_view_if_needed()
    page.mouse.move(*point(page, "14:00", -2))
    page.mouse.down()
    page.mouse.move(*point(page, "12:00", 2), steps=3)
    page.mouse.up()
    settle(page), reload(page)
    ends = [field(page, f"{end} (UTC)").input_value() for end in ("From", "Before")]
    assert ends == ["2024-03-01 12:00", "2024-03-01 14:00"]
    visit(colleague := new_page(), page.url)
    assert ticks(colleague) == ticks(page) != []
    assert [row["name"] for row in download(page, "passages")] == [f"'{HOSTILE_NAME}"]
    assert len(download(page, "clips")) == 12
    press(page, "Show all")
    assert ticks(page)[-1] == "17:00"


def test_a_span_may_be_typed(page):
    fill(page, after="2024-3-1 16:00", before="1 March 9:00")
    press(page, "Show")
    assert mistakes(page) == {"before": "Give a time after the start."}
    fill(page, before="")
    press(page, "Show")
    expect(page.locator("h2")).to_contain_text("16:00 to 2024-03-01 17:50")
