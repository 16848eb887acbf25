"""Fit levels, (bands, steps), as the sum of the powers of sources that are only roughly known.

A source's level in dB is linear in its weights, and each weight has a unit normal prior. So the
size of a term says how far the source may plausibly depart from what was expected.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.normal_equations import NormalEquations, Parts
from hullsong.ais.geodesy import Floats

SILENT_DB = -300.0
_PER_DB = math.log(10) / 10
# Errors follow Student's t, so that a stray sound pulls the fit only a little.
_DEGREES_OF_FREEDOM = 4
_STEP_SHARES = (1, 0.5, 0.2, 0.05)
_SETTLED_COST, _TINY = 2.0, 1e-6
# A band's own error in the sea's model, beside that which all bands share.
_SEA_BAND_SHARE = 0.3


@dataclass(frozen=True)
class Source:
    expected_db: Floats  # (bands, steps)
    # The ways in which it may depart from that in all bands, and how far each band may on its own.
    shapes_db: Floats  # (terms, steps)
    band_deviation_db: float
    # The ways in which the sea may depart from its model. All sources share their weights.
    sea_shapes_db: Floats  # (sea terms, steps)
    # Sources of one kind are modelled about equally well.
    kinds: NDArray[np.integer]  # (steps,)


@dataclass(frozen=True)
class Weights:
    """Of one source, or of the sea."""

    terms: Floats
    bands: Floats  # (bands,), or (bands, terms) for the sea.


class _Stack:
    """The sources' arrays, joined."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = tuple(sources)
        self.expected_db = np.array([each.expected_db for each in sources], np.float32)
        self.shapes_db = np.concatenate([each.shapes_db for each in sources], dtype=np.float32)
        self.sea_db = np.array([each.sea_shapes_db for each in sources], np.float32)
        self.sea_by_step_db = np.ascontiguousarray(self.sea_db.transpose(2, 0, 1))
        self.deviations_db = np.array([[each.band_deviation_db] for each in sources], np.float32)
        self.owners = np.repeat(np.arange(len(sources)), [len(s.shapes_db) for s in sources])
        self.membership = (self.owners == np.arange(len(sources))[:, None]).astype(np.float32)


