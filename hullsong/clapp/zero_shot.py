"""Classification by comparing a sound with the names of the classes."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from hullsong.clapp.matching import Matching
from hullsong.errors import HullsongError
from hullsong.taxonomy import vessels
from hullsong.taxonomy.sounds import VESSEL, names_a_vessel

if TYPE_CHECKING:
    from hullsong.clapp.encoder import Encoder, Vectors

# A search expects most clips to lack its sound, but here a vessel is as likely as not.
_EVEN_ODDS = 2.0
VESSEL_CLASS_PHRASES = {
    label: [kind.noun for kind in vessels.TYPES.values() if kind.label == label]
    for label in vessels.CLASSES
} | {vessels.NO_SHIP: [vessels.NO_SHIP]}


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
    """The text tower does not understand negation.

    So where "no ship" stands against vessels alone, it is judged by how well "vessel" fits.
    """

    def __init__(
        self, encoder: "Encoder", matching: Matching, phrases: Mapping[str, Sequence[str]]
    ) -> None:
        self._logit_scale, self._matching = encoder.towers.logit_scale, matching
        self._labels = list(phrases)
        self._classes = np.stack([encoder.embed_phrases(names) for names in phrases.values()])
        self._is_no_ship = np.array([label.lower() == vessels.NO_SHIP for label in phrases])
        others = compress(self._labels, ~self._is_no_ship)
        self._vessel = None
        if self._is_no_ship.sum() == 1 and all(map(_is_a_vessel, others)):
            self._vessel = encoder.embed_phrases([VESSEL])

    def probabilities(self, vector: "Vectors | None") -> dict[str, float]:
        """Return the softmax of scaled cosines. It is relative to these labels, not calibrated.

        Give None for silence, whose vector lies near some sound or other by chance.
        """
        if vector is None:
            fits = self._is_no_ship | ~self._is_no_ship.any()
            return dict(zip(self._labels, (fits / fits.sum()).tolist(), strict=True))
        logits = self._logit_scale * (self._classes @ vector).astype(float)
        if self._vessel is not None:
            best_vessel = logits[~self._is_no_ship].max()
            logits[self._is_no_ship] = best_vessel - self._vessel_logit(
                float(self._vessel @ vector)
            )
        odds = np.exp(logits - logits.max())
        return dict(zip(self._labels, (odds / odds.sum()).tolist(), strict=True))

    def none_fits(self, vector: "Vectors | None") -> float:
        """Return the chance that no label is true, taking each to be independent of the rest."""
        if {label.lower() for label in self._labels} >= set(vessels.CLASSES):
            return 0.0
        if vector is None:
            return float(not self._is_no_ship.any())
        chances = self._matching.probability(self._classes @ vector)
        if self._vessel is not None:
            chances[self._is_no_ship] = 1 - self._matching.probability(self._vessel @ vector)
        return round(float(np.prod(1 - chances)), 4)

    def _vessel_logit(self, cosine: float) -> float:
        return self._matching.slope * (cosine - self._matching.even_at) + _EVEN_ODDS


def _is_a_vessel(label: str) -> bool:
    return label.lower() in vessels.CLASSES or names_a_vessel(label)
