"""A column with few distinct values, such as the vessel of each contact."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
# NumPy first widens codes to 64 bits, and this many of those stay in the processor's cache.
_CODES_AT_ONCE = 32_768


@dataclass(frozen=True)
class Coded(Generic[T]):
    values: list[T]
    codes: NDArray[np.int32]

    def where(self, test: Callable[[T], object]) -> NDArray[np.bool_]:
        passes = np.fromiter(map(bool, map(test, self.values)), bool, len(self.values))
        if passes.all() or not passes.any():
            return np.full(len(self.codes), passes.all())
        mask = np.empty(len(self.codes), bool)
        for first in range(0, len(mask), _CODES_AT_ONCE):
            some = slice(first, first + _CODES_AT_ONCE)
            passes.take(self.codes[some], out=mask[some], mode="clip")
        return mask

    def like(
        self, row: int, others: NDArray[np.intp], key: Callable[[T], object]
    ) -> NDArray[np.bool_]:
        """Which of the other rows have the same key as that one."""
        codes, own = self.codes[others].tolist(), key(self.values[self.codes[row]])
        alike = {code for code in set(codes) if key(self.values[code]) == own}
        return np.array([code in alike for code in codes], bool)
