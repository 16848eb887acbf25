import json
import os
import socket
import subprocess
import sys

import pytest

from hullsong import HullsongError
from hullsong.webui.typed import read_position, read_sensitivity
from tests.making import HERE, noise, read_table, tone, voyage, write, write_ais


@pytest.fixture
def indexed(run, audio, tmp_path):
    write(audio / "rec_20240301_120000.wav", noise(60), tone(30))
    write(audio / "[bold]untimed.wav", tone(5, 2000))
    log = write_ais(tmp_path / "ais.csv", voyage(257000001, 0, name="=1+1"))
    return run(
        "index",
        audio,
        "--ais",
        log,
        "--at",
        f"{HERE[0]},{HERE[1]}",
        "--site",
        "@dock",
        "--model",
        "tiny",
        "--json",
    )


def run_fresh(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )


def test_index_and_status_give_the_totals(indexed, run):
    for result in (indexed.json, run("status", "--json").json):
        assert (result["recordings"], result["clips"], result["skipped"]) == (2, 4, [])
        assert result["hours"] == pytest.approx(95 / 3600, abs=1e-6)
        assert "no readable time" in result["warnings"][0]
    assert "× real time" in indexed.err
    assert "2 recordings and 4 clips" in run("status").out


def test_search_prints_json_and_text(indexed, run):
    result = run("search", "tanker", "--min-speed", 10, "--json").json
    assert result["filters"] == {"types": ["tanker"], "min_speed_kn": 10}
    (hit,) = result["hits"]
    assert (hit["start"], hit["uncertainty"], hit["vessels"][0]["name"]) == (
        "2024-03-01T12:00:00Z",
        None,
        "=1+1",
    )
    assert "[bold]untimed.wav" in run("search", "--like", 1, "--top", 1).out


def test_export_writes_clips_hits_and_passages_as_text(indexed, run, tmp_path):
    out = tmp_path / "out.csv"
    assert run("export", out).code == 0
    untimed, first, *_ = rows = read_table(out)
    assert (len(rows), untimed["start"], untimed["labels"]) == (4, "", "")
    assert (first["site"], first["mmsi"], first["labels"]) == (
        "'@dock",
        "257000001",
        "cargo or tanker",
    )
    run("export", out, "--query", "after 12:01")
    assert [row["offset_s"] for row in read_table(out)] == ["60.0"]
    run("export", out, "--passages", "--query", "tanker")
    assert [(row["name"], row["closest"]) for row in read_table(out)] == [
        ("'=1+1", "2024-03-01T12:00:00Z")
    ]


def test_export_never_overwrites_a_recording(indexed, run, audio):
    before = (recording := audio / "rec_20240301_120000.wav").read_bytes()
    assert (run("export", recording).code, recording.read_bytes()) == (1, before)


def test_classify_needs_no_archive_and_keeps_the_order(run, audio, tmp_path):
    paths = [
        write(audio / "b.wav", noise(3)),
        audio / "missing.wav",
        write(audio / "a.wav", tone(3)),
    ]
    results = run(
        "classify", *paths, "--label", "rain", "--label", "hum", "--model", "tiny", "--json"
    ).json["results"]
    assert [each["path"] for each in results] == list(map(str, paths))
    assert (results[1]["label"], sum(results[0]["probabilities"].values())) == (
        None,
        pytest.approx(1),
    )
    assert "no ship" in run("classify", paths[0], "--model", "tiny").out
    assert not (tmp_path / "archive").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["index", "nowhere"], "no audio at nowhere"),
        (["index", "."], "no audio at ."),
        (["index", "bad.txt", "--timezone", "Moon"], "not a time zone"),
        (["index", "bad.txt", "--at", "-123,48"], "latitude"),
        (["index", "bad.txt", "--ais", "bad.txt"], "--at LAT,LON"),
        (["index", "bad.txt", "--channel", "0"], "count from 1"),
        (["index", "bad.txt", "--model", "nothing"], "no model"),
        (["search", "rain"], "is empty"),
        (["search", ""], "query is empty"),
        (["search", "--type", "submarine"], "choose from"),
        (["export", "out.csv"], "is empty"),
        (["classify", "bad.txt"], "not audio"),
        (["classify", "bad.txt", "--label", "one"], "two or more"),
        (["ais", "missing.csv"], "no such file"),
        (["serve", "--host", "example"], "needs a token"),
    ],
)
def test_a_mistake_gets_one_sentence(run, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.txt").write_text("text")
    outcome = run(*arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert cause in outcome.err


def test_a_run_that_skips_every_file_fails_and_lists_them(run, audio):
    write(audio / "a.wav", noise(0.1))
    outcome = run("index", audio, "--json")
    assert (outcome.code, len(json.loads(outcome.out)["skipped"])) == (1, 1)


def test_wrong_usage_exits_with_2(run):
    assert [
        run("index").code,
        run("index", ".", "--at", "north").code,
        run("search", "--top", 0).code,
    ] == [2, 2, 2]


def test_an_empty_path_removes_nothing(indexed, archive, audio, monkeypatch):
    monkeypatch.chdir(audio)
    with pytest.raises(HullsongError, match="path is empty"):
        archive.remove("")
    assert archive.status().recordings == 2


def test_positions_and_sensitivities_are_read_as_people_type_them():
    for text in ("48.5,-123.2", " 48.5 , −123.2 ", "48.5 -123.2", "48,5; -123,2", "48,5, -123,2"):
        assert read_position(text) == (48.5, -123.2), text
    for text in ("48.5", "48,5,-123,2", "48 31 -123 12", "48.5N 123.2W", ""):
        with pytest.raises(HullsongError, match="not a position"):
            read_position(text)
    assert [*map(read_sensitivity, ("−172,5 dB", "172", "a,b.db"))] == [-172.5, 172, "a,b.db"]


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["status"], ["search", "tanker over 5 knots"], ["search", "--like", "1"]],
)
def test_quick_commands_do_not_import_torch(indexed, arguments):
    done = run_fresh(
        f"import sys; from hullsong.cli import app; app({arguments}, standalone_mode=False); "
        "print('torch' in sys.modules)"
    )
    assert done.stdout.endswith("False\n"), done.stderr


def test_weights_that_cannot_be_downloaded_get_one_sentence(audio, tmp_path):
    write(audio / "a.wav", noise(2))
    code = (
        f"import sys, hullsong.cli; sys.argv[1:] = ['index', {str(audio)!r}]; hullsong.cli.main()"
    )
    done = run_fresh(
        code,
        HF_HOME=str(tmp_path / "cache"),
        HF_HUB_CACHE=str(tmp_path / "cache"),
        HF_HUB_OFFLINE="1",
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Could not download" in done.stderr


def test_a_port_in_use_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "choose another with --host or --port"
            in run("serve", "--port", taken.getsockname()[1]).err
        )


def test_the_demo_searches_a_simulated_harbour_and_spares_real_archives(run, audio, tmp_path):
    outcome = run("demo", "--no-serve", "--model", "tiny", "--archive", tmp_path / "demo")
    assert (outcome.code, outcome.out.count(" 1. ")) == (0, 4)
    searches, report = outcome.out.split("$ hullsong report")
    assert "No real recorder knows" in searches
    assert "dB on its class), usable" in searches
    assert "The loudest ship was" in report
    assert "upcall" in (tmp_path / "demo" / "demo-report" / "report.html").read_text("utf-8")
    assert "Simulated: upcall was detected in" in outcome.out
    run("index", write(audio / "a.wav", noise(2)), "--model", "tiny")
    assert "holds real recordings" in run("demo", "--no-serve").err
