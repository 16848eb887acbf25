import json
import os
import shutil
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pytest
import typer
from filelock import FileLock
from hypothesis import settings

import hullsong
from hullsong import garbage
from hullsong.cli import main
from hullsong.index.store import Store
from tests.database_shortcuts import take_shortcuts
from tests.postgres import program_folder, running_postgres

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# These start first, so that the run does not end with one worker still in a long file.
_SLOWEST = (
    "tests/test_makefile.py",
    "tests/index/ingest/test_any_order.py",
    "tests/db/",
    "tests/webui/",
    "tests/clapp/",
    "tests/training/",
    "tests/live/",
    "tests/cli/",
    "tests/upkeep/",
    "tests/noise/",
    "tests/detection/",
    "tests/datasets/",
    "tests/index/",
)


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep every archive in PostgreSQL.")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The garbage collector is kept from walking the million objects that the imports make."""
    with garbage.paused():
        outcome = yield
        garbage.collect_seldom()
    return outcome


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(each) for each in _SLOWEST])


@pytest.fixture(scope="session")
def new_database(request):
    if not program_folder():
        is_asked_for = request.config.getoption("--postgres")
        (pytest.fail if is_asked_for else pytest.skip)("needs PostgreSQL's initdb on the PATH")
    with running_postgres() as make:
        yield make


@pytest.fixture(scope="session", autouse=True)
def _database_of_the_run(request):
    """With --postgres, each archive folder that this process opens gets a database of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HULLSONG_DB", raising=False)
        take_shortcuts(patch)
        if request.config.getoption("--postgres"):
            urls = defaultdict(request.getfixturevalue("new_database"))
            patch.setattr("hullsong.archive.Store", lambda at, url: Store(at, url or urls[at]))
        yield


@pytest.fixture(scope="session", autouse=True)
def _commands_built_once():
    """Typer would read the signatures of all commands again for each one that a test runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.main, "get_command", cache(typer.main.get_command))
        yield


@pytest.fixture(autouse=True)
def _no_default_archive(monkeypatch, tmp_path):
    monkeypatch.setenv("HULLSONG_ARCHIVE", str(tmp_path / "archive"))


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("HULLSONG_SAMPLES", "unset"))
    if not (folder / "SOURCES.md").is_file():
        pytest.skip("needs real recordings and AIS: set HULLSONG_SAMPLES to their folder")
    return folder.resolve()


@pytest.fixture
def archive(tmp_path):
    with hullsong.Archive(tmp_path / "archive") as opened:
        yield opened


@pytest.fixture
def audio(tmp_path):
    (folder := tmp_path / "audio").mkdir()
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command in this process."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["hullsong", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture(scope="session")
def made_once(request, tmp_path_factory):
    """Gives a function that has only the first of a run's workers make the folder of a name."""
    base = tmp_path_factory.getbasetemp()
    parent = base.parent if hasattr(request.config, "workerinput") else base

    def folder_of(name, make):
        with FileLock((folder := parent / f"shared-{name}").with_suffix(".lock")):
            if not (done := folder.with_suffix(".done")).exists():
                make(folder)
                done.touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def harbour(made_once):
    """Eight simulated hours, recording 90 s in every ten minutes."""
    simulate = partial(hullsong.simulate, hours=8, seed=3, rate_hz=2000, duty_cycle=0.15)
    return made_once("harbour", simulate)


@pytest.fixture(scope="session")
def harbour_at(harbour):
    site = json.loads((harbour / "site.json").read_text())
    return site["lat"], site["lon"]


@pytest.fixture(scope="session")
def harbour_archive(request, harbour, harbour_at, made_once, tmp_path_factory):
    """Shared among tests, which must not change it."""

    def index(folder):
        with hullsong.Archive(folder) as new:
            options = {"at": harbour_at, "site": "Haro", "model": "tiny"}
            new.index(harbour / "audio", ais=harbour / "ais.nmea", **options)

    folder = tmp_path_factory.mktemp("harbour-archive")
    if request.config.getoption("--postgres"):
        index(folder)
    else:
        shutil.copytree(made_once("harbour-archive", index), folder, dirs_exist_ok=True)
    with hullsong.Archive(folder) as opened:
        yield opened
