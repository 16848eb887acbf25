"""The 8-bit towers against the same weights in torch."""

import os

import numpy as np
import pytest
import torch

from hullsong import HullsongError
from hullsong.audio.clips import read_file
from hullsong.audio.sound import Sound
from hullsong.clapp.adapter import merge_factors
from hullsong.clapp.card import WEIGHTS_FILE
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.clapp.encoder import Encoder
from hullsong.clapp.mosaic import mosaic
from hullsong.clapp.onnx.audio_tower import AudioTower
from hullsong.clapp.onnx.sessions import cached_network
from hullsong.clapp.onnx.smoothing import smoothed
from hullsong.clapp.onnx.text_tower import TextTower
from hullsong.clapp.onnx.towers import OnnxTowers
from hullsong.clapp.onnx.weights import Affine, Weights
from hullsong.clapp.torch_towers import TorchTowers
from hullsong.datasets.simulator.scenes.mixing import make_scene
from hullsong.learning.folders import read_weights
from tests.making import noise, tone

TEXTS = ["rain", "a large ship passing far away", "hval på 20 Hz"]
MODEL = Catalogue().find(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def factors():
    """The starter's, and one more on each kind of layer in the audio trunk."""
    random, block = np.random.default_rng(0), "audio.encoder.layers.3.blocks.1"
    added = {}
    for layer, outputs, inputs in (
        ("attn.qkv", 2304, 768),
        ("attn.proj", 768, 768),
        ("mlp.fc1", 3072, 768),
        ("mlp.fc2", 768, 3072),
    ):
        added[f"{block}.{layer}.up"] = random.standard_normal((outputs, 2), np.float32) / 10
        added[f"{block}.{layer}.down"] = random.standard_normal((2, inputs), np.float32) / 10
    return read_weights(MODEL.folder / WEIGHTS_FILE) | added


@pytest.fixture(scope="module")
def in_torch(factors):
    backbone = Catalogue().find(MODEL.backbone).load().cpu()
    merge_factors(backbone, {name: torch.tensor(each) for name, each in factors.items()})
    return Encoder("torch", TorchTowers(backbone, is_exact=True))


@pytest.fixture(scope="module")
def in_onnx(factors, in_torch):
    return Encoder("onnx", OnnxTowers(factors, lambda: in_torch.towers, is_pruned=True))


def test_without_rounding_the_graphs_are_the_torch_model(factors, in_torch):
    scene, weights = make_scene("humpback whale", 1), Weights(factors, is_pruned=True)
    encoded = AudioTower(weights, is_exact=True).run(mosaic(scene))
    for ours, theirs in zip(encoded, in_torch.towers.encode_together([scene])[0], strict=True):
        assert ours == pytest.approx(theirs, abs=2e-3)
    texts = TextTower(weights, is_exact=True).run(TEXTS)
    assert texts == pytest.approx(in_torch.towers.encode_text(TEXTS), abs=2e-3)


def test_both_are_one_model_to_an_archive(in_onnx, in_torch):
    assert in_onnx.fingerprint == in_torch.fingerprint
    assert in_onnx.audio_fingerprint == in_torch.audio_fingerprint
    assert in_onnx.text_fingerprint == in_torch.text_fingerprint
    assert in_onnx.trunk_identity == in_torch.trunk_identity


def test_both_project_stored_states_to_the_vector_of_the_audio(in_onnx, in_torch):
    sound = Sound(np.concatenate([noise(30), tone(15)]).astype(np.float32), 8000)
    for encoder in (in_onnx, in_torch):
        encoding = encoder.encode_audio(sound)
        assert encoding.states.shape == (2, 768)
        assert encoder.can_project(encoding.states, sound.duration_s)
        assert encoder.project([encoding.states])[0] @ encoding.vector > 0.9999


@pytest.mark.parametrize("duration_s", [1, 30, 30.25, 30.5, 60, 60.25])
def test_the_mosaic_has_as_many_windows_as_the_length_predicts(in_onnx, duration_s):
    sound = Sound(noise(duration_s).astype(np.float32), 8000)
    assert len(mosaic(sound)) == in_onnx.towers.windowing.count(duration_s)


@pytest.mark.parametrize(
    ("name", "least"), [("fin whale", 0.98), ("rain", 0.98), ("large ship", 0.9)]
)
def test_8_bits_keep_the_direction_of_a_sound_and_of_its_name(in_onnx, in_torch, name, least):
    """The wordings of "large ship" are shared with cargo ships and tankers, so it moves more."""
    scene = make_scene(name, 7)
    assert in_onnx.embed_clip(scene) @ in_torch.embed_clip(scene) > 0.98
    assert in_onnx.embed_phrases([name]) @ in_torch.embed_phrases([name]) > least


def test_smoothing_keeps_the_direction_of_phrases_that_plain_rounding_turns(in_onnx, in_torch):
    """Without it, these have cosines of 0.95 to 0.99."""
    for phrase in ("large ship", "tug", "hval på 20 Hz"):
        assert in_onnx.embed_phrases([phrase]) @ in_torch.embed_phrases([phrase]) > 0.99


def test_a_smoothed_layer_gives_the_same_outputs_from_evener_inputs():
    random = np.random.default_rng(0)
    layer = Affine(random.standard_normal((3, 4)), random.standard_normal(3))
    inputs = random.standard_normal((50, 4)) * [100, 1, 1, 0] + [0, 30, 0, 0]
    shift, gain, smooth = smoothed(layer, inputs)
    assert smooth.apply(evened := (inputs - shift) * gain) == pytest.approx(layer.apply(inputs))
    assert np.abs(evened[:, 0]).max() < 20 * np.abs(evened[:, 1]).max()


def test_8_bits_keep_the_direction_of_a_real_ship(in_onnx, in_torch, samples):
    sound = next(read_file(samples / "audio/deepship/Tanker/10.flac"))
    assert in_onnx.embed_clip(sound) @ in_torch.embed_clip(sound) > 0.98


def test_an_unknown_precision_is_refused(monkeypatch):
    monkeypatch.setenv("HULLSONG_PRECISION", "half")
    with pytest.raises(HullsongError, match="auto or float32"):
        MODEL.encoder()


def test_a_network_is_written_once_unless_its_file_is_damaged(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path)
    assert cached_network("a", lambda: b"first") == b"first"
    assert cached_network("a", lambda: b"second") == b"first"
    next(tmp_path.rglob("*.onnx")).write_bytes(b"fir5t")
    assert cached_network("a", lambda: b"third") == b"third"
    assert b"".join(cached_network(name, name.encode) for name in "bcdefghij") == b"bcdefghij"
    assert len(list(tmp_path.rglob("*.onnx"))) == 8


def test_a_network_that_is_in_use_outlasts_those_that_were_written_after_it(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path)
    for name in "abcdefghij":
        assert cached_network("default", name.encode) == b"a"
        cached_network(name, name.encode)
        for path in tmp_path.rglob("*.onnx"):  # A minute passes.
            os.utime(path, (0, path.stat().st_mtime - 60))


def test_a_network_that_cannot_be_kept_is_still_used(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "file")
    assert cached_network("a", lambda: b"network") == b"network"
