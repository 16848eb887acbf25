"""The Library tab: adding, jobs, corrections and models."""

import re
import shutil
from contextlib import contextmanager

import pytest
from filelock import FileLock
from playwright.sync_api import expect

from hullsong import Archive, JobRequest
from tests.making import HERE, noise, voyage, write, write_ais
from tests.serving import serving, wait_for
from tests.webui.browser.steps import (
    choose,
    control,
    field,
    fill,
    mistakes,
    press,
    reload,
    settle,
    visit,
    wait_until_shown,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    with Archive(folder / "archive") as archive:
        archive.index(model="tiny")
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with serving(folder / "archive", "--allow", folder) as address:
        yield address


@pytest.fixture
def archive(folder):
    with Archive(folder / "archive") as opened:
        yield opened
        if opened.status().recordings:
            opened.remove(folder)


@pytest.fixture
def page(page, url, archive):
    visit(page, f"{url}/?tab=library")
    return page


@pytest.fixture
def record(folder, request):
    """Write a recording for each hour, with audio that no other test has."""

    def write_hours(where, *hours):
        paths = [folder / request.node.name / where / f"r_20240301_{h:02}0000.wav" for h in hours]
        return [write(path, noise(2, list(str(path).encode()))) for path in paths]

    return write_hours


def finish(page, state="done"):
    wait_until_shown(page, f"[data-region^=job-] .tag.{state}")


def upload(page, files, **settings):
    press(page, "Library")
    choose(page, "Choose files…", files, "#recordings")
    fill(page, **settings)
    press(page, "Add to the archive")
    finish(page)


def hours(archive):
    """The hour in UTC of each recording, by site."""
    clips = archive.search("sea", by_sound=True, clips=True, top=100).hits
    return {
        site: sorted(clip.start.hour for clip in clips if clip.site == site)
        for site in {clip.site for clip in clips}
    }


@contextmanager
def held(archive):
    """No job can get on."""
    with FileLock(archive.folder / "write.lock"):
        yield


def test_an_upload_leaves_the_folder_that_was_indexed_before_it_alone(page, archive, record):
    on_server = record("server", 1, 2, 3)[0].parent
    fill(page, folder=str(on_server), site="Haro", timezone="UTC-8")
    press(page, "Add to the archive"), finish(page)
    upload(page, record("laptop", 5, 6), site="Kiln", timezone="UTC+2")
    assert hours(archive) == {"Haro": [9, 10, 11], "Kiln": [3, 4]}
    press(page, "Library")
    fill(page, folder=str(on_server), site="Kiln")
    press(page, "Add to the archive")
    assert mistakes(page).keys() == {"site", "timezone"}


def test_no_job_moves_stored_recordings_or_their_site_unasked(page, archive, record, tmp_path):
    (bad := tmp_path / "bad.wav").write_text("text")
    upload(page, [*(files := record("first", 1)), bad], site="Pier", at="49.1, -123.3")
    archive.library.rename_site("Pier", "North Pier")
    press(page, "Run with these settings")
    assert "already in the archive, with North Pier" in mistakes(page)["site"]
    press(page, "Library")
    choose(page, "Choose files…", files, "#recordings")
    fill(page, site="Other")
    press(page, "Add to the archive")
    assert mistakes(page).keys() == {"site"}
    press(page, f"Remove {files[0].name}")
    choose(page, "Choose files…", record("second", 5), "#recordings")
    fill(page, site="North Pier", at="20.8, -156.6")
    press(page, "Add to the archive")
    assert "North Pier is at 49.1, -123.3" in mistakes(page)["at"]
    page.locator("#more-settings summary").click()
    fill(page, deployed="2024-3-1 4:00")
    press(page, "Add to the archive"), finish(page)
    (site,) = (each for each in archive.status().sites if each.recordings)
    assert (site.recordings, [each.lat for each in site.deployments]) == (2, [49.1, 20.8])


def test_an_empty_zone_is_the_one_that_is_shown(page, archive, record):
    upload(page, record("first", 1), site="Haro", timezone="UTC-8")
    upload(page, record("second", 2), site="Haro", timezone="")
    assert hours(archive) == {"Haro": [2, 9]}


def test_one_batchs_zone_is_corrected_after_a_preview(page, archive, record):
    upload(page, record("first", 1, 2), site="Haro")
    upload(page, record("second", 4, 5, 6), site="Haro")
    press(page, "Library")
    fill(page, site="Haro", timezone="UTC-8")
    press(page, "Add to the archive")
    assert "choose their batch" in mistakes(page)["timezone"]
    press(page, "Haro"), press(page, "Upload of 3 files")
    fill(page, timezone="Pacific Time")
    press(page, "Correct the times…")
    assert "not a time zone" in mistakes(page)["timezone"]
    fill(page, timezone="UTC-8")
    press(page, "Correct the times…"), reload(page)
    expect(page.locator(".preview")).to_contain_text("2024-03-01 12:00:00 UTC")
    assert hours(archive) == {"Haro": [1, 2, 4, 5, 6]}
    press(page, "Correct the times")
    expect(page.get_by_role("row", name="Upload of 3 files")).to_contain_text("UTC-8")
    assert hours(archive) == {"Haro": [1, 2, 12, 13, 14]}


def test_sites_are_renamed_and_merged_and_recordings_removed(page, archive, record):
    archive.index(record("one", 1, 2), site="Hrao", at=HERE, sensitivity=-170)
    archive.index(record("two", 7), site="Haro 2", at=HERE, sensitivity=-170)
    reload(page), press(page, "Hrao")
    expect(page.locator("#library")).to_contain_text("at 48.5,-123.2, sensitivity -170 dB")
    fill(page, name="Haro <1>")
    press(page, "Rename…"), press(page, "Leave it as it is")
    assert "Hrao" in hours(archive)
    fill(page, name="Haro <1>")
    press(page, "Rename…"), press(page, "Rename the site")
    press(page, "Library"), press(page, "Haro 2")
    field(page, "Merge it into").select_option("Haro <1>")
    press(page, "Merge…"), press(page, "Merge the sites")
    assert hours(archive) == {"Haro <1>": [1, 2, 7]}
    press(page, "one")
    page.get_by_label("r_20240301_020000.wav").check()
    press(page, "Remove…"), press(page, "Leave it as it is"), press(page, "Remove…")
    expect(page.locator(".preview")).to_contain_text("You ticked r_20240301_020000.wav.")
    press(page, "Remove from the archive")
    assert hours(archive) == {"Haro <1>": [1, 7]}


def test_an_unreadable_log_is_listed_and_a_retry_keeps_the_settings(
    page, archive, record, tmp_path
):
    (bad := tmp_path / "ships.csv").write_text("a,b\n1,2\n")
    choose(page, "Choose files…", bad, "#logs")
    upload(page, record("laptop", 4), site="Bay", at="48.5, -123.2", timezone="UTC-8")
    expect(page.locator(".job")).to_contain_text("Skipped ships.csv")
    assert hours(archive) == {"Bay": [12]}
    reload(page)
    expect(field(page, "Site")).to_have_value("Bay")
    expect(field(page, "Time zone of the names")).to_have_value("UTC-8")
    expect(page.get_by_label("ships.csv")).not_to_be_checked()
    choose(page, "Choose files…", write_ais(tmp_path / "good.csv", voyage(257000001, 0)))
    press(page, "Run with these settings"), finish(page)
    expect(page.locator(".job")).to_contain_text("1 AIS log read")
    assert (archive.jobs()[0].report.skipped, len(archive.passages())) == ([], 1)
    assert hours(archive) == {"Bay": [12]}


def test_every_skipped_file_can_be_read_after_many_more_jobs(page, archive, record, tmp_path):
    bad = [tmp_path / f"bad{number}.wav" for number in range(25)]
    for path in bad:
        path.write_text(path.name)
    upload(page, [*record("laptop", 1), *bad], site="Haro")
    for radius_km in range(9, 15):
        job = archive.start_job(JobRequest(site="Haro", clear_km=radius_km))
    wait_for(lambda: archive.job(job.job_id).state == "done")
    press(page, "Library")
    page.locator("#skipped summary").click()
    expect(
        page.locator("#skipped p:visible", has_text=re.compile(r"bad\d+.wav: not audio"))
    ).to_have_count(25)
    press(page, "All jobs")
    page.locator(".job", has_text="25 files skipped").get_by_role("link").click()
    expect(page.locator(".job p", has_text=": not audio")).to_have_count(25)


def drop(page, paths):
    """As from the desktop, which alone can give the browser a folder."""
    box = page.locator("#recordings .drop").bounding_box()
    event = {"x": box["x"] + 9, "y": box["y"] + 9}
    event["data"] = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", event | {"type": kind})


def test_files_and_folders_add_up_however_they_are_given(page, archive, record, tmp_path):
    chosen, dropped = record("chosen", 2, 3)[0].parent, record("dropped/day", 6, 7)[0].parents[1]
    (dropped / "notes.txt").write_text("text")
    choose(page, "Choose files…", record("loose", 1), "#recordings")
    choose(page, "Choose a folder…", chosen)
    drop(page, record("loose", 4)), drop(page, record("loose", 5)), drop(page, [dropped])
    expect(page.locator("#recordings li").first).to_contain_text("7 files")
    press(page, "Remove r_20240301_050000.wav")
    shutil.copy(dropped / "notes.txt", tmp_path)
    choose(page, "Choose a folder…", tmp_path)
    expect(page.locator(".mistake")).to_contain_text("no recordings in that folder")
    fill(page, site="Haro")
    press(page, "Search"), press(page, "Library"), press(page, "Add to the archive"), finish(page)
    assert (hours(archive), archive.jobs()[0].report.skipped) == ({"Haro": [1, 2, 3, 4, 6, 7]}, [])


@pytest.mark.parametrize("pause_ms", [0, 300])
def test_a_double_click_starts_one_job_and_the_button_stays_put(page, archive, record, pause_ms):
    jobs_before, button = len(archive.jobs()), control(page, "Add to the archive")
    button.scroll_into_view_if_needed()
    place = button.bounding_box()
    choose(page, "Choose files…", record("laptop", 1, 2, 3, 4, 5, 6), "#recordings")
    field(page, "Site").press_sequentially("A very long name " * 4)
    assert button.bounding_box() == place
    page.mouse.move(place["x"] + 9, place["y"] + 9)
    for count in (1, 2):
        page.mouse.down(click_count=count), page.mouse.up(click_count=count)
        page.wait_for_timeout(pause_ms)
    finish(page)
    assert len(archive.jobs()) == jobs_before + 1


def test_a_job_has_an_address_and_can_be_cancelled_and_run_again(page, new_page, archive, record):
    with held(archive):
        choose(page, "Choose files…", record("laptop", 4), "#recordings")
        fill(page, site="Haro", timezone="UTC-8")
        press(page, "Add to the archive")
        visit(colleague := new_page(), page.url)
        expect(colleague.locator("#stage")).to_contain_text("Waiting")
        press(colleague, "Cancel")
        finish(page, "cancelled")
    reload(page)
    press(page, "Run with these settings"), finish(page)
    assert hours(archive) == {"Haro": [12]}


def test_mistakes_stand_beside_their_fields_and_start_no_job(page, archive, record, tmp_path):
    jobs_before = len(archive.jobs())
    press(page, "Add to the archive")
    assert mistakes(page) == {"recordings": "Choose some recordings or an AIS log."}
    choose(page, "Choose files…", record("laptop", 1), "#recordings")
    choose(page, "Choose files…", write_ais(tmp_path / "a.csv", voyage(257000001, 0)), "#logs")
    page.locator("#more-settings summary").click()
    wrong = {"at": "north", "timezone": "Mars", "sensitivity": "loud", "channel": "1.5"}
    wrong |= {"near_km": "-1", "skip_s": "-3", "name_pattern": "%Q", "folder": "/etc"}
    fill(page, **wrong)
    press(page, "Add to the archive")
    said = mistakes(page)
    assert said.keys() == wrong.keys()
    fill(page, **dict.fromkeys(wrong, "") | {"near_km": "12", "site": "New"})
    press(page, "Add to the archive")
    assert mistakes(page).keys() == {"at", "clear_km"}
    messages = " ".join([*said.values(), *mistakes(page).values()])
    assert ("--" in messages, "_" in messages, len(archive.jobs())) == (False, False, jobs_before)


def test_both_models_are_trained_and_switched_to(new_page, harbour_archive, tmp_path):
    harbour_archive.copy(tmp_path / "archive")
    with serving(tmp_path / "archive") as url, Archive(tmp_path / "archive") as archive:
        visit(page := new_page(), f"{url}/?tab=library")
        press(page, "Tune the search model")
        expect(page.locator("#stage")).to_be_visible()
        press(page, "Cancel"), finish(page, "cancelled")
        for kind, verb, name in [
            ("clapp", "Tune the search model", "tuned-1"),
            ("bcnn", "Train the classifier", "bcnn-1"),
        ]:
            press(page, "Library")
            page.locator(f"#steps-{kind}").fill("2")
            press(page, verb), finish(page)
            expect(page.locator(".job")).to_contain_text("Simulated data")
            assert name not in (archive.status().model, archive.status().classifier)
            press(page, f"Switch to {name}"), finish(page)
        settle(page)
        assert (archive.status().model, archive.status().classifier) == ("tuned-1", "bcnn-1")
