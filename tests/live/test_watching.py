import itertools
import json
import shutil
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hullsong import Archive, HullsongError
from hullsong.live.settings import read_settings
from tests.live.receiver import Receiver, wait_until
from tests.live.stream_servers import HlsServer
from tests.live.watching import (
    LOUD,
    GrowingWav,
    loud,
    named,
    quiet,
    settings_for,
    shorten_pauses,
    wait_for_clips,
    watching,
)
from tests.making import HERE, NOON, RATE_HZ, contents, voyage, write, write_ais


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    shorten_pauses(monkeypatch)


@pytest.fixture
def hook(archive):
    with Receiver() as receiver:
        archive.alerts.add("loud", LOUD, to=receiver.url)
        yield receiver


def starts_s(archive):
    return sorted((event.start - NOON).total_seconds() for event in archive.alerts.events())


def test_only_audio_from_after_the_first_watch_fires_and_a_restart_marks_it_late(
    archive, audio, hook
):
    site = {"paths": audio, "site": "Haro", "clip_s": 2}
    write(audio / named(0), loud(4, 0))
    with watching(archive, site):
        wait_for_clips(archive, 2)
        for number in range(3):  # One event, through three files in two new folders.
            write(audio / f"day/{number // 2}" / named(1000 + 4 * number), loud(4, 1 + number))
        wait_for_clips(archive, 8)
        (first,) = hook.wait_for(1)
        wait_until(lambda: archive.alerts.events()[0].deliveries[0].delivered)
    assert (first["alert"], first["site"], first["late"]) == ("loud", "Haro", False)
    assert first["link"].endswith(f"clip={first['hit']['clip_id']}")
    write(audio / named(2000), loud(4, 5))
    with watching(archive, {"paths": audio}):
        hook.wait_for(2)
    assert [each["late"] for each in hook.messages] == [False, True]
    assert starts_s(archive) == [1000, 2000]
    assert [(site.name, site.clips) for site in archive.status().sites] == [("Haro", 10)]
    assert archive.check().problems == []


def test_earlier_audio_stays_silent_after_a_stop_and_when_it_is_cut_anew(
    archive, audio, hook, monkeypatch
):
    write(audio / named(0), loud(4, 0))
    with monkeypatch.context() as patch:
        patch.setattr("hullsong.live.waiting.QUIET_S", 1e6)
        with watching(archive, {"paths": audio, "clip_s": 2}):
            assert archive.status().clips == 0
    for clip_s, count in ((2, 2), (1, 4)):
        with watching(archive, {"paths": audio, "clip_s": clip_s}):
            wait_for_clips(archive, count)
    with watching(archive, {"paths": audio}):
        write(audio / named(1000), loud(1, 1))
        hook.wait_for(1)
    assert starts_s(archive) == [1000]


@pytest.mark.parametrize("declared_s", [None, 9])
def test_a_growing_file_fires_plays_and_ends_as_index_would_store_it(
    archive, audio, hook, tmp_path, monkeypatch, declared_s
):
    monkeypatch.setattr("hullsong.live.waiting.QUIET_S", 1e6)
    wav = GrowingWav(audio / named(0), declared_s)
    wav.append(loud(2, 0))
    with watching(archive, {"paths": audio, "clip_s": 2}):
        wav.append(quiet(3, 1))
        wait_for_clips(archive, 2)
        review = archive.review(2, "rain", reviewer="test")
        wav.append(quiet(1, 2)), wav.append(loud(3, 3))
        (message,) = hook.wait_for(1)
        assert (message["hit"]["clip_id"], message["hit"]["offset_s"]) == (4, 6)
        assert archive.audio(4).startswith(b"RIFF")
        assert archive.check().problems == []
        wav.close()
        monkeypatch.setattr("hullsong.live.waiting.QUIET_S", 0.2)
        wait_for_clips(archive, 5)
    assert archive.clip(2).review.review_id == review.review_id
    archive.undo_review(review.review_id)
    with Archive(tmp_path / "batch") as batch:
        batch.index(audio, clip_s=2, model="tiny")
        assert contents(archive, tmp_path) == contents(batch, tmp_path)
    assert archive.index(audio).unchanged == 1
    assert starts_s(archive) == [6]


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_growing_file_that_is_renamed_keeps_its_clips_and_its_old_name_is_used_again(
    archive, audio, hook, monkeypatch, goes_on
):
    def grow_until(wav, count):
        wait_until(lambda: wav.append(loud(0.1, next(seeds))) or archive.status().clips >= count)

    monkeypatch.setattr("hullsong.live.waiting.QUIET_S", 1e6)
    seeds, name = itertools.count(), f"rec_{datetime.now(UTC):%Y%m%d_%H%M%S}.wav"
    with watching(archive, {"paths": audio, "clip_s": 2}):
        grow_until(wav := GrowingWav(audio / "current.wav"), 2)
        wav.path = wav.path.rename(audio / name)
        following = GrowingWav(audio / "current.wav")
        if not goes_on:
            monkeypatch.setattr("hullsong.live.waiting.QUIET_S", 0.2)

        def has_followed():
            for each in (following, wav) if goes_on else ():
                each.append(quiet(1 / RATE_HZ, 0))
            return archive.clip(1).path == str(wav.path)

        wait_until(has_followed)
        assert archive.status().recordings == 1
        wait_until(
            lambda: following.append(quiet(0.1, next(seeds))) or archive.status().recordings > 1
        )
        hook.wait_for(1)
    assert archive.clip(2).path == str(wav.path)
    assert len(archive.alerts.events()) == 1


