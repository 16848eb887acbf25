"""The package as users get it: installed, and run away from the checkout."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from hullsong.bcnn.catalogue import QUICK as DEFAULT_CLASSIFIER
from hullsong.clapp.catalogue import DEFAULT_MODEL
from hullsong.clapp.hub import CLAP_WEIGHTS, clap_tokenizer
from tests.making import HERE, noise, tone, voyage, write, write_ais

pytestmark = pytest.mark.release
ROOT = Path(__file__).parents[1]
ISOLATED = ["unshare", "--map-root-user", "--net"]


def call(*command, cwd=None):
    left_out = ("PYTHONPATH", "HULLSONG_", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(left_out)}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def new_python(folder):
    venv.create(folder, with_pip=True, symlinks=True)
    return folder / "bin" / "python"


def install(python, source):
    """The dependencies are borrowed, as they weigh gigabytes. The editable checkout is not."""
    call(python, "-m", "pip", "install", "--no-deps", source)
    (own,) = python.parents[1].glob("lib/python*/site-packages")
    (own / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return python


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    python = new_python(folder := tmp_path_factory.mktemp("wheel"))
    call(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (built,) = folder.glob("hullsong-*.whl")
    return built


@pytest.fixture(scope="module")
def from_wheel(wheel):
    return install(wheel.parent / "bin" / "python", wheel)


def travel(python, folder, *, is_isolated=False):
    write(folder / "audio" / "rec_20240301_120000.wav", noise(30), tone(30))
    write_ais(folder / "ais.csv", voyage(257000001, 0))
    script = shutil.copy(Path(__file__).with_name("release_journey.py"), folder)
    command = [python, script, "{},{}".format(*HERE)]
    seen = json.loads(
        call(*([*ISOLATED, *command, "--isolated"] if is_isolated else command), cwd=folder)
    )
    assert Path(seen["package"]).is_relative_to(python.parents[1])
    totals = [seen["index"][field] for field in ("clips", "model", "classifier", "skipped")]
    assert totals == [2, DEFAULT_MODEL, DEFAULT_CLASSIFIER, []]
    best = seen["search"]["hits"][0]
    assert (best["offset_s"], best["vessels"][0]["mmsi"]) == (0, 257000001)
    (classified,) = seen["classify"]["results"]
    assert sum(classified["probabilities"].values()) == pytest.approx(1)
    assert 0 < classified["prediction"]["vessel_probability"] < 1
    assert set(seen["serve"]["statuses"]) == {200}
    assert seen["serve"]["search"] == seen["search"]
    assert "Open a clip from Search" in seen["serve"]["page"]
    return seen


def test_the_wheel_holds_every_file_of_the_package_and_nothing_else(wheel):
    source = (path for path in (ROOT / "hullsong").rglob("*") if "__pycache__" not in path.parts)
    with zipfile.ZipFile(wheel) as bundle:
        held = {name for name in bundle.namelist() if ".dist-info/" not in name}
    assert held == {path.relative_to(ROOT).as_posix() for path in source if path.is_file()}


def test_the_wheel_indexes_searches_classifies_and_serves(from_wheel, tmp_path):
    travel(from_wheel, tmp_path)


def test_so_does_an_install_of_the_last_commit_from_its_git_url(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    travel(install(new_python(tmp_path / "venv"), f"git+{ROOT.as_uri()}"), tmp_path)


def test_with_the_weights_cached_it_needs_no_network(from_wheel, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs a private network namespace, from unshare")
    CLAP_WEIGHTS.fetch(), clap_tokenizer()
    _, *routes = travel(from_wheel, tmp_path, is_isolated=True)["routes"].splitlines() or [""]
    assert routes == []


def test_every_library_that_is_imported_is_declared():
    def plain(requirement):
        return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = {*map(plain, project["dependencies"] + extras["apprise"] + extras["ray"])}
    imported = set()
    for path in (ROOT / "hullsong").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    outside, providers = imported - sys.stdlib_module_names - {"hullsong"}, packages_distributions()
    assert {"torch", "gradio"} <= outside
    assert {name for name in outside if not declared & {*map(plain, providers[name])}} == set()
