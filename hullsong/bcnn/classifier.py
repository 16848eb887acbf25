"""A trained network with its card, which predicts the classes of a clip."""

import math
from copy import copy
from pathlib import Path
from typing import Protocol

import numpy as np
import scipy
from numpy.typing import NDArray

from hullsong.audio.sound import Samples, Sound
from hullsong.bcnn.card import WEIGHTS_FILE, Calibration, Card
from hullsong.bcnn.distance import DistanceNoise
from hullsong.bcnn.features import LINE_BINS, LINE_CHANNELS, MEL_WINDOW_S, features_of
from hullsong.bcnn.lines_sampler import GroupSampler, LinesSampler, Weights
from hullsong.bcnn.outputs import Probabilities
from hullsong.bcnn.prediction import Prediction, interpret
from hullsong.bcnn.quality import flags_of
from hullsong.errors import HullsongError
from hullsong.learning.folders import save_model

Rounded = NDArray[np.float16]
# The names of the optional parts' weights start with these.
_GROUPS, _DISTANCE = "groups.", "distance."


class Sampler(Protocol):
    def logits(self, features: Rounded, embedding: Rounded) -> Samples:
        """Return (samples, classes), which are the same each time for the same clip."""


class Classifier:
    def __init__(self, card: Card, weights: Weights) -> None:
        self.card, self.weights = card, weights
        of_groups, of_distance = self.group_weights, _weights_under(_DISTANCE, weights)
        try:
            self._sampler = _sampler_for(card, _weights_under("", weights))
            self._groups = GroupSampler(card.settings, of_groups) if card.outputs.groups else None
            self._distance = DistanceNoise(**of_distance) if of_distance else None
            self._check_shapes()
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise HullsongError(
                "A classifier's weights do not fit its card: restore both."
            ) from error

    @property
    def group_weights(self) -> Weights:
        return _weights_under(_GROUPS, self.weights)

    def _check_shapes(self) -> None:
        """torch checks a network as it loads. Those in NumPy are checked by running them."""
        card = self.card
        if card.settings.network != "lines":
            return
        lines = np.zeros((LINE_CHANNELS, LINE_BINS), np.float16)
        embedding = np.zeros(card.trunk.size if card.trunk else 0, np.float16)
        widths = self.logits(lines, embedding).shape[1], self.sample_groups(embedding).shape[1]
        if widths != (len(card.outputs.classes), len(card.outputs.groups)):
            raise ValueError(f"The networks have {widths} outputs.")

    def with_distance(self, noise: DistanceNoise) -> "Classifier":
        """Return a copy that is less sure of "no ship", its last output, on unfamiliar clips."""
        return Classifier(self.card, {**self.weights, **_prefixed(_DISTANCE, noise.weights)})

    def with_groups(self, names: list[str], weights: Weights) -> "Classifier":
        """Return a copy that labels broad groups too. Their network must read the same trunk."""
        outputs = self.card.outputs.model_copy(update={"groups": names})
        card = self.card.model_copy(update={"outputs": outputs})
        return Classifier(card, {**self.weights, **_prefixed(_GROUPS, weights)})

    def with_calibration(self, calibration: Calibration) -> "Classifier":
        calibrated = copy(self)
        calibrated.card = self.card.model_copy(update={"calibration": calibration})
        return calibrated

    def save(self, folder: Path) -> None:
        save_model(folder / WEIGHTS_FILE, self.card, self.weights)

    def predict(self, sound: Sound, embedding: Samples | None) -> Prediction:
        """`embedding` is the output of the card's trunk, if it has one."""
        samples = self.samples_of(sound, embedding)
        return interpret(samples, flags_of(sound), self.card.outputs, self.card.calibration)

    def samples_of(self, sound: Sound, embedding: Samples | None) -> Probabilities:
        """Return (samples, classes + groups). The paper's networks average over 30 s parts."""
        if embedding is None or self.card.trunk is None:
            embedding = np.zeros(0, np.float32)
        state, settings, windows = embedding.astype(np.float16), self.card.settings, [sound]
        if settings.network != "lines":
            parts = math.ceil(sound.duration_s / (MEL_WINDOW_S + 0.1))
            windows = [Sound(part, sound.rate_hz) for part in np.array_split(sound.samples, parts)]
        classes = np.mean([self.sample(features_of(w, settings), state) for w in windows], axis=0)
        return np.concatenate([classes, self.sample_groups(state)], axis=1)

    def sample(self, features: Rounded, embedding: Rounded) -> Probabilities:
        """Return (samples, classes) of calibrated probabilities, for one clip."""
        fitted, logits = self.card.calibration, self.logits(features, embedding)
        return self.card.outputs.probabilities(logits * fitted.scales + fitted.shifts)

    def logits(self, features: Rounded, embedding: Rounded) -> Samples:
        """Return (samples, classes), before calibration."""
        logits = self._sampler.logits(features, embedding)
        if self._distance:
            logits[:, -1] += self._distance.shifts(embedding, len(logits))
        return logits

    def sample_groups(self, embedding: Rounded) -> Probabilities:
        """Return (samples, groups) of probabilities, for one clip."""
        if self._groups is None:
            return np.zeros((self.card.settings.sample_count, 0))
        return scipy.special.expit(self._groups.logits(embedding).astype(float))


def _sampler_for(card: Card, weights: Weights) -> Sampler:
    if card.settings.network == "lines":
        return LinesSampler(card.settings, weights)
    from hullsong.bcnn.torch_sampler import TorchSampler

    return TorchSampler(card, weights)


def _prefixed(prefix: str, weights: Weights) -> Weights:
    return {prefix + name: each for name, each in weights.items()}


def _weights_under(prefix: str, weights: Weights) -> Weights:
    """The main network's weights have no prefix."""
    if not prefix:
        return {name: w for name, w in weights.items() if not name.startswith((_GROUPS, _DISTANCE))}
    return {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)}
