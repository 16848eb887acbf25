"""Make a classifier's samples disagree more, the further a clip is from all that it learned.

Sampled weights alone do not: far from the training data, every draw gives the same sure answer.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from hullsong.audio.sound import Samples
from hullsong.bcnn.lines_sampler import Weights

PROTOTYPES = 512
# A clip at the training clips' usual distance gets this deviation in its logits.
_USUAL_DEVIATION = 0.3


@dataclass(frozen=True)
class DistanceNoise:
    """`prototypes` stand for the training clips' embeddings, each standardised to length 1."""

    mean: Samples
    deviation: Samples
    prototypes: NDArray[np.float16]
    usual_distance: Samples

    @property
    def weights(self) -> Weights:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    def distance(self, embeddings: NDArray[np.floating]) -> Samples:
        """Return the cosine distance to the nearest prototype."""
        return 1 - (standardised(embeddings, self.mean, self.deviation) @ self._columns).max(-1)

    def shifts(self, embedding: NDArray[np.floating], samples: int) -> NDArray[np.float64]:
        """Return what to add to a logit in each sample: even quantiles of a normal, about 0."""
        deviation = _USUAL_DEVIATION * (self.distance(embedding) / self.usual_distance) ** 2
        return deviation * scipy.special.ndtri((np.arange(samples) + 0.5) / samples)

    @cached_property
    def _columns(self) -> Samples:
        return self.prototypes.astype(np.float32).T


def standardised(embeddings: NDArray[np.floating], mean: Samples, deviation: Samples) -> Samples:
    scaled = (embeddings.astype(np.float32) - mean) / deviation
    return scaled / np.linalg.norm(scaled, axis=-1, keepdims=True).clip(1e-12)
