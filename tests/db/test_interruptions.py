"""Whatever stops a run, the archive opens, and a second run ends as an unbroken one would.

HULLSONG_BREAKS sets how many seeded points each kind of run is broken at, in each way.
"""

import json
import os
import random
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from sqlalchemy import text

from hullsong import Archive, Training, Tuning
from tests.breaking import fill_the_disk, kill, press_ctrl_c, run_broken
from tests.making import HERE, noise, tone, voyage, write, write_ais
from tests.stored import RECORDED_AT, STORED, files_in, rows_in, unpack

BREAKS = int(os.environ.get("HULLSONG_BREAKS", "1"))


def index(inputs, archive, on_progress):
    options = {"at": HERE, "clip_s": 2, "model": "tiny", "classifier": "bcnn-1"}
    archive.index(inputs / "new", ais=inputs / "ais.csv", on_progress=on_progress, **options)


def embed_again(inputs, archive, on_progress):
    archive.index(inputs / "new", model="tuned-2", classifier="bcnn-2", on_progress=on_progress)


def tune(inputs, archive, on_progress):
    # Once the model is saved the work is done, and its name is taken.
    if not (archive.folder / "models" / "mine").exists():
        tuning = Tuning(steps=4, batch_size=4, views=1)
        archive.train_clapp(inputs / "set", name="mine", tuning=tuning, on_progress=on_progress)


def train(inputs, archive, on_progress):
    if not (archive.folder / "classifiers" / "mine").exists():
        training = Training(steps=4, batch_size=4, samples=2)
        archive.train_bcnn(inputs / "set", name="mine", training=training, on_progress=on_progress)


