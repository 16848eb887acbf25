"""From a hit to a validated calendar and its export."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from hullsong import Archive
from tests.detection.making import has_call, make_archive
from tests.making import read_table
from tests.serving import client
from tests.webui.browser.accessibility import faults_of
from tests.webui.browser.steps import choose, control, fill, key, mistakes, press, reload, visit


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_archive(tmp_path_factory.mktemp("calls"))


def drag(page, left, right):
    area = page.locator(".boxable").bounding_box()
    page.mouse.move(area["x"] + left * area["width"], area["y"] + 0.25 * area["height"])
    page.mouse.down()
    page.mouse.move(area["x"] + right * area["width"], area["y"] + 0.6 * area["height"], steps=3)
    page.mouse.up()


def asked_about(page):
    return next(map(int, parse_qs(urlsplit(page.url).query).get("clip", ())), None)


def answer_all(page, archive):
    count = 0
    while clip_id := asked_about(page):
        key(page, "y" if has_call(archive, clip_id) else "n")
        assert mistakes(page) == {}
        count += 1
    return count


def test_a_hit_becomes_a_validated_calendar_and_its_export(new_page, url, folder):
    page, archive = new_page(), Archive(folder / "archive")
    colleague = new_page(color_scheme="dark", viewport={"width": 360, "height": 800})
    visit(page, f"{url}/?q=tanker&sort=earliest")
    press(page, "Find more of these")
    drag(page, 0.29, 0.38), fill(page, name="night"), press(page, "Teach")
    assert "in use" in mistakes(page)[""]
    fill(page, name="upcall"), press(page, "Teach")
    assert archive.detectors.get("upcall").sources[0].startswith("rec_20240301_120000.wav at 8.")

    first = asked_about(page)
    key(page, "u")
    assert list(mistakes(page)) == ["reviewer"]
    fill(page, reviewer="Bo"), key(page, "Enter"), key(page, "u"), key(page, "b"), reload(page)
    assert asked_about(page) == first
    expect(page.locator("#question")).to_contain_text("Answered unsure")
    visit(colleague, page.url)
    assert (asked_about(colleague), faults_of(colleague)) == (first, [])
    assert answer_all(page, archive) == 10
    expect(page.locator("#banner")).to_contain_text("Version 2 finds upcall in 11 clips")
    assert ({each.reviewer for each in archive.reviews()}, faults_of(page)) == ({"Bo"}, [])

    press(page, "Presence")
    expect(page.locator("#rating")).to_contain_text("not validated")
    press(page, "upcall, version 2"), fill(page, size="16"), press(page, "Validate")
    assert answer_all(page, archive) == 16
    expect(page.locator("#rating")).to_contain_text("Precision 100%")
    days = page.locator(".calendar td[title]")
    assert [days.nth(at).get_attribute("class")[:3] for at in range(3)] == ["pre", "gap", "pre"]
    assert page.locator(".diel .absent").count() == 1
    assert page.locator(".diel .night").count() == 2
    visit(colleague, page.url)
    assert faults_of(page) == faults_of(colleague) == []
    with page.expect_download() as downloading:
        control(page, "by day").click()
    rows = [(r["present_s"], r["validation"]) for r in read_table(downloading.value.path())]
    assert rows == [("240.0", "validated"), ("", "validated"), ("90.0", "validated")]
    page.locator(".calendar a").last.click()
    expect(page.locator(".hit")).to_have_count(3)


def test_tables_and_detectors_go_both_ways_on_the_page_and_over_http(page, url, tmp_path):
    (path := tmp_path / "rec_20240303_120000.txt").write_text("14\t16\tmoan\n999\t1000\tmoan\n")
    visit(page, f"{url}/?tab=detectors")
    page.locator("#annotations summary").click()
    choose(page, "Choose files…", path, "#to-annotate"), fill(page, reviewer="Al")
    press(page, "Import as reviews")
    assert "Added 1 review" in mistakes(page)["table"]
    assert "row 2" in mistakes(page)["table"]
    assert faults_of(page) == []
    with client(url) as http:
        sent = {"files": {"file": (path.name, path.read_bytes())}, "data": {"reviewer": "Al"}}
        report = http.post("/annotations", **sent).json()
        assert (report["unchanged"], report["skipped"][0]["path"]) == (1, path.name)
        assert "moan" in http.get("/annotations", params={"format": "raven"}).text
        taught = http.post("/detectors/moan/teach", json={"counter_examples": [21]}).json()
        assert (taught["examples"], taught["counter_examples"]) == (1, 1)
        span = {"clip_id": 27, "offset_s": 74, "duration_s": 2}
        http.post("/detectors/moan/answers", json={"answers": {27: span}, "reviewer": "Al"})
        found = http.get("/detectors/moan/detections").json()["detections"]
        assert [each["clip_id"] for each in found if each["reviewed"]] == [25, 27]
        (saved := tmp_path / "moan.safetensors").write_bytes(
            http.get("/detectors/moan/file").content
        )
        assert http.delete("/detectors/moan").status_code == 204
        assert http.get("/detectors/moan/presence").status_code == 404
    page.locator("#saved-detector summary").click()
    choose(page, "Choose files…", saved, "#to-add-detector"), press(page, "Add it")
    expect(page.locator(".answer")).to_contain_text("moan, version 1, from 1 example")