def test_files_on_a_drive_that_is_mounted_late_are_late(archive, audio, hook, tmp_path):
    with watching(archive, {"paths": audio}):
        pass
    write(audio / named(0), loud(2, 0))
    away = audio.rename(tmp_path / "away")
    with watching(archive, {"paths": audio}):
        away.rename(audio)
        assert hook.wait_for(1)[0]["late"]


def test_identical_silent_files_are_faulty_audio_and_a_repair_keeps_every_event(
    archive, audio, hook
):
    with watching(archive, {"paths": audio}, faulty_minutes=0.2):
        write(audio / named(0), loud(2, 0))
        for number in range(1, 5):
            write(audio / named(5 * number), 0 * quiet(5, 0))
        assert {each["alert"] for each in hook.wait_for(2)} == {"loud", "faulty audio"}
    archive.alerts.remove("loud")
    report = archive.check(repair=True)
    assert (report.problems, report.repaired, len(archive.alerts.events())) == ([], [], 2)


def test_late_ais_corrects_the_clips_and_fires_once(archive, audio, hook, tmp_path):
    archive.alerts.add("tanker", "tanker within 2 km", to=hook.url)
    (logs := tmp_path / "logs").mkdir()
    with watching(archive, {"paths": audio, "ais": logs, "at": HERE, "site": "Haro"}):
        write(audio / named(0), quiet(90, 0))
        wait_for_clips(archive, 3)
        assert archive.passages() == []
        write_ais(logs / "a.csv", voyage(316001234, 1, name="EMBER"))
        (message,) = hook.wait_for(1)
        write_ais(logs / "b.csv", voyage(316005678, 1, name="TUG", kind=52))
        wait_until(lambda: len(archive.passages()) == 2)
    assert (message["alert"], message["hit"]["vessels"][0]["name"]) == ("tanker", "EMBER")
    assert len(archive.alerts.events()) == 1


def test_a_bad_file_or_a_lost_drive_is_logged_once_and_stops_nothing(
    archive, audio, hook, tmp_path
):
    (other := tmp_path / "other").mkdir()
    sites = {"paths": audio, "site": "Haro"}, {"paths": other, "site": "Sooke"}
    with watching(archive, *sites) as heard:
        shutil.rmtree(other)
        for number in range(3):
            (audio / named(number)).write_bytes(b"rubbish" * (number + 1))
        write(audio / named(100), loud(2, 0))
        assert hook.wait_for(1)[0]["site"] == "Haro"
        write(other / named(100), loud(2, 1))
        assert hook.wait_for(2)[1]["site"] == "Sooke"
    assert len(archive.status().skipped) == 3
    for words in ("was left out", "cannot be read", "working again"):
        assert sum(words in line for line in heard.lines) == 1


def test_a_database_that_cannot_be_written_is_told_of_and_loses_nothing(
    archive, audio, hook, monkeypatch
):
    monkeypatch.setattr("hullsong.live.last_resort.LASTING_S", 0.2)
    with watching(archive, {"paths": audio}) as heard:
        with monkeypatch.context() as patch:
            tries = []

            def refuse(*_):
                tries.append(1)
                raise HullsongError("The disk is full.")

            patch.setattr("hullsong.live.indexing.add_arrivals", refuse)
            write(audio / named(0), loud(2, 0))
            wait_until(lambda: len(tries) > 2)
            assert "The disk is full." in hook.wait_for(1)[0]["text"]
            assert archive.status().clips == 0
        assert sorted(each["kind"] for each in hook.wait_for(3)) == ["fault", "match", "recovery"]
    assert sum("disk is full" in line for line in heard.lines) == 1


def test_index_may_run_beside_a_watcher_but_a_second_watcher_may_not(archive, audio, tmp_path):
    write(tmp_path / "old" / named(0), quiet(2, 0))
    with watching(archive, {"paths": audio, "site": "Haro"}):
        with Archive(archive.folder) as other:
            assert other.index(tmp_path / "old", site="Sooke").added == 1
            with pytest.raises(HullsongError, match="Another watcher"):
                other.watch(settings_for({"paths": audio}))
        write(audio / named(0), quiet(2, 1))
        wait_for_clips(archive, 2)
    assert [site.clips for site in archive.status().sites] == [1, 1]


