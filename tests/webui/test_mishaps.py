"""Clients that leave, odd names, broken text and a restored backup, on a server in this process."""

import json
import os
import shutil
import socket
import threading
from pathlib import Path
from unittest.mock import patch

import pytest
import uvicorn

from hullsong import Archive, Conditions, HullsongError, JobRequest
from hullsong.analysis import classification
from hullsong.webui.access import Access
from hullsong.webui.server import listen, make_app
from tests.making import noise, write
from tests.serving import client, wait_for

BROKEN = "a\ud800"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mishaps")
    with Archive(folder / "archive") as archive:
        archive.index(write(folder / "a.wav", noise(2)), model="tiny")
        archive.index(write(folder / "b.wav", noise(2, 1)))
        yield archive


@pytest.fixture(scope="module")
def api(served):
    with patch.dict(os.environ), listen("127.0.0.1", 0) as listener:
        app = make_app(served, Access([served.folder.parent], served.upload_folder), None)
        server = uvicorn.Server(uvicorn.Config(app, http="h11", ws="none", log_config=None))
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        with client(f"http://127.0.0.1:{listener.getsockname()[1]}") as connected:
            yield connected
        server.should_exit = True
        thread.join()


def begin(api, request):
    """Send a request, and return its connection without waiting for the answer."""
    lines = [f"{request.method} {request.url.raw_path.decode()} HTTP/1.1"]
    lines += [f"{name}: {value}" for name, value in request.headers.items()]
    connection = socket.create_connection(("127.0.0.1", api.base_url.port))
    connection.sendall("\r\n".join([*lines, "", ""]).encode() + request.read())
    return connection


def test_abandoned_downloads_stop_and_give_up_their_turns(api, served, monkeypatch):
    export, begun, ended = served.export, [], []

    def endless_for_raven(path, **options):
        if options["format"] != "raven":
            return export(path, **options)
        begun.append(path)
        try:
            return wait_for(lambda: not export(path, **options))
        finally:
            ended.append(path)

    monkeypatch.setattr(served, "export", endless_for_raven)
    long = api.build_request("GET", "/export", params={"format": "raven"})
    connections = [begin(api, long) for _ in range(6)]
    wait_for(lambda: len(begun) == 4)
    for connection in connections:
        connection.close()
    assert len(api.get("/export").text.splitlines()) == 1 + served.status().clips
    wait_for(lambda: len(ended) == len(begun) and not any(p.parent.exists() for p in begun))


def test_so_does_an_abandoned_request_to_classify(api, served, monkeypatch):
    read_file, sent = classification.read_file, []

    def endless(path, channel):
        sent.append(path)
        return list(read_file(path, channel)) * 1_000_000

    monkeypatch.setattr(classification, "read_file", endless)
    files = {"file": ("a.wav", (served.folder.parent / "a.wav").read_bytes())}
    with begin(api, api.build_request("POST", "/classify", files=files)):
        wait_for(lambda: sent)
    wait_for(lambda: not sent[0].exists())


@pytest.mark.parametrize("part", ["audio", "spectrogram", "pictures/bands"])
def test_a_sound_or_picture_keeps_its_tag_and_can_be_fetched_in_parts(api, part):
    whole = api.get(path := f"/clips/1/{part}")
    tag = whole.headers["ETag"]
    assert whole.headers["Accept-Ranges"] == "bytes"
    rest = api.get(path, headers={"Range": "bytes=100-", "If-Range": tag})
    assert (rest.status_code, rest.headers["ETag"], rest.content) == (206, tag, whole.content[100:])
    assert api.get(path, headers={"If-None-Match": tag}).status_code == 304
    other = api.get(f"/clips/2/{part}", headers={"Range": "bytes=100-", "If-Range": tag})
    assert other.status_code == 200
    assert other.headers["Content-Type"] == ("audio/wav" if part == "audio" else "image/png")


def test_a_download_can_be_resumed(api):
    whole = api.get("/export")
    rest = api.get("/export", headers={"Range": "bytes=9-", "If-Range": whole.headers["ETag"]})
    assert (rest.status_code, rest.content) == (206, whole.content[9:])


def test_a_job_reads_an_allowed_folder_whatever_its_names_hold(api, served):
    folder = served.folder.parent / "day\N{NO-BREAK SPACE}1"
    for seed, odd in enumerate("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{SOFT HYPHEN}\t", 2):
        write(folder / f"pier{odd}north.wav", noise(1, seed))
    Path(os.fsdecode(os.fsencode(folder) + b"/caf\xe9.wav")).touch()
    job = api.post("/jobs", json={"paths": [str(folder)]}).json()
    report = wait_for(lambda: api.get(f"/jobs/{job['job_id']}").json()["report"])
    assert (report["added"], len(report["skipped"])) == (4, 1)
    assert api.post("/jobs", json={"paths": [f"{folder}\0"]}).status_code == 403


def test_a_broken_character_in_any_field_of_a_body_is_refused(api, served):
    verdict = {"clip_ids": [1], "labels": ["rain"], "reviewer": "Bo"}
    shapes = {"paths": [[BROKEN]], "ais": [[BROKEN]], "labels": [[BROKEN]]}
    shapes["columns"] = [{BROKEN: "a"}, {"lat": BROKEN}]
    cases = [
        (path, usual | {field: value})
        for path, usual, fields in [
            ("/jobs", {}, JobRequest.model_fields),
            ("/reviews", verdict, ["labels", "reviewer", "note"]),
        ]
        for field in (*fields, BROKEN)
        for value in shapes.get(field, [BROKEN])
    ]
    before = served.jobs(), served.reviews()
    for path, body in cases:
        headers = {"Content-Type": "application/json"}
        assert api.post(path, content=json.dumps(body), headers=headers).status_code == 422, body
    # Gradio goes on numbering components from one application of a process to the next.
    (page,) = api.get(api.base_url.join("/config")).json()["components"]
    call = {"session_hash": "a", "component_id": page["id"], "fn_name": "visit"}
    call["data"] = {"address": BROKEN}
    page_route = api.base_url.join("/gradio_api/component_server/")
    reply = api.post(page_route, content=json.dumps(call), headers=headers).json()
    assert "broken character" in reply["errors"][""]
    assert (served.jobs(), served.reviews()) == before


def test_python_names_the_field_with_the_broken_character():
    with pytest.raises(HullsongError, match="will not do for sites: it holds a broken character"):
        Conditions.checked(sites=[BROKEN])
    with pytest.raises(ValueError, match="broken character"):
        JobRequest(timezone=BROKEN)


def test_a_review_that_is_posted_after_a_restore_is_in_the_restored_archive(api, served):
    def review(label):
        return api.post("/reviews", json={"clip_ids": [1], "labels": [label], "reviewer": "Bo"})

    wait_for(lambda: served._jobs._worker is None)
    backup = shutil.copytree(served.folder, served.folder.with_name("backup"))
    assert review("hail").status_code == 201
    shutil.rmtree(served.folder)
    assert review("wind").status_code == 400
    assert api.post("/uploads", files={"file": ("a.wav", b"x")}).status_code == 400
    backup.rename(served.folder)
    assert review("rain").status_code == 201
    with Archive(served.folder) as reopened:
        assert [each.labels for each in reopened.reviews()] == [["rain"]]
