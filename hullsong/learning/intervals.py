"""Bootstrap intervals over whole groups, because one vessel's clips are not independent."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hullsong.datasets.examples import Example
from hullsong.datasets.splits import groups_of
from hullsong.learning.report import Figure

Rows = NDArray[np.intp]
RESAMPLES = 300


def main_groups(examples: Sequence[Example]) -> list[str]:
    """A clip with several vessels goes with the nearest, which is listed first."""
    return [min(groups_of(example.each_subject()[0])) for example in examples]


def resamples(groups: Sequence[str], seed: int = 0) -> Iterator[Rows]:
    """Yield the row numbers of each bootstrap resample, which draws whole groups."""
    names, membership = np.unique(groups, return_inverse=True)
    random = np.random.default_rng(seed)
    for _ in range(RESAMPLES):
        copies = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))
        yield np.repeat(np.arange(len(groups)), copies[membership])


def with_interval(value: float, resampled: Sequence[float]) -> Figure:
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Figure(value=value, low=low, high=high)
