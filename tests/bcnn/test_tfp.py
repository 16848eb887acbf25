"""Flipout and the calibration error against TensorFlow Probability, on the same numbers."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from hullsong.bcnn.layers import Flipout
from hullsong.bcnn.training import metrics

pytestmark = pytest.mark.tfp
ROOT = Path(__file__).parents[2]
DRAWS = 8000


def channels_last(tensor):
    return tensor.detach().movedim(1, -1).numpy()


def as_kernel(weight):
    return weight.detach().permute(*range(2, weight.ndim), 1, 0).numpy()


@pytest.fixture(scope="module")
def layers():
    torch.manual_seed(0)
    made = {
        "dense": (Flipout(nn.Linear(6, 3)), torch.randn(4, 6)),
        "conv": (Flipout(nn.Conv2d(2, 3, (4, 2), stride=2)), torch.randn(2, 2, 6, 4)),
    }
    for layer, _ in made.values():
        layer.raw_scale.data.normal_(-1.5, 0.7)
    return made


@pytest.fixture(scope="module")
def guesses():
    """Logits that are too sure of themselves, with the true classes."""
    random = np.random.default_rng(0)
    truth = np.eye(5, dtype=bool)[random.integers(5, size=600)]
    return (3 * (random.standard_normal(truth.shape) + truth - 0.8)).astype(np.float32), truth


@pytest.fixture(scope="module")
def oracle(layers, guesses, tmp_path_factory):
    logits, truth = guesses
    given = {
        "draws": DRAWS,
        "bins": metrics.CALIBRATION_BINS,
        "softmax/logits": logits,
        "softmax/labels": truth.argmax(axis=1),
        "sigmoid/logits": np.stack([0 * logits.ravel(), logits.ravel()], axis=1),
        "sigmoid/labels": truth.ravel().astype(int),
    }
    for name, (layer, inputs) in layers.items():
        given[f"{name}/inputs"] = channels_last(inputs)
        given[f"{name}/kernel_posterior_loc"] = as_kernel(layer.mean.weight)
        given[f"{name}/kernel_posterior_untransformed_scale"] = as_kernel(layer.raw_scale)
        given[f"{name}/bias_posterior_loc"] = layer.mean.bias.detach().numpy()
    question, answer = (tmp_path_factory.mktemp("tfp") / "arrays.npz" for _ in range(2))
    np.savez(question, **given)
    script = Path(__file__).with_name("tfp_oracle.py")
    subprocess.run([ROOT / ".venv/tfp/bin/python", script, question, answer], check=True)
    return dict(np.load(answer))


@pytest.mark.parametrize("name", ["dense", "conv"])
def test_flipout_has_the_same_mean_variance_and_divergence(layers, oracle, name):
    layer, inputs = layers[name]
    layer.generator = torch.Generator().manual_seed(0)
    outputs = np.stack([channels_last(layer(inputs)) for _ in range(DRAWS)])
    variance = oracle[f"{name}/variance"]
    # Both bounds are about four standard errors of the difference between two estimates.
    gaps = np.abs(outputs.mean(axis=0) - oracle[f"{name}/mean"])
    assert (gaps < 4 * np.sqrt(2 * variance / DRAWS)).all()
    np.testing.assert_allclose(outputs.var(axis=0), variance, rtol=0.09)
    assert layer.divergence().item() == pytest.approx(oracle[f"{name}/divergence"], rel=1e-5)


@pytest.mark.parametrize("name", ["softmax", "sigmoid"])
def test_calibration_error_is_the_same(guesses, oracle, name):
    logits, truth = torch.from_numpy(guesses[0]), guesses[1]
    p = (logits.softmax(dim=1) if name == "softmax" else logits.sigmoid()).numpy()
    error = metrics.calibration_error(*metrics.confidences(p, truth, name == "softmax"))
    assert error == pytest.approx(oracle[name], abs=1e-5)
    assert error > 0.05
