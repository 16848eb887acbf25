"""The demo needs neither the development tools nor Ray, and the checks install both."""

import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
CHECKS = "lint test test-postgres test-cluster test-release test-tfp test-oracles".split()
IMPORT_ALL_WITHOUT = """
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))  # Importing one of these now fails.
import hullsong.garbage
with hullsong.garbage.paused():
    for module in pkgutil.walk_packages(hullsong.__path__, "hullsong."):
        if ".migrations." not in module.name:
            importlib.import_module(module.name)
    hullsong.garbage.collect_seldom()
"""


@pytest.fixture
def clone(tmp_path):
    if not shutil.which("make"):
        pytest.skip("needs make")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".venv" / "tfp").mkdir(parents=True)
    return tmp_path


def make(clone, *arguments):
    return subprocess.check_output(["make", *arguments], cwd=clone, text=True)


def installs(clone, target):
    """Return the last word of each install command that the target would run."""
    commands = make(clone, "--dry-run", target).splitlines()
    return [command.split()[-1] for command in commands if "pip install" in command]


def distributions_needed_to_run():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    waiting, seen = [Requirement(each) for each in project["dependencies"]], set()
    while waiting:
        wanted = waiting.pop()
        for extra in {"", *wanted.extras}:
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                for each in map(Requirement, requires(wanted.name) or ()):
                    if not each.marker or each.marker.evaluate({"extra": extra}):
                        waiting.append(each)
    return {"hullsong", *(name for name, _ in seen)}


def test_the_demo_installs_the_package_without_extras(clone):
    assert installs(clone, "demo") == ["."]


@pytest.mark.parametrize("target", CHECKS)
def test_a_check_installs_the_extras_even_after_the_demo(clone, target):
    make(clone, "--touch", "demo")
    assert installs(clone, "demo") == []
    assert '".[dev,ray]"' in installs(clone, target)


def test_the_demo_does_not_make_a_check_install_again(clone):
    make(clone, "--touch", "lint")
    make(clone, "--touch", "demo")
    assert installs(clone, "lint") == []


def test_the_oracles_are_installed_only_into_environments_of_their_own(clone):
    make(clone, "--touch", "lint")
    commands = make(clone, "--dry-run", "test-oracles").splitlines()
    for oracle in ("uwacan", "pypam"):
        (command,) = [each for each in commands if f"{oracle}==" in each]
        assert f".venv/{oracle}/bin/python" in command


def test_every_module_imports_without_the_extras():
    needed = distributions_needed_to_run()
    absent = [
        module
        for module, providers in packages_distributions().items()
        if needed.isdisjoint(map(canonicalize_name, providers))
    ]
    assert {"pytest", "ray", "mypy"} <= set(absent)
    done = subprocess.run(
        [sys.executable, "-c", IMPORT_ALL_WITHOUT, *absent], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
