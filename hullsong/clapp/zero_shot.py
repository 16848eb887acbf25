"""Classification by comparing a sound with the names of the classes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hullsong.errors import HullsongError
from hullsong.taxonomy import vessels

if TYPE_CHECKING:
    from hullsong.clapp.encoder import Encoder, Vectors

# The text tower does not understand negation, so "no ship" is described by the sounds that remain.
VESSEL_CLASS_PHRASES = {
    label: [kind.noun for kind in vessels.TYPES.values() if kind.label == label]
    for label in vessels.CLASSES
} | {vessels.NO_SHIP: ["quiet sea", "wind and waves", "rain", "marine life"]}


def class_phrases(labels: Sequence[str] | None) -> dict[str, list[str]]:
    if not labels:
        return VESSEL_CLASS_PHRASES
    distinct = list(dict.fromkeys(label.strip() for label in labels))
    if not all(distinct):
        raise HullsongError("A label is empty: describe each class in a few words.")
    if len(distinct) < 2:
        raise HullsongError("Give two or more different labels: they share the probability.")
    return {label: [label] for label in distinct}


class ZeroShotClassifier:
    def __init__(self, encoder: "Encoder", phrases: Mapping[str, Sequence[str]]) -> None:
        self._encoder = encoder
        self._labels = list(phrases)
        self._classes = np.stack([encoder.embed_phrases(names) for names in phrases.values()])

    def probabilities(self, vector: "Vectors") -> dict[str, float]:
        """Return the softmax of scaled cosines. It is relative to these labels, not calibrated."""
        cosines = self._classes @ vector
        odds = np.exp(self._encoder.towers.logit_scale * (cosines - cosines.max()), dtype=float)
        return dict(zip(self._labels, (odds / odds.sum()).tolist(), strict=True))
