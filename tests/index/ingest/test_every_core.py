"""A long run, shared among processes, gives what threads give."""

import dataclasses

import numpy as np
import psutil
import pytest

import hullsong
from hullsong.audio.clips import Cutting, cut_clips
from hullsong.audio.recording import read_header
from hullsong.bcnn.catalogue import Classifiers
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.errors import UnusableFileError
from hullsong.index.files import digests
from hullsong.index.ingest import every_core
from hullsong.index.ingest.every_core import EveryCore, sharing_for
from hullsong.index.ingest.infer import ThisMachine
from hullsong.index.ingest.tasks import InferenceConfig, StoredClip, Task
from tests.making import noise, tone, write

DAY_S = 86_400


@pytest.fixture
def two_workers(monkeypatch):
    """Any run is shared, three clips at a time."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(every_core, "_LEAST_AUDIO_S", 0)
    monkeypatch.setattr(every_core, "_CPU_JOB_CLIPS", 3)
    monkeypatch.setattr(every_core, "GPU_BATCH_CLIPS", 3)
    monkeypatch.setattr(every_core, "_MOST_UNDIVIDED_CLIPS", 4)


def workers():
    children = (each.as_dict(["cmdline"], ad_value=()) for each in psutil.Process().children())
    return [each for each in children if "import serve" in " ".join(each["cmdline"])]


def task_for(path):
    return Task(path, 1, cut_clips(read_header(path), Cutting(clip_s=7)))


def comparable(outcome):
    if isinstance(outcome, UnusableFileError):
        return outcome.reason
    return [(o.duration_s, o.change, o.flags, o.levels) for o in outcome]


def test_files_that_are_divided_joined_or_faulty_come_out_as_on_threads(two_workers, audio):
    lengths_s = {
        "long_20240301_120002.wav": 75,
        "a.wav": 2,
        "gone.wav": 30,
        "short.mp3": 25,
        "long.mp3": 40,
        "cut.wav": 60,
        "grown.flac": 60,
    }
    tasks = [task_for(write(audio / name, noise(s, s))) for name, s in lengths_s.items()]
    (audio / "gone.wav").unlink()
    (audio / "cut.wav").write_bytes((audio / "cut.wav").read_bytes()[:600_000])
    config, grown = InferenceConfig(None, None, measures=True), tasks[-1]
    ((_, first),) = ThisMachine().infer(config, [grown], lambda _: None)
    stored = {7.0 * at: StoredClip(7, each.band_levels_dbfs) for at, each in enumerate(first[:6])}
    tasks[-1] = dataclasses.replace(grown, stored=stored, trusted=4)

    counts = []
    shared = list(EveryCore().infer(config, tasks, lambda _: counts.append(len(workers()))))
    alone = list(ThisMachine().infer(config, tasks, lambda _: None))
    assert max(counts) == 2
    assert not workers()
    assert [task for task, _ in shared] == tasks
    assert [comparable(each) for _, each in shared] == [comparable(each) for _, each in alone]
    assert [type(each) for _, each in shared].count(UnusableFileError) == 2
    assert [each.change for each in shared[-1][1]] == 6 * ["unchanged"] + 3 * ["new"]


def test_a_run_that_is_stopped_leaves_no_worker_and_the_next_gives_the_same_archive(
    two_workers, archive, audio, tmp_path, monkeypatch
):
    write(audio / "a_20240301_120000.wav", tone(4, 300))
    write(audio / "b_20240301_130000.wav", noise(8), tone(6, 900))

    def press_ctrl_c(progress):
        if progress.is_audio and progress.done > 4:
            assert workers()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        archive.index(audio, clip_s=2, on_progress=press_ctrl_c)
    assert not workers()
    report = archive.index(audio, clip_s=2)
    assert (report.added, report.unchanged, report.clips) == (1, 1, 9)

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with hullsong.Archive(tmp_path / "threads") as threads:
        threads.index(audio, clip_s=2)
        expected, found = (each.search(like=1, top=9).hits for each in (threads, archive))
    assert [hit.offset_s for hit in found] == [hit.offset_s for hit in expected]
    np.testing.assert_allclose([h.score for h in found], [h.score for h in expected], atol=1e-3)
    assert [hit.prediction.labels for hit in found] == [hit.prediction.labels for hit in expected]


@pytest.mark.parametrize(
    ("cores", "free_gb", "audio_s", "model", "processes"),
    [
        (8, 64, DAY_S, DEFAULT_MODEL, 8),
        (96, 512, DAY_S, DEFAULT_MODEL, 32),
        (8, 4, DAY_S, DEFAULT_MODEL, 3),
        (8, 2, DAY_S, DEFAULT_MODEL, None),
        (8, 64, 600, DEFAULT_MODEL, None),
        (8, 64, DAY_S, "imagebind", None),
        (1, 64, DAY_S, DEFAULT_MODEL, None),
    ],
)
def test_processes_are_for_long_runs_and_stay_within_the_memory(
    cores, free_gb, audio_s, model, processes, monkeypatch
):
    monkeypatch.setenv("HULLSONG_DEVICE", "cpu")
    monkeypatch.setenv("OMP_NUM_THREADS", str(cores))
    monkeypatch.setattr(every_core, "free_memory_gb", lambda: free_gb)
    config = InferenceConfig(Catalogue().find(model), Classifiers().find("starter"), True)
    sharing = sharing_for(config, audio_s)
    assert (sharing and sharing.processes) == processes


def test_a_program_that_embeds_python_keeps_to_threads(two_workers, monkeypatch):
    config = InferenceConfig(None, None, measures=True)
    assert sharing_for(config, DAY_S)
    monkeypatch.setattr("sys.executable", "/usr/bin/qgis")
    assert sharing_for(config, DAY_S) is None


def test_with_many_cores_files_are_hashed_ahead_and_still_only_once(archive, audio, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    paths = [write(audio / f"{number}.wav", noise(2, number)) for number in range(4)]
    (copy := audio / "copy.wav").write_bytes(paths[3].read_bytes())
    hashed, read_digest = [], digests.read_digest
    monkeypatch.setattr(digests, "read_digest", lambda p: hashed.append(p) or read_digest(p))
    for added in (4, 0):
        report = archive.index(audio, model="tiny", classifier="none")
        assert (report.added, [each.path for each in report.skipped]) == (added, [str(copy)])
        assert sorted(hashed) == [*paths, copy]
