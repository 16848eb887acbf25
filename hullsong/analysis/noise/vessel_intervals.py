"""The difference between two periods' vessels, with an interval from resampling whole vessels."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from hullsong.ais.geodesy import Floats
from hullsong.records.comparison import Difference

FEWEST_VESSELS = 5
_RESAMPLES, _BATCH = 400, 50


def difference_by_vessel(
    mmsi: NDArray[np.int64],
    ship_class: NDArray[np.str_],
    is_other: NDArray[np.bool_],
    values: Floats,
) -> Difference | None:
    """From a row for each passage. None unless some class is in both periods.

    A vessel counts once in a period, however often it passed. Vessels are compared within their
    class, so that a change in the mix of classes is not taken for a change in the ships.
    """
    is_shared = np.isin(ship_class, np.intersect1d(ship_class[is_other], ship_class[~is_other]))
    if not is_shared.any():
        return None
    terms = _terms(mmsi[is_shared], ship_class[is_shared], is_other[is_shared], values[is_shared])
    value = float(_difference(np.ones((1, len(terms))), terms)[0])
    vessels = int(terms[:, 0].sum(axis=(0, 2)).min())
    # Each class's mean uses up a vessel, unless every vessel is compared with itself.
    freedom = vessels - (1 if vessels == len(terms) else terms.shape[-1])
    if freedom < FEWEST_VESSELS - 1:
        return Difference(value=round(value, 2), low=None, high=None)
    # Percentiles of the resamples would be too narrow with few vessels, so Student's t is used.
    error = np.nanstd(_resampled(terms), ddof=1) * np.sqrt(vessels / freedom)
    margin = float(stdtrit(freedom, 0.975) * error)
    low, high = round(value - margin, 2), round(value + margin, 2)
    return Difference(value=round(value, 2), low=low, high=high)


def _terms(
    mmsi: NDArray[np.int64],
    ship_class: NDArray[np.str_],
    is_other: NDArray[np.bool_],
    values: Floats,
) -> Floats:
    """(vessels, 2, periods, classes): 1 where the vessel was seen, and then its mean there."""
    vessels, classes = (np.unique(each, return_inverse=True)[1] for each in (mmsi, ship_class))
    counts, sums = np.zeros((2, vessels.max() + 1, 2, classes.max() + 1))
    cells = vessels, is_other.astype(int), classes
    np.add.at(counts, cells, 1)
    np.add.at(sums, cells, values)
    return np.stack([counts > 0, sums / np.maximum(counts, 1)], axis=1)


def _resampled(terms: Floats) -> Floats:
    random, count, found = np.random.default_rng(0), len(terms), []
    for _ in range(_RESAMPLES // _BATCH):
        drawn = random.integers(count, size=(_BATCH, count)) + count * np.arange(_BATCH)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        found.append(_difference(weights.astype(float), terms))
    return np.concatenate(found)


def _difference(weights: Floats, terms: Floats) -> Floats:
    """For each row of vessels' weights, the least-squares change with a mean for each class."""
    totals = (weights @ terms.reshape(len(terms), -1)).reshape(-1, *terms.shape[1:])
    (count, other_count), (total, other_total) = totals.transpose(1, 2, 0, 3)
    both = np.maximum(count + other_count, 1)
    change = ((total * other_count - other_total * count) / both).sum(axis=1)
    with np.errstate(invalid="ignore"):  # A resample may have no class in both periods.
        return change / (count * other_count / both).sum(axis=1)
