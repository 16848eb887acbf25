"""Every view passes axe's checks in both themes, and fits a phone."""

import pytest

from hullsong import Archive, JobRequest
from tests.making import noise, write
from tests.serving import serving, wait_for
from tests.webui.browser.accessibility import faults_of
from tests.webui.browser.steps import choose, fill, key, press, settle, visit

TOKEN = "correct-horse-battery"
ADDRESSES = (
    "q=",
    "q=how+many+cargo+ships+flagged+in+Panama",
    "tab=clip&clip=1",
    "tab=overview",
    "tab=library&site=Haro",
    "tab=library&batch=1",
    "tab=library&batch=1&change=times&timezone=UTC-8",
    "tab=library&job=1",
    "tab=library&jobs=1",
)


@pytest.fixture(scope="module")
def url(folder):
    (bad := folder / "bad.wav").write_text("text")
    with Archive(folder / "archive") as archive:
        archive.start_job(JobRequest(paths=[str(bad)]))
        wait_for(lambda: archive.job(1).state == "failed")
    with serving(folder / "archive", "--allow", folder, token=TOKEN) as address:
        yield address


def views(page, url, recording):
    """Bring up each view in turn, with its panels open and its messages showing."""
    page.goto(url)
    fill(page, token="wrong")
    page.get_by_role("button").click()
    page.get_by_role("alert").wait_for()
    yield "sign-in"
    visit(page, f"{url}/?token={TOKEN}")
    for address in ADDRESSES:
        visit(page, f"{url}/?{address}")
        yield address
    visit(page, f"{url}/?q=tanker")
    press(page, "Edit"), fill(page, after="soonish"), press(page, "Search")
    page.locator(".choices summary").first.click()
    yield "conditions"
    press(page, "Review"), fill(page, reviewer="Bo"), key(page, "Enter")
    key(page, "1"), key(page, "2"), key(page, "u")
    yield "review"
    key(page, "u"), press(page, "Classify")
    choose(page, "Choose files…", recording)
    page.locator("#run-classify").click()
    settle(page)
    yield "classify"
    press(page, "Library")
    choose(page, "Choose files…", recording, "#recordings")
    page.locator("#more-settings summary").click()
    yield "library"


@pytest.mark.parametrize(("theme", "width_px"), [("light", 1280), ("dark", 360)])
def test_no_view_has_a_serious_fault_or_is_wider_than_the_screen(
    new_page, url, tmp_path, theme, width_px
):
    page, faults = new_page(color_scheme=theme, viewport={"width": width_px, "height": 800}), []
    for view in views(page, url, write(tmp_path / "a.wav", noise(2))):
        faults += [(view, fault) for fault in faults_of(page)]
    assert faults == []
    assert page.evaluate("document.body.classList.contains('dark')") == (theme == "dark")


def test_the_check_finds_a_nameless_button_and_a_wide_view(page):
    page.set_content('<html lang="en"><title>Faulty</title><button style="width: 200vw"></button>')
    faults = [fault.partition(":")[0] for fault in faults_of(page)]
    assert faults == ["button-name", "too wide"]
