"""Least squares under a unit normal prior, where bands share some weights and own the rest."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy

from hullsong.ais.geodesy import Floats


class Parts(NamedTuple):
    """Something for each weight: (shared weights, …) and (bands, own weights, …)."""

    shared: Floats
    own: Floats


class NormalEquations:
    """The slopes are (bands, weights, steps). Each band's own weights are eliminated first."""

    def __init__(self, shared: Floats, own: Floats) -> None:
        self._shared, self._own = shared, own
        turned = own.transpose(0, 2, 1)
        self._inverses = np.linalg.inv((own @ turned).astype(float) + np.eye(own.shape[1]))
        cross = (shared @ turned).astype(float)
        self._through = np.hstack(list(cross @ self._inverses))
        reduced = np.eye(shared.shape[1]) + sum(band @ band.T for band in shared)
        reduced -= self._through @ np.hstack(list(cross)).T
        self._factor = scipy.linalg.lu_factor(reduced, check_finite=False)

    def projected(self, columns: Floats) -> Parts:
        """The right-hand sides for data of (bands, steps, columns)."""
        columns = columns.astype(self._shared.dtype, copy=False)
        return Parts((self._shared @ columns).sum(axis=0), self._own @ columns)

    def solved(self, sides: Parts) -> Parts:
        left = sides.shared - self._through @ sides.own.reshape(-1, sides.own.shape[-1])
        shared = scipy.linalg.lu_solve(self._factor, left, check_finite=False)
        taken = (self._through.T @ shared).reshape(sides.own.shape)
        return Parts(shared, self._inverses @ sides.own - taken)

    def unexplained(self, *data: Floats) -> list[Floats]:
        """For each pair of the data, their columns' products, less what the weights explain."""
        sides = [self.projected(each) for each in data]
        solutions = [self.solved(each) for each in sides]
        return [
            np.einsum("bsc,bsc->c", data[one], data[other])
            - (sides[one].shared * solutions[other].shared).sum(axis=0)
            - (sides[one].own * solutions[other].own).sum(axis=(0, 1))
            for one, other in combinations_with_replacement(range(len(data)), 2)
        ]
