"""The pruned audio tower, the starters that go with it, and the pruning itself."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import hullsong
from hullsong import Archive
from hullsong.clapp.backbones.base import run_steps
from hullsong.clapp.catalogue import MOSAIC, PRUNED, Catalogue
from hullsong.clapp.mosaic import mosaic
from hullsong.clapp.onnx.audio_graph import write_audio_graph
from hullsong.clapp.onnx.audio_tower import AudioTower
from hullsong.clapp.onnx.weights import Weights
from hullsong.clapp.pruned import PRUNED_FILE
from hullsong.clapp.training.pruning import cut_layers, cut_to, cuts_of, outputs_of, refit
from hullsong.clapp.training.sublayers import run_chain, sublayers_of
from hullsong.datasets.simulator.scenes.mixing import make_scene
from hullsong.progress import quietly
from tests.making import noise, tone, write

QUICK_PAIR = "starter-2-quick", "bcnn-starter-2-quick"
FULL_PAIR = "starter-2", "bcnn-starter-2"


@pytest.fixture(scope="module")
def full():
    return Catalogue().find(MOSAIC).load().cpu()


@pytest.fixture(scope="module")
def windows():
    names = "humpback whale", "rain", "large ship", "fin whale", "fish calls", "killer whale"
    return torch.tensor(np.concatenate([mosaic(make_scene(name, 3)) for name in names]))


def test_the_weights_that_archives_know_as_pruned_1_never_change():
    assert (
        hashlib.sha256(PRUNED_FILE.read_bytes()).hexdigest()
        == "77a2c17776e980424fac3e50587a05026a5adabe7a1b2364a3629fabbfe761aa"
    )


def test_the_two_towers_are_two_models_with_one_text_tower():
    quick, starter = (Catalogue().find(pair[0]).encoder() for pair in (QUICK_PAIR, FULL_PAIR))
    assert quick.trunk_identity == Catalogue().find(PRUNED).encoder().trunk_identity
    assert quick.trunk_identity != starter.trunk_identity
    assert quick.audio_fingerprint != starter.audio_fingerprint
    assert quick.text_fingerprint == starter.text_fingerprint


def test_the_pruned_graph_leaves_out_what_was_cut():
    pruned, whole = (len(write_audio_graph(Weights({}, each), False)) for each in (True, False))
    assert pruned < 0.7 * whole


def test_the_full_graph_and_the_chain_of_sublayers_are_the_torch_trunk(full, windows):
    stem, *blocks, _ = full.audio_steps
    tokens = stem.run(windows[:1])
    expected = run_steps(blocks, tokens).numpy()
    states, _ = AudioTower(Weights({}), is_exact=True).run(windows[:1].numpy())
    assert states == pytest.approx(expected, abs=2e-3)
    assert run_chain(sublayers_of(full), tokens).mean(dim=1) == pytest.approx(expected, abs=2e-3)


def test_pruning_keeps_to_its_budget_and_refitting_mends_much_of_the_error(full, windows):
    torch.manual_seed(0)
    teacher, tokens = sublayers_of(full)[:2], full.audio_steps[0].run(windows)
    fitted, tested = tokens[:4], tokens[4:]
    student = cut_to(teacher, cuts_of(teacher, fitted, fitted), kept_share=0.5)

    def cost(chain):
        return sum(each.unit_cost * len(each.kept) / each.unit_width for each in chain)

    def error():
        return (outputs_of(student, tested) - outputs_of(teacher, tested)).norm()

    assert 0.3 < cost(student) / cost(teacher) <= 0.5
    before = error()
    refit(student, teacher, fitted, quietly)
    assert error() < before / 2
    stored, name = cut_layers(student, teacher), student[1].name
    assert stored[f"{name}.weight"].shape == (96, stored[f"{name}.is_kept"].sum())


@pytest.mark.parametrize(("given", "pair"), [(None, QUICK_PAIR), ("starter-2", FULL_PAIR)])
def test_an_archive_keeps_its_tower_also_when_asked_for_the_starter(tmp_path, given, pair):
    with Archive(tmp_path / "archive") as archive:
        archive.index(write(tmp_path / "a.wav", noise(6)), model=given)
        report = archive.index(
            write(tmp_path / "b.wav", tone(6)), model="starter", classifier="starter"
        )
    assert (report.model, report.classifier, report.embedded_clips) == (*pair, 1)
    assert report.newer_models == []
    assert not [each for each in report.warnings if "audio tower" in each]


def test_a_switch_of_tower_says_which_classifier_would_share_it(tmp_path):
    with Archive(tmp_path / "archive") as archive:
        archive.index(write(tmp_path / "a.wav", noise(6)), model="starter-2")
        report = archive.index(model="starter-2-quick")
        assert (report.classifier, report.embedded_clips) == ("bcnn-starter-2", 1)
        assert "models --use bcnn-starter-2-quick" in " ".join(report.warnings)
        assert "audio tower" not in " ".join(archive.index(classifier="starter").warnings)
        assert archive.status().classifier == "bcnn-starter-2-quick"


def test_a_new_process_indexes_and_classifies_without_torch_or_building_a_graph(tmp_path):
    script = """
import sys, hullsong
hullsong.Archive(sys.argv[2]).index(sys.argv[1])
assert hullsong.classify(sys.argv[1]).results[0].prediction
print(*sorted({"onnx", "scipy.signal", "torch"} & sys.modules.keys()))
"""
    path = write(tmp_path / "a.wav", noise(6))
    hullsong.classify(path)  # This leaves both graphs in the cache.
    command = [sys.executable, "-c", script, path, tmp_path / "archive"]
    environment = os.environ | {"HULLSONG_DEVICE": "cpu"}
    assert subprocess.check_output(command, text=True, env=environment).split() == []
