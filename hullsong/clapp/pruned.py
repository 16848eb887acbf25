"""The layers in which the pruned audio tower differs from CLAP's own.

They are the output layers of its attention and feed-forward parts. A head or a hidden unit that
was cut is still in CLAP's checkpoint, but no weight reads it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullsong.clapp.hub import MOSAIC_IDENTITY
from hullsong.learning.folders import read_weights

# Archives know the tower by this text, so other weights need a new number.
PRUNED_IDENTITY = f"{MOSAIC_IDENTITY}, pruned 1"
PRUNED_FILE = Path(__file__).with_name("models") / "pruned-1.safetensors"


def pruned_tensors() -> dict[str, NDArray[np.float32]]:
    """Return weights and biases at their full size, under open_clip's names."""
    stored = read_weights(PRUNED_FILE)
    tensors = {}
    for layer in (name.removesuffix(".is_kept") for name in stored if name.endswith(".is_kept")):
        tensors[f"{layer}.weight"] = _at_full_size(stored, layer)
        tensors[f"{layer}.bias"] = stored[f"{layer}.bias"]
    return tensors


def _at_full_size(stored: Mapping[str, NDArray[Any]], layer: str) -> NDArray[np.float32]:
    is_kept, columns = stored[f"{layer}.is_kept"], stored[f"{layer}.weight"]
    weight = np.zeros((len(columns), len(is_kept)), np.float32)
    weight[:, is_kept] = columns
    return weight