@dataclass(frozen=True)
class Mixture:
    """`levels_db` is NaN where nothing was measured. `errors_db` are the scales of its errors."""

    levels_db: Floats
    errors_db: Floats | float
    _stack: _Stack
    _weights: Parts

    @classmethod
    def of(
        cls, levels_db: Floats, errors_db: Floats | float, sources: Sequence[Source]
    ) -> "Mixture":
        stack = _Stack(sources)
        sea_terms, own_terms = stack.sea_db.shape[1], sum(stack.sea_db.shape[:2])
        shared, own = np.zeros(len(stack.owners) + sea_terms), np.zeros((len(levels_db), own_terms))
        return cls(levels_db, errors_db, stack, Parts(shared, own))

    @property
    def members(self) -> list[tuple[Source, Weights]]:
        stack, (shared, own) = self._stack, self._weights
        terms = shared[: len(stack.owners)]
        return [
            (source, Weights(terms[stack.owners == at], own[:, at]))
            for at, source in enumerate(stack.sources)
        ]

    def with_members(self, members: Sequence[tuple[Source, Weights]]) -> "Mixture":
        """Other sources in the same sea."""
        shared = np.concatenate([*(each.terms for _, each in members), self._sea.terms])
        own = np.column_stack([*(each.bands for _, each in members), self._sea.bands])
        stack = _Stack([source for source, _ in members])
        return replace(self, _stack=stack, _weights=Parts(shared, own))

    @property
    def sea_weights(self) -> Floats:
        """(bands, sea terms)."""
        return self._sea.terms + _SEA_BAND_SHARE * self._sea.bands

    @cached_property
    def powers(self) -> Floats:
        """(sources, bands, steps)."""
        stack, (shared, own) = self._stack, (each.astype(np.float32) for each in self._weights)
        levels_db = stack.expected_db + self.sea_weights.astype(np.float32) @ stack.sea_db
        levels_db += ((stack.membership * shared[: len(stack.owners)]) @ stack.shapes_db)[:, None]
        levels_db += (stack.deviations_db * own.T[: len(stack.sources)])[..., None]
        return power_of(levels_db.clip(SILENT_DB, -SILENT_DB))

    @cached_property
    def total(self) -> Floats:
        return self.powers.sum(axis=0)

    @cached_property
    def shares(self) -> Floats:
        # Products of smaller shares would be subnormal numbers, which are very slow.
        return np.maximum(self.powers, 1e-6 * self.total) / self.total

    @cached_property
    def residuals_db(self) -> Floats:
        return self.levels_db - 10 * np.log10(self.total)

    @cached_property
    def cost(self) -> float:
        """Twice the negative logarithm of the posterior."""
        return float(self._misfits.sum() + sum(np.sum(each**2) for each in self._weights))

    @cached_property
    def costs(self) -> Floats:
        """Share the cost among the steps. A source's weights count where it is heard."""
        stack, (shared, own) = self._stack, self._weights
        heard = self.shares.mean(axis=1).astype(float) ** 2
        reach = np.vstack([stack.shapes_db**2 * heard[stack.owners], heard]) + 1e-30
        squares = np.append(shared[: len(stack.owners)] ** 2, (own**2).sum(axis=0)[: len(heard)])
        return self._misfits + squares / reach.sum(axis=1) @ reach

    def fitted(self, most_steps: int) -> "Mixture":
        """Gauss-Newton, with a shorter step where the whole one would not help."""
        fit = self
        for _ in range(most_steps):
            better = fit._stepped()
            if fit.cost - better.cost < _SETTLED_COST:
                return better
            fit = better
        return fit

    def evidence(self, rises_db: Floats, rivals_db: Floats) -> Floats:
        """The cost of explaining each rise, (bands, steps, rises), without a source of its own.

        The weights may change, and any amount of the rise's rival may be added for nothing.
        """
        rises, rivals = (each * self._scales[..., None] for each in (rises_db, rivals_db))
        own, mixed, other = self._equations.unexplained(rises, rivals)
        return own - mixed**2 / other.clip(_TINY)

    def scores(self, rises_db: Floats) -> Floats:
        """Test for each rise. The score is a unit normal variable where the levels have none."""
        rises = rises_db * self._scales[..., None]
        residuals = (self._scales * np.nan_to_num(self.residuals_db)).astype(rises.dtype)
        (sizes,) = self._equations.unexplained(rises)
        return np.tensordot(residuals, rises, 2) / np.sqrt(sizes.clip(_TINY))

    @property
    def _sea(self) -> Weights:
        stack, (shared, own) = self._stack, self._weights
        return Weights(shared[len(stack.owners) :], own[:, len(stack.sources) :])

    @cached_property
    def _misfits(self) -> Floats:
        squares = np.nan_to_num(self.residuals_db / self.errors_db) ** 2
        return (_DEGREES_OF_FREEDOM + 1) * np.log1p(squares / _DEGREES_OF_FREEDOM).sum(axis=0)

    @cached_property
    def _scales(self) -> Floats:
        """One over each level's error, as reweighted least squares has it. Zero for no level."""
        variances = _DEGREES_OF_FREEDOM * self.errors_db**2 + self.residuals_db**2
        return np.nan_to_num(np.sqrt((_DEGREES_OF_FREEDOM + 1) / variances)).astype(np.float32)

    def _stepped(self) -> "Mixture":
        residuals = self._scales * np.nan_to_num(self.residuals_db)
        pulls = zip(self._equations.projected(residuals[..., None]), self._weights, strict=True)
        change = self._equations.solved(Parts(*(pull - old[..., None] for pull, old in pulls)))
        for share in _STEP_SHARES:
            moves = zip(self._weights, change, strict=True)
            trial = replace(self, _weights=Parts(*(old + share * by[..., 0] for old, by in moves)))
            if trial.cost < self.cost:
                return trial
        return self

    @cached_property
    def _equations(self) -> NormalEquations:
        stack, shares = self._stack, (self.shares * self._scales).transpose(1, 0, 2)
        by_step = np.ascontiguousarray(shares.transpose(2, 0, 1))
        sea = (by_step @ stack.sea_by_step_db).transpose(1, 2, 0)
        shared = np.concatenate([shares[:, stack.owners] * stack.shapes_db, sea], axis=1)
        own = np.concatenate([shares * stack.deviations_db, _SEA_BAND_SHARE * sea], axis=1)
        return NormalEquations(np.ascontiguousarray(shared), np.ascontiguousarray(own))


def power_of(levels_db: NDArray[Any]) -> NDArray[Any]:
    """It keeps their precision, which is single in the large arrays."""
    return np.exp(levels_db * _PER_DB)
