"""A tuned model as stored: LoRA factors in safetensors, beside a JSON card."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from hullsong.clapp.backbone import OUTER_ADAPTER, Backbone
from hullsong.clapp.card import Card
from hullsong.errors import HullsongError
from hullsong.learning.folders import read_weights, save_model

# For each adapted layer, `<name>.down` (rank, inputs) and `<name>.up` (outputs, rank), with any
# scale already applied. The layer's weight gains up @ down.
Factors = dict[str, torch.Tensor]
_WEIGHTS_FILE = "adapter.safetensors"


def read_factors(folder: Path) -> Factors:
    return read_weights(folder / _WEIGHTS_FILE)


def save_adapter(folder: Path, card: Card, factors: Factors) -> None:
    save_model(folder / _WEIGHTS_FILE, card, factors)


def stacked(first: Factors, second: Factors) -> Factors:
    """One adapter that does what the two do in turn, so that a model needs no other to load."""
    both = {
        name: torch.cat([first[name], second[name]], dim=int(name.endswith(".up")))
        for name in first.keys() & second.keys()
    }
    return first | second | both


def merge_factors(backbone: Backbone, factors: Factors) -> None:
    """Fold the adapter into the weights, after which it costs nothing to run."""
    layers, digest = dict(backbone.named_modules()), hashlib.sha256()
    trunk = {m for step in backbone.audio_steps[:-1] if step.layers for m in step.layers.modules()}
    kind = OUTER_ADAPTER
    for name in sorted(name.removesuffix(".up") for name in factors if name.endswith(".up")):
        up, down, layer = factors[f"{name}.up"], factors[f"{name}.down"], layers.get(name)
        if not isinstance(layer, torch.nn.Linear) or layer.weight.shape != (len(up), down.shape[1]):
            raise HullsongError(
                f"The adapter is for another backbone: {name} does not fit this one."
            )
        layer.weight.data = layer.weight.data + (up.float() @ down.float()).to(layer.weight.device)
        kind = "adapter" if layer in trunk else kind
        digest.update(name.encode() + up.numpy().tobytes() + down.numpy().tobytes())
    backbone.identity = f"{backbone.identity}; {kind} {digest.hexdigest()}"


@contextmanager
def merged(backbone: Backbone, factors: Factors) -> Iterator[None]:
    """The adapter folded in for a while."""
    identity, weights = (
        backbone.identity,
        [(weight, weight.data) for weight in backbone.parameters()],
    )
    merge_factors(backbone, factors)
    try:
        yield
    finally:
        backbone.identity = identity
        for weight, original in weights:
            weight.data = original
