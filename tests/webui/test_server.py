"""The routes, on a real server."""

import io
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from filelock import FileLock
from PIL import Image

from hullsong import Archive, JobRequest
from tests.making import HERE, noise, tone, voyage, write, write_ais
from tests.serving import client, serving, wait_for


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write(
        folder / "rec_20240301_120000.wav", noise(30), tone(30, 1000) / 100 + 0.5, subtype="PCM_24"
    )
    log = write_ais(folder / "ais.csv", voyage(257000001, 0, name="AURORA"))
    Archive(folder / "archive").index(folder, ais=log, at=HERE, model="tiny")
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with serving(folder / "archive", "--allow", folder, afresh=True) as address:
        yield address


@pytest.fixture
def api(url):
    with client(url) as connected:
        yield connected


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


def test_uploads_and_sentences_are_embedded_as_in_python(api, folder):
    path = folder / "rec_20240301_120000.wav"
    expected = Archive(folder / "archive").embed(path, "rain")
    files = [("file", ("bad.wav", b"text")), ("file", ("sent.wav", path.read_bytes()))]
    result = api.post("/embed", files=files, data={"text": "rain"}).json()
    assert (result["model"], result["fingerprint"]) == ("tiny", expected.fingerprint)
    assert [(c["path"], c["offset_s"]) for c in result["clips"]] == [
        ("sent.wav", 0),
        ("sent.wav", 30),
    ]
    assert result["clips"][1]["vector"] == pytest.approx(expected.clips[1].vector, abs=1e-5)
    assert [each["path"] for each in result["skipped"]] == ["bad.wav"]
    (alone,) = api.post("/embed", data={"text": "rain"}).json()["texts"]
    assert alone["vector"] == pytest.approx(expected.texts[0].vector, abs=1e-5)
    assert "Cannot use bad.wav" in api.post("/embed", files=files[:1]).json()["detail"]
    assert api.post("/embed").status_code == 400
    # Only a route for uploads takes a body of more than 8 MiB.
    large = [("file", ("large.wav", b"text" * (3 << 20)))]
    assert api.post("/embed", files=large, data={"text": "rain"}).status_code == 200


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


def test_faster_playback_raises_the_pitch_and_context_lengthens_it(api):
    wav = api.get("/clips/2/audio", params={"speed": 4, "context_s": 10}).content
    samples, rate_hz = soundfile.read(io.BytesIO(wav))
    spectrum = np.abs(np.fft.rfft(samples[-rate_hz:] - samples[-rate_hz:].mean()))
    assert (len(samples) / rate_hz, spectrum.argmax()) == (10, 4000)


def test_every_picture_is_drawn_and_the_overview_shows_the_passage(api):
    for kind in ("context", "lofar", "demon", "bands", "track", "passage"):
        picture = Image.open(io.BytesIO(api.get(f"/clips/1/pictures/{kind}").content))
        assert len(picture.getcolors(1 << 24)) > 20, kind
    overview = api.get("/overview").json()
    assert [column["clip_id"] for column in overview["columns"]] == [1, 2]
    assert (overview["traffic"], overview["ais_gaps"]) == ({"cargo or tanker": 1}, [])
    assert overview["passages"] == api.get("/passages").json()
    assert "GET /api/v1/passages" in api.get("/docs").text


def test_a_review_is_made_listed_and_undone(api):
    made = api.post("/reviews", json={"clip_ids": [1], "labels": ["rain"], "reviewer": "Bo"}).json()
    assert [api.get("/clips/1").json()["review"]] == api.get("/reviews").json() == [made]
    api.delete(f"/reviews/{made['review_id']}")
    assert api.get("/clips/1").json()["labelled_by"] == "ais"


def test_the_server_reads_only_the_folders_that_it_was_allowed(api, folder, tmp_path):
    secret = write(tmp_path / "secret.wav", noise(2))
    (folder / "linked").mkdir()
    (folder / "linked" / "a.wav").symlink_to(secret)
    for request in (
        {"paths": [str(secret)]},
        {"paths": [f"{folder}/../{tmp_path.name}"]},
        {"paths": [str(folder / "linked")]},
        {"ais": [str(secret)]},
        {"sensitivity": str(secret)},
    ):
        assert api.post("/jobs", json=request).status_code == 403, request
    (kept,) = api.post("/uploads", files={"file": ("../../out.wav", b"x")}).json()
    assert Path(kept).parent.parent == folder / "archive" / "uploads"


