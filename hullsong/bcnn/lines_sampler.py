"""Sample the default networks in NumPy, which spares indexing the import of torch.

They are trained as `LinesNetwork` and `GroupNetwork`, whose weights are named by their place.
"""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from hullsong.audio.sound import Samples
from hullsong.bcnn.settings import Training

Weights = Mapping[str, NDArray[Any]]

DROPOUT_SHARE, CONVOLUTION_DROPOUT_SHARE = 0.3, 0.1
# The convolutions take nearly all of the time, so several samples share each draw of them.
MOST_CONVOLUTION_DRAWS = 10
# The last convolution is pooled to this many places along frequency.
LINES_PLACES = 8


class LinesSampler:
    def __init__(self, settings: Training, weights: Weights) -> None:
        self._samples, self._has_dropout = settings.sample_count, settings.variant == "dropout"
        self._is_all_sampled = settings.sampled == "all"
        self._draws = min(self._samples, MOST_CONVOLUTION_DRAWS) if self._is_all_sampled else 1
        self._convolutions = [
            (_Convolution(weights, f"spectra.{at}"), _BatchNorm(weights, f"spectra.{at + 2}"))
            for at in range(0, 16, 4)
        ]
        self._spectra = _Dense(weights, "spectra.19")
        self._embedding = None
        if "embedding.0.running_mean" in weights:
            self._embedding = _BatchNorm(weights, "embedding.0"), _Dense(weights, "embedding.2")
        self._hidden, self._output = _Dense(weights, "sampled.1"), _Dense(weights, "sampled.4")
        self._bypass = weights["bypass"]

    def logits(self, features: NDArray[np.float16], embedding: NDArray[np.float16]) -> Samples:
        """Return (samples, classes). The features seed the draws, so a clip's answer is fixed."""
        random, inputs = _seeded_by(features), embedding.astype(np.float32)
        state = self._spectra(self._convolved(features, random), random)
        if self._embedding:
            norm, dense = self._embedding
            state += dense(norm(inputs), random, self._draws)
        state = state.clip(min=0)[np.arange(self._samples) % self._draws]
        state = self._hidden(self._dropped(state, DROPOUT_SHARE, random), random).clip(min=0)
        logits = self._output(self._dropped(state, DROPOUT_SHARE, random), random)
        return logits + inputs @ self._bypass

    def _convolved(self, features: NDArray[np.float16], random: Generator) -> Samples:
        """Map (channels, bins) to (draws, filters × places)."""
        state = np.broadcast_to(features.T.astype(np.float32), (self._draws, *features.T.shape))
        for convolution, norm in self._convolutions:
            state = convolution(state, random)
            state = norm(np.maximum(state[:, ::2], state[:, 1::2])).clip(min=0)
            if self._is_all_sampled:
                state = self._dropped(state, CONVOLUTION_DROPOUT_SHARE, random)
        pooled = state.reshape(self._draws, LINES_PLACES, -1, state.shape[2]).max(axis=2)
        return pooled.swapaxes(1, 2).reshape(self._draws, -1)

    def _dropped(self, state: Samples, share: float, random: Generator) -> Samples:
        if not self._has_dropout:
            return state
        return state * (random.random(state.shape, np.float32) >= share) / np.float32(1 - share)


class GroupSampler:
    def __init__(self, settings: Training, weights: Weights) -> None:
        self._samples, self._norm = settings.sample_count, _BatchNorm(weights, "stem.0")
        self._hidden, self._output = _Dense(weights, "sampled.0"), _Dense(weights, "sampled.2")

    def logits(self, embedding: NDArray[np.float16]) -> Samples:
        """Return (samples, groups)."""
        random = _seeded_by(embedding)
        hidden = self._hidden(self._norm(embedding.astype(np.float32)), random, self._samples)
        return self._output(hidden.clip(min=0), random)


def _seeded_by(values: NDArray[np.float16]) -> Generator:
    return np.random.default_rng(zlib.crc32(values.tobytes()))


def _posterior(weights: Weights, layer: str) -> tuple[str, Samples | None]:
    """Return the name under which a layer's means are kept, and any scales of its weights."""
    if f"{layer}.raw_scale" in weights:
        return f"{layer}.mean", np.logaddexp(0, weights[f"{layer}.raw_scale"])
    return layer, None


class _Dense:
    """Under normal weights each output is normal too, so it is drawn in their place.

    This is the local reparameterisation of Kingma, Salimans and Welling 2015.
    """

    def __init__(self, weights: Weights, layer: str) -> None:
        means, scale = _posterior(weights, layer)
        self._weight, self._bias = weights[f"{means}.weight"].T, weights[f"{means}.bias"]
        self._variance = None if scale is None else np.square(scale).T

    def __call__(self, inputs: Samples, random: Generator, draws: int | None = None) -> Samples:
        """Map (draws, inputs), or one row that all `draws` share, to (draws, outputs)."""
        mean, shape = inputs @ self._weight + self._bias, (draws or len(inputs), len(self._bias))
        if self._variance is None:
            return mean + np.zeros(shape, np.float32)
        deviation = np.sqrt(np.square(inputs) @ self._variance)
        return mean + deviation * random.standard_normal(shape, np.float32)


class _Convolution:
    """With Flipout, every draw has the same perturbation of the weights under its own signs."""

    def __init__(self, weights: Weights, layer: str) -> None:
        means, scale = _posterior(weights, layer)
        self._kernel = weights[f"{means}.weight"].T.copy()  # (taps, inputs, outputs)
        self._perturbation = None
        if scale is not None:
            noise = np.random.default_rng(0).standard_normal(self._kernel.shape, np.float32)
            self._perturbation = noise * scale.T

    def __call__(self, state: Samples, random: Generator) -> Samples:
        """Map (draws, bins, inputs) to (draws, bins, outputs)."""
        (taps, inputs, outputs), (draws, bins, _) = self._kernel.shape, state.shape
        kernel = self._kernel
        if self._perturbation is not None:
            signs = np.copysign(1, random.random((draws, 1, inputs + outputs), np.float32) - 0.5)
            flips = signs[..., :inputs, None] * signs[..., None, inputs:]
            kernel = kernel + self._perturbation * flips
        padded = np.zeros((draws, bins + taps - 1, inputs), np.float32)
        padded[:, taps // 2 : taps // 2 + bins] = state
        spans = sliding_window_view(padded.reshape(draws, -1), taps * inputs, axis=1)[:, ::inputs]
        return np.ascontiguousarray(spans) @ kernel.reshape(-1, taps * inputs, outputs)


class _BatchNorm:
    def __init__(self, weights: Weights, layer: str) -> None:
        mean, variance = weights[f"{layer}.running_mean"], weights[f"{layer}.running_var"]
        gain = weights.get(f"{layer}.weight", 1) / np.sqrt(variance + 1e-5)
        shift = weights.get(f"{layer}.bias", 0) - gain * mean
        self._gain, self._shift = gain.astype(np.float32), shift.astype(np.float32)

    def __call__(self, state: Samples) -> Samples:
        return state * self._gain + self._shift