def migrate(inputs, archive, on_progress):
    archive.status()


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Recordings, AIS and a data set, and for each kind of run the archive that it starts with."""
    root = tmp_path_factory.mktemp("inputs")
    for minute in range(3):
        write(root / "new" / f"rec_20240301_120{minute}00.wav", noise(4, minute))
    write_ais(root / "ais.csv", voyage(257000001, 1))
    rows = ["path,label,vessel"]
    for label, hz in (("tanker", 90), ("tug", 600)):
        for number in range(7):
            write(root / "set" / f"{label}{number}.wav", tone(2, hz + number, number))
            rows.append(f"{label}{number}.wav,{label},{label}{number}")
    (root / "set" / "manifest.csv").write_text("\n".join(rows))
    unpack(STORED[0], root / "oldest").rename(root / "migrate")
    stored = unpack(STORED[-1], root / "newest")
    shutil.copytree(stored / "classifiers", root / "index" / "classifiers")
    with Archive(stored) as archive:
        archive.move(RECORDED_AT, root / "newest" / "audio")
    shutil.copytree(stored, root / "tune")
    shutil.copytree(stored, root / "train")
    _alter(stored / "models/tuned-1", "tuned-2"), _alter(stored / "classifiers/bcnn-1", "bcnn-2")
    stored.rename(root / "embed_again")
    return root


def _alter(model, name):
    """A copy with other weights."""
    (path,) = shutil.copytree(model, model.with_name(name)).glob("*.safetensors")
    content = bytearray(path.read_bytes())
    content[-4] ^= 1
    path.write_bytes(content)


@dataclass
class Run:
    work: partial
    start: Path
    steps: list
    outcome: object


def outcome_in(folder):
    """Every row, every model, and the names of all files but for caches and locks."""
    kept = {}
    for name, content in files_in(folder).items():
        if name.endswith("card.json"):
            kept[name] = json.loads(content) | {"created": None}
        elif ".tmp" in name or not (name.startswith("cache") or name.endswith(".lock")):
            kept[name] = content if name.endswith((".safetensors", ".md")) else None
    return rows_in(folder), kept


@pytest.fixture(scope="module", params=[index, embed_again, tune, train, migrate])
def unbroken(request, inputs, tmp_path_factory):
    work, start = partial(request.param, inputs), inputs / request.param.__name__
    folder = shutil.copytree(start, tmp_path_factory.mktemp("unbroken") / "archive")
    ending, steps = run_broken(work, folder)
    assert ending == "finished"
    assert outcome_in(folder) != outcome_in(shutil.copytree(start, folder.with_name("start")))
    return Run(work, start, steps, outcome_in(folder))


def break_and_go_on(unbroken, folder, blow, at):
    shutil.copytree(unbroken.start, folder)
    ending, _ = run_broken(unbroken.work, folder, blow, at)
    if (folder / "archive.sqlite").exists():
        # In a copy, as the second run must meet whatever was left.
        with Archive(copy := shutil.copytree(folder, folder.with_name("copy"))) as archive:
            assert {problem.part for problem in archive.check().problems} <= {"index", "recordings"}
            if clips := archive.status().clips:
                assert len(archive.search(like=1, top=100, clips=True).hits) == clips
        shutil.rmtree(copy)
    assert run_broken(unbroken.work, folder)[0] == "finished"
    assert outcome_in(folder) == unbroken.outcome, (at, unbroken.steps[at])
    shutil.rmtree(folder)
    return ending


@pytest.mark.parametrize(
    ("blow", "endings"),
    [(kill, ["killed"]), (press_ctrl_c, ["stopped"]), (fill_the_disk, [" room", "finished"])],
    ids=["kill", "ctrl-c", "full"],
)
def test_a_second_run_ends_as_an_unbroken_one(unbroken, tmp_path, blow, endings):
    count = len(unbroken.steps)
    for at in random.Random(blow.__name__).sample(range(count), min(BREAKS, count)):
        ending = break_and_go_on(unbroken, tmp_path / "archive", blow, at)
        assert any(each in ending for each in endings), (at, unbroken.steps[at], ending)


@pytest.mark.parametrize("packed", STORED[:-1], ids=lambda path: path.stem)
def test_a_migration_that_is_killed_finishes_on_the_next_run(packed, tmp_path):
    work, start = partial(migrate, None), unpack(packed, tmp_path)
    whole = shutil.copytree(start, tmp_path / "whole")
    ending, steps = run_broken(work, whole)
    assert ending == "finished"
    unbroken = Run(work, start, steps, outcome_in(whole))
    commits = [at for at, step in enumerate(steps) if step == "COMMIT"]
    for at in {*commits, *random.Random(0).sample(range(len(steps)), 4 * BREAKS)}:
        assert break_and_go_on(unbroken, tmp_path / "broken", kill, at) == "killed"


@pytest.mark.parametrize("work", [tune, train])
def test_training_that_is_killed_while_it_is_saved_is_not_done_again(inputs, tmp_path, work):
    folder = shutil.copytree(inputs / work.__name__, tmp_path / "archive")
    assert run_broken(partial(work, inputs), folder, kill, "report.md")[0] == "killed"
    assert list(folder.glob("*/mine")) == []
    for path in sorted(folder.rglob("*.npy"))[::3]:
        os.truncate(path, path.stat().st_size % 200)
    ending, steps = run_broken(partial(work, inputs), folder)
    assert (ending, {"Tuning", "Training"} & {*steps}) == ("finished", set())
    assert [*folder.rglob("*.tmp"), *folder.glob("cache/checkpoints/*")] == []


def test_ctrl_c_says_how_to_go_on(run, audio, monkeypatch):
    monkeypatch.setattr("hullsong.index.files.digests.read_digest", lambda _: press_ctrl_c())
    outcome = run("index", write(audio / "a.wav", noise(2)), "--model", "tiny")
    assert (outcome.code, "run the same command to go on" in outcome.err) == (130, True)


def test_ctrl_c_is_heard_while_the_database_waits_or_works(tmp_path):
    def seconds_to_stop(work):
        previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        began_s = time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            work()
        signal.signal(signal.SIGALRM, previous)
        return time.monotonic() - began_s

    def count_for_minutes():
        numbers = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000000000)"
        with archive._store.database.reading() as session:
            session.execute(text(f"{numbers} SELECT count(*) FROM n"))

    with Archive(folder := unpack(STORED[-1], tmp_path)) as archive:
        with closing(sqlite3.connect(folder / "archive.sqlite")) as other:
            other.execute("BEGIN IMMEDIATE")
            # The alternative is the full minute for which a writer waits.
            assert seconds_to_stop(lambda: archive.review(1, "rain")) < 30
        assert seconds_to_stop(count_for_minutes) < 30
        assert archive.review(1, "rain").labels == ["rain"]
