import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import hullsong
from hullsong.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
def harbour(tmp_path_factory):
    """Eight simulated hours, recording 90 s in every ten minutes."""
    folder = tmp_path_factory.mktemp("harbour")
    hullsong.simulate(folder, hours=8, seed=3, rate_hz=2000, duty_cycle=0.15)
    return folder


@pytest.fixture(scope="session")
def harbour_at(harbour):
    site = json.loads((harbour / "site.json").read_text())
    return site["lat"], site["lon"]


@pytest.fixture(scope="session")
def harbour_archive(harbour, harbour_at, tmp_path_factory):
    """Shared among tests, which must not change it."""
    with hullsong.Archive(tmp_path_factory.mktemp("harbour-archive")) as opened:
        opened.index(
            harbour / "audio", ais=harbour / "ais.nmea", at=harbour_at, site="Haro", model="tiny"
        )
        yield opened
