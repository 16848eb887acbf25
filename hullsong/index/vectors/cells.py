"""The index of a full block: its clips in cells of like sounds, each clip as an 8-bit residual.

The cells and the axes of the codes are the block's own. So the index follows the sounds as they
change, and adding clips never rebuilds it.
"""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from hullsong.db.embedding_store import Ids

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]

# This many rows of codes still fit in a core's cache as floats.
_ROWS_AT_ONCE = 1_024
_TYPES = {"I8": "i1", "I64": "<i8", "F32": "<f4"}


@dataclass(frozen=True, eq=False)
class CellBlock:
    """Clip `ids[row]` is about `centres[cell] + codes[row] @ axes`. The rows are in order of cell.

    It is never changed, so any number of threads may search it.
    """

    ids: Ids  # (clips,)
    codes: NDArray[np.int8]  # (clips, axes)
    axes: Floats  # (axes, dimensions), each as long as one step of its code
    deviations: Floats  # (axes,), the standard deviation of each code
    starts: Rows  # (cells + 1,), each cell's first row
    centres: Floats  # (cells, dimensions)
    spreads: Floats  # (cells,), how far out its oddest clip is, where the usual clip has 1

    @staticmethod
    def is_in(data: memoryview) -> bool:
        """A safetensors file has 8 bytes of length and then JSON, and FAISS's starts with a tag."""
        return bytes(data[4:9]) == b"\0\0\0\0{"

    @classmethod
    def from_bytes(cls, data: memoryview) -> "CellBlock":
        """The arrays are views of `data`. The library would copy them, which doubles the time."""
        end = 8 + int.from_bytes(data[:8], "little")
        arrays: dict[str, Any] = {}
        for name, entry in json.loads(bytes(data[8:end])).items():
            content = data[end:][slice(*entry["data_offsets"])]
            arrays[name] = np.frombuffer(content, _TYPES[entry["dtype"]]).reshape(entry["shape"])
        return cls(**arrays)

    def to_bytes(self) -> bytes:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in arrays.items()})

    @cached_property
    def id_range(self) -> tuple[int, int]:
        return int(self.ids.min()), int(self.ids.max())

    def cell_deviations(self, weights: Floats) -> Floats:
        """How much the scores vary within each cell. `weights` is `axes @ query`."""
        along_axes = weights * self.deviations
        return self.spreads * np.sqrt(along_axes @ along_axes)

    def residual_scores(self, weights: Floats, rows: Rows) -> Floats:
        """What these rows score above their centres. `weights` is `axes @ query`."""
        scores = np.empty(len(rows), np.float32)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            scores[part] = self.codes.take(rows[part], axis=0).astype(np.float32) @ weights
        return scores

    def scores(self, query: Floats) -> tuple[Ids, Floats]:
        """Return every clip's id and approximate score."""
        residuals = self.residual_scores(self.axes @ query, np.arange(len(self.ids)))
        return self.ids, residuals + (self.centres @ query).repeat(np.diff(self.starts))

    def decoded(self) -> Floats:
        return self.centres.repeat(np.diff(self.starts), axis=0) + self.codes @ self.axes
