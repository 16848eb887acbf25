"""A real server on loopback, and a real browser."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest
import soundfile
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from hullsong import Archive
from tests.making import HERE, noise, tone, voyage, write, write_ais

HOSTILE_NAME = "<b>BOLD</b> ${1+1} {{x}}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write(
        folder / "rec_20240301_120000.wav", noise(30), tone(30, 1000) / 100 + 0.5, subtype="PCM_24"
    )
    log = write_ais(folder / "ais.csv", voyage(257000001, 0, name=HOSTILE_NAME))
    Archive(folder / "archive").index(folder, ais=log, at=HERE, model="tiny")
    return folder


@pytest.fixture(scope="module")
def url(folder):
    command = [
        Path(sys.executable).with_name("hullsong"),
        "serve",
        "--port",
        "0",
        "--archive",
        folder / "archive",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(line for line in server.stderr if "http://127.0.0.1" in line).split()[3]
        finally:
            server.terminate()


@pytest.fixture
def api(url):
    with httpx.Client(base_url=f"{url}/api/v1", timeout=120, trust_env=False) as client:
        yield client


def upload(samples, subtype="PCM_24"):
    soundfile.write(content := io.BytesIO(), samples, 8000, subtype, format="WAV")
    return "sent.wav", content.getvalue()


def test_routes_give_the_same_json_as_the_python_api(api, folder):
    archive = Archive(folder / "archive")
    assert api.get("/status").json() == archive.status().model_dump(mode="json")
    found = api.get("/search", params={"q": "tanker", "top": 1}).json()
    assert found == archive.search("tanker", top=1).model_dump(mode="json")
    found = api.get("/search", params={"types": "tanker", "max_speed_kn": 5}).json()
    assert (found["filters"], found["hits"]) == ({"types": ["tanker"], "max_speed_kn": 5}, [])


def test_a_24_bit_upload_is_decoded_like_any_file(api):
    (hit,) = api.post("/search", files={"file": upload(tone(5, 1000))}, data={"top": 1}).json()[
        "hits"
    ]
    assert (hit["offset_s"], hit["score"]) == (30, pytest.approx(1, abs=0.01))


def test_classify_takes_files_and_labels(api):
    files = [("file", upload(noise(2))), ("file", ("notes.txt", b"text"))]
    good, bad = api.post("/classify", files=files, data={"label": ["rain", "hum"]}).json()[
        "results"
    ]
    assert (good["path"], set(good["probabilities"])) == ("sent.wav", {"rain", "hum"})
    assert "not audio" in bad["error"]


def test_audio_is_levelled_and_can_be_sought(api):
    samples, rate_hz = soundfile.read(io.BytesIO(api.get("/clips/2/audio").content))
    assert (len(samples) / rate_hz, samples.mean(), samples.std()) == pytest.approx(
        (30, 0, 0.08), abs=0.002
    )
    part = api.get("/clips/2/audio", headers={"Range": "bytes=0-3"})
    assert (part.status_code, part.content) == (206, b"RIFF")


def test_a_spectrogram_shows_a_tone_at_its_height(api):
    picture = np.asarray(Image.open(io.BytesIO(api.get("/clips/2/spectrogram").content)))
    height = 1 - picture[:, 100:].mean(axis=(1, 2)).argmax() / len(picture)
    assert 10 * 400**height == pytest.approx(1000, rel=0.08)


def test_bad_requests_get_a_4xx_with_the_cause(api):
    for response, status, cause in [
        (api.get("/search"), 400, "query is empty"),
        (api.get("/search", params={"min_speed_kn": "fast"}), 422, "min_speed_kn"),
        (api.get("/clips/99/audio"), 404, "no clip 99"),
        (api.post("/search", files={"file": ("notes.txt", b"text")}), 400, "notes.txt: not audio"),
        (api.get("/status", headers={"Host": "rebound.example"}), 403, "own page"),
        (api.post("/classify", headers={"Origin": "https://other.example"}), 403, "own page"),
    ]:
        assert (response.status_code, cause in response.text) == (status, True), response.text


def test_a_typed_query_shows_a_hit_that_plays_and_nothing_leaves_the_machine(url):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        outside = []
        page.route(
            lambda address: not address.startswith(url),
            lambda route: outside.append(route.request.url) or route.abort(),
        )
        page.goto(url)
        box = page.get_by_placeholder("Describe a sound")
        box.fill("tanker faster than 10 knots")
        box.press("Enter")
        expect(page.locator(".hit")).to_contain_text(HOSTILE_NAME, timeout=60_000)
        expect(page.locator(".understood")).to_contain_text("speed over 10 kn")
        page.wait_for_function("document.querySelector('.hit img').naturalWidth > 0")
        page.locator(".hit audio").evaluate("player => player.play()")
        page.wait_for_function("document.querySelector('.hit audio').currentTime > 0.2")

        page.get_by_role("button", name="Conditions").click()
        page.get_by_label("Range to (km)").fill("0.1")
        page.get_by_role("button", name="Search", exact=True).click()
        expect(page.locator(".notice")).to_contain_text('"range at most 0.1 km"', timeout=60_000)
        assert outside == []
