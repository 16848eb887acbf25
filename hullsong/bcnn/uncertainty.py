"""Predictive entropy and total variance, each split into the data's part and the model's."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from hullsong.bcnn.outputs import Probabilities


@dataclass(frozen=True)
class Decomposition:
    """`data` is the aleatoric part: the uncertainty within each sample.

    `model` is the epistemic part: the samples' disagreement, which more training data can remove.
    """

    total: Probabilities
    data: Probabilities

    @property
    def model(self) -> Probabilities:
        return np.maximum(self.total - self.data, 0)


def predictive_entropy(samples: Probabilities, is_softmax: bool) -> Decomposition:
    """Return the entropy of (..., samples, classes), scaled to run from 0 to 1."""
    return Decomposition(
        _entropy(samples.mean(axis=-2), is_softmax), _entropy(samples, is_softmax).mean(axis=-1)
    )


def total_variance(samples: Probabilities) -> Decomposition:
    """For (..., samples, classes), return Σ p̄(1 − p̄) = Σ mean p(1 − p) + Σ var p."""
    mean = samples.mean(axis=-2)
    return Decomposition(
        (mean * (1 - mean)).sum(axis=-1), (samples * (1 - samples)).sum(-1).mean(-1)
    )


def _entropy(p: Probabilities, is_softmax: bool) -> Probabilities:
    """A softmax gets its entropy over log C. Sigmoids get their mean binary entropy in bits."""
    p = p.clip(0, 1)
    if is_softmax:
        return entr(p).sum(axis=-1) / np.log(p.shape[-1])
    return (entr(p) + entr(1 - p)).mean(axis=-1) / np.log(2)
