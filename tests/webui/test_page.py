"""The page, in a real browser."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from hullsong import Archive
from tests.making import HERE, noise, read_table, tone, voyage, write, write_ais
from tests.serving import serving

HOSTILE_NAME = "=1+1 <b>BOLD</b> ${1+1} {{x}}"
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Nothing may leave the machine, no script may fail, and no route that it needs is closed."""
    opened, faults = browser.new_page(), []
    opened.set_default_timeout(90_000)
    opened.route(
        lambda address: not address.startswith("http://127.0.0.1:"),
        lambda route: faults.append(route.request.url) or route.abort(),
    )
    opened.on("pageerror", faults.append)
    # Gradio may ask after an upload's progress before it has begun.
    needed = re.compile("/gradio_api/(?!upload_progress)")
    opened.on(
        "response",
        lambda got: got.status == 404 and needed.search(got.url) and faults.append(got.url),
    )
    yield opened
    opened.close()
    assert faults == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    write(folder / "rec_20240301_120000.wav", noise(30), tone(30, 1000))
    for number in range(9):
        write(folder / f"other{number}.wav", tone(2, 100 + 50 * number))
    log = write_ais(folder / "ais.csv", voyage(257000001, 0, name=HOSTILE_NAME))
    Archive(folder / "archive").index(folder, ais=log, at=HERE, model="tiny")
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with serving(folder / "archive") as address:
        yield address


def search(page, text):
    page.get_by_placeholder("Describe a sound").fill(text)
    page.get_by_placeholder("Describe a sound").press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).filter(visible=True).first.click()


def test_a_typed_query_shows_a_hit_that_plays_and_conditions_that_can_be_edited(page, url):
    page.goto(url)
    expect(page.locator("#results")).to_contain_text("Try one")
    search(page, "tanker faster than 10 knots")
    expect(page.locator(".hit")).to_contain_text(HOSTILE_NAME)
    page.wait_for_function("document.querySelector('.hit img').naturalWidth > 0")
    page.get_by_label("Speed", exact=True).select_option("4")
    page.wait_for_function("document.querySelector('.hit audio').currentTime > 0.2")
    assert page.locator(".hit audio").evaluate("player => player.duration") == 7.5
    press(page, "Edit")
    expect(page.get_by_label("Speed from (kn)")).to_have_value("10.0")
    page.get_by_label("Range to (km)").fill("0.1")
    press(page, "Search")
    expect(page.locator("#results .notice")).to_contain_text('"range at most 0.1 km"')
    press(page, "Remove range at most 0.1 km")
    expect(page.locator(".hit")).to_have_count(1)
    expect(page.locator(".understood")).to_contain_text("speed over 10 kn")
    search(page, "tugs")
    expect(page.locator(".understood")).to_contain_text("type tug")
    expect(page.locator(".understood")).not_to_contain_text("speed")


def test_search_by_upload_leads_on_to_pages_details_and_more_like_this(page, url, tmp_path):
    page.goto(url)
    expect(page.locator("#results")).to_contain_text("Try one")
    with page.expect_file_chooser() as choosing:
        press(page, "Like a file…")
    choosing.value.set_files(write(tmp_path / "example.wav", tone(5, 1000)))
    expect(page.locator(".hit").first).to_contain_text("0:30–1:00")
    press(page, "Details")
    expect(page.locator("#clip img")).to_have_count(6)
    page.wait_for_function("[...document.querySelectorAll('#clip img')].every(i => i.naturalWidth)")
    press(page, "More like this")
    expect(page.locator(".understood")).to_contain_text("like clip 11")
    search(page, "")
    press(page, "Clear")
    expect(page.locator("#results")).to_contain_text("Try one")
    search(page, "not reviewed")
    press(page, "Next")
    expect(page.locator("#results .hit")).to_have_count(2)


