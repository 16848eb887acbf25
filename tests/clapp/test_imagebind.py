"""Our towers against the reference implementation's, on random weights."""

import importlib
import sys
import types
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

from hullsong import HullsongError
from hullsong.audio.sound import Sound
from hullsong.clapp.backbones.base import INPUT_RMS, run_steps
from hullsong.clapp.catalogue import Catalogue
from tests.making import noise, tone
from tests.training.test_tuning import check_lora

# `make test` puts it here, without the video libraries that it asks for.
REFERENCE = Path(sys.prefix, "reference", "imagebind")


@pytest.fixture(scope="module")
def reference():
    if not REFERENCE.is_dir():
        pytest.skip("needs the reference implementation, which `make test` installs")
    package = types.ModuleType("imagebind")
    package.__path__ = [str(REFERENCE)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "imagebind", package)
        for unused in (
            "pkg_resources",
            "pytorchvideo",
            "pytorchvideo.data.clip_sampling",
            "pytorchvideo.data.encoded_video",
        ):
            patch.setitem(sys.modules, unused, MagicMock())
        yield [
            importlib.import_module(f"imagebind.{name}")
            for name in ("models.imagebind_model", "data")
        ]


@pytest.fixture(scope="module")
def theirs(reference):
    torch.manual_seed(0)
    sizes = {"audio": (192, 3, 3), "text": (128, 2, 2)} | dict.fromkeys(
        ("vision", "depth", "thermal", "imu"), (16, 1, 1)
    )
    options = {
        f"{modality}_{name}": value
        for modality, values in sizes.items()
        for name, value in zip(("embed_dim", "num_blocks", "num_heads"), values, strict=True)
    }
    model = reference[0].ImageBindModel(out_embed_dim=48, **options).eval()
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return model


@pytest.fixture
def ours(theirs, tmp_path, monkeypatch):
    torch.save(theirs.state_dict(), tmp_path / "imagebind_huge.pth")
    monkeypatch.setenv("HULLSONG_IMAGEBIND", str(tmp_path / "imagebind_huge.pth"))
    return Catalogue().find("imagebind").load()


def assert_same_direction(one, other):
    torch.testing.assert_close(*map(torch.nn.functional.normalize, (one, other)), rtol=0, atol=1e-4)


@torch.no_grad()
def test_audio_agrees_from_the_waveform_on(ours, theirs, reference):
    sound = Sound((tone(6, rate_hz=16_000) + noise(6, rate_hz=16_000)).astype(np.float32), 16_000)
    windows = torch.from_numpy(sound.levelled(INPUT_RMS).samples).reshape(3, 1, -1)
    bands = torch.stack(
        [reference[1].waveform2melspec(window, 16_000, 128, 204) for window in windows]
    )
    encoded = run_steps(ours.audio_steps, ours.front_end(sound))
    assert_same_direction(encoded, theirs({"audio": (bands + 4.268) / 9.138})["audio"])


@torch.no_grad()
def test_text_agrees_from_the_words_on(ours, theirs, reference):
    texts = ["a tug", "A tanker at 12 knots, far away! Then rain."]
    tokenizer = reference[1].SimpleTokenizer(str(next(REFERENCE.parent.rglob("*.txt.gz"))))
    assert_same_direction(ours.encode_text(texts), theirs({"text": tokenizer(texts)})["text"])


def test_lora_reaches_every_layer_of_both_towers(ours):
    check_lora(ours)


def test_a_file_that_is_no_checkpoint_is_refused(tmp_path, monkeypatch):
    torch.save({"other": torch.zeros(1)}, tmp_path / "other.pth")
    monkeypatch.setenv("HULLSONG_IMAGEBIND", str(tmp_path / "other.pth"))
    with pytest.raises(HullsongError, match="not an ImageBind checkpoint"):
        Catalogue().find("imagebind").load()