def test_another_sites_page_cannot_drive_the_server(api):
    assert api.get("/export", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert api.get("/status").headers["X-Frame-Options"] == "DENY"


def test_a_browser_may_keep_gradios_scripts_but_nothing_else(api, url):
    page = api.get(url)
    script = re.search(r"assets/[\w-]+\.js", page.text)[0]
    assert "immutable" in api.get(f"{url}/{script}").headers["cache-control"]
    for answer in page, api.get("/status"), api.get(f"{url}/assets/gone-12345678.js"):
        assert "immutable" not in answer.headers.get("cache-control", "")


def test_gradio_stores_serves_and_fetches_no_file(api, url, folder):
    sent, address = {"files": ("a.wav", b"x")}, f"{url}/api/v1/clips/1/audio"
    for route in ("upload", "component_server/", "process_recording", "queue/join"):
        assert api.post(f"{url}/gradio_api/{route}", files=sent).status_code == 404
    for route in (f"file={folder}/ais.csv", f"file={address}", f"proxy={address}"):
        assert api.get(f"{url}/gradio_api/{route}").status_code == 404


def test_an_example_is_kept_for_a_week_after_its_last_use(api, folder):
    (key,) = api.post("/examples", files={"file": upload(tone(5, 1000))}).json()
    (hit,) = api.get("/search", params={"example": key, "top": 1}).json()["hits"]
    assert hit["offset_s"] == 30
    long_ago_s = time.time() - 8 * 86_400
    os.utime((folder / "archive" / "cache" / "examples" / key).parent, (long_ago_s, long_ago_s))
    api.post("/examples", files={"file": upload(noise(2))})
    assert api.get("/search", params={"example": key}).status_code == 404


def test_every_file_that_cannot_be_classified_is_named(api):
    response = api.post("/classify", files=[("file", (name, b"text")) for name in ("a.x", "b.x")])
    assert [line[:15] for line in response.json()["detail"].splitlines()] == [
        "Cannot use a.x:",
        "Cannot use b.x:",
    ]


def test_a_job_switches_only_to_a_model_of_the_backbone_in_use(api):
    assert {"tiny", "imagebind"} <= {each["name"] for each in api.get("/models").json()["models"]}
    assert api.post("/jobs", json={"model": "imagebind"}).status_code == 403
    assert api.post("/jobs", json={"train": "bcnn", "site": "Haro"}).status_code == 422


def test_the_clips_of_a_hit_are_played_as_one(api):
    wav = api.get("/clips/1/audio", params={"then": 2}).content
    assert soundfile.info(io.BytesIO(wav)).duration == 60
    assert api.get("/clips/1/audio", params={"then": [2] * 20}).status_code == 400


def test_a_token_guards_everything_and_a_job_goes_on_after_a_restart(archive, audio):
    token = "correct-horse-battery"
    archive.index(write(audio / "first.wav", noise(2)), model="tiny")
    signed = {"Authorization": f"Bearer {token}"}
    with serving(archive.folder, token=token) as url, client(url) as api:
        for path in ("/status", f"{url}/", f"{url}/config", f"{url}/?token=wrong"):
            assert api.get(path).status_code == 401
        assert api.get("/status", headers=signed).status_code == 200
        assert api.get(f"{url}/?token={token}", follow_redirects=True).status_code == 200
        sent = [("file", upload(noise(2, 1))), ("file", ("notes.wav", b"text"))]
        paths = api.post("/uploads", files=sent).json()
        # Another indexer holds the archive, so the jobs cannot finish.
        lock = FileLock(archive.folder / "write.lock")
        lock.acquire()
        first, second = (api.post("/jobs", json={"paths": paths}).json()["job_id"] for _ in "12")
        wait_for(lambda: "Waiting" in (api.get(f"/jobs/{first}").json()["stage"] or ""))
        assert api.get("/search", params={"like": 1}).json()["hits"]
        assert api.delete(f"/jobs/{second}").json()["state"] == "cancelled"
    lock.release()
    with serving(archive.folder) as url, client(url) as api:
        report = wait_for(lambda: api.get(f"/jobs/{first}").json()["report"])
        assert (report["added"], "not audio" in report["skipped"][0]["reason"]) == (1, True)
        assert [job["state"] for job in api.get("/jobs").json()] == ["cancelled", "done"]


def test_health_needs_no_token_and_says_only_whether_the_database_answers(archive, audio):
    with serving(archive.folder, token="correct-horse-battery") as url, client(url) as api:

        def health():
            return (response := api.get("/health")).status_code, response.json()

        assert health() == (200, {"status": "ok"})
        archive.index(write(audio / "a.wav", noise(2)), model="tiny")
        assert health() == (200, {"status": "ok"})
        unplugged = archive.folder.rename(archive.folder.with_name("unplugged"))
        assert health() == (503, {"status": "unavailable"})
        unplugged.rename(archive.folder)
        assert health() == (200, {"status": "ok"})


def test_a_database_server_that_is_down_fails_the_health_check(tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HULLSONG_DB", f"postgresql://me@127.0.0.1:{deaf.getsockname()[1]}/db")
        with serving(tmp_path / "archive") as url, client(url) as api:
            response = api.get("/health")
    assert (response.status_code, response.json()) == (503, {"status": "unavailable"})


def test_a_cancelled_job_stops_and_keeps_what_it_finished(archive, audio, monkeypatch):
    archive.index(write(audio / "0.wav", noise(2)), model="tiny")
    # More than are read ahead of the one that is stored.
    for seed in range(1, 12):
        write(audio / f"{seed}.wav", noise(2, seed))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    index = archive.index

    def cancelled_once_one_is_added(on_progress, **request):
        def tell(now):
            if archive.status().recordings > 1:
                archive.cancel_job(1)
            on_progress(now)

        return index(**request, on_progress=tell)

    monkeypatch.setattr(archive, "index", cancelled_once_one_is_added)
    archive.start_job(JobRequest(paths=[str(audio)]))
    wait_for(lambda: archive.job(1).state == "cancelled")
    archive.start_job(JobRequest(site="Next"))
    wait_for(lambda: archive.job(2).state == "done")
    assert archive.status().recordings == 2


def test_schemathesis_finds_no_server_error(folder, tmp_path):
    shutil.copytree(folder / "archive", tmp_path / "copy")
    with serving(tmp_path / "copy") as url:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{url}/api/v1/openapi.json",
        ]
        command += ["--checks", "not_a_server_error", "--phases", "fuzzing", "--seed", "0"]
        command += [
            "--max-examples",
            "25",
            "--suppress-health-check",
            "all",
            "--request-timeout",
            "120",
        ]
        outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert outcome.returncode == 0, outcome.stdout[-6000:]