def test_another_sensitivity_describes_only_the_audio_to_come(archive, audio):
    write(audio / named(0), quiet(2, 0))
    archive.index(audio, site="Haro", sensitivity=-170, model="tiny")
    before = archive.clip(1).levels
    for _ in range(2):
        with watching(archive, {"paths": audio, "site": "Haro", "sensitivity": -160}):
            write(audio / named(100), quiet(2, 1))
            wait_for_clips(archive, 2)
    assert len(archive.status().sites[0].deployments) == 2
    assert archive.clip(1).levels == before
    assert archive.clip(2).levels.broadband_db == pytest.approx(before.broadband_db - 10, abs=0.5)


def test_settings_count_paths_from_their_own_folder(tmp_path):
    text = 'save_to = "kept"\n[[sites]]\nsite = "Hå"\npaths = "in"\nais = ["tcp://127.0.0.1:1"]\n'
    (path := tmp_path / "sites.toml").write_text(text.replace("\n", "\r\n"), "utf-8-sig")
    settings = read_settings(path)
    (site,) = settings.sites
    assert (site.site, site.paths, site.ais) == (
        "Hå",
        [str(tmp_path / "in")],
        ["tcp://127.0.0.1:1"],
    )
    assert settings.save_to == str(tmp_path / "kept")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "there is no site"),
        ("[[sites]]\npaths = audio", "not valid TOML"),
        ('[[sites]]\npath = "http://me:secret@127.0.0.1/"', "not a setting: use paths"),
        ('[[sites]]\npaths = "audio"\npage_url = "x"', "above the first"),
        ('paths = "audio"', "start each site with"),
        ('[sites]\npaths = "audio"', "line [[sites]]"),
        ('[[sites]]\npaths = "audio"\nat = "here"', "at of site 1 will not do"),
        ('[[sites]]\npaths = "nowhere"', "no file or folder"),
        ('[[sites]]\npaths = "http:/me:secret@127.0.0.1/a"', "no file or folder"),
        ('[[sites]]\npaths = "ftp://me:secret@127.0.0.1/a"', "http"),
        ('[[sites]]\npaths = "audio"\nkeep_days = 3', "saves from a stream"),
        ('[[sites]]\npaths = "audio"\n[[sites]]\npaths = "audio"', "name of its own"),
        ('[[sites]]\npaths = ["audio", "."]', "share files"),
        ('model = "nonesuch"\n[[sites]]\npaths = "audio"', "no model"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(run, audio, tmp_path, text, cause):
    (path := tmp_path / "sites.toml").write_text(text)
    outcome = run("watch", "--settings", path)
    assert (outcome.code, cause in outcome.err, "secret" in outcome.err) == (1, True, False)
    assert not (tmp_path / "archive").exists()


def test_the_command_prints_alerts_and_stops_cleanly(archive, audio, hook, run, request):
    if request.config.getoption("--postgres"):
        pytest.skip("another process cannot find this test's database")
    assert run("watch").code == run("watch", audio, "--settings", "sites.toml").code == 2
    command = [Path(sys.executable).with_name("hullsong"), "watch", audio, "--model=tiny", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            assert b"Watching default." in watcher.stderr.readline()
            write(audio / named(0), loud(2, 0))
            assert json.loads(watcher.stdout.readline()) == hook.wait_for(1)[0]
        finally:
            watcher.send_signal(signal.SIGTERM)
    assert watcher.returncode == 0


def test_a_streams_old_audio_goes_unless_it_holds_an_event_and_a_copy_plays_the_rest(
    archive, hook, tmp_path, monkeypatch, request
):
    monkeypatch.setattr("hullsong.live.chores.TIDY_EVERY_S", 0.1)
    with HlsServer(segment_s=2.048, start_s=NOON.timestamp(), login="me:secret") as hls:
        site = {"paths": hls.url, "clip_s": 2, "keep_days": 1e-6}
        with watching(archive, site) as heard:
            hls.wait_for_listener()
            for number, sound in enumerate([quiet, loud, quiet]):
                hls.restart_encoder(RATE_HZ, start_s=NOON.timestamp() + 1000 * number)
                hls.publish(sound(2.2, number))
                wait_for_clips(archive, number + 1)
            wait_until(lambda: archive.clip(1).audio_deleted)
            shown = [*heard.lines, archive.live().model_dump_json(), *map(str, hook.wait_for(1))]
    assert len(list(archive.folder.glob("streams/*/*/*.wav"))) == 2
    assert not any("secret" in text for text in shown)
    if request.config.getoption("--postgres"):
        return  # The copy is in SQLite.
    archive.copy(tmp_path / "copy")
    shutil.rmtree(archive.folder / "streams")
    with Archive(tmp_path / "copy") as copy:
        assert copy.audio(2).startswith(b"RIFF")
