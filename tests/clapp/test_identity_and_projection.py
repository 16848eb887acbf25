"""What names each side of a model, and vectors made from stored trunk outputs."""

import hashlib
import subprocess
import sys

import numpy as np
import pytest
import torch

from hullsong.audio.sound import Sound
from hullsong.clapp.adapter import merge_factors, merged
from hullsong.clapp.backbones.base import Step
from hullsong.clapp.backbones.tiny import TinyBackbone
from hullsong.clapp.catalogue import Catalogue
from hullsong.clapp.encoder import Encoder
from hullsong.clapp.identity import ModelIdentity
from hullsong.clapp.torch_towers import TorchTowers
from tests.making import noise, tone

SHAPES = {"audio.0.0": (128, 64), "audio.1.0": (64, 128), "text.1.0": (64, 128)}


def lora(layer, size):
    outputs, inputs = SHAPES[layer]
    return {
        f"{layer}.up": torch.ones(outputs, 1).half(),
        f"{layer}.down": torch.full((1, inputs), size).half(),
    }


def encoder_of(backbone):
    return Encoder("test", TorchTowers(backbone, is_exact=True))


def adapted_tiny(factors):
    merge_factors(backbone := TinyBackbone(), factors)
    return encoder_of(backbone)


def changing_sound(duration_s, rate_hz=8000):
    """Its windows differ, so that their mean state is not enough to give its vector."""
    halves = noise(duration_s / 2, rate_hz=rate_hz), tone(duration_s / 2, rate_hz=rate_hz)
    return Sound(np.concatenate(halves).astype(np.float32), rate_hz)


def test_released_models_keep_their_fingerprints():
    starter = Catalogue().find("starter-1").encoder()
    assert starter.fingerprint == "0a2952b1e785300c979ea590014d0f0e62457369ae6f8830775b584fcbfbec5f"
    assert starter.trunk_identity == Catalogue().find("clap-mosaic").encoder().trunk_identity
    tuned = adapted_tiny(lora("audio.0.0", 0.01) | lora("text.1.0", 0.01))
    assert tuned.trunk_identity == (
        "tiny random towers 1; adapter "
        "a6d7d0df1b2e690022faa5ebf22a873d821cdb9ea7002be9c9e703322437cb08"
    )
    assert tuned.fingerprint == hashlib.sha256(tuned.trunk_identity.encode()).hexdigest()


@pytest.mark.parametrize("audio_layer", ["audio.0.0", "audio.1.0"])
def test_each_fingerprint_follows_only_its_own_towers_factors(audio_layer):
    first, other_text, other_audio = (
        adapted_tiny(lora(audio_layer, audio) | lora("text.1.0", text))
        for audio, text in [(0.01, 0.01), (0.01, 0.02), (0.02, 0.01)]
    )
    assert other_text.audio_fingerprint == first.audio_fingerprint != other_audio.audio_fingerprint
    assert other_audio.text_fingerprint == first.text_fingerprint != other_text.text_fingerprint
    assert len({each.fingerprint for each in (first, other_text, other_audio)}) == 3


def test_an_adapter_of_the_text_alone_has_the_bare_backbones_audio_fingerprint():
    bare, tuned = encoder_of(TinyBackbone()), adapted_tiny(lora("text.1.0", 0.01))
    assert tuned.audio_fingerprint == bare.audio_fingerprint
    assert tuned.text_fingerprint != bare.text_fingerprint


def test_a_front_end_is_part_of_the_audio_side_only():
    plain, mosaic = ModelIdentity("weights; looped"), ModelIdentity("weights; mosaic")
    assert plain.audio != mosaic.audio
    assert plain.text == mosaic.text != ModelIdentity("other weights; mosaic").text


def test_a_backbone_has_its_own_identity_again_once_an_adapter_is_taken_out():
    backbone = TinyBackbone()
    with merged(backbone, lora("audio.0.0", 0.01)):
        assert backbone.model_identity.trunk != TinyBackbone.identity
    assert backbone.model_identity == ModelIdentity(TinyBackbone.identity)


def test_a_tuned_model_projects_the_states_of_its_base(monkeypatch):
    monkeypatch.setattr("hullsong.clapp.encoder._PROJECTION_BATCH", 2)
    base, tuned = encoder_of(TinyBackbone()), adapted_tiny(lora("audio.1.0", 0.2))
    assert tuned.trunk_identity == base.trunk_identity
    sounds = [changing_sound(duration_s) for duration_s in (30, 4, 15, 25, 10)]
    stored = [base.encode_audio(sound) for sound in sounds]
    assert [each.states.shape for each in stored] == [(n, 128) for n in (3, 1, 2, 3, 1)]
    assert stored[0].states.dtype == np.float16
    vectors = tuned.project([each.states for each in stored])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    for vector, sound, before in zip(vectors, sounds, stored, strict=True):
        assert vector @ tuned.embed_clip(sound) > 0.9999 > vector @ before.vector
    assert tuned.project([]).shape == (0, 64)


@pytest.mark.parametrize("rate_hz", [8000, 44_100])
@pytest.mark.parametrize(("duration_s", "is_one_window"), [(3, True), (10, True), (10.5, False)])
def test_a_mean_state_is_enough_only_for_a_single_window(duration_s, is_one_window, rate_hz):
    encoder = encoder_of(TinyBackbone())
    encoding = encoder.encode_audio(changing_sound(duration_s, rate_hz))
    assert encoder.can_project(encoding.states, duration_s)
    assert encoder.can_project(encoding.state[None], duration_s) == is_one_window
    assert encoder.can_project(encoding.state, duration_s) == is_one_window
    assert not encoder.can_project(encoding.states[:, :-1], duration_s)


def test_a_trunk_with_tokens_gives_one_mean_row_that_cannot_be_projected():
    backbone = TinyBackbone()
    *trunk, projection = backbone.audio_steps
    backbone.state_width = None
    backbone.audio_steps = [
        *trunk,
        Step(lambda state: torch.stack([state, state.square()], dim=1)),
        Step(lambda tokens: projection.run(tokens[:, 0])),
    ]
    encoder = encoder_of(backbone)
    for duration_s in (5, 25):
        states = encoder.encode_audio(changing_sound(duration_s)).states
        assert states.shape == (1, 128)
        assert not encoder.can_project(states, duration_s)


def test_the_starter_projects_without_torch():
    program = """
import sys, numpy as np
from hullsong.clapp.catalogue import Catalogue
encoder, states = Catalogue().find("starter").encoder(), np.ones((1, 768), np.float16)
print(encoder.can_project(states, 30), encoder.project([states]).shape, "torch" in sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.stdout.strip() == "True (1, 512) False", ran.stderr
