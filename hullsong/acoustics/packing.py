"""Store levels in about five bits each."""

import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

STEP_DB = 0.2
# Stands for NaN. It is far below any level.
_NO_LEVEL = -5000


class PackedLevels(NamedTuple):
    """A clip's levels as they are stored: its seconds, and the spans and spectra of its parts."""

    seconds: bytes
    spans: bytes
    spectra: bytes


def packed_db(levels_db: NDArray[np.floating]) -> bytes:
    """Round (rows, columns) to `STEP_DB`. Neighbours are alike, so their differences are kept."""
    steps = np.nan_to_num(np.rint(levels_db / STEP_DB), nan=_NO_LEVEL).astype(np.int16)
    return packed_integers(np.diff(steps, prepend=0))


def unpacked_db(packed: bytes) -> NDArray[np.float32]:
    steps = unpacked_integers(packed).cumsum(axis=1, dtype=np.float32)
    return np.where(steps == _NO_LEVEL, np.float32("nan"), steps * np.float32(STEP_DB))


def packed_integers(values: NDArray[np.integer]) -> bytes:
    """Pack (rows, columns) of 16 bits, after the number of columns.

    Signs go into the lowest bit and the high bytes go last, where they compress to nearly nothing.
    """
    flat = np.append(values.shape[1], values).astype(np.int16)
    unsigned = ((flat << 1) ^ (flat >> 15)).astype("<u2")
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    return deflater.compress(unsigned.view(np.uint8).reshape(-1, 2).T.tobytes()) + deflater.flush()


def unpacked_integers(packed: bytes) -> NDArray[np.int16]:
    low, high = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(2, -1)
    unsigned = low | high.astype(np.uint16) << 8
    flat = ((unsigned >> 1) ^ -(unsigned & 1)).astype(np.int16)
    return flat[1:].reshape(-1, flat[0])


def is_intact(packed: bytes) -> bool:
    try:
        zlib.decompress(packed)
    except zlib.error:
        return False
    return True