def test_the_overview_opens_a_time_and_downloads_the_passages(page, url):
    page.goto(url)
    page.get_by_role("tab", name="Overview").click()
    with page.expect_download() as downloading:
        page.locator("#overview").get_by_role("link", name="CSV").click()
    assert [row["name"] for row in read_table(downloading.value.path())] == [f"'{HOSTILE_NAME}"]
    page.locator(".spectra button").last.click()
    expect(page.locator("#clip h2")).to_contain_text("12:00:30")


def test_dropped_files_are_classified_among_typed_labels(page, url, tmp_path):
    page.goto(url)
    page.get_by_role("tab", name="Classify").click()
    page.locator("#to-classify input[type=file]").set_input_files(
        write(tmp_path / "a.wav", noise(2))
    )
    expect(page.locator("#to-classify")).to_contain_text("KB")
    page.get_by_label("Labels, one to a line").fill("rain\n<i>hum</i>")
    page.locator("#run-classify").click()
    expect(page.locator("#classes .bars")).to_contain_text("<i>hum</i>")


def test_a_careless_upload_is_explained(page, url, tmp_path):
    halves, said = [tmp_path / "a.wav", tmp_path / "b.wav"], []
    for path in halves:
        path.touch()
        os.truncate(path, 1100 << 20)
    (notes := tmp_path / "notes" / "a.txt").parent.mkdir()
    notes.write_text("text")
    page.on("dialog", lambda dialog: said.append(dialog.message) or dialog.accept())
    page.goto(url)
    page.get_by_role("tab", name="Classify").click()
    page.locator("#to-classify input[type=file]").set_input_files(halves)
    page.locator("#to-classify input[type=file]").set_input_files(notes)
    expect(page.locator("#to-classify .file-preview")).to_be_visible()
    assert [text[:29] for text in said] == ["An upload is limited to 2 GiB"]
    page.locator("#run-classify").click()
    expect(page.locator("#classes")).to_contain_text("Cannot use a.txt: not audio")
    page.get_by_role("tab", name="Library").click()
    with page.expect_file_chooser() as choosing:
        press(page, "Choose a folder…")
    choosing.value.set_files(notes.parent)
    expect(page.locator(".toast-body")).to_contain_text("no recordings in that folder")


def test_recordings_are_indexed_and_reviewed_from_the_page_and_survive_a_restart(
    page, archive, audio
):
    archive.index(model="tiny")
    recording = write(audio / "rec_20240301_120000.wav", noise(30), tone(30))
    log = write_ais(audio / "ais.csv", voyage(257000001, 0))
    (notes := audio / "notes.wav").write_text("text")
    with serving(archive.folder) as url:
        page.goto(url)
        press(page, "Add recordings")
        page.locator("#recordings input[type=file]").set_input_files([recording, notes])
        page.locator("#logs input[type=file]").set_input_files(log)
        for box in ("#recordings", "#logs"):
            expect(page.locator(f"{box} .file-preview")).to_be_visible()
        press(page, "Add to the archive")
        expect(page.locator(".job .failed")).to_be_visible()  # AIS needs a position.
        page.get_by_label("Position").fill("48.5, -123.2")
        press(page, "Run with the settings above")
        expect(page.locator(".job").first).to_contain_text("Skipped notes.wav: not audio")
        page.get_by_role("tab", name="Review").click()
        expect(page.locator("#review .hit")).to_contain_text("A tanker at 12 knots")
        page.get_by_label("Your name").fill("Åse")
        page.locator("#review .hit img").click()
        for key, shown in (("1", "Åse said tug"), ("5", "Nothing is waiting"), ("u", "clip 2")):
            page.keyboard.press(key)
            expect(page.locator("#review")).to_contain_text(shown)
    with serving(archive.folder) as url:
        page.goto(url)
        expect(page.locator("#results")).to_contain_text("Try one")
        search(page, "reviewed")
        expect(page.locator(".hit")).to_contain_text("Åse said tug or fishing")
