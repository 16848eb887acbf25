"""CLAP's weights, read from its checkpoint as they are needed, with any adapter folded in."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from hullsong.clapp.hub import CLAP_WEIGHTS
from hullsong.clapp.pruned import pruned_tensors
from hullsong.errors import HullsongError

Array = NDArray[Any]

# Adapters name a layer as open_clip does, and the checkpoint as transformers does.
_RENAMED = {
    "audio.encoder.": "audio_model.audio_encoder.",
    "text.transformer.": "text_model.",
    ".proj.0": "_projection.linear1",
    ".proj.2": "_projection.linear2",
    "attn.proj": "attention.output.dense",
    "attn.qkv": "attention.self.query",
    "mlp.fc1": "intermediate.dense",
    "mlp.fc2": "output.dense",
}


class Affine(NamedTuple):
    """A linear layer, with `weight` (outputs, inputs), or a layer norm, with `weight` (width,)."""

    weight: Array
    bias: Array

    def apply(self, inputs: Array) -> Array:
        """Run it as a linear layer, from (rows, inputs) to (rows, outputs)."""
        outputs = inputs @ self.weight.T
        outputs += self.bias
        return outputs

    def outputs(self, is_kept: Array) -> "Affine":
        return Affine(self.weight[is_kept], self.bias[is_kept])

    def inputs(self, is_kept: Array) -> "Affine":
        return Affine(self.weight[:, is_kept], self.bias)

    def after(self, norm: "Affine") -> "Affine":
        """Fold in the gain and shift of the norm before it, leaving fewer outliers to quantise."""
        return Affine(self.weight * norm.weight, self.bias + self.weight @ norm.bias)


class Weights:
    def __init__(self, factors: Mapping[str, Array], is_pruned: bool = False) -> None:
        self._is_pruned = is_pruned
        self._file = safe_open(CLAP_WEIGHTS.fetch(), "np")
        self._names = set(self._file.keys())
        self._factors: dict[str, tuple[Array, Array]] = {}
        for layer in {name.rpartition(".")[0] for name in factors}:
            up, down = (factors[f"{layer}.{part}"].astype(np.float32) for part in ("up", "down"))
            parts = ("query", "key", "value") if layer.endswith("qkv") else ("query",)
            for part, rows in zip(parts, np.array_split(up, len(parts)), strict=True):
                self._adapt(_renamed(layer).replace("query", part), rows, down)

    def _adapt(self, name: str, up: Array, down: Array) -> None:
        key, shape = f"{name}.weight", [len(up), down.shape[1]]
        if key not in self._names or self._file.get_slice(key).get_shape() != shape:
            raise HullsongError(
                f"The adapter is for another backbone: {name} does not fit this one."
            )
        self._factors[name] = up, down

    def tensor(self, name: str) -> Array:
        if self._is_pruned and name.startswith("audio_model.") and name in self._pruned:
            return self._pruned[name]
        return self._file.get_tensor(name)

    @cached_property
    def _pruned(self) -> dict[str, Array]:
        return {_renamed(name): values for name, values in pruned_tensors().items()}

    def rows(self, name: str, numbers: Iterable[int]) -> Array:
        """Read some rows of a table, and leave the rest on disk."""
        table = self._file.get_slice(name)
        return np.concatenate([table[number : number + 1] for number in numbers])

    def layer(self, name: str) -> Affine:
        weight = self.tensor(f"{name}.weight")
        if name in self._factors:
            weight = weight + np.matmul(*self._factors[name])
        if f"{name}.bias" not in self._names:
            return Affine(weight, np.zeros(len(weight), np.float32))
        return Affine(weight, self.tensor(f"{name}.bias"))


def _renamed(name: str) -> str:
    for theirs, ours in _RENAMED.items():
        name = name.replace(theirs, ours)
    return name
