"""Learn from a fit's residuals how far its levels can be trusted, in each band and minute."""

from dataclasses import replace

import numpy as np

from hullsong.acoustics.expected import Kind
from hullsong.acoustics.mixture import Mixture
from hullsong.ais.geodesy import Floats

# A fit's residuals are smaller than its errors, and alike in neighbouring bands.
_INFLATION = 2.0
_LEAST_DB, _LEAST_WHEN_SPARSE_DB = 0.15, 1.5
_OUTLIER_MEDIANS = 8
# How many levels the first guess counts for, and how many all bands count for in each one.
_GUESS_WEIGHT, _POOL_WEIGHT = 10, 4


def with_errors_learned(mixture: Mixture, coverage: float) -> Mixture:
    """Regress the residuals' sizes on the share of the power that each kind of source has.

    `coverage` is the share of minutes with levels. Few of them can be fitted almost exactly, so
    their residuals say little, and a larger error is assumed.
    """
    sizes_db = abs(mixture.residuals_db)
    is_measured, median_db = ~np.isnan(sizes_db), np.nanmedian(sizes_db)
    sizes_db = np.nan_to_num(sizes_db).clip(0, _OUTLIER_MEDIANS * median_db)
    shares = _shares_by_kind(mixture) * is_measured[..., None]
    squares, products = shares.transpose(0, 2, 1) @ shares, (sizes_db[:, None] @ shares)[:, 0]
    guess_db = np.full(shares.shape[2], 1.5 * sizes_db[is_measured].mean())
    guess_db[Kind.HIDDEN_FAR] *= 3
    pooled_db = _ridge(squares.sum(axis=0), products.sum(axis=0), guess_db, _GUESS_WEIGHT)
    by_kind_db = _ridge(squares, products, pooled_db, _POOL_WEIGHT).clip(median_db / 2)
    by_kind_db[:, Kind.HIDDEN_FAR] = by_kind_db[:, Kind.HIDDEN_FAR].clip(guess_db[Kind.HIDDEN_FAR])
    errors_db = _INFLATION * (shares @ by_kind_db[..., None])[..., 0]
    least_db = min(_LEAST_DB / coverage, _LEAST_WHEN_SPARSE_DB)
    return replace(mixture, errors_db=np.hypot(errors_db, least_db))


def _shares_by_kind(mixture: Mixture) -> Floats:
    """(bands, minutes, kinds)."""
    kinds = np.array([source.kinds for source, _ in mixture.members])
    is_of_kind = (kinds.T[..., None] == np.arange(max(Kind) + 1)).astype(np.float32)
    return (mixture.shares.transpose(2, 1, 0) @ is_of_kind).transpose(1, 0, 2)


def _ridge(squares: Floats, products: Floats, guess: Floats, weight: float) -> Floats:
    sides = (products + weight * guess)[..., None]
    return np.linalg.solve(squares + weight * np.eye(len(guess)), sides)[..., 0].astype(float)
