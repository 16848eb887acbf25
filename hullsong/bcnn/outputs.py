"""What a classifier's outputs mean, and how probabilities become labels.

Probabilities are (..., classes) throughout.
"""

import numpy as np
import scipy
from numpy.typing import NDArray
from pydantic import BaseModel

from hullsong.bcnn.settings import HeadName
from hullsong.taxonomy.vessels import NO_SHIP

Probabilities = NDArray[np.floating]
Decisions = NDArray[np.bool_]
THRESHOLD = 0.5


class Outputs(BaseModel):
    """If "no ship" is among the classes, it is the last.

    A `nested` head first asks whether there is a vessel, and then which: each vessel class's
    sigmoid is its probability given that there is one.
    """

    head: HeadName
    classes: list[str]
    vessel_classes: list[str]
    # The broad groups of sound that are labelled beside the classes.
    groups: list[str] = []

    @property
    def has_no_ship(self) -> bool:
        return self.classes[-1] == NO_SHIP

    @property
    def is_vessel(self) -> Decisions:
        return np.array([name in self.vessel_classes for name in self.classes], bool)

    def probabilities(self, logits: NDArray[np.floating]) -> Probabilities:
        if self.head == "multi-class":
            return scipy.special.softmax(logits, axis=-1)
        p = scipy.special.expit(logits)
        if self.head == "nested":
            p[..., :-1] *= 1 - p[..., -1:]
        return p

    def vessel_probability(self, p: Probabilities) -> Probabilities | None:
        """Return the probability of any vessel, or None if all classes or none are vessels."""
        is_vessel = self.is_vessel
        if is_vessel.all() or not is_vessel.any():
            return None
        if self.head == "multi-class":
            return p[..., is_vessel].sum(axis=-1)
        return (
            1 - p[..., -1]
            if is_vessel[:-1].all() and self.has_no_ship
            else p[..., is_vessel].max(axis=-1)
        )

    def decide(self, p: Probabilities) -> Decisions:
        if self.head == "multi-class":
            return _largest(p)
        if self.head == "multi-label":
            return paper_rule(p, self.has_no_ship)
        is_no_ship = p[..., -1:] > THRESHOLD
        types = paper_rule(self._given_a_vessel(p)[..., :-1], has_no_ship=False)
        return np.concatenate([types & ~is_no_ship, is_no_ship], axis=-1)

    def type_confidence(self, p: Probabilities) -> Probabilities:
        """Return the probability, given a vessel, of the least sure yes or no about its class."""
        given = self._given_a_vessel(p)
        return np.where(self.decide(p), given, 1 - given).min(-1, where=self.is_vessel, initial=1)

    def _given_a_vessel(self, p: Probabilities) -> Probabilities:
        vessel = self.vessel_probability(p)
        return p if vessel is None else (p / np.maximum(vessel, 1e-9)[..., None]).clip(max=1)


def paper_rule(p: Probabilities, has_no_ship: bool) -> Decisions:
    """Choose the classes above 0.5, or else the largest. "No ship" never joins another class."""
    passed = p > THRESHOLD
    if has_no_ship:
        wins = p[..., -1] > p[..., :-1].max(axis=-1)
        passed[..., :-1] &= ~wins[..., None]
        passed[..., -1] &= wins
    return np.where(passed.any(axis=-1, keepdims=True), passed, _largest(p))


def _largest(p: Probabilities) -> Decisions:
    return np.arange(p.shape[-1]) == p.argmax(axis=-1)[..., None]
